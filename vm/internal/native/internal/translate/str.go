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
		if t.betsOnASCII(first) {
			char := t.substr(s, b, t.Int(1))
			t.ascii[char] = first
			return char
		}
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

const firstNonASCII = 0x80

// betsOnASCII leaves unless a code is ASCII. It reports whether it could make that bet.
func (t *translator) betsOnASCII(code *ssa.Value) bool {
	bet, plain := t.plain()
	if plain {
		t.Guard(is(ssa.ULt, code, t.Int(firstNonASCII)), t.before(), bet)
	}
	return plain
}

// onlyByte returns the byte of a str that is known to be one ASCII character, or nil.
func (t *translator) onlyByte(s *ssa.Value) *ssa.Value {
	if text := t.strs[s]; len(text) == 1 {
		return t.Int(int64(text[0]))
	}
	return t.ascii[s]
}

func (t *translator) newASCII(code *ssa.Value) *ssa.Value {
	char := t.wordStr(code, t.Int(1))
	t.ascii[char] = code
	return char
}

// wordStr makes a str of the first n bytes of a word.
func (t *translator) wordStr(word, n *ssa.Value) *ssa.Value {
	s := t.alloc(t.Int(heap.StrSize+8), t.strHeader(n))
	t.fill(s, heap.StrData, t.With(ssa.Add, s, heap.StrSize), ssa.Alias{})
	t.fill(s, heap.StrSize, word, ssa.Alias{})
	return s
}

// blankStr makes a str of n bytes, for the caller to fill before it allocates again.
func (t *translator) blankStr(n *ssa.Value) (s, data *ssa.Value) {
	s = t.alloc(t.With(ssa.And, t.With(ssa.Add, n, heap.StrSize+7), -8), t.strHeader(n))
	data = t.With(ssa.Add, s, heap.StrSize)
	t.fill(s, heap.StrData, data, ssa.Alias{})
	return s, data
}

func (t *translator) strLen(s *ssa.Value) *ssa.Value {
	if t.ascii[s] != nil {
		return t.Int(1)
	}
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
	if code := t.onlyByte(s); code != nil { // The index is 0, or else the result is not used.
		return code
	}
	return t.indexed(ssa.Load, t.strData(s), i, 1, ssa.Alias{})
}

// byteHere is strByte for an index that only the branches before it make valid.
func (t *translator) byteHere(s, i *ssa.Value) *ssa.Value {
	v := t.strByte(s, i)
	if v != t.onlyByte(s) {
		v.Pinned = true
	}
	return v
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

// concat joins a few strs into a short one, or adds short ones to a str that has room for them.
func (t *translator) concat(parts []*ssa.Value) *ssa.Value {
	const short = 16
	spare := part(bytecode.Str, heap.StrSpare)
	if len(parts) > 5 {
		return t.helper(spare)
	}
	first, rest := parts[0], parts[1:]
	medium, long, other, done := &ssa.Join{}, &ssa.Join{}, &ssa.Join{Cold: true}, &ssa.Join{}
	total := t.strLen(first)
	for _, s := range rest {
		total = t.Op(ssa.Add, total, t.strLen(s))
	}
	for _, s := range parts {
		t.JumpIf(is(ssa.UGt, t.strLen(s), t.Int(short)), medium)
	}
	joined, data := t.blankStr(total)
	t.copyShort(data, parts)
	t.Jump(done, joined)

	t.Place(medium, 0)
	t.JumpIf(is(ssa.UGe, total, t.Int(heap.RoomyFrom)), long)
	joined, data = t.blankStr(total)
	for _, s := range parts {
		data = t.copyText(data, s)
	}
	t.Jump(done, joined)

	t.Place(long, 0)
	for _, s := range rest {
		t.JumpIf(is(ssa.UGt, t.strLen(s), t.Int(short)), other)
	}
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

// textAlias is a class that no load has, so that none is answered from a store of text.
var textAlias = part(bytecode.Str, heap.StrData)

// copyShort copies two words of each str, and lets the next overwrite the excess.
func (t *translator) copyShort(to *ssa.Value, parts []*ssa.Value) {
	for _, s := range parts {
		n := t.strLen(s)
		if code := t.onlyByte(s); code != nil {
			t.store(to, 0, code, textAlias)
		} else {
			for offset := uint64(0); offset < 16 && (n.Op != ssa.Const || offset < uint64(n.Imm)); offset += 8 {
				t.store(to, offset, t.textWord(t.strData(s), offset), textAlias)
			}
		}
		to = t.Op(ssa.Add, to, n)
	}
}

// copyText copies a str of any length to the newest object, and returns the end. It may write a word beyond that.
func (t *translator) copyText(to, s *ssa.Value) *ssa.Value {
	n := t.strLen(s)
	end := t.Op(ssa.Add, to, n)
	if n.Op == ssa.Const && n.Imm <= 16 {
		t.copyShort(to, []*ssa.Value{s})
		return end
	}
	loop, done := t.BeginLoop(nil, to, t.strData(s)), &ssa.Join{}
	at, from := loop.Phis[0], loop.Phis[1]
	t.store(at, 0, t.textWord(from, 0), textAlias)
	next := t.With(ssa.Add, at, 8)
	t.JumpIf(is(ssa.UGe, next, end), done)
	t.Repeat(loop, next, t.With(ssa.Add, from, 8))
	t.Place(done, 0)
	return end
}

// jumpIfStrsDiffer goes on only if two strs are equal.
func (t *translator) jumpIfStrsDiffer(a, b *ssa.Value, differ *ssa.Join, bring ...*ssa.Value) {
	if _, ok := t.strs[a]; ok || t.ascii[a] != nil {
		a, b = b, a
	}
	t.JumpIf(is(ssa.Ne, t.strLen(a), t.strLen(b)), differ, bring...)
	t.jumpIfTextDiffers(t.strData(a), b, differ, bring...)
}

// jumpIfTextDiffers goes on only if the bytes at some place, of which there are enough, begin with a str.
func (t *translator) jumpIfTextDiffers(at, s *ssa.Value, differ *ssa.Join, bring ...*ssa.Value) {
	known := t.onlyByte(s)
	if text, ok := t.strs[s]; ok && len(text) < 8 {
		var word [8]byte
		copy(word[:], text)
		known = t.Bits(binary.LittleEndian.Uint64(word[:]), false)
	}
	if known != nil {
		t.JumpIf(is(ssa.Ne, t.lowBytes(t.textWord(at, 0), t.strLen(s)), known), differ, bring...)
		return
	}
	loop, tail := t.BeginLoop(nil, at, t.strData(s), t.shortLen(s)), &ssa.Join{}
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
