package events

import (
	"bytes"
	"fmt"
	"iter"
	"strconv"
	"time"

	"github.com/acpd/acpd/config/jsonenc"
	"github.com/acpd/acpd/config/wire"
	"github.com/acpd/acpd/events/chunkblock"
	"github.com/acpd/acpd/events/store"
)

// A run's log holds its events for as long as the run is kept, which may be longer or shorter than the journal
// keeps them. Each of its records is a block of chunks or the JSON of one other event, under the last seq that it holds.

func runLogKey(runID string, seq uint64) []byte { return append([]byte(runID+"/"), store.Key(seq)...) }

// RunRecords yields the records of a run's log that hold anything after a seq, each with its last seq.
func RunRecords(tx store.Tx, runID string, after uint64) iter.Seq2[uint64, []byte] {
	return func(yield func(uint64, []byte) bool) {
		prefix := []byte(runID + "/")
		for key, record := range tx.Ascend(store.RunLogs, append(runLogKey(runID, after), 0)) {
			seq, isOurs := bytes.CutPrefix(key, prefix)
			if !isOurs || !yield(store.Number(seq), record) {
				return
			}
		}
	}
}

// RunEvents yields the JSON of a run's events after a seq. Each is valid only until the next.
// A damaged record is yielded as it is, for one event.
func RunEvents(tx store.Tx, runID string, after uint64) iter.Seq2[uint64, []byte] {
	return func(yield func(uint64, []byte) bool) {
		var event []byte
		for last, record := range RunRecords(tx, runID, after) {
			block, err := readBlock(last, record)
			if err != nil && !yield(last, record) {
				return
			}
			for err == nil && block.Next() {
				if block.Seq() <= after {
					continue
				}
				event = block.form.appendEvent(event[:0], block.Chunk())
				if !yield(block.Seq(), event) {
					return
				}
			}
		}
	}
}

// A chunkForm makes the events of chunks that have one subject.
type chunkForm struct {
	subject Subject
	// fields is the JSON between an event's seq and its time.
	fields []byte
}

func newChunkForm(s Subject) chunkForm {
	object, _ := jsonenc.Marshal(struct { // plain data
		Type    wire.EventType `json:"type"`
		AgentID string         `json:"agent_id,omitempty"`
		RunID   string         `json:"run_id,omitempty"`
	}{wire.EventRunUpdate, s.AgentID, s.RunID})
	return chunkForm{subject: s, fields: fmt.Appendf(nil, `,%s,"time":"`, object[1:len(object)-1])}
}

// appendEvent writes what [wire.Event.MarshalJSON] would, in a tenth of the time.
func (f *chunkForm) appendEvent(out []byte, c chunkblock.Chunk) []byte {
	out = strconv.AppendUint(append(out, `{"seq":`...), c.Seq, 10)
	out = timeOf(c.Time).AppendFormat(append(out, f.fields...), time.RFC3339Nano)
	out = append(out, `","update":`...)
	out = append(out, c.Before...)
	out = append(out, c.Spelling...)
	out = append(out, c.After...)
	return append(out, '}')
}

func (f *chunkForm) entry(c chunkblock.Chunk) *entry {
	const otherBytes = 72 // the seq, the time and their punctuation
	body := make([]byte, 0, otherBytes+len(f.fields)+len(c.Before)+len(c.Spelling)+len(c.After))
	return &entry{
		envelope: envelope{Subject: f.subject, Type: wire.EventRunUpdate, Time: timeOf(c.Time)},
		seq:      c.Seq, body: f.appendEvent(body, c),
	}
}

func timeOf(unixNano int64) time.Time { return time.Unix(0, unixNano).UTC() }

// A blockReader is a place in a stored block. It is valid only inside its transaction.
type blockReader struct {
	chunkblock.Cursor
	form chunkForm
	last uint64
}

// readBlock fails unless the record is a sound block. The reader then has no chunks.
func readBlock(last uint64, record []byte) (*blockReader, error) {
	r := &blockReader{last: last}
	block, err := chunkblock.Decode(record)
	if err != nil {
		return r, fmt.Errorf("%w %d in %s: %w", store.ErrDamaged, last, store.RunLogs, err)
	}
	var subject Subject
	if err := store.Decode(store.RunLogs, store.Key(last), block.Subject, &subject); err != nil {
		return r, err
	}
	r.Cursor, r.form = block.Cursor(), newChunkForm(subject)
	return r, nil
}

// A chunkFinder looks up chunks in the order of their seqs, and reads each block once.
type chunkFinder struct {
	tx     store.Tx
	blocks map[string]*blockReader // by run id
}

func newChunkFinder(tx store.Tx) *chunkFinder {
	return &chunkFinder{tx: tx, blocks: map[string]*blockReader{}}
}

// find returns a reader that is at a chunk, or nil if no sound block has that. It returns
// an error only for the first chunk that is looked for in a record.
func (f *chunkFinder) find(runID string, seq uint64) (block *blockReader, err error) {
	block = f.blocks[runID]
	if block == nil || block.last < seq {
		last, record := seq, []byte(nil)
		for last, record = range RunRecords(f.tx, runID, seq-1) {
			break
		}
		block, err = readBlock(last, record)
		f.blocks[runID] = block
	}
	if !block.MoveTo(seq) {
		return nil, err
	}
	return block, nil
}
