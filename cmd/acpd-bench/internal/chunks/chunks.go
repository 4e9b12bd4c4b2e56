//go:build linux

// Package chunks measures what the chunks of a reply cost to store and to read, beside an earlier release.
package chunks

import (
	"context"
	"fmt"
	"math"
	"path/filepath"
	"strings"
	"time"

	"github.com/acpd/acpd/cmd/acpd-bench/internal/acpd"
	"github.com/acpd/acpd/cmd/acpd-bench/internal/report"
	"github.com/acpd/acpd/cmd/acpd-bench/internal/testbed"
	"github.com/acpd/acpd/cmd/internal/fakeagent"
	"github.com/acpd/acpd/config/wire"
	"github.com/acpd/acpd/events/store"
)

const (
	// Row is the name of this suite for --only.
	Row = "chunks"

	targetBytes     = 100
	targetIntake    = 3
	targetReading   = 10
	readsForEachRun = 3

	// The agent counts to this again and again, so a chunk such as "123 " has 3.9 bytes on average.
	countTo = 1000
	// slowRuns speak at once, each in a process of its own, and pause after each chunk.
	slowRuns  = 4
	slowPause = "5ms"
)

// Sizes are the numbers of chunks in the one long reply, and in each slow one.
type Sizes struct{ Long, Slow int }

// FullSize is what the manual's figures are measured at.
var FullSize = Sizes{Long: 100_000, Slow: 1000}

// A Suite is a series of daemons, of this version and of the release in turn.
type Suite struct {
	testbed.Options
	Sizes
	// Release is the path of the binary to compare with.
	Release string
}

// samples has the measurements of one binary.
type samples struct{ intakeMS, readingMS, longBytes, slowBytes []float64 }

// Run prints the table.
func (s *Suite) Run(ctx context.Context) error {
	if s.Release == "" {
		return fmt.Errorf("%s: name the binary to compare with in --release", Row)
	}
	releaseBinary, err := filepath.Abs(s.Release)
	if err != nil {
		return err
	}
	var current, release samples
	for run := range s.Runs {
		if err := s.measure(ctx, s.Acpd, &current); err != nil {
			return fmt.Errorf("%s: %w", Row, err)
		}
		if err := s.measure(ctx, releaseBinary, &release); err != nil {
			return fmt.Errorf("%s, with the release: %w", Row, err)
		}
		fmt.Fprintf(s.Progress, "%-14s run %d of %d\n", Row, run+1, s.Runs)
	}
	table := report.Table{{"chunks of 4 bytes", "acpd", "the release", "times better", "target", "result"}}
	add := func(name string, ours, theirs []float64, target string, isMet func(figure, ratio float64) bool) {
		figure, before := report.Median(ours), report.Median(theirs)
		table.Add(name, report.Number(figure), report.Number(before), report.Number(before/figure), target, report.Verdict(isMet(figure, before/figure)))
	}
	addSize := func(name string, ours, theirs []float64) {
		add(name, ours, theirs, fmt.Sprint("at most ", targetBytes), func(figure, _ float64) bool { return figure <= targetBytes })
	}
	addSpeed := func(name string, ours, theirs []float64, target float64) {
		add(name, ours, theirs, fmt.Sprint(target, " times"), func(_, ratio float64) bool { return ratio >= target })
	}
	long := report.Number(float64(s.Long))
	addSize("on disk, in one reply of "+long+" (bytes each)", current.longBytes, release.longBytes)
	addSize(fmt.Sprintf("… in %d replies at once, %s apart (bytes each)", slowRuns, slowPause), current.slowBytes, release.slowBytes)
	addSpeed("taking in "+long+" (ms)", current.intakeMS, release.intakeMS, targetIntake)
	addSpeed("`run.get` of them (ms)", current.readingMS, release.readingMS, targetReading)
	table.Print(s.Out)
	fmt.Fprintf(s.Out, "Medians of %d runs. A size is that of the whole database, with its free pages, divided by the chunks.\n", s.Runs)
	return nil
}

