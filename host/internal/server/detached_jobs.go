package server

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"github.com/godwit-vm/godwit/host/internal/custody"
	"github.com/godwit-vm/godwit/host/internal/engine"
	"github.com/godwit-vm/godwit/host/internal/files"
	"github.com/godwit-vm/godwit/host/internal/remote"
	"github.com/godwit-vm/godwit/host/internal/rpc"
	"github.com/godwit-vm/godwit/host/internal/runner"
	"github.com/godwit-vm/godwit/host/internal/store"
	"github.com/godwit-vm/godwit/internal/waiting"
	"github.com/godwit-vm/godwit/wire"
)

// diskPause is how long a job waits to try again, if a full or failing disk keeps it from starting.
const diskPause = 2 * time.Second

// A detachedJob is the folder of a detached job on this host, and whatever is using it.
type detachedJob struct {
	loop   *custodyLoop
	name   string
	folder store.Folder
	// opening is held while a run is set up, which changes the folder.
	opening sync.Mutex
	hosts   map[string]string           // That of the runner.Sequel which the next run is, or nil. It belongs to the turn.
	run     atomic.Pointer[detachedRun] // Nil unless it is running now.

	// The loop's lock guards the rest.
	abandon    context.CancelFunc // Ends the latest turn.
	vacated    chan struct{}      // Closed when that is over.
	pause      context.CancelFunc
	replicator *replicator
	complaint  string // The last, so that it is not repeated at every try.
}

// A detachedRun lasts from one Start order until the job halts.
type detachedRun struct {
	job        *runner.Job
	transcript *store.Transcript
	work       *files.Folder
	awaited    chan struct{} // Ends the rest between two copies.
	over       context.Context
	end        context.CancelFunc
}

func (loop *custodyLoop) job(name string) *detachedJob {
	job, known := loop.jobs.Load(name)
	if !known {
		vacated := make(chan struct{})
		close(vacated)
		job, _ = loop.jobs.LoadOrStore(name, &detachedJob{loop: loop, name: name, folder: loop.store.Folder(name), abandon: func() {}, vacated: vacated})
	}
	return job.(*detachedJob)
}

// tasks counts those that the jobs have at their home.
func (loop *custodyLoop) tasks() (count int) {
	for _, job := range loop.jobs.Range {
		if run := job.(*detachedJob).run.Load(); run != nil {
			count += run.job.TasksAtHome()
		}
	}
	return count
}

func (j *detachedJob) tell(text string) { j.loop.server.tell(fmt.Sprintf("%q %s", j.name, text)) }

// complain needs the loop's lock.
func (j *detachedJob) complain(text string) {
	if j.complaint != text {
		j.complaint = text
		j.tell(text)
	}
}

// storeRecord makes one of the machine's changes, and lets go of what that leaves unneeded.
func (j *detachedJob) storeRecord(r store.Record) error {
	if r.Role == "" {
		j.complaint = ""
		err := j.loop.store.Remove(r.Name)
		if err == nil {
			j.inTurn(func(context.Context) { j.folder.Clear() })
		}
		return err
	}
	if err := j.loop.store.Put(r); err != nil {
		return err
	}
	if c := j.replicator; c != nil && (r.Role != custody.Leader || r.View.CompareLeadership(c.view) != 0) {
		j.dismissReplicator()
	}
	// After a failure the last state is the way to try again, say with more memory.
	if r.Final && r.Ending.Failure == nil && r.Ending.Code != remote.CodeFailed {
		_ = j.folder.DropStates() // Those that stay only take room.
	}
	return nil
}

// answers reports whether the job has a run that can speak for it.
func (j *detachedJob) answers() bool {
	run := j.run.Load()
	return run != nil && !run.job.Superseded()
}

func (j *detachedJob) inUse() bool { return !waiting.IsClosed(j.vacated) }

// inTurn has use write the folder, once whatever had it before has been made to stop.
// Turns are given within steps, so that they come in the machine's order.
func (j *detachedJob) inTurn(use func(context.Context)) (over <-chan struct{}) {
	j.abandon()
	ctx, cancel := context.WithCancel(j.loop.life)
	previous, mine := j.vacated, make(chan struct{})
	j.abandon, j.vacated = cancel, mine
	j.loop.work.Go(func() {
		defer close(mine)
		defer cancel()
		<-previous
		use(ctx)
	})
	return mine
}

// start obeys a Start order. If the job's end cannot be stored, it goes on from its last save.
func (j *detachedJob) start(record store.Record) {
	running, stop := context.WithCancel(context.Background())
	j.pause = stop
	j.inTurn(func(turn context.Context) {
		defer stop()
		run, err := j.open(record)
		switch {
		case store.MayPass(err):
			j.loop.step(func(*custody.Machine) { j.complain("waits to go on: " + aboutDisk(err).Error()) })
			waiting.Pause(running, diskPause)
			j.loop.step(func(m *custody.Machine) { m.Halted(j.name, nil) })
		case err != nil:
			j.tell(fmt.Sprintf("cannot go on here: %v", err))
			j.loop.step(func(m *custody.Machine) { m.Broken(j.name, remote.EndingOf(runner.Result{}, err)) })
		default:
			defer run.transcript.Close()
			defer run.transcript.End() // Only then do its readers ask how it ended.
			j.tell("has its home here")
			ending := j.runToHalt(turn, running, run)
			j.run.Store(nil)
			j.loop.step(func(m *custody.Machine) { m.Halted(j.name, ending) })
		}
	})
}

