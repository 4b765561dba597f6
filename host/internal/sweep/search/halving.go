package search

import (
	"slices"
	"sort"
)

const (
	// plannedShare is the part of the work of running every trial to its end that halving aims to take.
	plannedShare = 0.2
	// earlyShare is how much of that work may be spent while trials are still to be chosen.
	earlyShare = 0.12
)

// Halving is successive halving. Its rungs are the reports 1, 2, 4, 8 and so on, and from each rung half as many
// trials go on as from the one before.
//
// Nobody says how long a trial is. So at first half of them stop at the first rung, and the best runs to its end.
// That shows how many more can be afforded at each rung, and those are taken up again.
type Halving struct{}

// IsRung reports whether halving compares trials at a count of reports.
func IsRung(reports int64) bool { return reports&(reports-1) == 0 }

// A ladder says how many of some trials go on from each rung.
type ladder struct {
	trials int64
	length int64 // The reports of a whole trial, or 0 until one has finished.
	width  int64 // A rung's quota times twice its height.
}

func ladderOf(trials []*Trial) ladder {
	l := ladder{trials: int64(len(trials))}
	for _, t := range trials {
		if t.State == Finished {
			l.length = max(l.length, t.Reports)
		}
	}
	affordable := plannedShare * float64(l.trials) * float64(l.length)
	wider := sort.Search(int(min(affordable, 1<<30)), func(more int) bool {
		return ladder{l.trials, l.length, l.trials + int64(more) + 1}.work() > affordable
	})
	l.width = l.trials + int64(wider)
	return l
}

func (l ladder) quota(rung int64) int64 { return min(l.trials, (l.width+2*rung-1)/(2*rung)) }

// work returns how many reports the trials make together.
func (l ladder) work() float64 {
	work := float64(l.trials)
	for rung := int64(1); rung < l.length; rung *= 2 {
		work += float64(l.quota(rung)) * float64(min(rung, l.length-rung))
	}
	return work
}

// Stop implements Policy.
func (Halving) Stop(reports int64) int64 {
	rung := int64(1)
	for rung <= reports {
		rung *= 2
	}
	return rung
}

// Decide implements Policy. When all trials have been started, one goes on only if it is within
// the quota whatever the active ones report. So the outcome does not depend on the speed of the hosts.
func (Halving) Decide(trials []*Trial, more bool) (resumed []*Trial, _ []Clone) {
	l := ladderOf(trials)
	if more && l.length > 0 && workDone(trials) > earlyShare*float64(l.trials)*float64(l.length) {
		return nil, nil
	}
	for rung := int64(1); ; rung *= 2 {
		ranked := reached(trials, rung)
		if len(ranked) == 0 {
			return resumed, nil
		}
		slices.SortFunc(ranked, at(rung))
		sure := l.quota(rung)
		if !more {
			sure -= int64(len(resumed)) + onTheirWay(trials, rung)
		}
		for _, t := range ranked[:max(0, min(sure, int64(len(ranked))))] {
			if t.State == Paused && t.Reports < 2*rung && !hopeless(t.Losses[rung]) {
				resumed = append(resumed, t)
			}
		}
	}
}

func onTheirWay(trials []*Trial, rung int64) (count int64) {
	for _, t := range trials {
		if t.State == Active && t.Reports < rung {
			count++
		}
	}
	return count
}

func workDone(trials []*Trial) (reports float64) {
	for _, t := range trials {
		reports += float64(t.Reports)
	}
	return reports
}
