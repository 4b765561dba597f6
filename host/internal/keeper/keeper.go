// Package keeper is the one authority over a job's tasks, wherever they run. It
// knows where each is, orders their mail, and holds what is needed to restart
// those that are away. An effect counts once the keeper accepts it.
//
// It does no I/O. Messages, ticks and news of lost workers go in, and what must be
// done comes out through [Outside] and [Worker.Send].
package keeper

import (
	"cmp"
	"errors"
	"math"
	"slices"
	"time"

	"github.com/godwit-vm/godwit/host/internal/engine"
	"github.com/godwit-vm/godwit/host/internal/ledger"
	"github.com/godwit-vm/godwit/host/internal/replay"
	"github.com/godwit-vm/godwit/host/internal/sched"
	"github.com/godwit-vm/godwit/host/internal/traffic"
	"github.com/godwit-vm/godwit/internal/hint"
	"github.com/godwit-vm/godwit/wire"
)

// AnyHost stands for whichever other host has most room.
const AnyHost = "any"

// ErrOver says that the job ended before a request could be met.
var ErrOver = errors.New("the job has ended")

// A HostError says that a host could not be reached, refused, or was lost.
type HostError struct {
	// Reason is what went wrong, and Hint, which may be empty, what to try.
	Reason, Hint string
}

func (e *HostError) Error() string { return e.Unwrap().Error() }
func (e *HostError) Unwrap() error { return &hint.Error{Text: e.Reason, Hint: e.Hint} }

// HostErrorf makes a HostError, with the hint of a cause among the arguments.
func HostErrorf(format string, args ...any) *HostError {
	e := hint.Errorf(format, args...)
	return &HostError{Reason: e.Text, Hint: e.Hint}
}

// A StartError is the HostError of a job that could not start on the host that it was given.
type StartError struct {
	Host  string
	Cause error
}

func (e *StartError) Error() string { return e.Unwrap().Error() }
func (e *StartError) Unwrap() error { return HostErrorf("cannot start on %q: %v", e.Host, e.Cause) }

// Outside does what the keeper cannot. No method may wait, and a function that
// one is given must be called later, as the keeper's own methods are.
type Outside interface {
	// Choose names the host with most room, or gives "". The current one is among
	// the candidates only if mayStay is set.
	Choose(current string, mayStay bool, then func(host string))
	// AskLoads asks hosts for their load records, which the job's agent then has. It gives
	// those of the hosts that answered, and says whether there are any hosts at all.
	AskLoads(query LoadQuery, then func(answers []sched.Record, company bool))
	// Connect gives the job a worker on a host, and says how many bytes that took.
	Connect(host string, then func(worker *Worker, sent int, err error))
	// Print writes output, and should then call Keeper.Printed.
	Print(from *Worker, stderr bool, text []byte)
	// Serve answers a task's call to its home.
	Serve(request []byte, then func(reply []byte))
	// Logged is given each part of a task's log before anything that follows from it is served. Parts that come together need each other.
	Logged(parts ...replay.Part)
	// Commit makes safe all that Logged has been given: on the job's disk, and on any copy of that.
	Commit(then func(error))
	// Keep puts the job on disk or, if it has no checkpoint, takes fresh states of its tasks.
	Keep(then func(error))
	// KeepsFailure reports whether a job that failed now would be saved.
	KeepsFailure() bool
	// KeepFailure saves such a job, or says why it cannot.
	KeepFailure(ledger *wire.Ledger, stop wire.Stop, then func())
	// Rested says that the main task has finished a call or an entry, and can be given another.
	Rested(traffic.Rested)
	// Report hears a task.report, and says whether the task may go on. If not, the job is about to be paused.
	Report(task string, report traffic.Report) bool
	Notice(text string)
	Now() time.Duration
	// Stop says that the job has ended or, if there is no outcome, that it can
	// go no further for now: it is out of steps, or waits for the embedder.
	Stop(outcome *engine.Outcome, forEmbedder bool)
}

