//go:build linux

package workload

import (
	"archive/tar"
	"bytes"
	"cmp"
	"errors"
	"io"
	"os"
	"path/filepath"
	"strings"

	"github.com/acpd/acpd/cmd/acpd-torture/internal/host"
	"github.com/acpd/acpd/cmd/acpd-torture/internal/ledger"
)

// A source is the git repository that checkouts are made from. Its methods are for times
// without faults, since a power cut would kill their git.
type source struct {
	descendants *host.Descendants
	dir         string
}

func (s source) git(args ...string) ([]byte, error) {
	env := []string{"GIT_CONFIG_NOSYSTEM=1", "PATH=" + os.Getenv("PATH")}
	options := []string{"-C", s.dir, "-c", "user.name=torture", "-c", "user.email=torture@localhost", "-c", "maintenance.auto=false"}
	return s.descendants.Output(env, "git", append(options, args...)...)
}

// create makes the repository, with one commit on the branch main.
func (s source) create(files ledger.Files) error {
	for name, text := range files {
		path := filepath.Join(s.dir, name)
		if err := cmp.Or(os.MkdirAll(filepath.Dir(path), 0o755), os.WriteFile(path, []byte(text+"\n"), 0o644)); err != nil {
			return err
		}
	}
	for _, command := range []string{"init --template= --initial-branch=main", "add --all", "commit --message=base"} {
		if _, err := s.git(strings.Fields(command)...); err != nil {
			return err
		}
	}
	return nil
}

// commitsOn returns what a branch has beyond main. One that does not exist has nothing.
func (s source) commitsOn(branch string) ([]string, error) {
	ids, err := s.git("rev-list", "--ignore-missing", "refs/heads/"+branch, "^main", "--")
	return strings.Fields(string(ids)), err
}

// filesOf reads every file of a commit.
func (s source) filesOf(commit string) (ledger.Files, error) {
	archive, err := s.git("archive", "--format=tar", commit)
	if err != nil {
		return nil, err
	}
	files := ledger.Files{}
	for entries := tar.NewReader(bytes.NewReader(archive)); ; {
		header, err := entries.Next()
		if errors.Is(err, io.EOF) {
			return files, nil
		} else if err != nil {
			return nil, err
		}
		text, err := io.ReadAll(entries)
		if err != nil {
			return nil, err
		}
		if header.Typeflag == tar.TypeReg {
			files[header.Name] = strings.TrimSuffix(string(text), "\n")
		}
	}
}
