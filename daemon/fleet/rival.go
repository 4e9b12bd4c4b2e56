package fleet

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/acpd/acpd/daemon/fleet/internal/exchange"
)

// vacancy is how long a node must be silent before another data directory may
// take its name. It outlasts that node's move to another NATS server.
const vacancy = 10 * time.Second

// A refusal is a reason to stay out of the fleet that waiting may not cure.
type refusal string

func (r refusal) Error() string { return string(r) }

func isRefusal(err error) bool { return errors.As(err, new(refusal)) }

// A deferral is a refusal that does not stop a daemon from starting.
type deferral struct{ error }

func (d deferral) Unwrap() error { return d.error }

// A rival is what this process has seen of another data directory that has its name.
type rival struct {
	id          string
	seenAlive   bool
	silentSince time.Time // zero unless it has been so for as long as we could ask
}

// checkVacant returns nil if the node may take its name from the holder.
func (f *Fleet) checkVacant(ctx context.Context, holder *member) error {
	alive, err := f.answers(ctx, holder)
	r := &f.rival
	if r.id != holder.ID {
		*r = rival{id: holder.ID}
	}
	switch {
	case alive:
		r.seenAlive = true
		return refusal(fmt.Sprintf(`a live node of this fleet is already named %q: set "node" to another name, or stop that one`, holder.Name))
	case err != nil || holder.ID == f.self.get().ID && !r.seenAlive:
		return err
	case r.seenAlive:
		return refusal(fmt.Sprintf(`another node is already named %q, and is offline: if it has gone for good, run "acpd nodes forget" on a third`, holder.Name))
	case r.silentSince.IsZero():
		r.silentSince = time.Now()
	}
	if time.Since(r.silentSince) < vacancy {
		return deferral{refusal(fmt.Sprintf("another node had the name %q, which is free once that has been silent for %v", holder.Name, vacancy))}
	}
	return nil
}

func (f *Fleet) answers(ctx context.Context, m *member) (bool, error) {
	return exchange.Ping(ctx, f.link.Conn, f.subject("node", m.Instance))
}
