// Package fourier takes short discrete Fourier transforms, many at a time. The prelude's fft.gw builds
// long ones from them, and those whose length has a large prime factor. So no table here is large,
// and whatever is large lies in the task's memory, where it is counted and saved.
//
// Invariant: no product is fused with a sum, and the bits of a lane do not depend on the lanes beside it.
package fourier

import (
	"errors"
	"slices"
	"sync"

	"github.com/godwit-vm/godwit/internal/vm/strided"
	"github.com/godwit-vm/godwit/stdlib/internal/nd"
)

// The limits of a lane's length, and of its prime factors. fft.gw has them too.
const (
	MaxLength = 1 << 16
	MaxRadix  = 61
)

const (
	// A batch is the lanes that are transformed together. Two copies of it stay in a core's second cache.
	batchElements = 1 << 14
	// partUnits is the work between two safe points.
	partUnits = 1 << 22
	// unitsPerBatch is what even the least piece of work costs.
	unitsPerBatch = 100
)

var errUnfit = errors.New("the program has a Fourier transform that does not suit its arrays")

// A Transform fills each lane along the last axis of Out with the transform of that lane of In, times Scale.
// The two are complex, and have one shape with two or more axes. They are the same view, or share no element.
type Transform struct {
	Out, In strided.Array
	Scale   float64
	// Inverse makes the sign of the exponent positive.
	Inverse bool
	// Twiddled also turns the element [..., j, k] by j*k steps of a circle that has one for each element of those two axes.
	// A plain transform along the other of them then completes one long transform.
	Twiddled bool
}

// Do does one part of the work, and reports whether another follows. The parts are numbered from 0.
func (t Transform) Do(task nd.Task, part int64) (more bool, err error) {
	shape := t.In.Shape
	if len(shape) < 2 || !slices.Equal(shape, t.Out.Shape) || part < 0 {
		return false, errUnfit
	}
	if t.In.Size() == 0 {
		return false, nil
	}
	lanes, length := shape[len(shape)-2], shape[len(shape)-1]
	radices, ok := radicesOf(length)
	if !ok || t.Twiddled && lanes > MaxLength {
		return false, errUnfit
	}
	width := min(max(batchElements/length, 1), lanes)
	perMatrix := (lanes + width - 1) / width
	batches := t.In.Size() / (lanes * length) * perMatrix
	batchUnits := unitsOf(radices, width*length)
	first, count := cut(batches, batchUnits, part)
	if count == 0 {
		return false, nil
	}
	units := int64(count * batchUnits)
	task.Spend(units)

	j := job{Transform: t, radices: radices, roots: rootsOf(length)}
	if t.Twiddled {
		j.circle = newCircle(int64(lanes) * int64(length))
	}
	return first+count < batches, nd.Share(task, units, count, func(piece int) error {
		matrix, lane := (first+piece)/perMatrix, (first+piece)%perMatrix*width
		j.transform(matrix*lanes+lane, lane, min(width, lanes-lane))
		return nil
	})
}

// cut returns the pieces that make up a part, given how many there are in all and the work of each.
func cut(pieces, units int, part int64) (first, count int) {
	perPart := max(partUnits/units, 1)
	if part > int64(pieces/perPart) {
		return pieces, 0
	}
	first = int(part) * perPart
	return first, min(perPart, pieces-first)
}

// unitsOf returns the work of a batch.
func unitsOf(radices []int, elements int) int {
	const copying = 4
	perElement := copying
	for _, radix := range radices {
		perElement += max(radix/3, 1)
	}
	return unitsPerBatch + perElement*elements
}

// A job is a transform with its tables.
type job struct {
	Transform
	radices []int
	roots   []complex128
	circle  circle
}

type scratch struct{ room []complex128 }

func (s *scratch) buffers(size int) (first, second []complex128) {
	if len(s.room) < 2*size {
		s.room = make([]complex128, 2*size)
	}
	return s.room[:size], s.room[size : 2*size]
}

var scratches = sync.Pool{New: func() any { return new(scratch) }}

// transform does a batch. Its first lane has that number among all, and that index along its own axis.
func (j *job) transform(number, index, width int) {
	s := scratches.Get().(*scratch)
	defer scratches.Put(s)
	data, spare := s.buffers(width * len(j.roots))
	batchOf(&j.In, number, width).read(data, spare)
	// The inverse is the conjugate of the transform of the conjugate.
	if j.Inverse {
		conjugateEach(data)
	}
	data, spare = stockham(data, spare, j.radices, j.roots)
	if j.Twiddled {
		j.circle.twiddle(data, index, width)
	}
	if j.Inverse {
		conjugateEach(data)
	}
	if j.Scale != 1 {
		for i, z := range data {
			data[i] = scaled(z, j.Scale)
		}
	}
	batchOf(&j.Out, number, width).write(data, spare)
}

func conjugateEach(data []complex128) {
	for i, z := range data {
		data[i] = conjugate(z)
	}
}
