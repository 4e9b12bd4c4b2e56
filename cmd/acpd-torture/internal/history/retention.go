package history

// Retention is what the part retention knows.
type Retention struct{}
