package server

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/godwit-vm/godwit/host/internal/custody"
	"github.com/godwit-vm/godwit/host/internal/engine"
	"github.com/godwit-vm/godwit/host/internal/files"
	"github.com/godwit-vm/godwit/host/internal/remote"
	"github.com/godwit-vm/godwit/host/internal/rpc"
	"github.com/godwit-vm/godwit/host/internal/runner"
	"github.com/godwit-vm/godwit/host/internal/store"
	"github.com/godwit-vm/godwit/internal/waiting"
)

// diskPause is how long a job waits to try again, if a full or failing disk keeps it from starting.
const diskPause = 2 * time.Second

// A detached job is the folder of a detached job on this host, and whatever is using it.
type detachedJob struct {
	folder store.Folder
	// opening is held while a run is set up, which changes the folder.
	opening sync.Mutex
	run     *detachedJobRun // Nil unless it is running now. The server's lock guards it.

	// The custodian's lock guards the rest.
	abandon    context.CancelFunc // Ends the latest turn.
	vacated    chan struct{}      // Closed when that is over.
	pause      context.CancelFunc
	replicator *replicator
}

type detachedJobRun struct {
	job        *runner.Job
	transcript *store.Transcript
	work       *files.Folder
	awaited    chan struct{} // Ends the rest between two copies.
	over       context.Context
	end        context.CancelFunc
}

func (s *server) detachedJob(name string) *detachedJob {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.detachedJobs[name] == nil {
		l := &detachedJob{folder: s.store.Folder(name), abandon: func() {}, vacated: make(chan struct{})}
		close(l.vacated)
		s.detachedJobs[name] = l
	}
	return s.detachedJobs[name]
}

func (l *detachedJob) inUse() bool { return !waiting.IsClosed(l.vacated) }

// inTurn has use write a folder, once whatever had it before has been made to stop.
// Turns are given within steps, so that they come in the machine's order.
func (s *server) inTurn(l *detachedJob, use func(context.Context)) (over <-chan struct{}) {
	l.abandon()
	ctx, cancel := context.WithCancel(s.custodian.life)
	previous, mine := l.vacated, make(chan struct{})
	l.abandon, l.vacated = cancel, mine
	s.custodian.work.Go(func() {
		defer close(mine)
		defer cancel()
		<-previous
		use(ctx)
	})
	return mine
}

func (s *server) runOf(l *detachedJob) *detachedJobRun {
	s.mu.Lock()
	defer s.mu.Unlock()
	return l.run
}

func (s *server) setRun(l *detachedJob, run *detachedJobRun) {
	s.mu.Lock()
	defer s.mu.Unlock()
	l.run = run
}

func (s *server) startDetachedJob(l *detachedJob, record store.Record) {
	running, stop := context.WithCancel(context.Background())
	l.pause = stop
	s.inTurn(l, func(turn context.Context) {
		defer stop()
		name := record.Name
		run, err := s.openDetachedJob(l, record)
		var halted func(*custody.Machine)
		switch {
		case store.MayPass(err):
			_ = s.step(func(*custody.Machine) { s.complain(name, "waits to go on: "+aboutDisk(err).Error()) })
			waiting.Pause(running, diskPause)
			halted = func(m *custody.Machine) { m.Halted(name, nil) }
		case err != nil:
			s.tell(fmt.Sprintf("%q cannot go on here: %v", name, err))
			halted = func(m *custody.Machine) { m.Broken(name, remote.EndingOf(runner.Result{}, err)) }
		default:
			defer run.transcript.Close()
			defer run.transcript.End() // Only then do its followers ask how it ended.
			s.tell(fmt.Sprintf("%q has its home here", name))
			ending := s.runDetachedJob(turn, running, name, run)
			s.setRun(l, nil)
			halted = func(m *custody.Machine) { m.Halted(name, ending) }
		}
		_ = s.step(halted) // If an end cannot be stored, the job goes on from its last save.
	})
}

// runDetachedJob returns nil unless the job has ended.
func (s *server) runDetachedJob(turn, running context.Context, name string, run *detachedJobRun) *custody.Ending {
	defer run.end()
	defer run.work.Close()
	defer run.job.Files().Close(true)
	defer context.AfterFunc(turn, run.job.Kill)()
	_ = s.step(func(*custody.Machine) {}) // Requests have been waiting for the run.
	result, err := run.job.Run(running)
	switch {
	case turn.Err() != nil:
		return nil
	case running.Err() != nil && result.Outcome == nil && !result.Taken && !errors.Is(err, runner.ErrKilled):
		if err != nil {
			s.tell(fmt.Sprintf("%q could not be saved, and will go on from its last save: %v", name, aboutDisk(errors.Unwrap(err))))
		}
		return nil
	}
	ending := remote.EndingOf(result, errors.Join(err, run.transcript.Sync(), run.job.Files().Files().Flush(true)))
	s.tell(fmt.Sprintf("%q ended with exit code %d", name, ending.Code))
	return ending
}

func (s *server) loadDetachedJob(record store.Record) (source *engine.Job, output int64, err error) {
	output, err = s.store.Folder(record.Name).Load(func(snapshot []byte) (err error) {
		source, err = s.library().Resume(snapshot, engine.Mode{Engine: record.Engine})
		return err
	}, s.tell)
	return source, output, err
}

// checkDetachedJob says why this host could not run what is in a job's folder.
func (s *server) checkDetachedJob(record store.Record) error {
	source, _, err := s.loadDetachedJob(record)
	if err != nil {
		return err
	}
	defer source.Main().Close()
	if size, limit := source.Main().Progress().HeapBytes, s.options.Offer.memory(); size > limit {
		return fmt.Errorf("the task holds %d bytes, and the host allows %d", size, limit)
	}
	return nil
}

// openDetachedJob readies a job to go on from its last state. What it printed after
// that is cut off, since it will be printed again.
func (s *server) openDetachedJob(l *detachedJob, record store.Record) (*detachedJobRun, error) {
	l.opening.Lock()
	defer l.opening.Unlock()
	folder := l.folder
	if err := folder.Settle(); err != nil {
		return nil, err
	}
	source, output, err := s.loadDetachedJob(record)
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
	run := &detachedJobRun{job: job, transcript: log, work: work, awaited: make(chan struct{}, 1)}
	job.Prepare(runner.Config{
		ID: record.Name, Network: remote.InHost(s.mesh.Dialer, s.mesh.Card.ID, s.options.Name), Cores: s.cores, Memory: s.options.Offer.Memory,
		Stdout: log.Stdout(), Stderr: log.Stderr(), Notice: func(text string) { s.tell(fmt.Sprintf("%q: %s", record.Name, text)) },
		Find: surroundings.Find, Every: record.Every, SaveOften: true, PauseAfter: engine.Never,
		Replicate: func(ctx context.Context) error { return s.commit(ctx, record.Name, run) },
		Store: func() func([][]byte) error {
			size := log.Size()
			return func(parts [][]byte) error {
				if err := log.Sync(); err != nil {
					return err
				}
				if err := folder.Save(size, parts); err != nil {
					return err
				}
				_ = s.step(func(m *custody.Machine) { m.Saved(record.Name) }) // The save stands in any case.
				return nil
			}
		},
	})
	run.over, run.end = context.WithCancel(context.Background())
	s.setRun(l, run)
	return run, nil
}
