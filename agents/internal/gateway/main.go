// Package gateway is the process through which one attempt of an agent calls its
// providers and, from a sandbox, reaches the network. It is the daemon's own, not a public API.
//
// A gateway is the daemon's binary, executed by the attempt's shim, which keeps its
// listening socket and starts another if it dies. It needs nothing from the daemon, so the
// daemon's death does not touch a stream. It ends when the shim hangs up.
//
// Package proxy forwards the calls and reads their usage. This package decides when a call
// may be sent (meter.go), and has package calllog record it. Package control has the messages
// between a gateway and its shim. Package egress is a sandbox's HTTP proxy, whose refusals go in the
// same log (refusals.go). The meter's lock is held for each write to the log, and is taken after that of refusals.
package gateway

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"os"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"github.com/acpd/acpd/agents/internal/gateway/calllog"
	"github.com/acpd/acpd/agents/internal/gateway/control"
	"github.com/acpd/acpd/agents/internal/gateway/egress"
	"github.com/acpd/acpd/agents/internal/gateway/proxy"
)

const (
	// drainTimeout is how long the calls of an agent that has gone have to be recorded.
	drainTimeout  = 2 * time.Second
	headerTimeout = time.Minute
	// maxHeaderBytes bounds the header of a request.
	maxHeaderBytes = 64 << 10
)

// Options say what a gateway serves.
type Options struct {
	Models proxy.Options `json:"models"`
	// Egress is set only for a sandbox with a network of its own. No other gateway is an HTTP proxy.
	Egress *egress.Options `json:"egress,omitempty"`
}

// init turns the process into a gateway, and never returns, if a shim has started it as one.
func init() {
	if len(os.Args) == 0 || os.Args[0] != control.ProcessName {
		return
	}
	// During init this goroutine is tied to its thread, so the work is left to another.
	go func() {
		if err := gatewayMain(); err != nil {
			fmt.Fprintln(os.Stderr, "gateway:", err)
			syscall.Exit(1)
		}
		syscall.Exit(0)
	}()
	select {}
}

// gatewayMain is all that a gateway does. Its working directory is the one that holds the agent's log.
func gatewayMain() error {
	_ = os.WriteFile("/proc/self/comm", []byte(control.ProcessName), 0) // only for ps
	shim, err := net.FileConn(os.Stdin)
	if err != nil {
		return err
	}
	listener, err := net.FileListener(os.NewFile(control.ListenerFD, "listener"))
	if err != nil {
		return err
	}
	orders := json.NewDecoder(shim)
	var start control.Start
	if err := orders.Decode(&start); err != nil {
		return nil //nolint:nilerr // the agent has ended already
	}
	var options Options
	if err := json.Unmarshal(start.Options, &options); err != nil {
		return fmt.Errorf("read the options: %w", err)
	}
	calls, err := calllog.OpenWriter(".", start.Attempt)
	if err != nil {
		return fmt.Errorf("open the call log: %w", err)
	}
	// If the shim has died already, the daemon may have found the log without a writer, and read it for the last time.
	if shimHasHungUp() {
		return calls.Close()
	}

	m := newMeter(calls, start.Order)
	refused := newRefusals(m.recordRefusal)
	handler := proxy.New(options.Models, m)
	if options.Egress != nil {
		outward, err := egress.New(*options.Egress, listener, handler, refused.add)
		if err != nil {
			return fmt.Errorf("read the sandbox's network: %w", err)
		}
		handler, listener = outward, outward.Listener()
	}
	// An agent could fill the disk with complaints about its requests, so those are not logged.
	server := &http.Server{Handler: handler, ReadHeaderTimeout: headerTimeout, MaxHeaderBytes: maxHeaderBytes, ErrorLog: log.New(io.Discard, "", 0)}
	go sendStates(shim, m) // until the process ends
	hungUp := make(chan struct{})
	go func() {
		defer close(hungUp)
		followOrders(orders, m)
	}()
	failed := make(chan error, 1)
	go func() { failed <- server.Serve(listener) }()
	select {
	case err := <-failed:
		return err
	case <-hungUp:
	}
	drain(server, m)
	refused.flush()
	return m.close()
}

func shimHasHungUp() bool {
	ready, err := unix.Poll([]unix.PollFd{{Fd: int32(unix.Stdin), Events: unix.POLLRDHUP}}, 0)
	return ready > 0 && err == nil
}

func sendStates(shim io.Writer, m *meter) {
	encoder := json.NewEncoder(shim)
	for encoder.Encode(m.state()) == nil {
		<-m.stateChanged
	}
}

// followOrders returns when the shim has hung up, and holds every later call.
func followOrders(orders *json.Decoder, m *meter) {
	for {
		var order control.Order
		if orders.Decode(&order) != nil {
			m.obey(control.Order{Hold: true})
			return
		}
		m.obey(order)
	}
}

// drain waits for the calls in flight. Those that outlast it are charged their estimates.
func drain(server *http.Server, m *meter) {
	if m.state().InFlight == 0 {
		return
	}
	ctx, cancel := context.WithTimeout(context.Background(), drainTimeout)
	defer cancel()
	_ = server.Shutdown(ctx)
}
