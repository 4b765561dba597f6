package cluster

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/godwit-vm/godwit/host/internal/directory"
	"github.com/godwit-vm/godwit/host/internal/engine"
	"github.com/godwit-vm/godwit/host/internal/files"
	"github.com/godwit-vm/godwit/host/internal/home"
	"github.com/godwit-vm/godwit/host/internal/localfs"
	"github.com/godwit-vm/godwit/host/internal/protocol"
	"github.com/godwit-vm/godwit/host/internal/store"
	"github.com/godwit-vm/godwit/host/internal/transcript"
	"github.com/godwit-vm/godwit/wire/link"
)

// keptFor is how long a host keeps the output and files of a job that has ended.
const keptFor = 30 * 24 * time.Hour

// A lodger is a detached job, whose home is this host. The server's lock guards it.
type lodger struct {
	record store.Record
	run    *lodgerRun // Nil unless it is running now.
}

type lodgerRun struct {
	job        *home.Job
	transcript *transcript.Transcript
	pause      context.CancelFunc
	over       chan struct{}
}

// openStore locks the host's store, and returns a function that takes up what it holds.
func (s *server) openStore() (takeUp func(), err error) {
	s.lodgers = map[string]*lodger{}
	if s.options.Owner != "" {
		return func() {}, nil
	}
	var records []store.Record
	s.store, records, err = store.Open(filepath.Join(s.cluster.folder, "hosts", strings.ReplaceAll(s.options.Name, ".", "%2E")), s.tell)
	if errors.Is(err, store.ErrLocked) {
		return nil, fmt.Errorf("cannot start a host named %q: %w\nhint: choose another name, or stop the one that has it", s.options.Name, directory.ErrNameTaken)
	} else if err != nil {
		return nil, fmt.Errorf("cannot start a host named %q: %w", s.options.Name, aboutFolder(err))
	}
	for _, record := range records {
		if record.Phase == store.Ended && time.Since(record.Ending.At) > keptFor {
			_ = s.store.Remove(record.Name) // It is tried again at the next start.
		} else {
			s.lodgers[record.Name] = &lodger{record: record}
		}
	}
	return func() {
		for _, l := range s.allLodgers() {
			switch s.recordOf(l).Phase {
			case store.Running:
				s.startLodger(l)
			case store.Leaving:
				go s.seeOff(l)
			}
		}
	}, nil
}

func (s *server) tell(text string) { s.mesh.notice("%s", text) }

func (s *server) allLodgers() []*lodger {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Collect(maps.Values(s.lodgers))
}

func (s *server) recordOf(l *lodger) store.Record {
	s.mu.Lock()
	defer s.mu.Unlock()
	return l.record
}

func (s *server) runOf(l *lodger) *lodgerRun {
	s.mu.Lock()
	defer s.mu.Unlock()
	return l.run
}

