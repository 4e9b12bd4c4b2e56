// Package chunkblock encodes the two records in which chunks are stored. It is the daemon's own, not a public API.
//
// A chunk is an update with a few bytes of text amid JSON that seldom changes. A [Block] holds
// chunks that follow one another in a run's log: their texts in one piece, and what it takes to make each
// event again, byte for byte. [References] stand in for chunks in the journal, and say only which run has each.
//
// Each record begins with a byte that no JSON begins with, and ends with a CRC-32C of all before it.
// Its numbers are varints, and its strings follow their length.
package chunkblock

import (
	"encoding/binary"
	"errors"
	"hash/crc32"
)

const (
	blockTag      = 1
	referencesTag = 2
)

var errMalformed = errors.New("its checksum or its layout is wrong")

func checksum(data []byte) uint32 { return crc32.Checksum(data, crc32.MakeTable(crc32.Castagnoli)) }

func appendChecksum(record []byte) []byte {
	return binary.BigEndian.AppendUint32(record, checksum(record))
}

func appendString(record, s []byte) []byte {
	return append(binary.AppendUvarint(record, uint64(len(s))), s...)
}

func hasTag(record []byte, tag byte) bool { return len(record) > 0 && record[0] == tag }

// fields reads the fields of a record in order. After one that is cut short, all are empty.
type fields struct {
	rest   []byte
	failed bool
}

// fieldsOf checks a record's tag and checksum, and returns what lies between them.
func fieldsOf(record []byte, tag byte) fields {
	end := len(record) - crc32.Size
	if end < 1 || !hasTag(record, tag) || checksum(record[:end]) != binary.BigEndian.Uint32(record[end:]) {
		return fields{failed: true}
	}
	return fields{rest: record[1:end]}
}

func (f *fields) number() uint64 {
	n, size := binary.Uvarint(f.rest)
	if size <= 0 {
		*f = fields{failed: true}
		return 0
	}
	f.rest = f.rest[size:]
	return n
}

func (f *fields) take(size uint64) []byte {
	if size > uint64(len(f.rest)) {
		*f = fields{failed: true}
		return nil
	}
	taken := f.rest[:size:size]
	f.rest = f.rest[size:]
	return taken
}

func (f *fields) string() []byte { return f.take(f.number()) }
