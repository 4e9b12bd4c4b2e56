package turns

import (
	"context"
	"fmt"
	"runtime/debug"
	"sync"
)

// workQueues does long work one piece at a time for each key, in the order in which it was asked for.
// A key has a goroutine for as long as it has work.
type workQueues struct {
	mu    sync.Mutex
	byKey map[string]*workQueue
}

type workQueue struct {
	work    chan func()
	callers int
}

func newWorkQueues() *workQueues { return &workQueues{byKey: map[string]*workQueue{}} }

// do queues work, and returns its result. If ctx ends before the work has begun, it never begins.
// Work must not queue more under its own key.
func (qs *workQueues) do(ctx context.Context, key string, work func() error) error {
	q := qs.join(key)
	defer qs.leave(key, q)
	result := make(chan error, 1)
	select {
	case q.work <- func() { result <- withoutPanic(work) }:
		return <-result
	case <-ctx.Done():
		return ctx.Err()
	}
}

func (qs *workQueues) join(key string) *workQueue {
	qs.mu.Lock()
	defer qs.mu.Unlock()
	q := qs.byKey[key]
	if q == nil {
		q = &workQueue{work: make(chan func())}
		qs.byKey[key] = q
		go func() {
			for work := range q.work {
				work()
			}
		}()
	}
	q.callers++
	return q
}

func (qs *workQueues) leave(key string, q *workQueue) {
	qs.mu.Lock()
	defer qs.mu.Unlock()
	q.callers--
	if q.callers == 0 {
		delete(qs.byKey, key)
		close(q.work)
	}
}

// withoutPanic turns a panic into an error, so that it fails one call and not the daemon.
func withoutPanic(work func() error) (err error) {
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("%v\n%s", cause, debug.Stack())
		}
	}()
	return work()
}
