package calllog

import (
	"encoding/json"
	"math"
	"os"
	"path/filepath"
	"time"

	"github.com/acpd/acpd/agents/internal/gateway/control"
	"github.com/acpd/acpd/config/wire"
	"github.com/acpd/acpd/events/logfile"
)

// segmentSize is small because each read walks the newest segment to find its last line.
const segmentSize = 16 << 10

// The last flush is tried again for a while, since the daemon's own would not be told that it had failed.
const (
	flushTries    = 10
	flushInterval = 200 * time.Millisecond
)

// A Writer appends to a call log. It is not safe for concurrent use. After an error,
// such as a full disk, the log is as it was and the same call can be made again.
type Writer struct {
	log   *logfile.Writer
	lock  *os.File
	spent control.Amount
	// open holds the time at which each unfinished call started, by its id.
	open map[uint64]time.Time
}

// OpenWriter opens an attempt's log, and charges the estimate of each call that an
// earlier gateway left unfinished. It deletes the logs of earlier attempts, which the
// daemon took in before it began this one.
func OpenWriter(agentDir string, attempt int) (*Writer, error) {
	dir := Dir(agentDir, attempt)
	others, _ := filepath.Glob(filepath.Join(agentDir, dirPrefix+"*")) // what stays only takes room
	for _, other := range others {
		if other != dir {
			_ = os.RemoveAll(other)
		}
	}
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, err
	}
	lock, err := lockForWriting(dir)
	if err != nil {
		return nil, err
	}
	log, err := logfile.OpenWriter(dir, math.MaxInt64, 0)
	if err != nil {
		lock.Close()
		return nil, err
	}
	log.KeepSegmentsWithin(segmentSize)
	w := &Writer{log: log, lock: lock, open: map[uint64]time.Time{}}
	if err := w.endUnfinished(dir); err != nil {
		log.Close()
		lock.Close()
		return nil, err
	}
	return w, nil
}

func (w *Writer) endUnfinished(dir string) error {
	unfinished, spent, err := findUnfinished(dir, w.log.Last())
	if err != nil {
		return err
	}
	w.spent = spent
	for _, start := range unfinished {
		w.open[start.ID] = start.StartedAt
		if err := w.End(start.ID, start.Call); err != nil {
			return err
		}
	}
	return nil
}

// Start records a call that is about to be sent, and returns its id.
func (w *Writer) Start(estimate wire.ModelCall) (id uint64, err error) {
	estimate.Estimated = true
	e := Entry{ID: w.log.Last() + 1, Call: estimate, StartedAt: time.Now().UTC(), Spent: w.spent}
	if err := w.append(e); err != nil {
		return 0, err
	}
	w.open[e.ID] = e.StartedAt
	return e.ID, nil
}

// End records what a call has cost.
func (w *Writer) End(id uint64, call wire.ModelCall) error {
	e := Entry{ID: id, Ended: true, Call: call, StartedAt: w.open[id], Spent: w.spent.Plus(control.AmountOf(call))}
	if err := w.append(e); err != nil {
		return err
	}
	w.spent = e.Spent
	delete(w.open, id)
	return nil
}

// Refuse records a refusal.
func (w *Writer) Refuse(refusal Refusal) error {
	return w.append(Entry{Refusal: &refusal, StartedAt: time.Now().UTC(), Spent: w.spent})
}

func (w *Writer) append(e Entry) error {
	line, err := json.Marshal(e)
	if err != nil {
		return err
	}
	return w.log.Append(logfile.Stdout, logfile.Chunk{Text: append(line, '\n')}, time.Now())
}

// Last returns the last line that has been written.
func (w *Writer) Last() uint64 { return w.log.Last() }

// Spent returns the sum of the calls that have ended.
func (w *Writer) Spent() control.Amount { return w.spent }

// Release drops lines up to one that the daemon has taken in. It keeps what the next
// gateway would need: the start of each unfinished call, and the last sum.
func (w *Writer) Release(through uint64) {
	through = min(through, max(w.log.Last(), 1)-1)
	for id := range w.open {
		through = min(through, id-1)
	}
	_ = w.log.DropThrough(through) // what stays only takes room
}

// Close flushes the log to the disk.
func (w *Writer) Close() error {
	defer w.lock.Close()
	defer w.log.Close()
	err := w.log.Sync()
	for try := 1; err != nil && try < flushTries; try++ {
		time.Sleep(flushInterval)
		err = w.log.Sync()
	}
	return err
}
