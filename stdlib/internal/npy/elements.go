package npy

import (
	"encoding/binary"
	"errors"
	"fmt"
	"math"
	"strings"

	"github.com/godwit-vm/godwit/internal/vm/strided"
)

// CPUs disagree on the sign and payload of a NaN, so all are read and written as this one, which is np.nan.
const canonicalNaN = 0x7ff8 << 48

// A Type is a dtype that can be read.
type Type struct {
	Size int  // of an element, in bytes
	kind byte // NumPy's letter: b, i, u, f or c
	big  bool
}

var sizes = map[string]int{
	"b1": 1, "i1": 1, "i2": 2, "i4": 4, "i8": 8, "u1": 1, "u2": 2, "u4": 4, "u8": 8, "f2": 2, "f4": 4, "f8": 8, "c8": 8, "c16": 16,
}

// descrOf returns the dtype in which elements are written.
func descrOf(e strided.Element) string { return [...]string{"|b1", "<i8", "<f8", "<c16"}[e] }

// ParseType reads a dtype such as "<f8".
func ParseType(descr string) (Type, error) {
	code := strings.TrimLeft(descr, "<>|=")
	size := sizes[code]
	switch {
	case size == 1 || size > 1 && (descr[0] == '<' || descr[0] == '>'):
		return Type{Size: size, kind: code[0], big: descr[0] == '>'}, nil
	case strings.HasPrefix(code, "O"):
		return Type{}, errors.New("it holds Python objects, which only Python can read; save a.astype(float), or rows of unequal length as an array each with np.savez")
	case strings.HasPrefix(code, "U") || strings.HasPrefix(code, "S"):
		return Type{}, errors.New("it holds text, and an array holds numbers; save a.astype(float), or write the text as CSV or JSON")
	case strings.HasPrefix(code, "M8") || strings.HasPrefix(code, "m8"):
		return Type{}, errors.New(`it holds dates or durations; save a.astype("int64")`)
	}
	return Type{}, fmt.Errorf("its dtype %.40q cannot be read; save a.astype(float) or a.astype(complex)", descr)
}

// Decode fills out, from element number first on, with the elements in data. It refuses one that would not be exact.
func (t Type) Decode(out strided.Array, first int, data []byte) error {
	count := len(data) / t.Size
	out.Layout = out.Merged()
	block := out.Own(first, count)
	inPlace := block != nil
	if !inPlace {
		block = make([]byte, count*out.Element.Bytes())
	}
	done := t.convert(block, out.Element, data)
	if done < count {
		return t.refuse(first+done, data[done*t.Size:], out.Element)
	}
	if !inPlace {
		out.Write(block, first)
	}
	return nil
}

// convert writes elements in the CPU's byte order, and returns how many were exact before the first that is not.
func (t Type) convert(block []byte, to strided.Element, data []byte) (done int) {
	words, count := strided.As[uint64](block), len(data)/t.Size
	if !t.big && t.Size == to.Bytes() && to != strided.Bool && t.kind == descrOf(to)[1] {
		for i := range words {
			words[i] = binary.LittleEndian.Uint64(data[8*i:])
		}
		if to != strided.Int {
			unifyNaNs(words)
		}
		return count
	}
	for i := range count {
		n := t.number(data[i*t.Size:])
		var isExact bool
		switch to {
		case strided.Bool:
			block[i], isExact = byte(n.whole), n.isInt && n.whole>>1 == 0
		case strided.Int:
			words[i], isExact = uint64(n.whole), n.isInt
		case strided.Float:
			words[i], isExact = math.Float64bits(n.re), n.isFloat && n.im == 0
		case strided.Complex:
			words[2*i], words[2*i+1], isExact = math.Float64bits(n.re), math.Float64bits(n.im), n.isFloat
		}
		if !isExact {
			return i
		}
	}
	if to >= strided.Float {
		unifyNaNs(words)
	}
	return count
}

func unifyNaNs(words []uint64) {
	const infinity = 0x7ff << 52
	for i, word := range words {
		if word&math.MaxInt64 > infinity {
			words[i] = canonicalNaN
		}
	}
}

// A number is an element in each form that it may be wanted in.
type number struct {
	whole   int64
	re, im  float64
	isInt   bool // whole is exact
	isFloat bool // re and im are exact
}

func (t Type) number(data []byte) (n number) {
	switch t.kind {
	case 'b':
		n.whole = int64(min(data[0], 1))
		return number{whole: n.whole, re: float64(n.whole), isInt: true, isFloat: true}
	case 'i':
		spare := 64 - 8*t.Size
		n.whole = int64(t.word(data, t.Size)) << spare >> spare
		n.re = float64(n.whole)
		n.isInt, n.isFloat = true, n.re < 1<<63 && int64(n.re) == n.whole
		return n
	case 'u':
		word := t.word(data, t.Size)
		n.whole, n.re = int64(word), float64(word)
		n.isInt, n.isFloat = n.whole >= 0, n.re < 1<<64 && uint64(n.re) == word
		return n
	case 'c':
		n.re, n.im = t.float(data, t.Size/2), t.float(data[t.Size/2:], t.Size/2)
	default:
		n.re = t.float(data, t.Size)
	}
	n.whole, n.isFloat = int64(n.re), true
	n.isInt = n.im == 0 && n.re >= -1<<63 && n.re < 1<<63 && float64(n.whole) == n.re
	return n
}

func (t Type) word(data []byte, size int) (word uint64) {
	for i, b := range data[:size] {
		if t.big {
			i = size - 1 - i
		}
		word |= uint64(b) << (8 * i)
	}
	return word
}

func (t Type) float(data []byte, size int) float64 {
	word := t.word(data, size)
	switch size {
	case 8:
		return math.Float64frombits(word)
	case 4:
		return float64(math.Float32frombits(uint32(word)))
	}
	sign, exponent, fraction := 1-float64(word>>15<<1), int(word>>10&31), float64(word&1023)
	switch {
	case exponent == 0:
		return math.Copysign(math.Ldexp(fraction, -24), sign)
	case exponent < 31:
		return math.Copysign(math.Ldexp(1024+fraction, exponent-25), sign)
	case fraction == 0:
		return math.Inf(int(sign))
	}
	return math.NaN()
}

func (t Type) refuse(index int, data []byte, wanted strided.Element) error {
	n := t.number(data)
	var value any
	advice := "load it with array.load[int]"
	switch t.kind {
	case 'c':
		value, advice = complex(n.re, n.im), "load it with array.load[complex]"
	case 'f':
		value, advice = n.re, "load it with array.load[float]"
	case 'i':
		value = n.whole
	default:
		value = uint64(n.whole)
		if !n.isInt {
			advice = `save a.astype(float) to round it, or a.view("int64") to keep its bits`
		}
	}
	return fmt.Errorf("element %d is %v, which an array[%v] cannot hold exactly; %s", index, value, wanted, advice)
}

// Encode returns count elements, from number first on, in the dtype that [SpellHeader] names.
func Encode(a strided.Array, first, count int) []byte {
	a.Layout = a.Merged()
	if a.Element == strided.Bool {
		block := make([]byte, count)
		a.Read(block, first)
		return block
	}
	words := make([]uint64, count*a.Element.Width())
	block := strided.BytesOf(words)
	a.Read(block, first)
	if a.Element != strided.Int {
		unifyNaNs(words)
	}
	a.Element.SwapIfBigEndian(block)
	return block
}
