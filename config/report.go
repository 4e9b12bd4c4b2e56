package config

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
)

// A place is where something was written.
type place struct {
	// source is a file's path, a variable or a flag. It is empty for a default.
	source       string
	line, column int
	// path leads to the key, as in "profiles[0].limits.period".
	path string
}

// String uses the file:line:column form, which editors and terminals can follow.
func (p place) String() string {
	where := p.source
	switch {
	case p.column > 0:
		where += fmt.Sprintf(":%d:%d", p.line, p.column)
	case p.line > 0:
		where += fmt.Sprintf(":%d", p.line)
	}
	return join(where, ": ", p.path)
}

// join puts sep between a and b, unless either is empty.
func join(a, sep, b string) string {
	if a == "" || b == "" {
		return a + b
	}
	return a + sep + b
}

// A problem is a mistake and its place.
type problem struct {
	place
	err error
}

func (p problem) Error() string { return join(p.String(), ": ", p.err.Error()) }
func (p problem) Unwrap() error { return p.err }

// A report gathers problems, so that one attempt shows all that needs fixing.
type report struct {
	problems []problem
	// faulty holds the paths that a problem already accounts for. Later checks
	// pass over them, so that one mistake makes one message.
	faulty map[string]bool
}

// add records err, unless it is nil.
func (r *report) add(at place, err error) {
	if err != nil {
		r.problems = append(r.problems, problem{at, err})
		r.markFaulty(at.path)
	}
}

func (r *report) markFaulty(path string) {
	if r.faulty == nil {
		r.faulty = make(map[string]bool)
	}
	r.faulty[path] = true
}

// err returns the problems one to a line, in the file's order, or nil.
func (r *report) err() error {
	slices.SortStableFunc(r.problems, func(a, b problem) int {
		return cmp.Or(strings.Compare(a.source, b.source), a.line-b.line, a.column-b.column)
	})
	errs := make([]error, len(r.problems))
	for i, p := range r.problems {
		errs[i] = p
	}
	return errors.Join(errs...)
}
