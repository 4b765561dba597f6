package nd

import (
	"math/bits"

	"github.com/godwit-vm/godwit/internal/vm/strided"
	"github.com/godwit-vm/godwit/stdlib/internal/simd"
)

// Floats are summed pairwise: a run is cut at the greatest power of two below its length, until
// the parts have at most sumBlock elements. The error then grows with the logarithm of the length.
const (
	sumBlock = 1024
	// sumPiece is a power of two, so the sums of pieces combine as the cuts would have them.
	sumPiece = 256 * sumBlock
)

// SumUnits returns the work of taking that many sums of size elements in all.
func SumUnits(sums, size int) int64 { return int64(size)/4 + 8*int64(sums) }

// Sum fills a new array with the sums of equal runs of a's elements. Both are of floats, and the SumUnits have been spent.
func Sum(task Task, out, a strided.Array) error {
	sums, size := out.Size(), a.Size()
	if sums == 0 {
		return nil
	}
	a.Layout = a.Merged()
	length, totals := size/sums, strided.As[float64](out.Data)
	defer strided.Float.SwapIfBigEndian(out.Data)
	if length <= sumPiece {
		each := sumPiece / max(length, 32)
		return Make(task, SumUnits(sums, size), piecesOf(sums, each), func(piece int) error {
			s := scratches.Get().(*scratch)
			defer scratches.Put(s)
			for i := piece * each; i < min(piece*each+each, sums); i++ {
				totals[i] = s.sum(&a, i*length, length)
			}
			return nil
		})
	}
	parts := piecesOf(length, sumPiece)
	partial := make([]float64, sums*parts)
	err := Make(task, SumUnits(sums, size), len(partial), func(piece int) error {
		s := scratches.Get().(*scratch)
		defer scratches.Put(s)
		start := piece % parts * sumPiece
		partial[piece] = s.sum(&a, piece/parts*length+start, min(sumPiece, length-start))
		return nil
	})
	for i := range totals {
		totals[i] = pairwise(partial[i*parts:][:parts])
	}
	return err
}

func cutOf(n int) int { return 1 << (bits.Len(uint(n-1)) - 1) }

func (s *scratch) sum(a *strided.Array, first, n int) float64 {
	switch {
	case n == 0:
		return 0
	case n <= sumBlock:
		return simd.Best.Sum(strided.As[float64](a.View(strided.BytesOf(s.floats[:n]), first)))
	}
	cut := cutOf(n)
	return s.sum(a, first, cut) + s.sum(a, first+cut, n-cut)
}

func pairwise(sums []float64) float64 {
	if len(sums) == 1 {
		return sums[0]
	}
	cut := cutOf(len(sums))
	return pairwise(sums[:cut]) + pairwise(sums[cut:])
}
