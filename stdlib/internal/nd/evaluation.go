package nd

import (
	"cmp"
	"sync"

	"github.com/godwit-vm/godwit/internal/vm/strided"
)

// This file runs a formula over a block of elements at a time, so that what lies between its operations stays in the cache.

const (
	blockSize = 512
	// Arrays of streamFrom elements come from main memory. With shorter blocks, more of them are on their way at once.
	streamFrom, streamBlock = 1 << 19, 128
	// A block stops at the end of a row that has at least longRow elements, so that it can be used where it lies.
	longRow = 48
)

// An evaluation is a formula with its arrays, which all have the same size and merged layouts.
type evaluation struct {
	*Formula
	out      strided.Array
	operands []strided.Array
	row      int // the shortest last axis among them
	streams  bool
}

func (f *Formula) bind(out strided.Array, operands []strided.Array) (evaluation, error) {
	e := evaluation{Formula: f, out: out, operands: operands, streams: len(operands) > 1 && out.Size() >= streamFrom}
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
		return e, errUnsuited
	}
	return e, nil
}

var errUnsuited = errorf("error", "the program has a formula that does not suit its arrays")

// A scratch has a block for each of a formula's values, and one for a sum.
type scratch struct {
	room    []complex128
	values  [][]byte // where each now lies
	cursors []cursor // for each operand
	out     strided.Array
	floats  [sumBlock]float64
}

var scratches = sync.Pool{New: func() any { return new(scratch) }}

func (s *scratch) block(value, count int, of strided.Element) []byte {
	return strided.BytesOf(s.room[value*blockSize:][:blockSize])[:count*of.Bytes()]
}

func isConstant(a *strided.Array) bool { return len(a.Strides) == 1 && a.Strides[0] == 0 }

// A cursor walks an array a block at a time.
type cursor struct {
	*strided.Array
	block    []byte // where elements go that cannot be used where they lie
	size     int    // of an element
	stride   int
	at, left int // the position of the next element, and how many its row still has
	inPlace  bool
}

func (s *scratch) cursor(a *strided.Array, value int) cursor {
	stride := a.Strides[len(a.Strides)-1]
	inPlace := a.IsInPlace(stride)
	return cursor{Array: a, block: s.block(value, blockSize, a.Element), size: a.Element.Bytes(), stride: stride, inPlace: inPlace}
}

// next returns the memory of n elements from number first on, or nil if they cannot be used where they lie.
func (c *cursor) next(first, n int) []byte {
	if !c.inPlace {
		return nil
	}
	if c.left <= 0 {
		c.at, c.left = c.Run(first)
	}
	at := c.at * min(c.size, 8)
	c.at, c.left = c.at+n*c.stride, c.left-n
	if c.left < 0 {
		return nil
	}
	return c.Data[at : at+n*c.size]
}

// compute gives count elements their values, from number first on.
func (e evaluation) compute(first, count int) error {
	if count == 0 {
		return nil
	}
	s := scratches.Get().(*scratch)
	defer s.release()
	if len(s.values) < e.values {
		s.room, s.values = make([]complex128, e.values*blockSize), make([][]byte, e.values)
	}
	for i := range e.operands {
		operand := s.cursor(&e.operands[i], i)
		if isConstant(operand.Array) {
			operand.Read(operand.block[:min(count, blockSize)*operand.size], 0)
		}
		s.cursors = append(s.cursors, operand)
	}
	most := blockSize
	if e.streams {
		most = streamBlock
	}
	s.out = e.out
	out, inRow := s.cursor(&s.out, 0), e.row-first%e.row
	for end := first + count; first < end; {
		n := min(most, end-first)
		if e.row >= longRow {
			n = min(n, inRow)
			inRow = cmp.Or(inRow-n, e.row)
		}
		if err := e.computeBlock(s, &out, first, n); err != nil {
			return err
		}
		first += n
	}
	return nil
}

// release forgets the arrays, whose memory the pool must not keep alive.
func (s *scratch) release() {
	clear(s.values)
	clear(s.cursors)
	s.cursors, s.out = s.cursors[:0], strided.Array{}
	scratches.Put(s)
}

func (f *Formula) computeBlock(s *scratch, out *cursor, first, n int) error {
	for i := range s.cursors {
		operand := &s.cursors[i]
		s.values[i] = operand.next(first, n)
		if s.values[i] != nil {
			continue
		}
		s.values[i] = operand.block[:n*operand.size]
		if !isConstant(operand.Array) {
			operand.Read(s.values[i], first)
		}
	}
	own := out.next(first, n)
	for i := range f.steps {
		step := &f.steps[i]
		result := own
		if i < len(f.steps)-1 || own == nil {
			result = s.block(step.out, n, step.gives)
		}
		if err := step.apply(result, s.values[step.in[0]], s.values[step.in[1]], s.values[step.in[2]]); err != nil {
			return err
		}
		s.values[step.out] = result
	}
	if own == nil || len(f.steps) == 0 {
		out.Write(s.values[f.result], first)
	}
	return nil
}
