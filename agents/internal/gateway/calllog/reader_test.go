package calllog

import (
	"errors"
	"os"
	"testing"

	"github.com/acpd/acpd/events/logfile"
)

func TestNoEntryIsReadUntilItIsFlushed(t *testing.T) {
	const calls = 200 // more than one segment holds
	agentDir := t.TempDir()
	w := must(OpenWriter(agentDir, 1))
	defer w.Close()
	for range calls {
		must(w.Start(costing(1)))
	}
	r := &Reader{Dir: Dir(agentDir, 1)}
	// A device in the place of the first segment cannot be flushed.
	first := must(logfile.Segments(r.Dir))[0].Path
	must(0, errors.Join(os.Remove(first), os.Symlink(os.DevNull, first)))
	if entries, err := r.Read(calls-1, false, 1); len(entries) > 0 || !errors.Is(err, ErrNotFlushed) {
		t.Errorf("while the flush fails: got %d entries and %v", len(entries), err)
	}
	must(0, os.Remove(first))
	if entries := must(r.Read(calls-1, false, 1)); len(entries) != 1 {
		t.Errorf("once it works: got %d entries", len(entries))
	}
}

func TestALogHasAWriterUntilItIsClosed(t *testing.T) {
	agentDir := t.TempDir()
	dir := Dir(agentDir, 1)
	before := HasWriter(dir)
	w := must(OpenWriter(agentDir, 1))
	meanwhile := HasWriter(dir)
	must(0, w.Close())
	if after := HasWriter(dir); before || !meanwhile || after {
		t.Errorf("before, while open and after: got %t, %t and %t", before, meanwhile, after)
	}
}
