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
	since time.Duration
	// awaited is one of the tasks that keep it waiting.
	awaited string
	told    bool
}

func (r *record) isDaemon() bool { return r.demand != nil && r.demand.Daemon }

func (r *record) holdsUpFinish() bool { return r.id != traffic.Main && !r.isDaemon() }

func (k *Keeper) beginFinish(main *record) {
	if k.finishing == nil {
		k.finishing = &finishing{since: k.outside.Now()}
	}
	k.finishing.epoch = main.epoch
	k.tendFinish()
}

// isFinishing reports whether the main task waits at its end. After a move it asks again.
func (k *Keeper) isFinishing() bool {
	if k.finishing == nil || k.over {
		return false
	}
	main := k.live[traffic.Main]
	return main.worker != nil && main.epoch == k.finishing.epoch
}

func (k *Keeper) tendFinish() {
	if !k.isFinishing() {
		return
	}
	f := k.finishing
	if r := k.live[f.awaited]; r == nil || !r.holdsUpFinish() {
		f.awaited = k.anyHoldingUp()
	}
	if f.awaited == traffic.Main {
		k.endFinish()
		return
	}
	if !f.told && !k.held && k.outside.Now() >= f.since+finishNotice {
		f.told = true
		k.outside.Notice(hint.Join(fmt.Sprintf("the main task has ended, and the job waits for %s", describe(k.records((*record).holdsUpFinish))),
			"`spawn … with (daemon=true)` marks a task that need not be waited for, and exit(0) ends all at once"))
	}
}

// anyHoldingUp gives the main task's id if there is no other.
func (k *Keeper) anyHoldingUp() string {
	for id, r := range k.live {
		if r.holdsUpFinish() {
			return id
		}
	}
	return traffic.Main
}

func (k *Keeper) endFinish() {
	k.finishing.epoch = 0
	k.live[traffic.Main].order(traffic.Message{Kind: traffic.Reply})
}

// heed notes that a task has been told how another ended.
func (k *Keeper) heed(id string) {
	if k.ended.heed(id) && k.mirror.worker != nil {
		k.copy(traffic.Message{Kind: traffic.Watch, Peer: id})
	}
}

// withUnheeded tells of the failures that no task has heard of. The first of them
// is the outcome of a job that would otherwise have succeeded.
func (k *Keeper) withUnheeded(outcome engine.Outcome) engine.Outcome {
	const mostTold = 5
	failed := k.ended.unheeded()
	if k.inSession || len(failed) == 0 {
		return outcome
	}
	describe := func(e wire.Ending) string {
		return fmt.Sprintf("%s failed, and nothing awaited it: %s", traffic.Name(e.ID), e.Failure.Message)
	}
	if first := failed[0]; outcome.Err() == nil {
		outcome.Failure = &engine.Failure{Kind: first.Failure.Kind, Message: describe(first), Trace: first.Failure.Trace}
		failed = failed[1:]
	}
	for _, e := range failed[:min(len(failed), mostTold)] {
		k.outside.Notice(strings.TrimSuffix(describe(e)+"\n"+e.Failure.Trace, "\n"))
	}
	if more := len(failed) - mostTold; more > 0 {
		k.outside.Notice(fmt.Sprintf("%d more tasks failed, and nothing awaited them", more))
	}
	return outcome
}

// unheeded lists those endings, siblings in the order of their birth.
func (all endings) unheeded() []wire.Ending {
	failed := endings{}
	for key, p := range all {
		if slices.ContainsFunc(p.endings, func(e ending) bool { return e.unheeded }) {
			failed[key] = p
		}
	}
	return slices.DeleteFunc(failed.list(), func(e wire.Ending) bool { return !e.Unheeded })
}
