package store

import (
	"encoding/binary"
	"encoding/json"
	"fmt"
	"iter"

	bolt "go.etcd.io/bbolt"
)

// A Bucket is a sorted table. It comes into being with its first value.
type Bucket string

// The buckets, with their keys. Values are JSON unless noted.
const (
	meta Bucket = "meta"

	Agents  Bucket = "agents"   // agent id
	Inputs  Bucket = "inputs"   // agent id
	Trash   Bucket = "trash"    // id of a removed agent whose directory may remain
	Budgets Bucket = "budgets"  // principal and profile, or agent id
	Held    Bucket = "held"     // name of a profile that a caller has stopped
	Tokens  Bucket = "tokens"   // principal
	SignIns Bucket = "sign_ins" // hash of the token that a sign-in code gave
	Events  Bucket = "events"   // seq; two lines of JSON, the envelope and the event
	Marks   Bucket = "marks"    // agent id
	Audit   Bucket = "audit"    // serial number

	Fleet    Bucket = "fleet"    // "self"
	Unpinned Bucket = "unpinned" // the hash of a key that the fleet has yet to hear of

	Mentions Bucket = "mentions" // number of a stretch of the journal, and an agent id

	Conversations Bucket = "conversations" // id of an agent that is conversing
	Hosted        Bucket = "hosted"        // that id "/" id of a session that it serves
	Sessions      Bucket = "sessions"      // session id
	SessionNames  Bucket = "session_names" // hash of a principal, a profile and a name
	SessionRuns   Bucket = "session_runs"  // session id "/" run id
	Runs          Bucket = "runs"          // run id
	Prompts       Bucket = "prompts"       // run id
	RunLogs       Bucket = "run_logs"      // run id "/" seq
	Messages      Bucket = "messages"      // hash of a client_msg_id and its scope
	Approvals     Bucket = "approvals"     // approval id
	RunApprovals  Bucket = "run_approvals" // run id "/" approval id
	Pending       Bucket = "pending"       // id of an approval that is pending
)

// appendOnly buckets grow at their end, or at the ends of a few ranges, so their pages can be filled.
var appendOnly = map[Bucket]bool{Events: true, Audit: true, RunLogs: true}

// Key encodes a number as a key that sorts as the number does.
func Key(n uint64) []byte { return binary.BigEndian.AppendUint64(nil, n) }

// Number is the inverse of [Key].
func Number(key []byte) uint64 { return binary.BigEndian.Uint64(key) }

// A Tx is a transaction. The slices that it returns are valid only inside it.
type Tx struct{ bolt *bolt.Tx }

// Size returns the bytes that the database takes, its free pages included.
func (tx Tx) Size() int64 { return tx.bolt.Size() }

// Get decodes the value at key into v, and reports whether there is one.
func (tx Tx) Get(bucket Bucket, key []byte, v any) (bool, error) {
	b := tx.bolt.Bucket([]byte(bucket))
	if b == nil {
		return false, nil
	}
	data := b.Get(key)
	if data == nil {
		return false, nil
	}
	return true, Decode(bucket, key, data, v)
}

// Has reports whether there is a value at key.
func (tx Tx) Has(bucket Bucket, key []byte) bool {
	b := tx.bolt.Bucket([]byte(bucket))
	return b != nil && b.Get(key) != nil
}

// Decode decodes a stored value, and names its place if it cannot.
func Decode(bucket Bucket, key, data []byte, v any) error {
	if err := json.Unmarshal(data, v); err != nil {
		return fmt.Errorf("damaged record %q in %s: %w", key, bucket, err)
	}
	return nil
}

// Put stores v at key.
func (tx Tx) Put(bucket Bucket, key []byte, v any) error {
	data, err := json.Marshal(v)
	if err != nil {
		return err
	}
	return tx.PutRaw(bucket, key, data)
}

// PutRaw stores data, which must not change before the transaction ends.
func (tx Tx) PutRaw(bucket Bucket, key, data []byte) error {
	b, err := tx.writable(bucket)
	if err != nil {
		return err
	}
	return b.Put(key, data)
}

// NextKey returns a key that is higher than any it has returned for the bucket.
func (tx Tx) NextKey(bucket Bucket) ([]byte, error) {
	b, err := tx.writable(bucket)
	if err != nil {
		return nil, err
	}
	n, err := b.NextSequence()
	return Key(n), err
}

func (tx Tx) writable(bucket Bucket) (*bolt.Bucket, error) {
	b, err := tx.bolt.CreateBucketIfNotExists([]byte(bucket))
	if err == nil && appendOnly[bucket] {
		b.FillPercent = 1
	}
	return b, err
}

// Delete removes keys, whether or not they are there.
func (tx Tx) Delete(bucket Bucket, keys ...[]byte) error {
	b := tx.bolt.Bucket([]byte(bucket))
	for i := 0; b != nil && i < len(keys); i++ {
		if err := b.Delete(keys[i]); err != nil {
			return err
		}
	}
	return nil
}

// Ascend yields the keys and values from the key from on; nil is the first.
func (tx Tx) Ascend(bucket Bucket, from []byte) iter.Seq2[[]byte, []byte] {
	return func(yield func(key, value []byte) bool) {
		b := tx.bolt.Bucket([]byte(bucket))
		if b == nil {
			return
		}
		c := b.Cursor()
		for key, value := c.Seek(from); key != nil && yield(key, value); {
			key, value = c.Next()
		}
	}
}

// Descend yields the keys and values below the key before, highest first; nil
// is above all.
func (tx Tx) Descend(bucket Bucket, before []byte) iter.Seq2[[]byte, []byte] {
	return func(yield func(key, value []byte) bool) {
		b := tx.bolt.Bucket([]byte(bucket))
		if b == nil {
			return
		}
		c := b.Cursor()
		key, value := c.Last()
		if before != nil {
			if at, _ := c.Seek(before); at != nil {
				key, value = c.Prev()
			} else {
				key, value = c.Last()
			}
		}
		for key != nil && yield(key, value) {
			key, value = c.Prev()
		}
	}
}

// Each decodes every value of a bucket, and passes it to visit with its key.
func Each[T any](tx Tx, bucket Bucket, visit func(key string, value *T)) error {
	for key, data := range tx.Ascend(bucket, nil) {
		value := new(T)
		if err := Decode(bucket, key, data, value); err != nil {
			return err
		}
		visit(string(key), value)
	}
	return nil
}
