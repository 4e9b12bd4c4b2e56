package workspace

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"io"
	"os"
	"os/exec"
	"runtime"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/acpd/acpd/config/gitrepo"
)

const (
	// stopGrace is how long git has to remove its lock files when it is told to stop.
	stopGrace = 2 * time.Second
)

// A git says how to run the program. Its zero fields are not used.
type git struct {
	program                 gitrepo.Program
	gitDir, workTree, index string
	env                     []string
	stdin                   io.Reader
	// account is who runs it.
	account *syscall.Credential
	// sandbox is the command line that runs bubblewrap, up to the program that this runs.
	sandbox []string
	// warn is given each line that a successful command wrote to stderr.
	warn func(line string)
}

// newGit returns the git for a repository.
func newGit(ctx context.Context, gitDir string) (git, error) {
	program, err := gitrepo.Find(ctx)
	if err != nil {
		return git{}, invalidState(ctx, err)
	}
	return git{program: program, gitDir: gitDir}, nil
}

func (g git) withIndex(index string) git {
	g.index = index
	return g
}

func (g git) withInput(stdin io.Reader) git {
	g.stdin = stdin
	return g
}

// withPaths is for a command with the options -z and --stdin.
func (g git) withPaths(paths []string) git {
	return g.withInput(strings.NewReader(joinFields(paths)))
}

func joinFields[T ~string](fields []T) string {
	var joined strings.Builder
	for _, field := range fields {
		joined.WriteString(string(field))
		joined.WriteByte(0)
	}
	return joined.String()
}

func (g git) command(ctx context.Context, args []string) *exec.Cmd {
	// Git flushes no loose object and no ref unless it is asked to.
	options := []string{"-c", "core.fsync=objects,pack-metadata,reference", "-c", "core.fsyncMethod=batch"}
	if g.program.Minor < 36 {
		options = []string{"-c", "core.fsyncObjectFiles=true"}
	}
	options = append(options, "--git-dir", g.gitDir)
	if g.workTree != "" {
		options = append(options, "-C", g.workTree, "--work-tree", g.workTree)
	}
	cmd := g.program.Command(ctx, append(options, args...)...)
	cmd.Env = append(cmd.Env, g.env...)
	if g.index != "" {
		cmd.Env = append(cmd.Env, "GIT_INDEX_FILE="+g.index)
	}
	if g.sandbox != nil {
		cmd.Path, cmd.Args = g.sandbox[0], slices.Concat(g.sandbox, cmd.Args)
	}
	cmd.Dir, cmd.Stdin = "/", g.stdin
	// In a group of its own, it is spared the Ctrl-C that is meant for the daemon.
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true, Pdeathsig: syscall.SIGTERM, Credential: g.account}
	cmd.Cancel = func() error { return cmd.Process.Signal(syscall.SIGTERM) }
	cmd.WaitDelay = stopGrace
	return cmd
}

// errEnough is how the reader of a command's output says that it wants no more.
var errEnough = errors.New("enough has been read")

// stream runs a command, and has read take its output. If read fails, the command is stopped.
func (g git) stream(ctx context.Context, read func(*bufio.Reader) error, args ...string) error {
	runtime.LockOSThread() // Pdeathsig is sent when the thread that started the process ends
	defer runtime.UnlockOSThread()
	running, stop := context.WithCancel(ctx)
	defer stop()
	warnings, err := gitrepo.Run(running, g.command(running, args), func(stdout io.Reader) error {
		err := read(bufio.NewReaderSize(stdout, 64<<10))
		if err != nil {
			stop()
		}
		return err
	})
	err = cmp.Or(context.Cause(ctx), err)
	if err == nil && g.warn != nil {
		for line := range strings.Lines(warnings) {
			g.warn(strings.TrimSpace(line))
		}
	}
	return err
}

// output runs a command that prints little, and returns that without the last newline.
func (g git) output(ctx context.Context, args ...string) (string, error) {
	var out strings.Builder
	err := g.copyTo(ctx, &out, args...)
	return strings.TrimSuffix(out.String(), "\n"), err
}

func (g git) run(ctx context.Context, args ...string) error {
	return g.copyTo(ctx, io.Discard, args...)
}

func (g git) copyTo(ctx context.Context, w io.Writer, args ...string) error {
	return g.stream(ctx, func(r *bufio.Reader) error {
		_, err := r.WriteTo(w)
		return err
	}, args...)
}

// eachField runs a command with the option -z, and passes each field of its output to use.
func (g git) eachField(ctx context.Context, use func(field string) error, args ...string) error {
	return g.stream(ctx, func(r *bufio.Reader) error {
		for {
			field, err := r.ReadString(0)
			if errors.Is(err, io.EOF) {
				return nil
			}
			if err == nil {
				err = use(field[:len(field)-1])
			}
			if err != nil {
				return err
			}
		}
	}, args...)
}

func isRoot() bool { return os.Geteuid() == 0 }
