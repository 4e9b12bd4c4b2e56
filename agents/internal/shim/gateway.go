package shim

import (
	"encoding/json"
	"errors"
	"fmt"
	"hash/crc32"
	"os"
	"sync"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"github.com/acpd/acpd/agents/internal/gateway/control"
)

const (
	// A gateway is started no more often than gatewayInterval.
	gatewayInterval = 250 * time.Millisecond
	// gatewayExitTimeout is how long it has to record its last calls, once the agent has gone.
	gatewayExitTimeout = 3 * time.Second
)

// A gateway keeps the attempt's gateway process alive, and passes orders to it.
//
// That process stays in the shim's process session, which the agent's cannot
// enter. This is how the tree tells it from them.
type gateway struct {
	launch   GatewayLaunch
	listener int
	attempt  int
	// binary is what the daemon's binary was when the shim began.
	binary   binaryID
	statuses *statusStore
	// stateChanged wakes the supervisor.
	stateChanged chan<- struct{}

	// These belong to the supervisor's goroutine.
	pid       int // 0 while there is no process
	conn      *os.File
	startedAt time.Time
	killAt    time.Time     // zero until the agent has gone
	cpuTime   time.Duration // of the processes that have ended
	// overwritten is set once the daemon's binary has been found changed.
	overwritten bool
	// ordered wakes the goroutine that sends orders to the current process.
	ordered chan struct{}

	mu    sync.Mutex
	order control.Order
	state control.State // as last received
}

func newGateway(launch Launch, listener int, statuses *statusStore, stateChanged chan<- struct{}) *gateway {
	share := launch.Gateway.Share
	statuses.update(func(st *Status) { st.Gateway = GatewayStatus{Share: share, Claimed: share} })
	return &gateway{
		launch: *launch.Gateway, listener: listener, attempt: launch.Attempt, statuses: statuses, stateChanged: stateChanged,
		binary: identifyDaemonBinary(), order: control.Order{Number: 1, Share: share},
	}
}

// start starts a process. Connections wait on the listener until it is ready.
func (g *gateway) start() error {
	g.startedAt = time.Now()
	if identifyDaemonBinary() != g.binary {
		g.overwritten = true
		return errors.New("the daemon's binary has been overwritten")
	}
	ends, err := unix.Socketpair(unix.AF_UNIX, unix.SOCK_STREAM|unix.SOCK_CLOEXEC|unix.SOCK_NONBLOCK, 0)
	if err != nil {
		return fmt.Errorf("cannot connect to a gateway: %w", err)
	}
	defer unix.Close(ends[1])
	conn := os.NewFile(uintptr(ends[0]), "gateway")
	files := []uintptr{uintptr(ends[1]), uintptr(unix.Stderr), uintptr(unix.Stderr), control.ListenerFD: uintptr(g.listener), daemonBinaryFD}
	argv := append([]string{control.ProcessName}, os.Args[1:]...)
	pid, err := syscall.ForkExec(descriptorPath(len(files)-1), argv, &syscall.ProcAttr{Env: g.launch.Env, Files: files})
	if err != nil {
		conn.Close()
		return fmt.Errorf("cannot start a gateway: %w", err)
	}
	g.pid, g.conn, g.ordered = pid, conn, make(chan struct{}, 1)
	// Both end when hangUp is called.
	go g.sendOrders(conn, g.ordered)
	go g.receiveStates(conn)
	return nil
}

// A binaryID tells one build from another. Linux refuses to write to a file that is being executed, so
// the daemon's binary can change in place only at a moment when no daemon and no gateway runs from it.
type binaryID struct {
	size int64
	// firstPage is a checksum of the part that holds Go's build ID. It is 0 for a file that may not be read.
	firstPage uint32
}

func identifyDaemonBinary() binaryID {
	var stat unix.Stat_t
	_ = unix.Fstat(daemonBinaryFD, &stat) // cannot fail for an open descriptor
	page := make([]byte, 4096)
	n, _ := unix.Pread(daemonBinaryFD, page, 0)
	return binaryID{size: stat.Size, firstPage: crc32.ChecksumIEEE(page[:max(n, 0)])}
}

func (g *gateway) sendOrders(conn *os.File, ordered <-chan struct{}) {
	encoder := json.NewEncoder(conn)
	order, _ := g.latest()
	_ = encoder.Encode(control.Start{Attempt: g.attempt, Options: g.launch.Options, Order: order}) // its death is seen when it is reaped
	for range ordered {
		order, _ = g.latest()
		_ = encoder.Encode(order)
	}
}

func (g *gateway) receiveStates(conn *os.File) {
	decoder := json.NewDecoder(conn)
	for {
		var state control.State
		if decoder.Decode(&state) != nil {
			return
		}
		g.mu.Lock()
		g.state = state
		g.publish()
		g.mu.Unlock()
		wake(g.stateChanged)
	}
}

func (g *gateway) latest() (control.Order, control.State) {
	g.mu.Lock()
	defer g.mu.Unlock()
	return g.order, g.state
}

// changeOrder sends a new order, if change makes one.
func (g *gateway) changeOrder(change func(*control.Order)) {
	g.mu.Lock()
	defer g.mu.Unlock()
	old := g.order
	change(&g.order)
	if g.order == old {
		return
	}
	g.order.Number++
	g.publish()
	wake(g.ordered)
}

// publish brings the shim's status up to date. The caller holds mu.
func (g *gateway) publish() {
	g.statuses.update(func(st *Status) {
		claimed := st.Gateway.Claimed // an earlier order may still be in force
		if g.state.Order == g.order.Number {
			claimed = g.state.Committed
		}
		st.Gateway = GatewayStatus{Line: g.state.Line, Share: g.order.Share, Claimed: claimed.Max(g.order.Share), Holding: g.state.Held > 0}
	})
}

// reaped notes that the process has ended.
func (g *gateway) reaped(usage *unix.Rusage) {
	g.hangUp()
	g.pid = 0
	g.cpuTime += cpuTimeOf(usage)
}

func (g *gateway) hangUp() {
	if g.conn != nil {
		g.conn.Close()
		close(g.ordered)
		g.conn, g.ordered = nil, nil
	}
}

// finish asks the process to end, for good.
func (g *gateway) finish() {
	if g.killAt.IsZero() {
		g.killAt = time.Now().Add(gatewayExitTimeout)
		g.hangUp()
	}
}

// restartOrKill starts a process if there is none, or kills one that is late to
// finish. It returns when to call it again, or 0 if only a change calls for that.
func (g *gateway) restartOrKill() time.Duration {
	finishing := !g.killAt.IsZero()
	switch {
	case finishing && g.pid != 0:
		if wait := time.Until(g.killAt); wait > 0 {
			return wait
		}
		_ = unix.Kill(g.pid, unix.SIGKILL) // it has not been reaped, so the pid is its own
	case !finishing && g.pid == 0:
		if wait := gatewayInterval - time.Since(g.startedAt); wait > 0 {
			return wait
		}
		if g.start() != nil {
			return gatewayInterval
		}
	}
	return 0
}

func cpuTimeOf(usage *unix.Rusage) time.Duration {
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}
