package strided

import (
	"encoding/binary"
	"math"
	"math/bits"
	"slices"
	"unsafe"

	"golang.org/x/sys/cpu"
)

// Element is the type of an array's elements. Each converts to those after it.
type Element uint8

// The types of elements.
const (
	Bool Element = iota
	Int
	Float
	Complex
)

func (e Element) String() string { return [...]string{"bool", "int", "float", "complex"}[e] }

// Bytes returns the size of one element.
func (e Element) Bytes() int { return elementBytes[e&Complex] }

var elementBytes = [...]int{1, 8, 8, 16}

// Width returns how many positions one element takes: a complex number is two floats.
func (e Element) Width() int { return 1 + e.Bytes()/16 }

// PositionBytes returns the distance between two positions.
func (e Element) PositionBytes() int { return min(e.Bytes(), 8) }

// An Array is a view of a task's memory, whose words are little-endian on every CPU.
// Invariant: every element lies within Data.
type Array struct {
	Layout
	Element Element
	Data    []byte
}

// Of returns the array with no axes that holds one value.
func Of[T Plain](value T) Array {
	a := Array{Element: ElementOf[T](), Data: BytesOf([]T{value})}
	a.Element.SwapIfBigEndian(a.Data)
	return a
}

// ElementOf returns the type of element that a T holds. A bool is held in a byte.
func ElementOf[T Plain]() Element {
	switch any(*new(T)).(type) {
	case uint8:
		return Bool
	case float64:
		return Float
	case complex128:
		return Complex
	}
	return Int
}

// Parts returns complex numbers as floats, with a last axis of length 2. It leaves other arrays as they are.
func (a Array) Parts() Array {
	if a.Element == Complex {
		a.Element, a.Shape, a.Strides = Float, append(slices.Clip(a.Shape), 2), append(slices.Clip(a.Strides), 1)
	}
	return a
}

// Row returns what has index i along the first axis.
func (a Array) Row(i int) Array {
	a.Layout = Layout{a.Offset + i*a.Strides[0], a.Shape[1:], a.Strides[1:]}
	return a
}

// Bool returns the first element of an array of bools.
func (a Array) Bool() bool { return a.Data[a.Offset] != 0 }

// Int returns the first element of an array of ints.
func (a Array) Int() int64 { return int64(a.word(a.Offset)) }

// Float returns the first element of an array of floats.
func (a Array) Float() float64 { return math.Float64frombits(a.word(a.Offset)) }

// Complex returns the first element of an array of complex numbers.
func (a Array) Complex() complex128 {
	return complex(a.Float(), math.Float64frombits(a.word(a.Offset+1)))
}

func (a Array) word(at int) uint64 { return binary.LittleEndian.Uint64(a.Data[8*at:]) }

// Overlaps reports whether two arrays may have an element in common.
func (a Array) Overlaps(b Array) bool {
	if unsafe.SliceData(a.Data) != unsafe.SliceData(b.Data) || a.Size() == 0 || b.Size() == 0 {
		return false
	}
	aLow, aHigh := a.Span()
	bLow, bHigh := b.Span()
	return aLow < bHigh+b.Element.Width() && bLow < aHigh+a.Element.Width()
}

// A Plain is a type whose slices can be taken for bytes.
type Plain interface {
	uint8 | uint64 | int64 | float64 | complex128
}

// As takes bytes for values in the CPU's own order.
func As[T Plain](block []byte) []T {
	var one T
	if len(block) < int(unsafe.Sizeof(one)) {
		return nil // A pointer to a T would reach past the block.
	}
	return unsafe.Slice((*T)(unsafe.Pointer(unsafe.SliceData(block))), len(block)/int(unsafe.Sizeof(one)))
}

// BytesOf undoes As.
func BytesOf[T Plain](values []T) []byte {
	var one T
	return unsafe.Slice((*byte)(unsafe.Pointer(unsafe.SliceData(values))), len(values)*int(unsafe.Sizeof(one)))
}

