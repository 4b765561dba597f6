package vm

import (
	"github.com/godwit-vm/godwit/internal/strided"
	"github.com/godwit-vm/godwit/internal/vm/bytecode"
	"github.com/godwit-vm/godwit/vm/internal/heap"
)

// This file shows Go functions the library's arrays and complex numbers.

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
