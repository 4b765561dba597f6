package nd

import (
	"math"
	"sync"

	"github.com/godwit-vm/godwit/internal/vm/strided"
	"github.com/godwit-vm/godwit/stdlib/internal/simd"
)

// This file multiplies matrices of floats. The definition is that for each k in turn, c[i, j] becomes
// FMA(a[i, k], b[k, j], c[i, j]). Any way to cut the work that keeps that order gives the same bits.

const (
	// A part is what is done between two safe points.
	partRows, partColumns, partDepth = 1024, 2 * panelColumns, simd.Depth
	// A panel of b stays in a core's second cache, while the rows of a pass through its first.
	panelColumns = 10 * simd.MaxTileColumns
	// productsPerUnit is about what AVX2 does.
	productsPerUnit = 16
)

// A matrix is part of an array with two axes.
type matrix struct {
	*strided.Array
	at, rows, columns int
}

func matrixOf(a *strided.Array) matrix { return matrix{a, a.Offset, a.Shape[0], a.Shape[1]} }

func (m matrix) position(i, j int) int { return m.at + i*m.Strides[0] + j*m.Strides[1] }

// part stops at the matrix's own ends.
func (m matrix) part(i, j, rows, columns int) matrix {
	return matrix{m.Array, m.position(i, j), min(rows, m.rows-i), min(columns, m.columns-j)}
}

func (m matrix) readRow(to []float64, i, j int) {
	m.ReadRun(strided.BytesOf(to), m.position(i, j), m.Strides[1])
}

// row is readRow, but returns the matrix's own memory in place of room where it can.
func (m matrix) row(room []float64, i, j int) []float64 {
	if own := m.InPlace(m.position(i, j), m.Strides[1], len(room)); own != nil {
		return strided.As[float64](own)
	}
	m.readRow(room, i, j)
	return room
}

func (m matrix) writeRow(from []float64, i, j int) {
	m.WriteRun(strided.BytesOf(from), m.position(i, j), m.Strides[1])
}

func (m matrix) transposed() matrix {
	a := *m.Array
	a.Strides = []int{m.Strides[1], m.Strides[0]}
	return matrix{&a, m.at, m.columns, m.rows}
}

// MultiplyAdd does one part of c += a @ b, or of c -= a @ b, and reports whether another follows.
// The parts are numbered from 0. c must not have an element of a or b.
func MultiplyAdd(task Task, c, a, b strided.Array, subtract bool, part int) (more bool, err error) {
	for _, m := range [...]strided.Array{c, a, b} {
		if len(m.Shape) != 2 || m.Element != strided.Float {
			return false, errorf("shape", "a product takes matrices of floats, and this has the shape %s", strided.Spell(m.Shape))
		}
	}
	rows, columns, depth := c.Shape[0], c.Shape[1], a.Shape[1]
	if a.Shape[0] != rows || b.Shape[0] != depth || b.Shape[1] != columns {
		return false, errorf("shape", "matrices of the shapes %s and %s have no product of the shape %s", strided.Spell(a.Shape), strided.Spell(b.Shape), strided.Spell(c.Shape))
	}
	down, across, deep := piecesOf(rows, partRows), piecesOf(columns, partColumns), piecesOf(depth, partDepth)
	if down*across == 0 || deep == 0 || part < 0 || part/deep >= down*across {
		return false, nil
	}
	i, j, k := part/deep/across*partRows, part/deep%across*partColumns, part%deep*partDepth
	p := product{
		c: matrixOf(&c).part(i, j, partRows, partColumns), subtract: subtract,
		a: matrixOf(&a).part(i, k, partRows, partDepth), b: matrixOf(&b).part(k, j, partDepth, partColumns),
	}
	return (part+1)/deep < down*across, p.share(task)
}

type product struct {
	c, a, b  matrix
	subtract bool
}

func (p product) share(task Task) error {
	rows, columns, depth := p.c.rows, p.c.columns, p.a.columns
	units := int64(rows*columns*depth/productsPerUnit + (rows+columns)*depth/2)
	task.Spend(units)
	cores := coresFor(task, units, piecesOf(rows, simd.MaxTileRows))
	if cores == 1 {
		p.multiply()
		return nil
	}
	each := piecesOf(piecesOf(rows, cores), simd.MaxTileRows) * simd.MaxTileRows
	return inParallel(cores, piecesOf(rows, each), func(piece int) error {
		band := p
		band.c, band.a = p.c.part(piece*each, 0, each, columns), p.a.part(piece*each, 0, each, depth)
		band.multiply()
		return nil
	})
}

// A packing has the factors in the order in which a tile reads them.
type packing struct {
	b    [partDepth * panelColumns]float64
	a    [simd.MaxTileRows * simd.Depth]float64
	tile [simd.MaxTileRows * simd.MaxTileColumns]float64
	x, y [partRows]float64
}

