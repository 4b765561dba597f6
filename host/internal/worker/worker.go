// Package worker runs the tasks that one job has at one place, at its keeper's
// bidding. A [Worker] does no I/O and keeps nothing that must outlive it: messages and
// ticks go in, and out come messages and tasks that want a core of a [Pool].
// On a host, a [Visit] is the loop round it.
package worker

import (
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
	Busy() int
	Exchanged()
	Yield()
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
	// These are those of traffic.Terms.
	KeepsFailures, Replicated bool
	// Every is the time between a task's checkpoints. By default it grows with their cost.
	Every time.Duration
	// Memory, unless it is 0, is the most that the host lets one task have.
	Memory uint64
	// Scratch, if not nil, keeps the checkpoints of large tasks out of memory.
	Scratch *wire.Scratch
	// LiveFrom is the size of heap from which a move sends it ahead, and a checkpoint is an image; 0 is a default.
	LiveFrom uint64
	Elapsed  time.Duration // The job's clock, to begin with.

	// Client, if not nil, is the job at the agent that lets tasks in, and moves them on.
	Client *sched.Client

	// Peers, if not nil, lets the tasks talk directly.
	Peers Peers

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
	// stalled are the tasks that wait for the worker: for Go, steps, room for output, or the end of Stopping.
	stalled []*task
	hosts   map[string]bool // That Reach has found.
	demands []*wire.Demand  // Of the children that start in each function.

	outbox   []traffic.Message
	taken    int
	handled  uint64
	output   output
	steps    steps
	memory   memory
	buffers  buffers
	saves    saves
	clock    clock
	profile  engine.Profile
	kept     kept
	timing   bool
	cancels  cancels
	stopping bool // That of traffic.Stopping.
	seal     seal
	// retained is the size of the letters that channels hold, with those of the stays that have ended, by their epochs.
	retained uint64
	ended    map[uint64]channels
	// unclaimed has, by epoch, the messages from other workers to stays that have yet to begin.
	unclaimed map[uint64][]traffic.Message
	// cutting says that the keeper is owed CutDone, once no task owes it a checkpoint.
	cutting  bool
	owingCut map[*task]bool
	// These are those of the program.
	changesFiles, callsOut, asksHome, isSession bool
	// commits counts those that have been asked for, and uncommitted has the tasks that wait for one.
	commits     uint64
	uncommitted map[*task]bool

	held, draining, yielding, closed bool
	settling, settlingAll            bool
	lastEpoch                        uint64
	haste                            traffic.Haste
	owedStates                       int
	toldIdle                         uint64 // One more than handled was then.
}

// New returns a worker that is held, and has no tasks.
func New(config Config) *Worker {
	w := &Worker{config: config, tasks: map[string]*task{}, hosts: map[string]bool{}, uncommitted: map[*task]bool{}, held: true}
	w.ended, w.unclaimed, w.owingCut = map[uint64]channels{}, map[uint64][]traffic.Message{}, map[*task]bool{}
	w.seal = newSeal(1)
	w.changesFiles, w.callsOut = config.Program.ChangesFiles(), config.Program.CallsOut()
	w.asksHome, w.isSession = config.Program.AsksHome(), config.Program.IsSession()
	w.cancels.possible = w.changesFiles && config.Program.Cancels()
	w.steps.allowed, w.clock.alarmAt = engine.Never, never
	w.offset.Store(int64(config.Elapsed - config.Now()))
	return w
}

// Adopt gives the worker a main task that is already loaded, in place of the state
// in the Start that m has. The task stays readable once it has ended.
func (w *Worker) Adopt(main *engine.Task, m traffic.Message) {
	w.handled++
	start := m.Body.(traffic.Start)
	t := w.newTask(m, start.Needs)
	t.borrowed = true
	t.openChannels(&start)
	w.attach(t, main, &start)
	w.wake(t)
}

// Tasks returns how many tasks are here.
func (w *Worker) Tasks() int { return len(w.tasks) }

// Quiet reports whether no task has or wants a core, or waits for a command or a request.
func (w *Worker) Quiet() bool { return w.active == 0 && w.systemCalls == 0 }

// Configure changes the configuration of a worker that is held.
func (w *Worker) Configure(change func(*Config)) {
	change(&w.config)
	for _, t := range w.tasks {
		if t.engine == nil {
			continue
		}
		w.watchForFailure(t)
		if w.logs() {
			t.engine.Log().TurnOn()
		}
	}
}

// journaled reports whether the job's home puts the tasks' logs on disk, ahead of their changes
// to files and, if another host may go on from that disk, of their commands and requests.
func (w *Worker) journaled() bool {
	return w.config.Checkpoints && w.changesFiles || w.config.Replicated && w.callsOut
}

