package keeper

import (
	"errors"
	"fmt"
	"time"

	"github.com/godwit-vm/godwit/host/internal/engine"
	"github.com/godwit-vm/godwit/host/internal/ledger"
	"github.com/godwit-vm/godwit/host/internal/traffic"
	"github.com/godwit-vm/godwit/wire"
)

// kindTask is the kind of error that await throws for a task that did not end by itself.
const kindTask = "task"

// A record is what the keeper has of a task that has not ended: the ledger's
// part, which outlives the keeper, and what a new keeper can do without.
//
// Invariant: it has a checkpoint, unless it is at home or its backup is on the way
// from there. So the loss of a host loses no task.
type record struct {
	ledger.Task
	// worker is nil while it waits to start, or to start again.
	// Invariant: it is one of the keeper's, and has the stay that the ledger names.
	worker *Worker
	// why is the reason for its next stay, to be set before it is started or assigned.
	// cameFor is that of the present one, which began at came.
	why, cameFor string
	came         time.Duration
	whereabouts
	node    *node  // In the plan, if it is.
	namedAt string // Where it was last moved by name.
	homings uint8  // How often it has been brought home for its files.

	progress engine.Progress // As last heard of, which may be later than the checkpoint.

	tentative *tentative     // Or nil. It counts only while it stands.
	has       []wire.Channel // That of the present stay's latest Has.
	cancels

	watchers []watcher
	first    [1]watcher
	unmet    int     // Invariant: how many of the tasks that it starts after are live.
	moves    []*move // The first is under way. Invariant: only a task on a worker has any.
	// backup is the epoch of the stay at home whose last state is on its way, and
	// awaitsState says that the task is waiting for it to start again.
	backup      uint64
	awaitsState bool
	// brief says that it has done nothing but start at home, so nothing else refers to the record.
	brief bool
	// stateWithheld says that the mirror was not sent its state, and triedDeputyHost that a deputy has tried its own host.
	stateWithheld, triedDeputyHost bool
}

// A watcher is a stay that awaits a task or, with no epoch, a task that starts after it.
type watcher struct {
	*record
	epoch uint64
}

// blank gives the ledger a record for a new task.
func (k *Keeper) blank() *record {
	r := k.spare
	if r == nil {
		return new(record)
	}
	*r, k.spare = record{}, nil
	return r
}

// apply changes the ledger, and sends the mirror the same entry. It is generic
// so that a change is put on the heap only if there is a mirror.
func apply[C traffic.Change](k *Keeper, task string, change C) bool {
	applied := k.ledger.Apply(traffic.Entry{Task: task, Change: change})
	if applied && k.mirror.worker != nil {
		k.copy(task, change)
	}
	return applied
}

// keep takes a newer checkpoint, which the task must cover. The mirror may get it without its state.
func (k *Keeper) keep(r *record, saved *wire.Checkpoint) {
	k.ledger.Apply(traffic.Entry{Task: r.ID(), Change: traffic.Checkpoint{Saved: saved}})
	r.progress.Steps, r.progress.NativeSteps, r.backup = saved.Steps, saved.NativeSteps, 0
	k.copyCheckpoint(r)
	k.tellCovered(r)
}

func (r *record) order(body traffic.Body) { r.worker.orderStay(r.ID(), r.Epoch(), body) }

// replier returns a function that replies to the stay that is asking now, if it lasts.
func (k *Keeper) replier(r *record) func(error) {
	k.pending++
	epoch := r.Epoch()
	return func(err error) {
		if r.worker != nil && r.Epoch() == epoch {
			var reply traffic.Reply
			if err != nil {
				reply.Problem = err.Error()
			}
			r.order(reply)
		}
		k.done()
	}
}

// done ends something that was pending.
func (k *Keeper) done() {
	k.pending--
	if then := k.onPlaced; then != nil && k.pending == 0 {
		k.onPlaced = nil
		then()
	}
	k.checkStuck()
}

var errMalformed = errors.New("it sent a checkpoint that does not fit the task's log")

