package worker

import (
	"cmp"
	"fmt"

	"github.com/dustin/go-humanize"

	"github.com/godwit-vm/godwit/host/internal/engine"
	"github.com/godwit-vm/godwit/host/internal/traffic"
	"github.com/godwit-vm/godwit/vm"
	"github.com/godwit-vm/godwit/wire"
)

const (
	// Work on a heap below smallHeap takes less than handing over the lock does.
	smallHeap = 64 << 10
	// A task whose heap has grown by shrinkFrom gives back what it can when it
	// waits, if the worker holds crowd tasks or more.
	shrinkFrom = 16 << 10
	crowd      = 64
	// taskCost is about what a task takes beside its heap and stack.
	taskCost = 2 << 10
	// leastLog is how much the keeper may hold for a small task before a checkpoint replaces it.
	leastLog = 1 << 20
)

// memory holds the worker's tasks together to the job's limit. Their sizes include
// garbage, so only a count after they have all collected can end the job.
type memory struct {
	used       uint64
	claimed    uint64 // The part of that in tasks that have a memory=.
	nextAudit  uint64 // Or the limit, if that is more.
	collecting int
	live       uint64 // Of those that have collected.
	owed       bool   // The keeper has asked for the count.
	putOff     bool   // Some task's checkpoint waits for the count.
}

// mayBeFull reports whether an audit may be about to end the job. A state must not be packed
// meanwhile: there may be no memory for it, and the process would die without a word of why.
func (w *Worker) mayBeFull() bool {
	return w.memory.collecting > 0 && w.memory.used > w.config.Mode.Memory()
}

func (w *Worker) modeOf(t *task) engine.Mode {
	mode := w.config.Mode
	mode.MaxMemory = min(mode.Memory(), cmp.Or(t.limit, engine.Never), cmp.Or(w.config.Memory, engine.Never))
	return mode
}

// measure notes how far a task has come. It is for whoever has it on a core.
func (w *Worker) measure(t *task) {
	before := t.progress.HeapBytes
	t.progress = t.engine.Progress()
	if after := t.progress.HeapBytes; after >= shrinkFrom && after/shrinkFrom > before/shrinkFrom*2 && len(w.tasks) >= crowd {
		t.loose = true
	}
	t.stack = t.engine.VM().StackBytes()
	fresh := t.engine.Log().Fresh()
	if w.config.Home && fresh > leastLog/16 && !t.dropped { // The home saves the job when its journal has grown.
		w.sendLog(t)
	}
	if !w.config.Home && t.unsaved+uint64(fresh) > max(leastLog, 2*(t.progress.HeapBytes+t.mail)) || w.couldBeFlooded(t) {
		t.checkpointDue = true
	}
	w.account(t)
}

func (w *Worker) account(t *task) {
	m, bytes := &w.memory, t.progress.HeapBytes+t.stack+t.mail+taskCost+uint64(len(t.id))
	if t.dropped {
		bytes = 0
	}
	m.used += bytes - t.bytes
	if t.limit > 0 {
		m.claimed += bytes - t.bytes
	}
	grew := bytes > t.bytes
	t.bytes = bytes
	// No collection could help here, and tasks that keep spawning would never finish one.
	if least := uint64(len(w.tasks)) * taskCost; len(w.tasks) >= crowd && least > w.config.Mode.Memory() {
		w.full(least)
		return
	}
	if m.collecting > 0 && !t.collectDue {
		w.reweigh(t)
	}
	if !grew || m.collecting > 0 || len(w.tasks) < 2 || m.used <= max(m.nextAudit, w.config.Mode.Memory()) {
		return
	}
	w.audit(false)
}

// reweigh keeps tasks from growing without bound while an audit waits for a long queue.
func (w *Worker) reweigh(t *task) {
	m, limit := &w.memory, w.config.Mode.Memory()
	if t.bytes < t.weight {
		m.live, t.weight = m.live-t.weight+t.bytes, t.bytes
	} else if t.bytes > t.weight+limit/64 && m.used > limit+limit/2 && t.wait == none {
		m.live, m.collecting, t.weight, t.collectDue = m.live-t.weight, m.collecting+1, 0, true
	}
}

// audit has every task collect, even one that has just done so.
func (w *Worker) audit(forKeeper bool) {
	m := &w.memory
	m.collecting, m.live, m.owed = len(w.tasks), 0, forKeeper
	for _, t := range w.tasks {
		t.collectDue, t.weight = true, 0
		w.prod(t)
	}
	w.endAudit()
}

func (w *Worker) collected(t *task) {
	if !t.collectDue {
		return
	}
	m := &w.memory
	t.collectDue, t.weight = false, t.bytes
	m.live += t.bytes
	if m.owed && t.engine != nil {
		w.report(t, traffic.Weighed{Bytes: t.bytes})
	}
	m.collecting--
	w.endAudit()
	if m.putOff && !w.mayBeFull() {
		m.putOff = false
		for _, other := range w.tasks {
			if other.owesState || other.checkpointDue {
				w.prod(other)
			}
		}
	}
}

func (w *Worker) endAudit() {
	m, limit := &w.memory, w.config.Mode.Memory()
	if m.collecting > 0 && m.live <= limit+limit/2 {
		return
	}
	if m.owed && !w.closed {
		m.owed, w.clock.toldUsed = false, m.used
		w.emit(traffic.Audited{Bytes: m.used})
	}
	// Tasks near the limit must not spend all their time collecting.
	m.nextAudit = m.live + limit/8
	if min(m.live, m.used) > limit {
		w.full(m.live)
	}
}

// full ends the job, whose tasks need that much.
func (w *Worker) full(need uint64) {
	if !w.closed {
		w.emit(traffic.Full{Failure: &wire.Failure{Kind: vm.KindMemory, Message: fmt.Sprintf(
			"out of memory: the job's %d tasks need %s together, and its limit is %s", len(w.tasks), humanize.IBytes(need), humanize.IBytes(w.config.Mode.Memory()))}})
	}
}

// overfull reports whether a task's unread messages alone are past its limit.
func (t *task) overfull() bool { return t.mail > 0 && t.mail > t.worker.modeOf(t).MaxMemory }

// failure says why a task has failed, and whether that ends the job.
func (w *Worker) failure(t *task) (failure *wire.Failure, fatal bool) {
	limit := w.modeOf(t).MaxMemory
	if err := t.engine.Failure(); err != nil {
		failure = (*wire.Failure)(err)
	} else {
		failure = &wire.Failure{Kind: vm.KindMemory, Trace: "  at " + t.engine.Place(), Message: fmt.Sprintf(
			"out of memory: messages of %s wait for the task, and its limit is %s", humanize.IBytes(t.mail), humanize.IBytes(limit))}
	}
	if failure.Kind == vm.KindMemory && limit == w.config.Memory && limit < w.config.Mode.Memory() {
		failure = &wire.Failure{Kind: failure.Kind, Trace: failure.Trace, Message: fmt.Sprintf("%s, which is the --memory of host %q", failure.Message, w.config.Surroundings.HostName)}
	}
	switch {
	case t.engine.Aborted():
		return failure, true
	case failure.Kind != vm.KindMemory:
		return failure, false
	case t.id == traffic.Main || limit == w.config.Mode.Memory() && !w.isSession:
		return failure, true
	}
	return &wire.Failure{Kind: kindTask, Message: traffic.Name(t.id) + " ran " + failure.Message, Trace: failure.Trace}, false
}
