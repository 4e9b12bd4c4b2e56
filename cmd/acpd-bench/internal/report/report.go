//go:build linux

// Package report reduces samples to figures, and prints them as Markdown.
package report

import (
	"fmt"
	"io"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"
)

// Quantile returns the value below which the share q of the samples lie,
// interpolated between its neighbours. It is NaN if there are no samples.
func Quantile(samples []float64, q float64) float64 {
	if len(samples) == 0 {
		return math.NaN()
	}
	sorted := slices.Sorted(slices.Values(samples))
	rank := q * float64(len(sorted)-1)
	below, above := sorted[int(rank)], sorted[int(math.Ceil(rank))]
	return below + (above-below)*(rank-math.Floor(rank))
}

// Median is the quantile 0.5.
func Median(samples []float64) float64 { return Quantile(samples, 0.5) }

// Millis returns d in milliseconds.
func Millis(d time.Duration) float64 { return float64(d) / float64(time.Millisecond) }

// Number writes three significant digits, which is more than a rerun repeats.
// NaN, a figure that was not measured, is a dash.
func Number(v float64) string {
	if math.IsNaN(v) {
		return "–"
	}
	v, _ = strconv.ParseFloat(strconv.FormatFloat(v, 'g', 3, 64), 64) // it was just formatted
	suffix := ""
	if v >= 1e6 {
		v, suffix = v/1e6, " M"
	} else if v >= 1e4 {
		v, suffix = v/1e3, " k"
	}
	return strconv.FormatFloat(v, 'f', -1, 32) + suffix
}

// Verdict words the outcome of a target, so that a miss stands out.
func Verdict(met bool) string {
	if met {
		return "met"
	}
	return "**missed**"
}

// A Table is rows of cells, of which the first is the heading.
type Table [][]string

// Add appends a row.
func (t *Table) Add(cells ...string) { *t = append(*t, cells) }

// Print writes the table, and a blank line.
func (t Table) Print(w io.Writer) {
	for i, row := range t {
		fmt.Fprintf(w, "| %s |\n", strings.Join(row, " | "))
		if i == 0 {
			fmt.Fprintf(w, "|%s\n", strings.Repeat("---|", len(row)))
		}
	}
	fmt.Fprintln(w)
}
