package heap

import (
	"bytes"
	"cmp"
	"errors"
	"runtime"
	"slices"
	"unicode/utf8"

	"github.com/godwit-vm/godwit/internal/vm/bytecode"
	"github.com/godwit-vm/godwit/vm/internal/pages"
)

// This file lets a task give its children a large str, bytes or list of numbers without a copy. Where the system
// can, all the heaps map the same pages, and one that writes to a page gets its own. No program can tell.

const (
	// TableUnit divides a table's size, and its offset in every heap. So the images of those heaps have the same blocks.
	TableUnit = pages.Size
	tableFrom = 4 << 20
	// tablePiece is how much is there twice while memory changes places.
	tablePiece = 4 << 20
)

// A Table is the whole units among an object's bytes, as they once were. It never changes.
type Table struct {
	// Memo is for whoever carries the table between tasks.
	Memo any

	data   []byte
	shared *pages.Shared // Nil if data is Go's.
}

// NewTable returns one of a size that TableUnit divides, whose bytes fill must write.
func NewTable(size int, fill func([]byte) error) (*Table, error) {
	t := emptyTable(size)
	return t, fill(t.data)
}

func emptyTable(size int) *Table {
	if shared := pages.NewShared(size); shared != nil {
		return &Table{data: shared.Bytes, shared: shared}
	}
	return &Table{data: make([]byte, size)}
}

// PlainTable returns one that is only ever copied from.
func PlainTable(data []byte) *Table { return &Table{data: data} }

// Bytes returns the table's, which last as long as it does.
func (t *Table) Bytes() []byte { return t.data }

// A sharing is a table that has been mapped into a heap. The task may have written there since.
type sharing struct {
	at    uint64
	table *Table
}

func (s sharing) end() uint64 { return s.at + uint64(len(s.table.data)) }

// sharings returns the heap's, which are in order and do not overlap.
func (h *Heap) sharings() []sharing {
	if h.mapped == nil {
		return nil
	}
	return h.mapped.sharings
}

func (h *Heap) sharedBytes() (n uint64) {
	for _, s := range h.sharings() {
		n += s.end() - s.at
	}
	return n
}

func (t *Table) mapOver(mem []byte, offset int) {
	if t.shared.MapOver(mem, offset) != nil {
		panic(Exhausted{Wanted: uint64(len(mem)), System: true})
	}
}

func (h *Heap) noteSharing(added sharing) {
	m := h.mapped
	m.pieced = true
	m.sharings = slices.DeleteFunc(m.sharings, func(s sharing) bool { return s.at < added.end() && added.at < s.end() })
	m.sharings = append(m.sharings, added)
	slices.SortFunc(m.sharings, func(a, b sharing) int { return cmp.Compare(a.at, b.at) })
}

// tableOf returns whole units of the heap as a table, which then stands in their place.
func (h *Heap) tableOf(at, size uint64) *Table {
	mem := h.bytes(at, size)
	for _, s := range h.sharings() {
		if s.at == at && bytes.Equal(mem, s.table.data) {
			return s.table
		}
	}
	t := emptyTable(len(mem))
	if t.shared == nil {
		copy(t.data, mem)
		return t
	}
	h.noteSharing(sharing{at, t})
	for from := 0; from < len(mem); from += tablePiece {
		part := mem[from:min(from+tablePiece, len(mem))]
		copy(t.data[from:], part)
		t.mapOver(part, from)
	}
	return t
}

// place gives whole units of the heap a table's bytes.
func (h *Heap) place(at uint64, t *Table) {
	mem := h.bytes(at, uint64(len(t.data)))
	if t.shared == nil {
		copy(mem, t.data)
		return
	}
	h.noteSharing(sharing{at, t})
	t.mapOver(mem, 0)
}

// copySharing copies the bytes in use to new memory, and maps there what is still as its table has it.
func (h *Heap) copySharing(mem []byte, used uint64) {
	for _, s := range h.sharings() { // This may fail, so it comes before the old memory is touched.
		s.table.mapOver(mem[s.at:s.end()], 0)
	}
	done := uint64(0)
	for _, s := range h.sharings() {
		h.carryOver(mem, done, s.at)
		for at := s.at; at < s.end(); at += TableUnit {
			if unit := h.bytes(at, TableUnit); !bytes.Equal(unit, s.table.data[at-s.at:][:TableUnit]) {
				copy(mem[at:], unit)
			}
		}
		runtime.KeepAlive(s.table)
		done = s.end()
	}
	h.carryOver(mem, done, used)
}

