//go:build linux

package workload

import (
	"bytes"
	"cmp"
	"compress/gzip"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/acpd/acpd/cmd/acpd-torture/internal/history"
	"github.com/acpd/acpd/cmd/acpd-torture/internal/host"
)

const (
	// backupsInRun is about how many are taken whatever the run's length, since each is kept and restored.
	backupsInRun = 30
	// bulkyLogs make an archive that a Unix socket's buffer cannot hold.
	bulkyLogs = 1 << 20
)

const (
	backupCompleted Activity = "backups that were reported complete"
	backupCutOff    Activity = "backups that a fault cut off"
)

// backups is the part that takes backups of the work of the part retention. It restores them
// when the faults have ended, so that none hits the daemons that it needs for that.
type backups struct {
	// The part is retention, unless that runs by itself.
	part
	m   *Workload
	dir string
}

func newBackups(m *Workload) (_ part, err error) {
	p := &backups{part: basePart{}, m: m}
	if !slices.Contains(m.Parts, "retention") {
		p.part, err = newRetention(m)
		if err != nil {
			return nil, err
		}
	}
	p.dir, err = m.newDir("backups")
	return p, err
}

func (p *backups) required() requirements {
	return requirements{ofWork: []Activity{backupCompleted, backupCutOff}}
}

func (p *backups) work(ctx, stress context.Context) {
	var working sync.WaitGroup
	defer working.Wait()
	working.Go(func() { p.part.work(ctx, stress) })
	interval := max(p.m.Duration/backupsInRun, time.Second)
	working.Go(func() {
		c := p.newCaller("prompt backups")
		defer c.hangUp()
		for n := 0; sleep(stress, c.upTo(2*interval)); n++ {
			for p.take(ctx, c, fmt.Sprint("prompt-", n), func() {}) == nil && sleep(stress, surveyInterval) {
				continue
			}
		}
	})
	c := p.newCaller("slow backups")
	defer c.hangUp()
	for n := 0; p.awaitBulk(stress); n++ {
		faults := p.faultsSoFar()
		taken := p.take(ctx, c, fmt.Sprint("slow-", n), func() {
			// The daemon cuts off a reader that takes nothing for a minute.
			for began := time.Now(); p.faultsSoFar() == faults && time.Since(began) < 30*time.Second && sleep(stress, retryDelay); {
				continue
			}
		})
		if taken != nil && !taken.Complete {
			sleep(stress, 2*interval)
		}
	}
}

// newCaller has the owner's token, and a WebSocket on the Unix socket.
func (p *backups) newCaller(name string) *caller {
	way := p.m.transports()[1]
	way.principal = history.Tenant
	return p.m.newCaller(name, way)
}

// faultsSoFar counts those that end a daemon.
func (p *backups) faultsSoFar() (count int) {
	p.m.record(func(h *history.History) { count = len(h.Kills) + len(h.PowerCuts) })
	return count
}

// awaitBulk reports whether the logs came to be bulky while the faults went on.
func (p *backups) awaitBulk(stress context.Context) bool {
	for sleep(stress, surveyInterval) {
		var size int64
		p.m.record(func(h *history.History) {
			if surveys := h.Retention.Surveys; len(surveys) > 0 {
				for _, folder := range surveys[len(surveys)-1].Folders {
					size += folder.Log
				}
			}
		})
		if size > bulkyLogs {
			return true
		}
	}
	return false
}

// take makes one try at a backup, and returns nil unless the archive began. It calls pause once it has.
func (p *backups) take(ctx context.Context, c *caller, name string, pause func()) *history.Backup {
	before, err := c.readContents(ctx, p.m.daemon.DataDir)
	if err != nil {
		return nil
	}
	began := time.Now()
	// This leaves time for the pause.
	ctx, cancel := context.WithTimeout(ctx, p.m.Patience+time.Minute)
	defer cancel()
	archive, err := c.transport.client.Backup(ctx)
	if c.noteRefusal("backup", began, err) != nil {
		return nil
	}
	defer archive.Close()
	pause()
	data, err := io.ReadAll(archive)
	b := &history.Backup{Window: since(began), File: filepath.Join(p.dir, name+".tar.gz"), Complete: err == nil, Before: before}
	if err := os.WriteFile(b.File, data, 0o600); err != nil {
		p.m.abort(err)
	}
	p.m.record(func(h *history.History) { h.Backups.Taken = append(h.Backups.Taken, b) })
	if b.Complete {
		p.m.count(backupCompleted)
	} else {
		p.m.count(backupCutOff)
	}
	return b
}

