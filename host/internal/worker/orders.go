package worker

import (
	"cmp"
	"maps"
	"slices"

	"github.com/godwit-vm/godwit/host/internal/engine"
	"github.com/godwit-vm/godwit/host/internal/sched"
	"github.com/godwit-vm/godwit/host/internal/traffic"
	"github.com/godwit-vm/godwit/stdlib"
	"github.com/godwit-vm/godwit/wire"
)

const (
	liveFrom = 4 << 20
	partSize = 2 << 20
	// ahead is how many bytes of a heap may be on their way at once.
	ahead = 16 << 20
	// The task stops once a pass finds this little, or hardly less than the one before.
	fewChanges = 128 << 10
	mostPasses = 8
)

// A departure is a move that sends the heap while the task runs.
type departure struct {
	*engine.Departure
	move           uint64
	seen           uint64 // The bytes of the heap that have been looked at.
	sent, applied  uint64
	pass, lastPass uint64 // The bytes of this pass, and of the one before.
	passes         int
	dry            bool // Nothing is sent ahead, and the task stays.
	enough         bool
	skip           bool // The task runs before the next part is sent.
}

// ready reports whether there is something to send.
func (d *departure) ready() bool {
	return d != nil && (d.sent == d.applied || !d.enough && d.sent-d.applied < ahead)
}

// paysState reports whether the keeper waits for the task's state, and would take it as it is now.
func (t *task) paysState() bool {
	return t.owesState && (!t.inSystemCall() || t.worker.takesSystemCalls())
}

// followOrder does one thing with a task's state, and reports whether there was any.
func (w *Worker) followOrder(t *task) bool {
	switch {
	case len(t.orders) > 0 && !t.inSystemCall():
		m := t.orders[0]
		t.orders[0] = traffic.Message{}
		t.orders = t.orders[1:]
		w.obey(t, &m)
	case t.engine == nil:
		w.excuse(t)
		return false
	case t.paysState() || t.checkpointDue:
		t.checkpointDue = false
		// The keeper cannot ask again meanwhile: it waits for Settled.
		owed := t.paysState()
		w.save(t, traffic.Message{Kind: traffic.Checkpoint})
		if owed && t.owesState {
			t.owesState = false
			w.owedStates--
		}
	case t.collectDue:
		w.unlocked(t.engine.VM().Collect)
		w.measure(t)
		w.collected(t)
	default:
		return false
	}
	return true
}

func (w *Worker) obey(t *task, m *traffic.Message) {
	switch {
	case t.engine == nil && m.Kind == traffic.Changes:
		w.apply(t, m)
	case t.engine == nil && m.Saved != nil:
		w.load(t, m)
	case t.engine == nil:
	case m.Kind == traffic.Abort:
		w.abort(t, m)
	case m.Kind == traffic.Remain:
		t.offered = false
		if t.departure != nil {
			t.departure.Close()
			t.departure = nil
		}
	case m.Kind != traffic.Leave && m.Kind != traffic.Measure || t.departure != nil:
	case m.Flag && t.progress.HeapBytes >= cmp.Or(w.config.LiveFrom, liveFrom):
		d := &departure{move: m.Move, dry: m.Kind == traffic.Measure}
		w.unlocked(func() { d.Departure = t.engine.Depart() })
		t.departure = d
	case m.Kind == traffic.Measure:
		w.rehearse(t, m.Move, 0, t.engine.Pack)
	default:
		t.offered = true
		w.save(t, traffic.Message{Kind: traffic.Offer, Move: m.Move})
	}
}

func (w *Worker) load(t *task, m *traffic.Message) {
	if w.draining {
		w.refuse(t, "it is draining", true)
		return
	}
	var loaded *engine.Task
	var err error
	program, mode, saved := w.config.Program, w.modeOf(t), m.Saved
	switch {
	case saved.Raw:
		w.sized(uint64(len(saved.State)), func() { loaded, err = program.Spawn(saved.State, mode) })
	case t.extra != nil && t.arrival != nil:
		w.unlocked(func() { loaded, err = t.arrival.Finish(saved.State) })
	default:
		w.unlocked(func() { loaded, err = program.Restore(saved.State, mode) })
	}
	if err != nil {
		w.refuse(t, err.Error(), false)
		return
	}
	w.attach(t, loaded, m)
	if t.extra == nil || t.arrival == nil { // Or it is only the rest of a heap.
		w.remember(t, saved)
	}
	w.measure(t)
	if m.Kind == traffic.Arrive {
		t.restUntil = w.Elapsed() + sched.Rest(sched.WorkOfSteps(t.progress.Steps))
		w.report(t, traffic.Message{Kind: traffic.Started})
		if _, moving := stdlib.RequestOf(loaded.VM()).(stdlib.Migrate); moving && m.Text == traffic.Asked {
			loaded.Note(nil)
			stdlib.Grant(loaded.VM())
			w.sendLog(t)
		}
	}
	if !saved.Raw {
		w.log(t, "arrived")
	}
}

