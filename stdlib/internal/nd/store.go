package nd

import (
	"cmp"
	"slices"

	"github.com/godwit-vm/godwit/internal/vm/strided"
)

// This file stores a formula's values in an array that exists, which its operands may overlap.
// Whichever way is taken, the result is as if all had been read before anything was stored.

// storeUnits is the most work that changes an array between two safe points.
const storeUnits = roundUnits

// Apart is the Delay of a formula whose whole value must be computed before any is stored.
const Apart = -1

// leastDelay keeps the values that wait within a core's cache, and is still worth a pass through the formula.
const leastDelay = 8192

// Delay returns for how many elements each value must wait before it is stored: none, some, or Apart.
// In a stencil, the operands are the array itself, shifted, so an element is soon past its last use.
func (f *Formula) Delay(out strided.Array, operands []strided.Array) int {
	if f.throws {
		return Apart
	}
	delay := 0
	for _, a := range operands {
		isShifted := a.Element == out.Element && slices.Equal(a.Shape, out.Shape) && slices.Equal(a.Strides, out.Strides)
		switch {
		case isShifted && a.Offset == out.Offset, !a.Overlaps(out):
		case isShifted && isAscending(out.Merged()):
			delay = max(delay, out.Offset-a.Offset, leastDelay)
		default:
			return Apart
		}
	}
	if delay > min(out.Size()/4, f.storeSize()) {
		return Apart
	}
	return delay
}

// isAscending reports whether each element lies above the one before it.
func isAscending(l strided.Layout) bool {
	reach := 0
	for axis, stride := range slices.Backward(l.Strides) {
		if stride <= reach {
			return false
		}
		reach += stride * (l.Shape[axis] - 1)
	}
	return true
}

func (f *Formula) storeSize() int { return f.pieceSize() * (storeUnits / pieceUnits) }

// Store computes some elements of an array, from number first on, and returns how many. The Delay must be 0.
func (f *Formula) Store(task Task, out strided.Array, operands []strided.Array, first int) (count int, err error) {
	e, err := f.bind(out, operands)
	if err != nil {
		return 0, err
	}
	each := f.pieceSize()
	count = min(out.Size()-first, f.storeSize())
	task.Spend(f.Units(count))
	if count <= each {
		return count, e.compute(first, count)
	}
	return count, Share(task, f.Units(count), piecesOf(count, each), func(piece int) error {
		return e.compute(first+piece*each, min(each, count-piece*each))
	})
}

// StoreLate is Store with a Delay. Waiting is a new array of twice as many elements, which must be kept between the calls.
// Each half in turn gets the next values, and only then are those in the other half stored.
func (f *Formula) StoreLate(task Task, out, waiting strided.Array, operands []strided.Array, first int) (count int, err error) {
	size, delay := out.Size(), waiting.Size()/2
	e, err := f.bind(out, operands)
	if err != nil || delay == 0 || waiting.Element != out.Element {
		return 0, cmp.Or(err, errUnsuited)
	}
	count = min(size-first, max(f.storeSize()/delay, 1)*delay)
	task.Spend(f.Units(count) + copying.Units(count))
	// half returns the array in which the elements from number start on lie in their half.
	half := func(start int) strided.Array {
		width := out.Element.Width()
		waiting.Layout = strided.Layout{Offset: (start/delay%2*delay - start) * width, Shape: []int{size}, Strides: []int{width}}
		return waiting
	}
	storing := evaluation{Formula: copying, out: e.out, operands: make([]strided.Array, 1), row: e.row}
	store := func(start int) error {
		storing.operands[0] = half(start)
		return storing.compute(start, min(delay, size-start))
	}
	e.streams = false
	for start := first; start < first+count && err == nil; start += delay {
		e.out = half(start)
		err = e.compute(start, min(delay, size-start))
		if start > 0 {
			err = cmp.Or(err, store(start-delay))
		}
		if start+delay >= size {
			err = cmp.Or(err, store(start))
		}
	}
	return count, err
}

var copying = parse("0")
