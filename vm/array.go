package vm

import (
	"strconv"
	"strings"

	"github.com/godwit-vm/godwit/internal/vm/bytecode"
	"github.com/godwit-vm/godwit/internal/vm/strided"
	"github.com/godwit-vm/godwit/vm/internal/heap"
)

// This file finds elements, and shows Go functions the library's arrays and complex numbers.

// Numeric says whether the value is an array or a complex number.
func (v Value) Numeric() bytecode.Numeric {
	if !v.typ.IsRef() {
		return bytecode.NotNumeric
	}
	return v.task.prog.code.Types.At(v.typ).Numeric
}

// IsArray reports whether the value is an array.
func (v Value) IsArray() bool { return v.Numeric() >= bytecode.RealArray }

// Complex returns a complex number.
func (v Value) Complex() complex128 {
	v.expect(v.Numeric() == bytecode.Complex, "a complex number")
	return complex(v.Field(0).Float(), v.Field(1).Float())
}

// Array returns a view of an array's memory. Within a call it can be read until the call
// ends, but written only until the next value is made.
func (v Value) Array() strided.Array {
	v.expect(v.IsArray(), "an array")
	a, sound := v.task.heap.Array(v.word)
	v.expect(sound, "an array whose elements lie within its data")
	return a
}

// arrayAt returns the position of an element in its array's data. Like native code, it goes by the fields that repeat the shape.
func (t *Task) arrayAt(array heap.Ref, indexes []uint64) uint64 {
	h := t.heap
	field := func(i int) uint64 { return h.Field(array, i) }
	switch offset, i := field(bytecode.ArrayOffset), indexes[0]; {
	case len(indexes) == 1 && i < field(bytecode.ArrayLength):
		return offset + i*field(bytecode.ArrayLastStride)
	case len(indexes) == 2 && i < field(bytecode.ArrayRows) && indexes[1] < field(bytecode.ArrayColumns):
		return offset + i*field(bytecode.ArrayRowStride) + indexes[1]*field(bytecode.ArrayLastStride)
	}
	shape, strides, position := field(bytecode.ArrayShape), field(bytecode.ArrayStrides), field(bytecode.ArrayOffset)
	if len(indexes) <= 2 || h.Len(shape) != uint64(len(indexes)) || h.Len(strides) != h.Len(shape) {
		return t.noSuchElement(array, indexes)
	}
	for axis, i := range indexes {
		if i >= h.Elem(shape, uint64(axis)) {
			return t.noSuchElement(array, indexes)
		}
		position += i * h.Elem(strides, uint64(axis))
	}
	return position
}

func (t *Task) noSuchElement(array heap.Ref, indexes []uint64) uint64 {
	a, _ := t.heap.Array(array) // Only its shape is used.
	shape, written := strided.Spell(a.Shape), make([]string, len(indexes))
	isNegative := false
	for axis, word := range indexes {
		written[axis] = strconv.FormatInt(int64(word), 10)
		isNegative = isNegative || axis < len(a.Shape) && int64(word) < 0 && int64(word) >= -int64(a.Shape[axis])
	}
	index := strings.Join(written, ", ")
	switch missing := len(a.Shape) - len(indexes); {
	case missing > 0:
		return t.throw("index", "an element of an array of the shape %s takes %d indexes\nhint: for all that is at [%s], write a[%[3]s%s]",
			shape, len(a.Shape), index, strings.Repeat(", :", missing))
	case missing < 0:
		return t.throw("index", "these are too many indexes for an array of the shape %s", shape)
	case isNegative:
		return t.throw("index", "the index [%s] is negative; write the minus out to count from the end", index)
	}
	return t.throw("index", "the index [%s] is outside an array of the shape %s", index, shape)
}

// MakeRoom lets a call make a large value without the heap being copied, which it otherwise is if it must
// grow while views of it are out. If it reports true, every view that the call has taken is void.
func (c *Call) MakeRoom(bytes int64) (moved bool) { return c.task.heap.MakeRoom(uint64(bytes)) }

// ElementOf returns the type of the elements of an array type.
func (c *Call) ElementOf(t bytecode.TypeID) strided.Element {
	if !c.Types().At(t).IsArray() {
		panic(c.task.typeName(t) + " is not an array")
	}
	return heap.ElementOf(c.Types(), c.Types().At(t))
}

// NewArray makes an array of an array type. The caller must write every element through the view, as for [Value.Array].
func (c *Call) NewArray(t bytecode.TypeID, shape []int) (Value, strided.Array) {
	c.ElementOf(t)
	if !strided.IsShape(shape) {
		panic("an array cannot have the shape " + strided.Spell(shape))
	}
	r, a := c.task.heap.NewArray(t, shape)
	return c.task.value(heap.Value{Type: t, Word: r}), a
}
