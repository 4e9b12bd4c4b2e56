package chunkblock

import (
	"bytes"
	"encoding/binary"
	"slices"
	"strings"
)

const (
	// blockBytes lets two blocks and their keys fill a page of 4 KiB. The last block of a run is written
	// again for each commit that adds to it, and a damaged one is lost whole, so blocks are no larger.
	blockBytes = 1980
	// framingBytes is at least what a block's tag, lengths, last seq and checksum take.
	framingBytes = 24
)

// An Update is the JSON of a chunk, taken apart. Before, Spelling and After make it whole again.
type Update struct {
	// Voice is equal for chunks whose texts may be joined. It means nothing more here.
	Voice string
	Text  []byte
	// Spelling is the text as the JSON has it, between its quotes.
	Before, Spelling, After []byte
}

// A Chunk is an update with the number and the time of its event.
type Chunk struct {
	Update
	Seq uint64
	// Time is in Unix nanoseconds.
	Time int64
}

// A chunk's details are how far its seq and its time are past those of the chunk before, and then the length
// of its text with these flags below it. Each flag that is set adds a string, in this order.
const (
	newBefore = 1 << iota
	unusualSpelling
	newAfter
	flagBits = iota
)

// usualEscapes is a part of the format, so it must never change.
var usualEscapes = strings.NewReplacer(`"`, `\"`, `\`, `\\`, "\n", `\n`, "\r", `\r`, "\t", `\t`)

func usualSpelling(text []byte) []byte {
	if !slices.ContainsFunc(text, func(c byte) bool { return c < ' ' || c == '"' || c == '\\' }) {
		return text
	}
	return []byte(usualEscapes.Replace(string(text)))
}

// A Block holds chunks of one voice. Its fields are stored in this order.
type Block struct {
	// Last is the seq of its last chunk.
	Last uint64
	// Subject says whom the chunks are about, in a form that the caller chooses.
	Subject []byte
	Voice   string
	text    []byte
	details []byte
}

// IsBlock reports whether a record claims to be a block.
func IsBlock(record []byte) bool { return hasTag(record, blockTag) }

// Decode returns a block that shares the memory of record.
func Decode(record []byte) (Block, error) {
	f := fieldsOf(record, blockTag)
	b := Block{Last: f.number(), Subject: f.string(), Voice: string(f.string()), text: f.string(), details: f.string()}
	if f.failed {
		return Block{}, errMalformed
	}
	return b, nil
}

// Encode returns the block's record.
func (b *Block) Encode() []byte {
	record := append(make([]byte, 0, b.Size()), blockTag)
	record = binary.AppendUvarint(record, b.Last)
	for _, field := range [][]byte{b.Subject, []byte(b.Voice), b.text, b.details} {
		record = appendString(record, field)
	}
	return appendChecksum(record)
}

// Size returns about the size of the block's record.
func (b *Block) Size() int { return b.headSize() + len(b.text) + len(b.details) }

func (b *Block) headSize() int { return framingBytes + len(b.Subject) + len(b.Voice) }

// Text returns the text of the chunks after one seq and up to another, and the time of the first that has any.
func (b *Block) Text(after, through uint64) (text []byte, time int64) {
	start, end := 0, 0
	for c := b.Cursor(); c.Next() && c.Seq() <= through; {
		end += len(c.chunk.Text)
		if c.Seq() <= after {
			start = end
		} else if time == 0 && end > start {
			time = c.chunk.Time
		}
		if time != 0 && b.Last <= through {
			return b.text[start:], time // all the rest is wanted, so its details need not be read
		}
	}
	return b.text[start:end], time
}

// A Cursor reads the chunks of a block in order.
type Cursor struct {
	text, details fields
	chunk         Chunk
	isUsual       bool
	// size is the chunk's share of the block, and unread that of all later ones.
	size, unread int
}

// Cursor returns a cursor that is before the first chunk.
func (b *Block) Cursor() Cursor {
	return Cursor{text: fields{rest: b.text}, details: fields{rest: b.details}, chunk: Chunk{Update: Update{Voice: b.Voice}}, unread: b.Size()}
}

// Next moves to the next chunk, and reports whether there is one.
func (c *Cursor) Next() bool {
	if len(c.details.rest) == 0 {
		return false
	}
	c.chunk.Seq += c.details.number()
	c.chunk.Time += int64(c.details.number())
	lengthAndFlags := c.details.number()
	c.chunk.Text = c.text.take(lengthAndFlags >> flagBits)
	if lengthAndFlags&newBefore != 0 {
		c.chunk.Before = c.details.string()
	}
	c.isUsual = lengthAndFlags&unusualSpelling == 0
	if !c.isUsual {
		c.chunk.Spelling = c.details.string()
	}
	if lengthAndFlags&newAfter != 0 {
		c.chunk.After = c.details.string()
	}
	unread := len(c.text.rest) + len(c.details.rest)
	c.size, c.unread = c.unread-unread, unread
	return !c.details.failed && !c.text.failed
}

// MoveTo moves forward to the chunk with a seq, and reports whether there is one.
func (c *Cursor) MoveTo(seq uint64) bool {
	for c.Seq() < seq {
		if !c.Next() {
			return false
		}
	}
	return c.Seq() == seq
}

// Seq returns the seq of the current chunk, or 0 before the first.
func (c *Cursor) Seq() uint64 { return c.chunk.Seq }

// Size returns the bytes of the block that the current chunk accounts for.
func (c *Cursor) Size() int { return c.size }

// Chunk returns the current chunk.
func (c *Cursor) Chunk() Chunk {
	chunk := c.chunk
	if c.isUsual {
		chunk.Spelling = usualSpelling(chunk.Text)
	}
	return chunk
}

// A Builder adds chunks to a block.
type Builder struct {
	Block
	previous Chunk
}

// NewBuilder goes on from a block, which may have no chunks yet. It does not change that block's memory.
func NewBuilder(b Block) *Builder {
	c := b.Cursor()
	c.MoveTo(b.Last)
	b.text, b.details = slices.Clip(b.text), slices.Clip(b.details)
	return &Builder{Block: b, previous: c.chunk}
}

// Add adds a chunk with a higher seq than the last, unless it has another voice or the block is full.
// A block without chunks is never full.
func (b *Builder) Add(c Chunk) (added bool) {
	if c.Voice != b.Voice {
		return false
	}
	details := b.appendDetails(c)
	size := b.headSize() + len(b.text) + len(c.Text) + len(details)
	// An agent with very many labels gets larger blocks, or each would hold little else.
	if len(b.details) > 0 && size > max(blockBytes, 2*b.headSize()) {
		return false
	}
	b.Last, b.text, b.details, b.previous = c.Seq, append(b.text, c.Text...), details, c
	return true
}

func (b *Builder) appendDetails(c Chunk) []byte {
	parts := [flagBits]struct{ value, implied []byte }{
		{c.Before, b.previous.Before}, {c.Spelling, usualSpelling(c.Text)}, {c.After, b.previous.After},
	}
	lengthAndFlags := uint64(len(c.Text)) << flagBits
	for bit, part := range parts {
		if !bytes.Equal(part.value, part.implied) {
			lengthAndFlags |= 1 << bit
		}
	}
	details := binary.AppendUvarint(b.details, c.Seq-b.previous.Seq)
	details = binary.AppendUvarint(details, uint64(c.Time-b.previous.Time))
	details = binary.AppendUvarint(details, lengthAndFlags)
	for bit, part := range parts {
		if lengthAndFlags&(1<<bit) != 0 {
			details = appendString(details, part.value)
		}
	}
	return details
}
