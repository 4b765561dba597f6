package traffic

import "github.com/godwit-vm/godwit/wire"

// This file lets each block of a task's heap cross a Line once.

type (
	// Stock sends a block ahead of the checkpoint that will have it. The keeper passes it on to its mirror.
	Stock struct{ Block *wire.Block }
	// Unstock is a worker's last word about a stay whose heap has been on the line. Only the line hears it.
	Unstock struct{}
)

// A shelfKey is a stay or, with no epoch, a task in a mirror.
type shelfKey struct {
	task  string
	epoch uint64
}

// shelves has the blocks of each task's last checkpoint on a line, and those stocked since.
//
// Invariant: when a message is read, the shelf that it names is as it was at the other end when the message was
// written. Both make the same changes, and only one end writes about a shelf at a time: the keeper until
// it has started the stay, and then the worker.
type shelves map[shelfKey]map[wire.Hash]*wire.Block

// carried returns the shelf that a message is about, and the checkpoint that it has for that, if any.
func carried(m Message) (key shelfKey, saved *wire.Checkpoint) {
	key = shelfKey{m.Task, m.Epoch}
	switch body := m.Body.(type) {
	case Start:
		return key, body.Saved
	case Arrive:
		return key, body.Saved
	case Offer:
		if !body.Partial { // The move may fail, and the task go on with the blocks that it had.
			return key, body.Saved
		}
	case Checkpoint:
		return key, body.Saved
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

// add reports whether the block is new to its shelf.
func (s *shelves) add(key shelfKey, b *wire.Block) bool {
	if *s == nil {
		*s = shelves{}
	}
	if (*s)[key] == nil {
		(*s)[key] = map[wire.Hash]*wire.Block{}
	}
	digest := digestOf(b)
	if (*s)[key][digest] != nil {
		return false
	}
	(*s)[key][digest] = b
	return true
}

// replace leaves only a heap's blocks on a shelf.
func (s *shelves) replace(key shelfKey, heap wire.Heap) {
	delete(*s, key)
	for _, b := range heap {
		s.add(key, b)
	}
}

// tidy drops the shelves that a message ends.
func (s shelves) tidy(m Message) {
	switch body := m.Body.(type) {
	case Unstock:
		delete(s, shelfKey{m.Task, m.Epoch})
	case Copy:
		if _, ended := body.Change.(Ended); ended {
			delete(s, shelfKey{task: body.Task})
		}
	case Reset:
		for key := range s {
			if key.epoch == 0 && len(body.Handover) == 0 {
				delete(s, key)
			}
		}
	}
}

// cite returns a heap with citations in place of the blocks that the other end has, or will have by then.
func (s *shelves) cite(key shelfKey, heap wire.Heap) wire.Heap {
	cited := make(wire.Heap, len(heap))
	for i, b := range heap {
		cited[i] = b
		if !s.add(key, b) {
			cited[i] = wire.Cite(digestOf(b))
		}
	}
	return cited
}

// lookUp undoes cite, in place. It reports whether every block was there.
func (s *shelves) lookUp(key shelfKey, heap wire.Heap) bool {
	for i, b := range heap {
		if !b.IsCitation() {
			s.add(key, b)
		}
		heap[i] = (*s)[key][digestOf(b)]
		if heap[i] == nil {
			return false
		}
	}
	return true
}

// receive completes a message that has been read. It reports whether that is for the handler, and is well formed.
func (s *shelves) receive(m Message) (handle, ok bool) {
	key, saved := carried(m)
	if saved != nil {
		if !s.lookUp(key, saved.Heap) {
			return false, false
		}
		s.replace(key, saved.Heap)
	}
	s.tidy(m)
	switch body := m.Body.(type) {
	case Stock:
		if body.Block.IsCitation() {
			return false, false
		}
		s.add(key, body.Block)
		return key.epoch != 0, true // A mirror has no use for it until it is cited.
	case Unstock:
		return false, true
	}
	return true, true
}
