package cli

import (
	"slices"
	"strings"
	"testing"

	"github.com/acpd/acpd/config/wire"
)

func TestANodeThatMissedAnyPageIsUnreachable(t *testing.T) {
	pages := map[string]wire.PageInfo{
		"":  {NextCursor: "2", Unreachable: []string{"c"}},
		"2": {NextCursor: "3", Unreachable: []string{"b", "c"}},
	}
	_, info, err := collect(0, func(page wire.Page) ([]int, wire.PageInfo, error) { return nil, pages[page.Cursor], nil })
	if err != nil || !slices.Equal(info.Unreachable, []string{"b", "c"}) {
		t.Errorf("got %+v, %v", info, err)
	}
}

func TestNodeNamesCannotDriveATerminal(t *testing.T) {
	const name, shown = "b\x1b[2J\nc", `b\x1b[2J\nc`
	var out strings.Builder
	a := &app{Process: Process{Stderr: &out}}
	a.warnUnreachable(wire.PageInfo{Unreachable: []string{name}})
	a.noteOutage(wire.Unreachable(name, false, "offline"))
	out.WriteString(formatEvent(&wire.Event{Node: name}, true))
	if err := nodeTable([]wire.Node{{Name: name}}).print(&out); err != nil || strings.Count(out.String(), shown) != 4 {
		t.Errorf("got %q, %v", out.String(), err)
	}
}

func TestConfigCheckNamesTheFleetWithoutItsSecrets(t *testing.T) {
	isolate(t)
	t.Setenv("ACPD_NODE", "build-1")
	for _, secret := range []string{"s3cret", "me:s3cret"} {
		t.Setenv("ACPD_FLEET_URL", "tls://"+secret+"@nats.invalid:4222")
		for _, flag := range []string{"--json", "--json=false"} {
			code, stdout, stderr := run(t, "config", "check", flag)
			if code != 0 || strings.Contains(stdout, "s3cret") || !strings.Contains(stdout, "tls://nats.invalid:4222") || !strings.Contains(stdout, "build-1") {
				t.Errorf("exit %d, stdout %q, stderr %q", code, stdout, stderr)
			}
		}
	}
}
