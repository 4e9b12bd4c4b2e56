package apitest

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/acpd/acpd/cmd/internal/fakeagent"
	"github.com/acpd/acpd/cmd/internal/harness"
)

func TestMain(m *testing.M) {
	fakeagent.RunIfAsked()
	os.Exit(harness.Main(m))
}

// obj is a JSON object.
type obj = map[string]any

const profiles = `
profiles:
  - {name: idle, command: "echo up; exec sleep 600"}
  - {name: brief, command: "echo done"}
  - {name: guarded, command: "exec sleep 600", requires: [agent:exec]}
`

// begin makes the test parallel, and gives it a daemon and the owner's connection.
func begin(t *testing.T) (*harness.Daemon, *peer) {
	t.Helper()
	t.Parallel()
	d := harness.Start(t, profiles)
	return d, dial(t, d, d.Token)
}

func mentions(t *testing.T, text any, want string) {
	t.Helper()
	if !strings.Contains(fmt.Sprint(text), want) {
		t.Errorf("%q is missing from %.500q", want, fmt.Sprint(text))
	}
}

func omits(t *testing.T, where, text string, secrets ...string) {
	t.Helper()
	for _, secret := range secrets {
		if i := strings.Index(text, secret); i >= 0 {
			t.Errorf("%s gives away %q: %.300q", where, secret, text[max(0, i-150):])
		}
	}
}
