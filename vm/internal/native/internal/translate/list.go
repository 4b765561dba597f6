package translate

import (
	"math/bits"

	"github.com/godwit-vm/godwit/internal/vm/bytecode"
	"github.com/godwit-vm/godwit/vm/internal/heap"
	"github.com/godwit-vm/godwit/vm/internal/native/internal/ssa"
)

// A list is a list or bytes that the current instruction works on.
type list struct {
	*translator
	of  bytecode.TypeID
	ref *ssa.Value
}

func (t *translator) newList(of bytecode.TypeID) *ssa.Value {
	n := int64(len(t.args))
	if n > 16 || of == bytecode.Bytes || n > 0 && t.layout.Narrow(of) {
		return t.helper()
	}
	l := list{t, of, t.alloc(t.Int(heap.ListSize+8*n), t.Bits(heap.Header(of, 0), false))}
	t.fill(l.ref, heap.ListLen, t.Int(n), part(of, heap.ListLen))
	t.fill(l.ref, heap.ListData, t.With(ssa.Add, l.ref, heap.ListSize), part(of, heap.ListData))
	t.fill(l.ref, heap.ListCap, t.Int(n), part(of, heap.ListCap))
	for i, v := range t.args {
		t.fill(l.ref, heap.ListSize+8*uint64(i), v, l.elems())
	}
	return l.ref
}

func (l list) op(b, c *ssa.Value) *ssa.Value {
	all := wholeList(l.of)
	switch l.in.Op {
	case bytecode.Len:
		return l.get(heap.ListLen)
	case bytecode.ListGet:
		return l.elem(l.check(ssa.ULt, b, l.get(heap.ListLen)))
	case bytecode.ListSet:
		l.checkElem(c)
		l.setElem(l.check(ssa.ULt, b, l.get(heap.ListLen)), c)
	case bytecode.ListPush:
		l.checkElem(b)
		l.push(b, all)
	case bytecode.ListPop:
		last := l.With(ssa.Add, l.check(ssa.Ne, l.get(heap.ListLen), l.Int(0)), -1)
		l.set(heap.ListLen, last)
		return l.elem(last)
	case bytecode.ListClear:
		l.set(heap.ListLen, l.Int(0))
	case bytecode.ListRemove:
		if !b.IsConst(0) {
			return l.helper(all...)
		}
		n := l.get(heap.ListLen)
		first := l.elem(l.check(ssa.ULt, b, n))
		l.set(heap.ListLen, l.With(ssa.Add, n, -1))
		l.set(heap.ListData, l.With(ssa.Add, l.get(heap.ListData), int64(l.width())))
		l.set(heap.ListCap, l.With(ssa.Add, l.get(heap.ListCap), -1))
		return first
	case bytecode.ListInsert, bytecode.ListExtend:
		return l.helper(all...)
	case bytecode.ListReserve:
		l.reserve(b, all)
	case bytecode.Slice:
		return l.slice(b, c)
	case bytecode.Repeat:
		return l.repeated(b)
	default:
		return l.helper()
	}
	return nil
}

func (l list) push(value *ssa.Value, all []ssa.Alias) {
	const firstBlock = 32 // bytes
	full, grown, done, n := &ssa.Join{Cold: true}, &ssa.Join{}, &ssa.Join{}, l.get(heap.ListLen)
	if l.isYield() { // That list is made with room, and has none only the first time after it has been copied.
		l.check(ssa.Ne, n, l.get(heap.ListCap))
	} else {
		l.JumpIf(is(ssa.Eq, n, l.get(heap.ListCap)), full)
	}
	l.setElem(n, value)
	l.set(heap.ListLen, l.With(ssa.Add, n, 1))
	l.Jump(done)

	l.Place(full, 0)
	l.JumpIf(l.isZero(n).Not(), grown)
	l.newBlock(l.Int(firstBlock / int64(l.width())))
	l.set(heap.ListLen, l.Int(1))
	l.setElem(l.Int(0), value)
	l.Jump(done)

	l.Place(grown, 0)
	l.helper(all...)
	l.Jump(done)
	l.Place(done, 0)
}

// newBlock gives an empty list room for n elements, which must fill whole words.
func (l list) newBlock(n *ssa.Value) {
	size := l.With(ssa.Mul, n, int64(l.width()))
	l.set(heap.ListData, l.Emit(ssa.Value{Op: ssa.Alloc, Args: []*ssa.Value{size}, State: l.before()}))
	l.store(l.ref, 0, l.Bits(heap.Header(l.of, 0), false), part(l.of, 0))
	l.set(heap.ListCap, n)
}

// beyondMemory is more than any length or offset, since no CPU has addresses so large.
const beyondMemory = 1 << 57

func (l list) get(offset uint64) *ssa.Value {
	return below(beyondMemory, l.load(l.ref, offset, bytecode.Int, part(l.of, offset)))
}

func (l list) set(offset uint64, v *ssa.Value) { l.store(l.ref, offset, v, part(l.of, offset)) }

func (l list) elems() ssa.Alias { return part(l.of, heap.ListSize) }

func (l list) width() uint8 {
	if l.layout.Narrow(l.of) {
		return 1
	}
	return 8
}

func (l list) checkElem(v *ssa.Value) {
	if l.of == bytecode.Bytes {
		l.check(ssa.ULt, v, l.Int(256))
	}
}

func (l list) elem(i *ssa.Value) *ssa.Value {
	v := l.indexed(ssa.Load, l.get(heap.ListData), i, l.width(), l.elems())
	v.Float = l.of != bytecode.Bytes && l.Types.At(l.of).Elems[0] == bytecode.Float
	return v
}

func (l list) setElem(i, value *ssa.Value) {
	v := l.indexed(ssa.Store, l.get(heap.ListData), i, l.width(), l.elems())
	v.Args = append(v.Args, value)
}

// indexed reaches element i of a block. The block's address can be kept round
// a loop, since native code leaves before the heap moves.
func (t *translator) indexed(op ssa.Op, block, i *ssa.Value, width uint8, alias ssa.Alias) *ssa.Value {
	return t.Emit(ssa.Value{
		Op: op, Args: []*ssa.Value{t.Op(ssa.Add, t.HeapBase(), block), i},
		Width: width, Scale: uint8(bits.TrailingZeros8(width)), Alias: alias,
	})
}
