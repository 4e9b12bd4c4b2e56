package turns

import (
	"bytes"
	"context"
	"iter"
	"math"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/acpd/acpd/agents/acp"
	"github.com/acpd/acpd/config/wire"
	"github.com/acpd/acpd/events"
	"github.com/acpd/acpd/events/chunkblock"
	"github.com/acpd/acpd/events/store"
	"github.com/acpd/acpd/events/textmatch"
)

// A search looks for a text in the prompts, replies and tool inputs of runs.
//
// It reads what is stored anyway, so there is no index to keep in step with a crash, with
// expiry or with an older release. It picks fields out with gjson, which is several times
// faster than decoding each event.
type search struct {
	service *Service
	// reply follows the chunks of one run's reply. value is for each text that stands alone.
	reply, value *textmatch.Matcher
	// seq is how far that run has been searched.
	seq uint64
}

// newSearch returns nil for an empty text.
func (s *Service) newSearch(text string) *search {
	if text == "" {
		return nil
	}
	return &search{service: s, reply: textmatch.New(text), value: textmatch.New(text)}
}

// inSession reports whether any run of a session has the text.
func (q *search) inSession(ctx context.Context, sessionID string) (found bool, err error) {
	err = q.service.scanIDs(ctx, store.SessionRuns, childKey(sessionID, nil), nil, func(runID string) (_ bool, err error) {
		found, err = q.inRun(ctx, runID)
		return !found, err
	})
	return found, err
}

// inRun reports whether a run has the text.
func (q *search) inRun(ctx context.Context, runID string) (bool, error) {
	if found, err := q.service.anyValue(ctx, store.Prompts, []byte(runID), q.inPrompt); found || err != nil {
		return found, err
	}
	q.reply.Reset()
	q.seq = 0
	return q.service.anyValue(ctx, store.RunLogs, childKey(runID, nil), q.inRecord)
}

// inRecord searches the next record of a run's log. A block that has grown since
// the last transaction may begin with chunks that have been searched.
func (q *search) inRecord(key, record []byte) bool {
	after := q.seq
	_, last, _ := bytes.Cut(key, []byte("/"))
	q.seq = store.Number(last)
	block, err := chunkblock.Decode(record)
	if err != nil {
		return q.inEvent(record)
	}
	_, isReply := replyMessageID(block.Voice)
	text, _ := block.Text(after, math.MaxUint64)
	return isReply && q.reply.Add(text)
}

// inPrompt searches a prompt's text, and the text files that came with it.
func (q *search) inPrompt(_, blocks []byte) bool {
	for key, value := range scalars(string(blocks)) {
		if key == "text" && q.inText(value) {
			return true
		}
	}
	return false
}

func (q *search) inEvent(event []byte) bool {
	// An event begins with its seq and its type. Only the daemon's own fields come before an update.
	_, fields, _ := bytes.Cut(event, []byte(","))
	if !bytes.HasPrefix(fields, []byte(`"type":"`+wire.EventRunUpdate+`"`)) {
		return bytes.HasPrefix(fields, []byte(`"type":"Approval`)) && q.inApproval(gjson.GetBytes(event, "approval"))
	}
	_, update, _ := bytes.Cut(fields, []byte(`update":`))
	return mayBeSearched(update) && q.inUpdate(update)
}

// mayBeSearched is false for most updates that have nothing to search, such as the result of a
// tool, and costs a fraction of parsing them. An escape could spell any of the words that it looks for.
func mayBeSearched(update []byte) bool {
	return slices.ContainsFunc([]string{`rawInput"`, `title"`, acp.UpdateMessage, `\u00`}, func(word string) bool {
		return bytes.Contains(update, []byte(word))
	})
}

func (q *search) inUpdate(update []byte) bool {
	var kind, title, content, input gjson.Result
	gjson.ParseBytes(update).ForEach(func(key, value gjson.Result) bool {
		switch key.Str {
		case "sessionUpdate":
			kind = value
		case "title":
			title = value
		case "content":
			content = value
		case "rawInput":
			input = value
		}
		return true
	})
	switch kind.Str {
	case acp.UpdateMessage:
		return q.reply.Add([]byte(content.Get("text").Str))
	case acp.UpdateToolCall, acp.UpdateTool:
		return q.inToolCall(input.Raw, title.Str)
	}
	return false
}

// inApproval searches a request for permission, which may be all that an agent says of a tool call.
func (q *search) inApproval(approval gjson.Result) bool {
	title := approval.Get("tool_name").Str
	if title == approval.Get("kind").Str { // which stands in for a missing title
		title = ""
	}
	return q.inToolCall(approval.Get("input").Raw, title)
}

// inToolCall searches each string and number in a call's input, and no key. If the input
// has none, it searches the title, since some agents give the command only there.
func (q *search) inToolCall(input, title string) bool {
	hasInput := false
	for _, value := range scalars(input) {
		if q.inText(value) {
			return true
		}
		hasInput = true
	}
	return !hasInput && q.inText(title)
}

func (q *search) inText(text string) bool {
	q.value.Reset()
	return q.value.Add([]byte(text))
}

// scalars yields each string and number in some JSON, after the last key that came
// before it. It makes one pass, however deeply the JSON nests.
func scalars(raw string) iter.Seq2[string, string] {
	return func(yield func(key, value string) bool) {
		for rest, key := raw, ""; ; {
			start := strings.IndexAny(rest, `"-0123456789`)
			if start < 0 {
				return
			}
			token := gjson.Parse(rest[start:])
			rest = strings.TrimLeft(rest[start+max(len(token.Raw), 1):], " \t\r\n")
			text := token.Str
			if token.Type == gjson.Number {
				text = token.Raw
			}
			if strings.HasPrefix(rest, ":") {
				key = text
			} else if !yield(key, text) {
				return
			}
		}
	}
}

// anyValue reports whether match holds for any value whose key begins with prefix, in the order of
// their keys. It works within the caller's quota, and a transaction lasts for at most scanBytes of matching.
func (s *Service) anyValue(ctx context.Context, bucket store.Bucket, prefix []byte, match func(key, value []byte) bool) (found bool, err error) {
	for next := prefix; next != nil && !found && err == nil; {
		from, nextSize := next, 0
		next = nil
		err = throttled(ctx, func() error {
			return s.journal.View(func(tx store.Tx) error {
				room := scanBytes
				for key, value := range tx.Ascend(bucket, from) {
					if found || !bytes.HasPrefix(key, prefix) {
						break
					}
					if room -= len(value); room < 0 {
						next, nextSize = bytes.Clone(key), len(value)
						break
					}
					found = match(key, value)
				}
				return ctx.Err()
			})
		})
		if err == nil && nextSize > scanBytes {
			found, err = s.matchLarge(ctx, bucket, next, nextSize, match)
			next = append(next, 0)
		}
	}
	return found, err
}

// matchLarge copies a large value out of its transaction, since to match it there would take too long.
func (s *Service) matchLarge(ctx context.Context, bucket store.Bucket, key []byte, size int, match func(key, value []byte) bool) (found bool, err error) {
	if err := events.Reserve(ctx, decodeCopies*size); err != nil {
		return false, err
	}
	err = throttled(ctx, func() error {
		var value []byte
		err := s.journal.View(func(tx store.Tx) error {
			value = bytes.Clone(tx.GetRaw(bucket, key))
			return nil
		})
		// A block that has grown meanwhile has moved to a later key, where the caller comes to it next.
		found = value != nil && match(key, value)
		return err
	})
	if err != nil {
		return false, err
	}
	return found, events.Reserve(ctx, 0) // which gives the memory back
}