// InPlace returns the memory of count elements, from a position on and stride apart, if the CPU
// can use that as it is. Otherwise it returns nil, and they must be read and written.
func (a Array) InPlace(at, stride, count int) []byte {
	if !a.IsInPlace(stride) {
		return nil
	}
	return a.Data[at*a.Element.PositionBytes():][:count*a.Element.Bytes()]
}

// IsInPlace reports whether InPlace gives memory for that stride.
func (a Array) IsInPlace(stride int) bool { return !cpu.IsBigEndian && stride == a.Element.Width() }

// ReadRun fills block with elements from a position on and stride apart, in the CPU's byte order.
func (a Array) ReadRun(block []byte, at, stride int) {
	switch {
	case stride == a.Element.Width():
		copy(block, a.Data[at*a.Element.PositionBytes():])
	case a.Element == Bool:
		gather(block, a.Data, at, stride)
	case a.Element == Complex:
		to, from := As[uint64](block), As[uint64](a.Data)
		for i := 0; i < len(to); i, at = i+2, at+stride {
			to[i], to[i+1] = from[at], from[at+1]
		}
	default:
		gather(As[uint64](block), As[uint64](a.Data), at, stride)
	}
	a.Element.SwapIfBigEndian(block)
}

// WriteRun undoes ReadRun. It leaves block as it was.
func (a Array) WriteRun(block []byte, at, stride int) {
	a.Element.SwapIfBigEndian(block)
	switch {
	case stride == a.Element.Width():
		copy(a.Data[at*a.Element.PositionBytes():], block)
	case a.Element == Bool:
		scatter(a.Data, block, at, stride)
	case a.Element == Complex:
		to, from := As[uint64](a.Data), As[uint64](block)
		for i := 0; i < len(from); i, at = i+2, at+stride {
			to[at], to[at+1] = from[i], from[i+1]
		}
	default:
		scatter(As[uint64](a.Data), As[uint64](block), at, stride)
	}
	a.Element.SwapIfBigEndian(block)
}

func gather[T Plain](to, from []T, at, stride int) {
	for i := range to {
		to[i] = from[at]
		at += stride
	}
}

func scatter[T Plain](to, from []T, at, stride int) {
	for _, value := range from {
		to[at] = value
		at += stride
	}
}

// SwapIfBigEndian turns elements from a task's byte order into the CPU's, or back.
func (e Element) SwapIfBigEndian(block []byte) {
	if cpu.IsBigEndian && e != Bool {
		words := As[uint64](block)
		for i, word := range words {
			words[i] = bits.ReverseBytes64(word)
		}
	}
}

// Read fills block with the elements from number first on, in the CPU's byte order. It is quickest for a merged layout.
func (a Array) Read(block []byte, first int) { a.eachRun(block, first, Array.ReadRun) }

// Write undoes Read.
func (a Array) Write(block []byte, first int) { a.eachRun(block, first, Array.WriteRun) }

func (a Array) eachRun(block []byte, first int, move func(a Array, block []byte, at, stride int)) {
	if len(a.Shape) == 0 {
		a.Layout = a.Merged()
	}
	for size := a.Element.Bytes(); len(block) > 0; {
		at, count := a.Run(first)
		count = min(count, len(block)/size)
		move(a, block[:count*size], at, a.Strides[len(a.Strides)-1])
		block, first = block[count*size:], first+count
	}
}

// View is Read, but returns the array's own memory in place of block where it can. The layout must have an axis.
func (a Array) View(block []byte, first int) []byte {
	own := a.Own(first, len(block)/a.Element.Bytes())
	if own != nil {
		return own
	}
	a.Read(block, first)
	return block
}

// Own is InPlace for count elements from number first on. The layout must have an axis.
func (a Array) Own(first, count int) []byte {
	at, along := a.Run(first)
	if along < count {
		return nil
	}
	return a.InPlace(at, a.Strides[len(a.Strides)-1], count)
}
