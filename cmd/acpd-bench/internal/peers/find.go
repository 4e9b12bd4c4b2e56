//go:build linux

package peers

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
)

// A finder locates one contender. The directory is where "make bench" unpacks peers.
type finder struct {
	name string
	find func(ctx context.Context, dir string) (contender, error)
}

var finders = []finder{{nameSupervisord, findSupervisord}, {namePM2, findPM2}, {nameNATS, findNATS}}

// locate prefers a program on PATH to the one unpacked.
func locate(unpacked string) string {
	if path, err := exec.LookPath(filepath.Base(unpacked)); err == nil {
		return path
	}
	return unpacked
}

// version returns the first word with a digit that a command prints.
func version(ctx context.Context, env []string, argv ...string) (string, error) {
	cmd := exec.CommandContext(ctx, argv[0], argv[1:]...)
	cmd.Env = append(os.Environ(), env...)
	out, err := cmd.CombinedOutput()
	if err != nil {
		return "", fmt.Errorf("%s: %w: %s", strings.Join(argv, " "), err, out)
	}
	for word := range strings.FieldsSeq(string(out)) {
		if strings.ContainsAny(word, "0123456789") {
			return strings.TrimPrefix(word, "v"), nil
		}
	}
	return "of unknown version", nil
}
