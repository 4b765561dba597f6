package handover

import (
	"errors"
	"math/rand/v2"
	"slices"
	"testing"
)

// A trial is one hand-over with a network in which a test can lose messages.
type trial struct {
	source                 *Source
	target                 *Target
	problem                error
	inFlight               []Message
	sourceRuns, targetRuns int
	targetHolds            bool
}

func newTrial(problem error) *trial {
	epoch := Epoch{Incarnation: 1, Hop: 2}
	source, offer := NewSource(epoch, 3)
	return &trial{source: source, target: NewTarget(epoch), problem: problem, inFlight: []Message{*offer.Send}}
}

func (tr *trial) atSource(a Action) {
	if a.Do == Run {
		tr.sourceRuns++
	}
	if a.Send != nil {
		tr.inFlight = append(tr.inFlight, *a.Send)
	}
}

func (tr *trial) atTarget(a Action) {
	switch a.Do {
	case Verify:
		tr.targetHolds = true
		a = tr.target.Verified(tr.problem)
		tr.atTarget(a)
		return
	case Run:
		tr.targetRuns++
		tr.targetHolds = false
	case Drop:
		tr.targetHolds = false
	}
	if a.Send != nil {
		tr.inFlight = append(tr.inFlight, *a.Send)
	}
}

func (tr *trial) deliver(m Message) {
	if m.Kind == Offer || m.Kind == Commit || m.Kind == Abort {
		tr.atTarget(tr.target.Step(m))
	} else {
		tr.atSource(tr.source.Step(m))
	}
}

// settle delivers everything but the first message of kind lose, with ticks.
func (tr *trial) settle(lose Kind) {
	for range 5 {
		for len(tr.inFlight) > 0 {
			m := tr.inFlight[0]
			if tr.inFlight = tr.inFlight[1:]; m.Kind == lose {
				lose = ""
			} else {
				tr.deliver(m)
			}
		}
		tr.atTarget(tr.target.Tick())
		tr.atSource(tr.source.Tick())
	}
}

func TestOneLostMessage(t *testing.T) {
	tooBig := errors.New("too big")
	for _, c := range []struct {
		lose    Kind
		problem error
		moves   bool
	}{
		{"", nil, true}, {Offer, nil, false}, {Held, nil, true}, {Commit, nil, true}, {Started, nil, true},
		{"", tooBig, false}, {Refused, tooBig, false}, {Abort, tooBig, false},
	} {
		tr := newTrial(c.problem)
		tr.settle(c.lose)
		if tr.sourceRuns+tr.targetRuns != 1 || (tr.targetRuns == 1) != c.moves {
			t.Errorf("%+v: the source ran %d times and the target %d", c, tr.sourceRuns, tr.targetRuns)
		}
	}
}

func TestMessagesOfAnotherEpochChangeNothing(t *testing.T) {
	tr := newTrial(nil)
	tr.deliver(tr.inFlight[0])
	for _, kind := range []Kind{Held, Refused, Commit, Abort} {
		tr.deliver(Message{Kind: kind, Epoch: Epoch{Incarnation: 1, Hop: 1}})
	}
	if tr.source.Decided() || !tr.targetHolds {
		t.Errorf("decided: %v, target holds: %v", tr.source.Decided(), tr.targetHolds)
	}
}

func TestExactlyOneCopyRunsUnderAnySchedule(t *testing.T) {
	moved := 0
	const schedules = 10_000
	for seed := range uint64(schedules) {
		random := rand.New(rand.NewPCG(seed, 0))
		tr := newTrial(nil)
		if seed%5 == 0 {
			tr.problem = errors.New("refused")
		}
		for range 20 {
			switch choice := random.IntN(8); {
			case choice == 0:
				tr.atSource(tr.source.Tick())
			case choice == 1 || len(tr.inFlight) == 0:
				tr.atTarget(tr.target.Tick())
			default:
				i := random.IntN(len(tr.inFlight))
				m := tr.inFlight[i]
				if choice != 2 { // Otherwise it will come again.
					tr.inFlight = slices.Delete(tr.inFlight, i, i+1)
				}
				if choice > 4 || choice == 2 { // Otherwise it is lost.
					tr.deliver(m)
				}
			}
		}
		tr.settle("")
		if tr.sourceRuns+tr.targetRuns != 1 || tr.targetHolds {
			t.Fatalf("seed %d: %+v", seed, tr)
		}
		moved += tr.targetRuns
	}
	if moved == 0 || moved == schedules {
		t.Errorf("%d of %d schedules moved the task; both outcomes should occur", moved, schedules)
	}
}
