package events

import (
	"bytes"
	"strings"
	"testing"

	"github.com/acpd/acpd/config/jsonenc"
	"github.com/acpd/acpd/events/logfile"
)

func BenchmarkEncodeLine(b *testing.B) {
	for name, text := range map[string]string{
		"filler":  strings.Repeat("x", 80) + "0000000000000000001",
		"prose":   "2030-01-02 15:04:05 fetched 12 pages from the queue of example.org, and 340 are still to be visited",
		"label":   "2030-01-02T15:04:05.000Z WARN crawler: the page /a/b/c took 1200 ms, which is more than its budget",
		"escapes": `127.0.0.1 - - [02/Jan/2030:15:04:05 +0000] "GET /index.html HTTP/1.1" 200 1234 "-" "curl/8.0" – ok`,
	} {
		b.Run(name, func(b *testing.B) {
			var batch Batch
			for line := (logfile.Line{Number: 500000, Time: 1, Stream: logfile.Stdout, Text: []byte(text)}); b.Loop(); {
				if batch.addLine("01JA0000000000000000000000", &line, logfile.Info); batch.Full() {
					batch.Reset()
				}
			}
		})
	}
}

func checkString(t *testing.T, text []byte) {
	want, err := jsonenc.Marshal(string(text))
	check(t, err)
	if got := appendString(nil, text); !bytes.Equal(got, want) {
		t.Fatalf("%q became %s, and not %s", text, got, want)
	}
}

func TestEveryByteIsEscapedWhereverItStands(t *testing.T) {
	for b := range 256 {
		for at := range 35 {
			text := []byte(strings.Repeat("x", 35))
			text[at] = byte(b)
			checkString(t, text)
		}
	}
}

func FuzzAppendString(f *testing.F) {
	f.Add([]byte("a \"quote\", a \\, \x00\x1b[31m\x7f\t\n and <markup> after the first sixteen bytes"))
	f.Add([]byte("é日本語😀 \u2027\u2028\u2029\ufffd, half of \xf0\x9f\n\x98\x80 and a surrogate \xed\xa0\x80\xe6"))
	f.Fuzz(checkString)
}
