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
	// will wait, before a second core is woken.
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
	s := t.worker
	s.config.Lock.Lock()
	s.onCore = append(s.onCore, t)
	why := s.turn(t)
	if t.engine != nil && !t.dropped && t.engine.UsesFiles() {
		t.shares = t.engine.Files().SharesUsed(t.shares)
		s.sendLog(t) // Another task may be about to change what it has read.
	}
	t.repeating = s.cancels.possible && t.engine != nil && !t.dropped && t.engine.Log().Unasked()
	i := slices.Index(s.onCore, t)
	s.onCore = slices.Delete(s.onCore, i, i+1)
	if why == none {
		s.config.Cores.Put(t)
	} else {
		s.park(t, why)
	}
	s.config.Flush()
	s.config.Lock.Unlock()
}

// unlocked does work that needs only the task that is on this core. Whoever
// calls it must then look again before letting the task wait.
func (s *Worker) unlocked(work func()) {
	s.config.Lock.Unlock()
	defer s.config.Lock.Lock()
	work()
}

func (s *Worker) turn(t *task) wait {
	for requests := 0; ; {
		var request stdlib.Request
		if t.engine != nil && !t.dropped {
			if s.endSystemCall(t) {
				continue
			}
			s.renew(t)
			if request, t.awaiting = t.awaiting, nil; request == nil {
				request = stdlib.RequestOf(t.engine.VM())
			}
			if s.shareFiles(t, request) {
				continue
			}
			if s.end(t, request) {
				return forMove
			}
		}
		switch {
		case t.dropped:
			s.unlocked(t.free)
			s.vacate(t)
			return forMove
		case s.followOrder(t):
			continue
		case t.engine == nil || t.offered:
			return forMove
		case t.inSystemCall():
			return forSystemCall
		case s.sendAhead(t):
			continue
		}
		why, again := s.proceed(t, request, requests)
		switch requests++; {
		case why != none && t.departure.ready():
			t.departure.skip = false
			return none
		case why != none && t.loose && why >= forSleep:
			t.loose = false
			s.unlocked(t.engine.VM().Shrink)
			s.measure(t)
		case why == forResult && !s.inSession(t) && !s.stays(t): // Nothing but the result can change it.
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
func (s *Worker) shareFiles(t *task, request stdlib.Request) bool {
	if t.shared || !t.engine.UsesFiles() || request == nil && !t.engine.Ended() {
		return false
	}
	reread := true
	switch request.(type) {
	case stdlib.Identify, stdlib.Progress, stdlib.Stalled:
		return false
	case stdlib.Send, stdlib.Spawn:
		reread = false
	}
	t.shared = true
	s.unlocked(func() { t.engine.ShareFiles(reread) })
	return true
}

// proceed serves the task's request or else runs it. It says why it must wait,
// or whether its turn goes on.
func (s *Worker) proceed(t *task, request stdlib.Request, requests int) (why wait, again bool) {
	switch {
	case s.held:
		return forWorker, false
	case t.engine.Ended():
		s.report(t, traffic.Message{Kind: traffic.Rested})
		return forEmbedder, false
	case request == nil && t.engine.AwaitsAnswer():
		return s.waitForEmbedder(t)
	case request == nil:
		return s.run(t, requests)
	case s.steps.exhausted() && !s.steps.final:
		// It stops inside the call. So the state at a step does not depend on
		// whether or when the call was answered.
		return forWorker, false
	}
	if call, ok := request.(stdlib.SystemCall); ok {
		return s.runSystemCall(t, call), true
	}
	if _, ok := request.(stdlib.Stalled); ok {
		if t.awaitsSave() {
			return s.saveJob(t), true
		}
		if s.goToShare(t) {
			return forShare, false
		}
		return s.run(t, requests)
	}
	return s.serve(t, request), true
}

func (s *Worker) run(t *task, requests int) (why wait, again bool) {
	if s.output.congested() && t.talks() {
		return forOutput, false
	}
	if len(s.outbox) > 0 || s.output.pending.Body != nil {
		s.config.Flush()
	}
	if t.dropped || s.held || len(t.orders) > 0 {
		return none, true
	}
	share, pool := uint64(turnSteps), s.config.Cores
	switch {
	case pool.Spare() && requests <= graceRequests:
		share = graceSteps
	case t.departure != nil:
		share /= 16
		fallthrough
	default:
		pool.Rouse()
	}
	s.heedCancels(t)
	b := &s.steps
	fuel := min(share, b.allowed-min(b.allowed, b.spent+b.lent))
	b.lent, t.shared = b.lent+fuel, false
	before, began := t.engine.VM().Steps(), s.stopwatch()

	s.config.Lock.Unlock()
	status := t.engine.Run(fuel)
	s.config.Lock.Lock()
	s.clockUp(t, began)

	b.lent, b.spent = b.lent-fuel, b.spent+t.engine.VM().Steps()-before
	if s.measure(t); s.config.Mode.Profile {
		s.profile.Add(t.engine.TakeSamples()...)
	}
	if fuel > 0 && len(s.stalled) > 0 && !s.output.congested() {
		s.release()
	}
	switch {
	case status != vm.Paused || t.dropped || len(t.orders) > 0 || t.owesState || t.collectDue:
		return none, true
	case fuel > 0:
		pool.Rouse()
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
func (s *Worker) end(t *task, request stdlib.Request) bool {
	task := t.engine.VM()
	exit, exits := request.(stdlib.Exit)
	if !exits && (!t.engine.Ended() || s.stays(t)) && !t.overfull() {
		return false
	}
	if exits || task.Status() == vm.Done || task.Err() != nil && task.Err().Kind != vm.KindMemory {
		s.reach(t)
		if t.Behind() || t.engine.Log().Unasked() {
			t.engine.Abort(errors.New("it has ended sooner than it did the first time"))
		}
	}
	p := t.engine.Progress()
	m := traffic.Message{Kind: traffic.End, Count: p.HeapBytes, Steps: p.Steps, NativeSteps: p.NativeSteps}
	switch {
	case exits && t.engine.Failure() == nil:
		m.Kind, m.Body = traffic.Exit, []byte{byte(exit.Code)}
	case task.Status() != vm.Done || t.engine.Failure() != nil:
		m.Failure, m.Flag = s.failure(t)
	case p.HeapBytes < smallHeap:
		m.Body = task.Result().AppendMessage(nil)
	default:
		s.unlocked(func() { m.Body = task.Result().AppendMessage(nil) })
	}
	s.sendSamples()
	s.vacate(t)
	if s.report(t, m); !t.dropped {
		t.wait, t.ended = none, true
		s.drop(t)
	}
	switch {
	case t.borrowed:
	case p.HeapBytes < smallHeap && t.departure == nil && t.extra == nil && t != s.main && !t.stalled && !t.engine.UsesFiles():
		t.engine.Recycle()
		t.engine, s.spare = nil, t
	default:
		s.unlocked(t.free)
	}
	return true
}
