package worker

import (
	"cmp"
	"slices"
	"time"

	"github.com/godwit-vm/godwit/host/internal/sched"
	"github.com/godwit-vm/godwit/host/internal/traffic"
	"github.com/godwit-vm/godwit/wire"
)

// This file is the worker's part in placement: it lets tasks in by leave of its
// place's agent, and asks the keeper for the moves that the agent wants.

const (
	// mostListed bounds the work of one plan.
	mostListed = 256
	// leavingTime is how long a task counts as leaving after its move was asked for.
	leavingTime = 500 * time.Millisecond
)

// placing is what a task has for being placed.
type placing struct {
	demand *wire.Demand
	shares []string // That it has opened here.
	claims bool     // The agent holds memory or resources for it.
	// worked is about how long it has had a core here.
	worked, restUntil, leavesBy time.Duration
	talk                        *talkSample
}

func (w *Worker) demandFor(t *task) sched.Demand {
	if t.demand == nil {
		return sched.Demand{Claim: sched.Claim{Memory: t.limit}, Permits: w.config.Program.Uses() & sched.Permits, Shares: t.shares}
	}
	return sched.Demand{Claim: sched.Claim{Memory: t.limit, Needs: t.demand.Needs}, Permits: t.demand.Uses & sched.Permits, Shares: t.shares}
}

// admit reports whether a new stay may begin, and refuses it if not. Moving says that the task runs elsewhere.
func (w *Worker) admit(t *task, bar, size uint64, moving bool) bool {
	claims := t.limit > 0 || t.demand != nil && len(t.demand.Needs) > 0
	if w.config.Client == nil || !claims && bar == 0 {
		return true
	}
	arrival := sched.Arrival{ID: t.id, Epoch: t.epoch, Bar: float64(bar) / traffic.Whole, Running: moving}
	arrival.Demand, arrival.Work, arrival.Size = w.demandFor(t), sched.WorkOf(t.demand, sched.UsualWork), size
	refusal := w.config.Client.Admit(&arrival)
	switch {
	case refusal == nil:
		t.claims = claims
		if !moving && bar != 0 {
			w.report(t, traffic.Started{})
		}
	case refusal.ForNow && !moving:
		w.report(t, traffic.Passed{To: refusal.PassTo})
		w.drop(t)
	default:
		w.refuse(t, refusal.Reason, false)
	}
	return refusal == nil
}

// vacate gives back what a task claimed, once it can no longer use it.
func (w *Worker) vacate(t *task) {
	if t.claims {
		t.claims = false
		w.config.Client.Release(t.epoch)
	}
}

// balance is called at each whole tick.
func (w *Worker) balance(now time.Duration) {
	if w.config.Client == nil {
		return
	}
	for _, t := range w.onCore {
		if !t.blocked() {
			t.worked += tick
		}
	}
	moves, list := w.config.Client.Tick(sched.Usage{Loose: w.memory.used - w.memory.claimed, Claimed: w.memory.claimed})
	if w.held || w.draining || w.output.away {
		return
	}
	for _, move := range moves {
		if t := w.tasks[move.Task.Task]; t != nil && t.mayMove(now) {
			t.restUntil, t.leavesBy = now+sched.Rest(0), now+leavingTime
			// The task may be running, and then its log is its own. This follows from no answer.
			w.push(t.id, t.epoch, traffic.Shift{To: move.To, Why: uint64(move.Why), Bar: uint64(move.Bar * traffic.Whole)})
		}
	}
	if list {
		w.list(now)
	}
}

func (t *task) blocked() bool { return t.extra != nil && t.blockedOn != "" }

func (t *task) mayMove(now time.Duration) bool {
	return t.movable && t.engine != nil && t.departure == nil && !t.offered && now >= t.restUntil
}

func (w *Worker) list(now time.Duration) {
	var tasks []sched.Task
	var leaving sched.Leaving
	for _, t := range w.tasks {
		busy := t.wait == none && !t.blocked()
		if t.departure != nil || t.offered || now < t.leavesBy {
			leaving.Bytes += t.bytes
			if busy {
				leaving.Busy++
			}
		}
		// A task that waits is worth moving only for what it holds, or whom it waits for.
		if !t.mayMove(now) || t.blocked() || !busy && !t.claims && !t.talker && t.bytes < smallHeap || len(tasks) == mostListed {
			continue
		}
		// Steps tell the age of a task that has come from elsewhere, and ticks that of one whose steps are slow.
		age := max(t.worked, sched.WorkOfSteps(t.progress.Steps), time.Microsecond)
		task := sched.Task{Ticket: sched.Ticket{Task: t.id}, Demand: w.demandFor(t), Size: t.bytes, Busy: busy, Age: age}
		if w.config.Home && (t.demand == nil || t.demand.Uses&wire.UsesTasks != 0) {
			task.Talk = float64(t.marks.Mail+t.marks.Children) / age.Seconds()
		}
		if t.talker {
			talk := t.sampleTalk(now)
			task.Partners, task.Idle = talk.partners, talk.idle
		}
		tasks = append(tasks, task)
	}
	slices.SortFunc(tasks, func(a, b sched.Task) int { return cmp.Compare(a.Task, b.Task) })
	w.config.Client.List(tasks, leaving)
}