func (w *Worker) refuse(t *task, why string, tryElsewhere bool) {
	w.report(t, traffic.Message{Kind: traffic.Refused, Text: why, Flag: tryElsewhere})
	if !t.dropped {
		w.drop(t)
	}
}

func (w *Worker) apply(t *task, m *traffic.Message) {
	if t.rare().arrival == nil {
		t.arrival = w.config.Program.NewArrival(w.modeOf(t))
	}
	var err error
	w.unlocked(func() { err = t.arrival.Apply(m.Body) })
	if err != nil {
		w.refuse(t, err.Error(), false)
	} else {
		w.report(t, traffic.Message{Kind: traffic.Applied, Count: uint64(len(m.Body))})
	}
}

// mark returns a checkpoint of the task but for its state.
func (t *task) mark() *wire.Checkpoint {
	p := t.engine.Progress()
	saved := &wire.Checkpoint{Steps: p.Steps, NativeSteps: p.NativeSteps, Marks: t.marks}
	saved.Marks.Log -= uint64(t.engine.Log().Left())
	for _, tag := range slices.Sorted(maps.Keys(t.inbox)) {
		saved.Inbox = append(saved.Inbox, t.inbox[tag]...)
	}
	return saved
}

// save sends m with a checkpoint, which takes the place of the log.
func (w *Worker) save(t *task, m traffic.Message) {
	var state []byte
	var err error
	w.config.Flush() // Output must not wait for a large state.
	w.unlocked(func() { state, err = t.engine.Pack() })
	if err != nil {
		return // It has ended, as the turn will find.
	}
	// A journal goes on from an earlier save than this, and must have the whole log since.
	if w.journaled() && !t.dropped {
		w.sendLog(t)
	}
	t.engine.Log().Take()
	if w.logs() {
		t.engine.Log().TurnOn()
	}
	m.Saved = t.mark()
	m.Saved.State, m.Count = state, t.progress.HeapBytes
	w.remember(t, m.Saved)
	t.unsaved, t.savedSteps, t.savedAt = 0, m.Saved.Steps, w.Elapsed()
	w.sendSamples()
	w.report(t, m)
}

// sendAhead takes a departure one part further, and reports whether it did.
func (w *Worker) sendAhead(t *task) bool {
	d := t.departure
	if !d.ready() || d.skip {
		return false
	}
	if d.enough && d.dry {
		w.rehearse(t, d.move, d.sent, d.Rest)
		w.unlocked(d.Close)
		t.departure = nil
		return true
	} else if d.enough {
		w.offerRest(t)
		return true
	}
	var part []byte
	var passed bool
	var err error
	w.unlocked(func() { part, passed, err = d.Changes(partSize) })
	if err != nil {
		return true
	}
	d.sent, d.pass, d.skip = d.sent+uint64(len(part)), d.pass+uint64(len(part)), true
	d.seen += partSize
	covered := min(traffic.Whole, traffic.Whole*d.seen/(t.engine.VM().HeapBytes()+1))
	if d.dry {
		d.applied = d.sent
	} else {
		w.report(t, traffic.Message{Kind: traffic.Changes, Move: d.move, Body: part, Count: covered})
	}
	if passed {
		d.passes++
		d.enough = d.pass <= fewChanges || d.passes == mostPasses || d.passes > 1 && d.pass > d.lastPass/4*3
		d.pass, d.lastPass = 0, d.pass
	}
	return true
}

// rehearse sends the keeper what a move would send while the task stands still.
func (w *Worker) rehearse(t *task, move, ahead uint64, pack func() (wire.PackedTask, error)) {
	var state []byte
	var err error
	w.report(t, traffic.Message{Kind: traffic.Measured, Move: move, Count: ahead})
	w.config.Flush()
	began := w.Elapsed()
	w.unlocked(func() { state, err = pack() })
	if err == nil { // Or it has ended, as the turn will find.
		w.report(t, traffic.Message{Kind: traffic.Measured, Move: move, Flag: true, Count: uint64(w.Elapsed() - began), Body: state})
	}
}

func (w *Worker) offerRest(t *task) {
	var state []byte
	var err error
	w.report(t, traffic.Message{Kind: traffic.Offer, Move: t.departure.move})
	w.config.Flush()
	w.unlocked(func() { state, err = t.departure.Rest() })
	if err != nil {
		return
	}
	w.sendLog(t)
	whole := t.mark()
	rest := *whole
	rest.State, t.offered = state, true
	w.sendSamples()
	w.report(t, traffic.Message{Kind: traffic.Offer, Move: t.departure.move, Flag: true, Saved: &rest, Count: t.progress.HeapBytes})
	if !w.config.Home {
		return
	}
	// The keeper has nothing to fall back on, and this copy will not change again.
	w.config.Flush()
	w.config.Cores.Rouse()
	w.unlocked(func() { whole.State, _ = t.engine.Pack() }) // Rest has shown that it has not ended.
	w.emit(traffic.Message{Kind: traffic.Backup, Task: t.id, Epoch: t.epoch, Saved: whole})
}
