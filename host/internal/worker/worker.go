// Package worker runs the tasks that one job has at one place, at its keeper's
// bidding. A [Worker] does no I/O and keeps nothing that must outlive it: messages and
// ticks go in, and out come messages and tasks that want a core of a [Pool].
// On a host, a [Visit] is the loop round it.
package worker

import (
	"encoding/json"
	"sync"
	"sync/atomic"
	"time"

	"github.com/godwit-vm/godwit/host/internal/engine"
	"github.com/godwit-vm/godwit/host/internal/sched"
	"github.com/godwit-vm/godwit/host/internal/traffic"
	"github.com/godwit-vm/godwit/wire"
)

// Cores is what a worker needs of a [Pool].
type Cores interface {
	Put(Runnable)
	Spare() bool
	Rouse()
	Block(wait func())
	Size() int
}

// Config describes a worker. The functions are called with Lock held, but for Now.
type Config struct {
	Program      *engine.Program
	Mode         engine.Mode
	Surroundings engine.Surroundings
	// Home says that the keeper is in this process. The tasks cannot outlive it, so they
	// take no checkpoints of their own, and keep a log only for the job's journal.
	Home bool
	// Direct has tasks write their own output, to the Surroundings.
	Direct bool
	// Checkpoints says that the keeper has somewhere to keep a checkpoint().
	Checkpoints bool
	// Replicated is that of traffic.Terms.
	Replicated bool
	// Every is the time between a task's checkpoints. By default it grows with their cost.
	Every time.Duration
	// Memory, unless it is 0, is the most that the host lets one task have.
	Memory uint64
	// LiveFrom is the size of heap from which a move sends it ahead; 0 is a default.
	LiveFrom uint64
	Elapsed  time.Duration // The job's clock, to begin with.

	// Client, if not nil, is the job at the agent that lets tasks in, and moves them on.
	Client *sched.Client

	// Lock must be held to call any method of the worker.
	Lock  sync.Locker
	Cores Cores
	Now   func() time.Duration // Monotonic.
	// Alarm asks for a call of Tick after that long, in place of any asked for before.
	Alarm func(time.Duration)
	// Flush should pass on what Next gives. The caller of a method does so itself.
	Flush func()
	// Log, if not nil, is told when a task that has run elsewhere arrives, or one leaves.
	Log func(task, event string)
}

// A Worker is one job's tasks at one place.
type Worker struct {
	config      Config
	offset      atomic.Int64 // The job's clock, less Now.
	tasks       map[string]*task
	main        *task // The latest stay of the main task.
	onCore      []*task
	spare       *task // One that has ended, to use again.
	active      int   // Tasks that have or want a core.
	stuck       int   // Tasks that only another task, or the embedder, can wake.
	systemCalls int   // Commands and requests that are under way.
	asking      int   // Those of them that wait for the embedder.
	// stalled are the tasks that wait for the worker: for Go, steps, or room for output.
	stalled []*task
	hosts   map[string]bool // That Reach has found.
	demands []*wire.Demand  // Of the children that start in each function.

	outbox  []traffic.Message
	taken   int
	handled uint64
	output  output
	steps   steps
	memory  memory
	clock   clock
	profile engine.Profile
	kept    kept
	timing  bool
	cancels cancels
	// changesFiles and callsOut are those of the program.
	changesFiles, callsOut bool
	// commits counts those that have been asked for, and uncommitted has the tasks that wait for one.
	commits     uint64
	uncommitted map[*task]bool

	held, draining, yielding, closed bool
	settling, settlingAll            bool
	lastEpoch                        uint64
	haste                            uint64
	owedStates                       int
	toldIdle                         uint64 // One more than handled was then.
}

// New returns a worker that is held, and has no tasks.
func New(config Config) *Worker {
	s := &Worker{config: config, tasks: map[string]*task{}, hosts: map[string]bool{}, uncommitted: map[*task]bool{}, held: true}
	s.changesFiles, s.callsOut = config.Program.ChangesFiles(), config.Program.CallsOut()
	s.cancels.possible = s.changesFiles && config.Program.Cancels()
	s.steps.allowed, s.clock.alarmAt = engine.Never, never
	s.offset.Store(int64(config.Elapsed - config.Now()))
	return s
}

