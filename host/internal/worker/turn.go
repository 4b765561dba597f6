package worker

import (
	"errors"
	"slices"

	"github.com/godwit-vm/godwit/host/internal/traffic"
	"github.com/godwit-vm/godwit/stdlib"
	"github.com/godwit-vm/godwit/vm"
)

const (
	// A turn ends after this many steps or requests, or at the next tick.
	turnSteps    = 1 << 20
	turnRequests = 256
	// A task that has made another runnable gets this much, in the hope that it
	// will wait, before a second core is woken. So does one that has posted a letter, before it yields.
	graceSteps    = 2000
	graceRequests = 4
)

// steps is the worker's share of the job's steps.
type steps struct {
	spent, allowed uint64
	lent           uint64 // To the tasks that are running.
	final          bool   // Reaching allowed ends the job.
	told           bool
	starvedAt      string
}

func (b *steps) exhausted() bool { return b.spent >= b.allowed }

// Turn gives the task a core until it waits, or has had its share.
func (t *task) Turn() {
	w := t.worker
	w.config.Lock.Lock()
	w.onCore = append(w.onCore, t)
	why := w.keepSaving(t, w.turn(t))
	if t.engine != nil && !t.dropped && t.engine.UsesFiles() {
		t.shares = t.engine.Files().SharesUsed(t.shares)
		w.sendLog(t) // Another task may be about to change what it has read.
	}
	t.repeating = w.cancels.possible && t.engine != nil && !t.dropped && t.engine.Log().Unasked()
	w.needOthers(t, why)
	i := slices.Index(w.onCore, t)
	w.onCore = slices.Delete(w.onCore, i, i+1)
	if why == none {
		w.config.Cores.Put(t)
	} else {
		w.park(t, why)
	}
	w.config.Flush()
	w.config.Lock.Unlock()
}

// unlocked does work that needs only the task that is on this core. Whoever
// calls it must then look again before letting the task wait.
func (w *Worker) unlocked(work func()) {
	w.config.Lock.Unlock()
	defer w.config.Lock.Lock()
	work()
}

func (w *Worker) turn(t *task) wait {
	for requests := 0; ; {
		var request stdlib.Request
		w.endIfCancelled(t)
		if t.engine != nil && !t.dropped {
			if w.endSystemCall(t) || w.unwind(t) {
				continue
			}
			w.renew(t)
			w.tellCaughtUp(t)
			request, t.awaiting = t.awaiting, nil
			if request == nil {
				request = stdlib.RequestOf(t.engine.VM())
			}
			if w.shareFiles(t, request) {
				continue
			}
			if w.end(t, request) {
				return forMove
			}
		}
		switch {
		case t.dropped:
			w.unlocked(t.free)
			w.vacate(t)
			return forMove
		case w.followOrder(t):
			continue
		case t.engine == nil || t.offered:
			return forMove
		case t.inSystemCall():
			return forSystemCall
		case w.sendAhead(t):
			continue
		}
		why, again := w.proceed(t, request, requests)
		requests++
		switch {
		case why != none && t.departure.ready():
			t.departure.skip = false
			return none
		case why != none && t.loose && why >= forSleep:
			t.loose = false
			w.unlocked(t.engine.VM().Shrink)
			w.measure(t)
		case why == forResult && !w.inSession(t) && !w.stays(t): // Nothing but the result can change it.
			t.awaiting = request
			return why
		case why != none:
			return why
		case !again || requests == turnRequests:
			if t.departure != nil {
				t.departure.skip = false
			}
			return none
		}
	}
}

// shareFiles keeps files in step with what tasks tell each other: what one wrote
// before a send, a spawn or its end is there for the other to read. It reports
// whether it did anything.
func (w *Worker) shareFiles(t *task, request stdlib.Request) bool {
	if t.shared || !t.engine.UsesFiles() || request == nil && !t.engine.Ended() {
		return false
	}
	reread := true
	switch request.(type) {
	case stdlib.Identify, stdlib.Progress, stdlib.Report, stdlib.Stalled:
		return false
	case stdlib.Send, stdlib.Spawn:
		reread = false
	}
	t.shared = true
	w.unlocked(func() { t.engine.ShareFiles(reread) })
	return true
}

