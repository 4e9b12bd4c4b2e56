package check

import (
	"cmp"
	"encoding/json"
	"maps"
	"reflect"
	"slices"
	"strings"

	"github.com/acpd/acpd/cmd/acpd-torture/internal/api"
	"github.com/acpd/acpd/cmd/acpd-torture/internal/history"
	"github.com/acpd/acpd/cmd/acpd-torture/internal/ledger"
)

// editing is what the ledgers say of one turn in a checkout.
type editing struct {
	// found has the files at each time that an agent got the prompt.
	found []ledger.Files
	// Of the turn's edits, it began the first begun and finished the first done.
	begun, done uint64
}

// workspaces follows the files of each checkout from diff to diff, and compares them with what its agents found and wrote.
func (c *checker) workspaces() {
	c.refusalsOf(history.Reviewer)
	noted := editingByTurn(c.Workspaces.Ledgers)
	for _, checkout := range c.Workspaces.Checkouts {
		c.Checked["checkouts"]++
		files := c.Workspaces.Base
		keeps := map[string]bool{}
		for _, t := range checkout.Turns {
			if len(t.RunDiffs) == 0 {
				break // the refusal or the stall is a finding
			}
			after := applyDiff(files, t.RunDiffs[0].Diff)
			c.editTurn(t, noted[t.Name], files, after)
			c.laterDiffs(t, after)
			if t.Commit != "" {
				keeps[t.Commit] = true
				c.keep(checkout, t, after)
			}
			files = after
		}
		if len(checkout.Commits) > len(keeps) {
			c.find(Repeated, "the branch of %s has %d commits, for %d keeps", checkout.Name, len(checkout.Commits), len(keeps))
		}
		c.checkoutEnd(checkout)
	}
	for _, id := range c.Workspaces.Folders {
		if !slices.Contains(c.Workspaces.Sessions, id) {
			c.find(LeftRunning, "the folder %s outlived its session", id)
		}
	}
}

func editingByTurn(ledgers map[string][]ledger.Entry) map[string]editing {
	turns := map[string]editing{}
	for _, entries := range ledgers {
		for _, e := range entries {
			turn := turns[e.Key]
			switch e.Kind {
			case ledger.Found:
				var files ledger.Files
				_ = json.Unmarshal([]byte(e.Text), &files) // the agent has encoded it
				turn.found = append(turn.found, files)
			case ledger.Editing:
				turn.begun = e.N
			case ledger.Edited:
				turn.done = e.N
			}
			turns[e.Key] = turn
		}
	}
	return turns
}

// applyDiff returns the files as they are after a diff. One that does not fit them gives a text that no agent writes.
func applyDiff(before ledger.Files, diff api.Diff) ledger.Files {
	after := maps.Clone(before)
	for _, change := range diff.Files {
		delete(after, change.OldPath)
	}
	for _, change := range diff.Files {
		old, existed := before[cmp.Or(change.OldPath, change.Path)]
		var removed, added strings.Builder
		for _, hunk := range change.Hunks {
			for _, line := range hunk.Lines {
				if line.Kind != "added" {
					removed.WriteString(line.Text)
				}
				if line.Kind != "removed" {
					added.WriteString(line.Text)
				}
			}
		}
		switch {
		case change.Status == "renamed" && len(change.Hunks) == 0 && existed:
			after[change.Path] = old
		case change.Binary || removed.String() != old || existed == (change.Status == "added"):
			after[change.Path] = "a change that does not apply: " + string(api.Encode(change))
		case change.Status == "deleted":
			delete(after, change.Path)
		default:
			after[change.Path] = added.String()
		}
	}
	return after
}

