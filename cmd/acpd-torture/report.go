//go:build linux

package main

import (
	"fmt"
	"io"
	"maps"
	"slices"

	"github.com/acpd/acpd/cmd/acpd-torture/internal/check"
	"github.com/acpd/acpd/cmd/acpd-torture/internal/scene"
)

// shownOfEachKind bounds the findings that are printed, since one fault may cause thousands.
const shownOfEachKind = 10

// A summary is the outcome of a whole run.
type summary struct {
	scene.Outcome
	// missing has the activities that a scene lacked, even if another had them.
	missing []scene.Activity
}

// merge adds up the outcomes of the scenes.
func merge(outcomes []scene.Outcome) (total summary) {
	total.Done = map[scene.Activity]int{}
	total.Verdict = check.Report{Checked: map[string]int{}, Excused: map[string]int{}}
	for _, o := range outcomes {
		for _, activity := range o.Required {
			if !slices.Contains(total.Required, activity) {
				total.Required = append(total.Required, activity)
			}
		}
		total.missing = append(total.missing, o.Missing()...)
		total.Verdict.Findings = append(total.Verdict.Findings, o.Verdict.Findings...)
		addCounts(total.Done, o.Done)
		addCounts(total.Verdict.Checked, o.Verdict.Checked)
		addCounts(total.Verdict.Excused, o.Verdict.Excused)
	}
	return total
}

func addCounts[K comparable](total, counts map[K]int) {
	for what, n := range counts {
		total[what] += n
	}
}

// report prints the outcome of a run, and returns an error unless it passed.
func report(w io.Writer, total summary) error {
	verdict, missing := total.Verdict, total.missing
	fmt.Fprintln(w, "\nDone:")
	for _, activity := range total.Required {
		fmt.Fprintf(w, "%10d  %s\n", total.Done[activity], activity)
	}
	printCounts(w, "Checked", verdict.Checked)
	printCounts(w, "Excused", verdict.Excused)
	fmt.Fprintln(w)
	found := map[check.Kind]int{}
	for _, finding := range verdict.Findings {
		if found[finding.Kind]++; found[finding.Kind] <= shownOfEachKind {
			fmt.Fprintln(w, finding)
		}
	}
	switch {
	case len(found) > 0:
		printCounts(w, "Found", found)
		return fmt.Errorf("%d findings", len(verdict.Findings))
	case len(missing) > 0:
		return fmt.Errorf("the run was too short to have any %q", missing)
	}
	fmt.Fprintln(w, "Nothing was lost, repeated, reordered, run twice or left running.")
	return nil
}

func printCounts[K ~string](w io.Writer, title string, counts map[K]int) {
	fmt.Fprintf(w, "\n%s:\n", title)
	for _, what := range slices.Sorted(maps.Keys(counts)) {
		fmt.Fprintf(w, "%10d  %s\n", counts[what], what)
	}
}