// carryOver copies bytes to new memory. A heap that could have been resized in place but for its
// tables must not be there twice, so its old pages go as they are copied. It then cannot yield.
func (h *Heap) carryOver(mem []byte, from, to uint64) {
	if h.mapped == nil || !h.mapped.pieced || h.Lent {
		h.CopyBytes(mem[from:], h.mem[from:to])
		return
	}
	for ; from < to; from += tablePiece {
		piece := h.mem[from:min(from+tablePiece, to)]
		copy(mem[from:], piece)
		pages.Discard(piece)
	}
}

// endSharingFrom lets go of the tables that reach past an offset, since other objects have taken their place.
func (h *Heap) endSharingFrom(offset uint64) {
	first := slices.IndexFunc(h.sharings(), func(s sharing) bool { return s.end() > offset })
	if first >= 0 {
		h.mapped.sharings = slices.Delete(h.mapped.sharings, first, len(h.mapped.sharings))
		h.tryResize(h.end) // The old mapping holds their memory.
	}
}

// tableBytes returns the size of the content of an object of that length, or 0 if it is not one for a table.
func tableBytes(s *shape, length uint64) uint64 {
	size := min(length, maxLen)
	switch {
	case s.kind == bytecode.KindStr || s.kind == bytecode.KindBytes:
	case s.kind == bytecode.KindList && (s.fields[0] == bytecode.Int || s.fields[0] == bytecode.Float):
		size *= 8
	default:
		return 0
	}
	if size < tableFrom {
		return 0
	}
	return size
}

// table writes an object's content but for its whole units, if it is one for a table, and reports whether it is.
func (e *Encoder) table(r Ref, header uint64, s *shape) bool {
	h := e.met.h
	var length, at uint64
	switch s.kind {
	case bytecode.KindStr:
		length, at = header>>AuxShift, h.Load(r+StrData)
	case bytecode.KindList, bytecode.KindBytes:
		length, at = h.Len(r), h.Load(r+ListData)
	}
	size := tableBytes(s, length)
	if size == 0 {
		return false
	}
	head := -at % TableUnit
	tail := (size - head) % TableUnit
	e.Uint(head)
	e.Out = append(e.Out, h.bytes(at, head)...)
	e.Out = append(e.Out, h.bytes(at+size-tail, tail)...)
	e.Tables = append(e.Tables, h.tableOf(at+head, size-head-tail))
	return true
}

// table reads an object whose content has that size, and takes the next of the decoder's tables.
func (d *Decoder) table(t bytecode.TypeID, length, size uint64) Ref {
	h := d.h
	head := d.Take(uint64(d.Index(TableUnit, "offset")))
	inside := size - uint64(len(head))
	tail := d.Take(inside % TableUnit)
	aligned := size == length || len(head)%8 == 0
	if d.Failed() || !aligned || len(d.Tables) == 0 || uint64(len(d.Tables[0].data)) != inside-uint64(len(tail)) {
		d.Fail(errors.New("an object does not match its table"))
		return 0
	}
	r := h.alloc(h.shapes[t].size)
	gap := -(h.Used() + uint64(len(head))) % TableUnit
	data := h.alloc(wholeWords(gap+size)) + gap
	h.place(data+uint64(len(head)), d.Tables[0])
	d.Tables = d.Tables[1:]
	copy(h.mem[data:], head)
	copy(h.mem[data+size-uint64(len(tail)):], tail)
	if h.shapes[t].kind != bytecode.KindStr {
		h.Store(r, Header(t, 0))
		h.Store(r+ListLen, length)
		h.Store(r+ListData, data)
		h.Store(r+ListCap, length)
		return r
	}
	h.Store(r, Header(t, length))
	h.Store(r+StrData, data)
	if !utf8.Valid(h.bytes(data, size)) {
		d.Fail(errors.New("a str is not UTF-8"))
	}
	return r
}
