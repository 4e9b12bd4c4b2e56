//go:build linux

package main

var fleetSabotages = map[string]sabotage{}
