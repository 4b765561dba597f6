package runner

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"io"
	"time"

	"github.com/godwit-vm/godwit/host/internal/engine"
	"github.com/godwit-vm/godwit/host/internal/keeper"
	"github.com/godwit-vm/godwit/host/internal/replica"
	"github.com/godwit-vm/godwit/host/internal/traffic"
	"github.com/godwit-vm/godwit/host/internal/worker"
	"github.com/godwit-vm/godwit/internal/hint"
	"github.com/godwit-vm/godwit/internal/waiting"
	"github.com/godwit-vm/godwit/wire"
)

const (
	// grace is how long an interrupt or an inquiry waits for a host or a reader.
	grace = time.Second
	// ackEvery is well inside a worker's window, and spares a message for each line.
	ackEvery = 32 << 10
)

// ErrKilled says that a job was ended from outside.
var ErrKilled = errors.New("the job was killed")

// A LastSaveError says that a job has stopped, and could not be saved.
type LastSaveError struct{ Err error }

func (e *LastSaveError) Error() string { return e.Unwrap().Error() }
func (e *LastSaveError) Unwrap() error { return e.Advise("give --checkpoint a place with room") }

// Advise returns the error with another way to make room.
func (e *LastSaveError) Advise(remedy string) error {
	return hint.Errorf("%w", e.Err).Suggest("the work since the last save is lost; %s", remedy)
}

// An OutputError says that the job's output could not be written.
type OutputError struct {
	Err error
}

func (e *OutputError) Error() string { return "cannot write the program's output: " + e.Err.Error() }

func (e *OutputError) Unwrap() error { return e.Err }

// Config says how a job is to be kept. With the zero value it stays here, is never saved, and its output is dropped.
type Config struct {
	ID             string
	Network        Network      // Or nil.
	Cores          *worker.Pool // Or nil for all of the machine's.
	Memory         uint64       // The most for one task at home, or 0.
	Stdout, Stderr io.Writer
	Notice         func(string) // Called in order with the output.
	// Successors, if not nil, lets a host keep the job while this home is out of reach.
	Successors Successors
	Candidate  *Candidate // Or nil.
	StartOn    string     // A host, or empty.
	// Store, if not nil, is where the job is saved. It is called in order with the
	// output, and what it returns is then given the snapshot, one at a time.
	Store store
	// Scratch, if not nil, is where the heaps of large tasks wait for the Store.
	Scratch *wire.Scratch
	// KeepsFailures has a job that fails saved as it stood: in its Store, or else by its Rescue, which may be nil.
	KeepsFailures bool
	Rescue        *Rescue
	// Updatable says that whoever runs the job will follow a [Result.Sequel], of which Hosts is then the one.
	Updatable   bool
	Hosts       map[string]string
	FirstUpdate *FirstUpdate // Or nil.
	// Begun, if not nil, is called in order with the output, when the tasks are set going.
	Begun func()
	// Report, if not nil, hears each task.report of a job whose mode asks for that. It must not wait or call the job.
	// If it gives false, the task stays in that call, and the job must be paused.
	Report func(task string, report traffic.Report) bool
	// Replicate, if not nil, returns once any host that could go on from the Store has all
	// that is on this disk. It fails only if the run is over.
	Replicate func(context.Context) error
	// Elected, if not nil, is told each view of the job, and a zero one when no host has a part in it any more.
	Elected func(replica.View)
	// Every is the time between saves. With 0 it grows with the run, unless SaveOften keeps it short.
	Every      time.Duration
	SaveOften  bool
	PauseAfter *uint64 // In steps, or nil.
}

type store = func() (write func(*wire.File) error)

// A Result is how a run ended. If there is no Outcome and the job is not
// Paused, the run was interrupted or broke down.
type Result struct {
	Outcome *engine.Outcome
	Paused  bool
	// Taken says that it was paused by Snapshot, and is not in its Store.
	Taken bool
	// Kept says that it was saved as it stood at its failure.
	Kept bool
	// Sequel, unless it is nil, says that the job has been updated, and must be run on.
	Sequel *Sequel
	Stats  engine.Stats
}

