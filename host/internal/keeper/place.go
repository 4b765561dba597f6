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
	for _, s := range k.workers {
		if s.Name == host && s.draining {
			then(nil, errors.New("it is draining"))
			return
		} else if s.Name == host || s == k.home && host == engine.Home {
			then(s, nil)
			return
		}
	}
	if k.dialing[host] = append(k.dialing[host], then); len(k.dialing[host]) > 1 {
		return
	}
	k.outside.Connect(host, func(s *Worker, sent int, err error) {
		if err == nil {
			s.allowed, s.held, s.setup = engine.Never, true, sent
			k.workers, k.known[host] = append(k.workers, s), true
			for _, m := range k.growth {
				s.order(m)
			}
			if k.thaw(s); k.over {
				k.release(s)
			}
		}
		waiting := k.dialing[host]
		delete(k.dialing, host)
		for _, then := range waiting {
			then(s, err)
		}
	})
}

// find is connect for a name, AnyHost, or "" for wherever there is most room.
// It also gives the name that it tried.
func (k *Keeper) find(wanted, current string, then func(host string, s *Worker, err error)) {
	connect := func(host string) { k.connect(host, func(s *Worker, err error) { then(host, s, err) }) }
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
	if len(r.after) > 0 {
		r.why = whyReady
	}
	switch r.after, r.origin = nil, cmp.Or(r.origin, k.home.Name); {
	case k.planned(r):
	case r.on != "":
		if r.why = whyNamed(r.on); r.saved != nil && !r.saved.Raw {
			r.why = "it had been placed here by name before the job was resumed"
		}
		k.place(r, r.on, "")
	case r.claim().Empty() && (k.alone() || r.saved == nil || !r.saved.Raw):
		k.start(r, k.home)
	default:
		k.schedule(r)
	}
}

// place starts a task that is nowhere on the host that is wanted, or else at home.
func (k *Keeper) place(r *record, wanted, lost string) {
	k.pending++
	k.find(wanted, lost, func(_ string, s *Worker, err error) {
		if err != nil {
			s, r.why = k.home, fmt.Sprintf("host %q, which it was meant for, could not be reached", wanted)
		}
		k.start(r, s)
		k.done()
	})
}

func (k *Keeper) start(r *record, s *Worker) {
	if s.gone || s.draining {
		s, r.why = k.home, whyHomeward
	}
	switch {
	case k.over || k.live[r.id] != r:
	case r.lacksCheckpoint():
		k.loseBare(r)
	case s == k.home && k.isDeputy() && r.on != engine.Home && !r.sheltered:
		k.shelter(r)
	case r.saved == nil:
		r.awaitsState = true
	case s == k.home && !k.isDeputy() && !k.holdAtHome(r):
	default:
		k.allow(s, false)
		s.order(k.launch(r, s))
	}
}

// launch begins a stay from the task's checkpoint, and returns the message that says so.
func (k *Keeper) launch(r *record, s *Worker) traffic.Message {
	k.epochs++
	m := k.startMessage(r, r.saved, k.epochs)
	m.Bar, r.bar = uint64(r.bar*traffic.Whole), 0
	k.seat(r, s, k.epochs)
	return m
}

func (k *Keeper) startMessage(r *record, saved *wire.Checkpoint, epoch uint64) traffic.Message {
	m := traffic.Message{Kind: traffic.Start, Task: r.id, Epoch: epoch, Count: r.memory, Demand: r.demand, Saved: saved, Flag: k.spread && r.on == "" && !r.stays && r.id != traffic.Main}
	if len(r.log)+len(r.mail) > 0 || r.effects+r.printed > 0 {
		m.Since = new(r.since(saved))
	}
	return m
}

func (k *Keeper) seat(r *record, s *Worker, epoch uint64) {
	s.tasks++
	k.unseat(r)
	if r.worker, r.epoch, r.awaitsState = s, epoch, false; s == k.home {
		k.forget(r)
	}
	k.beginStay(r)
	k.copyStay(r)
}

// forget lets go of the state of a task at home, which is as safe there as the keeper is.
func (k *Keeper) forget(r *record) {
	if k.round == nil && len(r.moves) == 0 && !k.mirror.logging {
		r.saved = nil
	}
}

func (k *Keeper) unseat(r *record) {
	if s := r.worker; s != nil {
		k.endStay(r)
		r.worker = nil
		s.tasks--
		k.releaseDrained(s)
	}
}

// releaseDrained finishes with a worker whose host is draining, once nothing of the job is left there.
func (k *Keeper) releaseDrained(s *Worker) {
	if !s.draining || s.tasks > 0 || k.MayLead(s) {
		return
	}
	// The caller may have yet to pass on a task or its result, so the job only seems stuck.
	k.pending++
	k.Lose(s, errors.New("it is draining"))
	k.pending--
	k.scheduler.recheck = true
}

