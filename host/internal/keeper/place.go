package keeper

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/godwit-vm/godwit/host/internal/engine"
	"github.com/godwit-vm/godwit/host/internal/traffic"
	"github.com/godwit-vm/godwit/internal/hint"
	"github.com/godwit-vm/godwit/vm"
	"github.com/godwit-vm/godwit/wire"
)

var errNoOtherHost = hint.Errorf("there is no other host").Suggest("start one with `godwit host --name NAME`")

// connect calls then, perhaps at once, with the job's worker on a host.
func (k *Keeper) connect(host string, then func(*Worker, error)) {
	for _, w := range k.workers {
		if w.Name == host && w.draining {
			then(nil, errors.New("it is draining"))
			return
		} else if w.Name == host || w == k.home && host == engine.Home {
			then(w, nil)
			return
		}
	}
	k.dialing[host] = append(k.dialing[host], then)
	if len(k.dialing[host]) > 1 {
		return
	}
	k.outside.Connect(host, func(w *Worker, sent int, err error) {
		if err == nil {
			w.allowed, w.held, w.setup = engine.Never, true, sent
			k.workers, k.known[host] = append(k.workers, w), true
			for _, m := range k.growth {
				w.order(m)
			}
			k.tellStopping()
			k.thaw(w)
			if k.over || k.retired { // The next keeper would not know of this worker, or of what it had done.
				k.release(w)
			}
		}
		waiting := k.dialing[host]
		delete(k.dialing, host)
		for _, then := range waiting {
			then(w, err)
		}
	})
}

// find is connect for a name, AnyHost, or "" for wherever there is most room.
// It also gives the name that it tried.
func (k *Keeper) find(wanted, current string, then func(host string, w *Worker, err error)) {
	connect := func(host string) { k.connect(host, func(w *Worker, err error) { then(host, w, err) }) }
	if wanted != "" && wanted != AnyHost {
		connect(wanted)
		return
	}
	k.outside.Choose(current, wanted == "", func(host string) {
		switch {
		case host != "":
			connect(host)
		case wanted == "":
			connect(current)
		default:
			then(wanted, nil, errNoOtherHost)
		}
	})
}

// reach checks the host that a spawn names. One that the job has had and lost is
// no mistake of the program's: the task goes elsewhere, as those that were there did.
func (k *Keeper) reach(host string, then func(error)) {
	if k.known[host] || host == AnyHost {
		then(nil)
		return
	}
	k.connect(host, func(_ *Worker, err error) {
		if err != nil {
			err = HostErrorf("cannot spawn on %q: %v", host, err)
		}
		then(err)
	})
}

func (k *Keeper) placeFirst(r *record) {
	if len(r.After()) > 0 {
		r.why = whyReady
	}
	r.origin = cmp.Or(r.origin, k.home.Name)
	switch {
	case k.formerHosts[r.ID()] != "" && r.ID() != traffic.Main:
		r.why = whyUpdated
		k.place(r, k.formerHosts[r.ID()], "")
	case k.planned(r):
	case r.On() != "":
		r.why = whyNamed(r.On())
		if r.Saved() != nil && !r.Saved().Raw {
			r.why = "it had been placed here by name before the job was resumed"
		}
		k.place(r, r.On(), "")
	case r.claim().Empty() && (k.alone() || !r.Raw()):
		k.start(r, k.home)
	default:
		k.schedule(r)
	}
}

// place starts a task that is nowhere on the host that is wanted, or else at home.
func (k *Keeper) place(r *record, wanted, lost string) {
	k.pending++
	k.find(wanted, lost, func(_ string, w *Worker, err error) {
		if err != nil {
			w, r.why = k.home, fmt.Sprintf("host %q, which it was meant for, could not be reached", wanted)
		}
		k.start(r, w)
		k.done()
	})
}

func (k *Keeper) start(r *record, w *Worker) {
	if w.gone || w.draining {
		w, r.why = k.home, whyHomeward
	}
	switch {
	case k.over || k.ledger.Task(r.ID()) != r:
	case r.Stateless():
		k.loseStateless(r)
	case w == k.home && k.isDeputy() && r.On() != engine.Home && !r.triedDeputyHost:
		k.startOnDeputyHost(r)
	case r.Saved() == nil:
		r.awaitsState = true
	case w == k.home && !k.isDeputy() && !k.holdAtHome(r):
	default:
		k.allow(w, false)
		w.send(k.launch(r, w))
		k.instruct(r)
	}
}

// launch begins a stay from the task's checkpoint, and returns the message that says so.
func (k *Keeper) launch(r *record, w *Worker) traffic.Message {
	k.epochs++
	m := traffic.Message{Task: r.ID(), Epoch: k.epochs, Body: k.startFrom(r, r.Saved(), uint64(r.bar*traffic.Whole))}
	r.bar = 0
	k.assign(r, w, k.epochs, r.On())
	return m
}

func (k *Keeper) startFrom(r *record, saved *wire.Checkpoint, bar uint64) traffic.Start {
	start := traffic.Start{Needs: r.needs(bar), Saved: saved, Movable: k.spread && r.On() == "" && !r.stays && r.ID() != traffic.Main}
	if r.Marks() != (wire.Marks{}) {
		start.Since = new(r.Since(saved))
	}
	return start
}

func (r *record) needs(bar uint64) traffic.Needs {
	return traffic.Needs{Memory: r.Memory(), Demand: r.Demand(), Bar: bar}
}

