package host

import (
	"context"
	"io"

	"github.com/godwit-vm/godwit/host/internal/engine"
	"github.com/godwit-vm/godwit/host/internal/files"
	"github.com/godwit-vm/godwit/host/internal/runner"
	"github.com/godwit-vm/godwit/stdlib"
	"github.com/godwit-vm/godwit/vm"
)

// Options say how to run a job. The zero value will do.
type Options struct {
	// Params and Seed are for Start: a snapshot has its own. With no Seed, the
	// system gives one.
	Params map[string]string
	Seed   *int64

	// MaxMemory limits live data, in bytes, and MaxSteps the job's whole life.
	// They are saved with the job. Zero keeps what was saved; failing that,
	// memory is held to a third of the machine's, and steps are free.
	MaxMemory, MaxSteps uint64

	// Engine chooses between the interpreter and native code, which give the same
	// results. By default, code that runs often becomes native.
	Engine vm.Engine
	// Profile counts the steps spent on each line, for [Stats.Profile].
	Profile bool

	// Stdout and Stderr get each print as it happens. Nil drops it, and an
	// error is thrown in the program.
	Stdout, Stderr io.Writer

	// Files are what fs and csv work on, such as [LocalFiles]. With nil they throw denied.
	Files stdlib.Files
	// AcceptChangedFiles lets a saved job go on even if a file that it has open has been
	// changed meanwhile. Without it, running such a job gives a [*ChangedFileError].
	AcceptChangedFiles bool
	// System does what os and http ask, and package system has one for this
	// machine. What it leaves nil throws denied.
	System stdlib.System
}

// LocalFiles returns all of this machine's files, for [Options.Files]. Relative
// paths start in folder, or if that is empty, in the working one. It confines nothing.
func LocalFiles(folder string) stdlib.Files { return files.NewLocal(files.Anywhere(folder)) }

func (o Options) mode() engine.Mode {
	return engine.Mode{Engine: o.Engine, Profile: o.Profile, MaxMemory: o.MaxMemory, MaxSteps: o.MaxSteps}
}

func (o Options) settle(j *engine.Job, err error) (*Job, error) {
	if err != nil {
		return nil, err
	}
	means := engine.Means{Files: files.At(o.Files, o.AcceptChangedFiles), System: o.System}
	return (*Job)(runner.New(j, engine.Surroundings{Stdout: o.Stdout, Stderr: o.Stderr, Means: means})), nil
}

// A Job is one run of a program: its main task and all that it spawns, which
// share this machine's cores. But for Close, it is for one goroutine at a time.
type Job runner.Job

// Start makes a job that stands at the start of the program.
func (p *Program) Start(options Options) (*Job, error) {
	var seed *uint64
	if options.Seed != nil {
		seed = new(uint64(*options.Seed))
	}
	return options.settle(p.inner().Start(options.Params, seed, options.mode()))
}

// Resume makes a job from what [Job.Save] returned, on any CPU.
func Resume(snapshot []byte, options Options) (*Job, error) {
	return options.settle(engine.Resume(snapshot, options.mode()))
}

func (j *Job) inner() *runner.Job { return (*runner.Job)(j) }

// Run runs the job to its end. If ctx is cancelled first, it returns ctx's
// error, and the job can be saved or run on. A program's own errors are
// [*Failure] and [*ExitError]. It waits for the spawned tasks that can go on,
// except daemons, and fails if one of them has failed and nothing awaited it.
//
// There is nowhere to go or to save: migrate to a named host throws, and
// checkpoint returns at once.
func (j *Job) Run(ctx context.Context) error {
	_, err := j.RunFor(ctx, engine.Never)
	return err
}

// RunFor is like Run, but pauses after that many steps, and reports whether
// the job has ended.
func (j *Job) RunFor(ctx context.Context, steps uint64) (ended bool, err error) {
	if err := j.inner().BeginUse(); err != nil {
		return false, err
	}
	defer j.inner().EndUse()
	return j.inner().RunAndSettle(ctx, steps)
}

// Save returns the job as a .gws file. It fails if the job has ended.
func (j *Job) Save() ([]byte, error) {
	if err := j.inner().BeginUse(); err != nil {
		return nil, err
	}
	defer j.inner().EndUse()
	return j.inner().Save()
}

// Restore takes the job to a snapshot, and keeps its options. It is far cheaper
// than Resume, since the program is already loaded. A snapshot of other code,
// params or Seed gives ErrOtherJob, and after any error the job is unchanged.
// A job that was closed is open again.
func (j *Job) Restore(snapshot []byte) error { return j.inner().Reopen(snapshot) }

// Seed returns the one that the job began with. A snapshot of format 1 does not say.
func (j *Job) Seed() (seed int64, known bool) {
	if saved := j.inner().Source().Facts().Seed; saved != nil {
		return int64(*saved), true
	}
	return 0, false
}

// Close frees the job's memory. It may be called again, and at any time from any
// goroutine: a run that is under way then stops with [ErrClosed], and frees it.
func (j *Job) Close() { j.inner().CloseWhenUnused() }
