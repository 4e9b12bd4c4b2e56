//go:build linux

package main

var faultsSabotages = map[string]sabotage{}
