package check

import (
	"path/filepath"

	"github.com/acpd/acpd/cmd/acpd-torture/internal/api"
	"github.com/acpd/acpd/cmd/acpd-torture/internal/history"
)

// backups judges the part of that name. It follows the part retention, whose work the archives hold.
func (c *checker) backups() {
	for _, b := range c.Backups.Taken {
		name := filepath.Base(b.File)
		switch {
		case b.Complete && !b.Sound:
			c.find(Lost, "the backup %s was reported complete, and is not whole", name)
		case !b.Sound:
			c.refusedWhole(b.Restore, "the backup "+name+", which was cut off,")
		case !b.Restore.Succeeded:
			c.find(Lost, "the backup %s is whole, and does not restore: %s", name, b.Restore.Output)
		case b.Failure != "":
			c.find(Lost, "the backup %s was restored, and cannot be read: %s", name, b.Failure)
		default:
			c.refusedWhole(b.Shortened, "the backup "+name+", without its last bytes,")
			c.restoredRecords(b, "in the backup "+name)
			c.restoredLogs(b, "in the backup "+name)
		}
	}
}

// refusedWhole checks that nothing came of an archive that is not whole.
func (c *checker) refusedWhole(r history.Restore, what string) {
	c.Checked["restores of archives that are not whole"]++
	if r.Succeeded {
		c.find(Invented, "%s was restored", what)
	} else if r.Left {
		c.find(Kept, "%s was refused, and left a part behind", what)
	}
}

// restoredRecords checks that a copy has all that the original had both before and after the backup.
func (c *checker) restoredRecords(b *history.Backup, where string) {
	c.Checked["backups restored"]++
	if b.Restored.Seq < b.Before.Seq {
		c.find(Lost, "event %d was stored before, and the last is %d %s", b.Before.Seq, b.Restored.Seq, where)
	}
	restored := b.Restored.ByID()
	for _, earlier := range b.Before.Sightings {
		if seen, found := restored[earlier.ID]; found {
			c.goesOnFrom(earlier, seen, where)
		} else if c.tenancies.outlasts(earlier.ID, b.To) {
			c.find(Lost, "%v was there before and after, and is missing %s", earlier, where)
		}
	}
	for _, seen := range b.Restored.Sightings {
		c.Checked["agents and runs restored"]++
		c.wholeText(seen, where)
		l := c.tenancies[seen.ID]
		switch {
		case !seen.State.Final():
			c.find(LeftRunning, "%v is %s %s", seen, seen.State, where)
		case l == nil:
		case !l.missed.IsZero() && l.missed.Before(b.From):
			c.find(Invented, "%v had expired, and is back %s", seen, where)
		case seen.IsRun() && l.State.Final() && seen.Chunks > l.Chunks:
			c.find(Invented, "%v ended with %d chunks, and has %d %s", seen, l.Chunks, seen.Chunks, where)
		}
	}
}

// restoredLogs checks that each log of a copy is as it was printed, and goes at least as far as it did before the backup.
func (c *checker) restoredLogs(b *history.Backup, where string) {
	reached := map[string]uint64{}
	for _, before := range b.Before.Logs {
		reached[before.AgentID] = before.LastLine()
	}
	restored := b.Restored.ByID()
	for _, r := range b.Restored.Logs {
		// One that was unfinished in the backup may since have completed in the original.
		r.Finished = restored[r.AgentID].State == api.Completed
		c.printout(r, b.To, " "+where)
		if r.LastLine() < reached[r.AgentID] && c.tenancies.outlasts(r.AgentID, b.To) && !c.excuseLostOutput(c.tenancies[r.AgentID], b.To) {
			c.find(Lost, "the log of %s had line %d before, and ends with %d %s", r.AgentID, reached[r.AgentID], r.LastLine(), where)
		}
	}
}
