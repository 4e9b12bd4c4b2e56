//go:build linux

package workload

func newAccess(*Workload) (part, error) { return basePart{}, nil }
