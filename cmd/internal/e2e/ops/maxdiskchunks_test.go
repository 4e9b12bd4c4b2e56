package ops

import (
	"strings"
	"testing"

	"github.com/acpd/acpd/cmd/internal/expect"
	"github.com/acpd/acpd/cmd/internal/fakeagent"
	"github.com/acpd/acpd/cmd/internal/harness"
	"github.com/acpd/acpd/config/wire"
)

// A run shares its blocks with the journal, so dropping the run alone frees none of them.
func TestMaxDiskFreesTheBlocksOfDroppedRuns(t *testing.T) {
	t.Parallel()
	d := harness.Start(t, "max_disk: 4MB\nprofiles:\n"+fakeagent.New(t).Profile("fake"))
	c := d.Client("")
	var runs []wire.Run
	session := ""
	for range 24 {
		run, err := c.Prompt(t.Context(), wire.PromptParams{Profile: "fake", SessionID: session, Message: wire.Prompt{Text: strings.Repeat("fill 20000\n", 15)}})
		expect.OK(t, err)
		run, err = c.WaitRun(t.Context(), wire.RunWaitParams{RunID: run.RunID})
		expect.OK(t, err)
		runs, session = append(runs, run), run.SessionID
	}
	harness.Eventually(t, "the oldest run has gone, and everything fits", func() bool {
		_, err := c.GetRun(t.Context(), runs[0].RunID)
		return wire.CodeOf(err) == wire.CodeNotFound && diskUsed(t, d) <= 4<<20
	})
	recent, err := c.GetRun(t.Context(), runs[21].RunID)
	expect.OK(t, err)
	expect.Equal(t, "the text of a recent run", len(recent.Content), len(runs[21].Content))
}
