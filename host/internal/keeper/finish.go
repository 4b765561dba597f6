package keeper

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/godwit-vm/godwit/host/internal/engine"
	"github.com/godwit-vm/godwit/host/internal/traffic"
	"github.com/godwit-vm/godwit/internal/hint"
	"github.com/godwit-vm/godwit/wire"
)

// This file sees that a job does not end in silence while a task is working, or after one has failed.

// finishNotice is how long the main task waits at its end before the job says why.
const finishNotice = time.Second

// finishing is the main task's wait for the others.
type finishing struct {
	epoch uint64 // Of the stay that has asked.
	// then, if not nil, ends the wait of a main task that rests between calls or entries.
	then  func()
	since time.Duration
	// awaited is one of the tasks that keep it waiting.
	awaited string
	told    bool
}

func (r *record) isDaemon() bool { return r.Demand() != nil && r.Demand().Daemon }

func (r *record) holdsUpFinish() bool { return r.ID() != traffic.Main && !r.isDaemon() }

func (k *Keeper) beginFinish(main *record) {
	if k.finishing == nil {
		k.finishing = &finishing{since: k.outside.Now()}
	}
	k.finishing.epoch = main.Epoch()
	k.tendFinish()
}

// AfterTasks calls then once no task holds up the end, or none can go on. It is for a main task
// that rests, and so cannot ask. It replaces an earlier request.
func (k *Keeper) AfterTasks(then func()) {
	k.finishing = &finishing{then: then, since: k.outside.Now()}
	k.tendFinish()
	k.checkStuck()
}

// ForgetAfterTasks withdraws that request, if there is one.
func (k *Keeper) ForgetAfterTasks() {
	if k.finishing != nil && k.finishing.then != nil {
		k.finishing = nil
	}
}

// Mark returns the present moment, for CancelSince. It is never 0.
func (k *Keeper) Mark() uint64 { return k.epochs + 1 }

// CancelSince cancels what the main task has spawned since a mark, and their children,
// except daemons. It is for a job whose tasks never move, so that each has one epoch.
func (k *Keeper) CancelSince(mark uint64) {
	isNew := func(r *record) bool {
		for id := r.ID(); id != traffic.Main; id = traffic.Parent(id) {
			if elder := k.ledger.Task(id); elder != nil && elder.worker != nil && elder.Epoch() < mark {
				return false
			}
		}
		return true
	}
	for _, r := range k.ledger.Sorted(func(r *record) bool { return r.holdsUpFinish() && isNew(r) }) {
		k.cancel(r)
	}
}

// isFinishing reports whether the main task waits at its end. After a move it asks again.
func (k *Keeper) isFinishing() bool {
	if k.finishing == nil || k.over {
		return false
	}
	main := k.ledger.Task(traffic.Main)
	return k.finishing.then != nil || main.worker != nil && main.Epoch() == k.finishing.epoch
}

func (k *Keeper) tendFinish() {
	if !k.isFinishing() {
		return
	}
	f := k.finishing
	if r := k.ledger.Task(f.awaited); r == nil || !r.holdsUpFinish() {
		f.awaited = k.anyHoldingUp()
	}
	if f.awaited == traffic.Main {
		k.endFinish()
		return
	}
	if !f.told && !k.held && k.outside.Now() >= f.since+finishNotice {
		f.told = true
		k.outside.Notice(hint.Join(fmt.Sprintf("the main task has ended, and the job waits for %s", describe(k.ledger.Sorted((*record).holdsUpFinish))),
			"`spawn … with (daemon=true)` marks a task that need not be waited for, and exit(0) ends all at once"))
	}
}

// anyHoldingUp gives the main task's id if there is no other.
func (k *Keeper) anyHoldingUp() string {
	for r := range k.ledger.All() {
		if r.holdsUpFinish() {
			return r.ID()
		}
	}
	return traffic.Main
}

func (k *Keeper) endFinish() {
	if then := k.finishing.then; then != nil {
		k.finishing = nil
		then()
		return
	}
	k.finishing.epoch = 0
	if !k.failUnheeded() {
		k.ledger.Task(traffic.Main).order(traffic.Reply{})
	}
}

// heed notes that a task has been told how another ended.
func (k *Keeper) heed(id string) { apply(k, id, traffic.Heeded{}) }

// TakeUnheeded returns the failures that no task has heard of, each only once.
func (k *Keeper) TakeUnheeded() (failures []*engine.Failure) {
	if k.failedSince == nil {
		k.failedSince = []string{}
		for _, e := range k.ledger.Unheeded() {
			k.noteFailure(e.ID)
		}
	}
	slices.SortFunc(k.failedSince, traffic.CompareIDs)
	for _, id := range k.failedSince {
		if e := k.endingOf(id); e.Unheeded {
			k.heed(id)
			failures = append(failures, unheededFailure(wire.Ending{ID: id, Failure: e.Failure}))
		}
	}
	k.failedSince = k.failedSince[:0]
	return failures
}

// noteFailure spares TakeUnheeded from searching all endings at every call.
func (k *Keeper) noteFailure(id string) {
	if k.failedSince != nil {
		k.failedSince = append(k.failedSince, id)
	}
}

func unheededFailure(e wire.Ending) *engine.Failure {
	message := fmt.Sprintf("%s failed, and nothing awaited it: %s", traffic.Name(e.ID), e.Failure.Message)
	return &engine.Failure{Kind: e.Failure.Kind, Message: message, Trace: e.Failure.Trace}
}

// End ends the job as exit(0) does.
func (k *Keeper) End() { k.finish(k.withUnheeded(engine.Outcome{})) }

// withUnheeded tells of the failures that no task has heard of. The first of them
// is the outcome of a job that would otherwise have succeeded.
func (k *Keeper) withUnheeded(outcome engine.Outcome) engine.Outcome {
	const mostTold = 5
	failed := k.ledger.Unheeded()
	if len(failed) > 0 && outcome.Err() == nil {
		outcome.Failure = unheededFailure(failed[0])
		failed = failed[1:]
	}
	for _, e := range failed[:min(len(failed), mostTold)] {
		k.outside.Notice(strings.TrimSuffix(unheededFailure(e).Message+"\n"+e.Failure.Trace, "\n"))
	}
	if more := len(failed) - mostTold; more > 0 {
		k.outside.Notice(fmt.Sprintf("%d more tasks failed, and nothing awaited them", more))
	}
	return outcome
}