// An object so large starts at a page, so no vector of b crosses a line of the cache.
var packings = sync.Pool{New: func() any { return new(packing) }}

func (p product) multiply() {
	room := packings.Get().(*packing)
	defer packings.Put(room)
	switch {
	case p.c.columns == 1:
		room.matrixTimesVector(p)
	case p.c.rows == 1:
		room.matrixTimesVector(product{p.c.transposed(), p.b.transposed(), p.a.transposed(), p.subtract})
	default:
		for j := 0; j < p.c.columns; j += panelColumns {
			room.packPanel(p.b.part(0, j, partDepth, panelColumns), p.subtract)
			room.timesPanel(p.c.part(0, j, partRows, panelColumns), p.a)
		}
	}
}

// packPanel lays b out as strips that are a tile wide. Beyond its last column it leaves zeros, which are quick to compute with.
func (room *packing) packPanel(b matrix, negated bool) {
	width := simd.Best.TileColumns
	for k := range b.rows {
		row := b.row(room.x[:b.columns], k, 0)
		if negated {
			negate(room.x[:], row)
			row = room.x[:b.columns]
		}
		for j := 0; j < b.columns; j += width {
			strip := room.b[j*b.rows+k*width:][:width]
			if copied := copy(strip, row[j:]); copied < width {
				clear(strip[copied:])
			}
		}
	}
}

func (room *packing) timesPanel(c, a matrix) {
	set, depth := simd.Best, a.columns
	inPlace := c.InPlace(c.at, c.Strides[1], c.columns) != nil && c.Strides[0] >= c.columns
	floats := strided.As[float64](c.Data)
	for i := 0; i < c.rows; i += set.TileRows {
		rows := min(set.TileRows, c.rows-i)
		for r := range rows {
			a.readRow(room.a[r*simd.Depth:][:depth], i+r, 0)
		}
		for r := rows; r < set.TileRows; r++ {
			clear(room.a[r*simd.Depth:][:depth])
		}
		for j := 0; j < c.columns; j += set.TileColumns {
			strip := room.b[j*depth:]
			if inPlace && rows == set.TileRows && j+set.TileColumns <= c.columns {
				set.Tile(depth, room.a[:], strip, floats[c.position(i, j):], c.Strides[0])
			} else {
				room.copiedTile(c.part(i, j, rows, set.TileColumns), strip, depth)
			}
		}
	}
}

func (room *packing) copiedTile(c matrix, strip []float64, depth int) {
	for r := range c.rows {
		c.readRow(room.tile[r*simd.MaxTileColumns:][:c.columns], r, 0)
	}
	simd.Best.Tile(depth, room.a[:], strip, room.tile[:], simd.MaxTileColumns)
	for r := range c.rows {
		c.writeRow(room.tile[r*simd.MaxTileColumns:][:c.columns], r, 0)
	}
}

// matrixTimesVector reads a in the direction in which it lies, and packs nothing.
func (room *packing) matrixTimesVector(p product) {
	x, y := room.x[:p.a.columns], room.y[:p.a.rows]
	p.b.ReadRun(strided.BytesOf(x), p.b.at, p.b.Strides[0])
	p.c.ReadRun(strided.BytesOf(y), p.c.at, p.c.Strides[0])
	if p.subtract {
		negate(x, x)
	}
	if p.a.Strides[0] == 1 && len(y) > 1 {
		columns := p.a.transposed()
		for k, factor := range x {
			simd.Best.AddScaled(y, columns.row(room.b[:len(y)], k, 0), factor)
		}
	} else {
		room.dotRows(y, p.a, x)
	}
	p.c.WriteRun(strided.BytesOf(y), p.c.at, p.c.Strides[0])
}

// dotRows takes four rows at once, since each sum must wait for its own last step.
func (room *packing) dotRows(y []float64, a matrix, x []float64) {
	for i := 0; i < len(y); i += 4 {
		var rows [4][]float64
		var sums [4]float64
		copy(sums[:], y[i:])
		for r := range rows {
			rows[r] = a.row(room.a[r*simd.Depth:][:len(x)], min(i+r, len(y)-1), 0)
		}
		r0, r1, r2, r3 := rows[0][:len(x)], rows[1][:len(x)], rows[2][:len(x)], rows[3][:len(x)]
		s0, s1, s2, s3 := sums[0], sums[1], sums[2], sums[3]
		for k, factor := range x {
			s0, s1, s2, s3 = math.FMA(r0[k], factor, s0), math.FMA(r1[k], factor, s1), math.FMA(r2[k], factor, s2), math.FMA(r3[k], factor, s3)
		}
		copy(y[i:], []float64{s0, s1, s2, s3})
	}
}
