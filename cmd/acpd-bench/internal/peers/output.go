//go:build linux

package peers

import (
	"context"
	"io"
	"sync/atomic"
	"time"

	"github.com/acpd/acpd/cmd/acpd-bench/internal/report"
	"github.com/acpd/acpd/cmd/acpd-bench/internal/testbed"
	"github.com/acpd/acpd/cmd/acpd-bench/internal/workload"
)

// An outputSetup is a server with one child that is ready to print, and its followers.
type outputSetup struct {
	trial
	server    server
	printer   *workload.Printer
	followers []io.Reader
	// following ends when the followers are hung up on.
	following context.Context
	hangUp    context.CancelFunc
}

// An audience says who follows the child's output.
type audience struct {
	followers    int
	eventPerLine bool
}

func (t trial) setStage(ctx context.Context, a audience) (s *outputSetup, err error) {
	s = &outputSetup{trial: t, followers: make([]io.Reader, a.followers)}
	s.printer, err = workload.NewPrinter(ctx, t.testbed)
	if err != nil {
		return nil, err
	}
	s.server, err = t.launch(ctx, t.testbed, job{argv: s.printer.Command, copies: 1, overTCP: a.followers > 1, eventPerLine: a.eventPerLine})
	if err != nil {
		return nil, err
	}
	if err := s.server.start(ctx); err != nil {
		return nil, err
	}
	if err := s.printer.Ready(ctx); err != nil {
		return nil, err
	}
	s.following, s.hangUp = context.WithCancel(ctx)
	for i := range s.followers {
		s.followers[i], err = s.server.follow(s.following)
		if err != nil {
			return nil, err
		}
	}
	return s, nil
}

// receive has every follower read. A peer may be cut off, and its
// figures say so. For acpd that is a failure.
func (s *outputSetup) receive(read func(io.Reader) error) error {
	limit := s.CutOff
	if s.isAcpd() {
		limit = testbed.Patience
	}
	defer time.AfterFunc(limit, s.hangUp).Stop()
	return testbed.Together(len(s.followers), func(i int) error {
		if err := read(s.followers[i]); s.isAcpd() || s.following.Err() == nil {
			return err
		}
		return nil
	})
}

// count returns the lines that all followers together receive.
func (s *outputSetup) count(lines int) (float64, error) {
	var total atomic.Int64
	err := s.receive(func(r io.Reader) error {
		got, err := workload.Count(r, 0, lines)
		total.Add(int64(got))
		return err
	})
	return float64(total.Load()), err
}

func measureCapture(ctx context.Context, t trial) ([]float64, error) {
	s, err := t.setStage(ctx, audience{})
	if err != nil {
		return nil, err
	}
	began := time.Now()
	// Looking only once the child is done keeps the looking out of the figure.
	if err := s.printer.Print(workload.Output{Lines: t.Lines}); err != nil {
		return nil, err
	}
	err = s.server.(supervisor).awaitCapture(ctx, t.Lines)
	return []float64{float64(t.Lines) / time.Since(began).Seconds()}, err
}

// measureDelivery returns deliveries a second, and the percentage of those owed that came.
func measureDelivery(lines int, a audience) measure {
	return func(ctx context.Context, t trial) ([]float64, error) {
		s, err := t.setStage(ctx, a)
		if err != nil {
			return nil, err
		}
		began := time.Now()
		if err := s.printer.Begin(s.server.frame(workload.Output{Lines: lines})); err != nil {
			return nil, err
		}
		got, err := s.count(lines)
		return []float64{got / time.Since(began).Seconds(), 100 * got / float64(lines*a.followers)}, err
	}
}

// measureStall returns the peak memory of the server and its helpers, and the
// percentage of lines that came, when a follower begins to read only after the last.
func measureStall(ctx context.Context, t trial) ([]float64, error) {
	s, err := t.setStage(ctx, audience{followers: 1})
	if err != nil {
		return nil, err
	}
	if err := s.printer.Print(s.server.frame(workload.Output{Lines: t.Lines})); err != nil {
		return nil, err
	}
	if err := testbed.Sleep(ctx, t.Stall); err != nil {
		return nil, err
	}
	got, err := s.count(t.Lines)
	if err != nil {
		return nil, err
	}
	pids := []int{s.server.PID()}
	if supervisor, ok := s.server.(supervisor); ok {
		pids = append(pids, supervisor.helpers()...)
	}
	peak, err := testbed.PeakRSS.MiB(pids...)
	return []float64{peak, 100 * got / float64(t.Lines)}, err
}

func measureLatency(ctx context.Context, t trial) ([]float64, error) {
	s, err := t.setStage(ctx, audience{followers: 1})
	if err != nil {
		return nil, err
	}
	if err := s.printer.Begin(s.server.frame(workload.Output{Lines: t.ClockLines, Interval: time.Millisecond})); err != nil {
		return nil, err
	}
	var millis []float64
	err = s.receive(func(r io.Reader) error {
		delays, err := workload.Delays(r, t.ClockLines)
		for _, d := range delays {
			millis = append(millis, report.Millis(d))
		}
		return err
	})
	return []float64{report.Median(millis), report.Quantile(millis, 0.99)}, err
}