// needsWholeLog reports whether a task may go on from an earlier checkpoint than its next.
// A journal has it do so. A talker's checkpoint may never count, and one that goes straight to another host does not.
func (w *Worker) needsWholeLog(t *task) bool { return w.journaled() || t.talker || t.transfer != nil }

// logs reports whether the tasks here may have to repeat their work.
func (w *Worker) logs() bool { return !w.config.Home || w.journaled() }

// Closed reports whether the worker has dropped its tasks for good.
func (w *Worker) Closed() bool { return w.closed }

// Drain asks the keeper to take every task elsewhere, and refuses new ones.
func (w *Worker) Drain() {
	w.draining = true
	w.emit(traffic.Evict{ForOwner: w.yielding})
}

// Yield is Drain for a host whose owner is back.
func (w *Worker) Yield() {
	w.yielding = true
	w.Drain()
}

// Close drops every task.
func (w *Worker) Close() {
	w.closed = true
	if w.config.Client != nil {
		w.config.Client.Leave()
	}
	for _, t := range w.tasks {
		w.drop(t)
	}
}

// Handle takes a message from the keeper.
func (w *Worker) Handle(m traffic.Message) {
	w.handled++
	if w.closed {
		return
	}
	switch body := m.Body.(type) {
	case traffic.Hold:
		w.held = true
		w.interruptAll()
	case traffic.Go:
		w.held = false
		w.buffers.share()
		w.release()
		w.wakeAsking()
		w.alarm(w.Elapsed() + tick)
	case traffic.Settle:
		w.haste = body.Haste
		w.settle(body.WithStates)
	case traffic.Audit:
		w.audit(true)
	case traffic.KeepLogs:
		w.keepLogs()
	case traffic.Allow:
		w.steps.allowed, w.steps.final, w.steps.told = body.Steps, body.Final, false
		w.release()
	case traffic.Printed:
		w.output.unread -= min(body.Bytes, w.output.unread)
		w.release()
	case traffic.Inquire:
		w.tellFlows()
		w.timing = body.Timing
		w.sendSamples()
		w.emit(traffic.Status{Tasks: w.Statuses()})
	case traffic.Flush:
		w.flushSeal(body)
	case traffic.Stopping:
		w.stopping = body.Any
		w.release()
	case traffic.Cut:
		w.beginCut(body.All)
	case traffic.Supply:
		w.supply(body.Gaps)
	case traffic.Grow:
		w.grow(body)
	case traffic.Bye:
		w.Close()
	case traffic.Start:
		w.takeIn(m, body.Needs, &body)
	case traffic.Arrive:
		w.takeIn(m, body.Needs, &body.Start)
	case traffic.Expect:
		w.takeIn(m, body.Needs, nil)
	case traffic.Preload:
		w.takeIn(m, body.Needs, nil)
	default:
		if t := w.tasks[m.Task]; t != nil && t.epoch == m.Epoch {
			w.handleFor(t, m.Body)
		} else if _, drops := m.Body.(traffic.Drop); drops {
			w.forgetEnded(m.Epoch)
		}
	}
}

// takeIn begins a stay, unless an earlier message of a move has. Start is nil for those.
func (w *Worker) takeIn(m traffic.Message, needs traffic.Needs, start *traffic.Start) {
	var size uint64
	if start != nil {
		size = start.Saved.Size()
	}
	t := w.tasks[m.Task]
	if t == nil || t.epoch != m.Epoch {
		t = w.newTask(m, needs)
		t.noteBlocks(start)
		_, isStart := m.Body.(traffic.Start)
		admitted := w.admit(t, needs.Bar, size, !isStart)
		w.claimEarly(m.Epoch)
		if !admitted {
			return
		}
	}
	if start != nil {
		t.countLetters(start)
		t.openChannels(start)
	}
	if arrive, ok := m.Body.(traffic.Arrive); ok && arrive.Direct {
		t.rare().arriving = &arrive
		w.takeState(t)
	} else {
		w.assign(t, m.Body)
	}
	w.account(t)
}

