//go:build linux

package main

import (
	"os/exec"
	"slices"
	"strings"
	"testing"
)

// light is all that the shim may use from outside this module, directly or not. Each shim pays in time and
// memory for a package's size and initialisation, so measure with "make bench" before you add one.
var light = strings.Fields(`
	bufio bytes cmp encoding encoding/base64 encoding/binary encoding/json errors fmt hash hash/crc32 io io/fs iter
	maps math math/bits os path reflect runtime slices sort strconv strings sync sync/atomic syscall time
	unicode unicode/utf16 unicode/utf8 unsafe golang.org/x/sys/unix`)

func TestImportsStayLight(t *testing.T) {
	listed, err := exec.Command("go", "list", "-deps", ".").Output()
	if err != nil {
		t.Fatal(err)
	}
	for path := range strings.FieldsSeq(string(listed)) {
		ours := strings.HasPrefix(path, "github.com/acpd/acpd/")
		if !ours && !strings.HasPrefix(path, "internal/") && !slices.Contains(light, path) {
			t.Errorf("the shim has come to import %s", path)
		}
	}
}
