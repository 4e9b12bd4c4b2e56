package history

// Jobs is what the part jobs knows.
type Jobs struct{}
