package heap

import "github.com/godwit-vm/godwit/internal/vm/bytecode"

// The functions here serve lists and bytes alike, and take indexes that the
// caller has checked.

func (s *shape) elemSize() uint64 {
	if s.narrow {
		return 1
	}
	return 8
}

func (h *Heap) elemSize(list Ref) uint64 { return h.shapes[h.TypeOf(list)].elemSize() }

// Len returns the length of a list, bytes or map.
func (h *Heap) Len(r Ref) uint64 { return h.Load(r + ListLen) }

// Bytes returns a view of a bytes value, good until the next allocation.
func (h *Heap) Bytes(r Ref) []byte { return h.bytes(h.Load(r+ListData), h.Len(r)) }

// NewList returns a list of n elements for the caller to fill.
func (h *Heap) NewList(t bytecode.TypeID, n uint64) Ref {
	list := h.alloc(ListSize + wholeWords(h.Afford(n, h.shapes[t].elemSize())))
	h.Store(list, Header(t, 0))
	h.Store(list+ListLen, n)
	h.Store(list+ListData, list+ListSize)
	h.Store(list+ListCap, n)
	return list
}

// Elem returns an element.
func (h *Heap) Elem(list Ref, i uint64) uint64 {
	if h.Narrow(h.TypeOf(list)) {
		return uint64(h.mem[h.Load(list+ListData)+i])
	}
	return h.Load(h.Load(list+ListData) + 8*i)
}

// SetElem changes an element.
func (h *Heap) SetElem(list Ref, i, value uint64) {
	if h.Narrow(h.TypeOf(list)) {
		h.mem[h.Load(list+ListData)+i] = byte(value)
	} else {
		h.Store(h.Load(list+ListData)+8*i, value)
	}
}

// roomFor returns the capacity to give something that has outgrown its own and
// needs n elements. It grows in smaller steps as it becomes large.
func (h *Heap) roomFor(n, elemSize uint64) uint64 {
	switch size := h.Afford(n, elemSize); {
	case size > h.Limit/4:
		return min(n+n/8, h.Limit/elemSize)
	case size > 16<<20:
		return n + n/2
	}
	return max(2*n, 4)
}

// Reserve makes room for extra more elements.
func (h *Heap) Reserve(list Ref, extra uint64) {
	if extra > h.Load(list+ListCap)-h.Len(list) {
		h.enlarge(list, extra)
	}
}

func (h *Heap) enlarge(list Ref, extra uint64) {
	n, capacity, size := h.Len(list), h.Load(list+ListCap), h.elemSize(list)
	h.Afford(n+extra, size)
	grown := max(n+extra, h.roomFor(n, size))
	if data := h.Load(list + ListData); size == 8 && data+8*capacity == h.Used() {
		h.alloc(8 * (grown - capacity)) // it is the last block, and grows where it is
	} else {
		block := h.alloc(wholeWords(grown * size))
		h.copyBlock(block, data, n*size)
		h.Store(list, Header(h.TypeOf(list), 0))
		h.Store(list+ListData, block)
	}
	h.Store(list+ListCap, grown)
}

// ShiftUnits returns the work of inserting or removing element i.
func (h *Heap) ShiftUnits(list Ref, i uint64) int64 {
	return int64(min(i, h.Len(list)-i) * h.elemSize(list) / bytesPerUnit)
}

// Insert puts a value before element i.
func (h *Heap) Insert(list Ref, i, value uint64) {
	n, size := h.Len(list), h.elemSize(list)
	if n >= 32 && i < n/4 {
		h.openFront(list, size)
		data := h.Load(list + ListData)
		h.move(data, data+size, i*size)
	} else if h.Reserve(list, 1); i < n {
		at := h.Load(list+ListData) + i*size
		h.move(at+size, at, (n-i)*size)
	}
	h.Store(list+ListLen, n+1)
	h.SetElem(list, i, value)
}

// PushWord appends to a list whose elements are words.
func (h *Heap) PushWord(list Ref, word uint64) {
	n := h.Len(list)
	if n == h.Load(list+ListCap) {
		h.enlarge(list, 1)
	}
	h.Store(h.Load(list+ListData)+8*n, word)
	h.Store(list+ListLen, n+1)
}

// openFront makes a list start one element earlier.
func (h *Heap) openFront(list Ref, size uint64) {
	n, front, data, capacity := h.Len(list), h.Aux(list), h.Load(list+ListData), h.Load(list+ListCap)
	if front == 0 {
		front, capacity = (h.roomFor(n+1, size)-n+1)/2, min(capacity, n+n/2)
		moved := h.alloc(wholeWords((front+capacity)*size)) + front*size
		h.move(moved, data, n*size)
		data = moved
	}
	h.Store(list, Header(h.TypeOf(list), front-1))
	h.Store(list+ListData, data-size)
	h.Store(list+ListCap, capacity+1)
}

// Remove takes out element i, closing the gap from the nearer end.
func (h *Heap) Remove(list Ref, i uint64) uint64 {
	value, n, size, data := h.Elem(list, i), h.Len(list), h.elemSize(list), h.Load(list+ListData)
	if i < n/2 {
		h.move(data+size, data, i*size)
		h.Store(list+ListData, data+size)
		h.Store(list+ListCap, h.Load(list+ListCap)-1)
	} else {
		h.move(data+i*size, data+(i+1)*size, (n-1-i)*size)
	}
	h.Store(list+ListLen, n-1)
	return value
}

// Extend appends the elements of other, which may be the list itself.
func (h *Heap) Extend(m *Meter, list, other Ref) {
	m.SpendBytes(h.Len(other) * h.elemSize(list))
	h.extend(list, other)
}

func (h *Heap) extend(list, other Ref) {
	n, extra, size := h.Len(list), h.Len(other), h.elemSize(list)
	h.Reserve(list, extra)
	h.copyBlock(h.Load(list+ListData)+n*size, h.Load(other+ListData), extra*size)
	h.Store(list+ListLen, n+extra)
}

// Sublist returns a copy of the elements from..to.
func (h *Heap) Sublist(m *Meter, list Ref, from, to uint64) Ref {
	m.SpendBytes((to - from) * h.elemSize(list))
	part, size := h.NewList(h.TypeOf(list), to-from), h.elemSize(list)
	h.copyBlock(part+ListSize, h.Load(list+ListData)+from*size, (to-from)*size)
	return part
}

// ConcatLists joins one or more lists into a new one.
func (h *Heap) ConcatLists(m *Meter, parts []Ref) Ref {
	total := uint64(0)
	for _, part := range parts {
		total += h.Len(part)
	}
	m.SpendBytes(h.Afford(total, h.elemSize(parts[0])))
	list := h.NewList(h.TypeOf(parts[0]), total)
	h.Store(list+ListLen, 0)
	for _, part := range parts {
		h.extend(list, part)
	}
	return list
}

// RepeatList returns a new list that holds the elements count times over.
func (h *Heap) RepeatList(m *Meter, list Ref, count uint64) Ref {
	n := h.Len(list) * h.elemSize(list)
	size := h.Afford(n, count)
	m.SpendBytes(size)
	repeated := h.NewList(h.TypeOf(list), h.Len(list)*count)
	h.fill(repeated+ListSize, size, h.Load(list+ListData), n)
	return repeated
}
