package logfile

import (
	"bytes"
	"slices"
)

// This file recognises the stack traces of Python, Node, Java, Go, Rust, Ruby,
// .NET, PHP and Perl. Its functions take a line without its colours and its indent.

// A tracePart says where in a stack trace the last line was, and so what may come next.
type tracePart uint8

const (
	noTrace tracePart = iota
	// inTrace allows indented lines, and the closing remarks of several languages.
	inTrace
	// afterBlankLine allows only those remarks.
	afterBlankLine
	// inPythonFrames also allows the exception that ends the frames.
	inPythonFrames
	// inGoFrames also allows calls, which Go does not indent.
	inGoFrames
	// inRubyMessage also allows an empty line and then an excerpt of the source.
	inRubyMessage
	// beforeNodeSource expects the line of source that threw, and beforeNodeCaret the mark below it.
	beforeNodeSource
	beforeNodeCaret
	// beforeMessage expects a message of one line, which may be any text.
	beforeMessage
	// inMessage allows any text, where frames or a closing remark are sure to follow it.
	inMessage
)

// maxFirstWord bounds the search for the end of an exception's name or a path.
const maxFirstWord = 256

// opensTrace recognises a line that belongs to a stack trace whatever came
// before it. Frames count, so a trace of any length is an error to its end.
func opensTrace(text []byte, indented bool) tracePart {
	word := text[:min(len(text), maxFirstWord)]
	var rest []byte
	if space := bytes.IndexByte(word, ' '); space >= 0 {
		word, rest = text[:space], text[space+1:]
	}
	if indented {
		return framePart(word, rest)
	}
	if part := headingPart(word, rest); part != noTrace {
		return part
	}
	if len(word) == 0 {
		return noTrace
	}
	// The word's last byte rules out most lines at once.
	switch last := word[len(word)-1]; {
	case isDigit(last):
		return partIf(beforeNodeSource, len(rest) == 0 && isNodeLocation(word))
	case last != ':' && last != 'r' && last != 'n':
		return noTrace
	case isException(word, rest):
		return inTrace
	}
	return partIf(inRubyMessage, hasSuffix(word, ":in") && (hasPrefix(rest, "`") || hasPrefix(rest, "'")))
}

// framePart recognises an indented line by its first word and the rest.
func framePart(word, rest []byte) tracePart {
	switch {
	case string(word) == "File" && hasPrefix(rest, `"`) && bytes.Contains(rest, []byte(`", line `)):
		return inPythonFrames
	case string(word) == "at" && isFrame(rest),
		string(word) == "from" && bytes.Contains(rest, []byte(":in ")),
		string(word) == "+" && hasPrefix(rest, "Exception Group Traceback"),
		string(word) == "+----------------" && hasSuffix(rest, " ----------------"),
		string(word) == "|" && hasPrefix(trimIndent(rest), `File "`):
		return inTrace
	case (len(rest) == 0 || hasPrefix(rest, "+0x")) && isGoLocation(word):
		return inGoFrames
	}
	return noTrace
}

// isFrame reports whether what follows "at" is a place in a program, unlike "noon (local time)".
func isFrame(text []byte) bool {
	// Java and .NET have "app.Main.run(Main.java:3)".
	if call, _, found := bytes.Cut(text, []byte("(")); found && bytes.IndexByte(call, '.') > 0 && bytes.IndexByte(call, ' ') < 0 {
		return true
	}
	// Node and Rust have "run (/app/main.js:3:9)" or "/app/main.rs:3:9".
	file, hasColumn := cutLineNumber(bytes.TrimRight(text, ") {"))
	file, hasLine := cutLineNumber(file)
	return hasColumn && hasLine && len(file) > 0 && !isDigit(file[len(file)-1])
}

// cutLineNumber removes an ending such as ":12".
func cutLineNumber(text []byte) (before []byte, found bool) {
	end := len(text)
	for end > 0 && isDigit(text[end-1]) {
		end--
	}
	if end == len(text) || !hasSuffix(text[:end], ":") {
		return text, false
	}
	return text[:end-1], true
}

