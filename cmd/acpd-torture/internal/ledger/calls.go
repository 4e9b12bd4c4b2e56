package ledger

// The kinds of entry about calls to a model.
const (
	Calling Kind = "calling" // with the order whose number is N
	Called  Kind = "called"  // it has the provider's whole answer to that
	Failed  Kind = "failed"  // it has not, for the reason Text
	SawKey  Kind = "saw key" // the provider's real key, in the place Text
)