// A Worker is the keeper's end of a worker.
type Worker struct {
	Name string
	Send func(traffic.Message)
	// Session tells it from any other worker that the job has had on that host.
	Session string
	heard   uint64 // The number of its last frame.

	tasks                int    // Invariant: how many records have it as their worker.
	plight               string // Why it is draining, to follow "it is".
	sent, idleAt         uint64 // Counts of messages. idleAt is one more.
	memory               uint64 // What its tasks take, garbage included.
	spent, allowed       uint64
	lastKept             uint64 // The highest Kept of a Mail that it has been sent.
	setup                int    // The bytes that it took, until a move accounts for them.
	asking, settling     bool
	retains              bool // That of its latest Idle.
	stopping             bool // That of the latest Stopping.
	draining, gone, held bool
	inquiries            []*inquiry
	sealing
}

// Gone reports whether the keeper has finished with the worker.
func (w *Worker) Gone() bool { return w.gone }

// order sends a message about the worker itself.
func (w *Worker) order(body traffic.Body) { w.send(traffic.Message{Body: body}) }

// orderStay sends one about a stay, which need not be the task's present one.
func (w *Worker) orderStay(task string, epoch uint64, body traffic.Body) {
	w.send(traffic.Message{Task: task, Epoch: epoch, Body: body})
}

func (w *Worker) send(m traffic.Message) {
	if !w.gone {
		w.sent++
		w.Send(m)
	}
}

// A Keeper keeps one job.
type Keeper struct {
	outside Outside
	home    *Worker
	workers []*Worker // The home is first. Invariant: none is gone.
	dialing map[string][]func(*Worker, error)
	known   map[string]bool // The hosts that have been reached.

	ledger *ledger.Ledger[*record]
	spare  *record // Of a brief task that has ended, to use again.
	epochs uint64  // Invariant: no stay or move has a higher one, so the next is new to every worker.
	// recalled is what is left of Config.Logs, for the tasks that have yet to be spawned again.
	recalled    map[string][]byte
	finishing   *finishing // Nil until the main task has come to its end.
	failing     *failing   // Nil unless the job is saved at its failure.
	onResume    func()     // Or nil.
	catchingUp  catchingUp
	formerHosts map[string]string // That of Config.Hosts.
	onPlaced    func()            // Or nil.
	// failedSince has the tasks that have failed since TakeUnheeded. It is nil until the first.
	failedSince []string
	// pending counts the placements, moves and replies that are under way. While
	// there are any, workers that are all idle do not mean a deadlock.
	pending int

	steps, maxSteps, pauseAt uint64
	moves                    []wire.Move
	profile                  engine.Profile
	mainResult               []byte
	growth                   []traffic.Grow // What a session has added to the program.
	inSession                bool
	memory                   memory
	holdings                 holdings
	history                  history
	mirror                   mirroring
	deputy                   *deputy // Nil at the job's home.
	retired                  bool
	outcome                  *engine.Outcome

	round, nextRound      *round
	cut, nextCut          *cut
	unsealed              []*Worker          // Those whose first seals are being looked at.
	bySession             map[string]*Worker // A cache of workers.
	held, over, reporting bool
	spread, hurried       bool
	scheduler             scheduler
	plan                  *plan // Nil until a task has a cost.
	meters                []*Meter
}

// Config is what a keeper starts from.
type Config struct {
	Outside Outside
	Home    *Worker
	// Ledger has at least the main task.
	Ledger *wire.Ledger
	// Logs has, by task, answers that follow those in the ledger.
	Logs map[string][]byte
	// Hosts has, by task, where those were that were away before an update.
	Hosts map[string]string
	// Handles, if not nil, finds the handles in states and messages exactly.
	Handles Handles
	// Adopt, if not nil, is given the main task's Start in place of the home.
	Adopt    func(traffic.Message)
	MaxSteps uint64
	// MaxMemory, unless 0, holds for all tasks together.
	MaxMemory uint64
	// Room, unless 0, holds for what the keeper itself has.
	Room  uint64
	Moves []wire.Move
	// Client is the job at the agent of the home's place, and Uses what its program may do.
	Client *sched.Client
	Uses   wire.Uses
	// Company says that there are hosts, before any has been heard from.
	Company bool
	// Spread lets tasks go to other places for the sake of their cores.
	Spread bool
	// Session makes a deadlock end only the entry that is running.
	Session bool
}

