package keeper

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/godwit-vm/godwit/host/internal/engine"
	"github.com/godwit-vm/godwit/host/internal/traffic"
	"github.com/godwit-vm/godwit/wire"
)

// kindTask is the kind of error that await throws for a task that did not end by itself.
const kindTask = "task"

// A record is what the keeper has of a task that has not ended.
type record struct {
	id, on string
	memory uint64
	demand *wire.Demand // Nil if nothing is known. It is never changed.
	worker *Worker      // Nil while it waits to start, or to start again.
	epoch  uint64
	// why is the reason for its next stay, to be set before it is started or assigned.
	// cameFor is that of the present one, which began at came.
	why, cameFor string
	came         time.Duration
	whereabouts
	node    *node  // In the plan, if it is.
	namedAt string // Where it was last moved by name.
	homings uint8  // How often it has been brought home for its files.

	// saved, log and mail are enough to go on from, unless the task is at home.
	// The marks say how much came before log and mail.
	saved             *wire.Checkpoint
	log               []byte
	mail              []wire.Letter
	logMark, mailMark uint64
	effects, printed  uint64
	sums              wire.Sums

	progress engine.Progress // As last heard of, which may be later than the checkpoint.

	watchers []watcher
	first    [1]watcher
	after    []string
	unmet    int
	moves    []*move // The first is under way.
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

func recordOf(saved *wire.Record) *record {
	marks := saved.Saved.Marks
	r := &record{
		id: saved.ID, on: saved.On, memory: saved.Memory, demand: saved.Demand, saved: new(saved.Saved),
		log: slices.Clip(saved.Since.Log), mail: slices.Clip(saved.Since.Mail), logMark: marks.Log, mailMark: marks.Mail,
		effects: saved.Since.Effects, printed: saved.Since.Printed, sums: saved.Since.Sums,
		progress: engine.Progress{Steps: saved.Saved.Steps, NativeSteps: saved.Saved.NativeSteps},
	}
	r.reach(marks)
	return r
}

// reach counts all that a task has done up to its marks.
func (r *record) reach(marks wire.Marks) {
	if marks.Effects > r.effects {
		r.effects, r.sums.Effects = marks.Effects, marks.Sums.Effects
	}
	if marks.Printed > r.printed {
		r.printed, r.sums.Printed = marks.Printed, marks.Sums.Printed
	}
}

// count takes in one of the task's effects.
func (r *record) count(change traffic.Change) {
	switch c := change.(type) {
	case traffic.Output:
		r.printed, r.sums.Printed = r.printed+uint64(len(c.Text)), c.Sum
	case traffic.Spawn:
		r.effects, r.sums.Effects = r.effects+1, c.Sum
	case traffic.Send:
		r.effects, r.sums.Effects = r.effects+1, c.Sum
	case traffic.Cancel:
		r.effects, r.sums.Effects = r.effects+1, c.Sum
	}
}

// since returns what has happened after a checkpoint that the record covers.
func (r *record) since(saved *wire.Checkpoint) wire.Since {
	return wire.Since{
		Log: slices.Clip(r.log[saved.Marks.Log-r.logMark:]), Mail: slices.Clone(r.mail[saved.Marks.Mail-r.mailMark:]),
		Effects: r.effects, Printed: r.printed, Sums: r.sums,
	}
}

func (r *record) covers(saved *wire.Checkpoint) bool {
	return saved != nil && saved.Marks.Log-r.logMark <= uint64(len(r.log)) && saved.Marks.Mail-r.mailMark <= uint64(len(r.mail))
}

// keep takes a newer checkpoint, and lets go of all that it covers.
func (r *record) keep(saved *wire.Checkpoint) {
	since := r.since(saved)
	r.saved, r.log, r.mail = saved, slices.Clone(since.Log), since.Mail
	r.logMark, r.mailMark = saved.Marks.Log, saved.Marks.Mail
	r.reach(saved.Marks)
	r.progress.Steps, r.progress.NativeSteps, r.backup = saved.Steps, saved.NativeSteps, 0
}

func (r *record) order(body traffic.Body) { r.worker.orderStay(r.id, r.epoch, body) }

// replier returns a function that replies to the stay that is asking now, if it lasts.
func (k *Keeper) replier(r *record) func(error) {
	k.pending++
	epoch := r.epoch
	return func(err error) {
		if r.worker != nil && r.epoch == epoch {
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
	k.checkStuck()
}

var errMalformed = errors.New("it sent a checkpoint that does not fit the task's log")

// handleTask takes what a task's present stay says.
func (k *Keeper) handleTask(r *record, said traffic.Body) {
	if end, ok := said.(traffic.End); ok {
		k.handleEnd(r, end)
		return
	}
	r.brief = false
	switch said.(type) {
	case traffic.Output, traffic.Log, traffic.Spawn, traffic.Send, traffic.Cancel:
		k.copy(r.id, said.(traffic.Change))
		r.count(said.(traffic.Change))
	}
	switch body := said.(type) {
	case traffic.Output:
		k.print(r.worker, body.Stderr, body.Text)
	case traffic.Log:
		k.takeLog(r, body.Answers)
	case traffic.Spawn:
		k.spawn(r, &body)
	case traffic.Send:
		k.mail(r, &body)
	case traffic.Cancel:
		if victim := k.live[body.Victim]; victim != nil {
			k.cancel(victim)
		}
	case traffic.Checkpoint:
		k.checkpointed(r, body)
	case traffic.Exit:
		r.progress = body.Progress
		k.finish(k.withUnheeded(engine.Outcome{Code: int(body.Code)}))
	case traffic.Finish:
		k.beginFinish(r)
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
	case traffic.Measured:
		k.measured(r, body)
	case traffic.Backup:
		k.backedUp(r, r.worker, r.epoch, body.Saved)
	case traffic.Started:
		k.scheduler.client.Settle(r.worker.Name, r.id)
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
	case !r.covers(c.Saved):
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
		k.finish(engine.Outcome{Failure: (*engine.Failure)(end.Failure)})
		return
	}
	k.scheduler.learn(end.Steps)
	k.end(r, ending{end.Result, end.Failure, end.Failure != nil})
	if r.brief {
		k.spare = r
	}
	k.dispatch()
}

func soundSpawn(m *traffic.Spawn) bool {
	return m.Saved.Marks == wire.Marks{} && m.Child != traffic.Main
}

// spawned returns the record of the task that a Spawn makes.
func spawned(m *traffic.Spawn) record {
	return record{id: m.Child, on: m.On, memory: m.Memory, demand: m.Demand, saved: m.Saved, why: whySpawned}
}

func (k *Keeper) spawn(parent *record, m *traffic.Spawn) {
	if !soundSpawn(m) || k.live[m.Child] != nil {
		return
	}
	r := k.spare
	k.spare = nil
	if r == nil {
		r = new(record)
	}
	*r = spawned(m)
	k.live[r.id] = r
	k.recall(r)
	k.holdings.taken += recordCost + uint64(len(r.id)+len(m.Saved.State))
	r.origin = parent.worker.Name
	if r.on == "" && len(m.After) == 0 && !parent.worker.draining && r.cost() == 0 {
		k.spawnAt(r, parent.worker)
	} else {
		r.why = whyHomeward
		k.startAfter(r, m.After)
	}
}

// startAfter starts a task once others have ended. If one of them fails, so does it.
func (k *Keeper) startAfter(r *record, others []string) {
	r.after = others
	k.enterPlan(r, others)
	for _, id := range others {
		if other := k.live[id]; other != nil {
			other.watchers = append(other.watchers, watcher{record: r})
			r.unmet++
		} else if e := k.endingOf(id); e.failure != nil {
			k.heed(id)
			k.end(r, e)
			return
		}
	}
	if r.unmet == 0 {
		k.placeFirst(r)
	}
}

// deliver is given the number under which the reader's worker keeps the value, or 0.
func (k *Keeper) deliver(to *record, letter wire.Letter, kept uint64) {
	if to == nil {
		return
	}
	if k.needsNoPast(to) {
		to.mailMark += uint64(len(to.mail)) + 1
		to.mail, to.saved = nil, nil
	} else {
		to.mail = append(to.mail, letter)
	}
	if to.worker == nil {
		k.holdings.taken += endingCost + uint64(len(letter.Value))
	}
	if kept != 0 {
		letter.Value = nil
	}
	if to.worker != nil {
		to.order(traffic.Mail{Letter: letter, Kept: kept})
	}
}

func (k *Keeper) endingOf(id string) ending {
	if e, ok := k.ended.get(id); ok {
		return e
	}
	return ending{failure: &wire.Failure{Kind: kindTask, Message: fmt.Sprintf("the job has no task %q", id)}}
}

func (k *Keeper) watch(r *record, id string) {
	other := k.live[id]
	if other == nil {
		k.heed(id)
		r.order(k.endingOf(id).message(id))
		return
	}
	if other.watchers == nil {
		other.watchers = other.first[:0]
	}
	other.watchers = append(other.watchers, watcher{r, r.epoch})
}

func (e ending) message(id string) traffic.Result {
	return traffic.Result{Of: id, Value: e.result, Failure: e.failure}
}

// fail ends a task from outside.
func (k *Keeper) fail(r *record, message string) { k.drop(r, message, true) }

// cancel is fail for an end that was meant, and that nobody need hear of.
func (k *Keeper) cancel(r *record) { k.drop(r, traffic.Name(r.id)+" was cancelled", false) }

func (k *Keeper) drop(r *record, message string, unheeded bool) {
	if r.worker != nil {
		r.order(traffic.Drop{})
	}
	k.end(r, ending{failure: &wire.Failure{Kind: kindTask, Message: message}, unheeded: unheeded})
}

func (k *Keeper) end(r *record, e ending) {
	if r.id == traffic.Main {
		k.mainResult = e.result
		k.finish(k.withUnheeded(engine.Outcome{Failure: (*engine.Failure)(e.failure)}))
		return
	}
	defer k.tendFinish()
	// A failure may pass down a long chain of tasks that were to start in turn.
	for queue := append(make([]*record, 0, 1), r); len(queue) > 0; queue = queue[1:] {
		r := queue[0]
		if k.live[r.id] != r {
			continue
		}
		delete(k.live, r.id)
		if r.node != nil {
			k.leavePlan(r, e)
		}
		k.holdings.results += e.size()
		if e.unheeded {
			k.noteFailure(r.id)
		}
		k.ended.put(r.id, e)
		if k.mirror.worker != nil {
			k.copy(r.id, traffic.Ended{Result: e.result, Failure: e.failure, Unheeded: e.unheeded, Steps: r.progress.Steps, NativeSteps: r.progress.NativeSteps})
		}
		k.past.Steps, k.past.NativeSteps = k.past.Steps+r.progress.Steps, k.past.NativeSteps+r.progress.NativeSteps
		k.unassign(r)
		k.failMoves(r, errEnded)
		for _, w := range r.watchers {
			switch {
			case w.epoch != 0:
				if w.worker != nil && w.record.epoch == w.epoch {
					k.heed(r.id)
					w.order(e.message(r.id))
				}
			case e.failure != nil && k.live[w.id] == w.record:
				k.heed(r.id) // Its error is now the other's.
				queue = append(queue, w.record)
			case e.failure == nil:
				w.unmet--
				if w.unmet == 0 && k.live[w.id] != nil {
					k.placeFirst(w.record)
				}
			}
		}
	}
}

var errEnded = errors.New("the task has ended")
