package heap

import (
	"encoding/binary"
	"errors"
	"fmt"
	"slices"
	"unicode/utf8"

	"github.com/godwit-vm/godwit/internal/vm/bytecode"
)

// A Decoder reads what an [Encoder] wrote, trusting none of it: each value is
// built to the type that its place demands. After an error it gives zeros.
type Decoder struct {
	// Tables are those of the Encoder, or nil if it made none. They are taken from the front.
	Tables []*Table

	h       *Heap
	in      []byte
	err     error
	objects []Ref // by number
	owed    uint64
	maps    []Ref
	cursors []Ref
}

var (
	errShort       = errors.New("it ends too soon")
	errNoSuchValue = errors.New("it names a type that no value has")
)

// NewDecoder returns a decoder that builds values in h.
func (h *Heap) NewDecoder(in []byte) *Decoder { return &Decoder{h: h, in: in} }

// Fail records an error, unless there is one already.
func (d *Decoder) Fail(err error) {
	if d.err == nil {
		d.err, d.in = err, nil
	}
}

// Failed reports whether there has been an error.
func (d *Decoder) Failed() bool { return d.err != nil }

// Uint reads a count or an index.
func (d *Decoder) Uint() uint64 {
	n, size := binary.Uvarint(d.in)
	if size <= 0 {
		d.Fail(errShort)
		return 0
	}
	d.in = d.in[size:]
	return n
}

// Index reads a number that must be below n.
func (d *Decoder) Index(n int, what string) int {
	i := d.Uint()
	if i >= uint64(n) {
		d.Fail(fmt.Errorf("%s %d is out of range", what, i))
		return 0
	}
	return int(i)
}

// Take reads n bytes.
func (d *Decoder) Take(n uint64) []byte {
	if n > uint64(len(d.in)) {
		d.Fail(errShort)
		return nil
	}
	taken := d.in[:n]
	d.in = d.in[n:]
	return taken
}

// Value reads a value of a static type.
func (d *Decoder) Value(t bytecode.TypeID) uint64 {
	if t == bytecode.Float {
		if b := d.Take(8); b != nil {
			return binary.LittleEndian.Uint64(b)
		}
		return 0
	}
	n, types := d.Uint(), d.h.Program.Types
	switch {
	case !t.IsRef():
		if t == bytecode.Bool && n&^2 != 0 {
			d.Fail(errors.New("a bool is neither true nor false"))
		}
		return n>>1 ^ -(n & 1)
	case n == tagNew:
		return d.object(t)
	case n == tagNil && types.Nullable(t):
		return 0
	case n >= tagOld && n-tagOld < uint64(len(d.objects)):
		r := d.objects[n-tagOld]
		if own := d.h.TypeOf(r); own == types.Required(t) || t == bytecode.Any && types.IsValue(own) {
			return r
		}
	}
	if d.err == nil {
		d.Fail(fmt.Errorf("a reference is not of type %s", types.Name(t)))
	}
	return 0
}

// Typed reads a value after its type.
func (d *Decoder) Typed() Value {
	types := d.h.Program.Types
	t := bytecode.TypeID(d.Index(types.Len(), "type"))
	if t.IsRef() && !types.IsValue(t) {
		d.Fail(errNoSuchValue)
	}
	return Value{t, d.Value(t)}
}

// promise checks that n more values can still come, each taking a byte at
// least, so that a few bytes cannot claim much memory.
func (d *Decoder) promise(n uint64) uint64 {
	if left := uint64(len(d.in)); n > left || d.owed+n > left {
		d.Fail(errShort)
		return 0
	}
	d.owed += n
	return n
}

