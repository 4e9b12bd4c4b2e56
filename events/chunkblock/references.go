package chunkblock

import (
	"encoding/binary"
	"slices"
	"time"
)

// References are dropped or lost whole, so they cover no more than this, and no more than one second.
const (
	maxReferences      = 256
	maxReferencedBytes = 16 << 10
)

// References stand for events with consecutive seqs, all of which are chunks.
type References struct {
	// Last is the seq of the last chunk, and Time its time in Unix nanoseconds.
	Last uint64
	Time int64
	// Bytes is how much the chunks take in their blocks.
	Bytes int
	// Runs has, for each chunk, the id of its run. It is stored as a place in the list of the ids that
	// have appeared so far. The place past the end of that list is followed by a new id.
	Runs []string
}

// AreReferences reports whether a record claims to be references.
func AreReferences(record []byte) bool { return hasTag(record, referencesTag) }

// DecodeReferences is the inverse of [References.Encode].
func DecodeReferences(record []byte) (References, error) {
	f := fieldsOf(record, referencesTag)
	r := References{Last: f.number(), Time: int64(f.number()), Bytes: int(f.number())}
	var known []string
	for len(f.rest) > 0 {
		place := f.number()
		if place == uint64(len(known)) {
			known = append(known, string(f.string()))
		}
		if place >= uint64(len(known)) {
			return References{}, errMalformed
		}
		r.Runs = append(r.Runs, known[place])
	}
	if f.failed {
		return References{}, errMalformed
	}
	return r, nil
}

// Encode returns the record of the references.
func (r *References) Encode() []byte {
	record := []byte{referencesTag}
	for _, n := range []uint64{r.Last, uint64(r.Time), uint64(r.Bytes)} {
		record = binary.AppendUvarint(record, n)
	}
	var known []string
	for _, id := range r.Runs {
		if place := slices.Index(known, id); place >= 0 {
			record = binary.AppendUvarint(record, uint64(place))
			continue
		}
		record = appendString(binary.AppendUvarint(record, uint64(len(known))), []byte(id))
		known = append(known, id)
	}
	return appendChecksum(record)
}

// First returns the seq of the first chunk.
func (r *References) First() uint64 { return r.Last + 1 - uint64(len(r.Runs)) }

// Add adds a chunk that takes size bytes in a block of its run, unless that needs references of its own.
func (r *References) Add(runID string, c Chunk, size int) (added bool) {
	follows := c.Seq == r.Last+1 && c.Time/int64(time.Second) == r.Time/int64(time.Second)
	isFull := len(r.Runs) == maxReferences || r.Bytes+size > maxReferencedBytes
	if len(r.Runs) > 0 && (!follows || isFull) {
		return false
	}
	r.Last, r.Time = c.Seq, c.Time
	r.Bytes += size
	r.Runs = append(r.Runs, runID)
	return true
}
