package workspace

import (
	"os"
	"syscall"
	"testing"

	"github.com/acpd/acpd/config/wire"
)

// withoutDescriptors calls do while this process can open nothing. Its test must not be parallel.
func withoutDescriptors(t *testing.T, do func()) {
	var limit syscall.Rlimit
	must(t, syscall.Getrlimit(syscall.RLIMIT_NOFILE, &limit))
	must(t, syscall.Setrlimit(syscall.RLIMIT_NOFILE, &syscall.Rlimit{Cur: 3, Max: limit.Max}))
	defer func() { must(t, syscall.Setrlimit(syscall.RLIMIT_NOFILE, &limit)) }()
	do()
}

func TestALackOfDescriptorsIsUnavailable(t *testing.T) {
	f := newFixture(t, "")
	tree := f.work()
	withoutDescriptors(t, func() {
		_, err := Resolve(t.Context(), f.source, "")
		wantError(t, err, wire.CodeUnavailable, "open files")
		_, err = f.Snapshot(t.Context())
		wantError(t, err, wire.CodeUnavailable, "open files")
		_, err = f.Diff(t.Context(), "", tree, false)
		wantError(t, err, wire.CodeUnavailable, "open files")
		_, err = f.Keep(t.Context(), Keeping{Tree: tree, Branch: "x"})
		wantError(t, err, wire.CodeUnavailable, "open files")
	})
}

func TestAFileThatCannotBeOpenedJustNowIsNotTakenForDeleted(t *testing.T) {
	f := newFixture(t, "")
	root, err := os.OpenRoot(f.Checkout())
	must(t, err)
	defer root.Close()
	for _, name := range []string{"a.txt", "dir/b.txt"} {
		s := &scan{root: root}
		withoutDescriptors(t, func() {
			_, err = s.planUpdate(changes{stale: map[string]bool{name: true}})
		})
		equal(t, "whether "+name+" fails the snapshot for now", isPassing(err), true)
	}
}
