//go:build linux

package workload

import (
	"context"
	"os"
	"strings"
	"time"

	"github.com/acpd/acpd/cmd/acpd-torture/internal/api"
	"github.com/acpd/acpd/cmd/acpd-torture/internal/ledger"
)

// These are the steps of parts that want their work done, and leave the way there to the part core.

// isFailedStart reports whether a call was refused because the process for it did not come up.
func isFailedStart(err error) bool {
	refusal := refusalIn(err)
	return refusal != nil && (refusal.Data.Reason == "start_failed" || strings.Contains(refusal.Message, "overtaken by a stop"))
}

// promptToEnd sends a prompt until it has a run, and waits for that to end.
func (c *caller) promptToEnd(ctx context.Context, p api.Params) (run api.Run, err error) {
	err = c.retry(ctx, "the prompt "+p.ClientMsgID, func(ctx context.Context) error {
		began := time.Now()
		err := c.noteRefusal("prompt", began, c.send(ctx, "prompt", p, &run))
		if isFailedStart(err) {
			return errNotYet
		}
		return err
	})
	if err != nil {
		return run, err
	}
	return c.approveToEnd(ctx, run.RunID)
}

// approveToEnd approves all that a run asks for, until it ends.
func (c *caller) approveToEnd(ctx context.Context, runID string) (api.Run, error) {
	for {
		var run api.Run
		if err := c.call(ctx, "run.wait", api.Params{RunID: runID}, &run); err != nil || run.State.Final() {
			return run, err
		}
		for _, a := range run.Approvals {
			if a.State == api.Pending {
				_ = c.call(ctx, "approval.decide", api.Params{ApprovalID: a.ApprovalID, Approved: new(true)}, &a) // the run may have ended
			}
		}
	}
}

// removeOnce calls a method that removes something. A try that got no answer may have done so already.
func (c *caller) removeOnce(ctx context.Context, method string, p api.Params) error {
	var inDoubt bool
	return c.retry(ctx, method+" "+string(api.Encode(p)), func(ctx context.Context) error {
		began := time.Now()
		err := c.send(ctx, method, p, new(struct{}))
		refusal := refusalIn(err)
		if refusal != nil && refusal.Data.Reason == "not_found" && inDoubt {
			return nil
		}
		inDoubt = inDoubt || refusal == nil
		return c.noteRefusal(method, began, err)
	})
}

// readLedgersIn returns every ledger in a directory, by agent id.
func readLedgersIn(dir string) (map[string][]ledger.Entry, error) {
	files, err := os.ReadDir(dir)
	ledgers := map[string][]ledger.Entry{}
	for i := 0; i < len(files) && err == nil; i++ {
		ledgers[files[i].Name()], err = ledger.Read(dir, files[i].Name())
	}
	return ledgers, err
}
