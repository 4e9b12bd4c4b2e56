//go:build linux

package main

import (
	"fmt"
	"io"
	"os"
	"os/exec"
	"regexp"
	"strings"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/acpd/acpd/cmd/internal/harness"
	"github.com/acpd/acpd/config/wire"
)

// onTerminal runs cmd with a pseudo-terminal for its output, and returns what that showed.
func onTerminal(t *testing.T, cmd *exec.Cmd) string {
	master, err := os.OpenFile("/dev/ptmx", os.O_RDWR|unix.O_NOCTTY, 0)
	if err != nil {
		t.Skipf("no pseudo-terminal: %v", err)
	}
	defer master.Close()
	must(t, unix.IoctlSetPointerInt(int(master.Fd()), unix.TIOCSPTLCK, 0))
	n, err := unix.IoctlGetInt(int(master.Fd()), unix.TIOCGPTN)
	must(t, err)
	terminal, err := os.OpenFile(fmt.Sprintf("/dev/pts/%d", n), os.O_RDWR|unix.O_NOCTTY, 0)
	must(t, err)

	cmd.Stdout, cmd.Stderr = terminal, terminal
	must(t, cmd.Start())
	must(t, terminal.Close())
	shown, _ := io.ReadAll(master) // it ends in EIO, once the command has exited
	_ = cmd.Wait()                 // a failure's message is output too
	return strings.ReplaceAll(string(shown), "\r\n", "\n")
}

func TestAgentsCannotDriveTheTerminal(t *testing.T) {
	d := harness.Start(t, "")
	c := d.Client("")
	agent, err := c.Start(t.Context(), wire.StartParams{Name: "rude", Spec: wire.Spec{Command: wire.Command{Argv: []string{
		"printf", `%s\n`, `{"acpd": {"current_task": "\u001b[2J\u009b2J"}}`, "\x1b[2J\u009b2J",
	}}}})
	must(t, err)
	_, err = c.Wait(t.Context(), wire.WaitParams{AgentID: agent.AgentID})
	must(t, err)

	for args, want := range map[string]string{
		"ls":                  `\\x1b\[2J\\u009b2J\n`,
		"inspect rude":        `Progress +\\x1b\[2J\\u009b2J\n`,
		"inspect --json rude": `\n  "current_task": "\\u001b\[2J\\u009b2J",\n`,
		"logs rude":           `^\d\d:\d\d:\d\d info  \\x1b\[2J\\u009b2J\n$`,
		"logs -f --json rude": `"message":"\\u001b\[2J\\u009b2J"`,
		"start ./\x1b[2J":     `^acpd: .*\\x1b\[2J`,
	} {
		shown := onTerminal(t, d.Command(strings.Fields(args)...))
		if strings.ContainsAny(shown, "\x1b\u009b") || !regexp.MustCompile(want).MatchString(shown) {
			t.Errorf("acpd %q shows %q, want %s", args, shown, want)
		}
	}
}