// New returns a keeper whose job is held.
func New(config Config) *Keeper {
	k := &Keeper{
		outside: config.Outside, home: config.Home, workers: []*Worker{config.Home},
		dialing: map[string][]func(*Worker, error){}, known: map[string]bool{}, recalled: config.Logs, formerHosts: config.Hosts,
		maxSteps: cmp.Or(config.MaxSteps, engine.Never), pauseAt: engine.Never, held: true, moves: config.Moves, spread: config.Spread, inSession: config.Session,
		memory: memory{limit: config.MaxMemory}, holdings: holdings{handles: config.Handles, limit: cmp.Or(config.Room, math.MaxInt64)},
	}
	k.scheduler.client, k.scheduler.uses, k.scheduler.company = config.Client, config.Uses, config.Company
	k.home.allowed, k.home.held = engine.Never, true
	k.open(config.Ledger)
	k.recount()
	for r := range k.ledger.All() {
		r.why = whyResumed
		if r.ID() == traffic.Main && r.progress.Steps == 0 {
			r.why = whyStarted
		}
		k.recall(r)
	}
	for i, saved := range config.Ledger.Live {
		switch r := k.ledger.Task(saved.ID); {
		case r == nil: // It has failed with one that it starts after.
		case i == 0 && config.Adopt != nil:
			k.home.sent++
			config.Adopt(k.launch(r, k.home))
		default:
			k.startAfter(r)
		}
	}
	return k
}

// open takes a ledger whose tasks are on no worker.
func (k *Keeper) open(saved *wire.Ledger) {
	k.ledger = ledger.New(saved, k.blank)
	for r := range k.ledger.All() {
		r.progress = engine.Progress{Steps: r.Saved().Steps, NativeSteps: r.Saved().NativeSteps}
	}
	k.tellStopping()
}

// Go lets the job run, for at most that many more steps.
func (k *Keeper) Go(steps uint64) {
	k.pauseAt = k.steps + min(steps, engine.Never-k.steps)
	k.Resume()
}

// Resume lets the job run on after Hold.
func (k *Keeper) Resume() {
	if k.failing != nil && !k.failing.saved {
		return
	}
	k.held = false
	for _, w := range k.workers {
		k.allow(w, true)
		k.thaw(w)
	}
	if then := k.onResume; then != nil {
		k.onResume = nil
		then()
	}
}

func (k *Keeper) thaw(w *Worker) {
	if w.held && !k.held && (w != k.home || k.round == nil || !k.round.atHome) {
		w.held = false
		w.order(traffic.Go{})
	}
}

func (k *Keeper) freeze(w *Worker) {
	if !w.held {
		w.held = true
		w.order(traffic.Hold{})
	}
}

// allow gives a worker all the steps that the job has left. With one worker at work
// that is exact. With several they may overrun it until the next tick.
func (k *Keeper) allow(w *Worker, always bool) {
	limit, allowed := min(k.pauseAt, k.maxSteps), engine.Never
	if limit != engine.Never {
		allowed = w.spent + (limit - min(limit, k.steps))
	}
	if always || allowed != w.allowed {
		w.allowed = allowed
		w.order(traffic.Allow{Steps: allowed, Final: k.maxSteps < k.pauseAt})
	}
}

// Tick should be called about ten times a second.
func (k *Keeper) Tick() {
	k.history.readings = 0
	k.tendMirror()
	k.tendMemory()
	k.tendFinish()
	for _, w := range k.workers {
		k.allow(w, false)
	}
	k.tend()
	if k.plan != nil {
		k.tendPlan()
	}
}

// Printed says that some of a worker's output has been written.
func (k *Keeper) Printed(w *Worker, bytes int) {
	w.order(traffic.Printed{Bytes: uint64(bytes)})
}

