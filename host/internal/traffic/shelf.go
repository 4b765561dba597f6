package traffic

import (
	"errors"

	"github.com/godwit-vm/godwit/wire"
)

// This file lets each block of a heap cross a Line once. After that, either end cites it by its digest.
//
// A message that has a block, whole or cited, gives each end a claim on the other to keep it. An end cites only what it has a
// claim to. It gives its claims up by their number, so one that a message in flight has made is not given up with them.

type (
	// Stock sends a block ahead of the checkpoint that will have it. The keeper passes it on to its mirror.
	Stock struct{ Block *wire.Block }
	// Unstock is a worker's last word about a stay whose heap has been on the line. Only the line hears it.
	Unstock struct{}
	// Release gives up claims. Only the line says and hears it.
	Release struct{ Claims []Claims }
)

// Claims are some number of those to one block.
type Claims struct {
	Digest string
	Count  uint64
}

var errNoSuchBlock = errors.New("it has named a block that this end does not keep")

// A shared block is one to which either end has a claim.
//
// Invariant: theirs is at least the other end's ours, as that was when it wrote the message that is being read.
type shared struct {
	block        *wire.Block // Nil while this end has only heard of it.
	ours, theirs uint64
	shelves      int // That it is on.
}

// A shelfKey is a stay or, with no epoch, a task in a mirror.
type shelfKey struct {
	task  string
	epoch uint64
	child bool // It is for the latest child of that which had tables.
}

// A store is one end's knowledge of blocks. It keeps its claims to those on its shelves, which have
// the blocks of each task's last checkpoint on the line, and those stocked since.
type store struct {
	blocks   map[wire.Hash]*shared
	shelves  map[shelfKey][]wire.Hash
	released []Claims // The other end has yet to be told.
}

// carried returns the shelf that a message is about, and the checkpoint that it has for that, if any.
func carried(m Message) (key shelfKey, saved *wire.Checkpoint) {
	key = shelfKey{task: m.Task, epoch: m.Epoch}
	switch body := m.Body.(type) {
	case Start:
		return key, body.Saved
	case Arrive:
		if !body.Direct { // The shelf has what the Expect named.
			return key, body.Saved
		}
	case Offer:
		if !body.Partial { // The move may fail, and the task go on with the blocks that it had.
			return key, body.Saved
		}
	case Checkpoint:
		return key, body.Saved
	case Spawn:
		key.child = true
		if len(body.Saved.Heap) > 0 {
			return key, body.Saved
		}
	case Tentative:
		return carried(Message{Task: m.Task, Epoch: m.Epoch, Body: body.Point})
	case Copy:
		return carried(Message{Task: body.Task, Body: body.Change})
	}
	return key, nil
}

// withHeap returns a body that carries a checkpoint, with another heap in that.
func withHeap(body Body, heap wire.Heap) Body {
	with := func(saved wire.Checkpoint) *wire.Checkpoint {
		saved.Heap = heap
		return &saved
	}
	switch body := body.(type) {
	case Start:
		body.Saved = with(*body.Saved)
		return body
	case Arrive:
		body.Saved = with(*body.Saved)
		return body
	case Offer:
		body.Saved = with(*body.Saved)
		return body
	case Checkpoint:
		body.Saved = with(*body.Saved)
		return body
	case Spawn:
		body.Saved = with(*body.Saved)
		return body
	case Tentative:
		body.Point = withHeap(body.Point, heap).(Point)
		return body
	case Copy:
		body.Change = withHeap(body.Change, heap).(Change)
		return body
	}
	return body
}

// digestOf gives zeros for a block that cannot be read. The other end then refuses it as a citation of nothing.
func digestOf(b *wire.Block) wire.Hash {
	digest, _ := b.Pack()
	return digest
}

func (s *store) entry(digest wire.Hash) *shared {
	if s.blocks == nil {
		s.blocks, s.shelves = map[wire.Hash]*shared{}, map[shelfKey][]wire.Hash{}
	}
	if s.blocks[digest] == nil {
		s.blocks[digest] = new(shared)
	}
	return s.blocks[digest]
}

func (s *store) shelve(key shelfKey, b *wire.Block) *shared {
	digest := digestOf(b)
	e := s.entry(digest)
	e.shelves++
	s.shelves[key] = append(s.shelves[key], digest)
	return e
}

