//go:build browser && linux

package browser

import (
	"bufio"
	"bytes"
	"context"
	"fmt"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/acpd/acpd/cmd/internal/expect"
	"github.com/acpd/acpd/cmd/internal/fakeagent"
	"github.com/acpd/acpd/cmd/internal/harness"
)

const scriptTimeout = 6 * time.Minute

// A stage is what one script runs against.
type stage struct {
	t    *testing.T
	fake *fakeagent.Agent
	// daemons has the one that serves the page as "", and the other nodes of a fleet by name.
	daemons map[string]*harness.Daemon
	nats    *harness.NATS
}

// A setting tells a script of its stage. testdata/browser/support.js reads it.
type setting struct {
	Binary  string `json:"binary"`
	Scratch string `json:"scratch"`
	// Fake is the fake agent's command, and CallModels a shell command that calls the models "small" and "large".
	Fake       []string `json:"fake"`
	CallModels string   `json:"callModels"`
	// Providers is a configuration's list of providers, with one mock.
	Providers string                   `json:"providers"`
	Daemons   map[string]daemonSetting `json:"daemons"`
}

type daemonSetting struct {
	Page       string `json:"page"`
	Token      string `json:"token"`
	DataDir    string `json:"dataDir"`
	ConfigFile string `json:"configFile"`
}

// newStage starts a daemon. For a script whose name begins with "fleet.", that is the node a, beside b and c.
func newStage(t *testing.T, script string) *stage {
	fake := fakeagent.New(t)
	d := harness.New(t, "profiles:\n"+fake.Profile("assistant")+fake.Profile("guarded", "approvers: [alice]", "requires: [agent:exec]")+
		"  - {name: sleeper, command: [sleep, '600']}\n"+
		"  - {name: spender, command: 'tail -n +1 -f \"$REPORTS\"', limits: {max_tokens: 1000, max_tool_calls: 10}}\n")
	s := &stage{t: t, fake: fake, daemons: map[string]*harness.Daemon{"": d}}
	if strings.HasPrefix(filepath.Base(script), "fleet.") {
		s.nats = harness.StartNATS(t)
		d.Join("a", s.nats.URL)
		for _, name := range []string{"b", "c"} {
			profiles := "profiles:\n" + fake.Profile("remote") + "  - {name: greeter, command: 'echo hello; sleep 600'}\n"
			s.daemons[name] = harness.New(t, profiles).Join(name, s.nats.URL)
		}
	}
	for _, d := range s.daemons {
		d.Start()
		address, err := url.Parse(d.URL)
		expect.OK(t, err)
		d.Env = append(d.Env, "ACPD_LISTEN="+address.Host) // a script can only find the next daemon on the same port
	}
	return s
}

func (s *stage) setting() setting {
	daemons := map[string]daemonSetting{}
	for name, d := range s.daemons {
		daemons[name] = daemonSetting{Page: d.HTTP("/"), Token: d.Token, DataDir: d.DataDir, ConfigFile: d.ConfigFile}
	}
	return setting{
		Binary: s.daemons[""].Binary, Scratch: s.t.TempDir(), Fake: s.fake.Command(), Daemons: daemons,
		CallModels: harness.CallModels(s.t, "small", "large"), Providers: harness.MockProvider(s.t),
	}
}

// obey does what only the harness can do for a script, and reports whether line asked for such a thing.
func (s *stage) obey(line string) bool {
	switch request, argument, _ := strings.Cut(line, " "); {
	case line == "@kill nats":
		s.nats.Kill()
	case line == "@start nats":
		s.nats.Start()
	case request == "@kill":
		s.daemons[argument].Kill()
	case request == "@start":
		s.daemons[argument].Start()
	case request == "@freeze":
		s.daemons[argument].Freeze()
	case request == "@thaw":
		s.daemons[argument].Signal(syscall.SIGCONT)
	case request == "@open":
		s.fake.Open(argument)
	default:
		return false
	}
	return true
}

// run runs a script on a stage of its own.
func run(t *testing.T, script string) {
	s := newStage(t, script)
	ctx, cancel := context.WithTimeout(t.Context(), scriptTimeout)
	defer cancel()
	node := exec.CommandContext(ctx, "node", script)
	node.Cancel = func() error { return node.Process.Signal(syscall.SIGTERM) } // Playwright then ends the browser
	node.WaitDelay = 10 * time.Second
	node.Env = append(os.Environ(), "TEST_STAGE="+harness.Encode(s.setting()))
	var output bytes.Buffer
	node.Stdout = &output
	requests, err := node.StderrPipe()
	expect.OK(t, err)
	replies, err := node.StdinPipe()
	expect.OK(t, err)
	expect.OK(t, node.Start())

	for lines := bufio.NewScanner(requests); lines.Scan(); {
		if s.obey(lines.Text()) {
			fmt.Fprintln(replies, "done")
		} else {
			t.Log(lines.Text())
		}
	}
	if err := node.Wait(); err != nil {
		t.Errorf("%s: %v", filepath.Base(script), err)
	}
	t.Log(output.String())
}
