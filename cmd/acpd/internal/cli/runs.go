package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/acpd/acpd/config/wire"
	"github.com/acpd/acpd/rpc/client"
)

func (a *app) runs() *cobra.Command {
	var (
		p     wire.RunListParams
		quiet bool
	)
	cmd := &cobra.Command{
		Use:   "runs [RUN]",
		Short: "List runs, oldest first, or show one in full",
		Example: `  acpd runs --state awaiting_approval
  acpd runs --session "$session"
  acpd runs --json "$run" | jq -r .content`,
		Args:              takes(0, 1),
		ValidArgsFunction: firstArg(a.completeRuns("")),
		PreRunE: func(_ *cobra.Command, args []string) error {
			if len(args) > 0 && (quiet || p != wire.RunListParams{}) {
				return errors.New("--session, --state, --node, --fleet and --quiet are for the list: leave them out, or RUN")
			}
			return nil
		},
	}
	cmd.Flags().StringVarP(&p.SessionID, "session", "s", "", "only runs of the session with this `ID`")
	choiceFlag(cmd, &p.State, "state", "only runs in this `STATE`", wire.RunStates()...)
	a.reachFlags(cmd, &p.Reach)
	cmd.Flags().BoolVarP(&quiet, "quiet", "q", false, "print only ids")
	completeFlag(cmd, "session", a.completeSessions)

	return a.connected(cmd, briefly, func(ctx context.Context, c *client.Client, args []string) error {
		if len(args) > 0 {
			return a.showRun(ctx, c, args[0])
		}
		list, err := listRuns(ctx, c, p)
		defer a.warnUnreachable(list.PageInfo)
		switch {
		case err != nil:
			return err
		case quiet:
			return a.printLines(runIDs(list.Runs))
		case a.json:
			return a.printJSON(list)
		}
		t := table{{"ID", "SESSION", nodeColumn, "PROFILE", "CALLER", "STATE", "AGE", "TOKENS", "PROMPT"}}
		for _, run := range list.Runs {
			var prompt string
			if len(run.Messages) > 0 {
				prompt = truncate(summarize(run.Messages[0].Content), 40)
			}
			t.add(run.RunID, run.SessionID, run.Node, text(run.Profile), formatCaller(run.Caller, run.OnBehalfOf), string(run.State),
				formatAge(time.Since(run.CreatedAt)), strconv.FormatInt(run.TokensUsed, 10), prompt)
		}
		return t.withNodes(a.showsNodes(ctx, c)).print(a.Stdout)
	})
}

func listRuns(ctx context.Context, c *client.Client, p wire.RunListParams) (list wire.RunList, err error) {
	list.Runs, list.PageInfo, err = collect(0, func(page wire.Page) ([]wire.Run, wire.PageInfo, error) {
		p.Page = page
		list, err := c.ListRuns(ctx, p)
		return list.Runs, list.PageInfo, err
	})
	return list, err
}

func runIDs(runs []wire.Run) []string {
	return pluck(runs, func(run *wire.Run) string { return run.RunID })
}

func (a *app) showRun(ctx context.Context, c *client.Client, id string) error {
	run, err := c.GetRun(ctx, id)
	if err != nil {
		return err
	} else if a.json {
		return a.printJSON(run)
	}
	t := table{
		{"ID", run.RunID},
		{"Session", run.SessionID},
		{"Agent", run.AgentID},
		{"Node", run.Node},
		{"Profile", text(run.Profile)},
		{"Caller", formatCaller(run.Caller, run.OnBehalfOf)},
		{"State", string(run.State)},
		{"Stop reason", text(run.StopReason)},
		{"Model", text(run.Model)},
		{"Tokens used", strconv.FormatInt(run.TokensUsed, 10)},
		{"Created", formatTime(&run.CreatedAt)},
		{"Ended", formatTime(run.EndedAt)},
		{"Trace", run.TraceID},
	}
	if err := slices.DeleteFunc(t, func(row []string) bool { return row[1] == "" }).print(a.Stdout); err != nil {
		return err
	}
	_, err = io.WriteString(a.Stdout, escapeText(formatTranscript(&run)))
	return err
}

// formatTranscript indents whatever an agent wrote, so that it cannot pass for a heading.
func formatTranscript(run *wire.Run) string {
	var b strings.Builder
	section := func(heading, body string) { fmt.Fprintf(&b, "\n%s\n%s", escape(heading), indent(body)) }
	for _, m := range run.Messages {
		section(fmt.Sprintf("Message (%s)", m.Role), m.Content)
	}
	for _, call := range run.ToolCalls {
		lines := slices.Concat([]string{verbatim(call.ToolName)}, describeJSON("input", call.Input), describeJSON("result", call.Result))
		for _, approval := range run.Approvals {
			if approval.ToolID == call.ToolID {
				lines = append(lines, fmt.Sprintf("approval %s: %s", approval.ApprovalID, escape(formatDecision(&approval))))
			}
		}
		section(fmt.Sprintf("Tool call (%s, %s)", call.Kind, call.Status), strings.Join(lines, "\n"))
	}
	for _, notice := range run.Notices {
		section("Notice", notice)
	}
	if run.Error != nil {
		section("Error", *run.Error)
	}
	return b.String()
}

func (a *app) cancel() *cobra.Command {
	return a.connected(&cobra.Command{
		Use:   "cancel RUN",
		Short: "End a run and the tools that it is using",
		Long: `End a run, and return once it has ended. Its session and its agent carry on. A
run that has already ended is left as it is.`,
		Example:           `  acpd cancel 01JD2Q8X7M4T9B6K3W5N0RZHVC`,
		Args:              takes(1, 1),
		ValidArgsFunction: firstArg(a.completeRuns(wire.RunQueued, wire.RunRunning, wire.RunAwaitingApproval)),
	}, briefly, func(ctx context.Context, c *client.Client, args []string) error {
		run, err := c.CancelRun(ctx, args[0])
		if err != nil {
			return err
		} else if !run.State.Final() {
			return fmt.Errorf("the agent has not yet ended the run; to stop the agent itself: %s", a.target.command("stop", run.AgentID))
		}
		return a.printResult(run, fmt.Sprintf("%s %s", run.RunID, run.State))
	})
}