// refused deals with a worker that would not start a task.
func (k *Keeper) refused(r *record, why string, tryElsewhere bool) {
	s := r.worker
	k.scheduler.client.Settle(s.Name, r.id)
	fresh := r.saved != nil && r.saved.Raw && r.effects+r.printed == 0
	if s == k.home && r.steps > 0 && r.memory == 0 {
		// If await threw, the program could catch that and finish without the task's work.
		failure := &engine.Failure{Kind: kindTask, Message: fmt.Sprintf("%s cannot go on: %s", traffic.Name(r.id), why)}
		if strings.HasPrefix(why, "out of memory") {
			failure.Kind = vm.KindMemory
		}
		k.finish(engine.Outcome{Failure: failure})
		return
	}
	if s == k.home || fresh && !tryElsewhere && r.on == s.Name {
		k.fail(r, fmt.Sprintf("%s cannot start on %q: %s", traffic.Name(r.id), s.Name, why))
		return
	}
	k.unseat(r)
	k.failMoves(r, fmt.Errorf("host %q refused the task: %s", s.Name, why))
	r.why = fmt.Sprintf("host %q refused it", s.Name)
	k.shun(s.Name)
	k.start(r, k.home)
}

// records returns those that suit, in an order that does not depend on Go's maps.
func (k *Keeper) records(suits func(*record) bool) []*record {
	var list []*record
	for _, r := range k.live {
		if suits(r) {
			list = append(list, r)
		}
	}
	slices.SortFunc(list, func(a, b *record) int { return traffic.CompareIDs(a.id, b.id) })
	return list
}

func (k *Keeper) release(s *Worker) {
	s.order(traffic.Message{Kind: traffic.Bye})
	s.gone = true
	k.workers = slices.DeleteFunc(slices.Clone(k.workers), func(other *Worker) bool { return other == s })
}

// Lose gives a worker up, and restarts its tasks elsewhere. It may still run them,
// since nothing that it says is heard any more. But if it could act on the world or
// lead the job without this keeper, the job's witnesses must have agreed first.
func (k *Keeper) Lose(s *Worker, cause error) {
	if s.gone || s == k.home {
		return
	}
	k.pending++
	k.release(s)
	k.forgetMirror(s)
	k.answerInquiries(s)
	var lost []*record
	for _, r := range k.records(func(r *record) bool { return r.worker == s || len(r.moves) > 0 && r.moves[0].target == s }) {
		if r.worker != s {
			k.failMove(r, cause)
			continue
		}
		k.endStay(r)
		r.worker, r.why, lost = nil, fmt.Sprintf("host %q was lost, and it went on here from its last checkpoint", s.Name), append(lost, r)
		k.failMoves(r, HostErrorf("host %q was lost: %v; the task goes on from its last checkpoint", s.Name, cause))
		if r.saved != nil {
			r.steps = r.saved.Steps
		}
	}
	if len(lost) > 0 {
		k.recount()
		k.restart(s, cause, lost)
	}
	k.settled(s)
	k.releaseCopied()
	k.done()
}

// recount keeps steps that will be repeated from counting twice. Those that
// other tasks have taken since their own checkpoints are forgiven.
func (k *Keeper) recount() {
	k.steps = k.past.Steps
	for _, r := range k.live {
		k.steps += r.steps
	}
}

func describe(tasks []*record) string {
	if len(tasks) == 1 {
		return traffic.Name(tasks[0].id)
	}
	return fmt.Sprintf("%d tasks", len(tasks))
}

// evict moves every task off a host that is draining.
func (k *Keeper) evict(s *Worker, forOwner bool) {
	if s.draining || s == k.home {
		return
	}
	if s.plight = "draining"; forOwner {
		s.plight = "wanted by its owner"
	}
	s.draining = true
	if s.tasks == 0 {
		k.releaseDrained(s)
		return
	}
	k.evacuate(s)
}

func (k *Keeper) moveOff(r *record, s *Worker, to string) {
	if to == k.home.Name && k.isDeputy() {
		return
	}
	k.enqueue(r, &move{wanted: to, off: s, options: MoveOptions{Why: fmt.Sprintf("host %q was %s", s.Name, s.plight)}, done: func(_ wire.Move, err error) {
		switch {
		case err == nil || r.worker != s || k.over || k.live[r.id] != r:
		case to != k.home.Name:
			k.moveOff(r, s, k.home.Name)
		case !r.claim().Empty():
			k.park(r)
		}
	}})
}
