package logfile

import (
	"bytes"
	"encoding/binary"
	"encoding/json"
	"math/bits"
	"strconv"
)

// Level is a line's severity. Levels compare in order of severity.
type Level uint8

// The levels.
const (
	Debug Level = iota + 1
	Info
	Warn
	Error
)

func (l Level) String() string {
	return [...]string{"", "debug", "info", "warn", "error"}[l]
}

const (
	// A level word counts within this many bytes and words of a line's start,
	// which leaves room for a time stamp and a logger's name.
	levelWordBytes = 80
	levelWordWords = 8
)

// levelOf reads the level of a line as common loggers print it.
func levelOf(line []byte) Level {
	var level Level
	if len(line) > 0 && line[0] == '{' {
		level = jsonLevel(line)
	} else if level = logfmtLevel(line); level == 0 {
		level = wordLevel(line)
	}
	if level == 0 {
		return Info
	}
	return level
}

func namedLevel(word []byte) Level {
	var lower [len("information")]byte
	if len(word) < 3 || len(word) > len(lower) {
		return 0
	}
	for i, b := range word {
		lower[i] = b | 0x20
	}
	switch string(lower[:len(word)]) {
	case "trace", "debug", "trc", "dbg":
		return Debug
	case "info", "information", "notice", "inf":
		return Info
	case "warn", "warning", "wrn":
		return Warn
	case "error", "err", "fatal", "ftl", "critical", "crit", "severe", "panic":
		return Error
	}
	return 0
}

func jsonLevel(line []byte) Level {
	var fields struct{ Level, LevelName, Severity json.RawMessage }
	if json.Unmarshal(line, &fields) != nil {
		return 0
	}
	for _, value := range []json.RawMessage{fields.LevelName, fields.Level, fields.Severity} {
		if level := namedLevel(bytes.Trim(value, `"`)); level != 0 {
			return level
		}
	}
	if n, err := strconv.Atoi(string(fields.Level)); err == nil && n >= 10 {
		return Level(min(max(n/10-1, int(Debug)), int(Error))) // pino and bunyan: 20 debug … 50 error
	}
	return 0
}

func logfmtLevel(line []byte) Level {
	for from := 0; ; {
		i := bytes.IndexByte(line[from:], '=')
		if i < 0 {
			return 0
		}
		before, value := line[:from+i], line[from+i+1:]
		from += i + 1
		key := before[bytes.LastIndexByte(before, ' ')+1:]
		if string(key) != "level" && string(key) != "lvl" {
			continue
		}
		if quotes := bytes.Count(before, []byte(`"`)) - bytes.Count(before, []byte(`\"`)); quotes%2 == 0 {
			value, _, _ = bytes.Cut(value, []byte(" "))
			return namedLevel(bytes.Trim(value, `"`))
		}
	}
}

// wordLevel finds a level that is set off as a label, as in "ERROR", "[warn]"
// or "main.c:3: error:", and not one in a sentence, as in "no error found".
func wordLevel(line []byte) Level {
	if len(line) > 5 && line[5] == ' ' && len(bytes.Trim(line[1:5], "0123456789")) == 0 {
		if i := bytes.IndexByte([]byte("DIWEF"), line[0]); i >= 0 { // glog: "E0102 15:04:05"
			return min(Level(i+1), Error)
		}
	}
	inProse := false // whether only spaces separate this word from the last
	for i, words := 0, 0; i < min(len(line), levelWordBytes) && words < levelWordWords; {
		start := i
		switch b := line[i]; {
		case b == 0x1b: // a colour
			i += max(bytes.IndexByte(line[i:], 'm'), 0) + 1
		case !isLetter(b):
			inProse = inProse && b == ' '
			i++
		default:
			i += wordLength(line[i:])
			if level := namedLevel(line[start:i]); level != 0 && isLabel(line, start, i, inProse) {
				return level
			}
			inProse = true
			words++
		}
	}
	return 0
}

// wordLength counts the letters and underscores that text begins with, eight at a time where it can.
func wordLength(text []byte) (n int) {
	const each, tops = 0x0101010101010101, 0x8080808080808080
	for ; n+8 <= len(text); n += 8 {
		w := binary.LittleEndian.Uint64(text[n:])
		// A sum carries into a byte's top bit if that byte has reached "a", or has passed "z".
		lower := w&^tops | each*0x20
		letters := (lower + each*(0x80-'a')) &^ (lower + each*(0x7f-'z')) &^ w & tops
		if letters != tops {
			n += bits.TrailingZeros64(letters^tops) / 8
			break
		}
	}
	for n < len(text) && (isLetter(text[n]) || text[n] == '_') {
		n++
	}
	return n
}

func isLabel(line []byte, start, end int, inProse bool) bool {
	if upper := line[end-1] <= 'Z'; upper {
		return true
	}
	if inProse {
		return string(line[:start]) == "npm "
	}
	return end < len(line) && bytes.IndexByte([]byte(":])>|\t\x1b"), line[end]) >= 0
}

func isLetter(b byte) bool { return b|0x20 >= 'a' && b|0x20 <= 'z' }
