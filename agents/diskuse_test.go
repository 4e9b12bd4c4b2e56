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
	const logMaxSize, newcomers = 256 << 20, 100
	for name, c := range map[string]struct{ room, least int64 }{
		"a small disk": {room: 1 << 20, least: MinLogGrowth},
		"a large disk": {room: 10 << 30, least: 8 << 20},
		"a vast disk":  {room: 100 << 30, least: logMaxSize},
	} {
		t.Run(name, func(t *testing.T) {
			reg := finishedAgent(t).registry
			reg.options.MaxDisk, reg.options.LogMaxSize = c.room, logMaxSize
			reg.MeasureDisk()
			reg.SetLogLimits(c.room)

			var total int64
			for i := range newcomers {
				limit := firstLogLimit(t, reg, strconv.Itoa(i))
				if limit < c.least {
					t.Fatalf("log %d may take only %d bytes", i, limit)
				}
				total += limit
			}
			if total > c.room+newcomers*MinLogGrowth {
				t.Errorf("the logs may take %d bytes together", total)
			}
		})
	}
}

// firstLogLimit adds an unfinished agent that has no processes, and returns the limit that its log is given.
func firstLogLimit(t *testing.T, reg *Registry, id string) int64 {
	t.Helper()
	r := recordIn(wire.StateStarting)
	r.ID, r.Name = id, id
	a := reg.newAgent(id)
	reg.index.apply(a, nil, r, func() { a.publish(revision{record: r}) })
	t.Cleanup(func() {
		stopped := r.enter(wire.StateStopped, wire.ReasonRequested)
		reg.index.apply(a, r, stopped, func() { a.publish(revision{record: stopped}) })
	})
	a.resetLogLimit()
	text, err := os.ReadFile(filepath.Join(a.dir(), "log-limit"))
	must(t, err)
	limit, err := strconv.ParseInt(string(text), 10, 64)
	must(t, err)
	return limit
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
