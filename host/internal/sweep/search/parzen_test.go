//go:build !race

package search

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"
)

// A problem is a standard test function on a box.
type problem struct {
	name string
	box  [][2]float64
	f    func(x []float64) float64
}

func cube(dimensions int, from, to float64) [][2]float64 {
	return slices.Repeat([][2]float64{{from, to}}, dimensions)
}

func sumOf(x []float64, term func(float64) float64) (sum float64) {
	for _, v := range x {
		sum += term(v)
	}
	return sum
}

func square(v float64) float64 { return v * v }

func rosenbrock(x []float64) (sum float64) {
	for i := range len(x) - 1 {
		sum += 100*square(x[i+1]-x[i]*x[i]) + square(1-x[i])
	}
	return sum
}

func branin(x []float64) float64 {
	return square(x[1]-5.1/(4*math.Pi*math.Pi)*x[0]*x[0]+5/math.Pi*x[0]-6) + 10*(1-1/(8*math.Pi))*math.Cos(x[0]) + 10
}

func hartmann(x []float64) (sum float64) {
	steepness := [4][6]float64{{10, 3, 17, 3.5, 1.7, 8}, {.05, 10, 17, .1, 8, 14}, {3, 3.5, 1.7, 10, 17, 8}, {17, 8, .05, 10, .1, 14}}
	centres := [4][6]float64{
		{1312, 1696, 5569, 124, 8283, 5886}, {2329, 4135, 8307, 3736, 1004, 9991}, {2348, 1451, 3522, 2883, 3047, 6650}, {4047, 8828, 8732, 5743, 1091, 381},
	}
	for i, depth := range []float64{1, 1.2, 3, 3.2} {
		var distance float64
		for j, v := range x {
			distance += steepness[i][j] * square(v-centres[i][j]*1e-4)
		}
		sum -= depth * math.Exp(-distance)
	}
	return sum
}

func wave(v float64) float64 { return math.Cos(2 * math.Pi * v) }

func ackley(x []float64) float64 {
	n := float64(len(x))
	return 20 + math.E - 20*math.Exp(-0.2*math.Sqrt(sumOf(x, square)/n)) - math.Exp(sumOf(x, wave)/n)
}

var problems = []problem{
	{"sphere", cube(5, -3, 7), func(x []float64) float64 { return sumOf(x, square) }},
	{"rosenbrock", cube(4, -5, 10), rosenbrock},
	{"branin", [][2]float64{{-5, 10}, {0, 15}}, branin},
	{"hartmann", cube(6, 0, 1), hartmann},
	{"ackley", cube(5, -15, 30), ackley},
	{"rastrigin", cube(3, -4, 6), func(x []float64) float64 { return sumOf(x, func(v float64) float64 { return v*v - 10*wave(v) + 10 }) }},
	{"styblinski", cube(4, -5, 5), func(x []float64) float64 {
		return sumOf(x, func(v float64) float64 { return v*v*v*v - 16*v*v + 5*v }) / 2
	}},
	{"himmelblau", cube(2, -5, 5), func(x []float64) float64 { return square(x[0]*x[0]+x[1]-11) + square(x[0]+x[1]*x[1]-7) }},
}

// bestSoFar returns the least value after each trial.
func (p problem) bestSoFar(seed uint64, count int) (best []float64) {
	axes := slices.Repeat([]Axis{{Size: 100_000, Ordered: true}}, len(p.box))
	random, least := rand.New(rand.NewPCG(seed, 0)), math.Inf(1)
	var trials []*Trial
	for number := range int64(count) {
		t := &Trial{Number: number, At: Suggest(axes, trials, random), State: Finished}
		var x []float64
		for n, ends := range p.box {
			x = append(x, ends[0]+(ends[1]-ends[0])*axes[n].unit(t.At[n]))
		}
		t.Loss = p.f(x)
		trials, least = append(trials, t), min(least, t.Loss)
		best = append(best, least)
	}
	return best
}

// medians returns those of the least values after 30, 50 and 100 trials.
func (p problem) medians(firstSeed, seeds uint64) (medians [3]float64) {
	var columns [3][]float64
	for seed := range seeds {
		best := p.bestSoFar(firstSeed+seed, 100)
		for i, trials := range []int{30, 50, 100} {
			columns[i] = append(columns[i], best[trials-1])
		}
	}
	for i, column := range columns {
		slices.Sort(column)
		medians[i] = (column[(seeds-1)/2] + column[seeds/2]) / 2
	}
	return medians
}

// The figures are the medians of Optuna 4.8.0's default sampler, over its seeds 0 to 19.
func TestNoWorseThanOptuna(t *testing.T) {
	optuna := map[string][3]float64{
		"sphere": {5.302, 2.870, 1.012}, "rosenbrock": {985.6, 274.3, 64.14}, "branin": {1.216, 0.7205, 0.4275}, "hartmann": {-1.880, -2.390, -2.959},
		"ackley": {14.57, 12.93, 9.251}, "rastrigin": {15.49, 12.58, 8.804}, "styblinski": {-118.1, -123.2, -139.9}, "himmelblau": {4.869, 1.528, 0.3930},
	}
	for _, p := range problems {
		ours := p.medians(0, 20)
		t.Logf("%s: %.4g, and Optuna %.4g", p.name, ours, optuna[p.name])
		for i, theirs := range optuna[p.name] {
			if ours[i] > theirs {
				t.Errorf("%s is worse", p.name)
			}
		}
	}
}

func TestNoPointOfASmallSpaceIsTriedTwice(t *testing.T) {
	axes, random := []Axis{{Size: 3}, {Size: 7, Ordered: true}, {Size: 2}}, rand.New(rand.NewPCG(1, 0))
	var trials []*Trial
	for number := range int64(3 * 7 * 2) {
		at := Suggest(axes, trials, random)
		if tried(trials, at) {
			t.Fatalf("trial %d repeats %v", number, at)
		}
		trials = append(trials, &Trial{Number: number, At: at, State: Finished, Loss: float64(at[0] + at[1])})
	}
}
