//go:build linux

package main

var boundedSabotages = map[string]sabotage{}
