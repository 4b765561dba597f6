package keeper

import (
	"fmt"
	"slices"
	"strings"

	"github.com/godwit-vm/godwit/host/internal/engine"
	"github.com/godwit-vm/godwit/host/internal/traffic"
	"github.com/godwit-vm/godwit/wire"
)

// An inquiry gathers what the workers say of their tasks.
type inquiry struct {
	waiting int
	told    map[string]traffic.TaskStatus
	then    func([]traffic.TaskStatus)
}

// Inquire calls then with the status of every task, once all workers have answered
// or giveUp is called.
func (k *Keeper) Inquire(then func([]traffic.TaskStatus)) (giveUp func()) {
	q := &inquiry{waiting: 1, told: map[string]traffic.TaskStatus{}, then: then}
	for _, w := range k.workers {
		if w.tasks > 0 && !w.gone {
			q.waiting++
			w.inquiries = append(w.inquiries, q)
			w.order(traffic.Inquire{Timing: len(k.meters) > 0})
		}
	}
	k.heard(q)
	return func() { k.conclude(q) }
}

func (k *Keeper) takeStatus(from *Worker, list []traffic.TaskStatus) {
	if len(from.inquiries) == 0 {
		return
	}
	q := from.inquiries[0]
	from.inquiries = from.inquiries[1:]
	for _, status := range list {
		if r := k.ledger.Task(status.ID); r != nil && r.worker == from {
			q.told[r.ID()] = status
			r.progress = engine.Progress{Steps: status.Steps, NativeSteps: status.NativeSteps, HeapBytes: status.HeapBytes}
		}
	}
	k.heard(q)
}

func (k *Keeper) answerInquiries(w *Worker) {
	inquiries := w.inquiries
	w.inquiries = nil
	for _, q := range inquiries {
		k.heard(q)
	}
}

func (k *Keeper) heard(q *inquiry) {
	q.waiting--
	if q.waiting == 0 {
		k.conclude(q)
	}
}

func (k *Keeper) conclude(q *inquiry) {
	then := q.then
	q.then = nil
	if then == nil {
		return
	}
	var list []traffic.TaskStatus
	for _, r := range k.ledger.Sorted(nil) {
		status := q.told[r.ID()]
		status.ID, status.Steps, status.HeapBytes, status.State = r.ID(), r.progress.Steps, r.progress.HeapBytes, "running"
		if r.worker == nil {
			status.WaitingFor = r.waitingFor()
			if r.line != nil {
				status.WaitingFor = k.waitsForRoom(r)
			}
			status.Why = "it is on no host while it waits for " + status.WaitingFor
		} else {
			status.Host, status.Why = r.worker.Name, r.cameFor
		}
		switch {
		case r.worker != nil && slices.Contains(r.worker.inquiries, q):
			status.State, status.WaitingFor = "unreachable", "its host to answer"
		case len(r.moves) > 0 && r.moves[0].target != nil:
			status.State = "moving"
		case status.WaitingFor != "":
			status.State = "waiting"
		}
		list = append(list, status)
	}
	then(list)
}

// waitingFor is for a task that is on no worker.
func (r *record) waitingFor() string {
	const most = 5
	switch {
	case r.node != nil && r.node.Waits():
		return "a core, in its turn by cost="
	case r.unmet == 0:
		return "a host"
	case len(r.After()) > most:
		return fmt.Sprintf("%d of the tasks that it starts after", r.unmet)
	}
	names := make([]string, len(r.After()))
	for i, id := range r.After() {
		names[i] = traffic.Name(id)
	}
	return strings.Join(names, ", ") + " to end"
}

// checkStuck ends a job whose tasks all wait for each other. A worker's messages
// come in order, so one that is idle after all that it was sent has nothing on
// its way, and stays idle until it is sent more. A keeper that has retired sends nothing, so it cannot tell.
func (k *Keeper) checkStuck() {
	if k.pending > 0 || k.cut != nil || k.mirror.ending || k.held || k.over || k.retired || k.reporting || k.planWaits() {
		return
	}
	asking, retains := false, false
	for _, w := range k.workers {
		if w.idleAt != w.sent+1 {
			return
		}
		asking, retains = asking || w.asking, retains || w.retains
	}
	if retains { // A letter that is covered has come, or is sent again, and all must then say anew that they are idle.
		k.beginCut(true, nil)
		return
	}
	if asking && !k.isFinishing() {
		k.outside.Stop(nil, true)
		return
	}
	if k.awaitsRoom() {
		return
	}
	if k.isFinishing() { // The others wait for messages that nobody will send.
		k.endFinish()
		return
	}
	k.reporting = true
	k.Inquire(func(tasks []traffic.TaskStatus) {
		if !k.inSession {
			k.failJob(traffic.Main, k.deadlock(tasks))
			return
		}
		k.reporting = false
		k.Abort(engine.Never, (*wire.Failure)(k.deadlock(tasks)))
	})
}

func (k *Keeper) deadlock(tasks []traffic.TaskStatus) *engine.Failure {
	const mostWaiting, mostFailed = 20, 5
	var lines []string
	for _, t := range tasks[:min(len(tasks), mostWaiting)] {
		line := fmt.Sprintf("  %s waits for %s", traffic.Name(t.ID), t.WaitingFor)
		if t.Place != "" {
			line += ", at " + t.Place
		}
		lines = append(lines, line)
	}
	if more := len(tasks) - mostWaiting; more > 0 {
		lines = append(lines, fmt.Sprintf("  and so do %d more", more))
	}
	// The task that was to send the message may have failed, with no one to await it.
	failed := k.ledger.Failures()
	for _, e := range failed[:min(len(failed), mostFailed)] {
		lines = append(lines, fmt.Sprintf("  %s had failed: %s", traffic.Name(e.ID), e.Failure.Message))
	}
	return &engine.Failure{Kind: kindTask, Message: "deadlock: every task waits, and none can go on", Trace: strings.Join(lines, "\n")}
}
