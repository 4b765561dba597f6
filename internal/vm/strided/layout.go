// Package strided describes arrays of any number of axes, whose elements lie evenly spaced in
// a block of memory. The heap and the library both read a program's arrays through it.
package strided

import (
	"math"
	"slices"
	"strconv"
)

// The limits of a shape. An axis of length 0 does not excuse the others.
const (
	MaxAxes = 32
	MaxSize = min(1<<40, math.MaxInt/16)
)

// A Layout says where the elements of an array lie. Their order is always that in which
// the last index changes fastest.
type Layout struct {
	Offset  int
	Shape   []int
	Strides []int
}

// Contiguous returns the layout of elements that follow one another, each taking width positions.
func Contiguous(shape []int, width int) Layout {
	strides := make([]int, len(shape))
	for axis, length := range slices.Backward(shape) {
		strides[axis] = width
		width *= max(length, 1)
	}
	return Layout{Shape: shape, Strides: strides}
}

// IsShape reports whether an array can have these lengths.
func IsShape(shape []int) bool {
	room := MaxSize
	for _, length := range shape {
		if length < 0 || length > room {
			return false
		}
		room /= max(length, 1)
	}
	return len(shape) <= MaxAxes
}

// Size returns the number of elements.
func (l Layout) Size() int {
	size := 1
	for _, length := range l.Shape {
		size *= length
	}
	return size
}

// Fits reports whether the layout is sound, with the start of every element below end.
func (l Layout) Fits(end int) bool {
	if len(l.Shape) != len(l.Strides) || !IsShape(l.Shape) {
		return false
	}
	if l.Size() == 0 {
		return true
	}
	low, high := l.Offset, l.Offset
	for axis := 0; 0 <= low && high < end; axis++ {
		if axis == len(l.Shape) {
			return true
		}
		steps, stride := l.Shape[axis]-1, l.Strides[axis]
		if steps > 0 && (stride > end/steps || stride < -end/steps) {
			return false
		}
		low += min(steps*stride, 0)
		high += max(steps*stride, 0)
	}
	return false
}

// Span returns the least and the greatest position at which an element starts. There must be one.
func (l Layout) Span() (low, high int) {
	low, high = l.Offset, l.Offset
	for axis, length := range l.Shape {
		reach := (length - 1) * l.Strides[axis]
		low += min(reach, 0)
		high += max(reach, 0)
	}
	return low, high
}

// Merged returns the same elements in the same order, with as few axes as can be, but one at least.
func (l Layout) Merged() Layout {
	if len(l.Shape) == 1 {
		return l
	}
	most := max(len(l.Shape), 1)
	room := make([]int, 2*most)
	shape, strides := room[:1:most], room[most:most+1]
	shape[0] = 1
	for axis, length := range l.Shape {
		last, stride := len(shape)-1, l.Strides[axis]
		switch {
		case length == 1:
		case shape[last] == 1 || strides[last] == length*stride:
			shape[last] *= length
			strides[last] = stride
		default:
			shape, strides = append(shape, length), append(strides, stride)
		}
	}
	return Layout{l.Offset, shape, strides}
}

// Run returns the position of element i, and how many follow along the last axis, it included.
// The layout must have an axis.
func (l Layout) Run(i int) (at, count int) {
	last := len(l.Shape) - 1
	at, count = l.Offset, l.Shape[0]-i
	for axis := last; axis > 0; axis-- {
		index := i % l.Shape[axis]
		i /= l.Shape[axis]
		at += index * l.Strides[axis]
		if axis == last {
			count = l.Shape[axis] - index
		}
	}
	return at + i*l.Strides[0], count
}

// Broadcast returns the shape that arrays of two shapes take together, by NumPy's rule.
func Broadcast(a, b []int) (shape []int, ok bool) {
	if len(a) < len(b) {
		a, b = b, a
	}
	if len(b) == 0 || slices.Equal(a, b) {
		return a, true
	}
	shape = slices.Clone(a)
	tail := shape[len(a)-len(b):]
	for axis, length := range b {
		if tail[axis] == 1 {
			tail[axis] = length
		} else if length != 1 && length != tail[axis] {
			return nil, false
		}
	}
	return shape, true
}

// Stretched returns the layout that repeats the elements to fill a shape, if that can be done.
func (l Layout) Stretched(shape []int) (stretched Layout, ok bool) {
	if slices.Equal(l.Shape, shape) {
		return l, true
	}
	strides := make([]int, len(shape))
	for axis, length := range l.Shape {
		target := axis + len(shape) - len(l.Shape)
		if length == 1 {
			continue
		}
		if target < 0 || length != shape[target] {
			return l, false
		}
		strides[target] = l.Strides[axis]
	}
	return Layout{l.Offset, shape, strides}, true
}

// Spell writes a shape as the list that a program sees.
func Spell(shape []int) string {
	text := []byte{'['}
	for axis, length := range shape {
		if axis > 0 {
			text = append(text, ", "...)
		}
		text = strconv.AppendInt(text, int64(length), 10)
	}
	return string(text) + "]"
}
