package nd

import (
	"sync"

	"github.com/godwit-vm/godwit/internal/strided"
)

// This file runs a formula over a block of elements at a time, so that what lies between its operations stays in the cache.

const (
	blockSize = 256
	// A block stops at the end of a row that has at least longRow elements, so that it can be used where it lies.
	longRow = 48
)

// An evaluation is a formula with its arrays, which all have the same size and merged layouts.
type evaluation struct {
	*Formula
	out      strided.Array
	operands []strided.Array
	row      int // the shortest last axis among them
}

func (f *Formula) bind(out strided.Array, operands []strided.Array) (evaluation, error) {
	e := evaluation{Formula: f, out: out, operands: operands}
	e.out.Layout = out.Merged()
	e.row = e.out.Shape[len(e.out.Shape)-1]
	var elements [2 * MaxOperands]strided.Element
	for i := range operands {
		stretched, ok := operands[i].Stretched(out.Shape)
		if !ok {
			return e, errorf("shape", "a value of the shape %s cannot be assigned to one of the shape %s", strided.Spell(operands[i].Shape), strided.Spell(out.Shape))
		}
		merged := stretched.Merged()
		operands[i].Layout, elements[i] = merged, operands[i].Element
		e.row = min(e.row, merged.Shape[len(merged.Shape)-1])
	}
	sound := true
	for _, s := range f.steps {
		for i, due := range s.takes {
			sound = sound && elements[s.in[i]] == due
		}
		elements[s.out] = s.gives
	}
	if !sound || elements[f.result] != out.Element {
		return e, errorf("error", "the program has a formula that does not suit its arrays")
	}
	return e, nil
}

// A scratch has a block for each of a formula's values, and one for a sum.
type scratch struct {
	room   []complex128
	values [][]byte // where each now lies
	floats [sumBlock]float64
}

var scratches = sync.Pool{New: func() any { return new(scratch) }}

func (s *scratch) block(value, count int, of strided.Element) []byte {
	return strided.BytesOf(s.room[value*blockSize:][:blockSize])[:count*of.Bytes()]
}

func isConstant(a *strided.Array) bool { return len(a.Strides) == 1 && a.Strides[0] == 0 }

// compute gives count elements their values, from number first on.
func (e evaluation) compute(first, count int) error {
	if count == 0 {
		return nil
	}
	s := scratches.Get().(*scratch)
	defer scratches.Put(s)
	if len(s.values) < e.values {
		s.room, s.values = make([]complex128, e.values*blockSize), make([][]byte, e.values)
	}
	defer clear(s.values[:e.values])
	for i := range e.operands {
		if operand := &e.operands[i]; isConstant(operand) {
			operand.Read(s.block(i, min(count, blockSize), operand.Element), 0)
		}
	}
	for end := first + count; first < end; {
		n := min(blockSize, end-first)
		if e.row >= longRow {
			n = min(n, e.row-first%e.row)
		}
		if err := e.computeBlock(s, first, n); err != nil {
			return err
		}
		first += n
	}
	return nil
}

func (e evaluation) computeBlock(s *scratch, first, n int) error {
	for i := range e.operands {
		operand := &e.operands[i]
		s.values[i] = s.block(i, n, operand.Element)
		if !isConstant(operand) {
			s.values[i] = operand.View(s.values[i], first)
		}
	}
	own := e.out.Own(first, n)
	for i := range e.steps {
		step := &e.steps[i]
		out := own
		if i < len(e.steps)-1 || own == nil {
			out = s.block(step.out, n, step.gives)
		}
		if err := step.apply(out, s.values[step.in[0]], s.values[step.in[1]], s.values[step.in[2]]); err != nil {
			return err
		}
		s.values[step.out] = out
	}
	if own == nil || len(e.steps) == 0 {
		e.out.Write(s.values[e.result], first)
	}
	return nil
}
