//go:build linux

package workload

func newBackups(*Workload) (part, error) { return basePart{}, nil }
