//go:build linux

package workload

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"github.com/acpd/acpd/cmd/acpd-torture/internal/agent"
	"github.com/acpd/acpd/cmd/acpd-torture/internal/api"
	"github.com/acpd/acpd/cmd/acpd-torture/internal/history"
	"github.com/acpd/acpd/cmd/acpd-torture/internal/ledger"
)

const (
	runDiffShown    Activity = "diffs of a run in a checkout"
	workKept        Activity = "keeps of a checkout's work"
	checkoutRemoved Activity = "removals of a session with a checkout"
	sandboxEdited   Activity = "turns in a sandboxed checkout"
)

const (
	openCheckout      = "checkout"
	sandboxedCheckout = "sandboxed-checkout"
)

// editedPaths are the files that agents write and delete. The base has every second one.
var editedPaths = []string{"0.txt", "1.txt", "2.txt", "3.txt", "a/4.txt", "a/5.txt", "a/6.txt", "b/c/7.txt"}

// workspaces is the part in which agents edit checkouts, and their work is reviewed, kept and removed.
type workspaces struct {
	*Workload
	source    source
	ledgerDir string
	callers   []transport
}

func newWorkspaces(m *Workload) (part, error) {
	p := &workspaces{Workload: m, source: source{descendants: m.descendants, dir: filepath.Join(m.Dir, "source")}}
	base := ledger.Files{"untouched.txt": "no agent edits this"}
	for i := 0; i < len(editedPaths); i += 2 {
		base[editedPaths[i]] = fmt.Sprint("base#", i)
	}
	m.history.Workspaces.Base = base
	var err error
	p.ledgerDir, err = m.newDir("workspace-ledgers")
	return p, errors.Join(err, p.source.create(base))
}

func (p *workspaces) profileNames() []string {
	if p.Sandbox {
		return []string{openCheckout, sandboxedCheckout}
	}
	return []string{openCheckout}
}

func (p *workspaces) configure(s *settings) {
	for _, name := range p.profileNames() {
		var profile struct {
			Name        string   `json:"name"`
			Command     []string `json:"command"`
			Protocol    string   `json:"protocol"`
			IdleTimeout string   `json:"idle_timeout"`
			Workspace   struct {
				Repo string `json:"repo"`
			} `json:"workspace"`
			Sandbox struct {
				Write []string `json:"write"`
			} `json:"sandbox,omitzero"`
		}
		profile.Name, profile.Protocol, profile.IdleTimeout = name, "acp", "2s"
		profile.Command = []string{p.Self, agent.RoleEdit, p.ledgerDir, "-"}
		profile.Workspace.Repo = p.source.dir
		if name == sandboxedCheckout {
			profile.Sandbox.Write = []string{p.ledgerDir}
		}
		s.add("profiles", profile)
	}
}

func (p *workspaces) prepare(ctx context.Context) (err error) {
	p.callers, err = p.newPrincipal(ctx, history.Reviewer, "service")
	return err
}

func (p *workspaces) required() requirements {
	r := requirements{ofWork: []Activity{runDiffShown, workKept, checkoutRemoved}}
	if p.Sandbox {
		r.ofWork = append(r.ofWork, sandboxEdited)
	}
	return r
}

// A review is one session, from its checkout to its removal.
type review struct {
	*caller
	*history.Checkout
}

func (p *workspaces) work(ctx, stress context.Context) {
	var reviewers sync.WaitGroup
	for i := range 2 {
		profile := p.profileNames()[i%len(p.profileNames())]
		reviewers.Go(func() {
			c := p.newCaller(fmt.Sprint("reviewer", i), p.callers[3*i])
			defer c.hangUp()
			for n := 0; stress.Err() == nil; n++ {
				// A few sessions stay, so that their snapshots meet every fault that is to come.
				stays := i == 0 && n == 0 || n > 0 && n%50 == 0
				r := review{caller: c, Checkout: &history.Checkout{Name: fmt.Sprint(c.name, "-", n)}}
				if r.hold(ctx, stress, profile, stays) != nil {
					sleep(stress, time.Second) // the checker will have the refusal or the stall
				}
			}
		})
	}
	reviewers.Wait()
}

