package shell

import "unicode/utf8"

// A textWriter passes bytes on as soon as they make whole characters. JSON
// would turn each half of one that was cut into U+FFFD.
type textWriter struct {
	emit func(text string)
	held []byte
}

func (w *textWriter) Write(p []byte) (int, error) {
	w.held = append(w.held, p...)
	whole := len(w.held)
	for i := whole - 1; i >= max(0, whole-utf8.UTFMax+1); i-- {
		if utf8.RuneStart(w.held[i]) {
			if !utf8.FullRune(w.held[i:]) {
				whole = i
			}
			break
		}
	}
	w.release(whole)
	return len(p), nil
}

// flush passes on the start of a character that will never be finished.
func (w *textWriter) flush() { w.release(len(w.held)) }

func (w *textWriter) release(n int) {
	if n > 0 {
		w.emit(string(w.held[:n]))
		w.held = append(w.held[:0], w.held[n:]...)
	}
}
