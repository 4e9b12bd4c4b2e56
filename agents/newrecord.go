package agents

import (
	"cmp"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"path/filepath"
	"strings"
	"time"

	"github.com/oklog/ulid/v2"

	"github.com/acpd/acpd/config"
	"github.com/acpd/acpd/config/wire"
)

const maxIdempotencyKey = 256

// newRecord checks a start's params, and returns the record of an agent that has had no attempt yet.
func newRecord(req StartRequest) (*record, error) {
	p := req.Params
	r := &record{
		ID: ulid.Make().String(), Name: p.Name, Owner: cmp.Or(p.Owner, req.Caller), Profile: p.Profile,
		CreatedAt: time.Now().UTC(), Overrides: p.Spec, Job: req.job,
	}
	if req.Audit != nil {
		r.PendingAudit = new(*req.Audit)
		r.PendingAudit.AgentID = &r.ID
	}
	spec, err := r.resolveSpec(req.Profile)
	if err != nil {
		return nil, err
	}
	r.Spec = spec
	if p.Input != "" && r.Spec.Protocol != wire.ProtocolPlain {
		return nil, wire.Errorf(wire.CodeInvalidParams, "input is for a plain agent: send this one a prompt")
	}
	if p.Name != "" {
		if err := config.CheckName(p.Name); err != nil {
			return nil, wire.Errorf(wire.CodeInvalidParams, "name: %v", err)
		}
		if _, err := ulid.ParseStrict(p.Name); err == nil {
			return nil, wire.Errorf(wire.CodeInvalidParams, "name: it must not look like an agent's id")
		}
	}
	if len(p.IdempotencyKey) > maxIdempotencyKey {
		return nil, wire.Errorf(wire.CodeInvalidParams, "idempotency_key is longer than %d bytes", maxIdempotencyKey)
	}
	if p.IdempotencyKey != "" {
		p.Node = ""                     // a retry may name the node that was chosen
		canonical, _ := json.Marshal(p) // it came as JSON
		r.Idempotency = idempotency{Key: req.Caller + "/" + p.IdempotencyKey, Hash: fmt.Sprintf("%x", sha256.Sum256(canonical))}
	}
	return r, nil
}

// resolveSpec lays the agent's overrides over a profile, which may be nil.
func (r *record) resolveSpec(profile *config.Profile) (wire.Spec, error) {
	spec := r.Overrides
	if profile != nil {
		spec = config.Merge(profile.Spec, spec)
	}
	if err := config.CheckSpec(spec); err != nil {
		return spec, wire.Errorf(wire.CodeInvalidParams, "%v", err)
	}
	// Paths are fixed now, since the next daemon may be started somewhere else.
	var err error
	spec.Cwd, err = filepath.Abs(cmp.Or(spec.Cwd, r.Spec.Cwd))
	if err == nil && spec.EnvFile != "" {
		spec.EnvFile, err = filepath.Abs(spec.EnvFile)
	}
	if err == nil {
		spec.Sandbox, err = config.AbsoluteSandbox(spec.Sandbox)
	}
	if err != nil {
		return spec, wire.Errorf(wire.CodeInvalidParams, "the daemon's working directory is gone (%v): give absolute paths", err)
	}
	return config.WithDefaults(spec), nil
}

// possibleNames returns the name that was asked for, or some to try in order.
func (r *record) possibleNames(asked string) []string {
	if asked != "" {
		return []string{asked}
	}
	id := strings.ToLower(r.ID)
	stem := r.Profile
	var names []string
	if stem != "" {
		names = append(names, stem)
	} else if argv := r.Spec.Command.Argv; argv != nil {
		stem = filepath.Base(argv[0])
	}
	if config.CheckName(stem+"-"+id) != nil || stem == "" {
		stem = "agent"
	}
	return append(names, stem+"-"+id[len(id)-4:], stem+"-"+id)
}
