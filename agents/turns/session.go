package turns

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/oklog/ulid/v2"

	"github.com/acpd/acpd/agents"
	"github.com/acpd/acpd/agents/acp"
	"github.com/acpd/acpd/config"
	"github.com/acpd/acpd/config/wire"
	"github.com/acpd/acpd/events"
	"github.com/acpd/acpd/events/audit"
	"github.com/acpd/acpd/events/store"
)

const (
	maxSessionName = 256
	maxSettings    = 64
	// configureTimeout is for an agent that is paused. Others answer or fail sooner.
	configureTimeout = wire.Duration(2 * time.Minute)
)

func (s *sessionRecord) nameKey() string { return hashOf([]string{s.Owner, s.Profile, s.Name}) }

// CreateSession makes a session with no run, unless the owner has one of that name.
func (s *Service) CreateSession(ctx context.Context, starter Starter, owner string, profile *config.Profile, p wire.SessionCreateParams, auditRecord *wire.AuditRecord) (wire.Session, error) {
	if len(p.Name) > maxSessionName {
		return wire.Session{}, wire.Errorf(wire.CodeInvalidParams, "a session's name may have at most %d bytes", maxSessionName)
	}
	if p.Cwd != "" && profile.Spec.Workspace != nil {
		return wire.Session{}, wire.Errorf(wire.CodeInvalidParams, "each session of the profile %s works in its own checkout: leave cwd out", profile.Name)
	} else if p.Cwd != "" {
		if err := checkDirectory(ctx, p.Cwd); err != nil {
			return wire.Session{}, err
		}
		if err := checkSandboxShows(ctx, profile, p.Cwd); err != nil {
			return wire.Session{}, err
		}
	}
	takesServers := func(takes wire.Capabilities) error { return acp.CheckMCPServers(p.MCPServers, takes) }
	if err := s.checkCapabilities(ctx, starter, &Prompt{Owner: owner, Profile: profile}, takesServers); err != nil {
		return wire.Session{}, err
	}
	now := time.Now().UTC()
	r := &sessionRecord{
		ID: ulid.Make().String(), Owner: owner, Profile: profile.Name, Name: p.Name,
		Cwd: p.Cwd, MCPServers: p.MCPServers, CreatedAt: now, UpdatedAt: now,
	}
	if profile.Spec.Workspace != nil {
		if existing, found, err := s.sessionWithNameOf(r); found || err != nil {
			return existing, err
		}
		done, err := s.giveCheckout(ctx, r, profile)
		if err != nil {
			return wire.Session{}, err
		}
		defer done()
	}
	if r.Name != "" {
		defer s.lockRecipient(&Prompt{Owner: owner, Profile: profile})()
		if existing, found, err := s.sessionWithNameOf(r); found || err != nil {
			return existing, err
		}
	}
	auditRecord.Subject = r.ID
	return s.describeSession(r), s.journal.Commit(events.Change{Write: func(tx store.Tx) error {
		err := errors.Join(tx.Put(store.Sessions, []byte(r.ID), r), audit.Append(tx, auditRecord))
		if r.Name != "" {
			err = errors.Join(err, tx.Put(store.SessionNames, []byte(r.nameKey()), r.ID))
		}
		if r.Checkout != nil {
			err = errors.Join(err, tx.RequireFormat(store.ControlFormat))
		}
		return err
	}})
}

// sessionWithNameOf returns the stored session that has the name, the owner and the profile of a new one.
func (s *Service) sessionWithNameOf(r *sessionRecord) (existing wire.Session, found bool, err error) {
	id, err := get[string](s, store.SessionNames, r.nameKey())
	if id == nil || err != nil {
		return existing, false, err
	}
	existing, err = s.Session(*id, agents.Scope{Principal: r.Owner})
	return existing, true, err
}

// Configure opens the session that p names, with a setting unless that is nil.
// During a turn it returns at once, and the setting applies from the next.
func (s *Service) Configure(ctx context.Context, starter Starter, p Prompt, setting *acp.Setting) (wire.SessionSettings, error) {
	done, err := s.prepareCheckout(ctx, &p)
	if err != nil {
		return wire.SessionSettings{}, err
	}
	defer done()
	err = s.withSession(ctx, starter, &p, func(c *conversation, session *session) error { return c.wantOpen(session, setting, p.Audit) })
	if err != nil {
		return wire.SessionSettings{}, err
	}
	var r *sessionRecord
	waiting := func() bool { return r.Hosting.CallerWaits && r.Hosting.Method != acp.MethodPrompt }
	err = s.watch(ctx, p.SessionID, new(configureTimeout), func() (met bool, err error) {
		r, err = s.session(p.SessionID, agents.Scope{All: true})
		return err == nil && !waiting(), err
	})
	switch {
	case err != nil:
		return wire.SessionSettings{}, err
	case waiting():
		return wire.SessionSettings{}, wire.Errorf(wire.CodeUnavailable, "the agent has not opened the session after %v: see whether it is paused", configureTimeout)
	case r.Problem != "" && r.Hosting.Open:
		return wire.SessionSettings{}, wire.Errorf(wire.CodeInvalidParams, "%s", r.Problem)
	case r.Problem != "":
		return wire.SessionSettings{}, wire.Errorf(wire.CodeUnavailable, "%s", r.Problem)
	}
	return wire.SessionSettings(r.Offered), nil
}

// wantOpen has the next steps open a session and apply its settings, with one more unless that is nil.
func (c *conversation) wantOpen(s *session, setting *acp.Setting, auditRecord *wire.AuditRecord) error {
	if setting != nil {
		if len(s.Settings) >= maxSettings {
			return wire.Errorf(wire.CodeLimitExceeded, "a session may have %d settings", maxSettings)
		}
		s.Settings, s.OnlyPresetMode = append(s.Settings, *setting), false
		auditRecord.AgentID, auditRecord.Subject = &c.process.AgentID, s.ID
		c.audit(auditRecord)
	}
	s.AgentID = c.process.AgentID
	s.UpdatedAt = time.Now().UTC()
	s.Problem = ""
	s.Hosting.CallerWaits = true
	c.saveSession(s)
	return nil
}

// applySettings sends the next setting that this process has not been told.
func (c *conversation) applySettings(s *session) {
	if s.Hosting.Applied < len(s.Settings) {
		setting := s.Settings[s.Hosting.Applied]
		setting.SessionID = s.ACPSessionID
		c.queueRequest(s, setting.Method(), setting)
	} else if s.Hosting.CallerWaits {
		s.Hosting.CallerWaits = false
		c.saveSession(s)
	}
}

// settingAnswered keeps a setting that the agent took, in place of the one before, and drops one that it refused.
func (c *conversation) settingAnswered(s *session, f acp.Frame) {
	sent := s.Hosting.Applied
	if f.Error != nil {
		s.Problem = "the agent refused that: " + f.Error.Error()
		s.Settings = slices.Delete(s.Settings, sent, sent+1)
		return
	}
	if mode := s.Settings[sent].ModeID; mode != "" {
		s.showMode(mode) // the answer to set_mode is empty
	}
	if i := slices.IndexFunc(s.Settings, func(old acp.Setting) bool { return old.ConfigID == s.Settings[sent].ConfigID }); i < sent {
		s.Settings = slices.Delete(s.Settings, i, i+1)
	} else {
		s.Hosting.Applied++
	}
	s.showOptions(boundOffer(acp.Decode[acp.SessionSettings](f.Result).ConfigOptions))
}
