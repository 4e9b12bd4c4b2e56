package apitest

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/coder/websocket"

	"github.com/acpd/acpd/cmd/internal/expect"
	"github.com/acpd/acpd/config/wire"
)

func TestASignInLinkWorksOnceWithTheCallersRights(t *testing.T) {
	d, owner := begin(t)
	token := owner.token(obj{"name": "watcher", "role": "viewer"})
	out, err := d.Command("dashboard", "--token", token).Output()
	expect.OK(t, err)
	page, code, _ := strings.Cut(strings.TrimSpace(string(out)), "#code=")
	expect.Equal(t, "page", page, d.HTTP("/"))
	omits(t, "the link", string(out), token)
	dial(t, d, "").refused("unauthenticated", "authenticate", obj{"token": code})

	p := dial(t, d, "")
	me := result[wire.Identity](p, "authenticate", obj{"code": code})
	expect.Equal(t, "identity", fmt.Sprint(me.Name, " ", me.Role), "watcher viewer")
	p.refused("forbidden", "start", obj{"profile": "brief"})
	dial(t, d, "").refused("unauthenticated", "authenticate", obj{"code": code})
	unused := result[wire.SignInCode](p, "signin.create", nil)
	expect.Equal(t, "expires within a minute", time.Until(unused.ExpiresAt) <= time.Minute, true)
	trail := string(owner.ok("audit.list", obj{"caller": "watcher"}))
	mentions(t, trail, `"signin.create"`)
	mentions(t, trail, `"authenticate"`)

	// The token that it gave outlives the daemon, but not the token that it came from.
	d.Crash()
	dial(t, d, "").refused("unauthenticated", "authenticate", obj{"code": unused.Code})
	p = dial(t, d, me.Token)
	expect.Equal(t, "whoami repeats the token", result[wire.Identity](p, "whoami", nil).Token, "")
	last := result[wire.SignInCode](p, "signin.create", nil)
	dial(t, d, d.Token).token(obj{"name": "watcher", "role": "owner", "replace": true})
	p.closed(websocket.StatusPolicyViolation, "revoked")
	dial(t, d, "").refused("unauthenticated", "authenticate", obj{"code": last.Code})
	d.Crash()
	dial(t, d, "").refused("unauthenticated", "authenticate", obj{"token": me.Token})

	stored, err := os.ReadFile(filepath.Join(d.DataDir, "acpd.db"))
	expect.OK(t, err)
	omits(t, "the database or the log", string(stored)+d.Output(), me.Token, code)
}
