package rpc

import (
	"context"
	"errors"
	"io"
	"net/http"
	"syscall"
	"time"

	"github.com/acpd/acpd/config/osfile"
	"github.com/acpd/acpd/config/wire"
	"github.com/acpd/acpd/events"
	"github.com/acpd/acpd/events/audit"
	"github.com/acpd/acpd/events/backup"
	"github.com/acpd/acpd/events/store"
)

// backupHandlers take backups.
type backupHandlers struct {
	journal *events.Journal
	trail   *audit.Trail
	version string
}

// archiveKey is the key of the context value that holds where a backup's archive goes.
// Only the route /backup sets it, since no JSON-RPC message can carry an archive.
type archiveKey struct{}

// take writes the archive, or only describes it if it has nowhere to go.
func (h backupHandlers) take(c *call, _ wire.Empty) (wire.Backup, error) {
	manifest := wire.Backup{Format: backup.FirstFormat, Version: h.version, CreatedAt: time.Now().UTC(), Seq: h.journal.Seq()}
	archive, wanted := c.ctx.Value(archiveKey{}).(io.Writer)
	if !wanted {
		return manifest, nil
	}
	// The archive holds secrets, so none of it leaves without an audit record.
	h.trail.Flush()
	if err := h.trail.Record(c.auditRecord()); err != nil {
		return manifest, err
	}
	err := h.journal.Archive(archive, manifest)
	if errors.Is(err, store.ErrNoRoom) || osfile.DiskFull(err) || osfile.OutOfDescriptors(err) || errors.Is(err, syscall.EIO) {
		err = wire.Errorf(wire.CodeUnavailable, "cannot take a backup: %v", err)
	}
	return manifest, err
}

// BackupRoute returns the route that calls backup, and answers with the archive.
func BackupRoute() Route {
	return Route{Method: http.MethodGet, Path: "/backup", Refuse: WriteError, Serve: serveBackup, source: wire.SourceRPC}
}

func serveBackup(r *Request) {
	out := &download{ctx: r.Context(), response: r.Writer, control: http.NewResponseController(r.Writer)}
	// A shutdown or a revoked token must not wait for a write that is blocked.
	stop := context.AfterFunc(out.ctx, func() { _ = out.control.SetWriteDeadline(time.Now()) })
	defer stop()
	r.Request = r.WithContext(context.WithValue(out.ctx, archiveKey{}, out))
	_, err := Call[wire.Backup](r, "backup", wire.Empty{})
	if err != nil && out.begun {
		panic(http.ErrAbortHandler) // the status has been sent, so only a broken connection can tell the client
	}
	if err != nil {
		r.Refuse(err)
	}
}

// stallTimeout ends a download that nobody reads, since it keeps files on the disk from being freed.
const stallTimeout = time.Minute

// A download is the body of a response. Its headers are not sent until its first byte is.
type download struct {
	ctx      context.Context
	response http.ResponseWriter
	control  *http.ResponseController
	begun    bool
}

func (d *download) Write(p []byte) (int, error) {
	if !d.begun {
		d.begun = true
		d.response.Header().Set("Content-Type", "application/gzip")
		d.response.Header().Set("Cache-Control", "no-store")
	}
	_ = d.control.SetWriteDeadline(time.Now().Add(stallTimeout)) // fails only if the connection is broken
	// This is checked second, because the line above may have undone the deadline that was set when ctx ended.
	if err := d.ctx.Err(); err != nil {
		return 0, err
	}
	return d.response.Write(p)
}