// handleTask takes what a task's present stay says.
func (k *Keeper) handleTask(r *record, said traffic.Body) {
	if len(r.audible) > 0 {
		r.silenceVictims(said)
	}
	if end, ok := said.(traffic.End); ok {
		k.handleEnd(r, end)
		return
	}
	r.brief = false
	switch body := said.(type) {
	case traffic.Tentative:
		k.holdPoint(r, body)
	case traffic.Has:
		r.has = body.Heard
	case traffic.Output:
		if r.Cancelled() && !r.mayPrint {
			k.Printed(r.worker, len(body.Text))
			return
		}
		apply(k, r.ID(), body)
		k.print(r.worker, body.Stderr, body.Text)
	case traffic.Log:
		k.takeLog(r, body)
	case traffic.Spawn:
		k.spawn(r, body)
	case traffic.Send:
		k.mail(r, body)
	case traffic.Cancel:
		apply(k, r.ID(), body)
		if victim := k.ledger.Task(body.Victim); victim != nil {
			victim.mayPrint = victim.mayPrint || !victim.Cancelled()
			k.cancel(victim)
			k.noteVictim(r, victim)
		}
	case traffic.Confirm:
		r.order(traffic.Reply{})
	case traffic.Checkpoint:
		k.checkpointed(r, body)
	case traffic.Stock:
		if mirror := k.mirror.worker; mirror != nil && mirror != r.worker { // So the checkpoint's copy will be small.
			mirror.Send(traffic.Message{Task: r.ID(), Body: body})
		}
	case traffic.Exit:
		r.progress = body.Progress
		k.endJob(r, engine.Outcome{Code: int(body.Code)})
	case traffic.Finish:
		k.beginFinish(r)
	case traffic.Failing:
		k.mainFailing(r, body)
	case traffic.Stuck:
		if k.failing != nil {
			k.Resume()
		}
	case traffic.Failed:
		k.keepFailed(r, body)
	case traffic.CaughtUp:
		k.caughtUp(r.ID())
	case traffic.Caught:
		k.discard(body.Task)
	case traffic.Watch:
		k.watch(r, body.Task)
	case traffic.Migrate:
		reply := k.replier(r)
		k.enqueue(r, &move{wanted: body.Host, asked: true, done: func(_ wire.Move, err error) { reply(err) }})
	case traffic.Reach:
		k.reach(body.Host, k.replier(r))
	case traffic.Keep:
		if !k.isDeputy() || body.StatesOnly { // Or the task asks again when its home is back.
			k.outside.Keep(k.replier(r))
		}
	case traffic.Report:
		if k.outside.Report(r.ID(), body) {
			r.order(traffic.Reply{})
		}
	case traffic.Call:
		k.call(r, body.Request)
	case traffic.Commit:
		k.commitLog(r, body.Number)
	case traffic.Seek:
		k.seek(r, body.Share, body.Used)
	case traffic.Weighed:
		k.weighed(r, body.Bytes)
	case traffic.Rested:
		k.outside.Rested(body)
	case traffic.Changes:
		k.forwardChanges(r, body)
	case traffic.Stopped:
		k.stopped(r, body)
	case traffic.Offer:
		k.offered(r, body)
	case traffic.Stranded:
		k.stranded(r, body.Move)
	case traffic.Measured:
		k.measured(r, body)
	case traffic.Backup:
		k.backedUp(r, r.worker, r.Epoch(), body.Saved)
	case traffic.Started:
		k.scheduler.client.Settle(r.worker.Name, r.ID())
	case traffic.Passed:
		k.passed(r, body.To)
	case traffic.Refused:
		k.refused(r, body.Reason, body.TryElsewhere)
	case traffic.Pulling:
		k.fetchHome(r, body)
	case traffic.Shift:
		k.shift(r, body)
	}
}

func (k *Keeper) checkpointed(r *record, c traffic.Checkpoint) {
	switch m := r.move(); {
	case !r.Covers(c.Saved):
		k.Lose(r.worker, errMalformed)
	case m != nil && m.target != nil && m.offered: // The target has yet to get the mail that came after the offer.
	default:
		k.keep(r, c.Saved)
		r.progress.HeapBytes = c.HeapBytes
	}
}

func (k *Keeper) handleEnd(r *record, end traffic.End) {
	r.progress = end.Progress
	if end.Fatal {
		k.failFatally(r, end.Failure)
		return
	}
	k.scheduler.learn(end.Steps)
	if r.Cancelled() {
		k.endCancelled(r)
	} else {
		k.end(r, ledger.Ending{Result: end.Result, Failure: end.Failure, Unheeded: end.Failure != nil})
	}
	if r.brief {
		k.spare = r
	}
	k.dispatch()
}

func (k *Keeper) spawn(parent *record, m traffic.Spawn) {
	if !apply(k, parent.ID(), m) {
		return
	}
	r := k.ledger.Task(m.Child)
	r.why = whySpawned
	k.recall(r)
	k.holdings.taken += recordCost + uint64(len(r.ID())) + m.Saved.Size()
	r.origin = parent.worker.Name
	if r.On() == "" && len(m.After) == 0 && !parent.worker.draining && r.cost() == 0 {
		k.spawnAt(r, parent.worker)
	} else {
		r.why = whyHomeward
		k.startAfter(r)
	}
}

// startAfter starts a task once those that it starts after have ended. If one of them fails, so does it.
func (k *Keeper) startAfter(r *record) {
	k.enterPlan(r, r.After())
	for _, id := range r.After() {
		if other := k.ledger.Task(id); other != nil {
			other.watchers = append(other.watchers, watcher{record: r})
			r.unmet++
		} else if e := k.endingOf(id); e.Failure != nil {
			k.heed(id)
			k.failWith(r, id)
			k.end(r, e)
			return
		}
	}
	if r.unmet == 0 {
		k.placeFirst(r)
	}
}

