package turns

import (
	"context"
	"os"
	"path/filepath"

	"github.com/acpd/acpd/agents"
	"github.com/acpd/acpd/agents/internal/launch"
	"github.com/acpd/acpd/agents/internal/workspace"
	"github.com/acpd/acpd/config"
	"github.com/acpd/acpd/config/datadir"
	"github.com/acpd/acpd/config/wire"
)

// A checkout is what a session's record says of its workspace.
type checkout struct {
	Source workspace.Source `json:"source"`
	// Account owns the checkout, unless it is nil. Confined says that an agent has worked there in a sandbox.
	Account  *workspace.Account `json:"account,omitempty"`
	Confined bool               `json:"confined,omitempty"`
	// Due names the last snapshot that was asked for: see snapshots.go.
	Due string `json:"due,omitempty"`
}

// workspaces is the service's part that knows the folders of checkouts.
type workspaces struct {
	// dir has a folder for each session with a checkout.
	dir string
	// folders does all work in a session's folder, by the session's id, since git cannot run there twice at once.
	folders *workQueues
	// tries takes the tries of one prompt in turn, by their retry key.
	tries *workQueues
	// claims keeps the folder of a session that is not stored yet from being swept away.
	claims *perKey[struct{}]
	// due has a value when a snapshot may be due.
	due   chan struct{}
	sizes *folderSizes
}

func newWorkspaces(dataDir string) workspaces {
	return workspaces{
		dir: filepath.Join(dataDir, datadir.Workspaces), claims: new(perKey[struct{}]),
		folders: newWorkQueues(), tries: newWorkQueues(), due: make(chan struct{}, 1), sizes: newFolderSizes(),
	}
}

func (w *workspaces) emptyFolder() string { return filepath.Join(w.dir, launch.NoCheckout) }

func (w *workspaces) folderOf(sessionID string) string { return filepath.Join(w.dir, sessionID) }

// of returns the workspace of a session that has a checkout.
func (w *workspaces) of(s *sessionRecord) workspace.Workspace {
	return workspace.Workspace{
		Dir: w.folderOf(s.ID), Source: s.Checkout.Source, Owner: s.Checkout.Account, Confined: s.Checkout.Confined, Author: s.Owner,
	}
}

func (p *Prompt) hasWorkspace() bool { return p.Profile != nil && p.Profile.Spec.Workspace != nil }

// prepareCheckout sees that a prompt's session has a checkout, if its profile asks for one.
// The caller must call done once it has stored the session, or failed to.
func (s *Service) prepareCheckout(ctx context.Context, p *Prompt) (done func(), err error) {
	if p.SessionID == "" && !p.hasWorkspace() {
		return func() {}, nil
	}
	session, err := s.sessionFor(p)
	switch {
	case err != nil:
		return nil, err
	case p.hasWorkspace() && p.Agent != nil && p.Agent.ID() != session.AgentID:
		return nil, wire.Errorf(wire.CodeInvalidParams, "each session of the profile %s has its own process: name the profile or a session, and no agent_id", p.Profile.Name)
	case p.SessionID == "":
		p.newSession = session
		return s.giveCheckout(ctx, session, p.Profile)
	case p.hasWorkspace() != (session.Checkout != nil):
		return nil, wire.Errorf(wire.CodeInvalidState, "the profile %s has gained or lost its workspace since session %s began: begin a new session", session.Profile, session.ID)
	case session.Checkout == nil:
		return func() {}, nil
	}
	p.Agent = nil // whichever process works in the checkout will do
	if s.conversationOf(session.AgentID) != nil {
		return func() {}, nil
	}
	return func() {}, s.withWorkspace(ctx, session.ID, agents.Scope{All: true}, func(*sessionRecord, workspace.Workspace) error { return nil })
}

// giveCheckout makes the checkout of a session that is not stored yet. If it is still
// not stored when the caller calls done, or when the daemon dies, the checkout is swept away.
func (s *Service) giveCheckout(ctx context.Context, session *sessionRecord, profile *config.Profile) (done func(), err error) {
	spec := config.WithDefaults(profile.Spec)
	source, err := workspace.Resolve(ctx, spec.Workspace.Repo, spec.Workspace.Base)
	if err != nil {
		return nil, err
	}
	account, err := launch.CheckoutOwner(spec)
	if err != nil {
		return nil, wire.Errorf(wire.CodeStartFailed, "cannot make a checkout for the profile %s: %v", profile.Name, err)
	}
	session.Checkout = &checkout{Source: source, Account: account, Confined: spec.Sandbox.IsOn()}
	_, release := s.workspaces.claims.use(session.ID)
	done = func() {
		release()
		s.workspaces.sizes.outdate(session.ID)
		if _, err := s.sweepFolder(ctx, session.ID); err != nil && ctx.Err() == nil {
			s.log.Warn("cannot delete an unused checkout yet", "error", err) // retention tries again
		}
	}
	if _, err := s.workspaces.of(session).Ensure(ctx, ""); err != nil {
		done()
		return nil, err
	}
	return done, nil
}

// withWorkspace does work in the queue of a session's folder. By then the checkout
// exists, which it does not after a restore, and no snapshot of it is due.
func (s *Service) withWorkspace(ctx context.Context, sessionID string, scope agents.Scope, work func(*sessionRecord, workspace.Workspace) error) error {
	if err := s.CheckSession(sessionID, scope); err != nil {
		return err
	}
	return s.workspaces.folders.do(ctx, sessionID, func() error {
		session, err := s.session(sessionID, scope)
		if err != nil {
			return err
		} else if session.Checkout == nil {
			return wire.Errorf(wire.CodeInvalidState, "session %s has no checkout: only a profile with a workspace gives its sessions one", sessionID)
		}
		if err := s.takeDueSnapshot(ctx, session, true); err != nil {
			return err
		}
		if err := s.ensureCheckout(ctx, session); err != nil {
			return err
		}
		return work(session, s.workspaces.of(session))
	})
}

// ensureCheckout makes a checkout again from its last snapshot, if it is gone. It runs in the folder's queue.
func (s *Service) ensureCheckout(ctx context.Context, session *sessionRecord) error {
	if s.conversationOf(session.AgentID) != nil {
		// Its process would go on working in the old folder, or may yet put that back.
		if _, err := os.Lstat(s.workspaces.of(session).Checkout()); err != nil {
			return wire.Errorf(wire.CodeInvalidState, "the checkout has been moved or deleted: stop agent %s, and it is made again from its last snapshot", session.AgentID)
		}
		return nil
	}
	last, err := s.lastSnapshot(session.ID)
	if err != nil {
		return err
	}
	made, err := s.workspaces.of(session).Ensure(ctx, last.To)
	if made {
		s.workspaces.sizes.outdate(session.ID)
	}
	return err
}

// describeSession returns a session as callers see it.
func (s *Service) describeSession(r *sessionRecord) wire.Session {
	session := r.describe()
	session.LastRun = s.lastRunOf(r.ID)
	if c := r.Checkout; c != nil {
		session.Checkout = &wire.Checkout{Path: s.workspaces.of(r).Checkout(), Repo: c.Source.Repo, Base: c.Source.Base, Commit: c.Source.Commit}
	}
	return session
}
