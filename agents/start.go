package agents

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"path/filepath"
	"strings"
	"time"

	"github.com/oklog/ulid/v2"

	"github.com/acpd/acpd/config"
	"github.com/acpd/acpd/config/wire"
	"github.com/acpd/acpd/events/store"
)

const (
	maxIdempotencyKey = 256
	// startTimeout bounds the wait for a start's outcome, which takes
	// milliseconds unless a file system hangs.
	startTimeout = 30 * time.Second
)

// A StartRequest is a start that has passed its permission checks.
type StartRequest struct {
	Params wire.StartParams
	// Profile is the one that Params names, or nil.
	Profile *config.Profile
	Caller  string
	// Cause is the call's audit record. It is stored with the start's outcome,
	// even when that is start_failed.
	Cause *wire.AuditRecord
}

// Start makes an agent, and returns once its command runs.
func (reg *Registry) Start(ctx context.Context, req StartRequest) (wire.Status, error) {
	r, err := newRecord(req)
	if err != nil {
		return wire.Status{}, err
	}
	r = r.nextRun(reg.boot, wire.ReasonRequested)
	for {
		a := reg.newAgent(r.ID)
		v, holder, err := a.create(r, req.Params)
		if err != nil {
			return wire.Status{}, err
		} else if holder == nil {
			return a.outcome(ctx, v)
		}
		holder.mu.Lock() // held by its own start until that is stored, or has failed
		first := holder.record
		holder.mu.Unlock()
		if first == nil {
			continue
		} else if first.Idempotency != r.Idempotency {
			return wire.Status{}, wire.Errorf(wire.CodeConflict,
				"that idempotency_key started agent %s with other params: repeat those, or use a new key", first.ID)
		}
		return holder.outcome(ctx, holder.view.Load())
	}
}

func newRecord(req StartRequest) (*record, error) {
	p := req.Params
	r := &record{
		ID: ulid.Make().String(), Name: p.Name, Owner: cmp.Or(p.Owner, req.Caller), Profile: p.Profile,
		CreatedAt: time.Now().UTC(), Overrides: p.Spec,
	}
	if req.Cause != nil {
		r.Cause = new(*req.Cause)
		r.Cause.AgentID = &r.ID
	}
	var err error
	if r.Spec, err = r.resolveSpec(req.Profile); err != nil {
		return nil, err
	}
	if p.Input != "" && r.Spec.Protocol != wire.ProtocolPlain {
		return nil, wire.Errorf(wire.CodeInvalidParams, "input is for a plain agent: send this one a prompt")
	}
	if p.Name != "" {
		if err := config.CheckName(p.Name); err != nil {
			return nil, wire.Errorf(wire.CodeInvalidParams, "name: %v", err)
		} else if _, err := ulid.ParseStrict(p.Name); err == nil {
			return nil, wire.Errorf(wire.CodeInvalidParams, "name: it must not look like an agent's id")
		}
	}
	if len(p.IdempotencyKey) > maxIdempotencyKey {
		return nil, wire.Errorf(wire.CodeInvalidParams, "idempotency_key is longer than %d bytes", maxIdempotencyKey)
	} else if p.IdempotencyKey != "" {
		p.Node = ""                     // a retry may name the node that was chosen
		canonical, _ := json.Marshal(p) // it came as JSON
		r.Idempotency = idempotency{Key: req.Caller + "/" + p.IdempotencyKey, Digest: fmt.Sprintf("%x", sha256.Sum256(canonical))}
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
	if spec.Cwd, err = filepath.Abs(cmp.Or(spec.Cwd, r.Spec.Cwd)); err == nil && spec.EnvFile != "" {
		spec.EnvFile, err = filepath.Abs(spec.EnvFile)
	}
	if err != nil {
		return spec, wire.Errorf(wire.CodeInvalidParams, "the daemon's working directory is gone (%v): give absolute paths", err)
	}
	return config.WithDefaults(spec), nil
}

// create stores a new agent and launches it, unless another holds its idempotency key.
func (a *Agent) create(r *record, p wire.StartParams) (v *view, holder *Agent, err error) {
	a.mu.Lock()
	defer a.mu.Unlock()
	ix := a.registry.index
	if key := r.Idempotency.Key; key != "" {
		if holder = ix.claimKey(a, key); holder != a {
			return nil, holder, nil
		}
		defer func() {
			if err != nil {
				ix.releaseKey(key)
			}
		}()
	}
	storeInput := func(tx store.Tx) error {
		if p.Input == "" {
			return nil
		}
		return tx.Put(store.Inputs, []byte(a.id), p.Input)
	}
	for _, r.Name = range r.possibleNames(p.Name) {
		if v, err = a.admit(r, storeInput); wire.CodeOf(err) != wire.CodeConflict {
			break
		}
	}
	return v, nil, err
}

// possibleNames returns the name that was asked for, or some to try in turn.
func (r *record) possibleNames(asked string) []string {
	if asked != "" {
		return []string{asked}
	}
	id, stem := strings.ToLower(r.ID), r.Profile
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

// admit begins a run of an agent that is new or finished, if the limits allow it.
// The caller holds mu.
func (a *Agent) admit(next *record, write func(store.Tx) error) (*view, error) {
	reg := a.registry
	if err := reg.budgets.check(next); err != nil {
		return nil, err
	}
	if err := reg.index.claimName(a, next, reg.options.MaxAgents); err != nil {
		return nil, err
	}
	v, err := a.beginRun(next, func(tx store.Tx) error {
		if write != nil {
			if err := write(tx); err != nil {
				return err
			}
		}
		return tx.Delete(store.Held, []byte(next.Profile))
	})
	if err != nil {
		reg.index.releaseName(next)
	}
	return v, err
}

// beginRun stores next, which is starting, and only then starts its shim. It
// returns the view from which to await the outcome. The caller holds mu.
func (a *Agent) beginRun(next *record, write func(store.Tx) error) (*view, error) {
	if err := a.commit(next, step{write: write}); err != nil {
		return nil, err
	}
	v := a.view.Load()
	a.launch()
	return v, nil
}

// settle returns the first view, from v on, that is not starting.
func (v *view) settle(ctx context.Context) (*view, error) {
	if v.State != wire.StateStarting {
		return v, nil
	}
	ctx, cancel := context.WithTimeout(ctx, startTimeout)
	defer cancel()
	v, err := v.await(ctx, func(v *view) bool { return v.State != wire.StateStarting })
	if errors.Is(err, context.DeadlineExceeded) {
		err = wire.Errorf(wire.CodeUnavailable, "agent %s is still starting after %v: check the file system that holds its command", v.ID, startTimeout)
	}
	return v, err
}

// outcome returns the result of the start that v is part of.
func (a *Agent) outcome(ctx context.Context, v *view) (wire.Status, error) {
	v, err := v.settle(ctx)
	if err != nil {
		return wire.Status{}, err
	}
	if v.Reason == wire.ReasonStartFailed {
		failure := wire.Errorf(wire.CodeStartFailed, "cannot start %s: %s", v.Name, v.Detail)
		failure.Data.AgentID = v.ID
		return wire.Status{}, failure
	}
	return a.status(v), nil
}
