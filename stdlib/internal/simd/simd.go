// Package simd holds the inner loops of arrays, in Go and for each set of vector instructions.
//
// Invariant: every set gives the bits that the Go code gives. So each sum has an order that does
// not depend on the width of a vector, and a product is fused with a sum only where Go says math.FMA.
package simd

import (
	"math"
	"unsafe"

	"github.com/godwit-vm/godwit/stdlib/internal/fmath"
)

const (
	// group is the number of floats that divides whatever assembly is given.
	group = 8
	// Lanes is the number of partial sums that [Set.Sum] keeps.
	Lanes = 32
	// Depth is the distance between the rows that [Set.Tile] reads from its left factor.
	Depth = 256
	// MaxTileRows and MaxTileColumns are divided by the tile of every set.
	MaxTileRows, MaxTileColumns = 8, 24
)

// A binaryLoop does n elements, which is a positive multiple of group. So do the others.
type binaryLoop func(out, a, b *float64, n int)

// A Set is the loops for one kind of CPU. Where one is nil, Go does the work.
//
// The slices of one call are equally long. An output may be an input, but must not overlap one in part.
type Set struct {
	Name                  string
	TileRows, TileColumns int

	add, sub, mul, div binaryLoop
	sqrt               func(out, a *float64, n int)
	// exp stops before a vector with an element beyond the recipe's limit.
	exp       func(out, a *float64, n int, recipe *fmath.ExpRecipe) (done int)
	addScaled func(y, x *float64, n int, scale float64)
	// sum takes a multiple of Lanes.
	sum  func(a *float64, n int) float64
	tile func(depth int, a, b, c *float64, rowBytes int)
}

// Sets has those that this CPU can run, with the quickest first. GODEBUG=cpu.avx512f=off and its kin switch one off.
var Sets = append(tunedSets(), &Set{Name: "portable", TileRows: 4, TileColumns: 2})

// Best is the set to use.
var Best = Sets[0]

// run returns how many elements it has done.
func (loop binaryLoop) run(out, a, b []float64) int {
	n := len(out) &^ (group - 1)
	if loop == nil || n == 0 {
		return 0
	}
	loop(&out[0], &a[:n][0], &b[:n][0], n)
	return n
}

// Add sets out to a + b.
func (s *Set) Add(out, a, b []float64) {
	for i := s.add.run(out, a, b); i < len(out); i++ {
		out[i] = a[i] + b[i]
	}
}

// Sub sets out to a - b.
func (s *Set) Sub(out, a, b []float64) {
	for i := s.sub.run(out, a, b); i < len(out); i++ {
		out[i] = a[i] - b[i]
	}
}

// Mul sets out to a * b.
func (s *Set) Mul(out, a, b []float64) {
	for i := s.mul.run(out, a, b); i < len(out); i++ {
		out[i] = a[i] * b[i]
	}
}

// Div sets out to a / b.
func (s *Set) Div(out, a, b []float64) {
	for i := s.div.run(out, a, b); i < len(out); i++ {
		out[i] = a[i] / b[i]
	}
}

// Sqrt sets out to the square roots of a.
func (s *Set) Sqrt(out, a []float64) {
	done := 0
	if s.sqrt != nil && len(out) >= group {
		done = len(out) &^ (group - 1)
		s.sqrt(&out[0], &a[:done][0], done)
	}
	for i := done; i < len(out); i++ {
		out[i] = math.Sqrt(a[i])
	}
}

// Exp sets out to fmath.Exp of a.
func (s *Set) Exp(out, a []float64) {
	for done := 0; done < len(out); {
		whole := (len(out) - done) &^ (group - 1)
		if s.exp != nil && whole > 0 {
			done += s.exp(&out[done], &a[done : done+whole][0], whole, &fmath.Recipe)
		}
		for end := min(done+group, len(out)); done < end; done++ {
			out[done] = fmath.Exp(a[done])
		}
	}
}

// AddScaled adds scale * x to y, with one rounding for each element.
func (s *Set) AddScaled(y, x []float64, scale float64) {
	done := 0
	if s.addScaled != nil && len(y) >= group {
		done = len(y) &^ (group - 1)
		s.addScaled(&y[0], &x[:done][0], done, scale)
	}
	for i := done; i < len(y); i++ {
		y[i] = math.FMA(scale, x[i], y[i])
	}
}

// Sum adds element i to lane i % Lanes, for as many whole rounds as there are. It then adds the
// upper half of the lanes to the lower until one is left, and to that the remaining elements in turn.
func (s *Set) Sum(a []float64) (total float64) {
	whole := len(a) &^ (Lanes - 1)
	switch {
	case whole == 0:
	case s.sum != nil:
		total = s.sum(&a[0], whole)
	default:
		total = sumOfLanes(a[:whole])
	}
	for _, x := range a[whole:] {
		total += x
	}
	return total
}

func sumOfLanes(a []float64) float64 {
	var lanes [Lanes]float64
	for ; len(a) > 0; a = a[Lanes:] {
		for i, x := range a[:Lanes] {
			lanes[i] += x
		}
	}
	for half := Lanes / 2; half > 0; half /= 2 {
		for i := range half {
			lanes[i] += lanes[i+half]
		}
	}
	return lanes[0]
}

// Tile adds a product to a tile of c, whose rows are stride apart. For each k below depth in turn,
// c[i, j] becomes FMA(a[i*Depth + k], b[k*TileColumns + j], c[i, j]). The depth is from 1 to Depth.
func (s *Set) Tile(depth int, a, b, c []float64, stride int) {
	_, _, _ = a[(s.TileRows-1)*Depth+depth-1], b[depth*s.TileColumns-1], c[(s.TileRows-1)*stride+s.TileColumns-1]
	if s.tile != nil {
		s.tile(depth, &a[0], &b[0], &c[0], stride*int(unsafe.Sizeof(c[0])))
		return
	}
	row0, row1, row2, row3 := c, c[stride:], c[2*stride:], c[3*stride:]
	c00, c01, c10, c11, c20, c21, c30, c31 := row0[0], row0[1], row1[0], row1[1], row2[0], row2[1], row3[0], row3[1]
	for k := range depth {
		left, right := b[2*k], b[2*k+1]
		c00, c01 = math.FMA(a[k], left, c00), math.FMA(a[k], right, c01)
		c10, c11 = math.FMA(a[Depth+k], left, c10), math.FMA(a[Depth+k], right, c11)
		c20, c21 = math.FMA(a[2*Depth+k], left, c20), math.FMA(a[2*Depth+k], right, c21)
		c30, c31 = math.FMA(a[3*Depth+k], left, c30), math.FMA(a[3*Depth+k], right, c31)
	}
	row0[0], row0[1], row1[0], row1[1], row2[0], row2[1], row3[0], row3[1] = c00, c01, c10, c11, c20, c21, c30, c31
}