// hold takes a session through a few turns, and removes it unless it stays or the faults have ended.
func (r review) hold(ctx, stress context.Context, profile string, stays bool) error {
	var session struct {
		ID string `json:"session_id"`
	}
	if err := r.longCall(ctx, "session.create", api.Params{Profile: profile, Name: r.Name}, &session); err != nil {
		return err
	}
	r.SessionID = session.ID
	r.record(func(h *history.History) { h.Workspaces.Checkouts = append(h.Workspaces.Checkouts, r.Checkout) })
	for n, turns := 0, 2+r.IntN(3); n < turns && stress.Err() == nil; n++ {
		if err := r.completeTurn(ctx, stress); err != nil {
			return err
		}
		if profile == sandboxedCheckout && r.lastTurn().Run.State == api.Completed {
			r.count(sandboxEdited)
		}
		if n == 0 || r.oneIn(4) {
			if err := r.keep(ctx); err != nil {
				return err
			}
		}
		sleep(stress, r.upTo(2*time.Second))
	}
	if stays || stress.Err() != nil {
		return nil
	}
	if err := r.lookAgain(ctx); err != nil {
		return err
	}
	return r.remove(ctx)
}

func (r review) lastTurn() *history.EditTurn { return r.Turns[len(r.Turns)-1] }

// completeTurn prompts until a turn completes. The faults end the turns of a session
// that is stuck, and are its excuse, so the last tries come when they are over.
func (r review) completeTurn(ctx, stress context.Context) error {
	for calmTries := 0; calmTries < 2; {
		if stress.Err() != nil {
			calmTries++
		}
		if err := r.takeTurn(ctx); err != nil || r.lastTurn().Run.State == api.Completed {
			return err
		}
	}
	return nil
}

func (r review) takeTurn(ctx context.Context) (err error) {
	t := &history.EditTurn{Name: fmt.Sprint(r.Name, "-", len(r.Turns))}
	// One file is always new, since ext4 flushes one that is overwritten without being asked to.
	t.Edits = []ledger.Edit{{Path: fmt.Sprint("turn-", len(r.Turns), ".txt"), Text: t.Name}}
	for n, i := range r.Perm(len(editedPaths))[:r.IntN(4)] {
		edit := ledger.Edit{Path: editedPaths[i]}
		if !r.oneIn(3) {
			edit.Text = fmt.Sprint(t.Name, "#", n)
		}
		t.Edits = append(t.Edits, edit)
	}
	task := agent.Task{Turn: t.Name, Edits: t.Edits, Rest: r.upTo(30 * time.Millisecond)}
	began := time.Now()
	t.Run, err = r.promptToEnd(ctx, api.Params{SessionID: r.SessionID, Message: string(api.Encode(task)), ClientMsgID: t.Name})
	if err == nil {
		err = r.diff(ctx, t.Run.RunID, &t.RunDiffs)
	}
	t.Window = since(began)
	r.Turns = append(r.Turns, t)
	if err == nil {
		r.count(runDiffShown)
	}
	return err
}

// diff adds to shown the diff of a run or, without one, that against the base.
func (r review) diff(ctx context.Context, runID string, shown *[]history.ShownDiff) error {
	var diff api.Diff
	began := time.Now()
	err := r.longCall(ctx, "session.diff", api.DiffParams{SessionID: r.SessionID, RunID: runID, Hunks: true}, &diff)
	if err == nil {
		*shown = append(*shown, history.ShownDiff{Window: since(began), Diff: diff})
	}
	return err
}

