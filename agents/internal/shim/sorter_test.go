package shim

import (
	"bytes"
	"strings"
	"testing"

	"github.com/acpd/acpd/events/logfile"
)

// sortOutput sorts output that arrives in reads of a size. If it is slow, the agent stalls after each.
func sortOutput(output []byte, size int, slow bool) (frames, log string) {
	var spooled, logged strings.Builder
	lines := logfile.NewSplitter((&sorter{
		log:   func(c logfile.Chunk) { logged.Write(c.Text) },
		spool: func(_ logfile.Stream, text []byte) { spooled.Write(text) },
	}).sort)
	for ; len(output) > 0; output = output[min(size, len(output)):] {
		_, _ = lines.Write(output[:min(size, len(output))])
		if slow {
			lines.Flush()
		}
	}
	lines.Close()
	return spooled.String(), logged.String()
}

// However output is cut up, each line goes whole and in order to the one place where it belongs.
func FuzzSorter(f *testing.F) {
	const frame = `{"jsonrpc":"2.0","method":"m","params":"你#"}`
	f.Add([]byte("warming up#\n\n{\"id\":1}\n"+frame+"\r\n"+frame), uint16(7), true)
	f.Add([]byte(frame+"\n{#\n"+frame+"\nx"+frame+"\n"), uint16(60000), false)
	f.Add([]byte(" \t"+strings.ReplaceAll(frame, "#", "")+"\n \n  x\n"), uint16(0), true)
	f.Fuzz(func(t *testing.T, output []byte, size uint16, slow bool) {
		// The first # stands for more than fits a piece.
		output = bytes.Replace(output, []byte("#"), bytes.Repeat([]byte("x"), logfile.MaxLine), 1)
		var wantFrames, wantLog strings.Builder
		for line := range strings.Lines(strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(string(output))) {
			if line = strings.TrimSuffix(line, "\n") + "\n"; isFrame([]byte(line)) {
				wantFrames.WriteString(line)
			} else {
				wantLog.WriteString(line)
			}
		}
		if frames, log := sortOutput(output, int(size)+1+len(output)/256, slow); frames != wantFrames.String() || log != wantLog.String() {
			t.Errorf("got the frames %.300q and the log %.300q,\nwant %.300q and %.300q", frames, log, &wantFrames, &wantLog)
		}
	})
}
