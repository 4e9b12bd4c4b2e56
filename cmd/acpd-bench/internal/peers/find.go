//go:build linux

package peers

import "context"

// A finder locates one contender. The directory is where "make bench" unpacks peers.
type finder struct {
	name string
	find func(ctx context.Context, dir string) (contender, error)
}

var finders = []finder{{nameSupervisord, findSupervisord}, {namePM2, findPM2}, {nameNATS, findNATS}}