// lookAgain asks for each diff that has been shown, and for that of the checkout as it is now.
func (r review) lookAgain(ctx context.Context) error {
	for _, t := range r.Turns {
		if len(t.RunDiffs) == 0 {
			return nil // the checker has the cause, and cannot know what the files are
		}
		if err := r.diff(ctx, t.Run.RunID, &t.RunDiffs); err != nil {
			return err
		}
	}
	if len(r.Turns) == 0 {
		return nil
	}
	return r.diff(ctx, "", &r.lastTurn().SessionDiffs)
}

func branchOf(c *history.Checkout) string { return "kept/" + c.Name }

func (r review) keep(ctx context.Context) error {
	var kept struct{ Commit string }
	if err := r.longCall(ctx, "session.keep", api.KeepParams{SessionID: r.SessionID, Branch: branchOf(r.Checkout)}, &kept); err != nil {
		return err
	}
	r.lastTurn().Commit = kept.Commit
	r.count(workKept)
	return nil
}

// checkoutFolders is the directory in which the daemon has a folder for each session with a checkout.
func (m *Workload) checkoutFolders() string { return filepath.Join(m.daemon.DataDir, "workspaces") }

func (r review) remove(ctx context.Context) error {
	began := time.Now()
	if err := r.removeOnce(ctx, "session.remove", api.Params{SessionID: r.SessionID}); err != nil {
		return err
	}
	_, err := os.Lstat(filepath.Join(r.checkoutFolders(), r.SessionID))
	r.Removal, r.FolderLeft = new(since(began)), err == nil
	r.count(checkoutRemoved)
	return nil
}

func (p *workspaces) readBack(ctx context.Context) (err error) {
	known := &p.history.Workspaces
	c := p.newCaller("last reviewer", p.callers[0])
	defer c.hangUp()
	for _, checkout := range known.Checkouts {
		if checkout.Removal == nil {
			_ = review{caller: c, Checkout: checkout}.lookAgain(ctx) // the checker will have the refusal or the stall
		}
		if err := p.readBranch(checkout); err != nil {
			return err
		}
	}
	known.Sessions, err = c.listSessionIDs(ctx)
	if err != nil {
		return err
	}
	// The daemon deletes the folders that have no session soon after it has started.
	_ = c.retry(ctx, "the deletion of folders that have no session", func(context.Context) error {
		known.Folders, err = p.readFolders()
		if slices.ContainsFunc(known.Folders, func(id string) bool { return !slices.Contains(known.Sessions, id) }) {
			return errNotYet
		}
		return nil
	})
	if err != nil {
		return err
	}
	known.Ledgers, err = readLedgersIn(p.ledgerDir)
	return err
}

func (p *workspaces) readBranch(checkout *history.Checkout) (err error) {
	checkout.Commits, err = p.source.commitsOn(branchOf(checkout))
	for _, t := range checkout.Turns {
		if err == nil && slices.Contains(checkout.Commits, t.Commit) {
			t.Kept, err = p.source.filesOf(t.Commit)
		}
	}
	return err
}

func (p *workspaces) readFolders() (names []string, err error) {
	entries, err := os.ReadDir(p.checkoutFolders())
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	for _, entry := range entries {
		names = append(names, entry.Name())
	}
	return names, err
}

// listSessionIDs returns those of all the sessions that the caller sees.
func (c *caller) listSessionIDs(ctx context.Context) (ids []string, err error) {
	for cursor := ""; ; {
		var page struct {
			Sessions []struct {
				ID string `json:"session_id"`
			} `json:"sessions"`
			NextCursor string `json:"next_cursor"`
		}
		if err := c.call(ctx, "session.list", api.Params{Cursor: cursor}, &page); err != nil {
			return nil, fmt.Errorf("session.list fails: %w", err)
		}
		for _, session := range page.Sessions {
			ids = append(ids, session.ID)
		}
		cursor = page.NextCursor
		if cursor == "" {
			return ids, nil
		}
	}
}

func (*workspaces) close() {}
