package logfile

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"encoding/json"
	"math/bits"
	"strconv"
	"strings"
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

	escape = 0x1b
)

// levelOf reads the level of a line as common loggers print it, without regard to the lines before it.
func levelOf(line []byte) Level {
	return cmp.Or(statedLevel(line, withoutColors(line), absentBytes{}), Info)
}

// absentBytes says which bytes a line is known to lack. One search of a block for each is much
// cheaper than a search of every line.
type absentBytes struct{ escape, equals bool }

func absentFrom(text []byte) absentBytes {
	return absentBytes{escape: bytes.IndexByte(text, escape) < 0, equals: bytes.IndexByte(text, '=') < 0}
}

// statedLevel returns the level that a line names, or 0. plain is the line without its colours.
func statedLevel(line, plain []byte, absent absentBytes) Level {
	if len(plain) > 0 && plain[0] == '{' {
		return jsonLevel(plain)
	}
	if !absent.equals {
		if level := logfmtLevel(plain); level != 0 {
			return level
		}
	}
	if level := prefixLevel(plain); level != 0 {
		return level
	}
	return wordLevel(line)
}

// withoutColors returns a copy of line without its colour codes, or line itself if it has none near its start.
func withoutColors(line []byte) []byte {
	if bytes.IndexByte(line[:min(len(line), levelWordBytes)], escape) < 0 {
		return line
	}
	plain := make([]byte, 0, len(line))
	for {
		before, after, found := bytes.Cut(line, []byte{escape, '['})
		plain = append(plain, before...)
		if !found {
			return plain
		}
		line = bytes.TrimLeft(after, "0123456789;:")
		line = line[min(len(line), 1):] // the letter that ends the code
	}
}

func namedLevel(word []byte) Level {
	var lower [len("informational")]byte
	if len(word) < 3 || len(word) > len(lower) {
		return 0
	}
	for i, b := range word {
		lower[i] = b | 0x20
	}
	switch string(lower[:len(word)]) {
	case "trace", "debug", "verbose", "trc", "dbg", "vrb", "trce", "dbug", "debu":
		return Debug
	case "info", "information", "informational", "notice", "inf":
		return Info
	case "warn", "warning", "wrn":
		return Warn
	case "error", "err", "erro", "eror", "fatal", "ftl", "fata", "critical", "crit", "severe",
		"panic", "dpanic", "alert", "emerg", "emergency":
		return Error
	}
	return 0
}

// jsonFields are the fields in which loggers put a level. Their letter case does not matter.
type jsonFields struct {
	Level, LevelName, Severity, SeverityText, Lvl, LogLevel json.RawMessage

	Monolog       json.RawMessage `json:"level_name"`
	OpenTelemetry json.RawMessage `json:"severity_text"`
	Serilog       json.RawMessage `json:"@l"`
	HCLog         json.RawMessage `json:"@level"`
	// Elastic's schema allows both "log.level" and a "level" within "log".
	Elastic json.RawMessage `json:"log.level"`
	Log     json.RawMessage
}

func jsonLevel(line []byte) Level {
	var f jsonFields
	if json.Unmarshal(line, &f) != nil {
		return 0
	}
	var nested struct{ Level json.RawMessage }
	if bytes.HasPrefix(f.Log, []byte("{")) {
		_ = json.Unmarshal(f.Log, &nested) // It was parsed as part of the line.
	}
	for _, value := range []json.RawMessage{
		f.LevelName, f.Level, f.Severity, f.Elastic, nested.Level,
		f.SeverityText, f.OpenTelemetry, f.Lvl, f.LogLevel, f.Monolog, f.Serilog, f.HCLog,
	} {
		if level := namedLevel(bytes.Trim(value, `" `)); level != 0 {
			return level
		}
	}
	if n, err := strconv.Atoi(string(f.Level)); err == nil && n >= 10 {
		// pino and bunyan number their levels from 20 for debug to 50 for error.
		return Level(min(max(n/10-1, int(Debug)), int(Error)))
	}
	return 0
}

// prefixLevel reads the formats that begin a line with a code for its level.
func prefixLevel(line []byte) Level {
	switch {
	case len(line) < 4:
	case line[0] == '<': // syslog and systemd: "<3>"
		digits, _, found := bytes.Cut(line[1:min(len(line), len("<191>"))], []byte(">"))
		if found && isNumber(digits) {
			priority, _ := strconv.Atoi(string(digits))
			return [8]Level{Error, Error, Error, Error, Warn, Info, Info, Debug}[priority%8]
		}
	case len(line) > 5 && line[5] == ' ' && isNumber(line[1:5]): // glog: "E0102 15:04:05"
		return min(Level(strings.IndexByte("DIWEF", line[0])+1), Error)
	case hasPrefix(line, "fail: "): // .NET
		return Error
	case hasPrefix(line, "PHP "):
		if hasPrefix(line, "PHP Warning: ") || hasPrefix(line, "PHP Deprecated: ") {
			return Warn
		}
	}
	return 0
}

func logfmtLevel(line []byte) Level {
	from := 0
	for {
		i := bytes.IndexByte(line[from:], '=')
		if i < 0 {
			return 0
		}
		before, value := line[:from+i], line[from+i+1:]
		from += i + 1
		key := before[bytes.LastIndexByte(before, ' ')+1:]
		if string(key) != "level" && string(key) != "lvl" && string(key) != "log.level" {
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
	inProse := false // whether only spaces separate this word from the last
	for i, words := 0, 0; i < min(len(line), levelWordBytes) && words < levelWordWords; {
		start := i
		switch b := line[i]; {
		case b == escape: // a colour
			i += max(bytes.IndexByte(line[i:], 'm'), 0) + 1
		case !isLetter(b):
			inProse = inProse && b == ' '
			i++
		default:
			i += wordLength(line[i:])
			// Within a sentence only capitals make a label. Most words are passed over here, at no cost.
			capitals := line[i-1] <= 'Z'
			if capitals || !inProse || string(line[:start]) == "npm " {
				if level := namedLevel(line[start:i]); level != 0 && (capitals || inProse || isSetOff(line, start, i)) {
					return level
				}
			}
			if !inProse && i < len(line) && line[i] == ':' && hasSuffix(line[start:i], "Warning") {
				return Warn // as in "app.py:3: DeprecationWarning:"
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
		// The first byte that is no letter gets its top bit set, by being below "a" or beyond "z".
		lower := binary.LittleEndian.Uint64(text[n:n+8]) | each*0x20
		others := ((lower - each*'a') | (lower + each*(0x7f-'z'))) & tops
		if others != 0 {
			n += bits.TrailingZeros64(others) / 8
			break
		}
	}
	for n < len(text) && (isLetter(text[n]) || text[n] == '_') {
		n++
	}
	return n
}

// isSetOff reports whether what surrounds the word line[start:end] marks it as a label.
func isSetOff(line []byte, start, end int) bool {
	if hasSuffix(line[:start], "severity=") {
		return true
	}
	if end < len(line) && strings.IndexByte(":])>|\t\x1b", line[end]) >= 0 {
		return true
	}
	// A label may be padded to a width, as in "[error    ]", or follow a facility, as in "daemon.err".
	padded := bytes.TrimLeft(line[end:], " ")
	if (len(padded) > 0 && strings.IndexByte("]|", padded[0]) >= 0) || hasPrefix(padded, "\x1b[0m]") {
		return true
	}
	before := bytes.TrimRight(line[:start], ".01234567")
	return hasSuffix(line[:start], ".") && hasPrefix(line[end:], " ") &&
		(hasSuffix(before, " daemon") || hasSuffix(before, " user") || hasSuffix(before, " local"))
}
