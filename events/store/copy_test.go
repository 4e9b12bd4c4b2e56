package store

import (
	"os"
	"path/filepath"
	"testing"
)

func TestOpenDeletesOnlyTheCopiesThatAKillLeft(t *testing.T) {
	dir := t.TempDir()
	left, err := os.CreateTemp(dir, ".copy-")
	if err != nil {
		t.Fatal(err)
	}
	left.Close()
	others := map[string]string{".copy-1": "somebody's text", ".copy-done": "", "1": ""}
	for name, content := range others {
		if err := os.WriteFile(filepath.Join(dir, name), []byte(content), 0o600); err != nil {
			t.Fatal(err)
		}
	}

	db, err := Open(filepath.Join(dir, "acpd.db"))
	if err != nil {
		t.Fatal(err)
	}
	defer db.Close()

	if _, err := os.Stat(left.Name()); err == nil {
		t.Error("the copy is still there")
	}
	for name := range others {
		if _, err := os.Stat(filepath.Join(dir, name)); err != nil {
			t.Error(err)
		}
	}
}
