package heap

import "bytes"

// A Frozen is a copy of a heap's memory as it lay, for this process only.
type Frozen struct {
	layout      *Layout
	limit, room uint64
	mem         []byte
}

// Freeze copies the heap, garbage and all, which is many times quicker than walking it.
func (h *Heap) Freeze() *Frozen {
	h.liftMarks()
	return &Frozen{layout: h.Layout, limit: h.Limit, room: h.room, mem: bytes.Clone(h.mem[:h.Used()])}
}

// Size returns the bytes that the copy takes.
func (f *Frozen) Size() int { return len(f.mem) }

// Thaw returns a heap like the one that was frozen.
func (f *Frozen) Thaw() *Heap {
	h := New(f.layout, f.limit)
	h.room = f.room
	if need := uint64(len(f.mem)); need > h.end {
		h.resize(need)
	}
	copy(h.mem, f.mem)
	if threshold := h.Load(ThresholdAt); threshold > h.end && !h.tryResize(threshold) {
		h.Store(ThresholdAt, h.end)
	}
	return h
}
