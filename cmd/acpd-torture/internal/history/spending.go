package history

// Spending is what the part spending knows.
type Spending struct{}
