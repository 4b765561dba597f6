// Package runner is the loop round a job's keeper: it gives it a worker on this
// machine's cores, a clock, a terminal, a disk and, if there is one, a network.
//
// The keeper and the home's worker share one lock, and nothing waits for a disk, a
// terminal or a host while it is held. Goroutines do that, and post what came of it.
package runner

import (
	"context"
	"runtime"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/godwit-vm/godwit/host/internal/bind"
	"github.com/godwit-vm/godwit/host/internal/engine"
	"github.com/godwit-vm/godwit/host/internal/keeper"
	"github.com/godwit-vm/godwit/host/internal/sched"
	"github.com/godwit-vm/godwit/host/internal/traffic"
	"github.com/godwit-vm/godwit/host/internal/worker"
	"github.com/godwit-vm/godwit/wire"
)

// ErrWaiting says that a job can go no further until its embedder answers a task.
var ErrWaiting = bind.ErrWaiting

// A Job is a run of a program, at its home.
type Job struct {
	mu         sync.Mutex
	users      users
	serving    serving
	superseded atomic.Bool
	state
}

// state is apart from the lock so that Restore can replace it.
type state struct {
	source       *engine.Job
	surroundings engine.Surroundings
	began        time.Time
	// takenUp says that the files have been found to agree with the job, and logs are what its journal had.
	takenUp bool
	logs    map[string][]byte

	// These are made on first use, by when it is known how the job is to be run.
	keeper   *keeper.Keeper
	worker   *worker.Worker
	seat     *keeper.Worker // The keeper's end of worker.
	pool     *worker.Pool
	agent    *sched.Agent
	client   *sched.Client
	enlisted bool

	alarm   *time.Timer
	ticking bool
	runs    uint64     // Calls of RunFor.
	stopped func(stop) // Nil unless the job is running.
	outcome *engine.Outcome
	onQuiet func()
	run     *run // Nil unless Run keeps the job.

	ctx       context.Context // Of the latest run or call.
	busy      bool            // One of them is under way.
	unclaimed bool            // The main task has run without its worker.
	settled   bool            // No task has run since a call waited for them and told of their failures.
	callMark  uint64          // The keeper's, at the start of a call that has not returned. Or 0.
	watcher   *Watcher
	entries   func() []byte
}

type stop struct{ ended, forEmbedder, rested bool }

// New takes over a job. It can then be run in steps with [Job.RunFor], or kept to its end:
// [Job.TakeUp] checks its files, [Job.Prepare] gives it a [Config], and [Job.Run] runs it.
func New(source *engine.Job, surroundings engine.Surroundings) *Job {
	j := new(Job)
	if surroundings.HostName == "" { // Or else its home is a host, which knows the others for itself.
		surroundings.HostName, surroundings.Peers, surroundings.Find = engine.Home, j.peers, j.find
	}
	surroundings.Context = j.context
	j.reset(source, surroundings)
	return j
}

func (j *Job) reset(source *engine.Job, surroundings engine.Surroundings) {
	j.mu.Lock()
	defer j.mu.Unlock()
	surroundings.Files = surroundings.Files.Fresh()
	surroundings.Input = engine.NewInput(surroundings.System, source.Facts().Input)
	j.state = state{source: source, surroundings: surroundings, began: time.Now(), ctx: context.Background()}
	source.Main().Settle(surroundings)
}

// Restore takes a job that is not running to a snapshot of the same source and params.
func (j *Job) Restore(snapshot []byte) error {
	restored, err := j.source.Restored(snapshot)
	if err == nil {
		j.Close()
		j.reset(restored, j.surroundings)
	}
	return err
}

// Source returns what the job was made from, which has its program and facts.
func (j *Job) Source() *engine.Job { return j.source }

// Surroundings returns what the job's tasks see at home.
func (j *Job) Surroundings() engine.Surroundings { return j.surroundings }

// Main returns the main task of a job that is not running, and has not been away.
func (j *Job) Main() *engine.Task { return j.source.Main() }

func (j *Job) now() time.Duration { return time.Since(j.began) }

func (j *Job) open() {
	if j.keeper != nil {
		if j.run != nil && !j.enlisted {
			j.keeper.Connected(j.enlist())
		}
		return
	}
	main, ledger := j.source.Main(), j.source.TakeLedger()
	if ledger == nil {
		p := main.Progress()
		ledger = &wire.Ledger{Live: []wire.Record{{Saved: wire.Checkpoint{Steps: p.Steps, NativeSteps: p.NativeSteps}}}}
	}
	if j.pool == nil {
		j.pool = worker.NewPool(runtime.GOMAXPROCS(0))
	}
	j.moveIn()
	company, spread := j.enlist()
	surroundings := j.surroundings
	surroundings.Stdout, surroundings.Stderr = inTurn(surroundings.Stdout, surroundings.Stderr)
	j.worker = worker.New(worker.Config{
		Program: j.source.Program(), Mode: j.source.Mode(), Surroundings: surroundings, Home: true, Direct: true, Elapsed: main.Clock(),
		Client: j.client, Lock: &j.mu, Cores: j.pool, Now: j.now, Alarm: j.setAlarm, Flush: j.flush,
	})
	j.seat = &keeper.Worker{Name: j.surroundings.HostName, Send: j.worker.Handle}
	var hosts map[string]string
	if j.run != nil {
		hosts = j.run.config.Hosts
	}
	j.keeper = keeper.New(keeper.Config{
		Outside: outside{j}, Home: j.seat, Hosts: hosts, Ledger: ledger, Logs: j.logs, Handles: handles{j}, Adopt: func(start traffic.Message) { j.worker.Adopt(main, start) },
		MaxSteps: j.source.Mode().MaxSteps, MaxMemory: j.source.Mode().MaxMemory, Moves: j.source.Facts().Moves, Session: j.source.Program().IsSession(),
		Room: j.source.Mode().Memory(), Client: j.client, Uses: j.source.Program().Uses(), Company: company, Spread: spread && !j.source.Program().IsSession(),
	})
}

