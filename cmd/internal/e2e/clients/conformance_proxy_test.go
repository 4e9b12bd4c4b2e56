//go:build linux

package clients

import (
	"bufio"
	"bytes"
	"encoding/binary"
	"io"
	"net"
	"net/url"
	"slices"
	"sync"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/acpd/acpd/cmd/internal/expect"
	"github.com/acpd/acpd/cmd/internal/harness"
)

// A faultProxy stands between one client and a daemon, and keeps its address when the daemon's
// changes. It passes WebSocket frames on as they are, so pings and close codes go from end to end.
type faultProxy struct {
	t        *testing.T
	listener net.Listener
	copying  sync.WaitGroup

	mu sync.Mutex
	// target is the daemon's address. While it is empty, each new connection is closed at once.
	target string
	links  []*proxyLink
	// tearing says that the daemon's next message is to be torn.
	tearing bool
	// spoilingBlocks says that the daemon is not to recognise the param "blocks".
	spoilingBlocks bool
	// losing is the method whose next call is to lose its reply.
	losing string
	// calls has the params of each call that was passed on, by method.
	calls  map[string][]string
	counts proxyCounts
}

type proxyCounts struct {
	dials, refused int
	// messages counts the frames with data that the client was sent.
	messages int
	// mostProbes is the most pings and calls that the client has sent on one connection.
	mostProbes int
	// open counts the connections that work, and subscriptions what is subscribed to on those.
	open, subscriptions int
}

// A proxyLink is one connection through the proxy. The proxy's lock guards its state.
type proxyLink struct {
	client, daemon net.Conn

	closed, stalled       bool
	probes, subscriptions int
	// lostID is the id of the call whose reply is to be lost.
	lostID string
}

func (l *proxyLink) close() {
	l.closed = true
	l.client.Close()
	l.daemon.Close()
}

func startFaultProxy(t *testing.T, daemonURL string) *faultProxy {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	expect.OK(t, err)
	p := &faultProxy{t: t, listener: listener, calls: map[string][]string{}}
	p.mend(daemonURL)
	p.copying.Go(func() {
		for {
			client, err := listener.Accept()
			if err != nil {
				return
			}
			p.admit(client)
		}
	})
	t.Cleanup(func() {
		listener.Close()
		p.cut()
		p.copying.Wait()
	})
	return p
}

func (p *faultProxy) url() string { return "ws://" + p.listener.Addr().String() + "/rpc" }

// cut closes every connection, and each new one until mend.
func (p *faultProxy) cut() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.target = ""
	for _, link := range p.links {
		link.close()
	}
}

// stall makes every connection silent for good, and tells neither end. New ones work.
func (p *faultProxy) stall() {
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, link := range p.links {
		link.stalled = true
	}
}

// tear delivers half of the daemon's next message, and closes that connection.
func (p *faultProxy) tear() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.tearing = true
}

// spoilBlocks misspells the param "blocks" from now on, so that the daemon refuses it as an older one does.
func (p *faultProxy) spoilBlocks() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.spoilingBlocks = true
}

// loseReply delivers the next call of a method, and closes its connection in place of the reply.
func (p *faultProxy) loseReply(method string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.losing = method
}

// mend waits for a tear that is due, and lets new connections through to a daemon.
func (p *faultProxy) mend(daemonURL string) {
	harness.Eventually(p.t, "a message has been torn", func() bool {
		p.mu.Lock()
		defer p.mu.Unlock()
		p.target = harness.Must(url.Parse(daemonURL)).Host
		return !p.tearing
	})
}

func (p *faultProxy) paramsOf(method string) []string {
	p.mu.Lock()
	defer p.mu.Unlock()
	return slices.Clone(p.calls[method])
}

func (p *faultProxy) count() proxyCounts {
	p.mu.Lock()
	defer p.mu.Unlock()
	counts := p.counts
	for _, link := range p.links {
		counts.mostProbes = max(counts.mostProbes, link.probes)
		if !link.closed && !link.stalled {
			counts.open++
			counts.subscriptions += link.subscriptions
		}
	}
	return counts
}

func (p *faultProxy) admit(client net.Conn) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.counts.dials++
	var daemon net.Conn
	if p.target != "" {
		daemon, _ = net.Dial("tcp", p.target) // it fails if the daemon is down
	}
	if daemon == nil {
		p.counts.refused++
		client.Close()
		return
	}
	link := &proxyLink{client: client, daemon: daemon}
	p.links = append(p.links, link)
	p.copying.Go(func() { p.copy(link, daemon, client, p.fromClient) })
	p.copying.Go(func() { p.copy(link, client, daemon, p.fromDaemon) })
}