// A run is a job that is kept until it ends or pauses.
type run struct {
	*Job
	config      Config
	prepared    time.Time
	ctx         context.Context // Done once Run has returned.
	cancel      context.CancelFunc
	saving      saving
	lead        leadership
	life        string // That of traffic.Terms.
	printer     *waiting.Queue[func()]
	written     chan struct{} // Closed when all file work so far is done.
	remotes     []*remote
	onParted    func()                 // Called once there are none.
	unacked     map[*keeper.Worker]int // Belongs to the printer.
	ticks       int
	awake, woke time.Time    // The last tick by the wall clock, and the end of the last sleep.
	muted       int          // How many workers have been given up for saying nothing.
	reclaiming  waiting.Turn // Held while the job is taken back from a deputy.

	unsaved                           *snapshot     // That an update has made, until it is in the Store.
	placed                            chan struct{} // Closed once it has begun.
	begun, stopping, ending, updating bool
	taking                            int // Calls of Snapshot and Update that hold the job.
	done                              chan struct{}
	result                            Result
	err                               error
}

// Prepare readies the job for Run. From then on it takes requests.
func (j *Job) Prepare(config Config) {
	config.Stdout, config.Stderr = cmp.Or(config.Stdout, io.Discard), cmp.Or(config.Stderr, io.Discard)
	if config.Notice == nil {
		config.Notice = func(string) {}
	}
	j.mu.Lock()
	j.run = &run{
		Job: j, config: config, prepared: time.Now(), printer: waiting.NewQueue[func()](), written: make(chan struct{}),
		unacked: map[*keeper.Worker]int{}, done: make(chan struct{}), placed: make(chan struct{}), lead: newLeadership(config.Candidate), reclaiming: waiting.NewTurn(),
	}
	j.run.life = cmp.Or(j.Files().Life(), config.inherited().Life, rand.Text())
	if data := j.source.TakeUnsaved(); data != nil {
		j.run.unsaved = &snapshot{wire.FileOf(data), j.source.FilesStart().Tasks}
	}
	close(j.run.written)
	j.run.ctx, j.run.cancel = context.WithCancel(context.Background())
	if j.pool == nil {
		j.pool = config.Cores
	}
	j.mu.Unlock()
	j.do(func() {
		j.worker.Configure(func(c *worker.Config) {
			c.Direct, c.Memory, c.KeepsFailures = false, config.Memory, j.run.keepsFailures()
			c.Checkpoints, c.Replicated = j.run.checkpoints(), config.Replicate != nil
			c.Scratch = config.Scratch
		})
		if config.Successors != nil && !j.source.Program().IsSession() {
			j.keeper.KeepMirror()
		}
	})
}

// Run returns when the job has ended or paused. Cancelling ctx pauses the job
// if it has a Store, and otherwise ends it.
func (j *Job) Run(ctx context.Context) (Result, error) {
	r := j.run
	j.ctx = ctx
	go func() {
		for act, ok := r.printer.Take(); ok; act, ok = r.printer.Take() {
			act()
		}
	}()
	j.do(r.begin)
	defer context.AfterFunc(ctx, func() { j.do(r.interrupt) })()
	<-r.done
	r.printer.Close()
	r.cancel()
	j.mu.Lock()
	kept := r.result.Kept
	j.mu.Unlock()
	if kept && r.config.Store != nil {
		r.forgetFinally()
	}
	j.mu.Lock()
	defer j.mu.Unlock()
	j.ticking = false
	if j.alarm != nil {
		j.alarm.Stop()
	}
	for _, far := range r.remotes {
		if far.conn != nil {
			far.conn.Close()
		}
	}
	r.result.Stats = j.keeper.Stats()
	return r.result, r.err
}

func (r *run) begin() {
	r.start(r.halted)
	switch {
	case r.outcome != nil:
		r.halted(stop{ended: true})
	case r.ending:
	case r.config.Candidate != nil:
		r.inherit(*r.config.Candidate, func() { r.proceed(nil) })
	case r.config.Hosts != nil:
		r.keeper.PutBack(func() { r.proceed(nil) })
	case r.config.StartOn == "":
		r.proceed(nil)
	default:
		r.keeper.Move(traffic.Main, r.config.StartOn, keeper.MoveOptions{First: true}, func(_ wire.Move, err error) { r.proceed(err) })
	}
}

// proceed sets the tasks going, now that they are in their places.
func (r *run) proceed(err error) {
	switch unsaved := r.unsaved; {
	case r.stopping || r.ending:
	case err != nil:
		r.end(err)
	case unsaved != nil:
		r.unsaved = nil
		r.put(r.config.Store, func() (snapshot, error) { return *unsaved, nil }, r.proceed)
	default:
		r.begun = true
		close(r.placed)
		r.keeper.Go(*cmp.Or(r.config.PauseAfter, new(engine.Never)))
		r.saveLater(saveCost{})
		if r.watcher != nil {
			r.printer.Put(r.watcher.Begun)
		}
		if r.config.Begun != nil {
			r.printer.Put(r.config.Begun)
		}
		if r.config.FirstUpdate != nil {
			r.updateFirst(r.config.FirstUpdate)
		}
	}
}