// headingPart recognises the fixed phrases that begin a trace or a section of one.
func headingPart(word, rest []byte) tracePart {
	switch string(word) {
	case "Traceback":
		return partIf(inPythonFrames, hasPrefix(rest, "(most recent call last)"))
	case "During":
		return partIf(inTrace, hasPrefix(rest, "handling of the above exception"))
	case "The":
		return partIf(inTrace, hasPrefix(rest, "above exception was the direct cause"))
	case "Exception":
		if hasPrefix(rest, `in thread "`) { // Java quotes the name, and Python does not.
			return inMessage
		}
		return partIf(inTrace, hasPrefix(rest, "in thread ") || hasPrefix(rest, "ignored in"))
	case "Current", "Thread":
		return partIf(inPythonFrames, hasSuffix(rest, "(most recent call first):"))
	case "Caused":
		if hasPrefix(rest, "by: ") && bytes.Contains(rest, []byte("Exception: ")) {
			return inMessage
		}
		return partIf(inTrace, hasPrefix(rest, "by:"))
	case "Unhandled":
		return partIf(inTrace, hasPrefix(rest, "exception.") || hasPrefix(rest, "Exception:"))
	case "Stack", "stack":
		return partIf(inTrace, string(rest) == "trace:" || string(rest) == "backtrace:")
	case "PHP":
		return partIf(inTrace, hasPrefix(rest, "Fatal error:") || hasPrefix(rest, "Parse error:") || string(rest) == "Stack trace:")
	case "Fatal", "Parse":
		return partIf(inTrace, hasPrefix(rest, "error:") || hasPrefix(rest, "Python error:"))
	case "thread":
		isPanic := hasPrefix(rest, "'") && (bytes.Contains(rest, []byte(" panicked at ")) || hasSuffix(rest, "has overflowed its stack"))
		if hasSuffix(rest, ":") {
			return partIf(beforeMessage, isPanic)
		}
		return partIf(inTrace, isPanic)
	case "panic:", "SIGQUIT:", "SIGABRT:", "SIGSEGV:":
		return inGoFrames
	case "fatal":
		return partIf(inGoFrames, hasPrefix(rest, "error:") || hasPrefix(rest, "runtime error:"))
	case "goroutine":
		return partIf(inGoFrames, hasSuffix(rest, "]:") && isDigit(rest[0]))
	case "runtime":
		return partIf(inGoFrames, string(rest) == "stack:")
	}
	return noTrace
}

// partIf returns part if the line matches, and otherwise noTrace.
func partIf(part tracePart, matches bool) tracePart {
	if matches {
		return part
	}
	return noTrace
}

// isException recognises "TypeError: x", "java.io.IOException", "Error [ERR_X]: x" and the like.
func isException(word, rest []byte) bool {
	name, hasColon := bytes.CutSuffix(word, []byte(":"))
	if (!hasSuffix(name, "Error") && !hasSuffix(name, "Exception")) || !isTypeName(name) {
		return false
	}
	code, _, _ := bytes.Cut(rest, []byte(" "))
	return hasColon || len(rest) == 0 || hasSuffix(code, "]:") || hasSuffix(code, "):")
}

// isTypeName reports whether name is an identifier that begins with a capital, or a qualified one.
func isTypeName(name []byte) bool {
	if len(name) == 0 || (!isLetter(name[0]) && name[0] != '_') {
		return false
	}
	for _, b := range name {
		if !isLetter(b) && !isDigit(b) && bytes.IndexByte([]byte(`_.$\<>`), b) < 0 {
			return false
		}
	}
	return name[0] <= 'Z' || bytes.IndexByte(name, '.') > 0
}

