//go:build linux

package workload

func newJobs(*Workload) (part, error) { return basePart{}, nil }
