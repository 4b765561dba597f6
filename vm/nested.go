package vm

import (
	"github.com/godwit-vm/godwit/internal/vm/bytecode"
	"github.com/godwit-vm/godwit/internal/vm/strided"
)

// A Nested is an array or a complex number as the lists within lists by which JSON and the tools show it.
// There a complex number is the list of its two parts.
type Nested struct{ array strided.Array }

// Nested returns the view of a value whose Numeric is set. It is good for as long as that of [Value.Array].
func (v Value) Nested() Nested {
	if v.Numeric() == bytecode.Complex {
		return Nested{strided.Of(v.Complex()).Parts()}
	}
	return Nested{v.Array().Parts()}
}

// IsList is false for a number or a bool.
func (n Nested) IsList() bool { return len(n.array.Shape) > 0 }

// Len returns the length of a list.
func (n Nested) Len() int { return n.array.Shape[0] }

// Index returns an element of a list.
func (n Nested) Index(i int) Nested { return Nested{n.array.Row(i)} }

// Value returns what is not a list.
func (n Nested) Value() Value {
	switch n.array.Element {
	case strided.Bool:
		return BoolValue(n.array.Bool())
	case strided.Int:
		return IntValue(n.array.Int())
	}
	return FloatValue(n.array.Float())
}
