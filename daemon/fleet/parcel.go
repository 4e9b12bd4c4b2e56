package fleet

import (
	"bytes"
	"encoding/json"
	"fmt"
	"strconv"

	"github.com/acpd/acpd/events"
)

// The stream's messages are parcels: consecutive events of one node. A line of
// JSON, the manifest, is followed by two for each event, its [events.Record] and
// its fields. If those lines do not fit, they go ahead in parts.
//
// An event's seq in the fleet is its parcel's in the stream times parcelEvents,
// plus its index there.
const parcelEvents = 1000

type manifest struct {
	Node string `json:"node"`
	// Last is the last event's seq on its node.
	Last uint64 `json:"last"`
	// Parts are the seqs in the stream of the messages that hold the lines.
	Parts []uint64 `json:"parts,omitempty"`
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
