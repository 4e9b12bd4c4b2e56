package history

// Notifications is what the part notifications knows.
type Notifications struct{}
