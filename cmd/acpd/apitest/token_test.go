package apitest

import (
	"io/fs"
	"net/http"
	"os"
	"path/filepath"
	"testing"

	"github.com/coder/websocket"

	"github.com/acpd/acpd/cmd/internal/expect"
	"github.com/acpd/acpd/config/wire"
)

var whoami = request(1, "whoami", nil)

func TestAuthenticate(t *testing.T) {
	d, owner := begin(t)
	token := owner.token(obj{"name": "page", "role": "viewer"})
	p := dial(t, d, "")
	p.refused("unauthenticated", "authenticate", obj{"token": "wrong"})
	p.refused("unauthenticated", "authenticate", nil)
	p.refused("unauthenticated", "whoami", nil)

	// A call right behind it, sent without waiting, has the token.
	p.send(request(-1, "authenticate", obj{"token": token}))
	p.send(request(-2, "list", nil))
	expect.Equal(t, "replies", summary(t, p.read())+" "+summary(t, p.read()), "-1:ok -2:ok")
	p.refused("conflict", "authenticate", obj{"token": d.Token})
	expect.Equal(t, "name", result[wire.Identity](p, "whoami", nil).Name, "page")

	owner.ok("token.revoke", obj{"name": "page"})
	p.closed(websocket.StatusPolicyViolation, "revoked")
}

func TestEndingATokenClosesItsConnections(t *testing.T) {
	d, owner := begin(t)
	agent := obj{"agent_id": owner.start(obj{"profile": "idle"})}
	for name, end := range map[string]func(name string){
		"revoked":  func(name string) { owner.ok("token.revoke", obj{"name": name}) },
		"replaced": func(name string) { owner.token(obj{"name": name, "role": "viewer", "replace": true}) },
	} {
		token := owner.token(obj{"name": name, "role": "viewer"})
		idle, busy := dial(t, d, token), dial(t, d, token)
		busy.send(request(-1, "wait", agent))
		busy.ok("subscribe", obj{"types": []string{"StateChange"}})
		end(name)
		idle.closed(websocket.StatusPolicyViolation, "revoked")
		busy.closed(websocket.StatusPolicyViolation, "revoked")
		post(t, d, token, whoami).is(t, http.StatusUnauthorized, "unauthenticated")
	}
}

func TestExpiryClosesConnections(t *testing.T) {
	d, owner := begin(t)
	agent := obj{"agent_id": owner.start(obj{"profile": "idle"})}
	token := owner.token(obj{"name": "short", "role": "viewer", "expires_in": "5s"})
	p := dial(t, d, token)
	post(t, d, token, request(1, "wait", agent)).is(t, http.StatusUnauthorized, "unauthenticated")
	p.closed(websocket.StatusPolicyViolation, "expired")
	d.Crash()
	mentions(t, post(t, d, token, whoami).is(t, http.StatusUnauthorized, "unauthenticated").Error, "expired")
}

func TestAnAdminCanRotateTheirOwnToken(t *testing.T) {
	d, owner := begin(t)
	params := obj{"name": "admin", "role": "owner", "replace": true}
	token := owner.token(params)
	for range 20 {
		p := dial(t, d, token)
		token = p.token(params)
		p.closed(websocket.StatusPolicyViolation, "revoked")
		token = decode[wire.NewToken](t, post(t, d, token, request(1, "token.create", params)).is(t, http.StatusOK, "ok").Result).Token
	}
	post(t, d, token, request(1, "token.revoke", obj{"name": "admin"})).is(t, http.StatusOK, "ok")
	post(t, d, token, whoami).is(t, http.StatusUnauthorized, "unauthenticated")
}

func TestAUsedNameNeedsReplace(t *testing.T) {
	d, owner := begin(t)
	params := obj{"name": "ci", "role": "service"}
	agent := obj{"agent_id": dial(t, d, owner.token(params)).start(obj{"profile": "brief"})}
	owner.refused("conflict", "token.create", params)
	owner.ok("token.revoke", obj{"name": "ci"})
	d.Crash()
	owner = dial(t, d, d.Token)
	mentions(t, owner.refused("conflict", "token.create", params), "replace")
	params["replace"] = true
	dial(t, d, owner.token(params)).ok("inspect", agent)

	mentions(t, owner.refused("conflict", "token.create", obj{"name": "owner", "role": "guest", "replace": true}), "owner.token")
	owner.refused("conflict", "token.revoke", obj{"name": "owner"})
}

func TestTokensSurviveACrashAndAreStoredHashed(t *testing.T) {
	d, owner := begin(t)
	kept := owner.token(obj{"name": "kept", "role": "service", "profiles": []string{}, "tools": []string{"read"}, "expires_in": "1h"})
	gone := owner.token(obj{"name": "gone", "role": "service"})
	owner.ok("token.revoke", obj{"name": "gone"})
	before, ownerToken := result[wire.TokenList](owner, "token.list", nil).Tokens, d.Token

	d.Crash()
	owner = dial(t, d, ownerToken)
	first := result[wire.TokenList](owner, "token.list", obj{"limit": 1})
	second := result[wire.TokenList](owner, "token.list", obj{"limit": 1, "cursor": first.NextCursor})
	expect.Equal(t, "tokens", append(first.Tokens, second.Tokens...), before)
	expect.Equal(t, "names and next_cursor", []string{before[0].Name, before[1].Name, second.NextCursor}, []string{"kept", "owner", ""})
	dial(t, d, kept).refused("not_found", "start", obj{"profile": "brief"}) // none has not become all
	post(t, d, gone, whoami).is(t, http.StatusUnauthorized, "unauthenticated")

	modes := map[string]fs.FileMode{}
	expect.OK(t, filepath.Walk(d.DataDir, func(path string, info fs.FileInfo, err error) error {
		if err != nil {
			return err
		}
		if modes[info.Name()] = info.Mode().Perm(); info.Mode().IsRegular() && info.Name() != "owner.token" {
			data, err := os.ReadFile(path)
			omits(t, path, string(data), kept, gone, ownerToken)
			return err
		}
		return nil
	}))
	expect.Equal(t, "modes", []fs.FileMode{modes["data"], modes["acpd.db"], modes["owner.token"]}, []fs.FileMode{0o700, 0o600, 0o600})
}
