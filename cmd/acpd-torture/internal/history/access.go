package history

// Access is what the part access knows.
type Access struct{}