func (r *run) halted(why stop) {
	switch {
	case why.ended:
		r.result.Outcome = r.outcome
		r.end(r.saving.lostOutput)
	case !why.forEmbedder:
		r.pause()
	case r.watcher != nil:
	case r.source.Program().IsSession():
		r.end(hint.Errorf("this is an interactive session, which has run all its entries").Suggest("go on with it in `godwit repl FILE`"))
	case r.config.Store != nil:
		r.pause()
	default:
		r.end(ErrWaiting)
	}
}

func (r *run) after(delay time.Duration, act func()) {
	// A plain timer would keep the job in memory after its end, and a sweep ends thousands a second.
	wait, cancel := context.WithTimeout(r.ctx, delay)
	context.AfterFunc(wait, func() {
		cancel()
		if r.ctx.Err() == nil {
			r.do(act)
		}
	})
}

func (r *run) interrupt() {
	saves := r.lastStore() != nil
	if saves {
		r.pause()
	} else {
		r.stopping = true
		r.keeper.Hold()
		r.keeper.Settle(func() { r.keeper.Inquire(func([]traffic.TaskStatus) { r.end(nil) }) })
	}
	r.after(grace, func() {
		if saves && (!r.ending || r.result.Paused || r.result.Kept) {
			// The printer may be the very thing that is stuck.
			go r.config.Notice("still saving: the job stops once its output has been read and its state is on disk")
			return
		}
		r.result.Outcome = nil
		r.end(nil)
		r.finish()
	})
}

func (r *run) print(from *keeper.Worker, stderr bool, text []byte) {
	out := r.config.Stdout
	if stderr {
		out = r.config.Stderr
	}
	r.printer.Put(func() {
		if _, err := out.Write(text); err != nil {
			// Lines that a full disk has refused must be printed again. Those for a reader that has gone need not.
			r.saving.behind = r.saving.behind || !readerHasGone(err)
			savable := !r.saving.behind
			r.do(func() { r.loseOutput(err, savable) })
			return
		}
		if r.config.Successors != nil {
			r.do(func() { r.keeper.Written(len(text)) })
		}
		r.unacked[from] += len(text)
		if r.unacked[from] >= ackEvery {
			r.do(func() { r.keeper.Printed(from, r.unacked[from]) })
			delete(r.unacked, from)
		}
	})
}

func (r *run) notice(text string) { r.printer.Put(func() { r.config.Notice(text) }) }

// afterOutput calls prepare once all earlier output is written, and then what
// that returns once all earlier file work is done too. A file must never be ahead
// of the output: a crash would lose lines.
func (r *run) afterOutput(prepare func() (work func())) {
	previous, mine := r.written, make(chan struct{})
	r.written = mine
	r.printer.Put(func() {
		work := prepare()
		go func() {
			<-previous
			work()
			close(mine)
		}()
	})
}

func (r *run) pause() {
	if r.stopping || r.ending {
		return
	}
	r.stopping = true
	if r.keeper.Failing() {
		r.keeper.CutFailureShort()
		return
	} else if r.saving.superseding {
		return
	}
	if r.config.Store == nil { // Its owner expects it to end at once.
		r.keeper.Hurry()
	}
	r.keeper.Hold()
	r.keeper.Save(func(ledger *wire.Ledger) {
		if ledger == nil {
			return
		}
		r.result.Paused = true
		r.writeTo(r.lastStore(), ledger, func(err error) {
			r.result.Paused = err == nil
			if err != nil && r.config.Store != nil {
				r.end(&LastSaveError{err})
			} else if err != nil {
				r.config.Notice(hint.Errorf("the job could not be saved: %w", err).Error()) // All output is written by now.
			}
		})
		r.end(nil)
	})
}

// end stops the tasks, and makes Run return once their effects are out. The first
// error stands, even one that comes after the job's own end.
func (r *run) end(err error) {
	if r.err == nil {
		r.err = err
	}
	if r.ending {
		return
	}
	r.ending = true
	r.keeper.Close()
	r.afterOutput(func() func() {
		return func() {
			r.do(func() {
				// A task that is dropped still closes its files, and ends its commands.
				// A host that did not hear of the end would keep the tasks for a home that is away.
				r.onQuiet = func() { r.onParted = r.finish; r.transmit() }
				r.after(grace, r.finish)
			})
		}
	})
}

func (r *run) finish() {
	select {
	case <-r.done:
	default:
		close(r.done)
	}
}
