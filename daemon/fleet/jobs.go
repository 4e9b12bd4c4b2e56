package fleet

import (
	"bytes"
	"context"
	"crypto/sha256"
	"fmt"
	"iter"

	"github.com/acpd/acpd/rpc"
)

// keyOfFiring is the kind of a firing's key. No call has a key of this kind, so no caller can take one.
const keyOfFiring = "firing"

// Jobs are a node's jobs, as its fleet needs them.
type Jobs interface {
	// HoldsFiring reports whether the node must go on owning a firing's key.
	HoldsFiring(key string) (bool, error)
	// Answer answers what another node has given to [Fleet.AskJobs]. The answer holds no newline.
	Answer(ctx context.Context, request []byte) []byte
}

// ClaimFiring is [Fleet.ClaimKey] for the key of a job's firing.
func (f *Fleet) ClaimFiring(ctx context.Context, key, node string) (string, error) {
	return f.ClaimKey(ctx, rpc.RetryKey{
		Hash:   fmt.Sprintf("%s-%x", keyOfFiring, sha256.Sum256([]byte(key))),
		Origin: &rpc.KeyOrigin{Kind: keyOfFiring, Key: key},
	}, node)
}

// AskJobs sends a request to another node's [Jobs], and returns their answer.
func (f *Fleet) AskJobs(ctx context.Context, node string, request []byte) ([]byte, error) {
	answer, err := f.open(ctx, "jobs", node, request)
	if err != nil {
		return nil, err
	}
	defer answer.Close()
	message, _, err := answer.Receive(ctx)
	return bytes.Clone(message), err
}

func (f *Fleet) answerForJobs(ctx context.Context, request []byte, _ func(iter.Seq[[]byte]) error) []byte {
	return f.jobs.Answer(ctx, request)
}
