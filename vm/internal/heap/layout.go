// Package heap is a task's linear memory: its objects, their collector, and
// the operations that walk them.
//
// A reference is a byte offset, and 0 is nil. Words are little-endian on every
// CPU. An object starts with a header that names its type. What varies in size
// (a list's elements, a str's bytes, a map's table) lies in a block with no
// header, which the object points into. So a str's slices share its bytes, and
// a list drops its first element by moving a pointer.
package heap

import (
	"math/bits"

	"github.com/godwit-vm/godwit/internal/vm/bytecode"
)

// Ref is the offset of an object, or of a byte in a block.
type Ref = uint64

// The fixed words at the start of every heap. Globals and the cache of str
// constants follow them.
const (
	TopAt       = 8  // where the next object goes
	ThresholdAt = 16 // a collection is due when top passes this
	RandomAt    = 24 // four words
	globalsAt   = 56
)

// The parts of a header.
const (
	TypeMask = bytecode.MaxTypes - 1
	seenBit  = 1 << 22 // set only during a walk
	RoomyBit = 1 << 23 // a str that has a StrSpare word
	AuxShift = 24      // above it: a str's length, a closure's function, or the room before a list's first element

	maxLen = 1<<(64-AuxShift) - 1
)

// Offsets within objects, and their sizes.
const (
	FieldsAt = 8 // of a record, tuple, cell, box or closure

	StrData  = 8
	StrSize  = 16
	StrSpare = 16 // bytes after the text that only this str may append into

	ListLen  = 8
	ListData = 16
	ListCap  = 24
	ListSize = 32

	MapLen     = 8
	MapCap     = 16 // entries that fit: 0 or a power of two
	MapIndex   = 24 // the block: 2×cap 32-bit slots, then the entries
	MapEntries = 32
	MapUsed    = 40 // entries, removed ones included
	mapFirst   = 48 // no live entry is before this one
	MapVersion = 56 // changes when a key comes or goes
	MapSize    = 64

	EntryHash  = 0 // 0 once removed
	EntryKey   = 8
	EntryValue = 16
	EntrySize  = 24

	CursorMap     = 8
	CursorPos     = 16 // the entry after the current one
	CursorVersion = 24
	CursorSize    = 32
)

// A Layout says where one program's data lies in a heap.
type Layout struct {
	Program  *bytecode.Program
	shapes   []shape // by type
	closures []shape // by function
	strsAt   uint64
	start    uint64 // of the first object
}

// A shape is a type as the heap sees it.
type shape struct {
	kind   bytecode.Kind
	leaf   bool // holds no references
	narrow bool // a list of one byte for each element
	size   uint64
	fields []bytecode.TypeID // or a list's element, or a map's key and value
	refs   []uint32          // offsets of the fields that are references
}

// NewLayout lays out a program's types and globals.
func NewLayout(p *bytecode.Program) *Layout {
	l := &Layout{Program: p, shapes: make([]shape, p.Types.Len()), closures: make([]shape, len(p.Funcs))}
	for id := range l.shapes {
		l.shapes[id] = shapeOfType(bytecode.TypeID(id), p.Types.At(bytecode.TypeID(id)))
	}
	for id, f := range p.Funcs {
		l.closures[id] = shapeOfFields(bytecode.KindFunc, p.Captures(f))
	}
	globals, strs := len(p.Globals), len(p.Strs)
	if p.Grows() {
		globals, strs = 256<<bits.Len(uint(globals/256)), 1024<<bits.Len(uint(strs/1024))
	}
	l.strsAt = GlobalAt(globals)
	l.start = l.StrAt(strs)
	return l
}

// Adopt takes the layout of a program that extends the heap's own, if no object
// has to move for that, and reports whether it did.
func (h *Heap) Adopt(l *Layout) bool {
	if l.strsAt != h.strsAt || l.start != h.start {
		return false
	}
	h.Layout = l
	return true
}

func shapeOfType(id bytecode.TypeID, t *bytecode.Type) shape {
	switch t.Kind {
	case bytecode.KindInt, bytecode.KindFloat, bytecode.KindBool:
		return shapeOfFields(t.Kind, []bytecode.TypeID{id})
	case bytecode.KindStr:
		return shape{kind: t.Kind, leaf: true, size: StrSize}
	case bytecode.KindBytes:
		return shape{kind: t.Kind, leaf: true, narrow: true, size: ListSize}
	case bytecode.KindList:
		return shape{kind: t.Kind, leaf: !t.Elems[0].IsRef(), narrow: t.Elems[0] == bytecode.Bool, size: ListSize, fields: t.Elems}
	case bytecode.KindMap:
		return shape{kind: t.Kind, leaf: !t.Elems[0].IsRef() && !t.Elems[1].IsRef(), size: MapSize, fields: t.Elems}
	case bytecode.KindCursor:
		return shape{kind: t.Kind, size: CursorSize, fields: t.Elems, refs: []uint32{CursorMap}}
	case bytecode.KindTask: // a handle holds its task's id
		return shapeOfFields(t.Kind, []bytecode.TypeID{bytecode.Str})
	}
	return shapeOfFields(t.Kind, t.Elems)
}

func shapeOfFields(kind bytecode.Kind, fields []bytecode.TypeID) shape {
	s := shape{kind: kind, size: FieldAt(len(fields)), fields: fields}
	for i, t := range fields {
		if t.IsRef() {
			s.refs = append(s.refs, uint32(FieldAt(i)))
		}
	}
	s.leaf = len(s.refs) == 0
	return s
}

func (l *Layout) shapeOf(header uint64) *shape {
	s := &l.shapes[header&TypeMask]
	if s.kind == bytecode.KindFunc {
		return &l.closures[header>>AuxShift]
	}
	return s
}

// Narrow reports whether a list type, or bytes, takes one byte for each element
// and not a word.
func (l *Layout) Narrow(t bytecode.TypeID) bool { return l.shapes[t].narrow }

// FieldAt returns the offset of a field. That of the one past the last is the
// object's size.
func FieldAt(i int) uint64 { return FieldsAt + 8*uint64(i) }

// GlobalAt returns the offset of a global's value.
func GlobalAt(g int) uint64 { return globalsAt + 16*uint64(g) }

// GlobalSetAt returns the offset of the word that is 1 once a global is set.
func GlobalSetAt(g int) uint64 { return GlobalAt(g) + 8 }

// StrAt returns the offset of the word that caches a str constant, or is 0.
func (l *Layout) StrAt(i int) uint64 { return l.strsAt + 8*uint64(i) }

// Header returns the header for an object of type t.
func Header(t bytecode.TypeID, aux uint64) uint64 { return uint64(t) | aux<<AuxShift }