// Adopt gives the worker a main task that is already loaded, in place of the state
// that start would have. The task stays readable once it has ended.
func (s *Worker) Adopt(main *engine.Task, start *traffic.Message) {
	s.handled++
	t := s.newTask(start)
	t.borrowed = true
	s.attach(t, main, start)
	s.wake(t)
}

// Tasks returns how many tasks are here.
func (s *Worker) Tasks() int { return len(s.tasks) }

// Quiet reports whether no task has or wants a core, or waits for a command or a request.
func (s *Worker) Quiet() bool { return s.active == 0 && s.systemCalls == 0 }

// Configure changes the configuration of a worker that is held.
func (s *Worker) Configure(change func(*Config)) {
	change(&s.config)
	for _, t := range s.tasks {
		if t.engine != nil && s.logs() {
			t.engine.Log().TurnOn()
		}
	}
}

// journaled reports whether the job's home puts the tasks' logs on disk, ahead of their changes
// to files and, if another host may go on from that disk, of their commands and requests.
func (s *Worker) journaled() bool {
	return s.config.Checkpoints && s.changesFiles || s.config.Replicated && s.callsOut
}

// logs reports whether the tasks here may have to repeat their work.
func (s *Worker) logs() bool { return !s.config.Home || s.journaled() }

// Closed reports whether the worker has dropped its tasks for good.
func (s *Worker) Closed() bool { return s.closed }

// Drain asks the keeper to take every task elsewhere, and refuses new ones.
func (s *Worker) Drain() {
	s.draining = true
	s.emit(traffic.Message{Kind: traffic.Evict, Flag: s.yielding})
}

// Yield is Drain for a host whose owner is back.
func (s *Worker) Yield() {
	s.yielding = true
	s.Drain()
}

// Close drops every task.
func (s *Worker) Close() {
	if s.closed = true; s.config.Client != nil {
		s.config.Client.Leave()
	}
	for _, t := range s.tasks {
		s.drop(t)
	}
}

// Handle takes a message from the keeper.
func (s *Worker) Handle(m *traffic.Message) {
	if s.handled++; s.closed {
		return
	}
	switch m.Kind {
	case traffic.Hold:
		s.held = true
		s.interruptAll()
	case traffic.Go:
		s.held = false
		s.release()
		s.wakeAsking()
		s.alarm(s.Elapsed() + tick)
	case traffic.Settle:
		s.haste = m.Count
		s.settle(m.Flag)
	case traffic.Audit:
		s.audit(true)
	case traffic.KeepLogs:
		s.keepLogs()
	case traffic.Allow:
		s.steps.allowed, s.steps.final, s.steps.told = m.Count, m.Flag, false
		s.release()
	case traffic.Printed:
		s.output.unread -= min(m.Count, s.output.unread)
		s.release()
	case traffic.Inquire:
		s.timing = m.Flag
		s.sendSamples()
		body, _ := json.Marshal(s.statuses()) // Progress is kept finite, so nothing can fail to encode.
		s.emit(traffic.Message{Kind: traffic.Status, Body: body})
	case traffic.Grow:
		s.grow(m)
	case traffic.Bye:
		s.Close()
	case traffic.Start, traffic.Arrive, traffic.Changes:
		t := s.tasks[m.Task]
		if t == nil || t.epoch != m.Epoch {
			if t = s.newTask(m); !s.admit(t, m) {
				return
			}
		}
		t.countLetters(m)
		s.assign(t, m)
		s.account(t)
	default:
		if t := s.tasks[m.Task]; t != nil && t.epoch == m.Epoch {
			s.handleFor(t, m)
		}
	}
}

