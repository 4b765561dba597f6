package chart

import (
	"fmt"
	"math"

	"github.com/godwit-vm/godwit/stdlib/internal/fmath"
)

// A scale maps numbers to shares of an axis's length.
//
// Invariant: low and high are finite, low < high, and with isLog both are positive.
type scale struct {
	low, high       float64
	isLog           bool
	isFlipped       bool    // high is at the start
	logLow, logSpan float64 // the span is 0 if the scale is linear, or too short to differ from that
	countsCells     bool    // so only whole numbers have ticks
}

// farOut bounds a share, so that the geometry of a point far outside the frame stays finite.
const farOut = 1e9

// takes reports whether a number has a place on the scale. Any other is a gap.
func (s *scale) takes(v float64) bool { return isFinite(v) && (!s.isLog || v > 0) }

// share is 0 at the start of the axis and 1 at its end. It is nan for a gap.
func (s *scale) share(v float64) float64 {
	if !s.takes(v) {
		return math.NaN()
	}
	return s.reach(v)
}

// reach is share for the end of a bar, which runs off the frame if it is infinite, or is too low for a log scale.
func (s *scale) reach(v float64) float64 {
	var share float64
	switch {
	case s.isLog && v <= 0:
		share = -farOut
	case s.logSpan > 0:
		share = (fmath.Log10(v) - s.logLow) / s.logSpan
	case isFinite(s.high-s.low) && isFinite(v-s.low):
		share = (v - s.low) / (s.high - s.low)
	default:
		share = (times(v, 0.5) - times(s.low, 0.5)) / (times(s.high, 0.5) - times(s.low, 0.5))
	}
	return s.oriented(min(max(share, -farOut), farOut))
}

func (s *scale) oriented(share float64) float64 {
	if s.isFlipped {
		return 1 - share
	}
	return share
}

// A fitting is a scale that is still gathering its data.
type fitting struct {
	scale
	given Axis
	edges []float64 // numbers past which no margin goes: an image's sides, and the foot of bars
}

func newFitting(name string, given Axis) (*fitting, error) {
	f := &fitting{scale: scale{low: math.Inf(1), high: math.Inf(-1), isLog: given.Scale == "log"}, given: given}
	if !f.isLog && given.Scale != "linear" {
		return nil, fmt.Errorf(`the scale of %s is "linear" or "log", and not %q`, name, given.Scale)
	}
	for _, limit := range []*float64{given.From, given.To} {
		if limit != nil && !f.takes(*limit) {
			return nil, fmt.Errorf("%g cannot be a limit of %s; give a finite number, which is positive on a log scale, or nil to fit the data", *limit, name)
		}
	}
	return f, nil
}

func (f *fitting) add(values ...float64) {
	for _, v := range values {
		if f.takes(v) {
			f.low, f.high = min(f.low, v), max(f.high, v)
		}
	}
}

func (f *fitting) addEdges(values ...float64) {
	f.add(values...)
	f.edges = append(f.edges, values...)
}

// settle leaves a share of the data's span free at each end that has no limit.
func (f *fitting) settle(margin float64) *scale {
	s, from, to := f.scale, f.given.From, f.given.To
	if s.low > s.high {
		s.low, s.high, margin = 0, 1, 0
		if s.isLog {
			s.low, s.high = 1, 10
		}
	}
	if from != nil && to != nil {
		s.isFlipped = *from > *to
	}
	if s.isFlipped {
		from, to = to, from
	}
	if from != nil {
		s.low, s.high = *from, max(s.high, *from)
	}
	if to != nil {
		s.low, s.high = min(s.low, *to), *to
	}
	low, high := s.widened(margin)
	// Below this span a tick's step would not be a float.
	const shortest = 1e-320
	if s.high-s.low < shortest {
		low, high = s.aroundConstant()
	} else {
		low, high = f.withinEdges(low, high)
	}
	// A limit gives way only if the axis would otherwise have no length.
	if from != nil && high-*from >= shortest {
		low = *from
	}
	if to != nil && *to-low >= shortest {
		high = *to
	}
	s.low, s.high = low, high
	if s.isLog && high/low > 1+1e-6 {
		s.logLow = fmath.Log10(low)
		s.logSpan = fmath.Log10(high) - s.logLow
	}
	return &s
}

func (f *fitting) withinEdges(low, high float64) (float64, float64) {
	for _, edge := range f.edges {
		if edge == f.low {
			low = edge
		}
		if edge == f.high {
			high = edge
		}
	}
	return low, high
}

func (s *scale) widened(margin float64) (low, high float64) {
	if s.isLog {
		factor := fmath.Pow(10, margin*(fmath.Log10(s.high)-fmath.Log10(s.low)))
		return s.bounded(s.low/factor, s.high*factor)
	}
	extra := times(margin, s.high) - times(margin, s.low)
	return s.bounded(s.low-extra, s.high+extra)
}

func (s *scale) aroundConstant() (low, high float64) {
	if s.isLog {
		return s.bounded(s.low/10, max(s.high*10, 1e-310))
	}
	extra := times(0.05, math.Abs(s.low))
	if extra < 1e-315 {
		extra = 1
	}
	return s.bounded(s.low-extra, s.high+extra)
}

func (s *scale) bounded(low, high float64) (float64, float64) {
	least := -math.MaxFloat64
	if s.isLog {
		least = math.SmallestNonzeroFloat64
	}
	return max(low, least), min(high, math.MaxFloat64)
}