func (w *Worker) handleFor(t *task, order traffic.Body) {
	switch body := order.(type) {
	case traffic.Drop:
		if t.engine != nil && t.offered {
			w.log(t, "left")
		}
		w.drop(t)
	case traffic.Leave:
		w.beginTransfer(t, body)
		w.assign(t, order)
	case traffic.Measure, traffic.Remain:
		t.transfer = nil
		w.assign(t, order)
	case traffic.Applied:
		if t.departure != nil && t.departure.move == body.Move {
			t.departure.applied += body.Bytes
			w.wake(t)
		}
	case traffic.Mail:
		if body.Kept != 0 {
			body.Value = w.kept.take(body.Kept)
		}
		w.deliver(t, body.Letter)
	case traffic.Route:
		w.route(t, body)
	case traffic.Covered:
		w.cover(t.channels[body.Task], body.Through)
	case traffic.Gone:
		w.forgetPeer(t, body.Task)
	case traffic.Stop:
		t.cancelled = true
		w.endIfCancelled(t)
	case traffic.CatchUp:
		t.rare().catchUp = &body
		w.prod(t)
	case traffic.Abort:
		w.interrupt(t, body)
	case traffic.Result:
		if t.watching && body.Of == t.subject { // Or it was awaited in a call or an entry that has been dropped.
			t.reply = reply{given: true, result: body.Value, failure: body.Failure, hasState: body.HasState}
			w.wake(t)
		}
	case traffic.Reply:
		t.reply = reply{given: true, problem: body.Problem}
		w.wake(t)
	case traffic.Answer:
		t.answerCall(body.Reply)
	case traffic.Committed:
		w.grantCommit(t, body.Number, body.Problem)
	}
}

func (w *Worker) settle(withStates bool) {
	w.settling, w.settlingAll = true, withStates
	if !withStates {
		return
	}
	for _, t := range w.tasks {
		// The keeper has no state of a task at home, but can replay any other.
		if !t.owesState && (w.config.Home || t.engine != nil && t.progress.Steps != t.savedSteps || t.inSystemCall()) {
			t.owesState = true
			w.owedStates++
			w.prod(t)
		}
	}
}

// Next returns the next message for the keeper, if there is one.
func (w *Worker) Next() (m traffic.Message, ok bool) {
	if w.taken == len(w.outbox) {
		clear(w.outbox)
		w.outbox, w.taken = w.outbox[:0], 0
		w.poll()
		if len(w.outbox) == 0 {
			return m, false
		}
	}
	w.taken++
	return w.outbox[w.taken-1], true
}

// poll reports the conditions that only matter once all else has been said.
func (w *Worker) poll() {
	w.flushOutput()
	if w.cutting && len(w.owingCut) == 0 && !w.closed {
		w.cutting = false
		w.emit(traffic.CutDone{})
	}
	switch {
	case w.closed:
	case w.settling:
		if w.owedStates == 0 && (w.Quiet() || w.active == 0 && w.takesSystemCalls() || !w.held && w.settlingAll) || w.hasty() && w.settledButForCalls() {
			w.settling = false
			w.sendSamples()
			w.emit(traffic.Settled{})
		}
	case w.held || w.active > 0:
	case w.steps.exhausted() && !w.steps.told && (!w.steps.final || w.steps.starvedAt != ""):
		w.sendSamples()
		w.emit(traffic.Starved{Place: w.steps.starvedAt})
		w.steps.told, w.steps.starvedAt = true, ""
	case w.stuck == len(w.tasks) && w.toldIdle != w.handled+1 && w.seal.noisy == 0:
		w.toldIdle = w.handled + 1
		w.emit(traffic.Idle{Handled: w.handled, Asking: w.asking > 0, Retains: w.retained > 0})
	}
}

// emit sends a message about the worker, behind all the output that came before it.
func (w *Worker) emit(body traffic.Body) {
	w.flushOutput()
	w.push("", 0, body)
}

func (w *Worker) push(task string, epoch uint64, body traffic.Body) {
	if len(w.seal.tasks) > 0 {
		w.sealFor(task, epoch, body)
	}
	w.outbox = append(w.outbox, traffic.Message{Task: task, Epoch: epoch, Spent: w.steps.spent, Body: body})
}

// report sends a message about a task, behind the answers that led to it.
func (w *Worker) report(t *task, body traffic.Body) {
	if !t.dropped {
		w.sendLog(t)
		w.flushOutput()
		w.push(t.id, t.epoch, w.wrap(t, body))
	}
}

// sendLog may overtake output: answers only have to be ahead of what follows them.
func (w *Worker) sendLog(t *task) {
	if t.engine == nil {
		return
	}
	if log := t.engine.Log().Take(); len(log) > 0 {
		t.marks.Log += uint64(len(log))
		t.unsaved += uint64(len(log))
		w.push(t.id, t.epoch, traffic.Log{Answers: log})
	}
}

func (w *Worker) sendSamples() {
	if w.config.Mode.Profile {
		w.emit(traffic.Profiled{Samples: w.profile.Samples()})
		w.profile = engine.Profile{}
	}
}

func (w *Worker) log(t *task, event string) {
	if w.config.Log != nil {
		w.config.Log(t.id, event)
	}
}
