//go:build linux

package workload

func newRetention(*Workload) (part, error) { return basePart{}, nil }
