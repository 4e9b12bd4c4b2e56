//go:build linux

package cli

import (
	"fmt"
	"strings"
	"syscall"
	"testing"

	"github.com/acpd/acpd/cmd/internal/expect"
	"github.com/acpd/acpd/cmd/internal/harness"
	"github.com/acpd/acpd/config/wire"
)

// The command is frozen while its run ends and outlives the retention.
func TestPromptSaysThatADroppedRunIsNoLongerKept(t *testing.T) {
	t.Parallel()
	for name, tt := range map[string]struct {
		// restart makes the command miss the run's last events, and subscribe again.
		restart bool
		want    string
	}{
		"before it has seen the end": {restart: true, want: "is no longer kept"},
		"after it has seen the end":  {want: "ended as cancelled, but is no longer kept"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			d := harness.Start(t, fmt.Sprintf(
				"retention: 1s\nprofiles:\n  - {name: shell, protocol: acp, command: [%q, shell-agent]}\n", harness.Binary(t)))
			term := openTerminal(t, d.Command("prompt", "shell", "true"))
			term.expect(question)
			run := pendingApproval(t, d).RunID

			harness.Freeze(t, term.cmd.Process.Pid)
			if tt.restart {
				d.Kill()
				d.Start()
			}
			c := d.Client("")
			_, err := c.CancelRun(t.Context(), run)
			expect.OK(t, err)
			harness.Eventually(t, "the run is dropped", func() bool {
				_, err := c.GetRun(t.Context(), run)
				return wire.CodeOf(err) == wire.CodeNotFound
			})
			expect.OK(t, term.cmd.Process.Signal(syscall.SIGCONT))

			term.exits(1)
			shown := term.shown()
			if !strings.Contains(shown, "run "+run+" "+tt.want) || strings.Contains(shown, "goes on without you") {
				t.Errorf("the command should have said only that the run %s:\n%s", tt.want, shown)
			}
		})
	}
}
