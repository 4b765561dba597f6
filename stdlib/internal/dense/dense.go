// Package dense holds the innermost loops of the linalg module, whose algorithms are in the prelude.
//
// Each function does a bounded amount of work on matrices of floats, and cannot be stopped.
// Its caller first spends the units that go with it.
//
// Invariant: elimination subtracts one product at a time, fused and in the order of the pivots, as a
// product of matrices does. So the bits do not depend on how a matrix is cut into blocks.
package dense

import (
	"math"
	"sync"

	"github.com/godwit-vm/godwit/internal/vm/strided"
	"github.com/godwit-vm/godwit/stdlib/internal/simd"
)

const (
	// MaxBlock is the most columns of a panel, and the most rows of a triangle. linalg_lu.gw has it too.
	MaxBlock = 24
	// MaxElements is the most that one call may change. linalg_lu.gw has it too.
	MaxElements = 1 << 19

	// strip is how many columns are worked on at once, so that MaxBlock rows of them stay in the first cache.
	strip = 128
	// piece is the same for two rows.
	piece = MaxBlock * strip / 3
)

// A matrix is an array of floats with two axes.
type matrix struct{ *strided.Array }

func (m matrix) position(i, j int) int { return m.Offset + i*m.Strides[0] + j*m.Strides[1] }

func (m matrix) readRow(to []float64, i, j int) {
	m.ReadRun(strided.BytesOf(to), m.position(i, j), m.Strides[1])
}

func (m matrix) writeRow(from []float64, i, j int) {
	m.WriteRun(strided.BytesOf(from), m.position(i, j), m.Strides[1])
}

// ownRow returns part of a row's own memory, or nil if the CPU cannot use that as it is.
func (m matrix) ownRow(i, j, count int) []float64 {
	return strided.As[float64](m.InPlace(m.position(i, j), m.Strides[1], count))
}

type scratch struct {
	panel    []float64
	triangle [MaxBlock][MaxBlock]float64
	rows     [MaxBlock * strip]float64
}

var scratches = sync.Pool{New: func() any { return new(scratch) }}

// PanelUnits returns the work of FactorPanel, for a matrix of that size.
func PanelUnits(rows, columns, width int) int64 { return int64(width) * int64(5*rows+columns/2) }

// FactorPanel takes len(pivots) steps of Gaussian elimination with partial pivoting, from the element [first, first] on.
// It exchanges whole rows, but eliminates only within those columns. Row first+k is exchanged with row pivots[k].
// A column that has no pivot but 0 is left as it is.
func FactorPanel(a strided.Array, first int, pivots []int64) {
	s := scratches.Get().(*scratch)
	defer scratches.Put(s)
	m, height, width := matrix{&a}, a.Shape[0]-first, len(pivots)
	if len(s.panel) < height*width {
		s.panel = make([]float64, height*width)
	}
	// The panel is held by columns, along which all its work goes.
	panel, row := s.panel[:height*width], s.triangle[0][:width]
	for i := range height {
		m.readRow(row, first+i, first)
		for j, x := range row {
			panel[j*height+i] = x
		}
	}
	for k := range pivots {
		pivot := first + eliminate(panel, height, k)
		s.exchangeRows(m, first+k, pivot)
		pivots[k] = int64(pivot)
	}
	for i := range height {
		for j := range row {
			row[j] = panel[j*height+i]
		}
		m.writeRow(row, first+i, first)
	}
}

// eliminate takes step k in a panel, and returns the row of its pivot.
func eliminate(panel []float64, height, k int) int {
	column := panel[k*height:][:height]
	best, largest := k, math.Abs(column[k])
	for i := k + 1; i < len(column); i++ {
		if size := math.Abs(column[i]); size > largest {
			best, largest = i, size
		}
	}
	for top := 0; top < len(panel); top += height {
		panel[top+k], panel[top+best] = panel[top+best], panel[top+k]
	}
	below := column[k+1:]
	if pivot := column[k]; pivot != 0 {
		divide(below, pivot)
	}
	for top := (k + 1) * height; top < len(panel); top += height {
		simd.Best.AddScaled(panel[top+k+1:top+height], below, -panel[top+k])
	}
	return best
}

// divide does not multiply by the reciprocal, with which two equal rows might not cancel.
func divide(xs []float64, divisor float64) {
	for i := range xs {
		xs[i] /= divisor
	}
}

func (s *scratch) exchangeRows(m matrix, i, j int) {
	if i == j {
		return
	}
	s.changeRows(m, i, j, func(x, y []float64) {
		held := s.rows[2*piece:][:len(x)]
		copy(held, x)
		copy(x, y)
		copy(y, held)
	})
}

// changeRows lets a function change two rows, a piece at a time. It uses the first two pieces of s.rows.
func (s *scratch) changeRows(m matrix, i, j int, change func(x, y []float64)) {
	for from := 0; from < m.Shape[1]; from += piece {
		count := min(piece, m.Shape[1]-from)
		if own := m.ownRow(i, from, count); own != nil {
			change(own, m.ownRow(j, from, count))
			continue
		}
		x, y := s.rows[:count], s.rows[piece:][:count]
		m.readRow(x, i, from)
		m.readRow(y, j, from)
		change(x, y)
		m.writeRow(x, i, from)
		m.writeRow(y, j, from)
	}
}

// SubstituteUnits returns the work of Substitute, for a right side of that size.
func SubstituteUnits(rows, columns int) int64 { return int64(rows) * int64(3*columns+2*rows) }

// Substitute replaces b by the solution of lower @ x = b. It uses nothing above the diagonal, nor that itself if it is unit.
func Substitute(b, lower strided.Array, unit bool) {
	s := scratches.Get().(*scratch)
	defer scratches.Put(s)
	m, rows, columns := matrix{&b}, b.Shape[0], b.Shape[1]
	for i := range rows {
		matrix{&lower}.readRow(s.triangle[i][:i+1], i, 0)
	}
	for from := 0; from < columns; from += strip {
		count := min(strip, columns-from)
		for i := range rows {
			row := s.rows[i*count:][:count]
			m.readRow(row, i, from)
			for k, factor := range s.triangle[i][:i] {
				simd.Best.AddScaled(row, s.rows[k*count:][:count], -factor)
			}
			if !unit {
				divide(row, s.triangle[i][i])
			}
			m.writeRow(row, i, from)
		}
	}
}

// RotateUnits returns the work of Rotate, for rows of that length.
func RotateUnits(columns int) int64 { return int64(columns / 2) }

// Rotate replaces the rows x = a[i] and y = a[j] by cos*x + sin*y and cos*y - sin*x. The cosine must not be negative.
//
// It does so by three shears, which vector instructions do in place. No factor of theirs exceeds 1, so they lose no digits.
func Rotate(a strided.Array, i, j int, cos, sin float64) {
	s := scratches.Get().(*scratch)
	defer scratches.Put(s)
	halfTangent := sin / (1 + cos)
	s.changeRows(matrix{&a}, i, j, func(x, y []float64) {
		simd.Best.AddScaled(x, y, halfTangent)
		simd.Best.AddScaled(y, x, -sin)
		simd.Best.AddScaled(x, y, halfTangent)
	})
}
