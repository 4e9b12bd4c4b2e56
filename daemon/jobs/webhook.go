package jobs

import (
	"bytes"
	"context"
	"crypto/rand"
	"errors"
	"io"
	"net/http"
	"net/url"
	"slices"

	"github.com/acpd/acpd/config/jobtemplate"
	"github.com/acpd/acpd/config/jsonenc"
	"github.com/acpd/acpd/config/osfile"
	"github.com/acpd/acpd/config/wire"
	"github.com/acpd/acpd/rpc"
)

const (
	hooksPath = "/hooks/"
	// These bound the signed requests for each job.
	deliveriesPerSecond = 10
	deliveryBurst       = 100
	// A signature cannot be checked until its body is in memory, so only maxLargeUploads
	// bodies of more than smallBody are read at a time.
	smallBody       = 64 << 10
	maxLargeUploads = 64
)

var (
	// errUnauthenticated is the same whatever is wrong, so that it does not tell which hooks exist.
	errUnauthenticated = wire.Errorf(wire.CodeUnauthenticated, "there is no such hook, or the request's signature is missing, wrong or over five minutes old: "+
		`send a Standard Webhooks signature, X-Hub-Signature-256 or "Authorization: Bearer SECRET"`)
	errTooLarge = wire.Errorf(wire.CodeLimitExceeded, "%v", jobtemplate.ErrBodyTooLarge)
)

// Register adds the path of the webhooks to mux.
func (s *Service) Register(mux *http.ServeMux) {
	mux.HandleFunc("POST "+hooksPath+"{name}", s.serveHook)
}

func (s *Service) serveHook(w http.ResponseWriter, r *http.Request) {
	j, body, err := s.authenticate(r)
	if err != nil {
		refuse(w, err)
		return
	}
	if !j.deliveries.Allow() {
		refuse(w, wire.Errorf(wire.CodeLimitExceeded, "a hook takes %d requests at once, and then %d a second: try again later", deliveryBurst, deliveriesPerSecond))
		return
	}
	if r.Header.Get(gitHubEvent) == "ping" {
		ping := result{Firing: wire.Firing{Job: j.Name, Profile: j.Profile, Time: s.now(), Trigger: wire.TriggerWebhook, Node: s.options.Node}}
		writeResult(w, ping.with(wire.FiringSkipped, "a ping fires nothing"))
		return
	}
	delivered, err := s.deliver(r.Context(), j.Name, delivery{ID: deliveryID(r.Header), Body: withoutForm(body)})
	if err != nil {
		refuse(w, err)
		return
	}
	writeResult(w, delivered)
}

// authenticate returns the job that a request is for, and its body, if it has proved to know the job's secret.
// A request for a hook that does not exist takes the same steps, with a secret that nobody knows.
func (s *Service) authenticate(r *http.Request) (*job, []byte, error) {
	body, release, err := s.readBody(r)
	defer release()
	if err != nil {
		return nil, nil, err
	}
	j := s.job(r.PathValue("name"))
	if j == nil || j.SecretFile == "" {
		_ = verify(rand.Text(), r.Header, body)
		return nil, nil, errUnauthenticated
	}
	secret, err := j.ReadSecret()
	if osfile.OutOfDescriptors(err) { // a sender that is told of a wrong signature does not try again
		return nil, nil, wire.Errorf(wire.CodeUnavailable, "the daemon has too many open files: try again later")
	} else if err == nil {
		err = verify(secret, r.Header, body)
	}
	if err != nil {
		j.refusalLog.Do(func() { s.options.Log.Warn("refused a request for a job's webhook", "job", j.Name, "error", err) })
		return nil, nil, errUnauthenticated
	}
	return j, body, nil
}

// readBody returns a request's body. Even if it fails, release must be called once the body has been checked.
func (s *Service) readBody(r *http.Request) (body []byte, release func(), err error) {
	release = func() {}
	if r.ContentLength > jobtemplate.MaxBody {
		return nil, release, errTooLarge
	}
	signed := slices.ContainsFunc(schemes(), func(s scheme) bool { return r.Header.Get(s.header) != "" })
	if !signed {
		return nil, release, nil // it will be refused, so it gets no room
	}
	var read bytes.Buffer
	_, err = io.CopyN(&read, r.Body, smallBody+1)
	if err == nil {
		waiting, cancel := context.WithTimeout(r.Context(), rpc.AuthenticateTimeout)
		defer cancel()
		select {
		case s.largeUploads <- struct{}{}:
			release = func() { <-s.largeUploads }
		case <-waiting.Done():
			return nil, release, wire.Errorf(wire.CodeUnavailable, "too many large bodies are arriving: try again later")
		}
		_, err = io.CopyN(&read, r.Body, jobtemplate.MaxBody-smallBody)
	}
	switch {
	case err == nil:
		return nil, release, errTooLarge
	case !errors.Is(err, io.EOF):
		return nil, release, wire.Errorf(wire.CodeInvalidRequest, "the body did not arrive whole within %v", rpc.AuthenticateTimeout)
	}
	return read.Bytes(), release, nil
}

// withoutForm returns the JSON in a body. GitHub's default is to send that as the one field of a form.
func withoutForm(body []byte) []byte {
	if field, isForm := bytes.CutPrefix(body, []byte("payload=")); isForm {
		if payload, err := url.QueryUnescape(string(field)); err == nil {
			return []byte(payload)
		}
	}
	return body
}

func writeResult(w http.ResponseWriter, r result) {
	encoded, _ := jsonenc.Marshal(r.Firing) // plain data
	switch {
	case r.Outcome == wire.FiringStarted:
		rpc.WriteJSON(w, http.StatusAccepted, encoded)
	case r.Outcome == wire.FiringSkipped:
		rpc.WriteJSON(w, http.StatusOK, encoded)
	case r.Unfit:
		rpc.WriteError(w, http.StatusUnprocessableEntity, wire.Errorf(wire.CodeInvalidParams, "%s", r.Detail))
	default:
		refuse(w, wire.Errorf(wire.CodeStartFailed, "%s", r.Detail))
	}
}

func refuse(w http.ResponseWriter, err error) {
	status := rpc.Status(err)
	if errors.Is(err, errTooLarge) {
		status = http.StatusRequestEntityTooLarge
	}
	if status == http.StatusTooManyRequests || status == http.StatusServiceUnavailable {
		w.Header().Set("Retry-After", "5")
	}
	rpc.WriteError(w, status, err)
}
