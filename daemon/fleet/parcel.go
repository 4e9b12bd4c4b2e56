package fleet

import (
	"bytes"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"strconv"

	"github.com/acpd/acpd/events"
)

// The stream's messages are parcels: consecutive events of one node. A line of
// JSON, the manifest, is followed by two for each event, its [events.Record] and
// its fields. If those lines do not fit, they go ahead in parts, each of which
// begins with the seq in the stream of the one before, or 0, as a uint64.
//
// Each message has parcelEvents of the fleet's seqs, and a parcel's events take
// the last of those. So a cursor shows whether it has had all of its parcel.
const parcelEvents = 1000

type manifest struct {
	Node string `json:"node"`
	// Last is the last event's seq on its node.
	Last uint64 `json:"last"`
	// LastPart is the seq in the stream of the part that holds the end of the lines.
	LastPart uint64 `json:"last_part,omitempty"`
}

func (m manifest) encode(lines []byte) []byte {
	data, _ := json.Marshal(m) // plain data
	return append(append(data, '\n'), lines...)
}

func parseParcel(data []byte) (m manifest, lines []byte, err error) {
	head, lines, _ := bytes.Cut(data, []byte{'\n'})
	if err := json.Unmarshal(head, &m); err != nil {
		return m, nil, fmt.Errorf("damaged parcel: %w", err)
	}
	return m, lines, nil
}

func encodePart(previous uint64, lines []byte) []byte {
	return append(binary.BigEndian.AppendUint64(nil, previous), lines...)
}

func parsePart(seq uint64, data []byte) (previous uint64, lines []byte, err error) {
	if len(data) < 8 || binary.BigEndian.Uint64(data) >= seq {
		return 0, nil, errors.New("damaged part")
	}
	return binary.BigEndian.Uint64(data), data[8:], nil
}

func appendRecord(lines []byte, r events.Record) []byte {
	head, _ := json.Marshal(r) // plain data
	return append(append(append(append(lines, head...), '\n'), r.Fields...), '\n')
}

// cutRecord returns the first event in lines, and the rest.
func cutRecord(lines []byte) (r events.Record, rest []byte, err error) {
	head, rest, _ := bytes.Cut(lines, []byte{'\n'})
	if err := json.Unmarshal(head, &r); err != nil {
		return r, nil, fmt.Errorf("damaged parcel: %w", err)
	}
	r.Fields, rest, _ = bytes.Cut(rest, []byte{'\n'})
	return r, rest, nil
}

// appendPlace appends the start of an event's JSON: where it is in the fleet, and on its node.
func appendPlace(data []byte, seq uint64, quotedNode []byte, nodeSeq uint64) []byte {
	data = strconv.AppendUint(append(data, `{"seq":`...), seq, 10)
	data = append(append(data, `,"node":`...), quotedNode...)
	return append(strconv.AppendUint(append(data, `,"node_seq":`...), nodeSeq, 10), ',')
}
