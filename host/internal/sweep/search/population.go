package search

import (
	"math"
	"math/rand/v2"
	"slices"
)

const (
	// One trial in this many is replaced in each generation.
	replacedOneIn = 4
	// A clone's numbers are about this share of their range away from its parent's.
	stride = 0.15
	// A clone has another value of a param that is no number this often.
	switchChance = 0.25
)

// Population is population-based training. All trials are paused after each Every reports, and
// the worst are replaced by clones of the best.
type Population struct{ Every int64 }

// Stop implements Policy.
func (p Population) Stop(reports int64) int64 { return (reports/p.Every + 1) * p.Every }

// Decide implements Policy.
func (p Population) Decide(trials []*Trial, more bool) (resumed []*Trial, clones []Clone) {
	if more || slices.ContainsFunc(trials, func(t *Trial) bool { return t.State == Active }) {
		return nil, nil
	}
	paused := slices.DeleteFunc(slices.Clone(trials), func(t *Trial) bool { return t.State != Paused })
	if len(paused) == 0 {
		return nil, nil
	}
	// A kill may have left some a generation behind the others.
	generation := int64(math.MaxInt64)
	for _, t := range paused {
		generation = min(generation, t.Reports)
	}
	paused = slices.DeleteFunc(paused, func(t *Trial) bool { return t.Reports > generation })
	ranked := slices.DeleteFunc(reached(trials, generation), func(t *Trial) bool { return t.Born >= generation })
	slices.SortFunc(ranked, at(generation))
	for i := range min(len(ranked)/2, max(1, len(ranked)/replacedOneIn)) {
		best, worst := ranked[i], ranked[len(ranked)-1-i]
		if slices.Contains(paused, best) && slices.Contains(paused, worst) && best.Losses[generation] < worst.Losses[generation] {
			clones = append(clones, Clone{Of: best, For: worst})
		}
	}
	return paused, clones
}

// Perturb returns positions near the given ones.
func Perturb(axes []Axis, from []int64, random *rand.Rand) []int64 {
	to := slices.Clone(from)
	for n, a := range axes {
		if a.Ordered {
			width := max(stride, 0.7/float64(a.Size))
			to[n] = a.position(drawNear(a.unit(from[n]), width, random))
		} else if random.Float64() < switchChance {
			to[n] = random.Int64N(a.Size)
		}
	}
	return to
}

// drawNear draws from a normal distribution that is cut to the range from 0 to 1.
func drawNear(middle, width float64, random *rand.Rand) float64 {
	for {
		if x := middle + width*random.NormFloat64(); x >= 0 && x < 1 {
			return x
		}
	}
}
