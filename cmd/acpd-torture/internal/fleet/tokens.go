//go:build linux

package fleet

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/acpd/acpd/cmd/acpd-torture/internal/api"
	"github.com/acpd/acpd/cmd/acpd-torture/internal/history"
	"github.com/acpd/acpd/cmd/acpd-torture/internal/scene"
)

// A token is the result of token.create.
type token struct {
	Name   string `json:"name"`
	Secret string `json:"token"`
}

// keepToken makes a token and revokes it, and after each has every node try it.
func (c *caller) keepToken(ctx context.Context, name string) {
	// A token whose secret was lost with the answer has used up its name.
	tries := 0
	t, err := c.makeToken(ctx, func() api.FleetParams {
		tries++
		return api.FleetParams{Role: "service", Params: api.Params{Name: fmt.Sprint(name, "-", tries)}}
	})
	if err != nil {
		return
	}
	c.count(tokenMade)
	scene.Sleep(ctx, c.UpTo(longestRest))
	if c.revoke(ctx, t) == nil {
		c.count(tokenRevoked)
	}
}

// admitJobs makes the token that the jobs act as. Until then, and once it is revoked, their firings fail.
func (c *caller) admitJobs(ctx context.Context) (err error) {
	c.jobsToken, err = c.makeToken(ctx, func() api.FleetParams {
		return api.FleetParams{Role: "service", Replace: true, Params: api.Params{Name: jobsPrincipal}}
	})
	if err != nil {
		return fmt.Errorf("cannot make the token of the jobs: %w", err)
	}
	return nil
}

// makeToken returns once a new token works on every node. params is called for each try.
func (c *caller) makeToken(ctx context.Context, params func() api.FleetParams) (t token, err error) {
	var began time.Time
	err = c.persist(ctx, history.FleetTry{Method: "token.create"}, func(ctx context.Context, via *node, _ *history.FleetTry) error {
		began = time.Now()
		return via.owner.Call(ctx, "token.create", params(), &t)
	})
	if err != nil {
		return t, err
	}
	return t, c.spread(ctx, t, history.FleetTokenChange{Window: since(began), Via: c.last.Name})
}

// revoke returns once a token works on no node. A node that answers "unavailable" has revoked it
// too, and must tell the others later, so only a try that gets no answer is repeated.
func (c *caller) revoke(ctx context.Context, t token) error {
	var began time.Time
	err := c.await(ctx, "token.revoke "+t.Name, func(ctx context.Context) error {
		began = time.Now()
		err := c.tryOnce(ctx, c.moveOn(""), history.FleetTry{Method: "token.revoke"}, func(ctx context.Context, via *node, _ *history.FleetTry) error {
			return via.owner.Call(ctx, "token.revoke", api.Params{Name: t.Name}, new(struct{}))
		})
		if errors.As(err, new(*api.Refusal)) {
			return nil
		}
		return err
	})
	if err != nil {
		return err
	}
	return c.spread(ctx, t, history.FleetTokenChange{Window: since(began), Via: c.last.Name, Revoked: true})
}

// spread waits until a change holds on every node, and records those on which it did not at first.
func (f *fleet) spread(ctx context.Context, t token, change history.FleetTokenChange) error {
	late, failures := make([]bool, len(f.nodes)), make([]error, len(f.nodes))
	var asking sync.WaitGroup
	for i, n := range f.nodes {
		asking.Go(func() {
			failures[i] = f.await(ctx, "the token "+t.Name+" changing on the node "+n.Name, func(ctx context.Context) error {
				works, err := n.accepts(ctx, t)
				if err == nil && works == change.Revoked {
					late[i] = true
					return errors.New("it has not heard of that")
				}
				return err
			})
		})
	}
	asking.Wait()
	change.Name = t.Name
	for i, n := range f.nodes {
		if late[i] {
			change.Late = append(change.Late, n.Name)
		}
	}
	f.record(func(h *history.Fleet) { h.TokenChanges = append(h.TokenChanges, change) })
	return errors.Join(failures...)
}

func (n *node) accepts(ctx context.Context, t token) (bool, error) {
	err := n.clientWith(t.Secret).Call(ctx, "whoami", api.Params{}, new(struct{}))
	if refusal, refused := errors.AsType[*api.Refusal](err); refused && refusal.Data.Reason == "unauthenticated" {
		return false, nil
	}
	return err == nil, err
}
