//go:build linux

package workload

func newWorkspaces(*Workload) (part, error) { return basePart{}, nil }