// isNodeLocation recognises the "/app/main.js:3" with which Node begins an uncaught error.
func isNodeLocation(word []byte) bool {
	file, found := cutLineNumber(word)
	if !found {
		return false
	}
	switch string(file) {
	case "[eval]", "[stdin]", "<anonymous_script>", "undefined":
		return true
	}
	isBuiltIn := hasPrefix(file, "node:") && len(file) > len("node:")
	isScript := hasSuffix(file, "js") || hasSuffix(file, ".ts") || hasSuffix(file, "]")
	return isBuiltIn || (isScript && (hasPrefix(file, "/") || hasPrefix(file, "file://")))
}

// isGoLocation recognises "/app/main.go:3".
func isGoLocation(word []byte) bool {
	file, found := cutLineNumber(word)
	return found && hasSuffix(file, ".go") && bytes.IndexByte(file, '/') >= 0
}

// isPerlDie recognises "message at main.pl line 3.". Perl's warnings look the same.
func isPerlDie(text []byte) bool {
	if len(text) < 2 || text[len(text)-1] != '.' || !isDigit(text[len(text)-2]) {
		return false
	}
	before, found := bytes.CutSuffix(bytes.TrimRight(text[:len(text)-1], "0123456789"), []byte(" line "))
	return found && bytes.Contains(before, []byte(" at "))
}

var (
	// remarks begin the lines of a trace that are not indented, and that prove nothing outside one.
	remarks = []string{
		"Node.js v", "Require stack:", "- /", "(Use `node ", "Emitted 'error' event",
		"note: run with `RUST_BACKTRACE", "note: Some details are omitted",
		"--- End of ", "Did you mean?", "Extension modules: ", "PHP   ", "Next Exception: ", "exit status ",
	}
	goRemarks = []string{"created by ", "[signal ", "PC=0x", "...", "runtime: "}
)

func hasAnyPrefix(text []byte, prefixes []string) bool {
	return slices.ContainsFunc(prefixes, func(prefix string) bool { return hasPrefix(text, prefix) })
}

// next returns the part that a line belongs to if it continues the trace, or noTrace. p must be in a trace.
func (p tracePart) next(text []byte, indented bool) tracePart {
	switch {
	case p == beforeNodeSource:
		return beforeNodeCaret
	case p == beforeNodeCaret && hasPrefix(text, "^"):
		return inMessage
	case p == beforeNodeCaret && len(text) > 0:
		return noTrace
	case p == beforeMessage && len(text) == 0:
		return beforeMessage
	case p == beforeMessage, p == inRubyMessage && len(text) == 0:
		return inTrace
	case hasAnyPrefix(text, remarks):
		return inTrace
	case p == inMessage && indented && hasPrefix(text, "... "): // Java left out the frames.
		return inTrace
	case p == inMessage:
		return inMessage
	case p == afterBlankLine:
		return noTrace
	case len(text) == 0:
		return afterBlankLine
	case continuesMessage(text, indented), isPHPFrame(text), p == inGoFrames && isGoLine(text):
		return p
	case p == inPythonFrames && isPythonException(text):
		return inTrace
	}
	return noTrace
}

// isPHPFrame recognises "#0 /app/main.php(3): run()" and "#1 {main}".
func isPHPFrame(text []byte) bool {
	word, rest, _ := bytes.Cut(text, []byte(" "))
	return hasPrefix(word, "#") && isNumber(word[1:]) && (hasSuffix(rest, ")") || string(rest) == "{main}")
}

// isGoLine recognises a call such as "main.(*T).run(0x1, {0x2, 0x3})", a register or a remark.
func isGoLine(text []byte) bool {
	word, rest, _ := bytes.Cut(text, []byte(" "))
	isCall := hasSuffix(text, ")") && bytes.IndexByte(word, '(') > 0
	isRegister := len(word) <= len("rflags") && hasPrefix(trimIndent(rest), "0x")
	return isCall || isRegister || hasAnyPrefix(text, goRemarks)
}

// isPythonException recognises the last line of a traceback, whose class may have any name.
func isPythonException(text []byte) bool {
	name, _, _ := bytes.Cut(text, []byte(": "))
	return isTypeName(name) && namedLevel(name) == 0
}
