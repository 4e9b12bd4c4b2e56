//go:build linux

package agent

import (
	"encoding/json"
	"fmt"
	"os"
	"time"

	"github.com/acpd/acpd/cmd/acpd-torture/internal/ledger"
)

// RolePrinter prints on standard output alone, so that the nth line of its log is its nth line.
// Its ledger goes by its name, and says only that it has printed all.
var RolePrinter = role("printer", printLongLines)

// A Printout is what a printer does: it prints Lines with a Rest after each, and exits with 0 unless it Lingers.
type Printout struct {
	Name    string
	Lines   uint64
	Rest    time.Duration
	Lingers bool
}

func printLongLines(ledgers, encodedPrintout string) error {
	var p Printout
	if err := json.Unmarshal([]byte(encodedPrintout), &p); err != nil {
		return err
	}
	for n := range p.Lines {
		if _, err := fmt.Println(ledger.LongLine(p.Name, n+1)); err != nil {
			return err
		}
		time.Sleep(p.Rest)
	}
	book, err := ledger.Open(ledgers, p.Name, time.Now().UnixNano())
	if err != nil {
		return err
	}
	book.Note(ledger.Entry{Kind: ledger.Printed, Key: ledger.Stdout, N: p.Lines})
	if p.Lingers {
		linger()
	}
	os.Exit(0)
	return nil
}
