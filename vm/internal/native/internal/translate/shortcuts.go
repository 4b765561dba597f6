package translate

import (
	"unsafe"

	"github.com/godwit-vm/godwit/vm/internal/heap"
	"github.com/godwit-vm/godwit/vm/internal/native/internal/ssa"
)

// This file does the short cases of some of the library's Go functions, for which the call would be most of the cost.
//
// A shortcut has no effect but to allocate, so it may give up at any point, by a jump to other or by leaving. The call's step is
// spent after it. Its limits keep the work far below what would cost a further step on another engine.

// shortcut returns the result of the library's function of that name, or nil if it has added no code.
func (t *translator) shortcut(name string, other *ssa.Join) *ssa.Value {
	switch args := t.args; name {
	case "chr":
		if t.betsOnASCII(args[0]) {
			return t.newASCII(args[0])
		}
	case "str.class":
		return t.classOf(args[0], other)
	case "str.upper":
		return t.flipCase(args[0], 'a')
	case "str.lower":
		return t.flipCase(args[0], 'A')
	case "str.trim":
		return t.untrimmed(args[0], other)
	case "str.starts_with", "str.ends_with":
		return t.hasAffix(args[0], args[1], name == "str.ends_with", other)
	case "str.contains":
		return t.contains(args[0], args[1], other)
	case "str.find":
		return t.findByte(args[0], args[1], other)
	case "str.chars":
		return t.chars(args[0], other)
	case "str.join":
		return t.join(args[0], list{t, t.argType(1), args[1]}, other)
	case "parse.int":
		return t.parseDigits(args[0], other)
	}
	return nil
}

// within gives 1 if first <= x <= last, and otherwise 0.
func (t *translator) within(x *ssa.Value, first, last int64) *ssa.Value {
	return t.Compare(is(ssa.ULe, t.With(ssa.Add, x, -first), t.Int(last-first)))
}

// asciiClasses has the bits of the prelude's text.gw for each character. Go never moves it, so native code holds its address.
var asciiClasses = func() (classes [firstNonASCII]byte) {
	const letter, digit, number, space, upper, lower = 1, 2, 4, 8, 16, 32
	for _, kind := range [][3]byte{{'a', 'z', letter | lower}, {'A', 'Z', letter | upper}, {'0', '9', digit | number}, {'\t', '\r', space}, {0x1c, ' ', space}} {
		for code := kind[0]; code <= kind[1]; code++ {
			classes[code] = kind[2]
		}
	}
	return classes
}()

func (t *translator) classOf(code *ssa.Value, other *ssa.Join) *ssa.Value {
	if !t.betsOnASCII(code) {
		t.JumpIf(is(ssa.UGe, code, t.Int(firstNonASCII)), other)
	}
	table := t.Bits(uint64(uintptr(unsafe.Pointer(&asciiClasses))), false)
	return t.Emit(ssa.Value{Op: ssa.Load, Args: []*ssa.Value{table, code}, Width: 1, Pinned: true})
}

// flipCase changes a character that is known to be ASCII, if it is one of the 26 letters from first on.
func (t *translator) flipCase(s *ssa.Value, first int64) *ssa.Value {
	code := t.onlyByte(s)
	if code == nil {
		return nil
	}
	return t.newASCII(t.Op(ssa.Xor, code, t.With(ssa.Mul, t.within(code, first, first+25), 'a'^'A')))
}

// untrimmed gives s if it has ASCII at both ends that is no white space.
func (t *translator) untrimmed(s *ssa.Value, other *ssa.Join) *ssa.Value {
	n := t.strLen(s)
	t.JumpIf(t.isZero(n), other)
	for _, at := range []*ssa.Value{t.Int(0), t.With(ssa.Add, n, -1)} {
		t.JumpIf(t.isZero(t.within(t.byteHere(s, at), '!', '~')), other)
	}
	return s
}

func (t *translator) hasAffix(s, affix *ssa.Value, atEnd bool, other *ssa.Join) *ssa.Value {
	done, n, at := &ssa.Join{}, t.strLen(affix), t.strData(s)
	t.JumpIf(is(ssa.UGt, n, t.Int(heap.ShortStr)), other)
	t.JumpIf(is(ssa.UGt, n, t.strLen(s)), done, t.Int(0))
	if atEnd {
		at = t.Op(ssa.Add, at, t.Op(ssa.Sub, t.strLen(s), n))
	}
	t.jumpIfTextDiffers(at, affix, done, t.Int(0))
	return t.Merge(done, t.Int(1))
}

func (t *translator) contains(s, part *ssa.Value, other *ssa.Join) *ssa.Value {
	text, isConstant := t.strs[s]
	code := t.onlyByte(part)
	if !isConstant || code == nil {
		return t.Compare(is(ssa.Ge, t.findByte(s, part, other), t.Int(0)))
	}
	var members [4]uint64 // A bit for each byte. Only the ASCII half is ever read.
	for _, b := range []byte(text) {
		members[b/64] |= 1 << (b % 64)
	}
	word := t.Select(is(ssa.ULt, code, t.Int(64)), t.Bits(members[0], false), t.Bits(members[1], false))
	return t.With(ssa.And, t.Op(ssa.Ushr, word, code), 1)
}

// findByte gives the index in a short str of a part that is one byte, or -1.
func (t *translator) findByte(s, part *ssa.Value, other *ssa.Join) *ssa.Value {
	const longest = 32
	n := t.strLen(s)
	t.JumpIf(is(ssa.Ne, t.strLen(part), t.Int(1)), other)
	t.JumpIf(is(ssa.UGt, n, t.Int(longest)), other)
	code, done := t.byteHere(part, t.Int(0)), &ssa.Join{}
	t.each(n, func(i *ssa.Value, _ []*ssa.Value) []*ssa.Value {
		t.JumpIf(is(ssa.Eq, t.byteHere(s, i), code), done, i)
		return nil
	})
	return t.Merge(done, t.Int(-1))
}