// editTurn checks a turn that began with some files, and whose diff leads to others.
func (c *checker) editTurn(t *history.EditTurn, noted editing, before, after ledger.Files) {
	c.Checked["diffs of runs"]++
	switch {
	case len(noted.found) > 1:
		c.find(RunTwice, "agents got the turn %s %d times", t.Name, len(noted.found))
	case len(noted.found) == 1 && !maps.Equal(noted.found[0], before):
		c.find(Lost, "the turn %s found the files %q, and the diffs before it give %q", t.Name, noted.found[0], before)
	}
	switch {
	case t.Run.State == api.Completed && noted.done < uint64(len(t.Edits)):
		c.find(Invented, "the turn %s is completed, and its agent made %d of %d edits", t.Name, noted.done, len(t.Edits))
	case t.Run.State == api.Completed:
	case c.processWasHarmed(t.Run.AgentID, t.Run.EndedAt):
		c.Excused["turns in a checkout whose process a fault ended"]++
	default:
		c.find(WrongExit, "the turn %s is %s (%.200q), and nothing that happened explains it", t.Name, t.Run.State, t.Run.Error)
	}

	written := maps.Clone(before)
	for i, edit := range t.Edits[:noted.begun] {
		written[edit.Path] = edit.Text
		if edit.Text == "" {
			delete(written, edit.Path)
		}
		shown, exists := after[edit.Path]
		if shown == edit.Text && exists == (edit.Text != "") || shown != "" && shown != before[edit.Path] {
			continue
		}
		// The diff has the file as it was before, empty or missing.
		if uint64(i) < noted.done {
			if !during(c.PowerCuts, t.Window) {
				continue
			}
			c.Excused["edits that a power cut lost before their snapshot"]++
		}
		written[edit.Path] = shown
		if !exists {
			delete(written, edit.Path)
		}
	}
	if !maps.Equal(after, written) {
		c.find(Lost, "the turn %s left the files %q, and its diff at %s gives %q", t.Name, written, clock(t.To), after)
	}
}

// laterDiffs checks that a turn's diff stayed as it was first shown, and that the checkout kept the files that it led to.
func (c *checker) laterDiffs(t *history.EditTurn, files ledger.Files) {
	first := t.RunDiffs[0]
	for _, later := range t.RunDiffs[1:] {
		between := history.Window{From: first.To, To: later.From}
		if during(c.PowerCuts, between) {
			c.Checked["diffs shown again after a power cut"]++
		} else if c.daemonDied(between) {
			c.Checked["diffs shown again after a kill"]++
		}
		if !reflect.DeepEqual(later.Diff, first.Diff) {
			c.find(Lost, "the diff of the turn %s was %s at %s, and %s at %s", t.Name, api.Encode(first.Diff), clock(first.To), api.Encode(later.Diff), clock(later.To))
		}
	}
	for _, whole := range t.SessionDiffs {
		c.Checked["diffs against the base"]++
		if shown := applyDiff(c.Workspaces.Base, whole.Diff); !maps.Equal(shown, files) {
			c.find(Lost, "the checkout had the files %q after the turn %s, and %q at %s", files, t.Name, shown, clock(whole.To))
		}
	}
}

func (c *checker) keep(checkout *history.Checkout, t *history.EditTurn, files ledger.Files) {
	c.Checked["kept commits"]++
	if !slices.Contains(checkout.Commits, t.Commit) {
		c.find(Lost, "the keep after the turn %s was acknowledged, and its commit %s is not on the branch", t.Name, t.Commit)
	} else if !maps.Equal(t.Kept, files) {
		c.find(Lost, "the turn %s left the files %q, and its kept commit %s has %q", t.Name, files, t.Commit, t.Kept)
	}
}

// checkoutEnd checks that a session is there in the end unless it was removed, and that its folder went with it.
func (c *checker) checkoutEnd(checkout *history.Checkout) {
	listed := slices.Contains(c.Workspaces.Sessions, checkout.SessionID)
	switch {
	case checkout.Removal == nil && !listed:
		c.find(Lost, "the session %s was never removed, and is gone", checkout.Name)
	case checkout.Removal != nil && listed:
		c.find(Lost, "the session %s was removed, and is back", checkout.Name)
	case !checkout.FolderLeft:
	case c.daemonDied(*checkout.Removal) || during(c.Shortages, *checkout.Removal) || during(c.FailedWrites, *checkout.Removal):
		c.Excused["folders that a fault left for a later sweep"]++
	default:
		c.find(LeftRunning, "the folder of %s was still there when its removal was acknowledged at %s", checkout.Name, clock(checkout.Removal.To))
	}
}
