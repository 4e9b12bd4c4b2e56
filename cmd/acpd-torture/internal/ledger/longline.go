package ledger

import (
	"encoding/hex"
	"fmt"
	"math/rand/v2"
)

// LongLineBytes is the least length of a [LongLine]. The longest is still under PIPE_BUF, so that no signal cuts it short.
const LongLineBytes = 3000

// LongLine returns the nth line that a printer prints, which follows from its name alone.
// Few such lines fill a disk, and they are too random for an archive to shrink much.
func LongLine(name string, n uint64) string {
	label := fmt.Sprint(name, " ", n, " ")
	var seed [32]byte
	copy(seed[:], label)
	noise := make([]byte, LongLineBytes/2+n*7%211)
	_, _ = rand.NewChaCha8(seed).Read(noise) // it cannot fail
	return label + hex.EncodeToString(noise)
}