// do calls act as a method of the keeper or the worker must be called.
func (j *Job) do(act func()) {
	j.mu.Lock()
	j.open()
	if j.unclaimed {
		j.unclaimed = false
		j.worker.Reclaim(false)
		j.flush()
	}
	act()
	j.flush()
	pool := j.pool
	j.mu.Unlock()
	pool.Rouse()
}

// post is do for news from another goroutine, which Restore may have made stale.
func (j *Job) post(source *engine.Job, act func()) {
	j.mu.Lock()
	pool := j.pool
	if j.source == source {
		act()
		j.flush()
	}
	j.mu.Unlock()
	if pool != nil {
		pool.Rouse()
	}
}

// await calls ask as do does, and waits for the answer that it arranges.
func await[T any](j *Job, ask func(answer func(T))) T {
	answers := make(chan T, 1)
	j.do(func() { ask(func(answer T) { answers <- answer }) })
	return <-answers
}

func (j *Job) flush() {
	for m, ok := j.worker.Next(); ok; m, ok = j.worker.Next() {
		j.keeper.Handle(j.seat, m)
	}
	if j.run != nil {
		j.run.transmit()
	}
	if quiet := j.onQuiet; quiet != nil && j.worker.Quiet() {
		j.onQuiet = nil
		quiet()
	}
}

func (j *Job) setAlarm(after time.Duration) {
	switch {
	case !j.ticking:
	case j.alarm == nil:
		source := j.source
		j.alarm = time.AfterFunc(after, func() { j.post(source, j.tick) })
	default:
		j.alarm.Reset(after)
	}
}

func (j *Job) tick() {
	if j.ticking && j.worker.Tick() {
		j.keeper.Tick()
		if j.run != nil {
			j.run.tick()
			j.run.tendJournal()
		}
	}
}

// start sets the job going. It calls stopped when the keeper can go no further.
func (j *Job) start(stopped func(stop)) {
	j.stopped, j.ticking = stopped, true
	j.worker.Tick()
}

// RunFor runs the job for at most that many steps, with nowhere to go or to
// save, and reports whether it has ended. No task runs after it returns.
func (j *Job) RunFor(ctx context.Context, steps uint64) (ended bool, err error) {
	if ctx.Err() != nil {
		return false, ctx.Err()
	} else if j.busy {
		return false, errBusy
	}
	if _, err := j.TakeUp(Journal{}); err != nil {
		return false, err
	}
	j.ctx, j.busy = ctx, true
	defer func() { j.busy = false }()
	cancel := func() bool { return false }
	why := await(j, func(answer func(stop)) {
		if j.outcome != nil {
			answer(stop{ended: true})
			return
		}
		j.start(func(why stop) {
			j.stopped, j.ticking = nil, false
			j.keeper.ForgetAfterTasks()
			j.keeper.Hold()
			j.onQuiet = func() { answer(why) }
		})
		j.runs++
		source, thisRun := j.source, j.runs
		cancel = context.AfterFunc(ctx, func() {
			j.post(source, func() {
				if j.runs == thisRun {
					j.stop(stop{})
				}
			})
		})
		j.keeper.Go(steps)
	})
	switch cancelled := !cancel(); {
	case j.outcome != nil:
		return true, j.outcome.Err()
	case why.rested:
		return true, engine.Outcome{Failure: j.Main().Failure()}.Err()
	case why.forEmbedder:
		return false, ErrWaiting
	case cancelled:
		return false, ctx.Err()
	}
	return false, nil
}

func (j *Job) stop(why stop) {
	if j.stopped != nil {
		j.stopped(why)
	}
}

// Save returns the job as a .gws file.
func (j *Job) Save() ([]byte, error) {
	if j.busy {
		return nil, errBusy
	}
	var facts wire.Job
	ledger := await(j, func(answer func(*wire.Ledger)) {
		j.keeper.Save(func(ledger *wire.Ledger) {
			facts = j.facts()
			j.onQuiet = func() { answer(ledger) }
		})
	})
	if ledger == nil {
		return nil, keeper.ErrOver
	}
	parts, err := j.snapshotParts(facts, ledger)
	return slices.Concat(parts...), err
}

func (j *Job) facts() wire.Job {
	facts := j.source.Facts()
	facts.Moves, facts.Input = j.keeper.Moves(), j.surroundings.Input.Place()
	if j.entries != nil {
		facts.Entries = j.entries()
	}
	return facts
}

// Stats returns the figures of a job that is not running.
func (j *Job) Stats() engine.Stats {
	return await(j, func(answer func(engine.Stats)) {
		j.onQuiet = func() {
			j.keeper.Inquire(func([]traffic.TaskStatus) { answer(j.keeper.Stats()) })
			j.flush()
		}
	})
}

// Close frees the memory of a job that is not running.
func (j *Job) Close() {
	if j.keeper != nil {
		await(j, func(answer func(struct{})) {
			j.keeper.Close()
			j.onQuiet = func() { answer(struct{}{}) }
		})
	}
	j.source.Main().Close()
}