// runToHalt returns nil unless the job has ended.
func (j *detachedJob) runToHalt(turn, running context.Context, run *detachedRun) *custody.Ending {
	defer run.end()
	defer run.work.Close()
	defer run.job.Files().Close(true)
	defer context.AfterFunc(turn, run.job.Kill)()
	j.loop.step(func(*custody.Machine) {}) // Requests have been waiting for the run.
	result, err := run.job.Run(running)
	j.hosts = nil
	if sequel := result.Sequel; sequel != nil {
		sequel.Source.Main().Close() // The next run starts from the folder, like any other.
		j.hosts = sequel.Hosts
		j.tell("has been updated")
	}
	switch {
	case turn.Err() != nil || result.Sequel != nil && !result.Taken && err == nil:
		return nil
	case running.Err() != nil && result.Outcome == nil && !result.Taken && !errors.Is(err, runner.ErrKilled):
		if err != nil {
			j.tell(fmt.Sprintf("could not be saved, and will go on from its last save: %v", aboutDisk(errors.Unwrap(err))))
		}
		return nil
	}
	ending := remote.EndingOf(result, errors.Join(err, run.transcript.Sync(), run.job.Files().Files().Flush(true)))
	if result.Kept && ending.Failure != nil {
		ending.Hint = fmt.Sprintf("`godwit pause %[1]s -o %[1]s.gws` brings that state here, and `godwit fetch %[1]s` its files", j.name)
	}
	j.tell(fmt.Sprintf("ended with exit code %d", ending.Code))
	return ending
}

func (j *detachedJob) load(record store.Record) (source *engine.Job, output int64, err error) {
	output, err = j.folder.Load(func(snapshot []byte) (err error) {
		source, err = j.loop.server.library().Resume(snapshot, engine.Mode{Engine: record.Engine})
		return err
	}, j.loop.server.tell)
	return source, output, err
}

// check says why this host could not run what is in the folder.
func (j *detachedJob) check(record store.Record) error {
	source, _, err := j.load(record)
	if err != nil {
		return err
	}
	defer source.Main().Close()
	if size, limit := source.Main().Progress().HeapBytes, j.loop.server.options.Offer.memory(); size > limit {
		return fmt.Errorf("the task holds %d bytes, and the host allows %d", size, limit)
	}
	return nil
}

// open readies the job to go on from its last state. What it printed after
// that is cut off, since it will be printed again.
func (j *detachedJob) open(record store.Record) (*detachedRun, error) {
	j.opening.Lock()
	defer j.opening.Unlock()
	s, folder := j.loop.server, j.folder
	if err := folder.Target().Settle(); err != nil {
		return nil, err
	}
	source, output, err := j.load(record)
	if err != nil {
		return nil, err
	}
	work, err := files.Confine(folder.Path(store.Work), true, "")
	if err != nil {
		return nil, err
	}
	log, err := store.OpenTranscript(folder.Path(store.Output), output)
	if err != nil {
		work.Close()
		return nil, err
	}
	surroundings := s.surroundings(rpc.Terms{Job: record.Name, Keeper: s.mesh.Card.ID})
	life := record.ID()
	place := files.At(files.NewLocal(work), false)
	place.Shares = s.shares.For(life, life, false)
	surroundings.Files, surroundings.System = place, s.options.Offer.system(folder.Path(store.Work))
	job := runner.New(source, surroundings)
	if _, err := job.TakeUp(runner.Journal{Path: folder.Path(store.Journal), KeepPrevious: true, Replicated: true, Life: life, OwnFiles: true}); err != nil {
		work.Close()
		log.Close()
		return nil, err
	}
	run := &detachedRun{job: job, transcript: log, work: work, awaited: make(chan struct{}, 1)}
	pile := new(wire.Pile)
	job.Prepare(runner.Config{
		ID: record.Name, Network: remote.InHost(s.mesh.Dialer, s.mesh.Card.ID, s.options.Name), Cores: s.cores, Memory: s.options.Offer.Memory,
		Stdout: log.Stdout(), Stderr: log.Stderr(), Notice: func(text string) { s.tell(fmt.Sprintf("%q: %s", record.Name, text)) },
		Every: record.Every, SaveOften: true, KeepsFailures: true, Updatable: true, Hosts: j.hosts,
		Replicate: func(ctx context.Context) error { return j.commit(ctx, run) },
		Scratch:   wire.NewScratch(string(folder)),
		Store: func() func(*wire.File) error {
			size := log.Size()
			return func(file *wire.File) error {
				if err := log.Sync(); err != nil {
					return err
				}
				if err := folder.Save(size, file, pile); err != nil {
					return err
				}
				j.loop.step(func(m *custody.Machine) { m.Saved(record.Name) }) // The save stands in any case.
				return nil
			}
		},
	})
	run.over, run.end = context.WithCancel(context.Background())
	j.run.Store(run)
	return run, nil
}
