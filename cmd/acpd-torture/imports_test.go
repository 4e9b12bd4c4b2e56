//go:build linux

package main

import (
	"os/exec"
	"strings"
	"testing"
)

const (
	module = "github.com/acpd/acpd"
	self   = module + "/cmd/acpd-torture"
)

func TestNoCodeIsSharedWithTheDaemon(t *testing.T) {
	listed, err := exec.Command("go", "list", "-deps", "-f", "{{if not .Standard}}{{.ImportPath}}{{end}}", self).Output()
	if err != nil || !strings.Contains(string(listed), self+"/internal/check") {
		t.Fatalf("go list: %v\n%s", err, listed)
	}
	for path := range strings.FieldsSeq(string(listed)) {
		within := func(root string) bool { return strings.HasPrefix(path+"/", root+"/") }
		if !within(self) && !within("github.com/coder/websocket") && !within("golang.org/x/sys") {
			t.Errorf("it depends on %s", path)
		}
	}
}