// proceed serves the task's request or else runs it. It says why it must wait,
// or whether its turn goes on.
func (w *Worker) proceed(t *task, request stdlib.Request, requests int) (why wait, again bool) {
	switch {
	case w.holds(t):
		return forWorker, false
	case t.failing():
		return w.awaitLastSave(t), false
	case t.engine.Ended():
		w.report(t, traffic.Rested{})
		return forEmbedder, false
	case request == nil && t.engine.AwaitsAnswer():
		return w.waitForEmbedder(t)
	case request == nil:
		return w.run(t, requests)
	case w.steps.exhausted() && !w.steps.final:
		// It stops inside the call. So the state at a step does not depend on
		// whether or when the call was answered.
		return forWorker, false
	}
	if call, ok := request.(stdlib.SystemCall); ok {
		return w.runSystemCall(t, call), true
	}
	if _, ok := request.(stdlib.Stalled); ok {
		if t.awaitsSave() {
			return w.saveJob(t), true
		}
		if w.goToShare(t) {
			return forShare, false
		}
		return w.run(t, requests)
	}
	return w.serve(t, request), true
}

func (w *Worker) run(t *task, requests int) (why wait, again bool) {
	if w.output.congested() && t.talks() || t.talker && w.retainsTooMuch() {
		return forOutput, false
	}
	if len(w.outbox) > 0 || w.output.pending.Text != nil {
		w.config.Flush()
	}
	if t.dropped || w.holds(t) || len(t.orders) > 0 {
		return none, true
	}
	share, pool := uint64(turnSteps), w.config.Cores
	switch {
	case pool.Spare() && requests <= graceRequests:
		share = graceSteps
	case t.outgoing:
		share = graceSteps
		pool.Rouse()
	case t.departure != nil:
		share /= 16
		fallthrough
	default:
		pool.Rouse()
	}
	w.heedCancels(t)
	b := &w.steps
	fuel := min(share, b.allowed-min(b.allowed, b.spent+b.lent))
	b.lent, t.shared = b.lent+fuel, false
	before, began := t.engine.VM().Steps(), w.stopwatch()

	w.config.Lock.Unlock()
	status := t.engine.Run(fuel)
	w.config.Lock.Lock()
	w.clockUp(t, began)

	b.lent, b.spent = b.lent-fuel, b.spent+t.engine.VM().Steps()-before
	w.measure(t)
	if w.config.Mode.Profile {
		w.profile.Add(t.engine.TakeSamples()...)
	}
	if fuel > 0 && len(w.stalled) > 0 && !w.output.congested() {
		w.release()
	}
	switch {
	case status != vm.Paused || t.dropped || len(t.orders) > 0 || t.owesState || t.collectDue:
		return none, true
	case fuel > 0:
		pool.Rouse()
		if t.outgoing {
			t.outgoing = false
			w.unlocked(pool.Yield)
		}
		return none, false
	case b.exhausted():
		b.starvedAt = t.engine.Place()
	case b.spent+b.lent < b.allowed:
		return none, true
	}
	return forWorker, false
}

// talks reports whether the task has ever added to what the worker must send.
func (t *task) talks() bool { return t.marks.Printed > 0 || t.marks.Effects > 0 || t.marks.Log > 0 }

// end reports a task that has ended, and says whether it has.
func (w *Worker) end(t *task, request stdlib.Request) bool {
	task := t.engine.VM()
	exit, exits := request.(stdlib.Exit)
	if !exits && (!t.engine.Ended() || w.stays(t)) && !t.overfull() {
		return false
	}
	if exits || task.Status() == vm.Done || task.Err() != nil && task.Err().Kind != vm.KindMemory {
		w.reach(t)
		if t.Behind() || t.engine.Log().Unasked() {
			t.engine.Abort(errors.New("it has ended sooner than it did the first time"))
		}
	}
	p := t.engine.Progress()
	end := traffic.End{Progress: p}
	var last traffic.Body
	switch {
	case exits && t.engine.Failure() == nil:
		last = traffic.Exit{Progress: p, Code: uint8(exit.Code)}
	case task.Status() != vm.Done || t.engine.Failure() != nil:
		end.Failure, end.Fatal = w.failure(t)
		last = end
	default:
		w.sized(p.HeapBytes, func() { end.Result = task.Result().AppendMessage(nil) })
		last = end
	}
	w.sendSamples()
	w.vacate(t)
	w.report(t, last)
	if !t.dropped {
		t.wait, t.ended = none, true
		w.drop(t)
	}
	switch {
	case t.borrowed:
	case p.HeapBytes < smallHeap && t.departure == nil && t.extra == nil && t != w.main && !t.stalled && !t.engine.UsesFiles():
		t.engine.Recycle()
		t.engine, w.spare = nil, t
	default:
		w.unlocked(t.free)
	}
	return true
}
