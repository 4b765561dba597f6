package heap

import (
	"bytes"
	"math"
	"slices"

	"github.com/godwit-vm/godwit/internal/vm/bytecode"
	"github.com/godwit-vm/godwit/internal/vm/strided"
)

// This file reads, makes, prints and compares the library's arrays and complex numbers.

// ElementOf returns the type of the elements of an array type.
func ElementOf(types *bytecode.Types, of *bytecode.Type) strided.Element {
	switch data := types.At(of.Elems[bytecode.ArrayData]).Elems[0]; {
	case of.Numeric == bytecode.ComplexArray:
		return strided.Complex
	case data == bytecode.Float:
		return strided.Float
	case data == bytecode.Int:
		return strided.Int
	}
	return strided.Bool
}

// Array returns a view of an array, good until the next allocation. The verifier knows nothing of
// shapes, so this checks each time that the elements lie within the data.
func (h *Heap) Array(r Ref) (a strided.Array, sound bool) {
	shape, strides, data := h.Field(r, bytecode.ArrayShape), h.Field(r, bytecode.ArrayStrides), h.Field(r, bytecode.ArrayData)
	axes := h.Len(shape)
	if axes > strided.MaxAxes || h.Len(strides) != axes {
		return a, false
	}
	sound = true
	toInt := func(word uint64) int {
		sound = sound && int64(int(word)) == int64(word)
		return int(word)
	}
	both := make([]int, 2*axes)
	a.Shape, a.Strides = both[:axes:axes], both[axes:]
	for axis := range axes {
		a.Shape[axis], a.Strides[axis] = toInt(h.Elem(shape, axis)), toInt(h.Elem(strides, axis))
	}
	a.Offset = toInt(h.Field(r, bytecode.ArrayOffset))
	a.Element = ElementOf(h.Program.Types, h.Program.Types.At(h.TypeOf(r)))
	a.Data = h.bytes(h.Load(data+ListData), h.Len(data)*h.elemSize(data))
	return a, sound && a.Fits(int(h.Len(data))-a.Element.Width()+1)
}

// NewArray returns an array for the caller to fill. Its shape must be one that [strided.IsShape].
func (h *Heap) NewArray(t bytecode.TypeID, shape []int) (Ref, strided.Array) {
	of := h.Program.Types.At(t)
	a := strided.Array{Element: ElementOf(h.Program.Types, of)}
	a.Layout = strided.Contiguous(shape, a.Element.Width())
	listOf := func(ints []int) Ref {
		list := h.NewList(of.Elems[bytecode.ArrayShape], uint64(len(ints)))
		for i, n := range ints {
			h.SetElem(list, uint64(i), uint64(n))
		}
		return list
	}
	var fields [bytecode.ArrayFields]uint64
	data := h.NewList(of.Elems[bytecode.ArrayData], uint64(a.Size()*a.Element.Width()))
	fields[bytecode.ArrayData], fields[bytecode.ArrayShape], fields[bytecode.ArrayStrides] = data, listOf(shape), listOf(a.Strides)
	switch len(shape) {
	case 1:
		fields[bytecode.ArrayLength] = uint64(shape[0])
	case 2:
		fields[bytecode.ArrayRows], fields[bytecode.ArrayColumns] = uint64(shape[0]), uint64(shape[1])
	}
	if len(shape) > 0 {
		fields[bytecode.ArrayRowStride], fields[bytecode.ArrayLastStride] = uint64(a.Strides[0]), uint64(a.Element.Width())
	}
	r := h.NewObject(Header(t, 0), fields[:]...)
	a.Data = h.bytes(data+ListSize, uint64(a.Size()*a.Element.Bytes()))
	return r, a
}

// MakeRoom ends a loan for long enough to grow the heap where it is, if so many bytes would not fit. It reports whether it did.
func (h *Heap) MakeRoom(bytes uint64) bool {
	if h.Used()+bytes <= h.end {
		return false
	}
	h.Lent = false
	h.grow(bytes)
	h.Lent = true
	return true
}

// equalArrays compares two arrays of one type.
func (h *Heap) equalArrays(m *Meter, a, b Ref) bool {
	x, xSound := h.Array(a)
	y, ySound := h.Array(b)
	if !xSound || !ySound || !slices.Equal(x.Shape, y.Shape) {
		return false
	}
	x.Layout, y.Layout = x.Merged(), y.Merged()
	const block = 256
	size := x.Element.Bytes()
	room := strided.BytesOf(make([]complex128, 2*min(block, x.Size())))
	for first := 0; first < x.Size(); first += block {
		n := min(block, x.Size()-first) * size
		m.Spend(int64(n / size))
		xs, ys := x.View(room[:n], first), y.View(room[n:2*n], first)
		if x.Element >= strided.Float && !slices.Equal(strided.As[float64](xs), strided.As[float64](ys)) {
			return false
		}
		if x.Element < strided.Float && !bytes.Equal(xs, ys) {
			return false
		}
	}
	return true
}

// As in NumPy, an array of over mostPrinted elements shows only the ends of each axis.
const (
	mostPrinted = 1000
	edgePrinted = 3
)

func (p *printer) numeric(r Ref, t *bytecode.Type) {
	if t.Numeric == bytecode.Complex {
		p.out = AppendComplex(p.out, complex(math.Float64frombits(p.Field(r, 0)), math.Float64frombits(p.Field(r, 1))))
		return
	}
	a, sound := p.Array(r)
	switch {
	case !sound:
		p.write("<damaged array>")
	case len(a.Shape) == 0:
		p.elements(a, false)
	case a.Size() == 0 && len(a.Shape) > 1:
		p.write("array([], shape=" + strided.Spell(a.Shape) + ")")
	default:
		p.write("array(")
		p.elements(a, p.abridge && a.Size() > mostPrinted)
		p.write(")")
	}
}

func (p *printer) elements(a strided.Array, abridged bool) {
	p.meter.Spend(printUnits)
	p.makeRoom(1 << 10)
	if len(a.Shape) == 0 {
		p.element(a)
		return
	}
	p.write("[")
	for i := 0; i < a.Shape[0] && uint64(len(p.out)) <= p.most; i++ {
		if i > 0 {
			p.write(", ")
		}
		if abridged && i == edgePrinted && a.Shape[0] > 2*edgePrinted {
			p.write("..., ")
			i = a.Shape[0] - edgePrinted
		}
		p.elements(a.Row(i), abridged)
	}
	p.write("]")
}

func (p *printer) element(a strided.Array) {
	switch a.Element {
	case strided.Complex:
		p.out = AppendComplex(p.out, a.Complex())
	case strided.Float:
		p.out = AppendFloat(p.out, a.Float())
	case strided.Int:
		p.out = AppendSimpleLiteral(p.out, Value{bytecode.Int, uint64(a.Int())})
	default:
		p.out = AppendSimpleLiteral(p.out, Value{bytecode.Bool, uint64(a.Data[a.Offset])})
	}
}

// AppendComplex appends a complex number as Python's repr spells it.
func AppendComplex(out []byte, z complex128) []byte {
	part := func(x float64) { out = bytes.TrimSuffix(AppendFloat(out, x), []byte(".0")) }
	if real(z) == 0 && !math.Signbit(real(z)) {
		part(imag(z))
		return append(out, 'j')
	}
	out = append(out, '(')
	part(real(z))
	if math.IsNaN(imag(z)) || !math.Signbit(imag(z)) {
		out = append(out, '+')
	}
	part(imag(z))
	return append(out, "j)"...)
}
