package translate

import (
	"github.com/godwit-vm/godwit/internal/vm/bytecode"
	"github.com/godwit-vm/godwit/vm/internal/heap"
	"github.com/godwit-vm/godwit/vm/internal/native/internal/ssa"
)

// arrayAt checks each index as a list's is checked, so that a loop can check its whole range ahead.
func (t *translator) arrayAt(array *ssa.Value, indexes []*ssa.Value) *ssa.Value {
	of := t.argType(0)
	field := func(i int) *ssa.Value {
		return t.load(array, heap.FieldAt(i), t.Types.At(of).Elems[i], t.fieldAlias(of, i))
	}
	var lengths, strides []*ssa.Value
	switch len(indexes) {
	case 1:
		lengths, strides = []*ssa.Value{field(bytecode.ArrayLength)}, []*ssa.Value{field(bytecode.ArrayLastStride)}
	case 2:
		lengths = []*ssa.Value{field(bytecode.ArrayRows), field(bytecode.ArrayColumns)}
		strides = []*ssa.Value{field(bytecode.ArrayRowStride), field(bytecode.ArrayLastStride)}
	default:
		ints := t.Types.At(of).Elems[bytecode.ArrayShape]
		lengths = list{t, ints, field(bytecode.ArrayShape)}.exactly(len(indexes))
		strides = list{t, ints, field(bytecode.ArrayStrides)}.exactly(len(indexes))
	}
	// Elements nearly always follow one another along the last axis, and then it needs no product.
	if bet, usual := t.usual(); usual {
		last, width := len(strides)-1, t.Int(int64(heap.ElementOf(t.Types, t.Types.At(of)).Width()))
		t.Guard(is(ssa.Eq, strides[last], width), t.before(), bet)
		strides[last] = width
	}
	position := field(bytecode.ArrayOffset)
	for axis, i := range indexes {
		position = t.Op(ssa.Add, position, t.Op(ssa.Mul, t.check(ssa.ULt, i, lengths[axis]), strides[axis]))
	}
	return position
}

// exactly returns the elements of a list that must have n.
func (l list) exactly(n int) []*ssa.Value {
	length := l.get(heap.ListLen)
	l.check(ssa.Eq, length, l.Int(int64(n)))
	elems := make([]*ssa.Value, n)
	for i := range elems {
		elems[i] = l.elem(l.check(ssa.ULt, l.Int(int64(i)), length))
	}
	return elems
}
