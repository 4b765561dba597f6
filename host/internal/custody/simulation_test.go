//go:build !race

package custody

import (
	"os"
	"slices"
	"testing"

	"github.com/godwit-vm/godwit/host/internal/replica"
)

func schedules() uint64 {
	if os.Getenv("GODWIT_SLOW") == "1" {
		return 10_000
	} else if os.Getenv("CI") == "true" {
		return 2000
	}
	return 450
}

// play returns what went wrong in a schedule, or "".
func play(seed uint64, flaw flaw) string {
	w := newWorld(seed, 2+int(seed/3%3), flaw)
	[]func(*world){briefFaults, lostHosts, anyFaults}[seed%3](w)
	return w.failure
}

func (w *world) evict(n *node, stopping bool) {
	w.do(n, func(m *Machine) { m.Drain(true, stopping); m.Evict() })
}

// takeOver is a person's command, which only a host that waits obeys.
func (w *world) takeOver(n *node) {
	w.do(n, func(m *Machine) {
		taken := m.TakeOver(jobName, func(v replica.View) replica.View { return v.Forced(n.member) })
		w.forced = w.forced || taken
	})
}

func (w *world) bootAll() {
	for _, n := range w.nodes {
		if n.machine == nil {
			w.boot(n)
		}
	}
}

// briefFaults hands the job to and fro while messages go astray, disks fill up, and
// hosts crash at their writes. None is away for long enough to be given up.
func briefFaults(w *world) {
	w.loss, w.mishaps, w.crashAt = 0.25*w.Float64(), 0.05*w.Float64(), 1+w.IntN(40)
	w.detach(w.nodes[0], w.chance(0.95))
	for range 80 {
		w.bootAll()
		switch n := w.nodes[w.IntN(len(w.nodes))]; w.IntN(8) {
		case 0, 1:
			w.evict(n, false)
		case 2, 3, 4:
			w.do(n, func(m *Machine) { m.Drain(false, false) })
		}
		w.round()
	}
	w.bootAll()
	w.mend()
	w.settle()
}

// lostHosts freezes or kills one host at a time, for long, and each time once two
// have the job. The others must go on without it, and its return must change nothing.
func lostHosts(w *world) {
	w.holdEnd = w.chance(0.7)
	w.detach(w.nodes[0], true)
	until := func(what string, done func() bool) {
		for rounds := 0; !done() && w.failure == ""; rounds++ {
			if w.round(); rounds > 2000 {
				w.fail("gave up waiting for %s", what)
			}
		}
	}
	covered := func() bool {
		leaders, followers := w.having(Leader), w.having(Follower)
		return len(leaders) == 1 && len(followers) == 1 && leaders[0].record.View.Compare(followers[0].record.View) == 0
	}
	for range 3 {
		until("two copies", covered)
		for range w.IntN(10) {
			w.round()
		}
		if until("two copies", covered); w.failure != "" {
			return
		}
		victim := w.having([]Role{Leader, Leader, Follower}[w.IntN(3)])[0]
		if w.reported != nil { // An ended job's witnesses are reviewed too seldom for this test's patience.
			break
		}
		view := victim.record.View
		if w.chance(0.5) {
			victim.frozen, victim.slept = true, true
		} else if w.crash(victim); w.chance(0.3) {
			victim.record, victim.saved = Record{}, nil // Its disk is lost too.
		}
		// Of two machines only the leader's goes on by itself.
		needsPerson := !w.oneMachine && len(view.Witnesses) == 1 && view.Leader == victim.name
		until("the others to go on", func() bool {
			for _, n := range w.having(Follower) {
				// A leader that had given its follower up had the only copy that counted.
				if n != victim && (needsPerson || n.machine.ousted(n.machine.jobs[jobName])) {
					w.takeOver(n)
				}
			}
			if needsPerson && w.reported != nil {
				return true
			}
			return slices.ContainsFunc(w.having(Leader), func(n *node) bool { return n.record.View.CompareLeadership(view) > 0 })
		})
		// The job may move on again, so that the victim's follower knows nothing of it.
		for range w.IntN(30) {
			if leaders := w.having(Leader); w.chance(0.1) && len(leaders) > 0 && leaders[0] != victim {
				w.evict(leaders[0], false)
			}
			w.round()
		}
		hold := w.holdEnd
		w.bootAll()
		w.mend()
		w.holdEnd = hold && w.chance(0.7)
	}
	w.mend()
	w.settle()
}

// anyFaults cuts links and loses hosts for any time. The job must never be lost,
// repeat more than its last step, or have two ends.
func anyFaults(w *world) {
	w.loss, w.mishaps, w.crashAt, w.holdEnd = 0.4*w.Float64(), 0.05*w.Float64(), 1+w.IntN(40), w.chance(0.7)
	w.detach(w.nodes[0], true)
	for range 250 {
		switch n, other := w.nodes[w.IntN(len(w.nodes))], w.nodes[w.IntN(len(w.nodes))]; w.IntN(60) {
		case 0:
			w.crash(n)
		case 1, 2, 3, 4:
			if n.machine == nil {
				w.boot(n)
			}
		case 5:
			n.frozen, n.slept = n.machine != nil, n.machine != nil
		case 6, 7:
			n.frozen = false
		case 8, 9, 10:
			w.cut[[2]string{n.name, other.name}] = true
			w.cut[[2]string{other.name, n.name}] = w.chance(0.8)
		case 11:
			clear(w.cut)
		case 12, 13:
			w.evict(n, w.chance(0.3))
		case 14, 15:
			w.do(n, func(m *Machine) { m.Drain(false, false) })
		}
		w.round()
	}
	w.bootAll()
	w.mend()
	w.settle()
}

func TestNoScheduleLosesOrDoublesAJob(t *testing.T) {
	t.Parallel()
	for seed := range schedules() {
		if failure := play(seed, sound); failure != "" {
			t.Fatalf("schedule %d: %s", seed, failure)
		}
	}
}

func TestABrokenProtocolIsNoticed(t *testing.T) {
	t.Parallel()
	for name, flaw := range map[string]flaw{
		"a minority that goes on": minorityGoesOn, "acting before a commit": actsUncommitted, "a copy that is not written": copiesUnwritten,
	} {
		seed := uint64(2) // Those of anyFaults.
		for seed < 10_000 && play(seed, flaw) == "" {
			seed += 3
		}
		if seed >= 10_000 {
			t.Errorf("%s went unnoticed", name)
		}
		t.Logf("%s, schedule %d: %s", name, seed, play(seed, flaw))
	}
}
