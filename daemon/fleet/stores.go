package fleet

import (
	"context"
	"crypto/rand"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"github.com/nats-io/nats.go/jetstream"
)

// stores are what the fleet keeps in JetStream.
type stores struct {
	nodes, tokens, pins jetstream.KeyValue
	// epoch tells the stream from an earlier one of its name, which was lost or deleted.
	epoch string
}

func (f *Fleet) storeName(kind string) string { return "acpd_" + f.options.Name + "_" + kind }

// openStores makes those that are missing. It leaves the others as they are,
// since an operator may have changed their limits.
func (f *Fleet) openStores(ctx context.Context) (*stores, error) {
	replicas := f.options.Replicas
	if replicas == 0 && f.link.ConnectedClusterName() != "" {
		replicas = 3
	}
	stream, err := f.js.Stream(ctx, f.storeName("events"))
	if errors.Is(err, jetstream.ErrStreamNotFound) {
		stream, err = f.js.CreateStream(ctx, jetstream.StreamConfig{
			Name: f.storeName("events"), Description: fmt.Sprintf(streamDescription, format, rand.Text()),
			Subjects: []string{f.subject("events", "*"), f.subject("parts", "*")}, MaxAge: f.options.Retention, Replicas: replicas,
		})
	}
	if errors.Is(err, jetstream.ErrStreamNameAlreadyInUse) { // nodes that start together all try to make it
		stream, err = f.js.Stream(ctx, f.storeName("events"))
	}
	if err != nil {
		return nil, fmt.Errorf("cannot open the stream %s, which needs JetStream (nats-server -js): %w", f.storeName("events"), err)
	}
	var s stores
	var found int
	if _, err := fmt.Sscanf(stream.CachedInfo().Config.Description, streamDescription, &found, &s.epoch); err != nil {
		return nil, refusal(fmt.Sprintf("the description of the stream %s is not acpd's: put it back, or choose another fleet.name", f.storeName("events")))
	} else if found > format {
		return nil, refusal(fmt.Sprintf("a newer release of acpd made this fleet (format %d; this one reads up to %d): upgrade acpd", found, format))
	}
	bucket := func(kind string, ttl time.Duration) (kv jetstream.KeyValue) {
		if err != nil {
			return nil
		} else if kv, err = f.js.KeyValue(ctx, f.storeName(kind)); errors.Is(err, jetstream.ErrBucketNotFound) {
			kv, err = f.js.CreateKeyValue(ctx, jetstream.KeyValueConfig{Bucket: f.storeName(kind), TTL: ttl, Replicas: replicas})
		}
		return kv
	}
	s.nodes, s.tokens, s.pins = bucket("nodes", 0), bucket("tokens", 0), bucket("pins", f.options.Retention)
	if err != nil {
		return nil, fmt.Errorf("cannot open the fleet's buckets: %w", err)
	}
	f.stores.Store(&s)
	return &s, nil
}

const streamDescription = "acpd format %d, epoch %s"

// opened returns the stores, if NATS can be reached and has been before.
func (f *Fleet) opened() (*stores, error) {
	s := f.stores.Load()
	if !f.link.IsConnected() {
		return nil, f.unavailable(false, f.link.problem())
	} else if absence := f.absence.Load(); absence != nil && (s == nil || isRefusal(*absence)) {
		return nil, f.unavailable(false, *absence)
	}
	return f.stores.Load(), nil
}

// keyFor spells a name so that nothing in it means anything to NATS.
func keyFor(name string) string { return base64.RawURLEncoding.EncodeToString([]byte(name)) }

// update stores what change makes of the value at a key, unless that is nil, and
// returns the value that stands. change is given nil if there is none. It is
// called again if another node gets there first.
func update[T any](ctx context.Context, kv jetstream.KeyValue, key string, change func(*T) (*T, error)) (*T, error) {
	for {
		current, revision, err := get[T](ctx, kv, key)
		if err != nil {
			return nil, err
		}
		next, err := change(current)
		if err != nil || next == nil {
			return current, err
		}
		data, err := json.Marshal(next)
		if err != nil {
			return nil, err
		}
		if current == nil {
			_, err = kv.Create(ctx, key, data)
		} else {
			_, err = kv.Update(ctx, key, data, revision)
		}
		if !errors.Is(err, jetstream.ErrKeyExists) && !errors.Is(err, jetstream.ErrKeyRevisionMismatch) {
			return next, err
		}
	}
}

func get[T any](ctx context.Context, kv jetstream.KeyValue, key string) (*T, uint64, error) {
	entry, err := kv.Get(ctx, key)
	if errors.Is(err, jetstream.ErrKeyNotFound) {
		return nil, 0, nil
	} else if err != nil {
		return nil, 0, err
	}
	value := new(T)
	return value, entry.Revision(), json.Unmarshal(entry.Value(), value)
}

// A watch follows a bucket of Ts. It ends with the context that it was opened with.
type watch[T any] struct {
	updates <-chan jetstream.KeyValueEntry
}

// openWatch returns all that a bucket has, by key, and a watch of what follows.
func openWatch[T any](ctx context.Context, kv jetstream.KeyValue) (map[string]*T, watch[T], error) {
	watcher, err := kv.WatchAll(ctx)
	if err != nil {
		return nil, watch[T]{}, fmt.Errorf("cannot watch %s: %w", kv.Bucket(), err)
	}
	w, all := watch[T]{watcher.Updates()}, map[string]*T{}
	// The library's goroutine waits for room in the channel, even after its context has ended.
	context.AfterFunc(ctx, func() {
		for range w.updates {
		}
	})
	for {
		select {
		case entry, open := <-w.updates:
			if open && entry == nil {
				return all, w, nil
			} else if value, err := w.decode(entry); err != nil {
				return nil, w, err
			} else if value != nil {
				all[entry.Key()] = value
			}
		case <-time.After(storeTimeout):
			return nil, w, fmt.Errorf("cannot read %s: %w", kv.Bucket(), context.DeadlineExceeded)
		}
	}
}

// decode takes what was received from updates. It returns nil for a deletion.
func (watch[T]) decode(entry jetstream.KeyValueEntry) (*T, error) {
	if entry == nil {
		return nil, errors.New("a watch has ended")
	} else if entry.Operation() != jetstream.KeyValuePut {
		return nil, nil
	}
	value := new(T)
	if err := json.Unmarshal(entry.Value(), value); err != nil {
		return nil, fmt.Errorf("the key %s of %s is damaged: %w", entry.Key(), entry.Bucket(), err)
	}
	return value, nil
}
