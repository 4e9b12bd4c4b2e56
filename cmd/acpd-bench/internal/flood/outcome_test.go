//go:build linux

package flood

import "testing"

func TestOneSlowOrRefusedStopMisses(t *testing.T) {
	for _, c := range []struct {
		outcome
		want bool
	}{
		{outcome{millis: []float64{5, 999}}, true},
		{outcome{millis: []float64{5, 5, 1001}}, false},
		{outcome{millis: []float64{5}, refused: 1}, false},
		{outcome{}, false},
	} {
		if c.met() != c.want {
			t.Errorf("%v: met is %t", c.outcome, !c.want)
		}
	}
}
