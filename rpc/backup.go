package rpc

import (
	"context"
	"errors"
	"net/http"
	"time"

	"github.com/acpd/acpd/config/wire"
	"github.com/acpd/acpd/events/backup"
	"github.com/acpd/acpd/events/store"
)

// stallTimeout ends a download that nobody reads, since it pins files on the disk.
const stallTimeout = time.Minute

// BackupRoute returns the route that calls backup, and answers with the archive.
func BackupRoute() Route {
	return Route{Method: http.MethodGet, Path: "/backup", Refuse: WriteError, Serve: serveBackup}
}

func serveBackup(r *Request) {
	out := &download{ctx: r.Context(), response: r.Writer, control: http.NewResponseController(r.Writer)}
	r.conn.source, r.conn.download = wire.SourceRPC, out
	// A shutdown or a revoked token must not wait for a write that is blocked.
	defer context.AfterFunc(out.ctx, func() { _ = out.control.SetWriteDeadline(time.Now()) })()
	if _, err := Call[wire.Backup](r, "backup", wire.Empty{}); err != nil && out.begun {
		panic(http.ErrAbortHandler) // the status has gone, so only a broken connection can tell curl
	} else if err != nil {
		r.Refuse(err)
	}
}

// takeBackup only describes the archive on a transport that cannot carry it.
func takeBackup(c *call, _ wire.Empty) (wire.Backup, error) {
	manifest := wire.Backup{Format: backup.Format, Version: c.Version, CreatedAt: time.Now().UTC(), Seq: c.Journal.Seq()}
	if c.conn.download == nil {
		return manifest, nil
	}
	// The archive holds secrets, so none of it leaves without a record.
	c.Audit.Flush()
	if err := c.Audit.Record(c.cause()); err != nil {
		return manifest, err
	}
	err := c.Journal.Archive(c.conn.download, manifest)
	if errors.Is(err, store.ErrNoRoom) {
		err = wire.Errorf(wire.CodeUnavailable, "cannot take a backup: %v", err)
	}
	return manifest, err
}

// A download is the body of a response, which begins with its first byte.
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
	_ = d.control.SetWriteDeadline(time.Now().Add(stallTimeout)) // fails only once the connection has
	// Asked second, so that the deadline above cannot undo the one that the end sets.
	if err := d.ctx.Err(); err != nil {
		return 0, err
	}
	return d.response.Write(p)
}
