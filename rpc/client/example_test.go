package client_test

import (
	"context"
	"fmt"

	"github.com/acpd/acpd/config/wire"
	"github.com/acpd/acpd/rpc/client"
)

// Start an agent on the local daemon, and print its output until it finishes.
func Example() {
	run := func(ctx context.Context) error {
		c, err := client.Dial(ctx, client.Options{})
		if err != nil {
			return err
		}
		defer c.Close()

		agent, err := c.Start(ctx, wire.StartParams{Spec: wire.Spec{Command: wire.Command{Shell: "echo hello"}}})
		if err != nil {
			return err
		}
		log, err := c.Follow(ctx, wire.LogsParams{AgentID: agent.AgentID, After: new(uint64(0))})
		if err != nil {
			return err
		}
		defer log.Close()
		for event, err := range log.All(ctx) {
			if err != nil {
				return err
			}
			if event.Type == wire.EventLogLine {
				fmt.Println(event.Message)
			}
		}
		return nil
	}
	if err := run(context.Background()); err != nil {
		fmt.Println(err)
	}
}
