//go:build linux

package report

import (
	"math"
	"strings"
	"testing"
)

func TestQuantile(t *testing.T) {
	for _, c := range []struct {
		samples []float64
		q, want float64
	}{
		{[]float64{7}, 0.99, 7},
		{[]float64{9, 1, 2}, 0.5, 2},
		{[]float64{4, 1, 100, 2}, 0.5, 3},
		{[]float64{4, 1, 100, 2}, 1, 100},
		{[]float64{0, 100}, 0.75, 75},
	} {
		if got := Quantile(c.samples, c.q); got != c.want {
			t.Errorf("Quantile(%v, %v) = %v, want %v", c.samples, c.q, got, c.want)
		}
	}
	if got := Median(nil); !math.IsNaN(got) {
		t.Errorf("the median of nothing is %v", got)
	}
}

func TestNumber(t *testing.T) {
	for value, want := range map[float64]string{
		0: "0", 0.012345: "0.0123", 1234: "1230", 45_678: "45.7 k", 999_999: "1 M", 11_540_000: "11.5 M", math.NaN(): "–",
	} {
		if got := Number(value); got != want {
			t.Errorf("Number(%v) = %q, want %q", value, got, want)
		}
	}
}

func TestTableIsMarkdown(t *testing.T) {
	var out strings.Builder
	Table{{"a", "b"}, {"1", "2"}}.Print(&out)
	if want := "| a | b |\n|---|---|\n| 1 | 2 |\n\n"; out.String() != want {
		t.Errorf("got %q, want %q", out.String(), want)
	}
}
