package cluster

import (
	"cmp"
	"context"
	"errors"
	"io"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"time"

	"github.com/godwit-vm/godwit/host"
	"github.com/godwit-vm/godwit/host/internal/membership"
	"github.com/godwit-vm/godwit/host/internal/remote"
	"github.com/godwit-vm/godwit/host/internal/rpc"
	"github.com/godwit-vm/godwit/host/internal/runner"
	"github.com/godwit-vm/godwit/host/internal/sweep"
	"github.com/godwit-vm/godwit/internal/disk"
	"github.com/godwit-vm/godwit/internal/hint"
	"github.com/godwit-vm/godwit/vm"
	"github.com/godwit-vm/godwit/wire"
)

// announceAfter spares the shortest runs the cost of a port and a file.
const announceAfter = 3 * time.Millisecond

// The ways in which a run stops before its job has ended.
var (
	// ErrPaused says that the job's state is in its checkpoint file.
	ErrPaused = remote.ErrPaused
	// ErrTaken says that [Cluster.Pause] has taken the job.
	ErrTaken = errors.New("the job was taken out into a file by `godwit pause`; `godwit resume` goes on from that")
	// ErrKilled says that [Cluster.Kill] has ended the job.
	ErrKilled = runner.ErrKilled
)

// RunOptions say how to run a job. The zero value runs it here, and drops its output.
type RunOptions struct {
	// Name is the job's id, and makes it findable before its first output.
	// Without one, the id is Stem with a short suffix.
	Name, Stem     string
	Stdout, Stderr io.Writer
	// Notice is told of events such as the loss of a host.
	Notice func(string)
	// Progress is told, a few times a second, the sum of what the tasks say with task.progress.
	Progress func(done, total float64)

	// Checkpoint is the file in which to save the job: by itself or as often as Every
	// says, at checkpoint(), after PauseAfter more steps, and when the context is
	// cancelled. It is removed when the job succeeds.
	Checkpoint string
	Every      time.Duration
	PauseAfter *uint64
	// Update, if not nil, has the job in the Checkpoint go on with the code and params of the one that is given, which must not have run.
	Update *UpdateOptions
	// Keep, if not nil, is for a run with no Checkpoint. A job that fails is saved as it stood, in one place or the other.
	Keep *KeepOptions
	// Left, if not nil, is told at the end where a job is that has failed, or was interrupted with no Checkpoint.
	Left func(Left)
	// Result, if not nil, is given what the program has returned, as JSON. If it fails, the Checkpoint stays.
	Result func(json []byte) error
	// ResumedFrom names the file that was given to [host.Resume], if there was one. What an earlier
	// run did to files after that snapshot is noted beside it, and is then not done twice.
	ResumedFrom string
	// Input says what the job's standard input is.
	Input InputKind

	// Expose names more of this machine's folders for the job to use while it is
	// away. It needs [host.LocalFiles]: any other files are served whole.
	Expose []string

	// On is the host to start on.
	On string
	// LocalHosts names throwaway hosts to start for this run alone.
	LocalHosts []string
	// HostCommand gives the command for each of them. It must call Serve on the
	// Default cluster with this name and owner, write its notices as lines to
	// standard error, and stop when its standard input ends.
	HostCommand func(name, owner string) *exec.Cmd

	candidate *runner.Candidate
	// advise is nil unless the run is to leave a report.
	advise Adviser
}

// Left says where a run has left its job.
type Left struct {
	Path string
	// Updated says that the job was given other code or params while it ran.
	Updated bool
}

