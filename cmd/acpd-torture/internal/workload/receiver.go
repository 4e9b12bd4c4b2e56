//go:build linux

package workload

import (
	"context"
	"encoding/json"
	"io"
	"net"
	"net/http"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/acpd/acpd/cmd/acpd-torture/internal/api"
	"github.com/acpd/acpd/cmd/acpd-torture/internal/history"
)

// maxFailuresInARow is fewer than make the daemon try a later message out of order.
const maxFailuresInARow = 2

// A receiver is the server of one notifier. It fails now and then, until it is calm.
type receiver struct {
	*Workload
	secret  api.Secret
	url     string
	server  *http.Server
	serving sync.WaitGroup
	calm    atomic.Bool

	// guard is for the fields below it.
	guard    sync.Mutex
	notifier history.Notifier
	choices  chooser
	failures int
}

// connectionKey finds the number of a request's connection in its context.
type connectionKey struct{}

func (m *Workload) newReceiver(name string, on []string, secret api.Secret) (*receiver, error) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return nil, err
	}
	r := &receiver{
		Workload: m, secret: secret, url: "http://" + listener.Addr().String(),
		notifier: history.Notifier{Name: name, On: on}, choices: m.chooserFor("receiver " + name),
	}
	var accepted uint64
	r.server = &http.Server{Handler: r, ConnContext: func(ctx context.Context, _ net.Conn) context.Context {
		accepted++
		return context.WithValue(ctx, connectionKey{}, accepted)
	}}
	r.serving.Go(func() { _ = r.server.Serve(listener) }) // until it is closed
	return r, nil
}

func (r *receiver) close() {
	r.server.Close()
	r.serving.Wait()
}

func (r *receiver) ServeHTTP(w http.ResponseWriter, request *http.Request) {
	body, err := io.ReadAll(request.Body)
	if err != nil {
		return // its daemon was killed as it sent this
	}
	arrival := history.Post{At: time.Now(), Connection: request.Context().Value(connectionKey{}).(uint64)}
	signatures := strings.Fields(request.Header.Get("Webhook-Signature"))
	arrival.Signed = json.Unmarshal(body, &arrival.Notification) == nil && arrival.ID == request.Header.Get("Webhook-Id") &&
		slices.Contains(signatures, r.secret.StandardSignature(arrival.ID, request.Header.Get("Webhook-Timestamp"), body))

	status, delay := r.note(arrival)
	sleep(request.Context(), delay) // so that kills cut some tries short
	if status == noAnswer {
		panic(http.ErrAbortHandler)
	}
	w.WriteHeader(status)
}

// noAnswer stands for a status when the receiver hangs up.
const noAnswer = 0

// note records an arrival, and chooses its answer.
func (r *receiver) note(arrival history.Post) (status int, delay time.Duration) {
	r.guard.Lock()
	defer r.guard.Unlock()
	arrival.Taken = r.calm.Load() || r.failures == maxFailuresInARow || !r.choices.oneIn(5)
	r.notifier.Arrivals = append(r.notifier.Arrivals, arrival)
	if !arrival.Taken {
		r.failures++
		r.count(notificationFailed)
		failures := []int{noAnswer, http.StatusNotFound, http.StatusTooManyRequests, http.StatusInternalServerError, http.StatusServiceUnavailable}
		return failures[r.choices.IntN(len(failures))], 0
	}
	r.failures = 0
	r.count(notificationTaken(arrival.Type))
	if !r.calm.Load() {
		delay = r.choices.upTo(60 * time.Millisecond)
	}
	return http.StatusNoContent, delay
}

// known returns the notifier with all that has arrived so far.
func (r *receiver) known() history.Notifier {
	r.guard.Lock()
	defer r.guard.Unlock()
	return r.notifier
}
