package worker

import (
	"cmp"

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
		order := t.orders[0]
		t.orders[0] = nil
		t.orders = t.orders[1:]
		w.obey(t, order)
	case t.engine == nil:
		w.excuse(t)
		return false
	case t.collectDue:
		w.unlocked(t.engine.VM().Collect)
		w.measure(t)
		w.collected(t)
	case w.mayBeFull():
		w.memory.putOff = w.memory.putOff || t.owesState || t.checkpointDue
		return false
	case t.isSaving():
		return w.saveSome(t)
	case !t.paysState() && !t.checkpointDue:
		return false
	case w.savesSlowly(t):
		t.saverOf().saving = new(saving)
	default:
		w.checkpoint(t)
	}
	return true
}

func (w *Worker) obey(t *task, order traffic.Body) {
	if t.engine == nil {
		switch body := order.(type) {
		case traffic.Start:
			w.load(t, &body)
		case traffic.Preload:
			w.preload(t, body.Part)
		case traffic.Arrive:
			w.arrive(t, &body)
		}
		return
	}
	switch body := order.(type) {
	case traffic.Abort:
		w.abort(t, body)
	case traffic.Leave:
		w.leave(t, body, false)
	case traffic.Measure:
		w.leave(t, traffic.Leave(body), true)
	case traffic.Remain:
		t.offered = false
		if t.departure != nil {
			t.departure.Close()
			t.departure = nil
		}
	}
}

// leave does the source's part of a move. A dry one sends nothing ahead, and the task stays.
func (w *Worker) leave(t *task, order traffic.Leave, dry bool) {
	switch {
	case t.departure != nil:
	case order.Live && t.progress.HeapBytes >= cmp.Or(w.config.LiveFrom, liveFrom):
		d := &departure{move: order.Move, dry: dry}
		if !dry {
			w.putOffSaving(t)
		}
		w.unlocked(func() { d.Departure = t.engine.Depart() })
		t.departure = d
	case dry:
		w.rehearse(t, order.Move, 0, t.engine.Pack)
	default:
		t.offered = true
		if saved := w.save(t); saved != nil {
			w.report(t, traffic.Offer{Move: order.Move, Saved: saved, HeapBytes: t.progress.HeapBytes})
		}
	}
}

// load refuses the task if its state cannot be loaded.
func (w *Worker) load(t *task, start *traffic.Start) {
	if w.draining {
		w.refuse(t, "it is draining", true)
		return
	}
	var loaded *engine.Task
	var err error
	program, mode, saved := w.config.Program, w.modeOf(t), start.Saved
	switch {
	case saved.Raw:
		w.sized(saved.Size(), func() { loaded, err = program.Load(saved, mode) })
	case t.extra != nil && t.arrival != nil:
		w.unlocked(func() { loaded, err = t.arrival.Finish(saved.State) })
	default:
		w.unlocked(func() { loaded, err = program.Load(saved, mode) })
	}
	if err != nil {
		w.refuse(t, err.Error(), false)
		return
	}
	w.attach(t, loaded, start)
	if t.extra == nil || t.arrival == nil { // Or it is only the rest of a heap.
		w.remember(t, saved)
	}
	w.measure(t)
	if !saved.Raw {
		w.log(t, "arrived")
	}
}

// arrive does the target's part of a move.
func (w *Worker) arrive(t *task, order *traffic.Arrive) {
	w.load(t, &order.Start)
	if t.engine == nil {
		return
	}
	t.restUntil = w.Elapsed() + sched.Rest(sched.WorkOfSteps(t.progress.Steps))
	t.unconfirmed = order.Stopping
	w.report(t, traffic.Started{})
	if _, moving := stdlib.RequestOf(t.engine.VM()).(stdlib.Migrate); moving && order.Asked {
		t.engine.Note(nil)
		stdlib.Grant(t.engine.VM())
		w.sendLog(t)
	}
}

