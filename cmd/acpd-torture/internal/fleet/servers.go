//go:build linux

package fleet

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"time"

	"github.com/acpd/acpd/cmd/acpd-torture/internal/agent"
	"github.com/acpd/acpd/cmd/acpd-torture/internal/api"
	"github.com/acpd/acpd/cmd/acpd-torture/internal/fleet/link"
	"github.com/acpd/acpd/cmd/acpd-torture/internal/history"
	"github.com/acpd/acpd/cmd/acpd-torture/internal/host"
)

// The names that the nodes' configuration shares with the callers.
const (
	profile       = "talker"
	hookJob       = "hook"
	jobsPrincipal = "jobs"
)

var hookSecret = api.Secret("the secret of the tortured fleet's hook")

// natsSettings are those that the manual asks for.
const natsSettings = `listen: "127.0.0.1:-1"
jetstream {store_dir: %q, sync_interval: always}
`

const nodeSettings = `node: %[1]s
fleet: {url: "nats://%[2]s"}
profiles:
  - {name: ` + profile + `, protocol: acp, stop_timeout: 1h, idle_timeout: 24h, command: %[3]s}
jobs:
  - name: clock
    schedule: "@every 2s"
    profile: ` + profile + `
    as: ` + jobsPrincipal + `
    prompt: '{"Turn": "` + history.ScheduledTurn + `", "Chunks": 1}'
  - name: ` + hookJob + `
    webhook: {secret_file: hook.secret}
    profile: ` + profile + `
    as: ` + jobsPrincipal + `
    prompt: '{"Turn": "{{.Turn}}", "Chunks": {{.Chunks}} }'
`

// A natsServer is the fleet's one server, across its restarts.
type natsServer struct {
	host.NATS
	process *host.Process
}

// A node is one daemon of the fleet, across its restarts.
type node struct {
	*history.FleetNode
	daemon  host.Daemon
	link    *link.Link
	process *host.Process
	// serving lets callers avoid a node that is down, as a load balancer would.
	serving atomic.Bool
	// owner has the token that this node wrote.
	owner *api.Client
}

func (f *fleet) ledgers() string { return filepath.Join(f.Dir, "ledgers") }

// setUp starts NATS and the nodes.
func (f *fleet) setUp(ctx context.Context) error {
	if err := os.Mkdir(f.ledgers(), 0o700); err != nil {
		return err
	}
	f.nats = new(natsServer)
	settings := fmt.Sprintf(natsSettings, filepath.Join(f.Dir, "nats", "data"))
	if err := f.install(&f.nats.Daemon, "nats", f.NATS, settings); err != nil {
		return err
	}
	if err := f.startNATS(ctx); err != nil {
		return err
	}
	for _, name := range []string{"a", "b", "c"} {
		if err := f.addNode(ctx, name); err != nil {
			return err
		}
	}
	return nil
}

// install gives a server a directory, with its configuration and its log.
func (f *fleet) install(d *host.Daemon, name, binary, settings string) (err error) {
	dir := filepath.Join(f.Dir, name)
	d.Descendants, d.Binary = f.descendants, binary
	d.DataDir, d.ConfigFile = filepath.Join(dir, "data"), filepath.Join(dir, "settings.yaml")
	if err := cmp.Or(os.Mkdir(dir, 0o700), os.WriteFile(d.ConfigFile, []byte(settings), 0o600)); err != nil {
		return err
	}
	d.Log, err = os.Create(filepath.Join(dir, "output.log"))
	return err
}

func (f *fleet) addNode(ctx context.Context, name string) error {
	l, err := link.New(f.nats.Dial)
	if err != nil {
		return err
	}
	n := &node{FleetNode: &history.FleetNode{Name: name}, link: l}
	f.nodes = append(f.nodes, n)
	f.history.Nodes = append(f.history.Nodes, n.FleetNode)
	command := api.Encode([]string{f.Self, agent.RoleConverse, f.ledgers(), "-"})
	if err := f.install(&n.daemon, name, f.Binary, fmt.Sprintf(nodeSettings, name, l.Address, command)); err != nil {
		return err
	}
	if err := os.WriteFile(filepath.Join(f.Dir, name, "hook.secret"), []byte(hookSecret.String()+"\n"), 0o600); err != nil {
		return err
	}
	if err := f.startNode(ctx, n); err != nil {
		return err
	}
	token, err := os.ReadFile(filepath.Join(n.daemon.DataDir, "owner.token"))
	n.owner = n.clientWith(strings.TrimSpace(string(token)))
	return err
}

func (n *node) clientWith(token string) *api.Client {
	return api.NewClient(token, n.daemon.Dialer("tcp"))
}

func (f *fleet) startNATS(ctx context.Context) (err error) {
	f.nats.process, err = f.nats.Launch()
	if err != nil {
		return err
	}
	return f.awaitServing(ctx, "NATS", f.nats.process)
}

func (f *fleet) startNode(ctx context.Context, n *node) (err error) {
	n.process, err = n.daemon.Launch()
	if err == nil {
		err = f.awaitServing(ctx, "the node "+n.Name, n.process)
	}
	n.serving.Store(err == nil)
	return err
}

func (f *fleet) awaitServing(ctx context.Context, name string, p *host.Process) error {
	ctx, cancel := context.WithTimeoutCause(ctx, f.Patience, fmt.Errorf("%s does not serve within %v", name, f.Patience))
	defer cancel()
	select {
	case <-p.Ready:
		return nil
	case <-p.Gone:
		return fmt.Errorf("%s does not start: %s", name, p.LastLine)
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}

// kill reports whether the node's process was still there to be killed.
func (n *node) kill() bool {
	n.serving.Store(false)
	n.daemon.Kill(n.process)
	if !n.process.Killed() {
		n.Stored.Exits = append(n.Stored.Exits, history.Exit{Window: since(time.Now()), Served: n.process.Served(), LastLine: n.process.LastLine})
	}
	return n.process.Killed()
}

// close ends every process and every link, however far setUp has got.
func (f *fleet) close() {
	for _, n := range f.nodes {
		n.link.Close()
	}
	f.descendants.End()
	for _, n := range f.nodes {
		n.daemon.Log.Close()
	}
	if f.nats != nil {
		f.nats.Log.Close()
	}
}