// keepLast drops all but the last n blocks that were put on a shelf.
func (s *store) keepLast(key shelfKey, n int) {
	shelf := s.shelves[key]
	for _, digest := range shelf[:len(shelf)-n] {
		e := s.blocks[digest]
		e.shelves--
		if e.shelves == 0 && e.ours > 0 {
			s.released = append(s.released, Claims{string(digest[:]), e.ours})
			e.ours = 0
		}
		s.forgetUnclaimed(digest)
	}
	delete(s.shelves, key)
	if n > 0 {
		s.shelves[key] = shelf[len(shelf)-n:]
	}
}

func (s *store) dropShelves(task string, epoch uint64) {
	s.keepLast(shelfKey{task, epoch, false}, 0)
	s.keepLast(shelfKey{task, epoch, true}, 0)
}

func (s *store) forgetUnclaimed(digest wire.Hash) {
	if e := s.blocks[digest]; e.shelves == 0 && e.theirs == 0 {
		delete(s.blocks, digest)
	}
}

// cite returns what to write for a block.
func (s *store) cite(key shelfKey, b *wire.Block) *wire.Block {
	e := s.shelve(key, b)
	known := e.ours > 0
	e.block, e.ours, e.theirs = b, e.ours+1, e.theirs+1
	if known {
		return wire.Cite(digestOf(b))
	}
	return b
}

// lookUp undoes cite. It returns nil for a block that this end does not keep.
func (s *store) lookUp(key shelfKey, b *wire.Block) *wire.Block {
	e := s.shelve(key, b)
	if e.block == nil && !b.IsCitation() {
		e.block = b
	}
	e.ours, e.theirs = e.ours+1, e.theirs+1
	return e.block
}

// send returns what to write for a message, or nil if it is needless.
func (s *store) send(m Message) Body {
	key, saved := carried(m)
	defer s.tidy(m)
	if saved != nil && len(saved.Heap) > 0 {
		cited := make(wire.Heap, len(saved.Heap))
		for i, b := range saved.Heap {
			cited[i] = s.cite(key, b)
		}
		return withHeap(m.Body, cited)
	}
	switch body := m.Body.(type) {
	case Stock:
		if s.entry(digestOf(body.Block)).ours > 0 {
			s.shelve(key, body.Block)
			return nil
		}
		s.cite(key, body.Block)
	case Expect: // The target will have these from the source, so only it gets a claim.
		held := body.Held
		body.Held = nil
		for _, b := range held {
			e := s.entry(digestOf(b))
			e.block, e.theirs = b, e.theirs+1
			body.Held = append(body.Held, wire.Cite(digestOf(b)))
		}
		return body
	}
	return m.Body
}

// receive completes a message that has been read, and reports whether it is for the line's owner.
func (s *store) receive(m Message) (wanted bool, err error) {
	key, saved := carried(m)
	if saved != nil {
		for i, b := range saved.Heap {
			saved.Heap[i] = s.lookUp(key, b)
			if saved.Heap[i] == nil {
				return false, errNoSuchBlock
			}
		}
	}
	s.tidy(m)
	switch body := m.Body.(type) {
	case Stock:
		if body.Block.IsCitation() {
			return false, errNoSuchBlock
		}
		s.lookUp(key, body.Block)
		return key.epoch != 0, nil // A mirror has no use for it until it is cited.
	case Expect:
		for _, b := range body.Held {
			s.shelve(key, b).ours++
		}
	case Release:
		return false, s.release(body.Claims)
	case Unstock:
		return false, nil
	}
	return true, nil
}

func (s *store) release(claims []Claims) error {
	for _, c := range claims {
		var digest wire.Hash
		copy(digest[:], c.Digest)
		e := s.blocks[digest]
		if e == nil || c.Count > e.theirs {
			return errNoSuchBlock
		}
		e.theirs -= c.Count
		s.forgetUnclaimed(digest)
	}
	return nil
}

// tidy drops from the shelves what a message, whose own blocks are on them, has made needless.
func (s *store) tidy(m Message) {
	if len(s.shelves) == 0 {
		return
	}
	if key, saved := carried(m); saved != nil {
		s.keepLast(key, len(saved.Heap))
	}
	switch body := m.Body.(type) {
	case Unstock:
		s.dropShelves(m.Task, m.Epoch)
	case Copy:
		if _, ended := body.Change.(Ended); ended {
			s.dropShelves(body.Task, 0)
		}
	case Reset:
		for key := range s.shelves {
			if key.epoch == 0 && len(body.Handover) == 0 {
				s.keepLast(key, 0)
			}
		}
	}
}