// Run runs a job to its end as its home: wherever it is moved meanwhile, its
// output and its result come here. The job cannot be used afterwards.
//
// The error is nil, ErrPaused, the context's error, a [*host.ExitError], a
// [*host.Failure], or whatever kept the job from going on.
func (c *Cluster) Run(ctx context.Context, job *host.Job, options RunOptions) (host.Stats, error) {
	options.Checkpoint = beyondLinks(options.Checkpoint)
	unlock, err := lockCheckpoint(options.Checkpoint)
	if err != nil {
		return host.Stats{}, err
	}
	defer unlock()
	if err := options.prepare(); err != nil {
		return host.Stats{}, err
	}
	running := (*runner.Job)(job)
	if err := running.BeginUse(); err != nil {
		return host.Stats{}, err
	}
	defer running.EndUse()
	ctx, cancel := running.UntilClosed(ctx)
	defer cancel()
	run := &attached{cluster: c, options: options, job: running, left: Left{Path: options.Checkpoint}, series: newSeries()}
	if options.Update != nil {
		if err := run.updateCheckpoint(); err != nil || options.Update.DryRun {
			return host.Stats{}, err
		}
	}
	if err := c.endLeftover(ctx, options); err != nil {
		return host.Stats{}, err
	}
	if err := remote.Expose(c.network, running, options.Expose); err != nil {
		return host.Stats{}, err
	}
	run.journal, err = options.takeUp(ctx, running)
	if err != nil {
		return host.Stats{}, err
	}
	defer run.journal.close()
	if len(options.LocalHosts) > 0 && !c.network.Writable() {
		folder, err := os.MkdirTemp("", "godwit-")
		if err != nil {
			return host.Stats{}, err
		}
		defer os.RemoveAll(folder) //nolint:errcheck // It is in the system's temporary folder.
		c = Open(folder)
	}
	h := remote.New(c.network, options.Name, options.Stem)
	h.Handle = func(call *rpc.Call) error { return remote.ServeJob(run.series.current(), h.Entry.Name, call) }
	stopHosts, err := c.startLocalHosts(options, h.Entry.ID)
	if err != nil {
		return host.Stats{}, err
	}
	defer stopHosts()
	defer h.Close()
	run.home = h
	run.prepare(nil)
	defer run.close()
	if options.Name == "" {
		// A failure only makes the job unmovable, and any migrate() reports it.
		announce := time.AfterFunc(announceAfter, func() { _ = h.Open() })
		defer func() {
			if !announce.Stop() {
				_ = h.Open() // This waits for the other call, which must not write to the folder after Run has returned.
			}
		}()
	} else if err := h.Open(); errors.Is(err, membership.ErrNameTaken) {
		return host.Stats{}, err
	} else if err != nil {
		options.Notice("the job cannot be moved: " + err.Error())
	}
	result, err := run.once(ctx)
	for result.Sequel != nil && !result.Taken && err == nil {
		result, err = run.follow(ctx, result.Sequel)
	}
	err = run.conclude(ctx, result, err)
	return (*host.Job)(run.job).Stats(), err
}

// An attached run is one whose home is this process.
type attached struct {
	cluster *Cluster
	options RunOptions
	home    *remote.Home
	journal *runJournal
	left    Left
	// job is the latest of the series, and links are its own.
	series   *series
	job      *runner.Job
	links    *trail
	followed bool // It is not the first.
	// first is an update that has to wait for lost work, and onBegun is called when the first job is under way. Either may be nil.
	first   *runner.FirstUpdate
	onBegun func()
}

// prepare readies the job, which comes of an update unless sequel is nil.
func (a *attached) prepare(sequel *runner.Sequel) {
	h, options := a.home, a.options
	a.links = newTrail(h, options)
	config := runner.Config{
		ID: h.Entry.Name, Network: a.links, Successors: a.links, Elected: a.links.elected, Notice: options.Notice,
		Stdout: io.MultiWriter(options.Stdout, h.Transcript.Stdout()), Stderr: io.MultiWriter(options.Stderr, h.Transcript.Stderr()),
		Store: fileStore(options.Checkpoint), Every: options.Every, PauseAfter: options.PauseAfter,
		KeepsFailures: options.Keep != nil || options.Checkpoint != "",
		Updatable:     options.candidate == nil, // A job that was inherited does not know its params.
	}
	if options.Checkpoint != "" {
		config.Scratch = wire.NewScratch(filepath.Dir(options.Checkpoint))
	}
	if sequel != nil {
		config.Hosts = sequel.Hosts
	} else {
		config.Candidate, config.StartOn, config.FirstUpdate, config.Begun = options.candidate, options.On, a.first, a.onBegun
	}
	if keep := options.Keep; keep != nil && options.Checkpoint == "" {
		config.Rescue = &runner.Rescue{After: keep.After, Write: func(parts [][]byte) (err error) {
			a.left.Path, err = a.cluster.keep(h.Entry.Name, parts, *keep, a.left.Updated)
			return err
		}}
	}
	a.job.Prepare(config)
	a.series.change(func() { a.series.job = a.job })
}