func (s *Suite) measure(ctx context.Context, binary string, into *samples) error {
	return testbed.Run(ctx, func(ctx context.Context, bed *testbed.Testbed) error {
		agent := fakeagent.Agent{Dir: bed.Path()}
		var profiles strings.Builder
		for i := range slowRuns {
			profiles.WriteString(agent.Profile(profile(i)))
		}
		for _, work := range []func(*acpd.Daemon, *samples) error{s.measureLong, s.measureSlow} {
			daemon, err := acpd.Start(ctx, bed, binary, "profiles:\n"+profiles.String())
			if err != nil {
				return err
			}
			if err := work(daemon, into); err != nil {
				return err
			}
		}
		return nil
	})
}

func profile(i int) string { return fmt.Sprint("talker", i) }

func (s *Suite) measureLong(daemon *acpd.Daemon, into *samples) error {
	if _, err := converse(daemon, 1, "say ready"); err != nil { // so that the start of its process is not timed
		return err
	}
	steps, reply := script(s.Long, "")
	began := time.Now()
	runs, err := converse(daemon, 1, steps)
	if err != nil {
		return err
	}
	into.intakeMS = append(into.intakeMS, report.Millis(time.Since(began)))
	for range readsForEachRun {
		began := time.Now()
		if _, err := daemon.Conn.Scan(acpd.Request("run.get", wire.RunRef{RunID: runs[0].RunID}), `"state":"completed"`); err != nil {
			return err
		}
		into.readingMS = append(into.readingMS, report.Millis(time.Since(began)))
	}
	size, err := checkAndWeigh(daemon, runs, reply)
	into.longBytes = append(into.longBytes, size/float64(s.Long))
	return err
}

func (s *Suite) measureSlow(daemon *acpd.Daemon, into *samples) error {
	steps, reply := script(s.Slow, slowPause)
	runs, err := converse(daemon, slowRuns, steps)
	if err != nil {
		return err
	}
	size, err := checkAndWeigh(daemon, runs, reply)
	into.slowBytes = append(into.slowBytes, size/float64(slowRuns*s.Slow))
	return err
}

// script returns a prompt that has the fake agent say so many chunks, and the reply that they make.
func script(chunks int, pause string) (steps, reply string) {
	var lines []string
	var text strings.Builder
	for ; chunks > 0; chunks -= countTo {
		count := min(chunks, countTo)
		lines = append(lines, strings.TrimSpace(fmt.Sprint("count ", count, " ", pause)))
		for i := range count {
			fmt.Fprint(&text, i+1, " ")
		}
	}
	return strings.Join(lines, "\n"), text.String()
}

// converse gives a prompt to each of some processes, and returns when all their runs have ended.
func converse(daemon *acpd.Daemon, processes int, steps string) ([]wire.Run, error) {
	prompts := make([]wire.PromptParams, processes)
	for i := range prompts {
		prompts[i] = wire.PromptParams{Profile: profile(i), Message: wire.Prompt{Text: steps}}
	}
	runs, err := acpd.Batch[wire.Run](daemon.Conn, "prompt", prompts)
	if err != nil {
		return nil, err
	}
	for _, run := range runs {
		// No event is this late, so the call waits for the run's end. Unlike run.wait, it does not read the reply.
		if _, err := acpd.Call[wire.RunEvents](daemon.Conn, "run.events", wire.RunEventsParams{RunID: run.RunID, AfterSeq: math.MaxInt32}); err != nil {
			return nil, err
		}
	}
	return runs, nil
}

// checkAndWeigh checks the reply of each run, ends the daemon, and returns the size of its database.
func checkAndWeigh(daemon *acpd.Daemon, runs []wire.Run, reply string) (size float64, err error) {
	for _, run := range runs {
		run, err := acpd.Call[wire.Run](daemon.Conn, "run.get", wire.RunRef{RunID: run.RunID})
		if err != nil {
			return 0, err
		}
		if run.Content != reply {
			return 0, fmt.Errorf("the reply of run %s, of %d bytes, is not the %d that were said", run.RunID, len(run.Content), len(reply))
		}
	}
	daemon.Kill()
	db, err := store.Open(filepath.Join(daemon.Dir, "acpd.db"))
	if err != nil {
		return 0, err
	}
	defer db.Close()
	err = db.View(func(tx store.Tx) error {
		size = float64(tx.Size())
		return nil
	})
	return size, err
}
