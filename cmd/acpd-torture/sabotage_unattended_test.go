//go:build linux

package main

var unattendedSabotages = map[string]sabotage{}