// note changes a lodger's record, on disk first.
func (s *server) note(l *lodger, change func(*store.Record)) error {
	record := s.recordOf(l)
	change(&record)
	if err := s.store.Put(record); err != nil {
		return err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	l.record = record
	return nil
}

func (s *server) endLodger(l *lodger, ending *Ending) {
	name := s.recordOf(l).Name
	if err := s.note(l, func(r *store.Record) { r.Phase, r.Ending = store.Ended, ending }); err != nil {
		s.tell(fmt.Sprintf("cannot record the end of %q: %v", name, err))
		return
	}
	// After a failure the last state is the way to try again, say with more memory.
	if ending.Failure == nil && ending.Code != codeFailed {
		s.store.Folder(name).DropStates()
	}
	s.tell(fmt.Sprintf("%q ended with exit code %d", name, ending.Code))
}

func (s *server) startLodger(l *lodger) {
	if err := s.runLodger(l); err != nil {
		s.tell(fmt.Sprintf("%q cannot go on: %v", s.recordOf(l).Name, err))
		s.endLodger(l, endingOf(home.Result{}, err))
	}
}

func (s *server) loadLodger(record store.Record) (source *engine.Job, output int64, err error) {
	output, err = s.store.Folder(record.Name).Load(func(snapshot []byte) (err error) {
		source, err = (*engine.Library)(s.options.Runtime).Resume(snapshot, engine.Mode{Engine: record.Engine})
		return err
	}, s.tell)
	return source, output, err
}

// runLodger goes on with a job from its last state. What it printed after that
// is cut off, since it will be printed again.
func (s *server) runLodger(l *lodger) error {
	record := s.recordOf(l)
	folder := s.store.Folder(record.Name)
	source, output, err := s.loadLodger(record)
	if err != nil {
		return err
	}
	work, err := files.Confine(folder.Path(store.Work), true, "")
	if err != nil {
		return err
	}
	log, err := transcript.Open(folder.Path(store.Output), output)
	if err != nil {
		work.Close()
		return err
	}
	surroundings := s.surroundings(protocol.Terms{Job: record.Name, Keeper: s.mesh.card.ID})
	place := files.At(localfs.New(work))
	place.Shares, place.Run = s.shares, fmt.Sprint(record.Started.UnixNano(), "/", record.Name)
	surroundings.Files, surroundings.System = place, s.options.Offer.system(folder.Path(store.Work))
	job := home.New(source, surroundings)
	served := homeFiles{job.Surroundings().Files.Home, engine.NewDesk(job.Surroundings().Means).Serve}
	if err := served.server.Remember(folder.Path(store.Journal), source.Identity(), folder.Path(store.Output)); err != nil {
		work.Close()
		log.Close()
		return err
	}
	network := &base{cluster: s.cluster, dialer: s.mesh.dialer, entry: directory.Entry{ID: s.mesh.card.ID}, self: s.options.Name}
	network.opening.Do(func() {}) // The host is findable already.
	job.Prepare(home.Config{
		ID: record.Name, Network: network, Cores: s.cores, Memory: s.options.Offer.Memory,
		Stdout: log.Stdout(), Stderr: log.Stderr(), Notice: func(text string) { s.tell(fmt.Sprintf("%q: %s", record.Name, text)) },
		Serve: served.serve, Find: surroundings.Find, Every: record.Every, SaveOften: true, PauseAfter: engine.Never,
		Store: served.before(func() func([][]byte) error {
			size := log.Size()
			return func(parts [][]byte) error {
				if err := log.Sync(); err != nil {
					return err
				}
				return folder.Save(size, parts)
			}
		}),
	})
	ctx, pause := context.WithCancel(context.Background())
	run := &lodgerRun{job, log, pause, make(chan struct{})}
	s.mu.Lock()
	l.run = run
	s.mu.Unlock()
	s.tell(fmt.Sprintf("%q has its home here", record.Name))
	go func() {
		defer close(run.over)
		result, err := job.Run(ctx)
		served.close()
		work.Close()
		if paused := ctx.Err() != nil && result.Outcome == nil && !result.Taken && !errors.Is(err, ErrKilled); !paused {
			s.endLodger(l, endingOf(result, errors.Join(err, log.Sync())))
		}
		s.mu.Lock()
		l.run = nil
		s.mu.Unlock()
		log.End()
		log.Close()
	}()
	return nil
}

// serveLodgers answers the requests that concern detached jobs, and reports whether this was one.
func (s *server) serveLodgers(conn *link.Conn, c *channel, request protocol.Message) bool {
	s.mu.Lock()
	l := s.lodgers[request.Job]
	s.mu.Unlock()
	var record store.Record
	switch {
	case request.Kind == protocol.Jobs:
		var jobs []protocol.JobStatus
		for _, l := range s.allLodgers() {
			if r := s.recordOf(l); r.Phase == store.Running || r.Phase == store.Ended {
				jobs = append(jobs, protocol.JobStatus{Name: r.Name, Started: r.Started, Ended: r.Phase == store.Ended})
			}
		}
		c.Send(carrying(protocol.Done, jobs))
	case request.Kind == protocol.Lodge && json.Unmarshal(request.Body, &record) == nil:
		c.Send(answerTo(s.hold(c, record)))
	case request.Kind == protocol.Commit && json.Unmarshal(request.Body, &record) == nil:
		c.Send(answerTo(s.takeOver(record)))
	case request.Job == "":
		return false
	case l == nil:
		c.Send(protocol.Message{Kind: protocol.Over})
	default:
		s.serveLodger(l, conn, c, request)
	}
	return true
}

func (s *server) serveLodger(l *lodger, conn *link.Conn, c *channel, request protocol.Message) {
	run, folder := s.runOf(l), s.store.Folder(request.Job)
	switch {
	case request.Kind == protocol.Fetch:
		c.Send(answerTo((&pacer{channel: c}).sendTree(folder.Path(store.Work), ".", "")))
	case isAboutOutput(request.Kind):
		var log *transcript.Transcript
		if run != nil && run.transcript.Share() {
			log = run.transcript
		} else {
			var err error
			if log, err = transcript.Open(folder.Path(store.Output), -1); err != nil {
				c.Send(refusal(err))
				return
			}
			log.End()
		}
		defer log.Close()
		serveOutput(log, func() *Ending { return s.recordOf(l).Ending }, c, request, conn.Done())
	case run == nil:
		c.Send(protocol.Message{Kind: protocol.Over})
	default:
		serveJob(run.job, request.Job, c, request)
	}
}

// hold takes a job's folder, and returns once it is on disk and known to load.
func (s *server) hold(c *channel, record store.Record) (err error) {
	if err := checkName(directory.Job, record.Name); err != nil {
		return err
	}
	if s.store == nil || !filepath.IsLocal(record.Name) || record.Name == "." {
		return errors.New("it cannot keep that job")
	}
	record.Phase, record.Ending = store.Held, nil
	l := &lodger{record: record}
	s.mu.Lock()
	switch old := s.lodgers[record.Name]; {
	case s.draining:
		err = errDraining
	case old != nil && (old.run != nil || old.record.Phase == store.Running || old.record.Phase == store.Leaving && !old.record.Started.Equal(record.Started)):
		err = fmt.Errorf("it has a job named %q", record.Name)
	default:
		s.lodgers[record.Name] = l
	}
	s.mu.Unlock()
	if err != nil {
		return err
	}
	defer func() {
		if err != nil {
			s.forget(l)
		}
	}()
	folder := s.store.Folder(record.Name)
	if err := errors.Join(s.store.Remove(record.Name), s.store.Put(record), os.MkdirAll(folder.Path(store.Work), 0o700)); err != nil {
		return err
	}
	c.Send(protocol.Message{Kind: protocol.Done})
	first, err := c.hearPaced()
	if err != nil {
		return err
	}
	if _, err := c.receiveTree(string(folder), first); err != nil {
		return err
	}
	source, _, err := s.loadLodger(record)
	if err != nil {
		return err
	}
	defer source.Main().Close()
	if size, limit := source.Main().Progress().HeapBytes, s.options.Offer.memory(); size > limit {
		return fmt.Errorf("the task holds %d bytes, and the host allows %d", size, limit)
	}
	return nil
}

func (s *server) forget(l *lodger) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if name := l.record.Name; s.lodgers[name] == l {
		delete(s.lodgers, name)
		_ = s.store.Remove(name) // What stays is never run, and is replaced by a job of its name.
	}
}

// takeOver runs a job that is held. It may be told to again and again.
func (s *server) takeOver(record store.Record) error {
	s.handing.Lock()
	defer s.handing.Unlock()
	s.mu.Lock()
	l, stopping := s.lodgers[record.Name], s.stopping
	s.mu.Unlock()
	if l == nil || s.recordOf(l).Token != record.Token || s.recordOf(l).Phase != store.Held {
		return nil // It has been told before, and the job may be anywhere by now.
	}
	if err := s.note(l, func(r *store.Record) { r.Phase = store.Running }); err != nil {
		return err
	}
	if !stopping {
		s.startLodger(l)
	}
	return nil
}
