package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/acpd/acpd/config/wire"
	"github.com/acpd/acpd/rpc/client"
)

func (a *app) start() *cobra.Command {
	var (
		p         wire.StartParams
		env       []string
		inputFile string
		quiet     bool
	)
	cmd := &cobra.Command{
		Use:   "start [flags] [--] [COMMAND [ARG...]]",
		Short: "Start an agent",
		Long: `Start a command or a profile as an agent, and return once it runs.

Flags go before the command. On a local daemon, a command runs in your current
directory and with your PATH; its other variables are the daemon's.`,
		Example: `  acpd start --name crawl -e DEPTH=2 -e OPENAI_API_KEY --max-tokens 50000 -- python3 crawl.py
  acpd start --restart on-failure -c 'fetch | summarise > report.md'
  acpd start --profile indexer --input-file task.txt`,
		PreRunE: func(_ *cobra.Command, args []string) (err error) {
			switch {
			case len(args) > 0 && p.Command.Shell != "":
				return errors.New("give a command or --shell, not both")
			case len(args) > 0:
				p.Command.Argv = args
			case p.Command.IsZero() && p.Profile == "":
				return errors.New("nothing to start: give a command, --shell or --profile")
			}
			p.Env, err = parseEnv(env)
			return err
		},
	}

	flags := cmd.Flags()
	flags.SetInterspersed(false) // flags after the command are the command's
	flags.StringVarP(&p.Name, "name", "n", "", "the agent's `NAME`; made up by default")
	flags.StringVarP(&p.Profile, "profile", "p", "", "start from this `PROFILE` in the daemon's configuration")
	flags.StringVarP(&p.Command.Shell, "shell", "c", "", "run this `SCRIPT` with sh -c")
	flags.StringVar(&p.Cwd, "cwd", "", "run in `DIR`")
	flags.StringVar(&p.User, "user", "", "run as this `ACCOUNT`, when the daemon is root")
	flags.StringArrayVarP(&env, "env", "e", nil, "set `KEY=value`, or with KEY alone pass on your own value; repeatable")
	flags.StringVar(&p.EnvFile, "env-file", "", "add the variables in this dotenv `FILE`, which the daemon reads")
	parsedFlag(flags, &p.InheritEnv, "inherit-env", "with =false, inherit only PATH, HOME, LANG, TZ and TMPDIR", optional(strconv.ParseBool))
	flags.Lookup("inherit-env").NoOptDefVal = "true"
	labelFlag(flags, &p.Labels, "label the agent with `KEY=value`; repeatable")
	flags.StringVar(&p.Input, "input", "", "write `TEXT` to the agent's standard input")
	flags.StringVar(&inputFile, "input-file", "", "write `FILE` to the agent's standard input; - passes on your own")
	choiceFlag(cmd, &p.Protocol, "protocol", "the `PROTOCOL` that the agent speaks", wire.ProtocolPlain)
	choiceFlag(cmd, &p.Restart, "restart", "the `POLICY` for starting again", wire.RestartNever, wire.RestartOnFailure, wire.RestartAlways)
	parsedFlag(flags, &p.MaxRestarts, "max-restarts", "give up after `N` restarts in a row (default 10)", optional(parseCount[int]))
	parsedFlag(flags, &p.StopTimeout, "stop-timeout", "allow `DURATION` between SIGTERM and SIGKILL (default 10s)", optional(parseDuration))
	limitFlags(flags, &p.Limits)
	flags.StringVar(&p.IdempotencyKey, "idempotency-key", "", "return the agent that this `KEY` already started, if there is one")
	flags.StringVar(&p.Owner, "owner", "", "give the agent to this `PRINCIPAL`; needs admin")
	flags.BoolVarP(&quiet, "quiet", "q", false, "print only the agent's id")
	cmd.MarkFlagsMutuallyExclusive("input", "input-file")
	completeFlag(cmd, "profile", a.completeProfiles)

	return a.connected(cmd, briefly, func(ctx context.Context, c *client.Client, _ []string) error {
		if inputFile != "" {
			input, err := a.readInput(inputFile)
			if err != nil {
				return fmt.Errorf("cannot read the input: %w", err)
			}
			p.Input = string(input)
		}
		if a.target.local() {
			if err := localize(&p.Spec); err != nil {
				return fmt.Errorf("cannot find the current directory: %w", err)
			}
		}
		status, err := c.Start(ctx, p)
		if err != nil {
			return err
		}
		if quiet {
			return a.printIDs([]wire.Status{status})
		}
		return a.printOutcomes([]wire.Status{status})
	})
}

// parseEnv reads the arguments of -e. It runs after flag parsing, whose errors
// would quote the value.
func parseEnv(args []string) (wire.Env, error) {
	env := make(wire.Env, len(args))
	for _, arg := range args {
		name, value, ok := strings.Cut(arg, "=")
		if name == "" {
			return nil, errors.New("-e needs a name: write KEY=value or KEY")
		}
		if !ok {
			if value, ok = os.LookupEnv(name); !ok {
				return nil, fmt.Errorf("cannot pass on %s, which is not set: export it, or write -e %[1]s=value", name)
			}
		}
		env[name] = value
	}
	return env, nil
}

// localize makes a spec mean to a local daemon what it would in the caller's
// shell. A profile alone gains nothing: it says where it runs, and a cwd or an
// env would need the permission agent:exec.
func localize(spec *wire.Spec) (err error) {
	if !spec.Command.IsZero() {
		if spec.Cwd == "" {
			spec.Cwd = "."
		}
		if _, given := spec.Env["PATH"]; !given && os.Getenv("PATH") != "" {
			spec.Env["PATH"] = os.Getenv("PATH")
		}
	}
	for _, path := range []*string{&spec.Cwd, &spec.EnvFile} {
		if *path == "" {
			continue
		}
		if *path, err = filepath.Abs(*path); err != nil {
			return err
		}
	}
	return nil
}
