package logfile

import (
	"bytes"
	"testing"
	"time"
)

func BenchmarkReadBlocks(b *testing.B) {
	for name, line := range map[string]string{
		"filler": string(bytes.Repeat([]byte("x"), 79)) + "0000000000000000001#\n",
		"prose":  "2030-01-02 15:04:05 fetched 12 pages from the queue of example.org, and 340 are still to be visited\n",
		"label":  "2030-01-02T15:04:05.000Z WARN crawler: the page /a/b/c took 1200 ms, which is more than its budget\n",
	} {
		b.Run(name, func(b *testing.B) {
			dir := b.TempDir()
			w, err := OpenWriter(dir, 1<<30, 0)
			if err != nil {
				b.Fatal(err)
			}
			defer w.Close()
			for range 15 {
				if err := w.Append(Stdout, Chunk{Text: bytes.Repeat([]byte(line), 640)}, time.Now()); err != nil {
					b.Fatal(err)
				}
			}
			for b.Loop() {
				if err := NewCursor(dir, 0).ReadBlocks(w.Last(), 2048, func(*Block) bool { return true }); err != nil {
					b.Fatal(err)
				}
			}
			b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(b.N)/float64(w.Last()), "ns/line")
		})
	}
}
