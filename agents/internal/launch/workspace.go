package launch

import (
	"context"
	"errors"
	"path/filepath"
	"slices"
	"strconv"

	"github.com/acpd/acpd/agents/acp"
	"github.com/acpd/acpd/agents/internal/sandbox/layout"
	"github.com/acpd/acpd/agents/internal/workspace"
	"github.com/acpd/acpd/config/datadir"
	"github.com/acpd/acpd/config/wire"
)

// NoCheckout is the empty folder, among the workspaces, of a process that is started only to learn what its agent takes.
const NoCheckout = "none"

var errNeedsSession = errors.New("a workspace belongs to a session, so only a prompt for its profile can start this agent")

// findWorkspace finds the folder of the session whose checkout is the working directory.
func findWorkspace(_ context.Context, req Request, d *draft) error {
	if req.Spec.Workspace == nil {
		return nil
	}
	all := filepath.Join(req.Daemon.DataDir, datadir.Workspaces)
	if req.Spec.Cwd == filepath.Join(all, NoCheckout) {
		return nil
	}
	d.workspaceDir = filepath.Dir(req.Spec.Cwd)
	if filepath.Dir(d.workspaceDir) != all || (workspace.Workspace{Dir: d.workspaceDir}).Checkout() != req.Spec.Cwd {
		return errNeedsSession
	}
	return nil
}

// showWorkspace has a sandbox show the agent's checkout, and the objects that this borrows.
func showWorkspace(req Request, d *draft, wanted *layout.Request) error {
	if req.Spec.Workspace == nil {
		return nil
	}
	wanted.Lent = req.Spec.Cwd
	if d.workspaceDir == "" {
		// Every principal's sandbox gets the same empty folder.
		wanted.Write, wanted.Read = req.Spec.Sandbox.Write, append([]string{req.Spec.Cwd}, wanted.Read...)
		return nil
	}
	objects, err := workspace.Borrowed(d.workspaceDir)
	wanted.Read = slices.Concat(wanted.Read, objects)
	return err
}

// setupScript runs a checkout's setup, and then becomes the agent. $1 is the
// number of words in the setup command, which come next, and the agent's command follows them.
//
// So the setup is part of the attempt: it has the agent's sandbox and log, and outlives the daemon.
// Its output must not reach the agent's standard output, where two frames tell the daemon of it.
// What it has written is flushed before the second, since a setup that has succeeded is not run again.
const setupScript = `words=$1; shift
echo '{"jsonrpc":"2.0","method":"` + acp.MethodSetupBegan + `"}'
(
	i=0
	for word do
		[ $i = 0 ] && set --
		[ $((i += 1)) -le "$words" ] && set -- "$@" "$word"
	done
	exec "$@"
) </dev/null >&2 || exit
command -p sync -f . </dev/null >&2
echo '{"jsonrpc":"2.0","method":"` + acp.MethodSetupEnded + `"}'
shift "$words"
exec "$@"`

// addSetup has the workspace's setup run before the command, unless it has succeeded before.
func addSetup(_ context.Context, req Request, d *draft) error {
	if d.workspaceDir == "" || req.Spec.Workspace.Setup.IsZero() || workspace.IsSetUp(d.workspaceDir) {
		return nil
	}
	setup := req.Spec.Workspace.Setup.Argv
	if setup == nil {
		setup = []string{"/bin/sh", "-c", req.Spec.Workspace.Setup.Shell}
	}
	runScriptFirst(d, setupScript, slices.Concat([]string{strconv.Itoa(len(setup))}, setup)...)
	return nil
}

// CheckoutOwner returns who must own the checkout of an agent with this spec, or nil if the daemon's account does.
func CheckoutOwner(spec wire.Spec) (*workspace.Account, error) {
	if spec.User == "" {
		return nil, nil
	}
	account, err := lookUpAccount(spec.User, map[string]string{})
	if account == nil {
		return nil, err
	}
	return &workspace.Account{UID: int(account.UID), GID: int(account.GID)}, nil
}
