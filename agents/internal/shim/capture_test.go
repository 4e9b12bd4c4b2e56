package shim

import (
	"os"
	"testing"

	"github.com/acpd/acpd/events/logfile"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func TestAProcessHasNotEndedUntilItsSpoolIsFlushed(t *testing.T) {
	t.Chdir(t.TempDir())
	statuses := newStatusStore(Status{})
	log, err := logfile.OpenWriter(".", 1<<20, 0)
	must(t, err)
	spool, err := openSpool(2, statuses)
	must(t, err)
	defer spool.log.Close()
	spool.store(logfile.Stdout, []byte(`{"jsonrpc":"2.0","id":1}`+"\n"))

	// The segment is swapped for a file that cannot be flushed.
	segments, err := logfile.Segments(SpoolDir)
	must(t, err)
	segment := segments[0].Path
	must(t, os.Rename(segment, "aside"))
	must(t, os.Symlink(os.DevNull, segment))

	output := &capture{statuses: statuses, spool: spool, log: log}
	drained := make(chan struct{})
	go func() {
		defer close(drained)
		output.drain()
	}()
	for statuses.get().WriteError == "" {
		select {
		case <-statuses.changed:
		case <-drained:
			t.Fatal("the exit could be recorded while the last frames were not on the disk")
		}
	}
	must(t, os.Rename("aside", segment))
	<-drained
}
