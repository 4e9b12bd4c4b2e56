//go:build linux

package main

var spendSabotages = map[string]sabotage{}