// chars makes all the strs in one allocation.
func (t *translator) chars(s *ssa.Value, other *ssa.Join) *ssa.Value {
	const longest = 256
	n := t.strLen(s)
	t.JumpIf(is(ssa.UGt, n, t.Int(longest)), other)
	strs, data := t.Emit(ssa.Value{Op: ssa.Alloc, Args: []*ssa.Value{t.With(ssa.Mul, n, heap.StrSize)}, State: t.before()}), t.strData(s)
	return list{translator: t, of: t.Types.Required(t.dstType())}.build(n, func(i *ssa.Value) *ssa.Value {
		t.JumpIf(is(ssa.UGe, t.byteHere(s, i), t.Int(firstNonASCII)), other)
		char := t.Op(ssa.Add, strs, t.With(ssa.Mul, i, heap.StrSize))
		t.fill(char, 0, t.strHeader(t.Int(1)), ssa.Alias{})
		t.fill(char, heap.StrData, t.Op(ssa.Add, data, i), ssa.Alias{})
		return char
	})
}

func (t *translator) join(separator *ssa.Value, parts list, other *ssa.Join) *ssa.Value {
	const mostParts, longest = 256, 2048
	n, gap := parts.get(heap.ListLen), t.strLen(separator)
	t.JumpIf(is(ssa.UGe, t.With(ssa.Add, n, -1), t.Int(mostParts)), other)
	// No str has 2^40 bytes, so this cannot wrap.
	size := t.each(n, func(i *ssa.Value, sum []*ssa.Value) []*ssa.Value {
		return []*ssa.Value{t.Op(ssa.Add, sum[0], t.strLen(parts.elemHere(i)))}
	}, t.Op(ssa.Mul, t.With(ssa.Add, n, -1), gap))[0]
	t.JumpIf(is(ssa.UGt, size, t.Int(longest)), other)
	joined, data := t.blankStr(size)
	t.each(n, func(i *ssa.Value, at []*ssa.Value) []*ssa.Value {
		end, last := t.copyText(at[0], parts.elemHere(i)), &ssa.Join{}
		if gap.IsConst(0) {
			return []*ssa.Value{end}
		}
		t.JumpIf(is(ssa.Eq, t.With(ssa.Add, i, 1), n), last, end)
		return []*ssa.Value{t.Merge(last, t.copyText(end, separator))}
	}, data)
	return joined
}

// parseDigits reads a str that is all ASCII digits, and too short to overflow.
func (t *translator) parseDigits(s *ssa.Value, other *ssa.Join) *ssa.Value {
	const longest = 18
	digit := func(code *ssa.Value) *ssa.Value {
		t.JumpIf(t.isZero(t.within(code, '0', '9')), other)
		return t.With(ssa.Add, code, -'0')
	}
	if code := t.onlyByte(s); code != nil {
		return digit(code)
	}
	n := t.strLen(s)
	t.JumpIf(is(ssa.UGe, t.With(ssa.Add, n, -1), t.Int(longest)), other)
	return t.each(n, func(i *ssa.Value, sum []*ssa.Value) []*ssa.Value {
		return []*ssa.Value{t.Op(ssa.Add, t.With(ssa.Mul, sum[0], 10), digit(t.byteHere(s, i)))}
	}, t.Int(0))[0]
}

// intToStr spells a number of up to eight digits in one word. It divides all the word's halves at once, and then its quarters.
func (t *translator) intToStr(n *ssa.Value) *ssa.Value {
	const digits, limit = 8, 100_000_000
	other := &ssa.Join{}
	t.JumpIf(is(ssa.UGe, n, t.Int(limit)), other)
	word := n
	for _, by := range []struct{ divisor, reciprocal, shift, mask, width int64 }{
		{10_000, 109951163, 40, -1, 32}, {100, 10486, 20, 0x7f_0000007f, 16}, {10, 103, 10, 0x000f_000f_000f_000f, 8},
	} {
		quotients := t.With(ssa.And, t.With(ssa.Ushr, t.With(ssa.Mul, word, by.reciprocal), by.shift), by.mask)
		remainders := t.Op(ssa.Sub, word, t.With(ssa.Mul, quotients, by.divisor))
		word = t.Op(ssa.Or, quotients, t.With(ssa.Shl, remainders, by.width))
	}
	size := t.Int(1)
	for power := int64(10); power < limit; power *= 10 {
		size = t.Op(ssa.Add, size, t.Compare(is(ssa.UGe, n, t.Int(power))))
	}
	zeros := t.Op(ssa.Sub, t.Int(digits), size)
	text := t.Op(ssa.Ushr, t.With(ssa.Or, word, 0x3030_3030_3030_3030), t.With(ssa.Mul, zeros, 8))
	return t.orHelper(t.wordStr(text, size), other)
}

// each runs body for i in 0..n. That is given the values which the loop carries, and returns their next ones. Each returns their last.
func (t *translator) each(n *ssa.Value, body func(i *ssa.Value, carried []*ssa.Value) []*ssa.Value, first ...*ssa.Value) []*ssa.Value {
	loop, done := t.BeginLoop(nil, append([]*ssa.Value{t.Int(0)}, first...)...), &ssa.Join{}
	i, carried := loop.Phis[0], loop.Phis[1:]
	t.JumpIf(is(ssa.Ge, i, n), done)
	next := body(i, carried)
	t.Repeat(loop, append([]*ssa.Value{t.With(ssa.Add, i, 1)}, next...)...)
	t.Place(done, 0)
	return append([]*ssa.Value(nil), carried...)
}
