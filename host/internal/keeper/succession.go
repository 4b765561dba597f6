package keeper

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/godwit-vm/godwit/host/internal/engine"
	"github.com/godwit-vm/godwit/host/internal/ledger"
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

// loseStateless deals with a task that has no worker, and no state here.
func (k *Keeper) loseStateless(r *record) {
	r.awaitsState = k.isDeputy()
	if !r.awaitsState { // The home may still have one.
		k.fail(r, fmt.Sprintf("%s was lost with its host, and its last checkpoint with the job's first home", traffic.Name(r.ID())))
	}
}

// loseAllStateless keeps a task with no state out of a ledger.
func (k *Keeper) loseAllStateless() {
	for _, r := range k.ledger.Sorted(func(r *record) bool { return r.Stateless() && !k.isDeputy() }) {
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
	if !k.held || k.hurried { // The save is only for a crash or a failure, which ends a command in any case.
		return traffic.Prompt
	}
	return traffic.Patient
}

func (k *Keeper) handover(checkpoint func(*record) *wire.Checkpoint) *traffic.Handover {
	h := &traffic.Handover{Position: k.mirror.position, Moves: k.moves, Ledger: *k.ledger.Save(checkpoint)}
	h.Shown, h.Output = k.unconfirmedOutput()
	if k.isDeputy() {
		h.Shown, h.Output = k.deputy.output.Shown, k.deputy.output.Output
	}
	assignments := map[*Worker]int{}
	for _, w := range k.workers[1:] {
		assignments[w], h.Workers = len(h.Workers), append(h.Workers, traffic.Assignment{Host: w.Name, Session: w.Session, Heard: w.heard})
	}
	for _, saved := range h.Ledger.Live {
		r := k.ledger.Task(saved.ID)
		if i, away := assignments[r.worker]; away {
			h.Workers[i].Stays = append(h.Workers[i].Stays, stayOf(&r.Task, len(saved.Saved.State) == 0))
		}
	}
	return h
}

func stayOf(t *ledger.Task, stateless bool) traffic.Stay {
	if t.Talker() {
		return traffic.Stay{Task: t.ID(), Stateless: stateless}
	}
	return traffic.Stay{Task: t.ID(), Epoch: t.Epoch(), Stateless: stateless}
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
	h := k.handover((*record).Saved)
	if o := k.outcome; o != nil {
		h.Over, h.Code, h.Failure, h.Result, h.Workers = true, uint64(o.Code), (*wire.Failure)(o.Failure), k.mainResult, nil
		for i := range h.Ledger.Live {
			saved := &h.Ledger.Live[i].Saved
			saved.Heap = nil
			saved.State, saved.Steps, saved.NativeSteps = nil, k.ledger.Task(h.Ledger.Live[i].ID).progress.Steps, k.ledger.Task(h.Ledger.Live[i].ID).progress.NativeSteps
		}
	}
	return h
}

// Unshown returns a handover with only a deputy's output from that byte on, and how the job has ended.
func (k *Keeper) Unshown(from uint64) *traffic.Handover {
	h := &traffic.Handover{Ledger: wire.Ledger{Live: make([]wire.Record, 1)}}
	if k.isDeputy() {
		h.Shown, h.Output = k.deputy.output.Shown, slices.Clone(k.deputy.output.Output)
		h.Skip(from)
	}
	if o := k.outcome; o != nil {
		h.Over, h.Code, h.Failure = true, uint64(o.Code), (*wire.Failure)(o.Failure)
	}
	return h
}

// An Adopted worker is one that has agreed to a new keeper's claim.
type Adopted struct {
	Worker     *Worker
	Assignment traffic.Assignment
	Standing   traffic.Standing
}

// Succeed puts a handover in place of all that the keeper has, once the job's witnesses have agreed. With a host's name
// the keeper is a deputy there, and otherwise it is at the job's home.
func (k *Keeper) Succeed(h *traffic.Handover, workers []Adopted, host string) {
	if k.over || k.retired && !k.completes(h) {
		k.decline(workers)
		return
	}
	k.pending++
	defer k.done()
	old := k.ledger
	unfinished := k.clear()
	epochs := h.Epochs()
	k.mirror.position = max(k.mirror.position, h.Position) + 1
	k.moves = h.Moves
	if host != "" {
		k.deputy, k.mirror.logging = &deputy{host: host}, true
		k.deputy.output.Shown, k.home.Send = h.Shown, func(traffic.Message) {}
	}
	k.open(&h.Ledger)
	for r := range k.ledger.All() {
		was := old.Task(r.ID())
		if was != nil {
			r.why = was.cameFor
		}
		if r.Stateless() && fits(was, &r.Task, epochs[r.ID()]) { // Only the home could have that state.
			k.keep(r, was.Saved())
		}
	}
	h.Skip(k.mirror.shown)
	k.mirror.unwritten.Shown += h.Shown - k.mirror.shown
	k.mirror.shown = h.Shown
	for _, text := range h.Output {
		k.print(nowhere, text.Stderr, text.Body)
	}
	for _, adopted := range workers {
		k.takeOver(adopted)
	}
	k.recount()
	if h.Over {
		k.mainResult = h.Result
		k.finish(engine.Outcome{Code: int(h.Code), Failure: (*engine.Failure)(h.Failure)})
	}
	restarted := k.restartTalkers(workers)
	for _, saved := range h.Ledger.Live {
		if r := k.ledger.Task(saved.ID); r != nil && r.worker == nil && !restarted[r] && !k.over {
			r.why = "it was out of reach when the job got a new keeper, and went on here from its last checkpoint"
			k.startAfter(r)
		}
	}
	k.Tick()
	for _, r := range unfinished {
		for _, then := range r.then {
			k.join(r.withStates, then)
		}
	}
}

// restartTalkers starts them where they were, on the workers that have been taken over.
func (k *Keeper) restartTalkers(workers []Adopted) map[*record]bool {
	restarted := map[*record]bool{}
	for _, adopted := range workers {
		for _, stay := range adopted.Assignment.Stays {
			if r := k.ledger.Task(stay.Task); stay.Epoch == 0 && r != nil && r.worker == nil && !restarted[r] {
				r.why, restarted[r] = cmp.Or(r.why, whyInherited), true
				k.start(r, adopted.Worker)
			}
		}
	}
	return restarted
}

// completes reports whether the home has a state for each task of which a handover has none.
func (k *Keeper) completes(h *traffic.Handover) bool {
	epochs := h.Epochs()
	for t := range ledger.New(&h.Ledger, blankTask).All() {
		if !h.Over && t.Stateless() && !fits(k.ledger.Task(t.ID()), t, epochs[t.ID()]) {
			return false
		}
	}
	return true
}

// decline has a home that has retired go on from what it has itself.
func (k *Keeper) decline(workers []Adopted) {
	for _, adopted := range workers {
		k.release(adopted.Worker)
	}
	k.retired = false
	for _, w := range k.workers[1:] {
		w.gone = k.over
		k.Lose(w, errors.New("it went on without this home, and has lost a task's state"))
	}
}

// fits reports whether the checkpoint in the home's old record suits a task of a handover, whose stay has
// that epoch. One from a later stay does not: the home has run the task on by itself, perhaps another way.
func fits(old *record, t *ledger.Task, epoch uint64) bool {
	if old == nil || !t.Covers(old.Saved()) || old.Stateless() {
		return false
	}
	had, counted := old.Saved(), t.Marks()
	same := had.Marks == t.Saved().Marks && had.Steps == t.Saved().Steps
	return same || old.Epoch() == epoch && had.Marks.Effects <= counted.Effects && had.Marks.Printed <= counted.Printed
}

// nowhere is the worker of output that no worker waits to hear of.
var nowhere = &Worker{gone: true}

// clear ends every stay, and forgets every worker but the home. It returns the rounds that were under way.
func (k *Keeper) clear() (unfinished []*round) {
	k.Retire()
	for _, d := range k.mirror.waiting {
		unfinished = append(unfinished, d.round)
	}
	unfinished = slices.DeleteFunc(append(unfinished, k.round, k.nextRound), func(r *round) bool { return r == nil })
	records := k.ledger.Sorted(nil)
	k.open(new(wire.Ledger)) // So that whatever hears of a failed move finds its task gone.
	k.spare, k.workers = nil, k.workers[:1:1]
	k.round, k.nextRound, k.plan, k.finishing = nil, nil, nil, nil
	k.cut, k.nextCut, k.mirror.ending = nil, nil, false
	k.mirror.worker, k.mirror.outgoing, k.mirror.former, k.mirror.waiting = nil, nil, nil, nil
	for _, r := range records {
		if r.worker != nil {
			r.order(traffic.Drop{})
		}
		k.unassign(r)
		k.failMoves(r, errSucceeded)
	}
	k.retired, k.home.settling, k.mirror.turn = false, false, k.mirror.turn+1
	k.thaw(k.home)
	return unfinished
}

func (k *Keeper) takeOver(adopted Adopted) {
	w, epochs := adopted.Worker, map[string]uint64{}
	w.allowed, w.spent, w.held = engine.Never, adopted.Standing.Spent, !k.held
	k.workers, k.known[w.Name], k.epochs = append(k.workers, w), true, max(k.epochs, adopted.Standing.Epoch)
	w.stopping = !k.ledger.AnyCancelled() // So it is told, whatever the old keeper has said.
	k.tellStopping()
	for _, stay := range adopted.Assignment.Stays {
		epochs[stay.Task], k.epochs = stay.Epoch, max(k.epochs, stay.Epoch)
	}
	for _, held := range adopted.Standing.Tasks {
		r, epoch := k.ledger.Task(held.Task), epochs[held.Task]
		if r == nil || r.worker != nil || epoch == 0 || !held.Ended && !r.HasMailFrom(held.Mail) {
			w.orderStay(held.Task, epoch, traffic.Drop{})
			continue
		}
		if r.why == "" {
			r.why = whyInherited
		}
		k.assign(r, w, epoch, r.On())
		if held.Ended {
			continue
		}
		r.progress.Steps = held.Steps
		r.sendMailFrom(held.Mail)
		k.instruct(r)
	}
	k.allow(w, true)
	if k.held {
		k.freeze(w)
	} else {
		k.thaw(w)
	}
}
