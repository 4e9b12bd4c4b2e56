//go:build linux

package workload

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"
	"unique"

	"github.com/acpd/acpd/cmd/acpd-torture/internal/agent"
	"github.com/acpd/acpd/cmd/acpd-torture/internal/api"
	"github.com/acpd/acpd/cmd/acpd-torture/internal/history"
	"github.com/acpd/acpd/cmd/acpd-torture/internal/ledger"
)

// survey reads all that a daemon has. The caller must use a WebSocket: that it is still open
// for the last call shows that no power cut took the folders away while they were read.
func (c *caller) survey(ctx context.Context, dataDir string) (s history.Survey, err error) {
	err = c.retry(ctx, "a survey", func(ctx context.Context) (err error) {
		s, err = c.surveyOnce(ctx, dataDir)
		return err
	})
	return s, err
}

func (c *caller) surveyOnce(ctx context.Context, dataDir string) (s history.Survey, err error) {
	began := time.Now()
	agents, err := c.listDated(ctx, "list")
	if err != nil {
		return s, err
	}
	runs, err := c.listDated(ctx, "run.list")
	if err != nil {
		return s, err
	}
	s.Folders, err = measureFolders(filepath.Join(dataDir, "agents"))
	if err != nil {
		return s, err
	}
	sessions, err := c.listDated(ctx, "session.list")
	if err != nil {
		return s, err
	}
	s.Window, s.Seq = since(began), agents.Seq
	for _, status := range agents.Agents {
		s.Sightings = append(s.Sightings, sightAgent(status))
	}
	for _, run := range runs.Runs {
		s.Sightings = append(s.Sightings, sightRun(run))
	}
	for _, session := range sessions.Sessions {
		s.Sessions = append(s.Sessions, interned(session.SessionID))
	}
	return s, nil
}

// listDated makes one try at each page of a list, and joins them. Its Seq is that of the first.
func (c *caller) listDated(ctx context.Context, method string) (all api.DatedPage, err error) {
	for {
		var page api.DatedPage
		began := time.Now()
		if err := c.send(ctx, method, api.Params{Cursor: all.NextCursor}, &page); err != nil {
			return all, c.noteRefusal(method, began, err)
		}
		all.Agents, all.Runs = append(all.Agents, page.Agents...), append(all.Runs, page.Runs...)
		all.Sessions, all.Records = append(all.Sessions, page.Sessions...), append(all.Records, page.Records...)
		all.Seq, all.NextCursor = cmp.Or(all.Seq, page.Seq), page.NextCursor
		if page.NextCursor == "" {
			return all, nil
		}
	}
}

// interned keeps one copy of a string that many surveys have.
func interned(text string) string { return unique.Make(text).Value() }

func sightAgent(status api.DatedStatus) history.Sighting {
	id := interned(status.AgentID)
	return history.Sighting{
		ID: id, AgentID: id, Name: interned(status.Name), State: status.State,
		CreatedAt: status.CreatedAt, EndedAt: status.EndedAt, Durable: status.Stored(),
	}
}

// sightRun compares a run's text with what its prompt has the agent say.
func sightRun(run api.DatedRun) history.Sighting {
	var script agent.Script
	_ = json.Unmarshal([]byte(run.Prompt()), &script) // a lost prompt shows as a run without a name
	s := history.Sighting{
		ID: interned(run.RunID), AgentID: interned(run.AgentID), Name: interned(script.Turn), State: run.State,
		CreatedAt: run.CreatedAt, EndedAt: run.EndedAt, Durable: true,
		SessionID: interned(run.SessionID), Planned: script.Chunks * (1 + len(script.Tools)),
	}
	rest := run.Content
	for s.Chunks < s.Planned {
		after, found := strings.CutPrefix(rest, ledger.Chunk(script.Turn, uint64(s.Chunks+1)))
		if !found {
			break
		}
		rest = after
		s.Chunks++
	}
	s.Rest = fmt.Sprintf("%.80s", rest)
	return s
}

// measureFolders returns sizes that all the logs had at one moment, or less. It counts
// only the segments that are still there once all have been measured, and none shrinks.
func measureFolders(dir string) ([]history.Folder, error) {
	entries, err := os.ReadDir(dir)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	type segment struct {
		folder int
		path   string
		size   int64
	}
	var segments []segment
	folders := make([]history.Folder, len(entries))
	for i, entry := range entries {
		folders[i].AgentID = interned(entry.Name())
		paths, _ := filepath.Glob(filepath.Join(dir, entry.Name(), "*.log")) // the pattern is sound
		for _, path := range paths {
			if info, err := os.Stat(path); err == nil {
				segments = append(segments, segment{i, path, info.Size()})
			}
		}
	}
	for _, s := range segments {
		if _, err := os.Stat(s.path); err == nil {
			folders[s.folder].Log += s.size
		}
	}
	return folders, nil
}

// readPrintout reads the pages of a printer's log, as far as it can.
func (c *caller) readPrintout(ctx context.Context, printer history.Sighting) history.LogReading {
	began, reading := time.Now(), history.LogReading{AgentID: printer.ID, Finished: printer.Finished()}
	for after := uint64(0); !reading.Whole; {
		var page api.GappedPage
		if c.call(ctx, "logs", api.Params{AgentID: printer.ID, After: &after}, &page) != nil {
			break
		}
		events := slices.Concat(page.Gaps, page.Lines)
		slices.SortStableFunc(events, func(a, b api.Event) int { return cmp.Compare(max(a.Line, a.From), max(b.Line, b.From)) })
		for _, e := range events {
			after = addToReading(&reading, printer.Name, e)
		}
		reading.Whole = !page.More
	}
	reading.Window = since(began)
	return reading
}

// followPrintout follows a printer's log until its end.
func (c *caller) followPrintout(ctx context.Context, printer history.Sighting) history.LogReading {
	began, reading := time.Now(), history.LogReading{AgentID: printer.ID, Followed: true}
	s := &subscriber{Workload: c.Workload, client: c.transport.client, principal: c.transport.principal}
	s.Name, s.cursor = "the follower of "+printer.ID, api.Params{AgentID: printer.ID, After: new(uint64), Follow: true, Batch: c.oneIn(2)}
	err := s.listenUntil(ctx, "logs", func(e api.Event) error {
		if e.Type == api.End {
			return errComplete
		}
		*s.cursor.After = addToReading(&reading, printer.Name, e)
		return nil
	})
	reading.Window, reading.Whole, reading.Finished = since(began), err == nil, err == nil
	return reading
}

// addToReading notes a line or a gap, and returns the last number that it stands for.
func addToReading(reading *history.LogReading, name string, e api.Event) uint64 {
	if e.Type == api.Gap {
		reading.Add(history.Stretch{From: e.From, To: e.To, Gap: true})
		return e.To
	}
	reading.Add(history.Stretch{From: e.Line, To: e.Line})
	if e.Message != ledger.LongLine(name, e.Line) {
		reading.Wrong = append(reading.Wrong, e.Line)
	}
	return e.Line
}

// printersIn returns the plain agents of a survey.
func printersIn(s history.Survey) (printers []history.Sighting) {
	for _, seen := range s.Sightings {
		isPrinter := strings.HasPrefix(seen.Name, quietPrefix) || strings.HasPrefix(seen.Name, loudPrefix)
		if isPrinter && !seen.IsRun() {
			printers = append(printers, seen)
		}
	}
	return printers
}
