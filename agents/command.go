package agents

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"os/exec"
	"os/user"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/acpd/acpd/agents/internal/shim"
	"github.com/acpd/acpd/config"
	"github.com/acpd/acpd/config/wire"
)

const (
	idVariable  = "ACPD_AGENT_ID"
	defaultPath = "/usr/local/bin:/usr/bin:/bin"
)

// alwaysInherited is what an agent gets even with inherit_env off.
var alwaysInherited = []string{"PATH", "HOME", "LANG", "TZ", "TMPDIR"}

// prepare turns a spec into the arguments of an exec. Its errors never quote
// the value of a variable.
func prepare(spec wire.Spec, marks map[string]string) (launch shim.Launch, err error) {
	launch.Cwd = spec.Cwd
	if info, err := os.Stat(spec.Cwd); err != nil {
		return launch, fmt.Errorf("cannot use the working directory %q: %w", spec.Cwd, rootCause(err))
	} else if !info.IsDir() {
		return launch, fmt.Errorf("the working directory %q is not a directory", spec.Cwd)
	}

	env := inheritedEnv(*spec.InheritEnv)
	if *spec.InheritEnv {
		env["PWD"] = spec.Cwd
	}
	if spec.User != "" {
		if launch.Account, err = lookUpAccount(spec.User, env); err != nil {
			return launch, err
		}
	}
	if spec.EnvFile != "" {
		fromFile, err := config.ReadEnvFile(spec.EnvFile)
		if err != nil {
			return launch, err
		}
		maps.Copy(env, fromFile)
	}
	maps.Copy(env, spec.Env)
	for name, value := range marks {
		if env[name] = value; value == "" {
			delete(env, name)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(env)) {
		launch.Env = append(launch.Env, []byte(name+"="+env[name]))
	}

	if spec.Command.Argv == nil {
		launch.Path, launch.Argv = []byte("/bin/sh"), []string{"sh", "-c", spec.Command.Shell}
		return launch, nil
	}
	path, err := lookPath(spec.Command.Argv[0], cmp.Or(env["PATH"], defaultPath), spec.Cwd)
	launch.Path, launch.Argv = []byte(path), spec.Command.Argv
	return launch, err
}

func inheritedEnv(all bool) map[string]string {
	env := map[string]string{"PYTHONUNBUFFERED": "1"}
	for _, entry := range os.Environ() {
		name, value, _ := strings.Cut(entry, "=")
		if all && !strings.HasPrefix(name, "ACPD_") || slices.Contains(alwaysInherited, name) {
			env[name] = value
		}
	}
	return env
}

// lookUpAccount finds a user by name or number, and describes them in env. It
// returns nil for the daemon's own account.
func lookUpAccount(name string, env map[string]string) (*shim.Account, error) {
	u, err := user.Lookup(name)
	if err != nil {
		if u, err = user.LookupId(name); err != nil {
			return nil, fmt.Errorf("there is no user %q", name)
		}
	}
	if u.Uid == strconv.Itoa(os.Geteuid()) {
		return nil, nil
	} else if os.Geteuid() != 0 {
		return nil, fmt.Errorf("cannot run as %q unless the daemon runs as root", name)
	}
	groups, err := u.GroupIds()
	if err != nil {
		return nil, fmt.Errorf("cannot list the groups of %q: %w", name, err)
	}
	var ids []uint32
	for _, text := range append([]string{u.Uid, u.Gid}, groups...) {
		id, err := strconv.ParseUint(text, 10, 32)
		if err != nil {
			return nil, fmt.Errorf("the user %q has a bad id: %w", name, err)
		}
		ids = append(ids, uint32(id))
	}
	env["HOME"], env["USER"], env["LOGNAME"] = u.HomeDir, u.Username, u.Username
	return &shim.Account{UID: ids[0], GID: ids[1], Groups: ids[2:]}, nil
}

// lookPath is [exec.LookPath] with the agent's PATH and directory in place of ours.
func lookPath(name, path, cwd string) (string, error) {
	check := func(file string) (string, error) {
		if !filepath.IsAbs(file) {
			file = cwd + "/" + file
		}
		return exec.LookPath(file)
	}
	if strings.Contains(name, "/") {
		file, err := check(name)
		if err != nil {
			return "", fmt.Errorf("cannot run %q: %w", name, rootCause(err))
		}
		return file, nil
	}
	for _, dir := range filepath.SplitList(path) {
		if file, err := check(filepath.Join(dir, name)); err == nil {
			return file, nil
		}
	}
	hint := ""
	if _, err := os.Stat(filepath.Join(cwd, name)); !errors.Is(err, fs.ErrNotExist) {
		hint = fmt.Sprintf(" (for the file in the working directory, write %q)", "./"+name)
	} else if strings.Contains(name, " ") {
		hint = " (give each argument as its own item, or the whole line as one string for sh -c)"
	}
	return "", fmt.Errorf("the command %q was not found on the agent's PATH%s", name, hint)
}

// rootCause strips the operation and path that a message already gives.
func rootCause(err error) error {
	for errors.Unwrap(err) != nil {
		err = errors.Unwrap(err)
	}
	return err
}
