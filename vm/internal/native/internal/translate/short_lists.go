package translate

import (
	"github.com/godwit-vm/godwit/vm/internal/heap"
	"github.com/godwit-vm/godwit/vm/internal/native/internal/ssa"
)

// shortList is the longest list that native code makes by itself. Beyond it, a call of Go costs less than the copying does.
const shortList = 48

func (l list) reserve(extra *ssa.Value, all []ssa.Alias) {
	if l.width() != 8 {
		l.helper(all...)
		return
	}
	other := &ssa.Join{}
	l.JumpIf(is(ssa.UGe, l.With(ssa.Add, extra, -1), l.Int(shortList)), other)
	l.JumpIf(l.isZero(l.get(heap.ListCap)).Not(), other)
	l.newBlock(extra)
	done := &ssa.Join{}
	l.Jump(done)
	l.Place(other, 0)
	l.helper(all...)
	l.Jump(done)
	l.Place(done, 0)
}

func (l list) slice(lo, hi *ssa.Value) *ssa.Value {
	if l.width() != 8 {
		return l.helper()
	}
	l.check(ssa.Ge, l.Op(ssa.Or, lo, hi), l.Int(0))
	to := l.least(hi, l.get(heap.ListLen))
	from := l.least(lo, to)
	n, long := l.Op(ssa.Sub, to, from), &ssa.Join{}
	l.JumpIf(is(ssa.UGt, n, l.Int(shortList)), long)
	return l.orHelper(l.build(n, func(i *ssa.Value) *ssa.Value { return l.elemHere(l.Op(ssa.Add, from, i)) }), long)
}

func (l list) repeated(count *ssa.Value) *ssa.Value {
	other := &ssa.Join{}
	l.JumpIf(is(ssa.UGt, count, l.Int(shortList)), other)
	l.JumpIf(is(ssa.Ne, l.get(heap.ListLen), l.Int(1)), other)
	only := l.elemHere(l.Int(0))
	return l.orHelper(l.build(count, func(*ssa.Value) *ssa.Value { return only }), other)
}

// elemHere is elem for an index that only the branches before it make valid.
func (l list) elemHere(i *ssa.Value) *ssa.Value {
	v := l.elem(i)
	v.Pinned = true
	return v
}

// build makes a list of l's type with n elements.
func (l list) build(n *ssa.Value, element func(i *ssa.Value) *ssa.Value) *ssa.Value {
	size := l.With(ssa.Shl, n, 3)
	if l.width() == 1 {
		size = l.With(ssa.And, l.With(ssa.Add, n, 7), -8)
	}
	made := l.alloc(l.With(ssa.Add, size, heap.ListSize), l.Bits(heap.Header(l.of, 0), false))
	data := l.With(ssa.Add, made, heap.ListSize)
	l.fill(made, heap.ListLen, n, part(l.of, heap.ListLen))
	l.fill(made, heap.ListData, data, part(l.of, heap.ListData))
	l.fill(made, heap.ListCap, n, part(l.of, heap.ListCap))

	l.each(n, func(i *ssa.Value, _ []*ssa.Value) []*ssa.Value {
		value := element(i)
		store := l.indexed(ssa.Store, data, i, l.width(), l.elems())
		store.Args, store.Fresh = append(store.Args, value), true
		return nil
	})
	return made
}
