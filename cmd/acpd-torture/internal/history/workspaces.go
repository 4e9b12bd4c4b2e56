package history

import (
	"github.com/acpd/acpd/cmd/acpd-torture/internal/api"
	"github.com/acpd/acpd/cmd/acpd-torture/internal/ledger"
)

// Reviewer is the principal of the part workspaces.
const Reviewer = "reviewer"

// Workspaces is what the part workspaces knows.
type Workspaces struct {
	// Base is what each checkout begins with.
	Base      ledger.Files
	Checkouts []*Checkout
	Ledgers   map[string][]ledger.Entry
	// Sessions and Folders have the ids of those that were there in the end.
	Sessions, Folders []string
}

// A Checkout is a session with a workspace, as its caller knows it.
type Checkout struct {
	Name, SessionID string
	Turns           []*EditTurn
	// Removal lasts from the first try until the answer. FolderLeft says that the folder was there just after.
	Removal    *Window
	FolderLeft bool
	// Commits are those that its branch had in the end, beyond the base.
	Commits []string
}

// An EditTurn is a prompt to edit files, and all that its caller was shown before the next.
type EditTurn struct {
	// The window lasts from the prompt until the first of the RunDiffs.
	Window
	Name  string
	Edits []ledger.Edit
	Run   api.Run
	// RunDiffs are each answer for this run, also during later turns. SessionDiffs are those against the base.
	RunDiffs, SessionDiffs []ShownDiff
	// Commit is set if the work was then kept. Kept are the files that the source had for it in the end.
	Commit string
	Kept   ledger.Files
}

// A ShownDiff is a diff, and when it was asked for and answered.
type ShownDiff struct {
	Window
	api.Diff
}
