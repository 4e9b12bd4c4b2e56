package cli

import (
	"context"
	"fmt"
	"io"
	"strings"

	"github.com/spf13/cobra"

	"github.com/acpd/acpd/config/wire"
	"github.com/acpd/acpd/rpc/client"
)

func (a *app) approvals() *cobra.Command {
	var (
		p     wire.ApprovalListParams
		quiet bool
	)
	cmd := &cobra.Command{
		Use:   "approvals",
		Short: "Show what agents are waiting for permission to do",
		Example: `  acpd approvals
  acpd approvals --fleet
  acpd approvals --run "$run" --json`,
		Args:              takes(0, 0),
		ValidArgsFunction: cobra.NoFileCompletions,
	}
	cmd.Flags().StringVar(&p.RunID, "run", "", "only those of the run with this `ID`")
	a.reachFlags(cmd, &p.Reach)
	cmd.Flags().BoolVarP(&quiet, "quiet", "q", false, "print only ids")

	return a.connected(cmd, briefly, func(ctx context.Context, c *client.Client, _ []string) error {
		list, err := listApprovals(ctx, c, p)
		defer a.warnUnreachable(list.PageInfo)
		switch {
		case err != nil:
			return err
		case quiet:
			return a.printLines(approvalIDs(list.Approvals))
		case a.json:
			return a.printJSON(list)
		case len(list.Approvals) == 0:
			a.note("no approval is pending")
		}
		// A table would have to cut short what is to be approved.
		blocks := make([]string, len(list.Approvals))
		for i, approval := range list.Approvals {
			heading := fmt.Sprintf("%s  asked %s by run %s", approval.ApprovalID, formatTime(&approval.CreatedAt), approval.RunID)
			if approval.Node != "" {
				heading += " on " + escape(approval.Node)
			}
			if approval.ExpiresAt != nil {
				heading += ", expires " + formatTime(approval.ExpiresAt)
			}
			blocks[i] = heading + "\n" + indent(describeRequest(&approval))
		}
		_, err = io.WriteString(a.Stdout, escapeText(strings.Join(blocks, "\n")))
		return err
	})
}

func listApprovals(ctx context.Context, c *client.Client, p wire.ApprovalListParams) (list wire.ApprovalList, err error) {
	list.Approvals, list.PageInfo, err = collect(0, func(page wire.Page) ([]wire.Approval, wire.PageInfo, error) {
		p.Page = page
		list, err := c.ListApprovals(ctx, p)
		return list.Approvals, list.PageInfo, err
	})
	return list, err
}

func approvalIDs(approvals []wire.Approval) []string {
	return pluck(approvals, func(approval *wire.Approval) string { return approval.ApprovalID })
}

func (a *app) approve() *cobra.Command {
	return a.decide(&cobra.Command{
		Use:     "approve ID",
		Short:   "Let an agent use a tool, this once",
		Example: `  acpd approve 01JD2Q8X7M4T9B6K3W5N0RZHVC`,
	}, &wire.DecideParams{Approved: new(true)})
}

func (a *app) deny() *cobra.Command {
	p := wire.DecideParams{Approved: new(false)}
	cmd := &cobra.Command{
		Use:   "deny ID",
		Short: "Refuse an agent a tool, and end its run",
		Example: `  acpd deny 01JD2Q8X7M4T9B6K3W5N0RZHVC --reason 'not on a Friday'
  acpd deny 01JD2Q8X7M4T9B6K3W5N0RZHVC --continue`,
	}
	cmd.Flags().BoolVar(&p.Continue, "continue", false, "let the agent go on without the tool")
	return a.decide(cmd, &p)
}

// decide makes cmd send p for the approval that it is given.
func (a *app) decide(cmd *cobra.Command, p *wire.DecideParams) *cobra.Command {
	cmd.Args, cmd.ValidArgsFunction = takes(1, 1), firstArg(a.completeApprovals)
	cmd.Flags().StringVar(&p.Reason, "reason", "", "record this `TEXT` with the decision")
	return a.connected(cmd, briefly, func(ctx context.Context, c *client.Client, args []string) error {
		p.ApprovalID = args[0]
		approval, err := c.Decide(ctx, *p)
		if err != nil {
			return err
		}
		return a.printResult(approval, fmt.Sprintf("%s: %s", approval.State, summarize(approval.ToolName)))
	})
}
