package agents

import (
	"os"
	"path/filepath"
	"strconv"
	"testing"
	"time"

	"github.com/acpd/acpd/config/wire"
)

func TestLogsThatBeginBetweenTwoMeasurementsShareTheRoom(t *testing.T) {
	const room, newcomers = 1 << 30, 100
	first := finishedAgent(t)
	reg := first.registry
	reg.options.MaxDisk = room
	reg.MeasureDisk()
	reg.SetLogLimits(room)

	var total int64
	for i := range newcomers {
		a := reg.newAgent(strconv.Itoa(i))
		a.resetLogLimit()
		text, err := os.ReadFile(filepath.Join(a.dir(), "log-limit"))
		must(t, err)
		limit, err := strconv.ParseInt(string(text), 10, 64)
		must(t, err)
		if limit < MinLogGrowth || i == 0 && limit < room/10 {
			t.Errorf("log %d may take only %d bytes", i, limit)
		}
		total += limit
	}
	if total > room+newcomers*MinLogGrowth {
		t.Errorf("the logs may take %d bytes together", total)
	}
}

func TestTheDirectoryThatAKilledRemovalLeftIsDeleted(t *testing.T) {
	a := finishedAgent(t)
	must(t, a.deleteRecord(nil))
	_, err := os.Stat(a.dir())
	must(t, err)

	must(t, a.registry.Expire(t.Context(), time.Time{}))

	if _, err := os.Stat(a.dir()); err == nil {
		t.Error("the directory is still there")
	}
}

func finishedAgent(t *testing.T) *Agent {
	t.Helper()
	a := startAgent(t, wire.Spec{Command: wire.Command{Shell: "true"}})
	_, err := a.latest.Load().await(t.Context(), func(rev *revision) bool { return rev.State.Final() && !rev.provisional })
	must(t, err)
	return a
}
