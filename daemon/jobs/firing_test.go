package jobs

import (
	"context"
	"os"
	"path/filepath"
	"strconv"
	"sync"
	"testing"
	"time"

	"github.com/acpd/acpd/config/wire"
	"github.com/acpd/acpd/events/store"
)

// hang makes each start wait for the service's end.
func (w *fakeWorker) hang() {
	w.intercept = func(ctx context.Context, _ func()) error {
		<-ctx.Done()
		return ctx.Err()
	}
}

func TestAnInterruptedFiringKeepsItsPrompt(t *testing.T) {
	simulate(t, func(t *testing.T) {
		job := scheduled("@hourly")
		job.SkipMissed = true
		job.PromptFile = filepath.Join(t.TempDir(), "prompt.md")
		write := func(text string) { must(t, os.WriteFile(job.PromptFile, []byte(text), 0o600)) }
		write("first")
		r := newRig(t, "2027-01-01 00:59:00")
		r.worker.hang()
		r.start(job)
		pass(2 * time.Minute)
		r.Close()
		r.expect()

		write("second")
		r.worker.intercept = nil
		pass(10 * time.Minute)
		r.start(job)
		pass(time.Hour)
		write("{{broken")
		pass(time.Hour)
		r.expect("01-01 01:00 started", "01-01 02:00 started", "01-01 03:00 started")
		equal(t, "the prompts", r.worker.prompts(), []string{"first", "second", job.Prompt})
	})
}

func TestARunThatIsRemovedAfterACrashIsNotBegunAgain(t *testing.T) {
	simulate(t, func(t *testing.T) {
		job := hooked()
		r := newRig(t, "2027-01-01 00:00:00").start(job)
		in := r.newIntent(r.job("job"), delivery{ID: "a"}.key("job"), wire.TriggerWebhook, nil)
		in.Result.Delivery = "a"
		must(t, r.storeIntent(in))
		_, err := r.worker.begin(t.Context(), in)
		must(t, err)
		r.Close()

		r.open(job)
		clear(r.worker.byKey)
		r.Start()
		repeat, err := r.deliver(t.Context(), "job", delivery{ID: "a"})
		must(t, err)
		equal(t, "the repeat's run", repeat.RunID, "1")
		r.expect("01-01 00:00 started")
	})
}

func TestHowAFailedStartEnds(t *testing.T) {
	unavailable := wire.Errorf(wire.CodeUnavailable, "not now")
	for what, c := range map[string]struct {
		// try is told how many tries have come before it.
		try  func(before int, store func()) error
		want string
	}{
		"a refusal": {func(before int, store func()) error {
			if before > 0 {
				store()
			}
			return wire.Errorf(wire.CodeForbidden, "no")
		}, "failed"},
		"an error after the run is stored": {func(_ int, store func()) error {
			store()
			return wire.Errorf(wire.CodeInternal, "oops")
		}, "started"},
		"a brief outage": {func(before int, store func()) error {
			if before == 3 {
				store()
			}
			return unavailable
		}, "started"},
		"a lasting outage": {func(int, func()) error { return unavailable }, "failed"},
	} {
		t.Run(what, func(t *testing.T) {
			simulate(t, func(t *testing.T) {
				r := newRig(t, "2027-01-01 00:59:00")
				tries := 0
				r.worker.intercept = func(_ context.Context, store func()) error {
					tries++
					return c.try(tries-1, store)
				}
				r.start(scheduled("@hourly"))
				pass(5 * time.Minute)
				r.expect("01-01 01:00 " + c.want)
			})
		})
	}
}

func TestRepeatsShareOneFiringUntilItExpires(t *testing.T) {
	simulate(t, func(t *testing.T) {
		r := newRig(t, "2027-01-01 00:00:00")
		r.worker.intercept = func(_ context.Context, store func()) error {
			time.Sleep(5 * time.Second)
			store()
			return nil
		}
		r.start(hooked())
		impatient, hangUp := context.WithTimeout(t.Context(), time.Second)
		defer hangUp()
		_, err := r.deliver(impatient, "job", delivery{ID: "a"})
		equal(t, "the error of a sender that has hung up", err, context.DeadlineExceeded)
		var repeats sync.WaitGroup
		for range 3 {
			repeats.Go(func() {
				if repeat, err := r.deliver(t.Context(), "job", delivery{ID: "a"}); err != nil || repeat.RunID != "1" {
					t.Errorf("a repeat got %+v, %v", repeat, err)
				}
			})
			pass(25 * time.Minute)
		}
		repeats.Wait()
		r.expect("01-01 00:00 started")

		must(t, r.options.Journal.View(func(tx store.Tx) error {
			for _, bucket := range []store.Bucket{store.Firings, store.FiringIntents, store.FiringExpiries} {
				for key := range tx.Ascend(bucket, nil) {
					t.Errorf("%s still has %q after the retention", bucket, key)
				}
			}
			return nil
		}))
	})
}

func TestFiringsThatHaveYetToStartAreBounded(t *testing.T) {
	simulate(t, func(t *testing.T) {
		r := newRig(t, "2027-01-01 00:00:00")
		r.worker.hang()
		r.start(hooked())
		gone, hangUp := context.WithCancel(t.Context())
		hangUp()
		for i := range maxTasks {
			_, err := r.deliver(gone, "job", delivery{ID: strconv.Itoa(i)})
			equal(t, "the error", err, context.Canceled)
		}
		_, err := r.deliver(gone, "job", delivery{ID: "one more"})
		equal(t, "the error's code", wire.CodeOf(err), wire.CodeLimitExceeded)
	})
}

func TestARunThatIsTakenOverHoldsUpTheScheduleBeforeItsFiringIsStored(t *testing.T) {
	simulate(t, func(t *testing.T) {
		r := newRig(t, "2027-01-01 00:59:00")
		r.open(scheduled("@hourly"))
		r.worker.busy.Store(true)
		in := r.newIntent(r.job("job"), uniqueKey("job"), wire.TriggerManual, nil)
		_, err := r.worker.begin(t.Context(), in)
		must(t, err)
		in.Result.Time = time.Date(10000, 1, 1, 0, 0, 0, 0, time.UTC) // this cannot be stored, like anything on a full disk
		r.resume(in)
		r.Start()
		pass(2 * time.Minute)

		firings := r.firings()
		equal(t, "the number of firings", len(firings), 1)
		equal(t, "why it was skipped", firings[0].Detail, "the last firing is still going: run 1")
	})
}
