package shim

import (
	"os"
	"path/filepath"
	"testing"
)

func TestACountThatAPowerCutLeftEmptyIsNotDamaged(t *testing.T) {
	for content, damaged := range map[string]bool{"": false, "torn": true} {
		dir := t.TempDir()
		if err := os.WriteFile(filepath.Join(dir, lineCountName), []byte(content), 0o600); err != nil {
			t.Fatal(err)
		}
		if count, err := ReadLineCount(dir); count != (LineCount{}) || (err != nil) != damaged {
			t.Errorf("%q reads as %v, %v", content, count, err)
		}
	}
}
