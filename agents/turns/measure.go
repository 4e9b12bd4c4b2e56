package turns

import (
	"context"
	"iter"
	"math"

	"github.com/acpd/acpd/events"
	"github.com/acpd/acpd/events/chunkblock"
	"github.com/acpd/acpd/events/store"
)

// decodeCopies is about how many copies of a stored value exist while it is
// decoded and then encoded for a caller.
const decodeCopies = 4

// A logRange measures a part of a run's log, so that memory can be reserved before it is read.
type logRange struct {
	// last is the seq of its last event, or 0 if it has none.
	last uint64
	// bytes is the size of all that is in it, and largest that of one item.
	bytes, largest int
	// more says that further events are stored.
	more bool
}

// A logReader yields what a run's log has after a seq: its events, or its records.
type logReader func(tx store.Tx, runID string, after uint64) iter.Seq2[uint64, []byte]

// measure returns the range of what read yields after a seq. It ends with the item that takes it past limit bytes.
func (s *Service) measure(ctx context.Context, read logReader, runID string, after uint64, limit int) (logRange, error) {
	var e logRange
	for keys := scanKeys; keys == scanKeys; {
		keys = 0
		err := s.journal.View(func(tx store.Tx) error {
			for seq, value := range read(tx, runID, max(after, e.last)) {
				e.more = e.bytes > limit
				if e.more || keys == scanKeys {
					break
				}
				keys++
				e.last = seq
				e.bytes += encodedSize(value)
				e.largest = max(e.largest, len(value))
			}
			return ctx.Err()
		})
		if err != nil {
			return e, err
		}
	}
	return e, nil
}

// encodedSize is the most that a record's text takes as JSON. A block has its text without the usual escapes.
func encodedSize(record []byte) int {
	if chunkblock.IsBlock(record) {
		return 2 * len(record)
	}
	return len(record)
}

// storedSize returns the size of a value, or 0 if there is none.
func (s *Service) storedSize(bucket store.Bucket, key string) (size int, err error) {
	err = s.journal.View(func(tx store.Tx) error {
		size = tx.SizeOf(bucket, []byte(key))
		return nil
	})
	return size, err
}

// A readCost is what it takes to describe one item to a caller.
type readCost struct {
	// stored is the size of what must be read, and memory is about the most that is in use at once.
	stored, memory int
}

// A measuredRun is a run's record, and the range of its log just after that was read.
type measuredRun struct {
	*runRecord
	readCost
	log logRange
}

func (s *Service) measureRun(ctx context.Context, r *runRecord) (measuredRun, error) {
	log, err := s.measure(ctx, events.RunRecords, r.ID, 0, math.MaxInt)
	if err != nil {
		return measuredRun{}, err
	}
	prompt, err := s.storedSize(store.Prompts, r.ID)
	// The transcript is held once as text and once encoded, and one event is being decoded.
	memory := 2*log.bytes + 2*log.largest + decodeCopies*prompt
	return measuredRun{r, readCost{stored: log.bytes + prompt, memory: memory}, log}, err
}
