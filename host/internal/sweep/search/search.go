// Package search decides which trials a search starts, pauses, takes up and clones. It has no
// clock and does no I/O, and it keeps nothing between calls, so a search goes on from its trials alone.
package search

import (
	"cmp"
	"math"
)

// A State is what has become of a trial.
type State int

// The states.
const (
	Active   State = iota // It runs, or is due to.
	Paused                // At its latest report.
	Replaced              // It is paused, and a clone of another has its place.
	Finished
	Failed
)

// A Trial is one run of the program. A loss is a value of which less is better. It is +Inf in place of nan.
type Trial struct {
	Number int64
	At     []int64 // Its position on each axis.
	State  State
	// Reports counts those so far, and Losses has some of them by their count.
	Reports int64
	Losses  map[int64]float64
	// Loss is its result if it has finished, and else its latest report.
	Loss float64
	// Born is the count of reports at which it was cloned, or 0.
	Born int64
}

// An Axis is the values of one param, by position.
type Axis struct {
	Size    int64
	Ordered bool // Positions that are near each other have values that are.
}

// unit returns the middle of a position, on a scale from 0 to 1.
func (a Axis) unit(position int64) float64 { return (float64(position) + 0.5) / float64(a.Size) }

func (a Axis) position(unit float64) int64 { return min(a.Size-1, max(0, int64(unit*float64(a.Size)))) }

// A Policy says when trials that report are paused, and which of them go on.
type Policy interface {
	// Stop returns the count of reports at which to pause a trial that has made some, or 0 for never.
	Stop(reports int64) int64
	// Decide returns the paused trials that are to go on or, before that, those that are to be replaced.
	// More says that other trials will be started, once these have gone on.
	Decide(trials []*Trial, more bool) (resumed []*Trial, clones []Clone)
}

// A Clone is an order to put a copy of one trial in the place of another.
type Clone struct{ Of, For *Trial }

// at orders trials by their loss at a report.
func at(report int64) func(a, b *Trial) int {
	return func(a, b *Trial) int {
		return cmp.Or(cmp.Compare(a.Losses[report], b.Losses[report]), cmp.Compare(a.Number, b.Number))
	}
}

func reached(trials []*Trial, report int64) (those []*Trial) {
	for _, t := range trials {
		if _, ok := t.Losses[report]; ok && t.State != Failed {
			those = append(those, t)
		}
	}
	return those
}

func hopeless(loss float64) bool { return math.IsInf(loss, 1) }