func (s *Worker) handleFor(t *task, m *traffic.Message) {
	switch m.Kind {
	case traffic.Drop:
		if t.engine != nil && t.offered {
			s.log(t, "left")
		}
		s.drop(t)
	case traffic.Leave, traffic.Measure, traffic.Stay:
		s.assign(t, m)
	case traffic.Applied:
		if t.departure != nil && t.departure.move == m.Move {
			t.departure.applied += m.Count
			s.wake(t)
		}
	case traffic.Mail:
		letter := wire.Letter{From: m.Peer, Tag: m.Text, Value: m.Body}
		if m.Count != 0 {
			letter.Value = s.kept.take(m.Count)
		}
		s.deliver(t, letter)
	case traffic.Abort:
		s.interrupt(t, m)
	case traffic.Result, traffic.Reply:
		if m.Kind == traffic.Result && (t.question != traffic.Watch || m.Peer != t.subject) {
			return // It was awaited in a call or an entry that has been dropped.
		}
		t.reply = reply{true, m.Text, m.Body, m.Failure}
		s.wake(t)
	case traffic.Answer:
		t.answerCall(m.Body)
	case traffic.Committed:
		s.grantCommit(t, m.Count, m.Text)
	}
}

func (s *Worker) settle(withStates bool) {
	s.settling, s.settlingAll = true, withStates
	if !withStates {
		return
	}
	for _, t := range s.tasks {
		// The keeper has no state of a task at home, but can replay any other.
		if !t.owesState && (s.config.Home || t.engine != nil && t.progress.Steps != t.savedSteps || t.inSystemCall()) {
			t.owesState = true
			s.owedStates++
			s.prod(t)
		}
	}
}

// Next returns the next message for the keeper, if there is one. The message is
// good until the following call.
func (s *Worker) Next() *traffic.Message {
	if s.taken == len(s.outbox) {
		clear(s.outbox)
		s.outbox, s.taken = s.outbox[:0], 0
		if s.poll(); len(s.outbox) == 0 {
			return nil
		}
	}
	s.taken++
	return &s.outbox[s.taken-1]
}

// poll reports the conditions that only matter once all else has been said.
func (s *Worker) poll() {
	s.flushOutput()
	switch {
	case s.closed:
	case s.settling:
		if s.owedStates == 0 && (s.Quiet() || s.active == 0 && s.takesSystemCalls() || !s.held && s.settlingAll) || s.hasty() && s.settledButForCalls() {
			s.settling = false
			s.sendSamples()
			s.emit(traffic.Message{Kind: traffic.Settled})
		}
	case s.held || s.active > 0:
	case s.steps.exhausted() && !s.steps.told && (!s.steps.final || s.steps.starvedAt != ""):
		s.sendSamples()
		s.emit(traffic.Message{Kind: traffic.Spent, Text: s.steps.starvedAt})
		s.steps.told, s.steps.starvedAt = true, ""
	case s.stuck == len(s.tasks) && s.toldIdle != s.handled+1:
		s.toldIdle = s.handled + 1
		s.emit(traffic.Message{Kind: traffic.Idle, Count: s.handled, Flag: s.asking > 0})
	}
}

// emit sends m behind all the output that came before it.
func (s *Worker) emit(m traffic.Message) {
	s.flushOutput()
	s.push(m)
}

func (s *Worker) push(m traffic.Message) {
	m.Spent = s.steps.spent
	s.outbox = append(s.outbox, m)
}

// report sends a message about a task, behind the answers that led to it.
func (s *Worker) report(t *task, m traffic.Message) {
	if !t.dropped {
		s.sendLog(t)
		s.flushOutput()
		m.Task, m.Epoch, m.Spent = t.id, t.epoch, s.steps.spent
		s.outbox = append(s.outbox, m)
	}
}

// sendLog may overtake output: answers only have to be ahead of what follows them.
func (s *Worker) sendLog(t *task) {
	if t.engine == nil {
		return
	}
	if log := t.engine.Log().Take(); len(log) > 0 {
		t.marks.Log += uint64(len(log))
		t.unsaved += uint64(len(log))
		s.push(traffic.Message{Kind: traffic.Log, Task: t.id, Epoch: t.epoch, Body: log})
	}
}

func (s *Worker) sendSamples() {
	if !s.config.Mode.Profile {
		return
	}
	body, _ := json.Marshal(s.profile.Samples()) // No field of a sample can fail to encode.
	s.profile = engine.Profile{}
	s.emit(traffic.Message{Kind: traffic.Samples, Body: body})
}

func (s *Worker) log(t *task, event string) {
	if s.config.Log != nil {
		s.config.Log(t.id, event)
	}
}