// mail puts a letter in its reader's order, and passes it on. If the reader is
// on the same worker, and the worker has kept the value, only its number goes back.
func (k *Keeper) mail(from *record, m traffic.Send) {
	to, mail := k.ledger.Task(m.To), traffic.Mail{Letter: wire.Letter{From: from.ID(), Tag: m.Tag, Value: m.Value}}
	_, wasOpen := from.Through(m.To)
	m.Open = m.Open && !wasOpen && k.mayOpen(from, to)
	if !apply(k, from.ID(), m) {
		return
	}
	if wasOpen || m.Open {
		mail.Number = m.Number
	}
	if m.Open {
		defer k.opened(from, to)
	}
	if !k.hasRoomForFailed() {
		k.discard(m.To)
	}
	// The worker lets go of earlier values with each. A talker's letter may have been overtaken while it waited for a seal.
	if w := from.worker; to != nil && to.worker == w && m.Kept > w.lastKept {
		mail.Value, mail.Kept, w.lastKept = nil, m.Kept, m.Kept
	}
	if len(k.meters) > 0 {
		k.meter(from, to, m, len(mail.Value))
	}
	switch {
	case to == nil:
	case to.worker == nil:
		k.holdings.taken += letterCost + uint64(len(m.Value))
	default:
		if k.needsNoPast(to) {
			apply(k, to.ID(), traffic.Forgotten{Mail: true})
		}
		if mail.Number != 0 && mail.Number <= lastFrom(to.has, from.ID()) { // The stay only counts it.
			mail.Value = nil
		}
		to.order(mail)
	}
}

func (k *Keeper) endingOf(id string) ledger.Ending {
	if e, ok := k.ledger.Ending(id); ok {
		return e
	}
	return ledger.Ending{Failure: &wire.Failure{Kind: kindTask, Message: fmt.Sprintf("the job has no task %q", id)}}
}

func (k *Keeper) watch(r *record, id string) {
	other := k.ledger.Task(id)
	if other == nil {
		k.heed(id)
		r.order(k.resultOf(id, k.endingOf(id)))
		return
	}
	if other.watchers == nil {
		other.watchers = other.first[:0]
	}
	other.watchers = append(other.watchers, watcher{r, r.Epoch()})
}

func (k *Keeper) resultOf(id string, e ledger.Ending) traffic.Result {
	return traffic.Result{Of: id, Value: e.Result, Failure: e.Failure, HasState: e.Failure != nil && k.ledger.Failed(id) != nil}
}

// fail ends a task from outside.
func (k *Keeper) fail(r *record, message string) { k.drop(r, message, true) }

// cancel is fail for an end that was meant, and that nobody need hear of.
//
// A task that writes to others directly ends only when its worker says so, since the ledger may lack letters that they have read.
func (k *Keeper) cancel(r *record) {
	if r.ID() == traffic.Main || len(r.Channels()) == 0 {
		k.endCancelled(r)
		return
	}
	apply(k, r.ID(), traffic.Cancelled{})
	k.tellStopping()
	if r.worker != nil {
		r.order(traffic.Stop{})
		k.routeTo(r.ID())
	}
}

func (k *Keeper) endCancelled(r *record) {
	k.discard(r.ID())
	k.drop(r, cancelledMessage(r.ID()), false)
}

func cancelledMessage(task string) string { return traffic.Name(task) + " was cancelled" }

func (k *Keeper) drop(r *record, message string, unheeded bool) {
	if r.worker != nil {
		r.order(traffic.Drop{})
	}
	k.end(r, ledger.Ending{Failure: &wire.Failure{Kind: kindTask, Message: message}, Unheeded: unheeded})
}

func (k *Keeper) end(r *record, e ledger.Ending) {
	if r.ID() == traffic.Main {
		k.mainResult = e.Result
		k.endJob(r, engine.Outcome{Failure: (*engine.Failure)(e.Failure)})
		return
	}
	defer k.tendFinish()
	// A failure may pass down a long chain of tasks that were to start in turn.
	for queue := append(make([]*record, 0, 1), r); len(queue) > 0; queue = queue[1:] {
		r := queue[0]
		if k.ledger.Task(r.ID()) != r {
			continue
		}
		k.tellGone(r)
		apply(k, r.ID(), traffic.Ended{Result: e.Result, Failure: e.Failure, Unheeded: e.Unheeded, Steps: r.progress.Steps, NativeSteps: r.progress.NativeSteps})
		if r.node != nil {
			k.leavePlan(r, e)
		}
		if e.Unheeded {
			k.noteFailure(r.ID())
		}
		k.unassign(r)
		k.failMoves(r, errEnded)
		k.caughtUp(r.ID())
		if r.Cancelled() {
			k.tellStopping()
		}
		for _, w := range r.watchers {
			switch {
			case w.epoch != 0:
				if w.worker != nil && w.Epoch() == w.epoch {
					if e.Unheeded {
						k.heed(r.ID())
					}
					w.order(k.resultOf(r.ID(), e))
				}
			case e.Failure != nil && k.ledger.Task(w.ID()) == w.record:
				k.heed(r.ID()) // Its error is now the other's.
				k.failWith(w.record, r.ID())
				queue = append(queue, w.record)
			case e.Failure == nil:
				w.unmet--
				if w.unmet == 0 && k.ledger.Task(w.ID()) != nil {
					k.placeFirst(w.record)
				}
			}
		}
	}
}

var errEnded = errors.New("the task has ended")
