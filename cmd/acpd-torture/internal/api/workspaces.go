package api

// DiffParams are those of session.diff.
type DiffParams struct {
	SessionID string `json:"session_id"`
	RunID     string `json:"run_id,omitempty"`
	Hunks     bool   `json:"hunks"`
}

// A Diff is the result of session.diff.
type Diff struct {
	Files    []FileChange `json:"files"`
	Snapshot string       `json:"snapshot,omitempty"`
	Notes    []string     `json:"notes,omitempty"`
}

// A FileChange is what became of one file.
type FileChange struct {
	Path    string `json:"path"`
	Status  string `json:"status"`
	OldPath string `json:"old_path,omitempty"`
	Binary  bool   `json:"binary,omitempty"`
	Hunks   []struct {
		Lines []struct {
			Kind string `json:"kind"`
			Text string `json:"text"`
		} `json:"lines"`
	} `json:"hunks,omitempty"`
}

// KeepParams are those of session.keep.
type KeepParams struct {
	SessionID string `json:"session_id"`
	Branch    string `json:"branch"`
}
