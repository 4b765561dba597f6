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
}

func (s *Worker) modeOf(t *task) engine.Mode {
	mode := s.config.Mode
	mode.MaxMemory = min(mode.Memory(), cmp.Or(t.limit, engine.Never), cmp.Or(s.config.Memory, engine.Never))
	return mode
}

// measure notes how far a task has come. It is for whoever has it on a core.
func (s *Worker) measure(t *task) {
	before := t.progress.HeapBytes
	t.progress = t.engine.Progress()
	if after := t.progress.HeapBytes; after >= shrinkFrom && after/shrinkFrom > before/shrinkFrom*2 && len(s.tasks) >= crowd {
		t.loose = true
	}
	t.stack = t.engine.VM().StackBytes()
	fresh := t.engine.Log().Fresh()
	if s.config.Home && fresh > leastLog/16 && !t.dropped { // The home saves the job when its journal has grown.
		s.sendLog(t)
	}
	if !s.config.Home && t.unsaved+uint64(fresh) > max(leastLog, 2*(t.progress.HeapBytes+t.mail)) {
		t.checkpointDue = true
	}
	s.account(t)
}

func (s *Worker) account(t *task) {
	m, bytes := &s.memory, t.progress.HeapBytes+t.stack+t.mail+taskCost+uint64(len(t.id))
	if t.dropped {
		bytes = 0
	}
	if m.used += bytes - t.bytes; t.limit > 0 {
		m.claimed += bytes - t.bytes
	}
	grew := bytes > t.bytes
	t.bytes = bytes
	// No collection could help here, and tasks that keep spawning would never finish one.
	if least := uint64(len(s.tasks)) * taskCost; len(s.tasks) >= crowd && least > s.config.Mode.Memory() {
		s.full(least)
		return
	}
	if m.collecting > 0 && !t.collectDue {
		s.reweigh(t)
	}
	if !grew || m.collecting > 0 || len(s.tasks) < 2 || m.used <= max(m.nextAudit, s.config.Mode.Memory()) {
		return
	}
	s.audit(false)
}

// reweigh keeps tasks from growing without bound while an audit waits for a long queue.
func (s *Worker) reweigh(t *task) {
	m, limit := &s.memory, s.config.Mode.Memory()
	if t.bytes < t.weight {
		m.live, t.weight = m.live-t.weight+t.bytes, t.bytes
	} else if t.bytes > t.weight+limit/64 && m.used > limit+limit/2 && t.wait == none {
		m.live, m.collecting, t.weight, t.collectDue = m.live-t.weight, m.collecting+1, 0, true
	}
}

// audit has every task collect, even one that has just done so.
func (s *Worker) audit(forKeeper bool) {
	m := &s.memory
	m.collecting, m.live, m.owed = len(s.tasks), 0, forKeeper
	for _, t := range s.tasks {
		t.collectDue, t.weight = true, 0
		s.prod(t)
	}
	s.endAudit()
}

func (s *Worker) collected(t *task) {
	if !t.collectDue {
		return
	}
	m := &s.memory
	t.collectDue, t.weight = false, t.bytes
	if m.live += t.bytes; m.owed && t.engine != nil {
		s.report(t, traffic.Message{Kind: traffic.Weighed, Count: t.bytes})
	}
	m.collecting--
	s.endAudit()
}

func (s *Worker) endAudit() {
	m, limit := &s.memory, s.config.Mode.Memory()
	if m.collecting > 0 && m.live <= limit+limit/2 {
		return
	}
	if m.owed && !s.closed {
		m.owed, s.clock.toldUsed = false, m.used
		s.emit(traffic.Message{Kind: traffic.Audited, Count: m.used})
	}
	// Tasks near the limit must not spend all their time collecting.
	if m.nextAudit = m.live + limit/8; min(m.live, m.used) > limit {
		s.full(m.live)
	}
}

// full ends the job, whose tasks need that much.
func (s *Worker) full(need uint64) {
	if !s.closed {
		s.emit(traffic.Message{Kind: traffic.Full, Failure: &wire.Failure{Kind: vm.KindMemory, Message: fmt.Sprintf(
			"out of memory: the job's %d tasks need %s together, and its limit is %s", len(s.tasks), humanize.IBytes(need), humanize.IBytes(s.config.Mode.Memory()))}})
	}
}

// overfull reports whether a task's unread messages alone are past its limit.
func (t *task) overfull() bool { return t.mail > 0 && t.mail > t.worker.modeOf(t).MaxMemory }

// failure says why a task has failed, and whether that ends the job.
func (s *Worker) failure(t *task) (failure *wire.Failure, fatal bool) {
	limit := s.modeOf(t).MaxMemory
	if err := t.engine.Failure(); err != nil {
		failure = (*wire.Failure)(err)
	} else {
		failure = &wire.Failure{Kind: vm.KindMemory, Trace: "  at " + t.engine.Place(), Message: fmt.Sprintf(
			"out of memory: messages of %s wait for the task, and its limit is %s", humanize.IBytes(t.mail), humanize.IBytes(limit))}
	}
	if failure.Kind == vm.KindMemory && limit == s.config.Memory && limit < s.config.Mode.Memory() {
		failure = &wire.Failure{Kind: failure.Kind, Trace: failure.Trace, Message: fmt.Sprintf("%s, which is the --memory of host %q", failure.Message, s.config.Surroundings.HostName)}
	}
	switch {
	case t.engine.Aborted():
		return failure, true
	case failure.Kind != vm.KindMemory:
		return failure, false
	case t.id == traffic.Main || limit == s.config.Mode.Memory() && !s.config.Program.IsSession():
		return failure, true
	}
	return &wire.Failure{Kind: kindTask, Message: traffic.Name(t.id) + " ran " + failure.Message, Trace: failure.Trace}, false
}
