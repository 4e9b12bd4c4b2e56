//go:build unix

package config

import (
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
)

func readEnv(t *testing.T, content string) (map[string]string, error) {
	t.Helper()
	return ReadEnvFile(write(t, filepath.Join(t.TempDir(), ".env"), content))
}

func TestReadEnvFile(t *testing.T) {
	want := map[string]string{"PADDED": "a=b==", "PERCENT": "x$y 100%", "DOLLAR": "$HOME", "EMPTY": "", "GREETING": "café au lait"}
	for name, save := range savedAs {
		t.Run(name, func(t *testing.T) {
			got, err := readEnv(t, save(sample(t, "agent.env")))
			wantError(t, err, "")
			equal(t, got, want)

			got, err = readEnv(t, save(""))
			wantError(t, err, "")
			equal(t, got, map[string]string{})
		})
	}
}

func TestEnvFileValues(t *testing.T) {
	for line, want := range map[string]string{
		`A="${HOME} $$ $(id)"`:  "${HOME} $$ $(id)",
		`A='$HOME \n \\ # x'`:   `$HOME \n \\ # x`,
		`A=\$HOME`:              `\$HOME`,
		`A="\$HOME"`:            "$HOME",
		`A=pass#word`:           "pass#word",
		`A=#fff`:                "#fff",
		`A=word # comment`:      "word",
		`A="a # b" # it's fine`: "a # b",
		`A=C:\new\\dir\`:        `C:\new\\dir\`,
		`A="C:\dir\\new\\"`:     `C:\dir\new\`,
		`A="one\ntwo \"2\""`:    "one\ntwo \"2\"",
		"A=\"one\r\n#two\"":     "one\n#two",
		`A={"k": "v"}`:          `{"k": "v"}`,
		"  A = spaced  ":        "spaced",
		"A=first\nA=last":       "last",
		"A=\xff\xfe":            "\xff\xfe",
	} {
		got, err := readEnv(t, line)
		wantError(t, err, "")
		equal(t, got, map[string]string{"A": want})
	}
}

func TestEnvFileErrorsKeepLinesSecret(t *testing.T) {
	for _, tc := range []struct{ content, want string }{
		{"hunter2", ".env:1: expected KEY=value"},
		{"A=1\r\n\r\n# note\r\nMY-KEY=hunter2\r\nB=2\r\n", ".env:4: expected KEY=value"},
		{"A='1\n2'\nexport hunter2\n", ".env:3: expected KEY=value"},
		{"A=\"hunter2\nB=2\n", ".env: a value opens a quote that is never closed"},
		{"A=1\nB=" + strings.Repeat("hunter2", 10000), ".env:2: the line is too long"},
		{"A=hunter2\x00d", "has a NUL byte"},
		{strings.Repeat("A=hunter2\n", 110000), "larger than 1 MiB"},
	} {
		_, err := readEnv(t, tc.content)
		wantError(t, err, tc.want)
		if err != nil && strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%v: quotes the line", err)
		}
	}
}

func TestEnvFileMustBeRegular(t *testing.T) {
	dir := t.TempDir()
	fifo := filepath.Join(dir, "fifo")
	if err := syscall.Mkfifo(fifo, 0o600); err != nil {
		t.Fatal(err)
	}
	for _, path := range []string{fifo, dir, os.DevNull} {
		_, err := ReadEnvFile(path)
		wantError(t, err, "cannot read "+path+": it is not a regular file")
	}
	_, err := ReadEnvFile(dir + "/missing")
	wantError(t, err, "cannot read "+dir+"/missing: no such file")
}