func (w *Worker) refuse(t *task, why string, tryElsewhere bool) {
	w.report(t, traffic.Refused{Reason: why, TryElsewhere: tryElsewhere})
	if !t.dropped {
		w.drop(t)
	}
}

func (w *Worker) preload(t *task, part []byte) {
	if t.rare().arrival == nil {
		t.arrival = w.config.Program.NewArrival(w.modeOf(t))
	}
	var err error
	w.unlocked(func() { err = t.arrival.Apply(part) })
	if err != nil {
		w.refuse(t, err.Error(), false)
	} else {
		w.report(t, traffic.Applied{Bytes: uint64(len(part))})
	}
}

func (w *Worker) checkpoint(t *task) {
	t.checkpointDue, t.stateless = false, false
	pays := t.paysState()
	w.reportCheckpoint(t, w.save(t), pays)
}

// reportCheckpoint takes nil for a task that has ended. With pays, the keeper had asked for the state
// before its instant. It cannot have asked again meanwhile: it waits for Settled.
func (w *Worker) reportCheckpoint(t *task, saved *wire.Checkpoint, pays bool) {
	if saved != nil {
		w.report(t, traffic.Checkpoint{Saved: saved, HeapBytes: t.progress.HeapBytes})
	}
	if saved != nil && t.saver != nil {
		t.saver.reported = saved.Heap
	}
	if pays && t.owesState {
		t.owesState = false
		w.owedStates--
	}
}

// save returns a checkpoint, or nil if the task has ended. It takes the place of the log, so the caller must send it.
func (w *Worker) save(t *task) *wire.Checkpoint {
	state, heap, err := w.take(t, !w.config.Home)
	if err != nil {
		return nil
	}
	if w.needsWholeLog(t) && !t.dropped {
		w.sendLog(t)
	}
	t.engine.Log().Take()
	if w.logs() {
		t.engine.Log().TurnOn()
	}
	saved := t.mark()
	saved.State, saved.Heap = state, heap
	t.unsaved = 0
	w.noteSaved(t, saved)
	return saved
}

// noteSaved is for a checkpoint that is about to be reported. It takes the place of any that is under way.
func (w *Worker) noteSaved(t *task, saved *wire.Checkpoint) {
	if t.isSaving() {
		t.saver.saving, t.checkpointDue = nil, false
	}
	w.remember(t, saved)
	t.savedSteps, t.savedAt = saved.Steps, w.Elapsed()
	w.sendSamples()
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
		w.report(t, traffic.Changes{Move: d.move, Part: part, Covered: covered})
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
	w.report(t, traffic.Stopped{Move: move, Ahead: ahead})
	w.config.Flush()
	began := w.Elapsed()
	w.unlocked(func() { state, err = pack() })
	if err == nil { // Or it has ended, as the turn will find.
		w.report(t, traffic.Measured{Move: move, State: state, Packing: w.Elapsed() - began})
	}
}

func (w *Worker) offerRest(t *task) {
	var state []byte
	var err error
	w.report(t, traffic.Stopped{Move: t.departure.move})
	w.config.Flush()
	w.unlocked(func() { state, err = t.departure.Rest() })
	if err != nil {
		return
	}
	w.putOffSaving(t)
	w.sendLog(t)
	whole := t.mark()
	rest := *whole
	rest.State, t.offered = state, true
	w.sendSamples()
	w.report(t, traffic.Offer{Move: t.departure.move, Saved: &rest, Partial: true, HeapBytes: t.progress.HeapBytes})
	if !w.config.Home {
		return
	}
	// The keeper has nothing to fall back on, and this copy will not change again.
	w.config.Flush()
	w.config.Cores.Rouse()
	w.unlocked(func() { whole.State, _ = t.engine.Pack() }) // Rest has shown that it has not ended.
	w.push(t.id, t.epoch, traffic.Backup{Saved: whole})     // Even if the task has been dropped by now.
}
