package history

// Backups is what the part backups knows.
type Backups struct{}
