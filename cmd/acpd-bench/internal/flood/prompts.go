//go:build linux

package flood

import (
	"context"
	"fmt"

	"github.com/acpd/acpd/cmd/acpd-bench/internal/acpd"
	"github.com/acpd/acpd/cmd/acpd-bench/internal/gateway"
	"github.com/acpd/acpd/cmd/acpd-bench/internal/testbed"
	"github.com/acpd/acpd/config/wire"
)

// prompt keeps as many turns in progress as the daemon allows, each with a call through the
// agent's gateway. One turn goes ahead, so that the flood does not begin with the agent's start.
func (f *flooder) prompt(ctx context.Context) error {
	conn, err := f.dial(ctx)
	if err != nil {
		return err
	}
	defer conn.Close()
	if _, err := gateway.Turn(conn, "metered", ""); err != nil {
		return err
	}
	f.settle = f.settlePrompts
	return f.pipeline(ctx, 1, acpd.Request("prompt", gateway.Prompt("metered", "")))
}

// settlePrompts lets every turn end, and checks that each is whole and was counted once.
func (f *flooder) settlePrompts(ctx context.Context, owner *acpd.Conn) error {
	// What counts is the turns that reached the model in time, and not the prompts that were queued.
	f.achieved.Store(f.provider.Calls() - 1)
	err := testbed.Until(ctx, "there is one finished run for each call to the model", func() (bool, error) {
		runs, err := awaitRuns(owner)
		return runs == f.provider.Calls(), err
	})
	if err != nil {
		return err
	}
	return f.provider.Compare(ctx, owner)
}

// awaitRuns waits for each run that there is, checks it, and returns their number.
func awaitRuns(owner *acpd.Conn) (count int64, err error) {
	for params := (wire.RunListParams{Brief: true}); ; {
		page, err := acpd.Call[wire.RunList](owner, "run.list", params)
		if err != nil {
			return 0, err
		}
		for _, listed := range page.Runs {
			run, err := acpd.Call[wire.Run](owner, "run.wait", wire.RunWaitParams{RunID: listed.RunID})
			if err != nil {
				return 0, err
			}
			if err := gateway.CheckRun(run); err != nil {
				return 0, fmt.Errorf("after the flood, %w", err)
			}
			count++
		}
		if page.NextCursor == "" {
			return count, nil
		}
		params.Cursor = page.NextCursor
	}
}
