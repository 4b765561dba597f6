package translate

import (
	"encoding/binary"

	"github.com/godwit-vm/godwit/internal/vm/bytecode"
	"github.com/godwit-vm/godwit/vm/internal/heap"
	"github.com/godwit-vm/godwit/vm/internal/native/internal/ssa"
)

// The code here reads and writes whole words at the ends of strs. The heap
// leaves room for that.

func (t *translator) strOp(s, b, c *ssa.Value) *ssa.Value {
	switch t.in.Op {
	case bytecode.Len:
		return t.strLen(s)
	case bytecode.StrByte:
		return t.strByte(s, t.check(ssa.ULt, b, t.strLen(s)))
	case bytecode.StrChar:
		// A digit for each value of the first byte's high half: the character's
		// length, or 0 inside one.
		const lengths = 0x4322_0000_1111_1111
		first := t.strByte(s, t.check(ssa.ULt, b, t.strLen(s)))
		n := t.With(ssa.And, t.Op(ssa.Ushr, t.Int(lengths), t.With(ssa.And, t.With(ssa.Ushr, first, 2), 0x3c)), 15)
		t.check(ssa.Ne, n, t.Int(0))
		return t.substr(s, b, n)
	case bytecode.Slice:
		t.check(ssa.Ge, t.Op(ssa.Or, b, c), t.Int(0))
		n := t.strLen(s)
		to := t.Select(is(ssa.ULt, c, n), c, n)
		from := t.Select(is(ssa.ULt, b, to), b, to)
		for _, at := range []*ssa.Value{from, to} {
			there := t.Select(is(ssa.Eq, at, n), t.Int(0), t.strByte(s, at))
			t.check(ssa.Ne, t.With(ssa.And, there, 0xc0), t.Int(0x80))
		}
		return t.substr(s, from, t.Op(ssa.Sub, to, from))
	case bytecode.Concat:
		return t.concat(t.args)
	case bytecode.ToStr, bytecode.Copy:
		return s
	}
	return t.helper()
}

func (t *translator) strLen(s *ssa.Value) *ssa.Value {
	if text, ok := t.strs[s]; ok {
		return t.Int(int64(len(text)))
	}
	return t.With(ssa.Ushr, t.load(s, 0, bytecode.Int, ssa.Alias{}), heap.AuxShift)
}

// shortLen is strLen for a loop over the text. It leaves a long str to the interpreter, which counts that work.
func (t *translator) shortLen(s *ssa.Value) *ssa.Value {
	n := t.strLen(s)
	t.check(ssa.ULt, n, t.Int(heap.ShortStr+1))
	return n
}

func (t *translator) strData(s *ssa.Value) *ssa.Value {
	return t.load(s, heap.StrData, bytecode.Int, ssa.Alias{})
}

func (t *translator) strByte(s, i *ssa.Value) *ssa.Value {
	return t.indexed(ssa.Load, t.strData(s), i, 1, ssa.Alias{})
}

// textWord reads eight bytes of text. Those past its end may change, and must be ignored.
func (t *translator) textWord(at *ssa.Value, offset uint64) *ssa.Value {
	return t.loadHere(at, offset, bytecode.Int, ssa.Alias{})
}

// lowBytes keeps the first n bytes of a word, where n is below 8.
func (t *translator) lowBytes(word, n *ssa.Value) *ssa.Value {
	return t.Op(ssa.And, word, t.With(ssa.Add, t.Op(ssa.Shl, t.Int(1), t.With(ssa.Shl, n, 3)), -1))
}

func (t *translator) strHeader(n *ssa.Value) *ssa.Value {
	return t.With(ssa.Add, t.With(ssa.Shl, n, heap.AuxShift), int64(bytecode.Str))
}

func (t *translator) substr(s, from, n *ssa.Value) *ssa.Value {
	part := t.alloc(t.Int(heap.StrSize), t.strHeader(n))
	t.fill(part, heap.StrData, t.Op(ssa.Add, t.strData(s), from), ssa.Alias{})
	return part
}

