package heap

import (
	"cmp"
	"math"
	"strings"
	"unsafe"

	"github.com/godwit-vm/godwit/internal/vm/bytecode"
)

// Unordered is what Compare gives when a NaN decides.
const Unordered = 2

// Compare orders two values of an ordered type: -1, 0, 1 or Unordered. Such a
// type holds no any, so the recursion is only as deep as the type.
func (h *Heap) Compare(m *Meter, t bytecode.TypeID, a, b uint64) int {
	switch t {
	case bytecode.Int, bytecode.Bool:
		return cmp.Compare(int64(a), int64(b))
	case bytecode.Float:
		x, y := math.Float64frombits(a), math.Float64frombits(b)
		if math.IsNaN(x) || math.IsNaN(y) {
			return Unordered
		}
		return cmp.Compare(x, y)
	case bytecode.Str:
		return compareText(m, h.Str(a), h.Str(b))
	case bytecode.Bytes:
		return compareText(m, h.elementBytes(a), h.elementBytes(b))
	}
	s := &h.shapes[t]
	if s.kind == bytecode.KindTuple {
		for i, part := range s.fields {
			if order := h.Compare(m, part, h.Field(a, i), h.Field(b, i)); order != 0 {
				return order
			}
		}
		return 0
	}
	for i := range min(h.Len(a), h.Len(b)) {
		m.Spend(compareUnits)
		if order := h.Compare(m, s.fields[0], h.Elem(a, i), h.Elem(b, i)); order != 0 {
			return order
		}
	}
	return cmp.Compare(h.Len(a), h.Len(b))
}

// compareText is strings.Compare. It counts the whole pieces that are equal, and
// the rest only if that is equal too: texts that differ mostly do so early.
func compareText(m *Meter, a, b string) int {
	for len(a) > Piece && len(b) > Piece && a[:Piece] == b[:Piece] {
		m.SpendBytes(Piece)
		a, b = a[Piece:], b[Piece:]
	}
	order := strings.Compare(a, b)
	if order == 0 {
		m.SpendBytes(uint64(len(a)))
	}
	return order
}

// equalText is equalStrs that counts its work.
func (h *Heap) equalText(m *Meter, a, b Ref) bool {
	if n := h.Aux(a); n >= bytesPerUnit && n == h.Aux(b) {
		return compareText(m, h.Str(a), h.Str(b)) == 0
	}
	return h.equalStrs(a, b)
}

// elementBytes returns a view of a list's elements, good until the next allocation.
func (h *Heap) elementBytes(list Ref) string {
	return unsafe.String((*byte)(unsafe.Add(h.base, h.Load(list+ListData))), h.Len(list)*h.elemSize(list))
}

// A Value is a word with its static type.
type Value struct {
	Type bytecode.TypeID
	Word uint64
}

// Dynamic returns a value with its own type, in place of any or T?, and out of
// its box. The type of nil is Void.
func (h *Heap) Dynamic(v Value) Value {
	if !v.Type.IsRef() {
		return v
	}
	if v.Word == 0 {
		return Value{}
	}
	if v.Type = h.TypeOf(v.Word); !v.Type.IsRef() {
		v.Word = h.Field(v.Word, 0)
	}
	return v
}

// An equality is the work list of one ==.
type equality struct {
	*Heap
	meter *Meter
	todo  [][2]Ref
	// Values can contain themselves. Once the walk is long enough to suspect
	// that, a pair that comes up again is taken to be equal.
	taken int
	seen  map[[2]Ref]struct{}
}

// Equal is the language's == on two references.
func (h *Heap) Equal(m *Meter, a, b Ref) bool {
	if a != 0 && b != 0 && h.TypeOf(a) == bytecode.Str && h.TypeOf(b) == bytecode.Str {
		return h.equalText(m, a, b)
	}
	e := equality{Heap: h, meter: m}
	equal := e.objects(a, b)
	for equal && len(e.todo) > 0 {
		pair := e.todo[len(e.todo)-1]
		e.todo = e.todo[:len(e.todo)-1]
		if e.isNew(pair) {
			equal = e.objects(pair[0], pair[1])
		}
	}
	return equal
}

