//go:build linux

package workload

import (
	"bufio"
	"cmp"
	"encoding/json"
	"errors"
	"os"
	"path/filepath"
	"slices"

	"github.com/acpd/acpd/cmd/acpd-torture/internal/api"
	"github.com/acpd/acpd/cmd/acpd-torture/internal/history"
)

// receiptsPerRecord bounds what is encoded at once.
const receiptsPerRecord = 10_000

// save puts the history and the daemon's data into the scene's directory. A long run has millions of
// lines and receipts, so those go to files of their own, a piece to each line of JSON.
func (m *Workload) save() error {
	rest := m.history
	rest.Logs, rest.Subscribers = nil, nil
	return errors.Join(
		os.WriteFile(filepath.Join(m.Dir, "history.json"), api.Encode(rest), 0o600),
		writeRecords(filepath.Join(m.Dir, "logs.jsonl"), m.logRecords()),
		writeRecords(filepath.Join(m.Dir, "receipts.jsonl"), m.receiptRecords()),
		m.disk.Save(filepath.Join(m.Dir, "disk")),
	)
}

type logRecord struct {
	AgentID string
	Lines   []history.Line
}

func (m *Workload) logRecords() (records []logRecord) {
	for id, lines := range m.history.Logs {
		records = append(records, logRecord{AgentID: id, Lines: lines})
	}
	return records
}

func (m *Workload) receiptRecords() (records []history.Subscriber) {
	for _, s := range m.history.Subscribers {
		for receipts := range slices.Chunk(s.Receipts, receiptsPerRecord) {
			records = append(records, history.Subscriber{Name: s.Name, AgentID: s.AgentID, Receipts: receipts})
		}
	}
	return records
}

func writeRecords[R any](path string, records []R) error {
	file, err := os.Create(path)
	if err != nil {
		return err
	}
	buffer := bufio.NewWriter(file)
	encoder := json.NewEncoder(buffer)
	for _, record := range records {
		err = cmp.Or(err, encoder.Encode(record))
	}
	return cmp.Or(err, buffer.Flush(), file.Close())
}
