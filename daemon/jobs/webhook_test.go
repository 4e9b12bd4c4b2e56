package jobs

import (
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
	"testing"
	"testing/synctest"
	"time"

	"github.com/acpd/acpd/config"
)

const secret = "0123456789abcdef"

// withHook returns a rig, and a function that posts to its webhook with a bearer token and returns the status.
func withHook(t *testing.T) (*rig, func(token string, body io.Reader) int) {
	job := hooked()
	job.SecretFile = filepath.Join(t.TempDir(), "secret")
	must(t, os.WriteFile(job.SecretFile, []byte(secret), 0o600))
	r := newRig(t, "2027-01-01 00:00:00").start(job)
	mux := http.NewServeMux()
	r.Register(mux)
	return r, func(token string, body io.Reader) int {
		request := httptest.NewRequest(http.MethodPost, "/hooks/job", body)
		request.Header.Set("Authorization", "Bearer "+token)
		request.Header.Set("Idempotency-Key", "same")
		response := httptest.NewRecorder()
		mux.ServeHTTP(response, request)
		return response.Code
	}
}

// This test is not parallel, since the limit is that of the whole process.
func TestALackOfDescriptorsIsNotAWrongSignature(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		_, post := withHook(t)
		var limit syscall.Rlimit
		must(t, syscall.Getrlimit(syscall.RLIMIT_NOFILE, &limit))
		must(t, syscall.Setrlimit(syscall.RLIMIT_NOFILE, &syscall.Rlimit{Cur: 0, Max: limit.Max}))
		status := post(secret, nil)
		must(t, syscall.Setrlimit(syscall.RLIMIT_NOFILE, &limit))
		equal(t, "the status without descriptors", status, http.StatusServiceUnavailable)
		equal(t, "the status of the repeat", post(secret, nil), http.StatusAccepted)
	})
}

func TestOnlySignedRequestsCountTowardsTheRate(t *testing.T) {
	simulate(t, func(t *testing.T) {
		r, post := withHook(t)
		for range 2 * deliveryBurst {
			equal(t, "a stranger's status", post("wrong", nil), http.StatusUnauthorized)
		}
		for range deliveryBurst {
			equal(t, "a status within the burst", post(secret, nil), http.StatusAccepted)
		}
		must(t, r.Set([]config.Job{r.job("job").Job})) // a reload gives no new burst
		equal(t, "the status after it", post(secret, nil), http.StatusTooManyRequests)
		pass(time.Second / deliveriesPerSecond)
		equal(t, "the status after a pause", post(secret, nil), http.StatusAccepted)
		r.expect("01-01 00:00 started")
	})
}

func TestStalledUploadsHoldUpOnlyLargeBodies(t *testing.T) {
	simulate(t, func(t *testing.T) {
		_, post := withHook(t)
		large := strings.Repeat(" ", smallBody+1)
		stalled, end := io.Pipe()
		var uploads sync.WaitGroup
		for range maxLargeUploads {
			uploads.Go(func() { post("wrong", io.MultiReader(strings.NewReader(large), stalled)) })
		}
		pass(time.Second)
		equal(t, "a small body's status", post(secret, strings.NewReader(large[1:])), http.StatusAccepted)
		equal(t, "a large body's status", post(secret, strings.NewReader(large)), http.StatusServiceUnavailable)
		end.Close()
		uploads.Wait()
		equal(t, "its status afterwards", post(secret, strings.NewReader(large)), http.StatusAccepted)
	})
}

func TestABodyMustBeUTF8UnlessItIsARepeat(t *testing.T) {
	simulate(t, func(t *testing.T) {
		r, post := withHook(t)
		const latin1 = "\"caf\xe9\""
		equal(t, "the status of Latin-1", post(secret, strings.NewReader(latin1)), http.StatusBadRequest)
		equal(t, "its status in a form", post(secret, strings.NewReader("payload=%22caf%E9%22")), http.StatusBadRequest)
		r.expect()
		for _, body := range []string{`"café"`, `"other"`, "not JSON", latin1} {
			equal(t, "the status of "+body, post(secret, strings.NewReader(body)), http.StatusAccepted)
		}
		r.expect("01-01 00:00 started")
	})
}
