package heap

import "github.com/godwit-vm/godwit/internal/vm/bytecode"

// Copy returns a deep copy, with the same sharing and cycles.
func (h *Heap) Copy(m *Meter, root Ref) Ref {
	if s := h.shapeOf(h.Load(root)); s.kind == bytecode.KindList && s.leaf {
		return h.Sublist(m, root, 0, h.Len(root))
	}
	if h.OnYield == nil {
		return h.copyAll(m, &visits{h: h}, root)
	}
	suspendable := &visits{h: h} // Only this one is allocated.
	defer h.track(suspendable)()
	return h.copyAll(m, suspendable, root)
}

// copyAll notes each object's copy in met.
func (h *Heap) copyAll(m *Meter, met *visits, root Ref) Ref {
	defer met.restore() // even if the heap is exhausted
	copied := met.copyOf(m, root)
	redirect := func(at uint64) { h.Store(at, met.copyOf(m, h.Load(at))) }
	for i := uint64(0); i < met.count; i++ {
		original := met.at(i)
		s, twin := h.shapeOf(original.header), h.Aux(original.object)
		switch {
		case s.leaf:
		case s.kind == bytecode.KindList:
			for j := range h.Len(twin) {
				redirect(twin + ListSize + 8*j)
			}
		case s.kind == bytecode.KindMap: // keys cannot change, so they are shared
			if s.fields[1].IsRef() {
				for entry := range h.Entries(twin) {
					redirect(entry + EntryValue)
				}
			}
		default:
			for _, offset := range s.refs {
				redirect(twin + uint64(offset))
			}
		}
	}
	return copied
}

// copyOf returns an object's copy, which at first refers to the originals.
func (v *visits) copyOf(m *Meter, r Ref) Ref {
	m.Spend(copyUnits)
	if r == 0 {
		return 0
	}
	h := v.h
	header := h.Load(r)
	if header&seenBit != 0 {
		return header >> AuxShift
	}
	s := h.shapeOf(header)
	if s.byContent() && s.leaf {
		return r
	}
	var twin Ref
	if s.kind == bytecode.KindList || s.kind == bytecode.KindBytes {
		twin = h.Sublist(m, r, 0, h.Len(r))
	} else {
		twin = h.alloc(s.size)
		h.move(twin, r, s.size)
	}
	if s.kind == bytecode.KindMap && h.Load(r+MapCap) > 0 {
		m.Spend(copyUnits * int64(h.Len(r)))
		h.rebuild(twin, h.Len(r))
	}
	v.add(r, header, twin)
	return twin
}

// byContent reports whether a program could never tell two such objects with
// the same content apart.
func (s *shape) byContent() bool {
	switch s.kind {
	case bytecode.KindInt, bytecode.KindFloat, bytecode.KindBool, bytecode.KindStr, bytecode.KindTuple, bytecode.KindTask:
		return true
	}
	return s.kind == bytecode.KindFunc && len(s.fields) == 0
}