func (a *attached) once(ctx context.Context) (runner.Result, error) {
	if a.options.Progress != nil {
		watching, stop := context.WithCancel(ctx)
		defer stop()
		go watchProgress(watching, a.job, a.options.Progress)
	}
	return a.job.Run(ctx)
}

func (a *attached) close() {
	a.series.change(func() { a.series.over = true })
	a.links.close()
	if a.followed {
		a.job.CloseWhenUnused() // Its caller knows only the first.
	}
}

// conclude tidies up after the job, and returns the run's error.
func (a *attached) conclude(ctx context.Context, result runner.Result, err error) error {
	options := a.options
	rescued := result.Paused && !result.Taken && options.Checkpoint == ""
	result.Paused = result.Paused && !rescued
	ending := remote.EndingOf(result, err)
	a.home.End(ending)
	succeeded := err == nil && result.Outcome != nil && result.Outcome.Err() == nil
	if succeeded && options.Result != nil {
		err = giveResult(a.job, options.Result)
	}
	a.journal.succeeded = succeeded && err == nil
	if a.journal.succeeded && options.Checkpoint != "" {
		_ = os.Remove(options.Checkpoint + aboutSuffix) // Only a kept state has one.
		err = os.Remove(options.Checkpoint)
		if errors.Is(err, fs.ErrNotExist) {
			err = nil
		}
	}
	if result.Outcome != nil && result.Outcome.Err() != nil {
		a.journal.noteFailure(a.left.Path, result)
	}
	if (result.Kept || rescued) && options.Left != nil {
		options.Left(a.left)
	}
	err = cmp.Or(err, errorOf(ctx, result))
	isSaved := result.Kept || rescued || result.Paused && !result.Taken
	a.leaveReport(*ending, isSaved, err)
	return err
}

func giveResult(job *runner.Job, use func(json []byte) error) (err error) {
	text, source := []byte("null"), job.Source()
	if message := job.Result(); len(message) > 0 {
		var unspellable error
		err = source.Program().ReadResult(message, source.Mode(), func(v vm.Value) { text, unspellable = sweep.JSON(v, source.Program().Code().Types) })
		err = cmp.Or(err, unspellable)
	}
	if err != nil {
		return err
	}
	return use(text)
}

func errorOf(ctx context.Context, result runner.Result) error {
	switch {
	case result.Taken:
		return ErrTaken
	case result.Paused:
		return ErrPaused
	case result.Outcome == nil:
		return ctx.Err()
	}
	return result.Outcome.Err()
}

func fileStore(path string) func() func(*wire.File) error {
	if path == "" {
		return nil
	}
	archive := wire.NewArchive(path)
	return func() func(*wire.File) error { return archive.Write }
}

// prepare checks the options and fills in their defaults.
func (o *RunOptions) prepare() error {
	o.Stdout, o.Stderr = cmp.Or(o.Stdout, io.Discard), cmp.Or(o.Stderr, io.Discard)
	if o.Notice == nil {
		o.Notice = func(string) {}
	}
	if o.Name != "" {
		if err := rpc.CheckName(membership.Job, o.Name); err != nil {
			return err
		}
	}
	if o.Checkpoint != "" {
		return disk.Prepare(o.Checkpoint)
	}
	if o.PauseAfter != nil {
		return hint.Errorf("there is nowhere to save the job").Suggest("--pause-after needs --checkpoint FILE")
	}
	return nil
}
