package cli

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/acpd/acpd/config/wire"
	"github.com/acpd/acpd/rpc/client"
)

func (a *app) inspect() *cobra.Command {
	return a.connected(&cobra.Command{
		Use:   "inspect AGENT",
		Short: "Show an agent's state, metrics and spec",
		Example: `  acpd inspect crawl
  acpd inspect --json crawl | jq .metrics.tokens_used`,
		Args:              takes(1, 1),
		ValidArgsFunction: firstArg(a.completeAgents(anyState)),
	}, briefly, func(ctx context.Context, c *client.Client, args []string) error {
		status, err := c.Inspect(ctx, args[0])
		if err != nil {
			return err
		}
		a.warnUnstored([]wire.Status{status})
		if a.json {
			return a.printJSON(status)
		}
		return statusTable(&status).print(a.Stdout)
	})
}

// statusTable has a row for each field that has a value.
func statusTable(s *wire.Status) table {
	t := table{
		{"ID", s.AgentID},
		{"Name", s.Name},
		{"Owner", s.Owner},
		{"Node", s.Node},
		{"Profile", text(s.Profile)},
		{"Labels", formatPairs(s.Labels)},
		{"State", string(s.State)},
		{"Reason", text(s.Reason)},
		{"Detail", s.Detail},
		{"Progress", formatProgress(s.Progress, s.CurrentTask)},
		{"PID", text(s.PID)},
		{"Exit code", text(s.ExitCode)},
		{"Signal", text(s.Signal)},
		{"Restarts", strconv.Itoa(s.Restarts)},
		{"Created", formatTime(&s.CreatedAt)},
		{"Started", formatTime(s.StartedAt)},
		{"Ended", formatTime(s.EndedAt)},
		{"CPU time", formatCPU(s.Metrics.CPUTimeMS)},
		{"Memory", formatMemory(s.Metrics.MemoryKB)},
		{"Tokens used", fmt.Sprint(s.Metrics.TokensUsed)},
		{"Tool calls", fmt.Sprint(s.Metrics.ToolCalls)},
		{"Command", formatCommand(s.Spec.Command)},
		{"Directory", s.Spec.Cwd},
		{"User", s.Spec.User},
		{"Env", strings.Join(slices.Sorted(maps.Keys(s.Spec.Env)), ", ")},
		{"Env file", s.Spec.EnvFile},
		{"Inherit env", text(s.Spec.InheritEnv)},
		{"Protocol", string(s.Spec.Protocol)},
		{"Restart", string(s.Spec.Restart)},
		{"Max restarts", text(s.Spec.MaxRestarts)},
		{"Stop timeout", text(s.Spec.StopTimeout)},
		{"Limits", formatLimits(s.Spec.Limits)},
		{"Model", s.Spec.Model},
		{"MCP servers", strings.Join(pluck(s.Spec.MCPServers, func(m *wire.MCPServer) string { return m.Name }), ", ")},
		{"Tools", formatPairs(s.Spec.Tools)},
		{"Approvers", strings.Join(s.Spec.Approvers, ", ")},
		{"Approval timeout", text(s.Spec.ApprovalTimeout)},
		{"Idle timeout", text(s.Spec.IdleTimeout)},
		{"Handshake timeout", text(s.Spec.HandshakeTimeout)},
		{"Silence timeout", text(s.Spec.SilenceTimeout)},
	}
	return slices.DeleteFunc(t, func(row []string) bool { return row[1] == "" })
}
