package agents

import (
	"context"
	"errors"
	"time"

	"github.com/acpd/acpd/agents/internal/launch"
	"github.com/acpd/acpd/agents/internal/shim"
	"github.com/acpd/acpd/config"
	"github.com/acpd/acpd/config/provider"
	"github.com/acpd/acpd/config/wire"
	"github.com/acpd/acpd/events/store"
)

// startTimeout bounds the wait for a start's result. A start's own timeouts
// come sooner, unless an earlier daemon began it.
const startTimeout = launch.Timeout + shim.SpawnTimeout + 5*time.Second

// A StartRequest is a start that has passed its permission checks.
type StartRequest struct {
	Params wire.StartParams
	// Profile is the one that Params names, or nil.
	Profile *config.Profile
	Caller  string
	// Audit is the call's audit record. It is stored with the start's outcome,
	// even when that is start_failed.
	Audit *wire.AuditRecord

	job string
}

type jobKey struct{}

// WithJob returns a context for a job's call. Any agent that the call starts, even
// on the way to something else such as a prompt, keeps the job's name.
func WithJob(ctx context.Context, job string) context.Context {
	return context.WithValue(ctx, jobKey{}, job)
}

// Start makes an agent, and returns once its command runs.
func (reg *Registry) Start(ctx context.Context, req StartRequest) (wire.Status, error) {
	req.job, _ = ctx.Value(jobKey{}).(string)
	a, rev, err := reg.beginStart(req)
	if err != nil {
		return wire.Status{}, err
	}
	return a.awaitStartResult(ctx, rev)
}

// beginStart stores a new agent, or finds the one that its idempotency key
// started. It returns the revision from which to await the result.
func (reg *Registry) beginStart(req StartRequest) (*Agent, *revision, error) {
	r, err := newRecord(req)
	if err != nil {
		return nil, nil, err
	}
	providers, err := reg.providersOf(r.Spec)
	if err != nil {
		return nil, nil, err
	}
	if len(providers) > 0 && len(r.Overrides.Env) > 0 {
		// A caller may pass the real key out of habit. The agent would not get it, so it is not stored either.
		r.Overrides.Env = launch.WithoutKeyVariables(r.Overrides.Env, providers)
		r.Spec, err = r.resolveSpec(req.Profile)
		if err != nil {
			return nil, nil, err
		}
	}
	r = r.nextAttempt(reg.boot, wire.ReasonRequested)
	a := reg.newAgent(r.ID)
	a.created = make(chan struct{})
	defer close(a.created)

	key := r.Idempotency.Key
	if key != "" {
		if earlier := reg.claimKeyOrFindAgent(a, key); earlier != nil {
			rev := earlier.latest.Load()
			if rev.Idempotency != r.Idempotency {
				return nil, nil, wire.Errorf(wire.CodeConflict,
					"that idempotency_key started agent %s with other params: repeat those, or use a new key", rev.ID)
			}
			return earlier, rev, nil
		}
	}
	rev, err := a.create(r, req.Params)
	if err != nil {
		if key != "" {
			reg.index.releaseKey(key)
		}
		return nil, nil, err
	}
	return a, rev, nil
}

// providersOf returns invalid_params if a spec names a provider that the configuration does not have now.
func (reg *Registry) providersOf(spec wire.Spec) ([]provider.Provider, error) {
	providers, err := launch.FindProviders(spec, *reg.providers.Load())
	if err != nil {
		return nil, wire.Errorf(wire.CodeInvalidParams, "%v", err)
	}
	return providers, nil
}

// create stores a new agent under the first of its possible names that is free, and begins its first attempt.
func (a *Agent) create(r *record, p wire.StartParams) (rev *revision, err error) {
	storeInput := func(tx store.Tx) error {
		if p.Input == "" {
			return nil
		}
		return tx.Put(store.Inputs, []byte(a.id), p.Input)
	}
	opts := commitOptions{write: storeInput}
	if p.Raise != (wire.Limits{}) {
		opts.grant = grant(p.Raise, r.Spec.Limits)
	}
	a.mu.Lock()
	defer a.mu.Unlock()
	for _, name := range r.possibleNames(p.Name) {
		r.Name = name
		rev, err = a.beginAttemptWithinLimits(r, opts)
		if wire.CodeOf(err) != wire.CodeConflict {
			break
		}
	}
	return rev, err
}

// beginAttemptWithinLimits is beginAttempt for an agent that is new or finished.
// It fails if the budget is spent, the name is taken or max_agents is reached.
// The caller holds mu.
func (a *Agent) beginAttemptWithinLimits(next *record, opts commitOptions) (*revision, error) {
	reg := a.registry
	if err := reg.budgets.checkWithGrant(next, opts.grant); err != nil {
		return nil, err
	}
	if err := reg.index.claimName(a, next, reg.options.MaxAgents); err != nil {
		return nil, err
	}
	write := opts.write
	opts.write = func(tx store.Tx) error {
		if write != nil {
			if err := write(tx); err != nil {
				return err
			}
		}
		// Starting an agent of a profile turns that profile's autostart back on.
		return tx.Delete(store.AutostartDisabled, []byte(next.Profile))
	}
	rev, err := a.beginAttempt(next, opts)
	if err != nil {
		reg.index.releaseName(next)
	}
	return rev, err
}

// beginAttempt stores next, which is starting, and only then has its shim started.
// It returns the revision from which to await the result. The caller holds mu.
func (a *Agent) beginAttempt(next *record, opts commitOptions) (*revision, error) {
	if err := a.commit(next, opts); err != nil {
		return nil, err
	}
	a.startShimInBackground()
	return a.latest.Load(), nil
}

// awaitStarted returns the first revision, from rev on, that is not starting.
func (rev *revision) awaitStarted(ctx context.Context) (*revision, error) {
	if rev.State != wire.StateStarting {
		return rev, nil
	}
	ctx, cancel := context.WithTimeout(ctx, startTimeout)
	defer cancel()
	rev, err := rev.await(ctx, func(rev *revision) bool { return rev.State != wire.StateStarting })
	if errors.Is(err, context.DeadlineExceeded) {
		err = wire.Errorf(wire.CodeUnavailable, "agent %s is still starting after %v: check the file system that holds its command", rev.ID, startTimeout)
	}
	return rev, err
}

// awaitStartResult waits until the agent is not starting, from rev on, and returns what the caller is told.
func (a *Agent) awaitStartResult(ctx context.Context, rev *revision) (wire.Status, error) {
	rev, err := rev.awaitStarted(ctx)
	if err != nil {
		return wire.Status{}, err
	}
	if rev.Reason == wire.ReasonStartFailed {
		failure := wire.Errorf(wire.CodeStartFailed, "cannot start %s: %s", rev.Name, rev.Detail)
		failure.Data.AgentID = rev.ID
		return wire.Status{}, failure
	}
	status := a.status(rev)
	status.Warnings = rev.Attempt.Warnings
	return status, nil
}
