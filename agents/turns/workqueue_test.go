package turns

import (
	"context"
	"errors"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
)

// The bubble ends only once its goroutines have, so these tests also show that no worker is left.

func TestWorkIsDoneInOrderAndHoldsUpNoOtherKey(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		queues, release := newWorkQueues(), make(chan struct{})
		impatient, giveUp := context.WithCancel(t.Context())
		var done []int
		results := make([]error, 4)
		for i, ctx := range []context.Context{t.Context(), t.Context(), impatient, t.Context()} {
			go func() {
				results[i] = queues.do(ctx, "a", func() error {
					<-release
					done = append(done, i)
					return nil
				})
			}()
			synctest.Wait()
		}
		other := errors.New("the other key's result")
		if err := queues.do(t.Context(), "b", func() error { return other }); !errors.Is(err, other) {
			t.Errorf("got %v", err)
		}
		giveUp()
		synctest.Wait()
		close(release)
		synctest.Wait()
		if !slices.Equal(done, []int{0, 1, 3}) || !slices.Equal(results, []error{nil, nil, context.Canceled, nil}) {
			t.Errorf("did %v, with the results %v", done, results)
		}
	})
}

func TestWorkThatPanicsFailsAlone(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		queues := newWorkQueues()
		if err := queues.do(t.Context(), "a", func() error { panic("broken") }); err == nil || !strings.Contains(err.Error(), "broken") {
			t.Errorf("got %v", err)
		}
		if err := queues.do(t.Context(), "a", func() error { return nil }); err != nil {
			t.Error(err)
		}
	})
}
