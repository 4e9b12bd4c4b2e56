package events

import (
	"bytes"
	"errors"
	"maps"

	"github.com/acpd/acpd/config/jsonenc"
	"github.com/acpd/acpd/events/chunkblock"
	"github.com/acpd/acpd/events/store"
)

// A packer stores chunks within one transaction. It adds each to the record before it while that has
// room, also if an earlier commit wrote that, so chunks that come one by one are packed as tightly as a burst.
type packer struct {
	tx         store.Tx
	blocks     map[string]*growingBlock // by run id
	references *growingReferences
}

// A growingBlock is a block that has yet to be written. It replaces the one at the seq replaces, unless that is 0.
type growingBlock struct {
	*chunkblock.Builder
	form     chunkForm
	replaces uint64
}

type growingReferences struct {
	chunkblock.References
	replaces uint64
}

func newPacker(tx store.Tx) *packer { return &packer{tx: tx, blocks: map[string]*growingBlock{}} }

// add stores a chunk in its run's log, and a reference to it in the journal.
func (p *packer) add(subject Subject, c chunkblock.Chunk) (*entry, error) {
	size, err := p.addToRun(subject, c)
	if err != nil {
		return nil, err
	}
	return p.blocks[subject.RunID].form.entry(c), p.addToJournal(subject.RunID, c, size)
}

func (s Subject) equal(other Subject) bool {
	return s.AgentID == other.AgentID && s.RunID == other.RunID && s.Owner == other.Owner && s.Caller == other.Caller &&
		maps.Equal(s.Labels, other.Labels)
}

// addToRun adds a chunk to a block, and returns how many bytes that took.
func (p *packer) addToRun(subject Subject, c chunkblock.Chunk) (size int, err error) {
	if p.blocks[subject.RunID] == nil {
		p.reopenBlock(subject, c.Seq)
	}
	if open := p.blocks[subject.RunID]; open != nil && open.form.subject.equal(subject) {
		before := open.Size()
		if open.Add(c) {
			return open.Size() - before, nil
		}
	}
	if err := errors.Join(p.closeBlock(subject.RunID), p.tx.RequireFormat(store.BlockFormat)); err != nil {
		return 0, err
	}
	builder := chunkblock.NewBuilder(chunkblock.Block{Subject: subject.encode(), Voice: c.Voice})
	builder.Add(c)
	p.blocks[subject.RunID] = &growingBlock{Builder: builder, form: newChunkForm(subject)}
	return builder.Size(), nil
}

func (s Subject) encode() []byte {
	encoded, _ := jsonenc.Marshal(s) // plain data
	return encoded
}

// reopenBlock opens the record that comes before a seq in a run's log, if that is a sound block with this subject.
func (p *packer) reopenBlock(subject Subject, seq uint64) {
	for key, record := range p.tx.Descend(store.RunLogs, runLogKey(subject.RunID, seq)) {
		block, err := chunkblock.Decode(record)
		if err == nil && bytes.Equal(key, runLogKey(subject.RunID, block.Last)) && bytes.Equal(block.Subject, subject.encode()) {
			p.blocks[subject.RunID] = &growingBlock{Builder: chunkblock.NewBuilder(block), form: newChunkForm(subject), replaces: block.Last}
		}
		return
	}
}

// closeBlock writes a run's open block. It must be called before any other record follows that in the log.
func (p *packer) closeBlock(runID string) error {
	open := p.blocks[runID]
	delete(p.blocks, runID)
	if open == nil || open.Last == open.replaces {
		return nil
	}
	err := p.tx.PutRaw(store.RunLogs, runLogKey(runID, open.Last), open.Encode())
	if err != nil || open.replaces == 0 {
		return err
	}
	return p.tx.Delete(store.RunLogs, runLogKey(runID, open.replaces))
}

// addToJournal adds a reference to a chunk that takes size bytes in its block.
func (p *packer) addToJournal(runID string, c chunkblock.Chunk, size int) error {
	if p.references == nil {
		// References that are missing or damaged are decoded as none, and so are begun afresh.
		stored, _ := chunkblock.DecodeReferences(p.tx.GetRaw(store.Events, store.Key(c.Seq-1)))
		p.references = &growingReferences{References: stored, replaces: stored.Last}
	}
	if p.references.Add(runID, c, size) {
		return nil
	}
	err := p.closeReferences()
	p.references = new(growingReferences)
	p.references.Add(runID, c, size)
	return err
}

func (p *packer) closeReferences() error {
	open := p.references
	p.references = nil
	if open == nil || open.Last == open.replaces {
		return nil
	}
	err := p.tx.PutRaw(store.Events, store.Key(open.Last), open.Encode())
	if err != nil || open.replaces == 0 {
		return err
	}
	return p.tx.Delete(store.Events, store.Key(open.replaces))
}

// flush writes all that is open.
func (p *packer) flush() error {
	err := p.closeReferences()
	for runID := range p.blocks {
		err = errors.Join(err, p.closeBlock(runID))
	}
	return err
}
