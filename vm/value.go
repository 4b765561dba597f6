package vm

import (
	"fmt"
	"math"
	"strings"
	"unicode/utf8"
	"unsafe"

	"github.com/godwit-vm/godwit/vm/bytecode"
	"github.com/godwit-vm/godwit/vm/internal/heap"
)

// A Value is one of a task's values, good until the task runs on. The zero
// Value is nil. A method that does not suit the value's type panics.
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
	if !ok || v.age != v.task.collections {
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

func (v Value) elemType() bytecode.TypeID {
	v.expect(!v.IsNil() && v.task.prog.code.Types.Kind(v.typ) == bytecode.KindList, "a list")
	return v.task.prog.code.Types.At(v.typ).Elems[0]
}

// Len returns the length of a list.
func (v Value) Len() int {
	v.elemType()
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

// Push adds an element to a list.
func (v Value) Push(elem Value) {
	word := v.task.convert(elem, v.elemType())
	v.task.heap.Insert(v.word, v.task.heap.Len(v.word), word)
}

// String spells the value as a literal.
func (v Value) String() string {
	if v.IsNil() {
		return "nil"
	}
	v.expect(true, "of this task")
	return v.task.literal(heap.Value{Type: v.typ, Word: v.word}, v.task.heap.Limit)
}

func viewOf(data []byte) string { return unsafe.String(unsafe.SliceData(data), len(data)) }
