//go:build linux

package fleet

import "testing"

func TestOrderTakesOnlyEachNodesNextEvent(t *testing.T) {
	const first = `{"seq":1000,"node":"a","node_seq":1},{"seq":2000,"node":"b","node_seq":1},`
	for next, good := range map[string]bool{
		`{"seq":3000,"node":"a","node_seq":2}`:              true,
		`{"seq":3000,"node":"a","node_seq":1}`:              false,
		`{"seq":3000,"node":"a","node_seq":3}`:              false,
		`{"seq":3000,"node":"c","node_seq":2}`:              false,
		`{"seq":2000,"node":"a","node_seq":2}`:              false,
		`{"seq":3000,"node":"a","node_seq":2,"type":"Gap"}`: false,
	} {
		if _, err := newOrder().take([]byte(`{"params":{"events":[` + first + next + `]}}`)); (err == nil) != good {
			t.Errorf("%s: got %v", next, err)
		}
	}
}