func (c *caller) readContents(ctx context.Context, dataDir string) (contents history.Contents, err error) {
	contents.Survey, err = c.survey(ctx, dataDir)
	for _, printer := range printersIn(contents.Survey) {
		contents.Logs = append(contents.Logs, c.readPrintout(ctx, printer))
	}
	return contents, err
}

func (p *backups) readBack(ctx context.Context) error {
	if err := p.part.readBack(ctx); err != nil {
		return err
	}
	d := p.m.chooserFor("restores")
	for i, b := range p.m.history.Backups.Taken {
		// Every other one is to lack only a part of the checksum and length, with which an archive ends.
		const trailerBytes = 8
		shorten := func(size int) int { return size - 1 - d.IntN([]int{trailerBytes, size}[i%2]) }
		if err := p.try(ctx, b, shorten); err != nil {
			return fmt.Errorf("cannot try %s: %w", b.File, err)
		}
	}
	return nil
}

// try restores an archive, and reads what a daemon makes of it. If the archive is sound, it is also tried without its end.
func (p *backups) try(ctx context.Context, b *history.Backup, shorten func(size int) int) (err error) {
	dataDir := filepath.Join(p.dir, "restored")
	data, err := os.ReadFile(b.File)
	if err != nil {
		return err
	}
	b.Sound = isSoundGzip(data)
	b.Restore, err = p.restore(ctx, data, dataDir)
	if err != nil {
		return err
	}
	if b.Sound && b.Restore.Succeeded {
		b.Restored, err = p.serveCopy(ctx, dataDir)
		if err != nil {
			b.Failure = err.Error()
		}
	}
	if err := os.RemoveAll(dataDir); err != nil || !b.Sound {
		return err
	}
	b.Shortened, err = p.restore(ctx, data[:shorten(len(data))], dataDir)
	return cmp.Or(err, os.RemoveAll(dataDir))
}

func isSoundGzip(data []byte) bool {
	unzipped, err := gzip.NewReader(bytes.NewReader(data))
	if err == nil {
		_, err = io.Copy(io.Discard, unzipped)
	}
	return err == nil
}

func (p *backups) restore(ctx context.Context, archive []byte, dataDir string) (r history.Restore, err error) {
	file := filepath.Join(p.dir, "restoring.tar.gz")
	if err := os.WriteFile(file, archive, 0o600); err != nil {
		return r, err
	}
	ctx, cancel := context.WithTimeout(ctx, p.m.Patience)
	defer cancel()
	r.Output, r.Succeeded, err = p.m.descendants.RunToEnd(ctx, p.m.Binary, "restore", file, "--data-dir", dataDir)
	_, missing := os.Lstat(dataDir)
	r.Left = missing == nil
	return r, err
}

// serveCopy reads a restored directory through a daemon of its own, under which nothing expires.
func (p *backups) serveCopy(ctx context.Context, dataDir string) (contents history.Contents, err error) {
	configFile := filepath.Join(p.dir, "acpd.yaml")
	log, err := os.Create(filepath.Join(p.dir, "daemon.log"))
	if err != nil {
		return contents, err
	}
	defer log.Close()
	if err := os.WriteFile(configFile, nil, 0o600); err != nil {
		return contents, err
	}
	copied := &Workload{Options: p.m.Options, done: map[Activity]int{}}
	copied.daemon = &host.Daemon{Descendants: p.m.descendants, Binary: p.m.Binary, DataDir: dataDir, ConfigFile: configFile, Log: log}
	process, err := copied.daemon.Launch()
	if err != nil {
		return contents, err
	}
	defer copied.daemon.Kill(process)
	if _, err := copied.awaitServing(ctx, process); err != nil {
		return contents, err
	}
	token, err := os.ReadFile(filepath.Join(dataDir, "owner.token"))
	if err != nil {
		return contents, err
	}
	c := copied.newCaller("reader of a copy", copied.transportsWith("", strings.TrimSpace(string(token)))[1])
	defer c.hangUp()
	contents, err = c.readContents(ctx, dataDir)
	for _, call := range copied.history.Calls {
		err = errors.Join(err, fmt.Errorf("%s: %w", call.Method, call.Refusal))
	}
	return contents, err
}
