//go:build linux

package peers

import (
	"context"
	"fmt"
	"net"
	"net/http"
	"os"

	"github.com/coder/websocket"

	"github.com/acpd/acpd/cmd/acpd-bench/internal/acpd"
	"github.com/acpd/acpd/cmd/acpd-bench/internal/testbed"
	"github.com/acpd/acpd/config/wire"
)

const echoArgument = "echo-messages"

// EchoIfAsked does not return in a process that was started as the bare echo server.
func EchoIfAsked() {
	if len(os.Args) != 3 || os.Args[1] != echoArgument {
		return
	}
	listener, err := net.Listen("unix", os.Args[2])
	if err == nil {
		err = http.Serve(listener, http.HandlerFunc(echo))
	}
	fmt.Fprintln(os.Stderr, err)
	os.Exit(1)
}

// echo sends each message back, which is the least that a server on acpd's WebSocket library can do.
func echo(w http.ResponseWriter, r *http.Request) {
	socket, err := websocket.Accept(w, r, nil)
	for err == nil {
		var message []byte
		_, message, err = socket.Read(context.Background())
		if err == nil {
			err = socket.Write(context.Background(), websocket.MessageText, message)
		}
	}
}

// An echoClient sends the echo server the request of an inspect.
type echoClient struct {
	conn    acpd.Conn
	request []byte
}

func startEcho(ctx context.Context, bed *testbed.Testbed, agentID string) (*echoClient, error) {
	self, err := os.Executable()
	if err != nil {
		return nil, err
	}
	address := bed.Path("echo.sock")
	server, err := bed.Start(bed.Command(nil, self, echoArgument, address))
	if err != nil {
		return nil, err
	}
	c := &echoClient{request: acpd.Request("inspect", wire.AgentRef{AgentID: agentID})}
	return c, server.Await(ctx, func() (err error) {
		c.conn.Socket, err = testbed.DialSocket(ctx, "unix", address, "/", nil)
		return err
	})
}

func (c *echoClient) call(times int) error {
	for range times {
		if _, err := c.conn.Scan(c.request, `"inspect"`); err != nil {
			return err
		}
	}
	return nil
}

// measureBesideEcho returns the rate of the echo, and acpd's as a part of it. The two take short turns,
// since the cost of waking a process changes from one second to the next.
func measureBesideEcho(ctx context.Context, t trial) ([]float64, error) {
	const turns = 10
	s, err := t.runIdlers(ctx, t.Agents)
	if err != nil {
		return nil, err
	}
	bare, err := startEcho(ctx, t.testbed, s.(*acpdServer).agents[0].AgentID)
	if err != nil {
		return nil, err
	}
	var rates [2]float64
	for turn := range 1 + turns {
		for i, call := range []func(int) error{bare.call, s.inspect} {
			rate, err := callRate(call, t.Calling/turns)
			if err != nil {
				return nil, err
			}
			if turn > 0 { // the first warms the caches
				rates[i] += rate / turns
			}
		}
	}
	return []float64{rates[0], rates[1] / rates[0]}, nil
}
