package keeper

import (
	"slices"
	"time"

	"github.com/godwit-vm/godwit/host/internal/traffic"
	"github.com/godwit-vm/godwit/wire"
)

// This file is the keeper's end of a [Mirror].
//
// Invariant: nothing reaches the terminal, the home's files, the disk or the outside world
// before every worker that holds a mirror has the changes that led to it. So whatever a
// deputy makes of a mirror agrees with all that has happened, and the home can take it in
// place of its own. A worker holds one until it says that it has let go, or is given up.

// searchEvery is how often a deputy with no mirror looks for a host to hold one.
const searchEvery = 5 * time.Second

type mirroring struct {
	wanted bool
	// logging says that the tasks at home keep logs, as a mirror needs them to.
	// Invariant: it is set while there is a mirror, so that no Forgotten is ever copied.
	logging bool
	worker  *Worker // Or nil.
	moves   int     // Of the main task, when the mirror was begun.
	// outgoing had the mirror before worker, and is kept up until that has confirmed its own, which
	// began at position begun. So a job whose main task moves between hosts is never without one.
	// Invariant: it is nil unless there is a worker.
	outgoing *Worker
	begun    uint64
	former   []formerMirror
	ending   bool // The job's end is among what waits.

	turn                uint64 // How many times the keeper has succeeded another.
	position, confirmed uint64
	waiting             []delayed        // Invariant: the first is not yet copied. They act in order, so that output keeps its own.
	shown               uint64           // Bytes of output that have been let out.
	unwritten           traffic.Handover // Only its output: what has been let out, but may not have reached the terminal.
	nextSearch          time.Duration
}

// A formerMirror has been told to end at a position, and has yet to say that it has.
type formerMirror struct {
	worker   *Worker
	position uint64
}

// A delayed act waits for the mirror to reach a position.
type delayed struct {
	position uint64
	act      func()
	round    *round       // That the act finishes, if any.
	output   traffic.Text // That it prints, if any.
}

// KeepMirror has the host of the main task hold a mirror whenever that is away.
func (k *Keeper) KeepMirror() { k.mirror.wanted = true }

// Position counts the changes that mirrors have been sent. Each frame must be
// stamped with it, so that a worker can tell whether it knows more than a mirror does.
func (k *Keeper) Position() uint64 { return k.mirror.position }

// Mirror returns the worker that holds the mirror, or nil.
func (k *Keeper) Mirror() *Worker { return k.mirror.worker }

// MayLead reports whether a worker may have a mirror, from which it could take the job over.
func (k *Keeper) MayLead(w *Worker) bool {
	return w == k.mirror.worker || w == k.mirror.outgoing || slices.ContainsFunc(k.mirror.former, func(f formerMirror) bool { return f.worker == w })
}

// unlogged reports whether a worker's tasks can only go on from a fresh state.
func (k *Keeper) unlogged(w *Worker) bool { return w == k.home && !k.mirror.logging }

// tell sends the mirror a message. The worker round it does not handle that, so it is not counted as sent.
func (k *Keeper) tell(body traffic.Body) {
	k.mirror.worker.tell(body)
	k.mirror.outgoing.tell(body)
}

func (w *Worker) tell(body traffic.Body) {
	if w != nil && !w.gone {
		w.Send(traffic.Message{Body: body})
	}
}

// changingHands reports whether a worker other than the mirror's may still hold one.
func (m *mirroring) changingHands() bool { return m.outgoing != nil || len(m.former) > 0 }

func (k *Keeper) copy(task string, change traffic.Change) {
	k.mirror.position++
	k.tell(traffic.Copy{Position: k.mirror.position, Entry: traffic.Entry{Task: task, Change: change}})
}

func (k *Keeper) copyCheckpoint(r *record) {
	if k.mirror.worker != nil {
		k.copy(r.ID(), traffic.Checkpoint{Saved: k.forMirror(r)})
	}
}

// forMirror returns a task's checkpoint, with no state if the mirror's host has the task
// itself, and would run it on. The home can give it one later, which a deputy could not.
func (k *Keeper) forMirror(r *record) *wire.Checkpoint {
	r.stateWithheld = r.worker == k.mirror.worker && k.mirror.outgoing == nil && !k.isDeputy() && !r.Talker() || r.Saved() == nil
	if !r.stateWithheld {
		return r.Saved()
	}
	marks := r.WithoutState()
	if r.Saved() == nil {
		marks.Steps = r.progress.Steps
	}
	return marks
}

