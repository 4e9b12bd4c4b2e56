package auth

import (
	"log/slog"
	"path/filepath"
	"testing"
	"testing/synctest"
	"time"

	"github.com/acpd/acpd/config/wire"
	"github.com/acpd/acpd/events"
	"github.com/acpd/acpd/events/store"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func TestSignInsRunOut(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		dir := t.TempDir()
		db := must(store.Open(filepath.Join(dir, "db")))
		defer db.Close()
		journal := must(events.Open(db, dir, slog.New(slog.DiscardHandler)))
		defer journal.Close()
		k := must(Open(journal, filepath.Join(dir, "token")))
		signIn := func(p *Principal, after time.Duration) (string, error) {
			code := must(k.NewCode(p, nil))
			time.Sleep(after)
			return k.Redeem(code.Code, func(*Principal) *wire.AuditRecord { return nil })
		}
		owner := must(k.Lookup(OwnerName))
		if _, err := signIn(owner, time.Minute+time.Second); wire.CodeOf(err) != wire.CodeUnauthenticated {
			t.Errorf("a code older than a minute gave %v", err)
		}

		first := must(signIn(owner, 59*time.Second))
		time.Sleep(11 * time.Hour)
		second := must(signIn(must(k.Authenticate(first)), 0))
		must(k.Authenticate(second))
		time.Sleep(time.Hour + time.Second)
		for _, token := range []string{first, second} {
			if _, err := k.Authenticate(token); wire.CodeOf(err) != wire.CodeUnauthenticated {
				t.Errorf("twelve hours after the first sign-in, a token gave %v", err)
			}
		}

		oldest := must(signIn(owner, time.Second))
		for range maxSignIns {
			must(signIn(owner, time.Second))
		}
		if _, err := k.Authenticate(oldest); err == nil || len(k.signIns) != maxSignIns {
			t.Errorf("%d sign-ins are kept, and the oldest gave %v", len(k.signIns), err)
		}
	})
}
