package config

import (
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"
)

// isolate gives the test its own home and working directory, which it returns,
// and hides the developer's ACPD_* variables.
func isolate(t *testing.T) string {
	t.Helper()
	for _, entry := range os.Environ() {
		if name, _, _ := strings.Cut(entry, "="); strings.HasPrefix(name, "ACPD_") || strings.HasPrefix(name, "XDG_") {
			t.Setenv(name, "")
		}
	}
	dir := t.TempDir()
	t.Setenv("HOME", dir)
	t.Chdir(dir)
	return dir
}

func write(t *testing.T, path, content string) string {
	t.Helper()
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		t.Fatal(err)
	}
	if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func sample(t *testing.T, name string) string {
	t.Helper()
	data, err := os.ReadFile(filepath.Join("..", "testdata", "config", name))
	if err != nil {
		t.Fatal(err)
	}
	return string(data)
}

// mustLoad loads content as etc/acpd.yaml under the working directory.
func mustLoad(t *testing.T, content string) *Config {
	t.Helper()
	c, err := Load(write(t, "etc/acpd.yaml", content), nil)
	if err != nil {
		t.Fatal(err)
	}
	return c
}

// refusal returns the error that content gets, without the file's name.
func refusal(t *testing.T, content string) string {
	t.Helper()
	file := write(t, filepath.Join(isolate(t), "acpd.yaml"), content)
	_, err := Load(file, nil)
	if err == nil {
		t.Fatal("the file was accepted")
	}
	return strings.ReplaceAll(err.Error(), file+":", "")
}

func equal[T any](t *testing.T, got, want T) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		t.Errorf("got  %+v\nwant %+v", got, want)
	}
}

// wantError checks that err contains want or, if want is empty, is nil.
func wantError(t *testing.T, err error, want string) {
	t.Helper()
	if (err == nil) != (want == "") || err != nil && !strings.Contains(err.Error(), want) {
		t.Errorf("got error %v\nwant %q", err, want)
	}
}

// savedAs holds the ways in which editors save the same text.
var savedAs = map[string]func(string) string{
	"as it is":         func(s string) string { return s },
	"CRLF":             func(s string) string { return strings.ReplaceAll(s, "\n", "\r\n") },
	"BOM":              func(s string) string { return "\ufeff" + s },
	"empty lines":      func(s string) string { return "\n" + strings.ReplaceAll(s, "\n", "\n\n") },
	"trailing spaces":  func(s string) string { return strings.ReplaceAll(s, "\n", "  \n") },
	"no final newline": strings.TrimSpace,
	"UTF-16": func(s string) string {
		var b []byte
		for _, r := range "\ufeff" + s {
			b = append(b, byte(r), byte(r>>8))
		}
		return string(b)
	},
}
