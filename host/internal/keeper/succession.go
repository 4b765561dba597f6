package keeper

import (
	"errors"
	"fmt"
	"slices"

	"github.com/godwit-vm/godwit/host/internal/engine"
	"github.com/godwit-vm/godwit/host/internal/traffic"
	"github.com/godwit-vm/godwit/wire"
)

// This file passes a job from one keeper to the next: from a mirror to a deputy,
// while the home is away, and from the deputy to the home that comes back or takes
// its place. Tasks run on throughout, on each worker that knows no more than the handover.

// keptOutput is how much a deputy keeps before the tasks that print must wait.
const keptOutput = 256 << 20

const whyInherited = "it was here when the job got a new keeper"

var errSucceeded = &HostError{Reason: "the job's home was out of reach meanwhile", Hint: "try again"}

// A deputy is a keeper on a host. Its home's worker is absent: whatever is bound there waits.
type deputy struct {
	host   string
	output traffic.Handover // Only its output.
	kept   uint64
}

func (k *Keeper) isDeputy() bool { return k.deputy != nil }

func (d *deputy) keepOutput(k *Keeper, from *Worker, stderr bool, text []byte) {
	d.output.Add(stderr, text)
	d.kept += uint64(len(text))
	if d.kept < keptOutput {
		k.Printed(from, len(text))
	}
}

// startOnDeputyHost starts a task on the deputy's own host, where it would have started at home.
func (k *Keeper) startOnDeputyHost(r *record) {
	r.triedDeputyHost = true // If that host will not have it either, it waits for the home.
	k.connect(k.deputy.host, func(w *Worker, err error) {
		if err != nil {
			w = k.home
		}
		k.start(r, w)
	})
}

// lacksCheckpoint reports whether only the task's own worker has a state of it.
func (r *record) lacksCheckpoint() bool { return r.saved != nil && len(r.saved.State) == 0 }

// loseStateless deals with a task that has no worker, and no state here.
func (k *Keeper) loseStateless(r *record) {
	r.awaitsState = k.isDeputy()
	if !r.awaitsState { // The home may still have one.
		k.fail(r, fmt.Sprintf("%s was lost with its host, and its last checkpoint with the job's first home", traffic.Name(r.id)))
	}
}

// loseAllStateless keeps a task with no state out of a ledger.
func (k *Keeper) loseAllStateless() {
	for _, r := range k.records(func(r *record) bool { return r.lacksCheckpoint() && !k.isDeputy() }) {
		if !k.over {
			k.loseStateless(r)
		}
	}
}

// haste keeps a round from waiting for what it need not, or for what only an absent home could end.
func (k *Keeper) haste() traffic.Haste {
	if k.round.census {
		return traffic.Hastier
	}
	if k.isDeputy() {
		return traffic.Hasty
	}
	if !k.held { // The job runs on, so the save is only for a crash, which repeats a command in any case.
		return traffic.Prompt
	}
	return traffic.Patient
}

func (k *Keeper) handover(checkpoint func(*record) *wire.Checkpoint) *traffic.Handover {
	e := &traffic.Handover{
		Position: k.mirror.position, Moves: k.moves,
		Ledger: wire.Ledger{Ended: k.ended.list(), Steps: k.past.Steps, NativeSteps: k.past.NativeSteps},
	}
	e.Shown, e.Output = k.unconfirmedOutput()
	if k.isDeputy() {
		e.Shown, e.Output = k.deputy.output.Shown, k.deputy.output.Output
	}
	assignments := map[*Worker]int{}
	for _, w := range k.workers[1:] {
		assignments[w], e.Workers = len(e.Workers), append(e.Workers, traffic.Assignment{Host: w.Name, Session: w.Session, Heard: w.heard})
	}
	for _, r := range k.records(func(*record) bool { return true }) {
		saved := checkpoint(r)
		e.Ledger.Live = append(e.Ledger.Live, r.asSaved(saved))
		if i, away := assignments[r.worker]; away {
			e.Workers[i].Stays = append(e.Workers[i].Stays, traffic.Stay{Task: r.id, Epoch: r.epoch, Stateless: len(saved.State) == 0})
		}
	}
	return e
}

