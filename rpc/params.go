package rpc

import (
	"bytes"
	"cmp"
	"encoding/base64"
	"encoding/json"
	"errors"
	"math"
	"reflect"
	"strconv"
	"strings"
	"time"

	"github.com/acpd/acpd/config"
	"github.com/acpd/acpd/config/wire"
)

const (
	defaultLimit = 1000
	maxLimit     = 10000
)

func invalidParams(format string, args ...any) error {
	return wire.Errorf(wire.CodeInvalidParams, format, args...)
}

// decodeParams fills a struct, and refuses a key that it lacks. Its errors name
// keys and never values, which may be secret.
func decodeParams(raw json.RawMessage, into any) error {
	if len(raw) == 0 || string(raw) == "[]" { // some libraries send that for no params
		return nil
	} else if raw[0] == '[' {
		return invalidParams("params must be an object, not a list")
	}
	decoder := json.NewDecoder(bytes.NewReader(raw))
	decoder.DisallowUnknownFields()
	err := decoder.Decode(into)
	if err == nil {
		return nil
	}
	if mismatch, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		// The path has the Go names of embedded structs in it.
		path := strings.NewReplacer("Spec.", "", "Page.", "", "Reach.", "").Replace(mismatch.Field)
		return invalidParams("%.128s must be %s", path, describeType(mismatch.Type))
	}
	if _, ok := errors.AsType[*time.ParseError](err); ok {
		return invalidParams(`a time must be in RFC 3339, such as "2030-01-02T15:04:05Z"`)
	}
	quoted, unknown := strings.CutPrefix(err.Error(), "json: unknown field ")
	if !unknown {
		return invalidParams("%v", err)
	}
	key, _ := strconv.Unquote(quoted)
	params := reflect.TypeOf(into).Elem()
	if likely, ok := config.Suggest(key[:min(len(key), 64)], jsonKeys(params, true)); ok {
		return invalidParams("unknown key %.64q: did you mean %q?", key, likely)
	}
	return invalidParams("unknown key %.64q: the params are %q", key, jsonKeys(params, false))
}

// jsonKeys lists a struct's keys and, if nested is set, the paths to those of the structs in it.
func jsonKeys(t reflect.Type, nested bool) (keys []string) {
	for _, field := range reflect.VisibleFields(t) {
		key, _, _ := strings.Cut(field.Tag.Get("json"), ",")
		if key == "" {
			continue
		}
		keys = append(keys, key)
		if nested && field.Type.Kind() == reflect.Struct {
			keys = append(keys, jsonKeys(field.Type, false)...)
		}
	}
	return keys
}

func describeType(t reflect.Type) string {
	if t.Kind() == reflect.Pointer {
		t = t.Elem()
	}
	switch kind := t.Kind(); {
	case t == reflect.TypeFor[wire.Duration]():
		return `a duration with a unit, such as "10s"`
	case kind == reflect.String:
		return "a string"
	case kind == reflect.Bool:
		return "true or false"
	case kind == reflect.Slice:
		return "a list"
	case kind == reflect.Map || kind == reflect.Struct:
		return "an object"
	case kind == reflect.Uint64:
		return "a whole number that is not negative"
	}
	return "a whole number"
}

// clampTime keeps a time within what a log can hold, which is nanoseconds since
// 1970. Callers write the year 1 or 9999 to mean "always" or "never".
func clampTime(t *time.Time) *time.Time {
	switch earliest, latest := time.Unix(0, 0), time.Unix(0, math.MaxInt64); {
	case t == nil:
	case t.Before(earliest):
		return &earliest
	case t.After(latest):
		return &latest
	}
	return t
}

func pageLimit(asked int) (int, error) {
	if asked < 0 {
		return 0, invalidParams("limit must not be negative")
	}
	return min(cmp.Or(asked, defaultLimit), maxLimit), nil
}

// A pager is a position in a list. As a cursor, it also carries the first page's seq.
type pager struct {
	limit int
	seq   uint64
	after string // the key of the last item of the page before
}

func (c *call) pager(page wire.Page) (p pager, err error) {
	if p.limit, err = pageLimit(page.Limit); err != nil {
		return p, err
	} else if page.Cursor == "" {
		p.seq = c.Journal.Seq()
		return p, nil
	}
	text, err := base64.RawURLEncoding.DecodeString(page.Cursor)
	if parts := strings.SplitN(string(text), " ", 3); err == nil && len(parts) == 3 && parts[0] == c.method.Name {
		if p.seq, err = strconv.ParseUint(parts[1], 10, 64); err == nil {
			p.after = parts[2]
			return p, nil
		}
	}
	return p, invalidParams("cursor must be a next_cursor that %s returned", c.method.Name)
}

// pageInfo ends a page. last is the key of its last item, or "" if no more follow.
func (c *call) pageInfo(p pager, last string) wire.PageInfo {
	info := wire.PageInfo{Seq: p.seq}
	if last != "" {
		info.NextCursor = base64.RawURLEncoding.EncodeToString([]byte(c.method.Name + " " + strconv.FormatUint(p.seq, 10) + " " + last))
	}
	return info
}

// paginate cuts a page from items that are sorted by key.
func paginate[T any](c *call, page wire.Page, items []T, key func(T) string) ([]T, wire.PageInfo, error) {
	p, err := c.pager(page)
	if err != nil {
		return nil, wire.PageInfo{}, err
	}
	kept := []T{}
	for _, item := range items {
		if key(item) <= p.after {
			continue
		} else if len(kept) == p.limit {
			return kept, c.pageInfo(p, key(kept[len(kept)-1])), nil
		}
		kept = append(kept, item)
	}
	return kept, c.pageInfo(p, ""), nil
}
