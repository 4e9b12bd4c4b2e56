//go:build linux

package agent

import (
	"errors"
	"fmt"
	"net/http"
	"os"
	"slices"
	"strings"
	"sync"
	"syscall"

	"github.com/acpd/acpd/cmd/acpd-torture/internal/ledger"
	"github.com/acpd/acpd/cmd/acpd-torture/internal/model"
)

// callsAtOnce is how many calls an agent has in flight.
const callsAtOnce = 2

// shim is the process that has started this one, unless that has died already.
var shim = os.Getppid()

// callModel carries out those of some orders that no earlier attempt has begun.
func (l *attempt) callModel(orders []model.Order) {
	if len(orders) == 0 {
		return
	}
	l.lookForKey("its environment", strings.Join(os.Environ(), "\n"))
	entries, err := ledger.Read(l.ledgers, os.Getenv(IDVariable))
	if err != nil {
		panic(err)
	}
	queue := make(chan model.Order, len(orders))
	for _, o := range orders {
		if !slices.ContainsFunc(entries, func(e ledger.Entry) bool { return e.Kind == ledger.Calling && e.N == uint64(o.Number) }) {
			queue <- o
		}
	}
	close(queue)
	var callers sync.WaitGroup
	for range callsAtOnce {
		callers.Go(func() {
			for o := range queue {
				l.call(o)
			}
		})
	}
	callers.Wait()
}

func (l *attempt) call(o model.Order) {
	if os.Getppid() != shim {
		linger() // the gateway's port goes with the shim, and may become another program's
	}
	o.AgentID = os.Getenv(IDVariable)
	l.Note(ledger.Entry{Kind: ledger.Calling, N: uint64(o.Number)})
	reply, err := model.Call(o)
	l.lookForKey("a reply", reply.Text)
	if err == nil && (reply.Status == http.StatusOK || reply.Status == model.RefusalStatus) {
		l.Note(ledger.Entry{Kind: ledger.Called, N: uint64(o.Number)})
	} else {
		l.Note(ledger.Entry{Kind: ledger.Failed, N: uint64(o.Number), Text: fmt.Sprintf("%v, after the status %d and %.300q", err, reply.Status, reply.Text)})
	}
	fmt.Fprintf(os.Stderr, "%q\n", reply.Text) // so that the log has whatever a gateway lets through
	if errors.Is(err, syscall.ECONNREFUSED) {
		linger() // the shim died before this process could tell which it was
	}
}

func (l *attempt) lookForKey(place, text string) {
	if strings.Contains(text, model.Key) {
		l.Note(ledger.Entry{Kind: ledger.SawKey, Text: place})
	}
}