// Retire has the keeper hear and tell its workers nothing more, and leaves their tasks running.
func (k *Keeper) Retire() {
	k.retired = true
	for _, w := range k.workers[1:] {
		w.gone = true
		k.answerInquiries(w)
	}
}

// HandOver retires a deputy, and returns all that it has.
func (k *Keeper) HandOver() *traffic.Handover {
	k.Retire()
	return k.Snapshot()
}

// Snapshot returns all that a deputy has now. It shares memory with the keeper.
func (k *Keeper) Snapshot() *traffic.Handover {
	e := k.handover(func(r *record) *wire.Checkpoint { return r.saved })
	if o := k.outcome; o != nil {
		e.Over, e.Code, e.Failure, e.Result, e.Workers = true, uint64(o.Code), (*wire.Failure)(o.Failure), k.mainResult, nil
		for i := range e.Ledger.Live {
			saved := &e.Ledger.Live[i].Saved
			saved.State, saved.Steps, saved.NativeSteps = nil, k.live[e.Ledger.Live[i].ID].progress.Steps, k.live[e.Ledger.Live[i].ID].progress.NativeSteps
		}
	}
	return e
}

// Unshown returns a handover with only a deputy's output from that byte on, and how the job has ended.
func (k *Keeper) Unshown(from uint64) *traffic.Handover {
	e := &traffic.Handover{Ledger: wire.Ledger{Live: make([]wire.Record, 1)}}
	if k.isDeputy() {
		e.Shown, e.Output = k.deputy.output.Shown, slices.Clone(k.deputy.output.Output)
		e.Skip(from)
	}
	if o := k.outcome; o != nil {
		e.Over, e.Code, e.Failure = true, uint64(o.Code), (*wire.Failure)(o.Failure)
	}
	return e
}

// An Adopted worker is one that has agreed to a new keeper's claim.
type Adopted struct {
	Worker     *Worker
	Assignment traffic.Assignment
	Standing   traffic.Standing
}

// Succeed puts a handover in place of all that the keeper has, once the job's witnesses have agreed. With a host's name
// the keeper is a deputy there, and otherwise it is at the job's home.
func (k *Keeper) Succeed(e *traffic.Handover, workers []Adopted, host string) {
	if k.over || k.retired && !k.completes(e) {
		k.decline(workers)
		return
	}
	k.pending++
	defer k.done()
	old, unfinished := k.clear()
	epochs := e.Epochs()
	k.mirror.position = max(k.mirror.position, e.Position) + 1
	k.moves, k.ended = e.Moves, endingsOf(&e.Ledger)
	if host != "" {
		k.deputy, k.mirror.logging = &deputy{host: host}, true
		k.deputy.output.Shown, k.home.Send = e.Shown, func(traffic.Message) {}
	}
	k.holdings.results = k.ended.size()
	k.past = engine.Progress{Steps: e.Ledger.Steps, NativeSteps: e.Ledger.NativeSteps}
	for i := range e.Ledger.Live {
		r := recordOf(&e.Ledger.Live[i])
		r.inherit(old[r.id], epochs[r.id])
		k.live[r.id] = r
	}
	e.Skip(k.mirror.shown)
	k.mirror.unwritten.Shown += e.Shown - k.mirror.shown
	k.mirror.shown = e.Shown
	for _, text := range e.Output {
		k.print(nowhere, text.Stderr, text.Body)
	}
	for _, h := range workers {
		k.takeOver(h)
	}
	k.recount()
	if e.Over {
		k.mainResult = e.Result
		k.finish(engine.Outcome{Code: int(e.Code), Failure: (*engine.Failure)(e.Failure)})
	}
	for _, saved := range e.Ledger.Live {
		if r := k.live[saved.ID]; r != nil && r.worker == nil && !k.over {
			r.why = "it was out of reach when the job got a new keeper, and went on here from its last checkpoint"
			k.startAfter(r, saved.After)
		}
	}
	k.Tick()
	for _, r := range unfinished {
		for _, then := range r.then {
			k.join(r.withStates, then)
		}
	}
}

