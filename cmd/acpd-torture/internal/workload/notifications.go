//go:build linux

package workload

func newNotifications(*Workload) (part, error) { return basePart{}, nil }