// A frameFilter returns what to pass on of a frame, and whether the connection goes on after that.
// It runs under the proxy's lock.
type frameFilter func(*proxyLink, socketFrame) (pass []byte, goOn bool)

// copy carries one direction of a connection.
func (p *faultProxy) copy(link *proxyLink, to, from net.Conn, filter frameFilter) {
	defer func() {
		p.mu.Lock()
		defer p.mu.Unlock()
		if !link.stalled {
			link.close()
		}
	}()
	r := bufio.NewReader(from)
	head, err := readHTTPHead(r)
	if err != nil {
		return
	}
	_, _ = to.Write(head) // the copy from that end sees its failure
	if bytes.HasPrefix(head, []byte("HTTP/")) && !bytes.HasPrefix(head, []byte("HTTP/1.1 101")) {
		_, _ = io.Copy(to, r) // the body of a refusal
		return
	}
	for goOn := true; goOn; {
		frame, err := readSocketFrame(r)
		if err != nil {
			return
		}
		var pass []byte
		p.mu.Lock()
		if !link.stalled {
			pass, goOn = filter(link, frame)
		}
		p.mu.Unlock()
		_, _ = to.Write(pass) // as above
	}
}

func (p *faultProxy) fromClient(link *proxyLink, frame socketFrame) ([]byte, bool) {
	if frame.opcode == opcodePing || frame.opcode == opcodeText {
		link.probes++
	}
	if frame.opcode != opcodeText {
		return frame.raw, true
	}
	call := gjson.ParseBytes(frame.payload)
	method := call.Get("method").String()
	p.calls[method] = append(p.calls[method], call.Get("params").Raw)
	switch {
	case method == "subscribe" || call.Get("params.follow").Bool():
		link.subscriptions++
	case method == "unsubscribe":
		link.subscriptions--
	}
	if key := bytes.Index(frame.payload, []byte(`"blocks"`)); key >= 0 && p.spoilingBlocks {
		masked := frame.raw[len(frame.raw)-len(frame.payload):]
		masked[key+1] ^= 'b' ^ 'c'
	}
	if method == p.losing {
		p.losing = ""
		link.lostID = call.Get("id").Raw
	}
	return frame.raw, true
}

func (p *faultProxy) fromDaemon(link *proxyLink, frame socketFrame) ([]byte, bool) {
	if frame.opcode >= opcodeClose {
		return frame.raw, true
	}
	p.counts.messages++
	switch {
	case p.tearing:
		p.tearing = false
		return frame.raw[:len(frame.raw)/2], false
	case link.lostID != "" && gjson.GetBytes(frame.payload, "id").Raw == link.lostID:
		return nil, false
	}
	return frame.raw, true
}

// readHTTPHead returns a request's or a response's text up to its body.
func readHTTPHead(r *bufio.Reader) (head []byte, err error) {
	for err == nil && !bytes.HasSuffix(head, []byte("\r\n\r\n")) {
		var line []byte
		line, err = r.ReadBytes('\n')
		head = append(head, line...)
	}
	return head, err
}

// A socketFrame is a frame of RFC 6455, section 5.2.
type socketFrame struct {
	opcode byte
	// raw is the frame as it was sent, and payload is its content without the mask.
	raw, payload []byte
}

const (
	opcodeText  = 1
	opcodeClose = 8 // the first of the control frames
	opcodePing  = 9
)

func readSocketFrame(r io.Reader) (frame socketFrame, err error) {
	// next reads the next part of the frame. After an error it returns zeros.
	next := func(size int) []byte {
		start := len(frame.raw)
		frame.raw = append(frame.raw, make([]byte, size)...)
		if err == nil {
			_, err = io.ReadFull(r, frame.raw[start:])
		}
		return frame.raw[start:]
	}
	header := next(2)
	frame.opcode = header[0] & 0x0f
	size := int(header[1] & 0x7f)
	switch size {
	case 126:
		size = int(binary.BigEndian.Uint16(next(2)))
	case 127:
		size = int(binary.BigEndian.Uint64(next(8)))
	}
	if header[1]&0x80 == 0 {
		frame.payload = next(size)
		return frame, err
	}
	mask := next(4)
	for i, b := range next(size) {
		frame.payload = append(frame.payload, b^mask[i%4])
	}
	return frame, err
}
