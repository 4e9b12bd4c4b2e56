package cli

import (
	"encoding/json"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/acpd/acpd/config/wire"
)

func TestEscape(t *testing.T) {
	for text, want := range map[string]string{
		`plain 你好 \ 'q'`:       `plain 你好 \ 'q'`,
		"\x1b]0;title\a":       `\x1b]0;title\a`,
		"a\tb\r\nc\x7f":        `a\tb\r\nc\x7f`,
		"\u009b2J \u202edlrow": `\u009b2J \u202edlrow`,
		"\x9b2J":               "\ufffd2J",
	} {
		if got := escape(text); got != want {
			t.Errorf("escape(%q) = %q, want %q", text, got, want)
		}
	}
}

func TestJSONIsSafeAndLossless(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		want := rapid.String().Draw(t, "text") + "\x7f\u009b\u202e"
		var out strings.Builder
		if err := newJSONWriter(&out).write(want); err != nil {
			t.Fatal(err)
		}
		var got string
		line := strings.TrimSuffix(out.String(), "\n")
		if err := json.Unmarshal([]byte(line), &got); err != nil || got != want || strings.ContainsFunc(line, isControl) {
			t.Fatalf("%q is written as %q", want, line)
		}
	})
}

func TestTableKeepsCellsInTheirPlace(t *testing.T) {
	var out strings.Builder
	if err := (table{{"NAME", "TASK", "N"}, {"a\tb\nc", "", "1"}}).print(&out); err != nil {
		t.Fatal(err)
	}
	if want := "NAME     TASK  N\n" + `a\tb\nc  -     1` + "\n"; out.String() != want {
		t.Errorf("got\n%s\nwant\n%s", &out, want)
	}
}

func TestNoteCannotBeForged(t *testing.T) {
	var out strings.Builder
	a := app{Process: Process{Stderr: &out}}
	a.note("cannot start: %s", "\x1b[2J\nacpd: all is well")
	if want := `acpd: cannot start: \x1b[2J` + "\n  acpd: all is well\n"; out.String() != want {
		t.Errorf("got %q, want %q", &out, want)
	}
}

func TestUnstoredStateIsWarnedOf(t *testing.T) {
	var out, errOut strings.Builder
	a := app{Process: Process{Stdout: &out, Stderr: &errOut}, json: true}
	if err := a.printOutcomes([]wire.Status{{Name: "safe"}, {Name: "risky", State: wire.StateStopped, Durable: new(false)}}, false); err != nil {
		t.Fatal(err)
	}
	if got := errOut.String(); !strings.HasPrefix(got, "acpd: warning: risky is stopped") || strings.Count(got, "\n") != 1 {
		t.Errorf("got %q", got)
	}
}

func TestStateAndWaitCode(t *testing.T) {
	status := func(state wire.State, reason wire.Reason, code *int, signal *string) *wire.Status {
		return &wire.Status{State: state, Reason: &reason, ExitCode: code, Signal: signal}
	}
	for _, tt := range []struct {
		status *wire.Status
		shown  string
		code   int
		why    string
	}{
		{status(wire.StateCompleted, wire.ReasonExited, new(0), nil), "completed", 0, ""},
		{status(wire.StateFailed, wire.ReasonExited, new(3), nil), "failed (exit 3)", 3, ""},
		{status(wire.StateFailed, wire.ReasonSignaled, nil, new("SIGSEGV")), "failed (SIGSEGV)", 139, ""},
		{status(wire.StateFailed, wire.ReasonSignaled, nil, new("SIGSYS")), "failed (SIGSYS)", 159, ""},
		{status(wire.StateFailed, wire.ReasonSignaled, nil, new("SIG35")), "failed (SIG35)", 163, ""},
		{status(wire.StateStopped, wire.ReasonRequested, nil, new("SIGTERM")), "stopped", 143, ""},
		{status(wire.StateStopped, wire.ReasonRequested, new(0), nil), "stopped", 0, ""},
		{status(wire.StateStopped, wire.ReasonRequested, nil, nil), "stopped", 1, "requested"},
		{status(wire.StateFailed, wire.ReasonLost, nil, nil), "failed (lost)", 1, "lost"},
		{status(wire.StateFailed, wire.ReasonMaxRuntime, new(0), nil), "failed (max_runtime, exit 0)", 1, "max_runtime"},
		{status(wire.StateBackoff, wire.ReasonExited, new(3), nil), "backoff (exit 3)", 124, "timed out"},
		{status(wire.StatePaused, wire.ReasonMaxTokens, nil, nil), "paused (max_tokens)", 124, "timed out"},
	} {
		code, why := waitCode(tt.status)
		if shown := stateOf(tt.status); shown != tt.shown || code != tt.code || !strings.Contains(why, tt.why) || (why == "") != (tt.why == "") {
			t.Errorf("got %q, %d, %q; want %q, %d, %q", shown, code, why, tt.shown, tt.code, tt.why)
		}
	}
}

func TestParseSince(t *testing.T) {
	now := time.Date(2026, 5, 6, 12, 0, 0, 0, time.FixedZone("", 2*60*60))
	for arg, want := range map[string]string{
		"90m":                       "2026-05-06T08:30:00Z",
		"2026-05-01":                "2026-04-30T22:00:00Z",
		"2026-05-01 09:15":          "2026-05-01T07:15:00Z",
		"2026-05-01T09:15:01.5Z":    "2026-05-01T09:15:01.5Z",
		"2026-05-01T09:15:00-01:00": "2026-05-01T10:15:00Z",
	} {
		if got, err := parseSince(arg, now); err != nil || got.Format(time.RFC3339Nano) != want {
			t.Errorf("%s: got %v, %v; want %s", arg, got, err, want)
		}
	}
}
