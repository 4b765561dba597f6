package simd

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/godwit-vm/godwit/stdlib/internal/fmath"
)

var awkward = []float64{0, math.Copysign(0, -1), math.Inf(1), math.Inf(-1), math.NaN(), 5e-324, 689.9, -690, 709.7, -745, 1e300}

// floats gives n values, of which about one in oneIn is awkward.
func floats(random *rand.Rand, n, oneIn int) []float64 {
	values := make([]float64, n)
	for i := range values {
		values[i] = math.Ldexp(random.Float64()-0.5, random.IntN(20)-9)
		if random.IntN(oneIn) == 0 {
			values[i] = awkward[random.IntN(len(awkward))]
		}
	}
	return values
}

func sameBits(x, y float64) bool {
	return math.Float64bits(x) == math.Float64bits(y) || math.IsNaN(x) && math.IsNaN(y)
}

func TestEverySetGivesTheBitsOfTheDefinition(t *testing.T) {
	for _, s := range Sets {
		loops := map[string]struct {
			run  func(out, a, b []float64)
			each func(a, b float64) float64
		}{
			"add":  {s.Add, func(a, b float64) float64 { return a + b }},
			"sub":  {s.Sub, func(a, b float64) float64 { return a - b }},
			"mul":  {s.Mul, func(a, b float64) float64 { return a * b }},
			"div":  {s.Div, func(a, b float64) float64 { return a / b }},
			"sqrt": {func(out, a, _ []float64) { s.Sqrt(out, a) }, func(a, _ float64) float64 { return math.Sqrt(a) }},
			"exp":  {func(out, a, _ []float64) { s.Exp(out, a) }, func(a, _ float64) float64 { return fmath.Exp(a) }},
			"add scaled": {
				func(out, _, b []float64) { s.AddScaled(out, b, 0.1) },
				func(a, b float64) float64 { return math.FMA(0.1, b, a) },
			},
		}
		for name, loop := range loops {
			random := rand.New(rand.NewPCG(1, 2))
			for n := range 150 {
				a, b := floats(random, n+1, 40), floats(random, n, 40)
				got := slices.Clone(a)
				loop.run(got[:n], got[:n], b)
				for i := range n {
					a[i] = loop.each(a[i], b[i])
				}
				if !slices.EqualFunc(got, a, sameBits) {
					t.Fatalf("%s, %s of %d elements:\ngot  %v\nwant %v", s.Name, name, n, got, a)
				}
			}
		}
	}
}

func TestEverySetSumsInOneOrder(t *testing.T) {
	random, portable := rand.New(rand.NewPCG(3, 4)), Sets[len(Sets)-1]
	for n := range 600 {
		a := floats(random, n, 2000)
		for _, s := range Sets {
			if got, want := s.Sum(a), portable.Sum(a); !sameBits(got, want) {
				t.Fatalf("%s sums %d elements to %v, and Go to %v", s.Name, n, got, want)
			}
		}
	}
	counting := make([]float64, 100)
	for i := range counting {
		counting[i] = float64(i)
	}
	if got := Best.Sum(counting); got != 4950 {
		t.Errorf("0 to 99 sum to %v", got)
	}
}

func TestEverySetMultipliesATileInOrder(t *testing.T) {
	const stride = MaxTileColumns + 3
	random := rand.New(rand.NewPCG(5, 6))
	for _, s := range Sets {
		for _, depth := range []int{1, 2, 7, Depth} {
			a, b := floats(random, s.TileRows*Depth, 5000), floats(random, depth*s.TileColumns, 5000)
			got := floats(random, s.TileRows*stride, 5000)
			want := slices.Clone(got)
			s.Tile(depth, a, b, got, stride)
			for i := range s.TileRows {
				for j := range s.TileColumns {
					for k := range depth {
						want[i*stride+j] = math.FMA(a[i*Depth+k], b[k*s.TileColumns+j], want[i*stride+j])
					}
				}
			}
			if !slices.EqualFunc(got, want, sameBits) {
				t.Errorf("%s, at depth %d:\ngot  %v\nwant %v", s.Name, depth, got, want)
			}
		}
	}
}
