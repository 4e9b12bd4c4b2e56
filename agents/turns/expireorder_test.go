package turns

import (
	"errors"
	"path/filepath"
	"testing"
	"time"

	"github.com/acpd/acpd/events/store"
)

func TestASessionExpiresOnlyAfterItsRuns(t *testing.T) {
	db, err := store.Open(filepath.Join(t.TempDir(), "acpd.db"))
	if err != nil {
		t.Fatal(err)
	}
	defer db.Close()
	session, run := []byte("session"), []byte("run")
	err = db.Update(func(tx store.Tx) error {
		err := errors.Join(
			tx.Put(store.Sessions, session, sessionRecord{}), tx.Put(store.Runs, run, runRecord{}),
			tx.Put(store.SessionRuns, childKey(string(session), run), true))
		if expireSession(tx, session, time.Now()) != nil {
			t.Error("the session expires while its run is there")
		}
		// The deletion of a damaged run cannot find its key among the session's.
		err = errors.Join(err, tx.Delete(store.Runs, run))
		if expireSession(tx, session, time.Now()) == nil {
			t.Error("the session outlives its run")
		}
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
}