// completes reports whether the home has a state for each task of which a handover has none.
func (k *Keeper) completes(e *traffic.Handover) bool {
	epochs := e.Epochs()
	for i := range e.Ledger.Live {
		r := recordOf(&e.Ledger.Live[i])
		if !e.Over && r.lacksCheckpoint() && !r.canTake(k.live[r.id], epochs[r.id]) {
			return false
		}
	}
	return true
}

// decline has a home that has retired go on from what it has itself.
func (k *Keeper) decline(workers []Adopted) {
	for _, h := range workers {
		k.release(h.Worker)
	}
	k.retired = false
	for _, w := range k.workers[1:] {
		w.gone = k.over
		k.Lose(w, errors.New("it went on without this home, and has lost a task's state"))
	}
}

// canTake reports whether the home's checkpoint of a task fits this record, whose stay has that epoch.
// One from a later stay does not: the home has run the task on by itself, perhaps another way.
func (r *record) canTake(old *record, epoch uint64) bool {
	if old == nil || !r.covers(old.saved) || old.lacksCheckpoint() {
		return false
	}
	same := old.saved.Marks == r.saved.Marks && old.saved.Steps == r.saved.Steps
	return same || old.epoch == epoch && old.saved.Marks.Effects <= r.effects && old.saved.Marks.Printed <= r.printed
}

// nowhere is the worker of output that no worker waits to hear of.
var nowhere = &Worker{gone: true}

// clear forgets every task and worker but the home. It returns the records, and the rounds that were under way.
func (k *Keeper) clear() (old map[string]*record, unfinished []*round) {
	k.Retire()
	for _, d := range k.mirror.waiting {
		unfinished = append(unfinished, d.round)
	}
	unfinished = slices.DeleteFunc(append(unfinished, k.round, k.nextRound), func(r *round) bool { return r == nil })
	records := k.records(func(*record) bool { return true })
	old, k.live, k.spare, k.workers = k.live, map[string]*record{}, nil, k.workers[:1:1]
	k.round, k.nextRound, k.plan, k.finishing = nil, nil, nil, nil
	k.mirror.worker, k.mirror.former, k.mirror.waiting = nil, nil, nil
	for _, r := range records {
		if r.worker != nil {
			r.order(traffic.Drop{})
		}
		k.unassign(r)
		k.failMoves(r, errSucceeded)
	}
	k.retired, k.home.settling, k.mirror.turn = false, false, k.mirror.turn+1
	k.thaw(k.home)
	return old, unfinished
}

// inherit takes from the home's old record of a task what only the home could have.
func (r *record) inherit(old *record, epoch uint64) {
	if old == nil {
		return
	}
	r.why = old.cameFor
	if r.lacksCheckpoint() && r.canTake(old, epoch) {
		r.keep(old.saved)
	}
}

func (k *Keeper) takeOver(h Adopted) {
	w, epochs := h.Worker, map[string]uint64{}
	w.allowed, w.spent, w.held = engine.Never, h.Standing.Spent, !k.held
	k.workers, k.known[w.Name], k.epochs = append(k.workers, w), true, max(k.epochs, h.Standing.Epoch)
	for _, stay := range h.Assignment.Stays {
		epochs[stay.Task], k.epochs = stay.Epoch, max(k.epochs, stay.Epoch)
	}
	for _, held := range h.Standing.Tasks {
		r, epoch := k.live[held.Task], epochs[held.Task]
		if r == nil || r.worker != nil || epoch == 0 || !held.Ended && held.Mail-r.mailMark > uint64(len(r.mail)) {
			w.orderStay(held.Task, epoch, traffic.Drop{})
			continue
		}
		if r.why == "" {
			r.why = whyInherited
		}
		k.assign(r, w, epoch)
		if held.Ended {
			continue
		}
		r.progress.Steps = held.Steps
		for _, letter := range r.mail[held.Mail-r.mailMark:] {
			r.order(traffic.Mail{Letter: letter})
		}
	}
	k.allow(w, true)
	if k.held {
		k.freeze(w)
	} else {
		k.thaw(w)
	}
}
