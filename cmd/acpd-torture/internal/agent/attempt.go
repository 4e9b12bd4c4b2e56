//go:build linux

// Package agent has the programs that the daemon is given to supervise. Each
// keeps a ledger.
package agent

import (
	"cmp"
	"fmt"
	"os"
	"os/exec"
	"os/signal"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"time"

	"github.com/acpd/acpd/cmd/acpd-torture/internal/ledger"
)

// IDVariable is where the daemon tells a process whose it is.
const IDVariable = "ACPD_AGENT_ID"

// Roles are the programs that this binary also is, by their first argument. The second is
// the directory of ledgers, and the third is the role's own.
var Roles = map[string]func(ledgers, argument string) error{}

// role adds a program to Roles, and returns its name.
func role(name string, program func(ledgers, argument string) error) string {
	Roles[name] = program
	return name
}

// The roles of the core workload.
var (
	RolePlain    = role("plain-agent", Plain)
	RoleConverse = role("conversing-agent", Converse)
	RoleChild    = role("child", Child)
)

// terminatedCode is the exit code after SIGTERM.
const terminatedCode = 77

// An attempt is one execution of an agent's command.
type attempt struct {
	*ledger.Ledger
	ledgers string
	exiting sync.Once

	mu      sync.Mutex
	printed map[string]uint64 // by stream
}

// begin opens the ledger. From then on SIGTERM is noted as an exit, unless the attempt is stubborn.
func begin(ledgers string, stubborn bool) (*attempt, error) {
	terminated := make(chan os.Signal, 1)
	signal.Notify(terminated, syscall.SIGTERM)
	// An agent that outlives its shim must be ended by the daemon, and not by its next write.
	signal.Ignore(syscall.SIGPIPE)
	book, err := ledger.Open(ledgers, os.Getenv(IDVariable), time.Now().UnixNano())
	if err != nil {
		return nil, err
	}
	l := &attempt{Ledger: book, ledgers: ledgers, printed: map[string]uint64{}}
	l.Note(ledger.Entry{Kind: ledger.Began, N: uint64(os.Getpid())})
	if confined() {
		l.Note(ledger.Entry{Kind: ledger.Confined})
	}
	if !stubborn {
		go func() {
			<-terminated
			l.exit(terminatedCode)
		}()
	}
	return l, nil
}

// confined reports whether this process is in a sandbox. Outside one, process 1 is the scene, which is this program too.
func confined() bool {
	first, _ := os.ReadFile("/proc/1/comm") // a sandbox may hide it
	own, _ := os.ReadFile("/proc/self/comm")
	return os.Getppid() == 1 && string(first) != string(own)
}

func (l *attempt) exit(code int) {
	l.exiting.Do(func() {
		l.Note(ledger.Entry{Kind: ledger.Exiting, N: uint64(code)})
		os.Exit(code)
	})
}

// write prints the pieces of key up to n, between two entries.
func (l *attempt) write(to *os.File, key string, n uint64, text string) {
	l.Note(ledger.Entry{Kind: ledger.Printing, Key: key, N: n})
	if _, err := to.WriteString(text); err != nil {
		linger()
	}
	l.Note(ledger.Entry{Kind: ledger.Printed, Key: key, N: n})
}

// MaxBurst keeps a write of lines under PIPE_BUF, so that no signal cuts a line short.
const MaxBurst = 40

func (l *attempt) print(stream string, count int) {
	l.mu.Lock()
	defer l.mu.Unlock()
	var text strings.Builder
	for range count {
		l.printed[stream]++
		fmt.Fprintln(&text, ledger.Line(l.Attempt, stream, l.printed[stream]))
	}
	to := os.Stdout
	if stream == ledger.Stderr {
		to = os.Stderr
	}
	l.write(to, stream, l.printed[stream], text.String())
}

// fork starts a child that never ends by itself, in a session of its own.
func (l *attempt) fork() error {
	self, err := os.Executable()
	child := exec.Command(self, RoleChild, l.ledgers, strconv.FormatInt(l.Attempt, 10))
	child.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	return cmp.Or(err, child.Start())
}

// Child is the process that an agent forks.
func Child(ledgers, parentLife string) error {
	id, err := strconv.ParseInt(parentLife, 10, 64)
	if err != nil {
		return err
	}
	book, err := ledger.Open(ledgers, os.Getenv(IDVariable), id)
	if err == nil {
		book.Note(ledger.Entry{Kind: ledger.Forked, N: uint64(os.Getpid())})
		linger()
	}
	return err
}

// linger waits to be ended.
func linger() {
	for {
		time.Sleep(time.Hour)
	}
}