func (d *Decoder) object(static bytecode.TypeID) Ref {
	h, types := d.h, d.h.Program.Types
	t := types.Required(static)
	if t == bytecode.Any {
		if t = bytecode.TypeID(d.Index(types.Len(), "type")); types.Nullable(t) || !types.IsValue(t) {
			d.Fail(errNoSuchValue)
			return 0
		}
	}
	var r Ref
	s := &h.shapes[t]
	switch s.kind {
	case bytecode.KindStr, bytecode.KindList, bytecode.KindBytes:
		length := d.Uint()
		if size := tableBytes(s, length); size > 0 && d.Tables != nil {
			r = d.table(t, length, size)
			d.objects = append(d.objects, r)
			return r
		}
		if s.kind == bytecode.KindStr {
			r, _ = h.newStr(d.promise(length))
		} else {
			r = h.NewList(t, d.promise(length))
		}
	case bytecode.KindMap:
		r = h.NewMap(t)
		if n := d.promise(d.Uint()); n > 0 {
			h.rebuild(r, n)
			h.Store(r+MapLen, n)
			d.maps = append(d.maps, r)
		}
	default:
		aux := 0
		if s.kind == bytecode.KindFunc {
			aux = d.Index(len(h.closures), "function")
			if s = &h.closures[aux]; h.Program.Funcs[aux].Type != t {
				d.Fail(errors.New("a closure's function has another type"))
			}
		}
		d.promise(uint64(len(s.fields)))
		r = h.alloc(s.size)
		h.Store(r, Header(t, uint64(aux)))
	}
	if n := len(d.objects); n == cap(d.objects) { // append alone grows a long slice by too little
		d.objects = slices.Grow(d.objects, max(n, 8))
	}
	d.objects = append(d.objects, r)
	if s.leaf {
		d.body(r, s)
	}
	return r
}

func (d *Decoder) body(r Ref, s *shape) {
	h := d.h
	read := func(at uint64, t bytecode.TypeID) {
		word := d.Value(t) // this may move the heap
		h.Store(at, word)
	}
	switch s.kind {
	case bytecode.KindStr:
		d.owed -= h.Aux(r)
		text := d.Take(h.Aux(r))
		if copy(h.mem[r+StrSize:], text); !utf8.Valid(text) {
			d.Fail(errors.New("a str is not UTF-8"))
		}
	case bytecode.KindBytes:
		d.owed -= h.Len(r)
		copy(h.Bytes(r), d.Take(h.Len(r)))
	case bytecode.KindList:
		if d.numbers(r, s.fields[0]) {
			break
		}
		for i := range h.Len(r) {
			d.owed--
			h.SetElem(r, i, d.Value(s.fields[0]))
		}
	case bytecode.KindMap:
		for i := range h.Len(r) {
			d.owed--
			read(h.Load(r+MapEntries)+i*EntrySize+EntryKey, s.fields[0])
			read(h.Load(r+MapEntries)+i*EntrySize+EntryValue, s.fields[1])
		}
	default:
		for i, t := range s.fields {
			d.owed--
			read(r+FieldAt(i), t)
		}
		if s.kind == bytecode.KindCursor {
			h.Store(r+CursorPos, d.Uint())
			d.cursors = append(d.cursors, r)
		}
	}
}

// Finish reads the objects that are still owed. If it returns nil, every value
// read is sound; if not, the heap must not be used.
func (d *Decoder) Finish() error {
	for i := 0; i < len(d.objects) && d.err == nil; i++ {
		if s := d.h.shapeOf(d.h.Load(d.objects[i])); !s.leaf {
			d.body(d.objects[i], s)
		}
	}
	if len(d.in)+len(d.Tables) > 0 {
		d.Fail(errors.New("it goes on after its end"))
	}
	// Only now are all keys whole, and can be hashed.
	for _, m := range d.maps {
		if d.err == nil {
			d.index(m)
		}
	}
	for _, cursor := range d.cursors {
		if d.err == nil {
			d.place(cursor)
		}
	}
	return d.err
}

func (d *Decoder) index(m Ref) {
	h := d.h
	n, entries := h.Len(m), h.Load(m+MapEntries)
	h.Store(m+MapLen, 0)
	for entry := entries; entry < entries+n*EntrySize; entry += EntrySize {
		h.Put(m, h.Load(entry+EntryKey), h.Load(entry+EntryValue))
	}
	if h.Len(m) != n {
		d.Fail(errors.New("a map has a key twice"))
	}
}

func (d *Decoder) place(cursor Ref) {
	h := d.h
	pos := h.Load(cursor + CursorPos)
	if pos > 1+h.Len(h.Load(cursor+CursorMap)) {
		d.Fail(errors.New("a loop stands past the end of its map"))
	}
	h.placeCursor(cursor, pos)
}
