package vm

import (
	"fmt"
	"math"
	"slices"
	"strings"
	"unicode/utf8"
	"unsafe"

	"github.com/godwit-vm/godwit/internal/vm/bytecode"
	"github.com/godwit-vm/godwit/vm/internal/heap"
)

// A Value is one of a task's values, good until the task runs on. The zero
// Value is nil, and == tells whether two are the same object. A method that does not suit the value's type panics.
type Value struct {
	task *Task
	word uint64
	typ  bytecode.TypeID // its own: never any or T?
	age  uint32
}

func (t *Task) value(v heap.Value) Value {
	v = t.heap.Dynamic(v)
	return Value{task: t, word: v.Word, typ: v.Type, age: t.collections}
}

// IntValue returns an int, for any task.
func IntValue(n int64) Value { return Value{typ: bytecode.Int, word: uint64(n)} }

// FloatValue returns a float, for any task.
func FloatValue(x float64) Value { return Value{typ: bytecode.Float, word: math.Float64bits(x)} }

// BoolValue returns a bool, for any task.
func BoolValue(b bool) Value { return Value{typ: bytecode.Bool, word: boolWord(b)} }

// convert returns the word that stands for v in a place of some type.
func (t *Task) convert(v Value, to bytecode.TypeID) uint64 {
	types := t.prog.code.Types
	if v.typ.IsRef() && (v.task != t || v.age != t.collections) {
		panic("the value is stale, or another task's")
	}
	switch {
	case v.typ == to:
		return v.word
	case to == bytecode.Any, types.Nullable(to) && (v.IsNil() || types.Required(to) == v.typ):
		return t.box(heap.Value{Type: v.typ, Word: v.word})
	}
	panic(fmt.Sprintf("a value of type %s is given where %s is due", t.typeName(v.typ), t.typeName(to)))
}

// expect panics unless the value is still good, and ok.
func (v Value) expect(ok bool, what string) {
	if !ok || v.typ.IsRef() && v.age != v.task.collections {
		panic("the value is stale, or is not " + what)
	}
}

// Type returns the value's own type. That of nil is [bytecode.Void].
func (v Value) Type() bytecode.TypeID { return v.typ }

// IsNil reports whether the value is nil.
func (v Value) IsNil() bool { return v.typ == bytecode.Void }

// Int returns an int.
func (v Value) Int() int64 {
	v.expect(v.typ == bytecode.Int, "an int")
	return int64(v.word)
}

// Float returns a float.
func (v Value) Float() float64 {
	v.expect(v.typ == bytecode.Float, "a float")
	return math.Float64frombits(v.word)
}

// Bool returns a bool.
func (v Value) Bool() bool {
	v.expect(v.typ == bytecode.Bool, "a bool")
	return v.word != 0
}

// Str returns a copy of a str.
func (v Value) Str() string { return strings.Clone(v.View()) }

// View returns a str or bytes without a copy. It must not be kept after the
// task runs on.
func (v Value) View() string {
	v.expect(v.typ == bytecode.Str || v.typ == bytecode.Bytes, "a str or bytes")
	if v.typ == bytecode.Bytes {
		return viewOf(v.task.heap.Bytes(v.word))
	}
	return v.task.heap.Str(v.word)
}

// Slice returns the bytes from..to of a str, which it shares.
func (v Value) Slice(from, to int) Value {
	v.expect(v.typ == bytecode.Str, "a str")
	text := v.task.heap.Str(v.word)
	if part := text[from:to]; part != "" && (!utf8.RuneStart(part[0]) || to < len(text) && !utf8.RuneStart(text[to])) {
		panic("the slice cuts through a character")
	}
	v.word = v.task.heap.Substr(v.word, uint64(from), uint64(to))
	return v
}

func (v Value) kind() bytecode.Kind {
	if !v.typ.IsRef() {
		return bytecode.Kind(v.typ)
	}
	return v.task.prog.code.Types.Kind(v.typ)
}

