package harness

import (
	"bytes"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
	"testing"

	"github.com/acpd/acpd/config/datadir"
	"github.com/acpd/acpd/rpc/client"
)

// A Daemon is "acpd serve" on a data directory, across any number of restarts.
// Its exported fields may be changed before each Start.
type Daemon struct {
	Binary     string
	DataDir    string
	ConfigFile string
	// Args follow "serve", and Env is added to a clean environment.
	Args, Env []string
	// Prepare may adjust the command before it starts.
	Prepare func(*exec.Cmd)
	// URL and Token are set by Start. The port differs from one start to the next.
	URL, Token string

	tb     testing.TB
	cmd    *exec.Cmd
	exited chan struct{}
	output lockedBuffer
	// cleanedDir is the latest data directory whose processes will be ended with the test.
	cleanedDir string
}

// New prepares a daemon with the given YAML as its configuration. When the test
// ends, it and all its agents are killed, and the test fails if the daemon or a
// shim has panicked or raced.
func New(tb testing.TB, configuration string) *Daemon {
	tb.Helper()
	dir := tb.TempDir()
	d := &Daemon{tb: tb, Binary: Binary(tb), DataDir: filepath.Join(dir, "data"), ConfigFile: filepath.Join(dir, "acpd.yaml")}
	d.Configure(configuration)
	tb.Cleanup(d.checkOutput)
	d.endWithTest()
	return d
}

// Start is [New] and then [Daemon.Start].
func Start(tb testing.TB, configuration string) *Daemon {
	tb.Helper()
	d := New(tb, configuration)
	d.Start()
	return d
}

// Configure replaces the configuration file.
func (d *Daemon) Configure(configuration string) {
	d.tb.Helper()
	if err := os.WriteFile(d.ConfigFile, []byte(configuration), 0o644); err != nil {
		d.tb.Fatal(err)
	}
}

// Command returns an acpd command that finds this daemon and none of the user's settings.
func (d *Daemon) Command(args ...string) *exec.Cmd {
	cmd := exec.Command(d.Binary, args...)
	cmd.Dir = filepath.Dir(d.ConfigFile)
	cmd.Env = append([]string{
		"PATH=" + os.Getenv("PATH"), "HOME=" + cmd.Dir, "GORACE=atexit_sleep_ms=0",
		"ACPD_DATA_DIR=" + d.DataDir, "ACPD_CONFIG=" + d.ConfigFile, "ACPD_LISTEN=127.0.0.1:0",
	}, d.Env...)
	return cmd
}

// Launch starts the daemon's process, without waiting until it is ready.
func (d *Daemon) Launch() {
	d.tb.Helper()
	d.endWithTest()
	cmd := d.Command(append([]string{"serve"}, d.Args...)...)
	exited := make(chan struct{})
	cmd.Stdout, cmd.Stderr = &d.output, &d.output
	if d.Prepare != nil {
		d.Prepare(cmd)
	}
	if err := cmd.Start(); err != nil {
		d.tb.Fatal(err)
	}
	d.cmd = cmd
	d.exited = exited
	go func() {
		_ = cmd.Wait() // ProcessState has the outcome
		close(exited)
	}()
}

// Start starts the daemon, and returns once it is ready.
func (d *Daemon) Start() {
	d.tb.Helper()
	before := len(d.Output())
	d.Launch()
	Eventually(d.tb, "the daemon is ready", func() bool {
		select {
		case <-d.exited:
			d.tb.Fatalf("the daemon has exited: %v", d.cmd.ProcessState)
		default:
		}
		_, rest, _ := strings.Cut(d.Output()[before:], " is listening on ")
		url, _, ready := strings.Cut(rest, ", ")
		d.URL = url
		return ready
	})
	token, err := datadir.ReadToken(filepath.Join(d.DataDir, datadir.OwnerToken))
	if err != nil {
		d.tb.Fatal(err)
	}
	d.Token = token
}

// PID returns the id of the daemon's latest process.
func (d *Daemon) PID() int { return d.cmd.Process.Pid }

// Signal signals the daemon.
func (d *Daemon) Signal(sig syscall.Signal) { _ = d.cmd.Process.Signal(sig) }

// Freeze suspends the daemon until it gets SIGCONT.
func (d *Daemon) Freeze() { Freeze(d.tb, d.PID()) }

// Wait waits for the daemon to exit, and returns its exit code.
func (d *Daemon) Wait() int {
	d.tb.Helper()
	Eventually(d.tb, "the daemon exits", func() bool {
		select {
		case <-d.exited:
			return true
		default:
			return false
		}
	})
	return d.cmd.ProcessState.ExitCode()
}

// Kill is kill -9.
func (d *Daemon) Kill() {
	d.Signal(syscall.SIGKILL)
	<-d.exited
}

// Crash kills the daemon with SIGKILL, and starts it again.
func (d *Daemon) Crash() {
	d.tb.Helper()
	d.Kill()
	d.Start()
}

// Output returns all that the daemon has printed, over all its starts.
func (d *Daemon) Output() string { return d.output.String() }

// HTTP returns the URL of a route, such as "/healthz".
func (d *Daemon) HTTP(route string) string {
	return "http" + strings.TrimSuffix(strings.TrimPrefix(d.URL, "ws"), "/rpc") + route
}

// Client connects through the Unix socket, so it follows the daemon across
// restarts. The empty token is the owner's.
func (d *Daemon) Client(token string) *client.Client {
	d.tb.Helper()
	c, err := client.Dial(d.tb.Context(), client.Options{DataDir: d.DataDir, Token: token})
	if err != nil {
		d.tb.Fatal(err)
	}
	d.tb.Cleanup(func() { c.Close() })
	return c
}

// endWithTest has the processes of the current data directory killed when the test ends. Clean-ups run in
// reverse order, so a directory that was set after [New], as on a [SmallDisk], is then still there to find them by.
func (d *Daemon) endWithTest() {
	dir := d.DataDir
	if dir == d.cleanedDir {
		return
	}
	d.cleanedDir = dir
	d.tb.Cleanup(func() {
		if d.cmd != nil {
			d.Kill()
		}
		d.DataDir = dir
		d.KillAgents()
		agents, _ := os.ReadDir(filepath.Join(dir, "agents"))
		for _, agent := range agents {
			if crash, _ := os.ReadFile(filepath.Join(dir, "agents", agent.Name(), "shim.err")); len(crash) > 0 {
				d.tb.Errorf("the shim of %s printed:\n%s", agent.Name(), crash)
			}
		}
	})
}

func (d *Daemon) checkOutput() {
	output := d.Output()
	for _, alarm := range []string{"DATA RACE", "panic", "fatal error"} {
		if strings.Contains(output, alarm) {
			d.tb.Errorf("the daemon printed %q", alarm)
		}
	}
	if d.tb.Failed() {
		d.tb.Logf("the daemon's output:\n%s", output[max(0, len(output)-16<<10):])
	}
}

type lockedBuffer struct {
	mu  sync.Mutex
	buf bytes.Buffer
}

func (b *lockedBuffer) Write(p []byte) (int, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.buf.Write(p)
}

func (b *lockedBuffer) String() string {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.buf.String()
}
