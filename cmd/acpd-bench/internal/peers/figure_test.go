//go:build linux

package peers

import "testing"

func TestVerdicts(t *testing.T) {
	const met, missed = "met", "**missed**"
	s := samples{nameAcpd: {10, 1000, 9}, namePM2: {2, 2, 2}}
	for name, c := range map[string]struct {
		better direction
		target target
		want   string
	}{
		"a rate at its ratio":     {higher, times(5, namePM2), met},
		"a rate short of it":      {higher, times(5.1, namePM2), missed},
		"a time within its ratio": {lower, times(0.2, namePM2), met},
		"a time beyond it":        {lower, times(1, namePM2), missed},
		"under a ceiling":         {lower, under(11), met},
		"at a ceiling":            {lower, under(10), missed},
		"at a floor":              {higher, atLeast(10), met},
		"below a floor":           {higher, atLeast(10.1), missed},
		"a peer that did not run": {higher, times(1, nameNATS), "not measured"},
	} {
		if _, got := (figure{better: c.better}).judge(c.target, s); got != c.want {
			t.Errorf("%s: got %s, want %s", name, got, c.want)
		}
	}
}

func TestContendersTakeTurnsToLead(t *testing.T) {
	var order []byte
	for _, heat := range runOrder([]contender{{name: "a"}, {name: "b"}, {name: "c"}}, 3, false) {
		order = append(order, heat[0].name...)
	}
	if string(order) != "abcbcacab" {
		t.Errorf("the order is %s", order)
	}
}