// elems returns the types within a value of one of some kinds.
func (v Value) elems(what string, kinds ...bytecode.Kind) []bytecode.TypeID {
	v.expect(slices.Contains(kinds, v.kind()), what)
	return v.task.prog.code.Types.At(v.typ).Elems
}

func (v Value) elemType() bytecode.TypeID {
	v.expect(v.typ.IsRef(), "a list")
	of := v.task.prog.code.Types.At(v.typ)
	v.expect(of.Kind == bytecode.KindList, "a list")
	return of.Elems[0]
}

// Field returns a field of a record or tuple.
func (v Value) Field(i int) Value {
	of := v.elems("a record or tuple", bytecode.KindRecord, bytecode.KindTuple)[i]
	return v.task.value(heap.Value{Type: of, Word: v.task.heap.Field(v.word, i)})
}

// Capture returns a variable that a closure has captured.
func (v Value) Capture(i int) Value {
	code := v.task.prog.code
	return v.task.content(v.task.heap.Field(v.word, i), code.Captures(code.Funcs[v.Func()])[i])
}

// SetField changes a field of a record.
func (v Value) SetField(i int, field Value) {
	word := v.task.convert(field, v.elems("a record", bytecode.KindRecord)[i])
	v.task.heap.Store(v.word+heap.FieldAt(i), word)
}

// Put sets a key of a map.
func (v Value) Put(key, value Value) {
	of := v.elems("a map", bytecode.KindMap)
	v.task.heap.Put(v.word, v.task.convert(key, of[0]), v.task.convert(value, of[1]))
}

// Entries loops over the keys and values of a map, in order.
func (v Value) Entries(yield func(key, value Value) bool) {
	of, h := v.elems("a map", bytecode.KindMap), v.task.heap
	for entry := range h.Entries(v.word) {
		key, value := heap.Value{Type: of[0], Word: h.Load(entry + heap.EntryKey)}, heap.Value{Type: of[1], Word: h.Load(entry + heap.EntryValue)}
		if !yield(v.task.value(key), v.task.value(value)) {
			return
		}
		v.expect(true, "a map")
	}
}

// Len returns the length of a list or map.
func (v Value) Len() int {
	v.elems("a list or map", bytecode.KindList, bytecode.KindMap)
	return int(v.task.heap.Len(v.word))
}

// Index returns an element of a list.
func (v Value) Index(i int) Value {
	of := v.elemType()
	if uint64(i) >= v.task.heap.Len(v.word) {
		panic("the index is out of range")
	}
	return v.task.value(heap.Value{Type: of, Word: v.task.heap.Elem(v.word, uint64(i))})
}

// Views yields the elements of a list of strs as View gives them. It is much quicker than Index.
func (v Value) Views(yield func(i int, text string) bool) {
	v.expect(v.elemType() == bytecode.Str, "a list of strs")
	h := v.task.heap
	for i := range h.Len(v.word) {
		if !yield(int(i), h.Str(h.Load(h.Load(v.word+heap.ListData)+8*i))) {
			return
		}
	}
}

// Push adds an element to a list.
func (v Value) Push(elem Value) {
	h, of := v.task.heap, v.elemType()
	word := v.task.convert(elem, of)
	if of == bytecode.Bool {
		h.Insert(v.word, h.Len(v.word), word)
	} else {
		h.PushWord(v.word, word)
	}
}

// String spells the value as a literal.
func (v Value) String() string {
	if !v.typ.IsRef() {
		return string(heap.AppendSimpleLiteral(nil, heap.Value{Type: v.typ, Word: v.word}))
	}
	v.expect(true, "of this task")
	return v.task.literal(heap.Value{Type: v.typ, Word: v.word}, v.task.heap.Limit)
}

func viewOf(data []byte) string { return unsafe.String(unsafe.SliceData(data), len(data)) }