// withoutImage is forMirror for a handover. An image follows that in the same step, where the line can leave out the blocks that the host has.
func (k *Keeper) withoutImage(r *record) *wire.Checkpoint {
	saved := k.forMirror(r)
	if len(saved.Heap) > 0 {
		return r.WithoutState()
	}
	return saved
}

// prepareStay sends the mirror what it needs to know ahead of a task's new stay.
func (k *Keeper) prepareStay(r *record) {
	if k.mirror.worker == nil {
		return
	}
	if r.stateWithheld && r.worker != k.mirror.worker || k.mirror.outgoing != nil {
		k.copyCheckpoint(r)
	}
	k.copyHeard(r.worker)
}

func (k *Keeper) copyHeard(w *Worker) {
	if w != k.home {
		k.tell(traffic.Heard{Position: k.mirror.position, Host: w.Name, Session: w.Session, Frame: w.heard})
	}
}

// Hear takes a frame from a worker's line.
func (k *Keeper) Hear(from *Worker, line *traffic.Line, frame traffic.Frame) error {
	if from.gone { // Another keeper may yet take the worker, and must find the frame unconfirmed.
		return nil
	}
	before := k.mirror.position
	err := line.Accept(frame, func(m traffic.Message) {
		from.heard = frame.Number
		k.Handle(from, m)
	})
	if k.mirror.position != before {
		k.copyHeard(from)
	}
	return err
}

// whenCopied calls act once the mirror, if there is one, has all changes so far.
func (k *Keeper) whenCopied(act func()) { k.delay(delayed{act: act}) }

func (k *Keeper) delay(d delayed) {
	d.position = k.mirror.position
	if len(k.mirror.waiting) == 0 && k.isCopied(d.position) {
		d.act()
		return
	}
	k.mirror.waiting = append(k.mirror.waiting, d)
}

func (k *Keeper) isCopied(position uint64) bool {
	m := &k.mirror
	return !m.changingHands() && (m.worker == nil || m.confirmed >= position)
}

// copied takes a worker's word of how far its mirror has come.
func (k *Keeper) copied(from *Worker, position uint64) {
	m := &k.mirror
	if from == m.worker {
		m.confirmed = position
	}
	if m.confirmed >= m.begun {
		k.endMirror(&m.outgoing)
	}
	m.former = slices.DeleteFunc(m.former, func(f formerMirror) bool { return f.worker == from && f.position <= position })
	k.releaseCopied()
	k.releaseDrained(from)
}

func (k *Keeper) releaseCopied() {
	for m := &k.mirror; len(m.waiting) > 0 && k.isCopied(m.waiting[0].position); {
		first := m.waiting[0]
		m.waiting[0], m.waiting = delayed{}, m.waiting[1:]
		first.act()
	}
}

// forgetMirror is for a worker that can no longer lead the job, whatever it holds.
func (k *Keeper) forgetMirror(w *Worker) {
	m := &k.mirror
	if m.worker == w {
		m.worker = nil
		k.endMirror(&m.outgoing)
	} else if m.outgoing == w {
		m.outgoing = nil
	}
	m.former = slices.DeleteFunc(m.former, func(f formerMirror) bool { return f.worker == w })
}

// Written says that more of what was given to Outside.Print has reached its reader, so no new home need print it.
func (k *Keeper) Written(bytes int) {
	kept := &k.mirror.unwritten
	kept.Skip(kept.Shown + uint64(bytes))
	k.tell(traffic.Written{Bytes: kept.Shown})
}

func (k *Keeper) print(from *Worker, stderr bool, text []byte) {
	switch {
	case k.isDeputy():
		k.deputy.keepOutput(k, from, stderr, text)
	case k.mirror.worker == nil && !k.mirror.changingHands():
		k.show(from, stderr, text)
	default:
		k.delay(delayed{output: traffic.Text{Stderr: stderr, Body: text}, act: func() { k.show(from, stderr, text) }})
	}
}

func (k *Keeper) show(from *Worker, stderr bool, text []byte) {
	k.mirror.shown += uint64(len(text))
	if k.mirror.wanted {
		k.mirror.unwritten.Add(stderr, text)
	}
	k.outside.Print(from, stderr, text)
}

