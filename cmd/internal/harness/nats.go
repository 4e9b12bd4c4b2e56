package harness

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/acpd/acpd/cmd/internal/expect"
)

// natsBinary is the server that ACPD_TEST_NATS names, or else the one in go.mod.
var natsBinary = sync.OnceValues(func() (string, error) {
	if path := os.Getenv("ACPD_TEST_NATS"); path != "" {
		return path, nil
	}
	var path, complaints strings.Builder
	// A first build prints its temporary path, and only later ones that in the cache.
	for range 2 {
		path.Reset()
		cmd := exec.Command("go", "tool", "-n", "nats-server")
		cmd.Stdout, cmd.Stderr = &path, &complaints
		if err := cmd.Run(); err != nil {
			return "", fmt.Errorf("go tool -n nats-server: %w\n%s", err, &complaints)
		} else if _, err := os.Stat(strings.TrimSpace(path.String())); err == nil {
			break
		}
	}
	return strings.TrimSpace(path.String()), nil
})

// A NATS is a real nats-server with JetStream, on one port and store across any number of restarts.
type NATS struct {
	// Name is the server's, Address is "127.0.0.1:PORT", and URL is that after "nats://".
	Name, Address, URL string
	// StoreDir may be deleted while the server is stopped.
	StoreDir string

	tb         testing.TB
	configFile string
	cmd        *exec.Cmd
	exited     chan struct{}
	output     lockedBuffer
}

// A NATSOption is text for a server's configuration file.
type NATSOption string

// MaxPayload limits the size of a message.
func MaxPayload(bytes int) NATSOption { return NATSOption(fmt.Sprintf("max_payload: %d", bytes)) }

// StartNATS starts a server, which is killed when the test ends.
func StartNATS(tb testing.TB, options ...NATSOption) *NATS {
	tb.Helper()
	n := newNATS(tb, "nats", options)
	n.Start()
	return n
}

// StartNATSCluster starts three servers, and returns once they can keep a stream on all three.
func StartNATSCluster(tb testing.TB, options ...NATSOption) []*NATS {
	tb.Helper()
	routes := []string{reserveAddress(tb), reserveAddress(tb), reserveAddress(tb)}
	var servers []*NATS
	for i, route := range routes {
		cluster := fmt.Sprintf(`cluster {name: test, listen: %q, routes: ["nats://%s"]}`, route, strings.Join(routes, `", "nats://`))
		n := newNATS(tb, fmt.Sprint("nats-", i), append([]NATSOption{NATSOption(cluster)}, options...))
		n.Start()
		servers = append(servers, n)
	}
	js, err := jetstream.New(servers[0].Connect())
	expect.OK(tb, err)
	Eventually(tb, "the cluster has formed", func() bool {
		ctx, cancel := context.WithTimeout(tb.Context(), time.Second)
		defer cancel()
		_, err := js.CreateStream(ctx, jetstream.StreamConfig{Name: "formed", Replicas: len(servers), Storage: jetstream.MemoryStorage})
		return err == nil
	})
	return servers
}

func newNATS(tb testing.TB, name string, options []NATSOption) *NATS {
	tb.Helper()
	dir, address := tb.TempDir(), reserveAddress(tb)
	n := &NATS{
		Name: name, Address: address, URL: "nats://" + address, StoreDir: filepath.Join(dir, "store"),
		tb: tb, configFile: filepath.Join(dir, "nats.conf"),
	}
	configuration := fmt.Appendf(nil, "server_name: %q\nlisten: %q\njetstream {store_dir: %q}\n", name, address, n.StoreDir)
	for _, option := range options {
		configuration = fmt.Appendln(configuration, option)
	}
	expect.OK(tb, os.WriteFile(n.configFile, configuration, 0o600))
	tb.Cleanup(func() {
		n.Kill()
		if output := n.output.String(); tb.Failed() {
			tb.Logf("the output of %s:\n%s", name, output[max(0, len(output)-2<<10):])
		}
	})
	return n
}

// reserveAddress returns a port that nothing else is given until the test ends, even while its
// server is down. A socket that is bound and never listens holds it, and lets a listener share it.
func reserveAddress(tb testing.TB) string {
	tb.Helper()
	fd, err := syscall.Socket(syscall.AF_INET, syscall.SOCK_STREAM|syscall.SOCK_CLOEXEC, 0)
	expect.OK(tb, err)
	tb.Cleanup(func() { syscall.Close(fd) })
	expect.OK(tb, syscall.SetsockoptInt(fd, syscall.SOL_SOCKET, syscall.SO_REUSEADDR, 1))
	expect.OK(tb, syscall.Bind(fd, &syscall.SockaddrInet4{Addr: [4]byte{127, 0, 0, 1}}))
	bound, err := syscall.Getsockname(fd)
	expect.OK(tb, err)
	return fmt.Sprint("127.0.0.1:", bound.(*syscall.SockaddrInet4).Port)
}

// Start starts a server that was stopped, and returns once it is ready.
func (n *NATS) Start() {
	n.tb.Helper()
	binary, err := natsBinary()
	expect.OK(n.tb, err)
	before := len(n.output.String())
	cmd, exited := exec.Command(binary, "-c", n.configFile), make(chan struct{})
	cmd.Stdout, cmd.Stderr = &n.output, &n.output
	expect.OK(n.tb, cmd.Start())
	n.cmd, n.exited = cmd, exited
	go func() {
		_ = cmd.Wait() // its output says why
		close(exited)
	}()
	Eventually(n.tb, "NATS is ready", func() bool {
		select {
		case <-exited:
			n.tb.Fatalf("NATS has exited: %v", cmd.ProcessState)
		default:
		}
		return strings.Contains(n.output.String()[before:], "Server is ready")
	})
}

// Stop shuts the server down in good order.
func (n *NATS) Stop() { n.end(syscall.SIGINT) }

// Kill is kill -9.
func (n *NATS) Kill() { n.end(syscall.SIGKILL) }

func (n *NATS) end(sig syscall.Signal) {
	if n.cmd != nil {
		_ = n.cmd.Process.Signal(sig) // it may have gone
		<-n.exited
	}
}

// PID returns the id of the server's latest process.
func (n *NATS) PID() int { return n.cmd.Process.Pid }

// Connect returns a connection of the test's own, which follows the server across restarts.
func (n *NATS) Connect(options ...nats.Option) *nats.Conn {
	n.tb.Helper()
	always := []nats.Option{nats.MaxReconnects(-1), nats.ReconnectWait(50 * time.Millisecond), nats.Timeout(Patience)}
	nc, err := nats.Connect(n.URL, append(always, options...)...)
	expect.OK(n.tb, err)
	n.tb.Cleanup(nc.Close)
	return nc
}

// Join makes the daemon's next start that of a fleet's node. The URL may be a [Proxy]'s.
func (d *Daemon) Join(node, url string) *Daemon {
	d.Env = append(d.Env, "ACPD_NODE="+node, "ACPD_FLEET_URL="+url)
	return d
}