// assign begins a stay. On is the host that the task is bound to by name from now on, if any.
func (k *Keeper) assign(r *record, w *Worker, epoch uint64, on string) {
	w.tasks++
	k.unassign(r)
	r.worker, r.awaitsState, r.has = w, false, nil
	k.prepareStay(r)
	apply(k, r.ID(), traffic.Placed{Epoch: epoch, Session: w.Session, On: on})
	if w == k.home {
		k.forget(r)
	}
	k.beginStay(r)
}

// forget lets go of the state of a task at home, which is as safe there as the keeper is.
func (k *Keeper) forget(r *record) {
	if k.round == nil && len(r.moves) == 0 && !k.mirror.logging {
		apply(k, r.ID(), traffic.Forgotten{})
	}
}

func (k *Keeper) unassign(r *record) {
	if w := r.worker; w != nil {
		k.endStay(r)
		r.worker = nil
		w.tasks--
		k.releaseDrained(w)
	}
}

// releaseDrained finishes with a worker whose host is draining, once nothing of the job is left there.
func (k *Keeper) releaseDrained(w *Worker) {
	if !w.draining || w.tasks > 0 || k.MayLead(w) {
		return
	}
	// The caller may have yet to pass on a task or its result, so the job only seems stuck.
	k.pending++
	k.Lose(w, errors.New("it is draining"))
	k.pending--
	k.scheduler.recheck = true
}

// refused deals with a worker that would not start a task.
func (k *Keeper) refused(r *record, why string, tryElsewhere bool) {
	w := r.worker
	k.scheduler.client.Settle(w.Name, r.ID())
	fresh := r.Raw() && r.Marks().Effects+r.Marks().Printed == 0
	if w == k.home && r.progress.Steps > 0 && r.Memory() == 0 {
		// If await threw, the program could catch that and finish without the task's work.
		failure := &engine.Failure{Kind: kindTask, Message: fmt.Sprintf("%s cannot go on: %s", traffic.Name(r.ID()), why)}
		if strings.HasPrefix(why, "out of memory") {
			failure.Kind = vm.KindMemory
		}
		k.finish(engine.Outcome{Failure: failure})
		return
	}
	if w == k.home || fresh && !tryElsewhere && r.On() == w.Name {
		k.fail(r, fmt.Sprintf("%s cannot start on %q: %s", traffic.Name(r.ID()), w.Name, why))
		return
	}
	k.unassign(r)
	k.failMoves(r, fmt.Errorf("host %q refused the task: %s", w.Name, why))
	r.why = fmt.Sprintf("host %q refused it", w.Name)
	k.shun(w.Name)
	k.start(r, k.home)
}

func (k *Keeper) release(w *Worker) {
	w.order(traffic.Bye{})
	w.gone = true
	k.workers = slices.DeleteFunc(slices.Clone(k.workers), func(other *Worker) bool { return other == w })
}

// Lose gives a worker up, and restarts its tasks elsewhere. It may still run them,
// since nothing that it says is heard any more. But if it could act on the world or
// lead the job without this keeper, the job's witnesses must have agreed first.
func (k *Keeper) Lose(w *Worker, cause error) {
	if w.gone || w == k.home {
		return
	}
	k.pending++
	k.release(w)
	k.forgetMirror(w)
	k.answerInquiries(w)
	var lost []*record
	for _, r := range k.ledger.Sorted(func(r *record) bool { return r.worker == w || len(r.moves) > 0 && r.moves[0].target == w }) {
		if r.worker != w {
			k.failMove(r, cause)
			continue
		}
		k.endStay(r)
		r.worker, r.why, lost = nil, fmt.Sprintf("host %q was lost, and it went on here from its last checkpoint", w.Name), append(lost, r)
		k.failMoves(r, HostErrorf("host %q was lost: %v; the task goes on from its last checkpoint", w.Name, cause))
		if r.Saved() != nil {
			r.progress.Steps = r.Saved().Steps
		}
	}
	if slices.ContainsFunc(lost, (*record).Talker) {
		k.rollBack()
	}
	if len(lost) > 0 {
		k.recount()
		k.restart(w, cause, lost)
	}
	k.takeSeals(k.workers...)
	k.answeredCut(w, nil)
	k.settled(w)
	k.releaseCopied()
	k.done()
}

// recount keeps steps that will be repeated from counting twice. Those that
// other tasks have taken since their own checkpoints are forgiven.
func (k *Keeper) recount() {
	k.steps, _ = k.ledger.Past()
	for r := range k.ledger.All() {
		k.steps += r.progress.Steps
	}
}

func describe(tasks []*record) string {
	if len(tasks) == 1 {
		return traffic.Name(tasks[0].ID())
	}
	return fmt.Sprintf("%d tasks", len(tasks))
}

// evict moves every task off a host that is draining.
func (k *Keeper) evict(w *Worker, forOwner bool) {
	if w.draining || w == k.home {
		return
	}
	w.plight = "draining"
	if forOwner {
		w.plight = "wanted by its owner"
	}
	w.draining = true
	if w.tasks == 0 {
		k.releaseDrained(w)
		return
	}
	k.evacuate(w)
}

func (k *Keeper) moveOff(r *record, w *Worker, to string) {
	if to == k.home.Name && k.isDeputy() {
		return
	}
	k.enqueue(r, &move{wanted: to, off: w, options: MoveOptions{Why: fmt.Sprintf("host %q was %s", w.Name, w.plight)}, done: func(_ wire.Move, err error) {
		switch {
		case err == nil || r.worker != w || k.over || k.ledger.Task(r.ID()) != r:
		case to != k.home.Name:
			k.moveOff(r, w, k.home.Name)
		case !r.claim().Empty():
			k.park(r)
		}
	}})
}