// Handle takes a message from a worker.
func (k *Keeper) Handle(from *Worker, m traffic.Message) {
	if from.gone {
		return
	}
	if m.Spent > from.spent {
		k.steps, from.spent = k.steps+m.Spent-from.spent, m.Spent
	}
	if k.defers(from, m) {
		k.putOff(from, m)
	} else {
		k.handle(from, m)
	}
}

func (k *Keeper) handle(from *Worker, m traffic.Message) {
	if k.plan != nil {
		defer k.replan(m.Body)
	}
	switch body := m.Body.(type) {
	case traffic.Settled:
		k.settled(from)
	case traffic.Starved:
		k.starved(from, body.Place)
	case traffic.Idle:
		from.idleAt, from.asking, from.retains = body.Handled+1, body.Asking, body.Retains
		k.dispatch()
		k.checkStuck()
	case traffic.Status:
		k.takeStatus(from, body.Tasks)
	case traffic.Profiled:
		k.profile.Add(body.Samples...)
	case traffic.Load:
		from.memory = body.Bytes
	case traffic.Audited:
		from.memory = body.Bytes
		k.audited(from)
	case traffic.Full:
		k.failJob(traffic.Main, (*engine.Failure)(body.Failure))
	case traffic.Copied:
		k.copied(from, body.Position)
	case traffic.CutDone:
		k.answeredCut(from, nil)
	case traffic.Supplied:
		k.answeredCut(from, body.Letters)
	case traffic.Flows:
		k.meterFlows(from, body.Flows)
	case traffic.Evict:
		k.evict(from, body.ForOwner)
	default:
		k.handleStay(from, m)
	}
}

// handleStay is the fence: only a task's present stay can change the ledger, or ask for anything.
func (k *Keeper) handleStay(from *Worker, m traffic.Message) {
	r := k.ledger.Task(m.Task)
	if r != nil && r.worker == from && r.Epoch() == m.Epoch {
		k.handleTask(r, m.Body)
		if k.holdings.due(k.ledger.EndingsSize()) {
			k.tendHoldings()
		}
	} else if output, ok := m.Body.(traffic.Output); ok {
		k.Printed(from, len(output.Text)) // It is dropped, but takes room at its worker until then.
	} else if r != nil {
		k.handleOtherEnd(r, from, m)
	}
}

func (k *Keeper) starved(from *Worker, place string) {
	switch {
	case k.held:
	case k.steps < min(k.pauseAt, k.maxSteps):
		k.allow(from, true)
	case k.maxSteps < k.pauseAt:
		k.failJob(traffic.Main, engine.OutOfSteps(k.maxSteps, place).Failure)
	default:
		k.outside.Stop(nil, false)
	}
}

func (k *Keeper) finish(outcome engine.Outcome) {
	if !k.over {
		k.outcome = &outcome
		k.Close()
		k.outside.Stop(&outcome, false)
	}
}

// Close drops every task, and fails whatever is under way.
func (k *Keeper) Close() {
	k.over = true
	k.scheduler.client.Leave()
	k.closeMirror()
	for _, w := range k.workers {
		w.order(traffic.Bye{})
		w.gone = true
		k.answerInquiries(w)
	}
	for r := range k.ledger.All() {
		k.failMoves(r, ErrOver)
	}
	for _, r := range []*round{k.round, k.nextRound} {
		r.finish(nil)
	}
	k.round, k.nextRound = nil, nil
}

// Stats returns the job's figures, as far as the workers have told them.
func (k *Keeper) Stats() engine.Stats {
	var p engine.Progress
	_, p.NativeSteps = k.ledger.Past()
	for r := range k.ledger.All() {
		p.NativeSteps, p.HeapBytes = p.NativeSteps+r.progress.NativeSteps, p.HeapBytes+r.progress.HeapBytes
	}
	p.Steps = k.steps
	return engine.NewStats(p, k.moves, k.profile.Samples())
}

// Moves returns those of the main task so far.
func (k *Keeper) Moves() []wire.Move { return slices.Clip(k.moves) }

// Result returns what the main task returned, as a message.
func (k *Keeper) Result() []byte { return k.mainResult }
