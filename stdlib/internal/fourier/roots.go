package fourier

import (
	"math"
	"math/bits"
	"sync"

	"github.com/godwit-vm/godwit/stdlib/internal/fmath"
)

// This file makes roots of unity.

// root returns exp(-2πi k/n), for 0 <= k < n. Whole quarter turns are taken off in integers, so that they are exact.
func root(k, n int64) complex128 {
	quarters := (4*k + n/2) / n
	angle := math.Pi / 2 * (float64(4*k-quarters*n) / float64(n))
	z := complex(fmath.Cos(angle), -fmath.Sin(angle))
	for range quarters {
		z = clockwise(z)
	}
	return z
}

// maxCachedRoots bounds what the process keeps for all its tasks, at 4 MiB.
const maxCachedRoots = 4 * MaxLength

// Invariant: size is the sum of the tables' lengths. A table never changes once it is there.
var cache struct {
	sync.Mutex
	tables map[int][]complex128
	size   int
}

// rootsOf returns root(k, n) for each k, in a table that must not be changed.
func rootsOf(n int) []complex128 {
	cache.Lock()
	defer cache.Unlock()
	if table, ok := cache.tables[n]; ok {
		return table
	}
	table := make([]complex128, n)
	for k := range table {
		table[k] = root(int64(k), int64(n))
	}
	if cache.tables == nil || cache.size+n > maxCachedRoots {
		cache.tables, cache.size = map[int][]complex128{}, 0
	}
	cache.tables[n] = table
	cache.size += n
	return table
}

// A circle gives the roots of a large n from two tables of about √n.
type circle struct {
	shift  uint
	coarse []complex128
	// fine has each root less 1. That is small, so its rounding hardly adds to that of coarse.
	fine []complex128
}

func newCircle(n int64) circle {
	shift := uint(bits.Len64(uint64(n)) / 2)
	c := circle{shift, make([]complex128, n>>shift+1), make([]complex128, 1<<shift)}
	for k := range c.coarse {
		c.coarse[k] = root(int64(k)<<shift%n, n)
	}
	for k := range c.fine {
		half := float64(math.Pi * (float64(k) / float64(n)))
		sin := fmath.Sin(half)
		c.fine[k] = complex(-2*sin*sin, -fmath.Sin(2*half))
	}
	return c
}

func (c *circle) root(k int64) complex128 {
	near := c.coarse[k>>c.shift]
	return plus(near, times(near, c.fine[k&(1<<c.shift-1)]))
}

// twiddle multiplies element k of lane j by root j*k, in an interleaved batch whose first lane has that index.
func (c *circle) twiddle(data []complex128, index, width int) {
	for k := int64(0); len(data) > 0; k++ {
		row, steps := data[:width], int64(index)*k
		for j, z := range row {
			row[j] = times(z, c.root(steps))
			steps += k
		}
		data = data[width:]
	}
}
