package search

import (
	"cmp"
	"math"
	"math/rand/v2"
	"slices"
)

// This file chooses points with a tree-structured Parzen estimator (TPE), over all axes together: it draws
// candidates near the best trials, and takes the one that is least like the others.

const (
	firstTrials = 8 // These are spread out, since nothing is known.
	candidates  = 64
	// The good trials are this share of all, up to a limit. The others count as bad, or the latest of them do.
	goodShare = 0.1
	mostGood  = 25
	mostBad   = 500
	// A kernel's width is a share of its trials' spread, but at least floorScale / trials^floorPower.
	spreadShare = 0.4
	floorScale  = 0.6
	floorPower  = 0.65
	// priorWeight is that of the flat kernel, in trials.
	priorWeight = 0.5
	// keepChance is how often a draw keeps the value of a param that is no number.
	keepChance = 0.7
)

// Suggest returns the positions of the trial to start next. It avoids those that have been tried, if it can.
func Suggest(axes []Axis, trials []*Trial, random *rand.Rand) []int64 {
	ranked := slices.DeleteFunc(slices.Clone(trials), func(t *Trial) bool { return !t.scored() })
	draw, merit := func() []int64 { return anywhere(axes, random) }, func(at []int64) float64 { return clearance(axes, trials, at) }
	if len(trials) >= firstTrials && len(ranked) >= 2 {
		slices.SortFunc(ranked, byPromise)
		good := ranked[:min(mostGood, max(2, int(math.Ceil(goodShare*float64(len(ranked))))))]
		// A trial that still runs counts as bad, so that those which run side by side differ.
		bad := slices.DeleteFunc(slices.Clone(trials[max(0, len(trials)-mostBad):]), func(t *Trial) bool { return slices.Contains(good, t) })
		near, far := newParzen(axes, good, len(ranked), true), newParzen(axes, bad, len(ranked), false)
		draw, merit = func() []int64 { return near.draw(random) }, func(at []int64) float64 { return near.density(at) / far.density(at) }
	}
	if at := bestUntried(trials, draw, merit); at != nil {
		return at
	}
	return untried(axes, trials, random)
}

func (t *Trial) scored() bool {
	return (t.State == Finished || t.State != Failed && t.Reports > 0) && !hopeless(t.Loss)
}

// byPromise puts a trial that has come further before one that was paused earlier.
func byPromise(a, b *Trial) int {
	reach := func(t *Trial) int64 {
		if t.State == Finished {
			return math.MaxInt64
		}
		return t.Reports
	}
	return cmp.Or(cmp.Compare(reach(b), reach(a)), cmp.Compare(a.Loss, b.Loss), cmp.Compare(a.Number, b.Number))
}

func bestUntried(trials []*Trial, draw func() []int64, merit func([]int64) float64) (best []int64) {
	most := math.Inf(-1)
	for range candidates {
		at := draw()
		if m := merit(at); m > most && !tried(trials, at) {
			best, most = at, m
		}
	}
	return best
}

func tried(trials []*Trial, at []int64) bool {
	return slices.ContainsFunc(trials, func(t *Trial) bool { return slices.Equal(t.At, at) })
}

// untried counts on from a random point, as an odometer does. One more step than there are trials must do.
func untried(axes []Axis, trials []*Trial, random *rand.Rand) []int64 {
	at := anywhere(axes, random)
	for steps := 0; steps <= len(trials) && tried(trials, at); steps++ {
		for n, a := range axes {
			at[n] = (at[n] + 1) % a.Size
			if at[n] != 0 {
				break
			}
		}
	}
	return at
}

func anywhere(axes []Axis, random *rand.Rand) []int64 {
	at := make([]int64, len(axes))
	for n, a := range axes {
		at[n] = random.Int64N(a.Size)
	}
	return at
}

// clearance is how far a point is from the nearest trial on any one axis, so the first trials fill each axis evenly.
func clearance(axes []Axis, trials []*Trial, at []int64) (sum float64) {
	for n, a := range axes {
		nearest := 1.0
		for _, t := range trials {
			if a.Ordered || t.At[n] == at[n] {
				nearest = min(nearest, math.Abs(a.unit(t.At[n])-a.unit(at[n])))
			}
		}
		if a.Ordered {
			nearest = min(nearest, 2*a.unit(at[n]), 2*(1-a.unit(at[n])))
		}
		sum += nearest
	}
	return sum
}

// A parzen is a mixture of one kernel for each of some trials, and a flat one.
type parzen struct {
	axes    []Axis
	trials  []*Trial
	weights []float64
	total   float64   // Of the weights and priorWeight.
	widths  []float64 // For each axis.
}

// newParzen makes its kernels narrower as the trials draw together, but only as far as their number warrants.
func newParzen(axes []Axis, trials []*Trial, known int, byRank bool) *parzen {
	p := &parzen{axes: axes, trials: trials, total: priorWeight}
	for rank := range trials {
		weight := 1.0
		if byRank {
			weight = 2 * float64(len(trials)-rank) / float64(len(trials)+1)
		}
		p.weights, p.total = append(p.weights, weight), p.total+weight
	}
	floor := floorScale / math.Pow(float64(known), floorPower)
	for n, a := range axes {
		p.widths = append(p.widths, max(spreadShare*p.spread(n), floor, 0.5/float64(a.Size)))
	}
	return p
}

// spread returns the standard deviation of the trials on an axis.
func (p *parzen) spread(axis int) float64 {
	var sum, squares float64
	for _, t := range p.trials {
		x := p.axes[axis].unit(t.At[axis])
		sum, squares = sum+x, squares+x*x
	}
	count := float64(max(1, len(p.trials)))
	return math.Sqrt(max(0, squares/count-sum*sum/count/count))
}

func (p *parzen) draw(random *rand.Rand) []int64 {
	at, lot := anywhere(p.axes, random), random.Float64()*p.total
	for i, t := range p.trials {
		lot -= p.weights[i]
		if lot >= 0 {
			continue
		}
		for n, a := range p.axes {
			if a.Ordered {
				at[n] = a.position(drawNear(a.unit(t.At[n]), p.widths[n], random))
			} else if random.Float64() < keepChance {
				at[n] = t.At[n]
			}
		}
		break
	}
	return at
}

// density is 1 everywhere for a flat distribution.
func (p *parzen) density(at []int64) float64 {
	sum := priorWeight
	for i, t := range p.trials {
		height, distance := p.weights[i], 0.0
		for n, a := range p.axes {
			switch {
			case a.Ordered:
				z := (a.unit(at[n]) - a.unit(t.At[n])) / p.widths[n]
				height, distance = height/(p.widths[n]*math.Sqrt(2*math.Pi)), distance+z*z
			case at[n] == t.At[n]:
				height *= 1 - keepChance + keepChance*float64(a.Size)
			default:
				height *= 1 - keepChance
			}
		}
		sum += height * math.Exp(-distance/2)
	}
	return sum / p.total
}
