package cli

import (
	"context"
	"errors"
	"math"
	"time"

	"github.com/spf13/cobra"

	"github.com/acpd/acpd/config/wire"
	"github.com/acpd/acpd/rpc/client"
)

// logPageSize is the most that the daemon sends at once.
const logPageSize = 10_000

func (a *app) logs() *cobra.Command {
	var p wire.LogsParams
	cmd := &cobra.Command{
		Use:   "logs AGENT",
		Short: "Print an agent's output",
		Long: `Print what an agent wrote to standard output and standard error.

On a terminal each line has its time and level; a pipe gets the lines alone.
With --follow, logs goes on until the agent has finished, and rides through a
restart of the daemon with no gap and no repeat.`,
		Example: `  acpd logs -f crawl
  acpd logs --since 10m --level warn crawl
  acpd logs --tail all crawl > crawl.log`,
		Args:              takes(1, 1),
		ValidArgsFunction: firstArg(a.completeAgents(anyState)),
	}
	flags := cmd.Flags()
	flags.BoolVarP(&p.Follow, "follow", "f", false, "keep printing until the agent has finished")
	flags.FuncP("tail", "n", "start with the last `N` lines, or all (default 100, or all with --since)", func(arg string) error {
		if arg == "all" {
			p.Tail, p.After = nil, new(uint64(0))
			return nil
		}
		n, err := parseCount[int](arg)
		if err != nil {
			return errors.New(`write a number of lines, or "all"`)
		}
		p.Tail, p.After = &n, nil
		return nil
	})
	parsedFlag(flags, &p.Since, "since", "only lines from this `TIME` on, or from so long ago", optional(func(arg string) (time.Time, error) {
		return parseSince(arg, time.Now())
	}))
	choiceFlag(cmd, &p.Level, "level", "only lines of at least this `LEVEL`", wire.Levels()...)

	return a.connected(cmd, forEver, func(ctx context.Context, c *client.Client, args []string) (err error) {
		p.AgentID = args[0]
		printer := a.newLogPrinter()
		if p.Follow {
			err = followLog(ctx, c, p, printer)
		} else {
			err = readLog(ctx, c.Logs, p, printer.print)
		}
		if flushErr := printer.finish(); err == nil {
			err = flushErr
		}
		return err
	})
}

func followLog(ctx context.Context, c *client.Client, p wire.LogsParams, printer *logPrinter) error {
	stream, err := c.Follow(ctx, p)
	if err != nil {
		return err
	}
	defer stream.Close()
	return printStream(ctx, stream, printer.out, printer.print)
}

// fetchLog is Client.Logs.
type fetchLog func(context.Context, wire.LogsParams) (wire.LogPage, error)

// readLog shows the lines and gaps that p selects, over as many pages as it takes.
func readLog(ctx context.Context, fetch fetchLog, p wire.LogsParams, show func(*wire.Event) error) error {
	p.Limit = logPageSize
	wanted := math.MaxInt
	if p.Tail != nil {
		wanted = *p.Tail
	}
	for {
		page, err := fetch(ctx, p)
		if err != nil {
			return err
		}
		last, err := showPage(page, show)
		if wanted -= len(page.Lines); err != nil || !page.More || wanted <= 0 {
			return err
		}
		if last == nil {
			return errors.New("the daemon says that the log has more lines, but sends none")
		}
		p.AgentID, p.After, p.Tail, p.Since = last.AgentID, new(lastLineOf(last)), nil, nil
		p.Limit = min(wanted, logPageSize)

		// Stop at what is the end now. A busy agent can write faster than this reads.
		if p.Before == nil {
			end, err := fetch(ctx, wire.LogsParams{AgentID: p.AgentID, Tail: new(1)})
			if err != nil {
				return err
			}
			if len(end.Lines) > 0 {
				p.Before = new(end.Lines[0].Line + 1)
			}
		}
	}
}

// showPage shows a page's gaps in their places among its lines, and returns the
// last of either.
func showPage(page wire.LogPage, show func(*wire.Event) error) (last *wire.Event, err error) {
	lines, gaps := page.Lines, page.Gaps
	for len(lines)+len(gaps) > 0 && err == nil {
		if len(lines) == 0 || len(gaps) > 0 && gaps[0].From < lines[0].Line {
			last, gaps = &gaps[0], gaps[1:]
		} else {
			last, lines = &lines[0], lines[1:]
		}
		err = show(last)
	}
	return last, err
}

func lastLineOf(e *wire.Event) uint64 {
	if e.Type == wire.EventGap {
		return e.To
	}
	return e.Line
}
