//go:build linux

package workload

func newSpending(*Workload) (part, error) { return basePart{}, nil }
