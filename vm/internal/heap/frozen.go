package heap

import "github.com/godwit-vm/godwit/vm/internal/pages"

// A Frozen is a copy of a heap's memory as it lay, for this process only.
type Frozen struct {
	layout      *Layout
	limit, room uint64
	mem         []byte
}

// Freeze copies the heap, garbage and all, which is many times quicker than walking it.
func (h *Heap) Freeze() *Frozen {
	h.liftMarks()
	mem := make([]byte, h.Used())
	if h.mapped != nil { // Most of the time would go on faulting pages in.
		pages.AdviseHuge(mem)
	}
	copy(mem, h.mem)
	return &Frozen{layout: h.Layout, limit: h.Limit, room: h.room, mem: mem}
}

// Size returns the bytes that the copy takes.
func (f *Frozen) Size() int { return len(f.mem) }

// Thaw makes a heap like the one that was frozen, in the memory that it already has if that will do.
func (h *Heap) Thaw(f *Frozen) {
	*h = Heap{Layout: f.layout, Limit: f.limit, room: f.room, mem: h.mem, mapped: h.mapped}
	h.use(h.mem)
	if h.mapped != nil {
		h.mapped.sharings = nil
	}
	h.Store(TopAt, globalsAt) // Nothing need be kept if it has to grow.
	if need := uint64(len(f.mem)); need > h.end {
		h.resize(need)
	}
	copy(h.mem, f.mem)
	if threshold := h.Load(ThresholdAt); threshold > h.end && !h.tryResize(threshold) {
		h.Store(ThresholdAt, h.end)
	}
}
