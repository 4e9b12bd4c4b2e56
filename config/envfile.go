package config

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/subosito/gotenv"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

const maxEnvFileSize = 1 << 20

// Gotenv expands $, takes the # of pass#word for a comment and drops the
// backslash of "C:\dir", and has no option to stop it. Each would corrupt a
// secret in silence, so those characters pass through it in disguise. A
// disguise starts with NUL, which no variable can hold.
const (
	maskedDollar    = "\x00d"
	maskedHash      = "\x00h"
	maskedBackslash = "\x00b"
)

var (
	mask = strings.NewReplacer(
		// Escapes and comments that gotenv should still see. The first match wins.
		`\\`, `\`+maskedBackslash, `\$`, `\`+maskedDollar, `\"`, `\"`, `\n`, `\n`, `\r`, `\r`,
		" #", " #", "\t#", "\t#", "\n#", "\n#",
		"$", maskedDollar, "#", maskedHash, `\`, maskedBackslash,
	)
	unmask   = strings.NewReplacer(maskedDollar, "$", maskedHash, "#", maskedBackslash, `\`)
	newlines = strings.NewReplacer("\r\n", "\n", "\r", "\n")
)

// ReadEnvFile reads a dotenv file of at most 1 MiB, and expands nothing in it.
// Its errors give the number of a line but never its text.
func ReadEnvFile(path string) (map[string]string, error) {
	data, err := readRegular(path, maxEnvFileSize)
	if err != nil {
		return nil, err
	}
	text, _, err := transform.String(unicode.BOMOverride(transform.Nop), string(data))
	if err != nil || strings.Contains(text, "\x00") {
		return nil, fmt.Errorf("cannot read %s: it has a NUL byte or is not text: save it as UTF-8", path)
	}
	// With a newline in front, the first line starts like any other.
	lines := &lineReader{text: mask.Replace("\n" + newlines.Replace(text))}
	env, err := gotenv.StrictParse(lines)
	if err != nil {
		return nil, explainDotenv(place{source: path, line: lines.line()}, err)
	}
	for name, value := range env {
		env[name] = unmask.Replace(value)
	}
	return env, nil
}

// explainDotenv replaces an error of gotenv's, which may quote the line.
func explainDotenv(at place, err error) error {
	switch {
	case errors.Is(err, bufio.ErrTooLong):
		return problem{at, errors.New("the line is too long: the limit is about 64 KiB")}
	case err.Error() == "missing quotes":
		return problem{place{source: at.source}, errors.New("a value opens a quote that is never closed")}
	}
	return problem{at, errors.New(`expected KEY=value, with only letters, digits, "_" and "." in KEY`)}
}

// A lineReader yields at most a line for each Read, and so knows which line its
// consumer stopped at. Gotenv does not say.
type lineReader struct {
	text   string
	offset int
}

func (r *lineReader) Read(p []byte) (int, error) {
	rest := r.text[r.offset:]
	if rest == "" {
		return 0, io.EOF
	}
	if end := strings.IndexByte(rest, '\n'); end >= 0 {
		rest = rest[:end+1]
	}
	n := copy(p, rest)
	r.offset += n
	return n, nil
}

// line returns the index of the last line read from.
func (r *lineReader) line() int {
	return strings.Count(strings.TrimSuffix(r.text[:r.offset], "\n"), "\n")
}
