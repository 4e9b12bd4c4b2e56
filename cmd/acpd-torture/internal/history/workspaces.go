package history

// Workspaces is what the part workspaces knows.
type Workspaces struct{}
