package search

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"
)

// A curve gives the loss of a trial at a report.
type curve func(number, report int64) float64

// play runs trials under a policy, and ends their stays in an order that the seed gives.
func play(policy Policy, count, length int64, loss curve, seed uint64) (trials []*Trial) {
	var due, running []*Trial
	for number := range count {
		trials = append(trials, &Trial{Number: number, Losses: map[int64]float64{}})
	}
	due = slices.Clone(trials)
	for random := rand.New(rand.NewPCG(seed, 0)); ; {
		if len(due) == 0 {
			due, _ = policy.Decide(trials, false)
			for _, t := range due {
				t.State = Active
			}
		}
		for len(due) > 0 && len(running) < 4 {
			due, running = due[1:], append(running, due[0])
		}
		if len(running) == 0 {
			return trials
		}
		i := random.IntN(len(running))
		t := running[i]
		running = slices.Delete(running, i, i+1)
		t.State, t.Reports = Paused, policy.Stop(t.Reports)
		if t.Reports > length {
			t.State, t.Reports = Finished, length
		}
		t.Loss = loss(t.Number, t.Reports)
		t.Losses[t.Reports] = t.Loss
	}
}

func TestHalvingFindsTheBestInAQuarterOfTheWork(t *testing.T) {
	for _, size := range [][2]int64{{27, 100}, {64, 50}, {100, 1000}, {200, 20}} {
		count, length := size[0], size[1]
		// The order of the trials is set from the start, but for those of about the same merit.
		loss := func(number, report int64) float64 {
			merit := math.Abs(float64(number)/float64(count) - 0.7)
			return merit + (1+0.1*math.Sin(float64(number)))/float64(report)
		}
		best := int64(0)
		for number := range count {
			if loss(number, length) < loss(best, length) {
				best = number
			}
		}
		for seed := range uint64(5) {
			trials := play(Halving{}, count, length, loss, seed)
			if share := workDone(trials) / float64(count*length); trials[best].State != Finished || share > 0.25 {
				t.Errorf("%d trials of %d reports: the best is %+v, after %.2f of the work", count, length, trials[best], share)
			}
		}
	}
}

func TestHalvingTakesUpATrialThatBeganBadly(t *testing.T) {
	late := func(number, report int64) float64 {
		if number == 40 && report > 2 {
			return 0
		}
		return 1 + float64(number)
	}
	if trials := play(Halving{}, 50, 100, late, 0); trials[40].State != Finished {
		t.Errorf("%+v", trials[40])
	}
}

func TestAGenerationIsClonedOnce(t *testing.T) {
	var trials []*Trial
	for number := range int64(8) {
		trials = append(trials, &Trial{Number: number, State: Paused, Reports: 5, Losses: map[int64]float64{5: float64(number)}})
	}
	policy := Population{Every: 5}
	if _, clones := policy.Decide(trials, false); !slices.Equal(clones, []Clone{{trials[0], trials[7]}, {trials[1], trials[6]}}) {
		t.Errorf("%+v", clones)
	}
	// A kill comes after the first clone.
	trials[7].State = Replaced
	trials = append(trials, &Trial{Number: 8, State: Paused, Reports: 5, Born: 5, Losses: map[int64]float64{5: 0}})
	if _, clones := policy.Decide(trials, false); !slices.Equal(clones, []Clone{{trials[1], trials[6]}}) {
		t.Errorf("%+v", clones)
	}
	trials[3].State = Active
	if resumed, clones := policy.Decide(trials, false); len(resumed)+len(clones) > 0 {
		t.Errorf("it did not wait for the whole generation: %v, %v", resumed, clones)
	}
}
