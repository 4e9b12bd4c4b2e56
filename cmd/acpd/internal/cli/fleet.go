package cli

import (
	"context"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/acpd/acpd/config/wire"
	"github.com/acpd/acpd/rpc/client"
)

const nodeColumn = "NODE"

func isOnline(n wire.Node) bool { return n.Online }

// placeFlag declares the flag that says where new work goes.
func (a *app) placeFlag(cmd *cobra.Command, node *string) {
	cmd.Flags().StringVar(node, "node", "", "run on this `NODE` of the fleet, or with auto on the least loaded")
	completeFlag(cmd, "node", a.completeNodes(isOnline, wire.NodeAuto))
}

// nodeFlag declares the flag that says whose list to read.
func (a *app) nodeFlag(cmd *cobra.Command, node *string) {
	cmd.Flags().StringVar(node, "node", "", "list those of this `NODE` of the fleet")
	completeFlag(cmd, "node", a.completeNodes(isOnline))
}

// reachFlags declares the flags that say which nodes a list covers.
func (a *app) reachFlags(cmd *cobra.Command, reach *wire.Reach) {
	a.nodeFlag(cmd, &reach.Node)
	cmd.Flags().BoolVar(&reach.Fleet, "fleet", false, "list those of every node")
	cmd.MarkFlagsMutuallyExclusive("node", "fleet")
}

// showsNodes reports whether what is printed for people is to name nodes. An
// agent's status cannot tell, as it has a node in no fleet too. A failure is
// left for the command's own call to report.
func (a *app) showsNodes(ctx context.Context, c *client.Client) bool {
	if a.json {
		return false
	}
	me, _ := c.WhoAmI(ctx)
	return me.Fleet != ""
}

// withNodes returns the table without its column of nodes, unless that is shown.
func (t table) withNodes(shown bool) table {
	if column := slices.Index(t[0], nodeColumn); !shown {
		for i, row := range t {
			t[i] = slices.Delete(row, column, column+1)
		}
	}
	return t
}

// isCalled reports whether work that is placed on node goes to the daemon that is called.
func isCalled(ctx context.Context, c *client.Client, node string) (bool, error) {
	if node == "" {
		return true, nil
	}
	me, err := c.WhoAmI(ctx)
	return me.Fleet == "" || me.Node == node, err
}

// warnUnreachable keeps a partial list from passing for a whole one.
func (a *app) warnUnreachable(info wire.PageInfo) {
	if len(info.Unreachable) > 0 {
		a.note("warning: the list is incomplete, because these nodes did not answer: %s", escape(strings.Join(info.Unreachable, ", ")))
	}
}
