package history

// Backups is what the part backups knows.
type Backups struct{ Taken []*Backup }

// A Backup is one archive, from the asking until its last byte.
type Backup struct {
	Window
	File string
	// Complete says that the daemon ended its answer in order, and Sound that gzip's checksum holds.
	Complete, Sound bool
	// Before is what the daemon had just before it was asked.
	Before Contents

	// Restore is what came of the archive, and Shortened of a sound one without its last bytes.
	Restore, Shortened Restore
	// Restored is what a daemon had on the restored directory, unless that failed with the Failure.
	Restored Contents
	Failure  string `json:",omitempty"`
}

// Contents are a survey, and then the log of each plain agent in it.
type Contents struct {
	Survey
	Logs []LogReading
}

// A Restore is one execution of "acpd restore".
type Restore struct {
	Succeeded bool
	Output    string
	// Left says that the directory, which had been missing, was there afterwards.
	Left bool
}
