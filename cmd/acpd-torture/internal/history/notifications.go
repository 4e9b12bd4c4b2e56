package history

import (
	"time"

	"github.com/acpd/acpd/cmd/acpd-torture/internal/api"
)

const (
	// Watched is the principal of the part notifications.
	Watched = "watched"
	// WatchedPlain begins the name of each of its plain agents.
	WatchedPlain = "watched-plain-"
)

// Notifications is what the part notifications knows.
type Notifications struct {
	Notifiers []Notifier
}

// A Notifier is one of the daemon's, as its receiver knows it.
type Notifier struct {
	Name     string
	On       []string
	Arrivals []Post
}

// A Post is one try at a notification.
type Post struct {
	api.Notification
	At time.Time
	// Connection counts up in the order in which connections were made.
	Connection uint64
	// Signed says that the signature is right, and covers the body's own id.
	Signed bool
	// Taken says that the receiver answered with a success.
	Taken bool
}
