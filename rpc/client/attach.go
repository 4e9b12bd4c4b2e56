package client

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"

	"github.com/coder/websocket"
)

// AttachOptions say what [Client.Attach] connects to.
type AttachOptions struct {
	Profile string
	// OnBehalfOf acts for another principal.
	OnBehalfOf string
}

// Attach makes a profile an agent of the Agent Client Protocol on in and out,
// with a message to a line. It returns nil when in ends, and an error if the
// connection does; sessions and runs go on either way. A read of in that is
// under way by then is abandoned.
func (c *Client) Attach(ctx context.Context, opts AttachOptions, in io.Reader, out io.Writer) error {
	header := http.Header{}
	if opts.OnBehalfOf != "" {
		header.Set("X-Acpd-On-Behalf-Of", opts.OnBehalfOf)
	}
	socket, err := c.dialer.dialRoute(ctx, "/acp/"+opts.Profile, header)
	if err != nil {
		return fmt.Errorf("cannot attach: %v", err) //nolint:errorlint // its code is the other protocol's, and would mislead
	}
	defer socket.CloseNow() //nolint:errcheck // it fails only when it is closed already
	ctx, end := context.WithCancelCause(ctx)
	defer end(nil)
	defer context.AfterFunc(c.closed, func() { end(ErrClosed) })()

	go func() {
		for lines := bufio.NewReader(in); ctx.Err() == nil; {
			line, err := lines.ReadBytes('\n')
			if line = bytes.TrimSpace(line); len(line) > 0 {
				_ = socket.Write(ctx, websocket.MessageText, line) // the read below tells why it failed
			}
			if err != nil {
				end(err)
			}
		}
	}()
	for {
		_, message, err := socket.Read(ctx)
		switch cause := context.Cause(ctx); {
		case errors.Is(cause, io.EOF):
			return nil
		case cause != nil:
			return cause
		case err != nil:
			return fmt.Errorf("the connection has ended, and any turn goes on: attach again and load the session (%w)", socketError(err))
		}
		if _, err := out.Write(append(message, '\n')); err != nil {
			return err
		}
	}
}
