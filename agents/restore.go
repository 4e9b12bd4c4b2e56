package agents

import (
	"crypto/rand"

	"github.com/acpd/acpd/agents/internal/proctree"
	"github.com/acpd/acpd/events/store"
)

// restoreVariable tells the processes of a restored agent from those of the
// original, which have the same id and may be on the same machine.
const restoreVariable = "ACPD_RESTORE_ID"

// Disown cuts a copy of a store off from the processes of its original, and
// returns how many agents it has and how many of those were unfinished.
//
// It leaves the ending of those to recovery, which knows how to close their
// runs and approvals: to the next daemon they look as after a reboot, except
// that nothing starts them again.
func Disown(tx store.Tx) (total, unfinished int, err error) {
	var records []*record
	if err := store.Each(tx, store.Agents, func(_ string, r *record) { records = append(records, r) }); err != nil {
		return 0, 0, err
	}
	restoreID := rand.Text()
	for _, r := range records {
		r.RestoreID, r.Restart = restoreID, nil
		r.Run.Boot, r.Run.Shim, r.Run.Main = "", proctree.Process{}, proctree.Process{}
		if !r.State.Final() {
			r.Run.Disowned, r.Detail = true, "it was unfinished in the backup that was restored"
			unfinished++
		}
		if err := tx.Put(store.Agents, []byte(r.ID), r); err != nil {
			return 0, 0, err
		}
	}
	return len(records), unfinished, nil
}

// marks returns the variables by which the agent's processes are known. An
// empty value stands for a variable that they do not have.
func (r *record) marks() map[string]string {
	return map[string]string{idVariable: r.ID, restoreVariable: r.RestoreID}
}
