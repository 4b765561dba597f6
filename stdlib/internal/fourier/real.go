package fourier

import (
	"github.com/godwit-vm/godwit/internal/vm/strided"
	"github.com/godwit-vm/godwit/stdlib/internal/nd"
)

// This file lets 2n real numbers be transformed as n complex ones, whose parts are their even and their odd elements.

const (
	// A span is the pairs of one lane that are worked on together.
	spanPairs    = 1 << 10
	unitsPerPair = 8
)

// Untangle changes each lane along the last axis from the transform of n such complex numbers, with its first element
// again at the end, into twice the first n+1 elements of the real numbers' transform. The inverse goes the other way, and also doubles.
//
// It does one part of the work, and reports whether another follows. The parts are numbered from 0.
func Untangle(task nd.Task, a strided.Array, inverse bool, part int64) (more bool, err error) {
	if len(a.Shape) == 0 || a.Shape[len(a.Shape)-1] < 2 || part < 0 {
		return false, errUnfit
	}
	n, stride := a.Shape[len(a.Shape)-1]-1, a.Strides[len(a.Shape)-1]
	// Element k is paired with n - k.
	pairs := n/2 + 1
	perLane := (pairs + spanPairs - 1) / spanPairs
	spans := a.Size() / (n + 1) * perLane
	spanUnits := unitsPerBatch + unitsPerPair*min(pairs, spanPairs)
	first, count := cut(spans, spanUnits, part)
	if count == 0 {
		return false, nil
	}
	units := int64(count * spanUnits)
	task.Spend(units)

	circle := newCircle(2 * int64(n))
	return first+count < spans, nd.Share(task, units, count, func(piece int) error {
		s := scratches.Get().(*scratch)
		defer scratches.Put(s)
		lane, k := (first+piece)/perLane, (first+piece)%perLane*spanPairs
		at, _ := a.Run(lane * (n + 1))
		low, high := s.buffers(min(spanPairs, pairs-k))
		a.ReadRun(strided.BytesOf(low), at+k*stride, stride)
		a.ReadRun(strided.BytesOf(high), at+(n-k)*stride, -stride)
		circle.untangle(low, high, int64(k), inverse)
		a.WriteRun(strided.BytesOf(high), at+(n-k)*stride, -stride)
		a.WriteRun(strided.BytesOf(low), at+k*stride, stride)
		return nil
	})
}

// untangle takes the elements from number first up, and their partners.
func (c *circle) untangle(low, high []complex128, first int64, inverse bool) {
	for i, x := range low {
		turn := clockwise(c.root(first + int64(i)))
		if inverse {
			turn = conjugate(turn)
		}
		y := conjugate(high[i])
		even, odd := plus(x, y), times(minus(x, y), turn)
		low[i], high[i] = plus(even, odd), conjugate(minus(even, odd))
	}
}
