package heap

import (
	"unsafe"

	"github.com/godwit-vm/godwit/internal/vm/bytecode"
)

// RoomyFrom is the length of a str from which a concatenation that adds to it
// leaves room for the next. That makes `s += x` in a loop linear.
const RoomyFrom = 128

// Str returns a view of a str's text, good until the next allocation.
func (h *Heap) Str(s Ref) string {
	return unsafe.String((*byte)(unsafe.Add(h.base, h.Load(s+StrData))), h.Aux(s))
}

// newStr returns a str of n bytes for the caller to fill.
func (h *Heap) newStr(n uint64) (s, data Ref) {
	s = h.alloc(StrSize + wholeWords(n))
	h.Store(s, Header(bytecode.Str, n))
	h.Store(s+StrData, s+StrSize)
	return s, s + StrSize
}

// NewStr copies UTF-8 text into the heap. A view of the heap itself will do
// only while it is Lent.
func (h *Heap) NewStr(text string) Ref {
	s, data := h.newStr(uint64(len(text)))
	if len(text) <= Piece {
		copy(h.mem[data:], text)
	} else {
		h.CopyBytes(h.mem[data:], unsafe.Slice(unsafe.StringData(text), len(text)))
	}
	return s
}

// BlankStr returns a str of n bytes, and those bytes for the caller to fill.
func (h *Heap) BlankStr(n uint64) (Ref, []byte) {
	s, data := h.newStr(h.Afford(n, 1))
	return s, h.bytes(data, n)
}

// Constant returns one of the program's strs.
func (h *Heap) Constant(i int) Ref {
	s := h.Load(h.StrAt(i))
	if s == 0 {
		s = h.NewStr(h.Program.Strs[i])
		h.Store(h.StrAt(i), s)
	}
	return s
}

// Substr returns the bytes from..to of s, which it shares. The collector keeps
// only the bytes that are in use, so a short slice does not pin a long str.
func (h *Heap) Substr(s Ref, from, to uint64) Ref {
	part := h.alloc(StrSize)
	h.Store(part, Header(bytecode.Str, to-from))
	h.Store(part+StrData, h.Load(s+StrData)+from)
	return part
}

// ConcatStrs joins one or more strs. The first is not counted as work, since
// whether it is copied depends on the room that it happens to have.
func (h *Heap) ConcatStrs(m *Meter, parts []Ref) Ref {
	first, total := parts[0], uint64(0)
	for _, part := range parts {
		total += h.Aux(part)
	}
	have := h.Aux(first)
	if have == total {
		return first
	}
	if total > Piece {
		m.SpendBytes(h.Afford(total, 1) - have)
	}
	var s, at Ref
	switch added := total - have; {
	case have < RoomyFrom:
		s, at = h.newStr(total)
	case h.Load(first)&RoomyBit != 0 && h.Load(first+StrSpare) >= added:
		data := h.Load(first + StrData)
		s = h.NewObject(Header(bytecode.Str, total)|RoomyBit, data, h.Load(first+StrSpare)-added)
		h.Store(first+StrSpare, 0)
		at, parts = data+have, parts[1:]
	default:
		if have > 16*Piece {
			m.Owner.ExpectLong()
		}
		size := wholeWords(h.roomFor(total, 1))
		at = h.alloc(size)
		s = h.NewObject(Header(bytecode.Str, total)|RoomyBit, at, size-total)
	}
	for _, part := range parts {
		from, n := h.Load(part+StrData), h.Aux(part)
		if n <= 8 && have < RoomyFrom { // s is the last object, so overrunning it is harmless
			Store(h.base, at, Load(h.base, from))
		} else {
			h.copyBlock(at, from, n)
		}
		at += n
	}
	return s
}

// RepeatStr returns s, count times over.
func (h *Heap) RepeatStr(m *Meter, s Ref, count uint64) Ref {
	n := h.Aux(s)
	m.SpendBytes(h.Afford(n, count))
	repeated, data := h.newStr(n * count)
	h.fill(data, n*count, h.Load(s+StrData), n)
	return repeated
}

// fill fills size bytes with copies of the n bytes at from.
func (h *Heap) fill(to, size, from, n uint64) {
	if n == 8 && size <= 256 {
		for at, word := to, h.Load(from); at < to+size; at += 8 {
			h.Store(at, word)
		}
		return
	}
	done := min(n, size)
	h.copyBlock(to, from, done)
	for done < size {
		more := min(done, size-done, n*(1+32<<10/n)) // from what is still in cache
		h.copyBlock(to+done, to, more)
		done += more
		h.Yield()
	}
}

func (h *Heap) equalStrs(a, b Ref) bool {
	n := h.Aux(a)
	if n != h.Aux(b) {
		return false
	}
	if n < 8 {
		return (h.Load(h.Load(a+StrData))^h.Load(h.Load(b+StrData)))&(1<<(8*n)-1) == 0
	}
	return h.Str(a) == h.Str(b)
}
