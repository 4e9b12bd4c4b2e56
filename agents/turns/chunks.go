package turns

import (
	"bytes"
	"context"
	"encoding/json"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/tidwall/gjson"

	"github.com/acpd/acpd/agents/acp"
	"github.com/acpd/acpd/config/jsondepth"
	"github.com/acpd/acpd/events/chunkblock"
)

// maxChunkBytes is the size of the largest update that goes into a block. A larger one is stored like
// any other event, for which memory is reserved before it is read.
const maxChunkBytes = 32 << 10

// voiceOf returns what the chunks of one message, or of one thought, have in common.
func voiceOf(u *acp.Update) string { return u.Kind + " " + u.MessageID }

// replyMessageID returns the message that a voice speaks, if that is a part of the reply.
func replyMessageID(voice string) (id string, isReply bool) {
	return strings.CutPrefix(voice, acp.UpdateMessage+" ")
}

// Migrate packs the chunks that earlier releases have stored, and returns when that is done or ctx ends.
func (s *Service) Migrate(ctx context.Context) { s.journal.Migrate(ctx, new(chunkSplitter).split) }

// A chunkSplitter takes chunks apart. Most differ from the one before only in their text, so it
// remembers the last that it had to decode, and need not decode those.
type chunkSplitter struct {
	last *chunkblock.Update
	// decoded is the last one without its content.
	decoded acp.Update
	// isProven says that two texts have been seen in the same place. Until then, that place might not be the one
	// that a decoder reads: an agent may repeat a key, or write it in capitals.
	isProven bool
}

// split returns nil for an update that is not a chunk. The result may share the update's memory.
func (s *chunkSplitter) split(update []byte) *chunkblock.Update {
	if chunk := s.likeLast(update); chunk != nil {
		return chunk
	}
	var compact bytes.Buffer
	mayBeChunk := len(update) <= maxChunkBytes && bytes.Contains(update, []byte("_chunk"))
	if !mayBeChunk || jsondepth.Exceeds(update, jsondepth.Max) || json.Compact(&compact, update) != nil {
		return nil
	}
	u := acp.Decode[acp.Update](compact.Bytes())
	// The daemon's explanation of a denial is set apart from the text before it, so it cannot be joined to any.
	if u.Kind != acp.UpdateMessage && u.Kind != acp.UpdateThought || u.MessageID == denialMessageID {
		return nil
	}
	chunk := splitAtText(compact.Bytes())
	if chunk == nil || string(chunk.Text) != acp.TextOf(u.Content) {
		return nil
	}
	chunk.Voice = voiceOf(&u)
	u.Content = nil
	s.isProven = s.last != nil && bytes.Equal(chunk.Before, s.last.Before) && bytes.Equal(chunk.After, s.last.After) &&
		(s.isProven || !bytes.Equal(chunk.Text, s.last.Text))
	s.last, s.decoded = chunk, u
	return chunk
}

func splitAtText(update []byte) *chunkblock.Update {
	found := gjson.GetBytes(update, "content.text")
	if found.Type != gjson.String || found.Index == 0 {
		return nil
	}
	start, end := found.Index+len(`"`), found.Index+len(found.Raw)-len(`"`)
	text, isString := unquote(update[start:end])
	if !isString {
		return nil
	}
	return &chunkblock.Update{Text: text, Before: update[:start], Spelling: update[start:end], After: update[end:]}
}

// likeLast takes apart an update that differs from the last only in its text, and returns nil for any other.
func (s *chunkSplitter) likeLast(update []byte) *chunkblock.Update {
	if s.last == nil || len(update) > maxChunkBytes {
		return nil
	}
	rest, beginsAlike := bytes.CutPrefix(update, s.last.Before)
	spelling, endsAlike := bytes.CutSuffix(rest, s.last.After)
	if !beginsAlike || !endsAlike || !s.isProven && !bytes.Equal(spelling, s.last.Spelling) {
		return nil
	}
	text, isString := unquote(spelling)
	if !isString {
		return nil
	}
	chunk := *s.last
	chunk.Text, chunk.Spelling = text, spelling
	return &chunk
}

// unquote decodes what stands between the quotes of a JSON string.
func unquote(spelling []byte) (text []byte, isString bool) {
	if !utf8.Valid(spelling) {
		return nil, false
	}
	if !slices.ContainsFunc(spelling, func(c byte) bool { return c < ' ' || c == '"' || c == '\\' }) {
		return spelling, true
	}
	var decoded string
	err := json.Unmarshal(slices.Concat([]byte(`"`), spelling, []byte(`"`)), &decoded)
	return []byte(decoded), err == nil
}

// usualFrame is how the protocol's own libraries begin a session/update.
const usualFrame = `{"jsonrpc":"2.0","method":"` + acp.MethodUpdate + `","params":{"sessionId":"`

// readUsual reads, without decoding it, a frame in the usual form whose update is like the last chunk.
func (s *chunkSplitter) readUsual(frame []byte) (_ acp.SessionUpdate, isUsual bool) {
	params, beginsAlike := bytes.CutPrefix(frame, []byte(usualFrame))
	params, endsAlike := bytes.CutSuffix(params, []byte("}}"))
	if !beginsAlike || !endsAlike || len(params) > maxChunkBytes {
		return acp.SessionUpdate{}, false
	}
	spelledID, update, _ := bytes.Cut(params, []byte(`","update":`))
	id, isString := unquote(spelledID)
	if !isString || s.likeLast(update) == nil {
		return acp.SessionUpdate{}, false
	}
	return acp.SessionUpdate{SessionID: string(id), Update: bytes.Clone(update)}, true
}