func (e *equality) isNew(pair [2]Ref) bool {
	if e.taken++; e.taken < 1000 {
		return true
	}
	if e.seen == nil {
		e.seen = map[[2]Ref]struct{}{}
	}
	e.meter.Spend(16 * compareUnits)
	_, old := e.seen[pair]
	e.seen[pair] = struct{}{}
	return !old
}

// parts compares two parts of containers, or leaves them for later if they
// could lead deeper.
func (e *equality) parts(x, y Value) bool {
	e.meter.Spend(compareUnits)
	x, y = e.Dynamic(x), e.Dynamic(y)
	switch {
	case !x.Type.IsRef() || !y.Type.IsRef():
		return equalScalars(x, y)
	case e.shapes[x.Type].leaf:
		return e.objects(x.Word, y.Word)
	}
	if len(e.todo) >= Piece {
		e.todo = growHuge(e.Heap, e.todo, 1)
	}
	e.todo = append(e.todo, [2]Ref{x.Word, y.Word})
	return true
}

func equalScalars(x, y Value) bool {
	if x.Type == bytecode.Float {
		x, y = y, x
	}
	f := math.Float64frombits(y.Word)
	switch {
	case y.Type != bytecode.Float:
		return x == y
	case x.Type == bytecode.Int:
		return float64(int64(x.Word)) == f
	}
	return x.Type == bytecode.Float && math.Float64frombits(x.Word) == f
}

func (e *equality) objects(a, b Ref) bool {
	x, y := e.Dynamic(Value{bytecode.Any, a}), e.Dynamic(Value{bytecode.Any, b})
	s, t := &e.shapes[x.Type], &e.shapes[y.Type]
	if !x.Type.IsRef() || s.kind != t.kind {
		return equalScalars(x, y)
	}
	switch s.kind {
	case bytecode.KindStr:
		return e.equalText(e.meter, a, b)
	case bytecode.KindBytes:
		return e.Len(a) == e.Len(b) && compareText(e.meter, e.elementBytes(a), e.elementBytes(b)) == 0
	case bytecode.KindTask:
		return e.equalStrs(e.Field(a, 0), e.Field(b, 0))
	case bytecode.KindFunc:
		return a == b || e.Load(a) == e.Load(b) && len(e.closures[e.Aux(a)].fields) == 0
	case bytecode.KindTuple:
		return len(s.fields) == len(t.fields) && e.fields(a, b, s.fields, t.fields)
	case bytecode.KindList:
		return e.Len(a) == e.Len(b) && e.elements(a, b, s.fields[0], t.fields[0])
	case bytecode.KindMap:
		return e.Len(a) == e.Len(b) && (e.Len(a) == 0 || s.fields[0] == t.fields[0] && e.values(a, b, s, t))
	}
	switch of := e.Program.Types.At(x.Type); {
	case x.Type != y.Type:
	case of.Wraps:
		return e.fields(a, b, s.fields[:1], s.fields)
	case of.Numeric == bytecode.Complex:
		return e.fields(a, b, s.fields, s.fields)
	case of.IsArray():
		return e.equalArrays(e.meter, a, b)
	}
	return a == b
}

func (e *equality) fields(a, b Ref, s, t []bytecode.TypeID) bool {
	for i := range s {
		if !e.parts(Value{s[i], e.Field(a, i)}, Value{t[i], e.Field(b, i)}) {
			return false
		}
	}
	return true
}

func (e *equality) elements(a, b Ref, s, t bytecode.TypeID) bool {
	if s == t && (s == bytecode.Int || s == bytecode.Bool) {
		return compareText(e.meter, e.elementBytes(a), e.elementBytes(b)) == 0
	}
	for i := range e.Len(a) {
		if !e.parts(Value{s, e.Elem(a, i)}, Value{t, e.Elem(b, i)}) {
			return false
		}
	}
	return true
}

func (e *equality) values(a, b Ref, s, t *shape) bool {
	for entry := range e.Entries(a) {
		e.meter.Spend(4*compareUnits + e.KeyUnits(b, e.Load(entry+EntryKey)))
		other := e.Find(b, e.Load(entry+EntryKey))
		if other == 0 || !e.parts(Value{s.fields[1], e.Load(entry + EntryValue)}, Value{t.fields[1], e.Load(other + EntryValue)}) {
			return false
		}
	}
	return true
}