// unconfirmedOutput returns all that the terminal is not known to have, from its byte number shown on.
func (k *Keeper) unconfirmedOutput() (shown uint64, output []traffic.Text) {
	output = slices.Clip(k.mirror.unwritten.Output)
	for _, d := range k.mirror.waiting {
		if len(d.output.Body) > 0 {
			output = append(output, d.output)
		}
	}
	return k.mirror.unwritten.Shown, output
}

// endMirror tells the worker in one of the mirror's two places, if there is one, to let go.
func (k *Keeper) endMirror(holder **Worker) {
	m, w := &k.mirror, *holder
	if w == nil {
		return
	}
	*holder = nil
	k.advanceMirror()
	w.tell(traffic.Reset{Position: m.position})
	m.former = append(m.former, formerMirror{w, m.position})
}

// advanceMirror counts a change that is none to the ledger. Every mirror must keep up, or its own worker would know more than it.
func (k *Keeper) advanceMirror() {
	k.mirror.position++
	if k.mirror.worker != nil {
		k.copyHeard(k.mirror.worker)
	}
}

func (k *Keeper) dropMirror() {
	k.endMirror(&k.mirror.outgoing)
	k.endMirror(&k.mirror.worker)
}

// closeMirror lets out all that waited, for a job that has ended. No ledger is wanted of that.
//
// A keeper that has retired lets out nothing, and counts no change. A worker that saw a later
// position than the handover's would refuse the next keeper, with the only state of its tasks.
func (k *Keeper) closeMirror() {
	for i, d := range k.mirror.waiting {
		if d.round != nil || k.retired {
			k.mirror.waiting[i].act = func() { d.round.finish(nil) }
		}
	}
	if !k.retired {
		k.dropMirror()
	}
	k.mirror.worker, k.mirror.outgoing, k.mirror.former = nil, nil, nil
	k.releaseCopied()
}

// tendMirror keeps the mirror where it should be.
func (k *Keeper) tendMirror() {
	m := &k.mirror
	if !m.wanted || k.over || k.retired {
		return
	}
	best := k.mirrorWorker()
	switch {
	case best == nil:
		k.dropMirror()
	case best == m.worker && m.moves == len(k.moves), m.outgoing != nil:
	case k.hasAllStates(best):
		k.beginMirror(best)
	}
}

func (k *Keeper) beginMirror(w *Worker) {
	m := &k.mirror
	k.advanceMirror()
	previous := m.worker
	m.worker, m.moves, m.begun = w, len(k.moves), m.position
	w.tell(traffic.Reset{Position: m.position, Handover: k.handover(k.withoutImage).Encode()})
	images := k.ledger.Sorted(func(r *record) bool { return len(k.forMirror(r).Heap) > 0 })
	if previous != w {
		m.outgoing = previous
	}
	for _, r := range images {
		k.copyCheckpoint(r)
	}
}

func (k *Keeper) mirrorWorker() *Worker {
	main := k.ledger.Task(traffic.Main).worker
	if !k.isDeputy() {
		if main == k.home {
			return nil
		}
		return main
	}
	// A deputy's mirror is the job's second copy, so it must be on another host.
	candidates := append([]*Worker{k.mirror.worker, main}, k.workers...)
	if i := slices.IndexFunc(candidates, func(w *Worker) bool {
		return w != nil && w != k.home && w.Name != k.deputy.host && !w.draining && !w.gone
	}); i >= 0 {
		return candidates[i]
	}
	if now := k.outside.Now(); now >= k.mirror.nextSearch {
		k.mirror.nextSearch = now + searchEvery
		k.find(AnyHost, k.deputy.host, func(string, *Worker, error) {})
	}
	return nil
}

// hasAllStates reports whether a mirror on that worker could restart every task that
// is elsewhere. If those at home keep no logs yet, it has them begin.
func (k *Keeper) hasAllStates(mirror *Worker) bool {
	if !k.mirror.logging {
		atHome := k.ledger.Sorted(func(r *record) bool { return r.worker == k.home })
		if k.round != nil || slices.ContainsFunc(atHome, func(r *record) bool { return len(r.moves) > 0 }) {
			return false
		}
		for _, r := range atHome {
			apply(k, r.ID(), traffic.Forgotten{})
		}
		k.mirror.logging = true
		k.home.order(traffic.KeepLogs{})
	}
	for r := range k.ledger.All() {
		if (r.worker != mirror || r.Talker()) && (r.Saved() == nil || r.worker != nil && r.Stateless()) {
			return false
		}
	}
	return true
}
