package ledger

// The kinds of entry of an agent that works in a checkout. Their Key is the turn.
const (
	Found   Kind = "found"   // the Files, as JSON in Text, before it changed any
	Editing Kind = "editing" // the file of the turn's Nth Edit
	Edited  Kind = "edited"
)

// Files holds the text of each file of a checkout, by its path. A text is one line, without its ending.
type Files map[string]string

// An Edit writes a file or, if it has no Text, deletes it.
type Edit struct {
	Path string
	Text string `json:",omitempty"`
}