// concat adds a few short strs to one that is short too, or has room for them.
func (t *translator) concat(parts []*ssa.Value) *ssa.Value {
	const short = 16
	spare := part(bytecode.Str, heap.StrSpare)
	if len(parts) > 5 {
		return t.helper(spare)
	}
	first, rest := parts[0], parts[1:]
	long, other, done := &ssa.Join{}, &ssa.Join{Cold: true}, &ssa.Join{}
	total := t.strLen(first)
	for _, s := range rest {
		t.JumpIf(is(ssa.UGt, t.strLen(s), t.Int(short)), other)
		total = t.Op(ssa.Add, total, t.strLen(s))
	}
	t.JumpIf(is(ssa.UGt, t.strLen(first), t.Int(short)), long)
	joined := t.alloc(t.With(ssa.And, t.With(ssa.Add, total, heap.StrSize+7), -8), t.strHeader(total))
	data := t.With(ssa.Add, joined, heap.StrSize)
	t.fill(joined, heap.StrData, data, ssa.Alias{})
	t.copyShort(data, parts)
	t.Jump(done, joined)

	t.Place(long, 0)
	t.JumpIf(t.isZero(t.With(ssa.And, t.load(first, 0, bytecode.Int, ssa.Alias{}), heap.RoomyBit)), other)
	room := t.loadHere(first, heap.StrSpare, bytecode.Int, spare)
	t.JumpIf(is(ssa.ULt, room, t.Int(short*int64(len(rest)))), other)
	joined = t.alloc(t.Int(heap.StrSpare+8), t.With(ssa.Add, t.strHeader(total), heap.RoomyBit))
	t.fill(joined, heap.StrData, t.strData(first), ssa.Alias{})
	t.fill(joined, heap.StrSpare, t.Op(ssa.Sub, t.Op(ssa.Add, room, t.strLen(first)), total), spare)
	t.store(first, heap.StrSpare, t.Int(0), spare)
	t.copyShort(t.Op(ssa.Add, t.strData(first), t.strLen(first)), rest)
	return t.Merge(done, t.orHelper(joined, other, spare))
}

// copyShort copies two words of each str, and lets the next overwrite the excess.
func (t *translator) copyShort(to *ssa.Value, parts []*ssa.Value) {
	text := part(bytecode.Str, heap.StrData) // no load has this class, and so none is answered from these stores
	for _, s := range parts {
		for _, offset := range []uint64{0, 8} {
			if known, ok := t.strs[s]; !ok || offset < uint64(len(known)) {
				t.store(to, offset, t.textWord(t.strData(s), offset), text)
			}
		}
		to = t.Op(ssa.Add, to, t.strLen(s))
	}
}

// jumpIfStrsDiffer goes on only if two strs are equal.
func (t *translator) jumpIfStrsDiffer(a, b *ssa.Value, differ *ssa.Join, bring ...*ssa.Value) {
	if _, ok := t.strs[a]; ok {
		a, b = b, a
	}
	n := t.strLen(b)
	t.JumpIf(is(ssa.Ne, t.strLen(a), n), differ, bring...)
	if text, ok := t.strs[b]; ok && len(text) < 8 {
		var word [8]byte
		copy(word[:], text)
		t.JumpIf(is(ssa.Ne, t.lowBytes(t.textWord(t.strData(a), 0), n), t.Bits(binary.LittleEndian.Uint64(word[:]), false)), differ, bring...)
		return
	}
	loop, tail := t.BeginLoop(nil, t.strData(a), t.strData(b), t.shortLen(b)), &ssa.Join{}
	x, y, left := loop.Phis[0], loop.Phis[1], loop.Phis[2]
	change := t.Op(ssa.Xor, t.textWord(x, 0), t.textWord(y, 0))
	t.JumpIf(is(ssa.ULt, left, t.Int(8)), tail)
	t.JumpIf(t.isZero(change).Not(), differ, bring...)
	t.Repeat(loop, t.With(ssa.Add, x, 8), t.With(ssa.Add, y, 8), t.With(ssa.Add, left, -8))
	t.Place(tail, 0)
	t.JumpIf(t.isZero(t.lowBytes(change, left)).Not(), differ, bring...)
}

// leadingWord returns a str's first eight bytes, as a number that orders as they do.
func (t *translator) leadingWord(s *ssa.Value) *ssa.Value {
	n, word := t.strLen(s), t.textWord(t.strData(s), 0)
	return t.Op(ssa.ByteSwap, t.Select(is(ssa.ULt, n, t.Int(8)), t.lowBytes(word, n), word))
}
