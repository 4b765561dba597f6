package server

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/godwit-vm/godwit/host/internal/remote"
	"github.com/godwit-vm/godwit/host/internal/rpc"
	"github.com/godwit-vm/godwit/host/internal/runner"
	"github.com/godwit-vm/godwit/host/internal/worker"
	"github.com/godwit-vm/godwit/internal/hint"
	"github.com/godwit-vm/godwit/internal/link"
	"github.com/godwit-vm/godwit/internal/waiting"
)

const (
	// drainTime is how long a host that is stopping waits for its tasks to be taken.
	drainTime = time.Minute
	// claimTime is how long they run on after their keeper has died, for a deputy to claim them.
	claimTime = 30 * time.Second
)

var errDraining = errors.New("it is draining")

// visit lasts for as long as one connection of a job's visit does.
func (s *server) visit(call *rpc.Call, request rpc.Visit, reply func(rpc.Visited)) error {
	conn, c, terms := call.Conn, call.Channel, request.Terms
	if terms.Resume && s.serveSpooled(c, terms.Session, reply) {
		return nil
	}
	v, err := s.admit(c, terms)
	if errors.Is(err, runner.ErrSucceeded) {
		reply(rpc.Visited{Succeeded: true})
		return nil
	} else if err != nil {
		return err
	}
	reply(rpc.Visited{Acts: s.letsAct(v.Program())})
	over := make(chan struct{})
	defer close(over)
	var died atomic.Bool
	go s.cluster.WhenGone(cmp.Or(terms.Deputy, terms.Keeper), over, func() {
		died.Store(true)
		conn.Close()
	})
	err = v.Serve(terms.Session, s.mesh.Dialer.Tap(c, terms.Keeper), conn.Recheck)
	switch {
	case err == nil:
	case errors.Is(err, link.ErrSilent) && !died.Load(): // A home that is silent may be asleep, and call again.
		go s.dismissIfRevoked(conn, v)
		go s.dismissIfReplaced(v)
		s.dismissUnlessClaimed(v, terms, remote.AbsenceTime)
	// A job with a checkpoint goes on when its command is run again, so no copy may stay.
	case (terms.Deputy != "" || died.Load() && !terms.Checkpoints && s.options.Owner == "") && v.Desert():
		patience := claimTime
		if v.Mirrors() || v.Promoted() { // It may have to wait for a majority.
			patience = remote.AbsenceTime
		}
		s.dismissUnlessClaimed(v, terms, patience)
	default:
		s.dismiss(v)
	}
	return nil
}

func (s *server) dismissUnlessClaimed(v *worker.Visit, terms rpc.Terms, patience time.Duration) {
	go func() {
		select {
		case <-v.Over():
		case <-time.After(patience):
			if v.Away() && v.Terms().Session == terms.Session {
				s.dismiss(v)
			}
		}
	}()
}

// dismissIfReplaced watches a visit whose keeper is away for signs that the job has gone on without it.
func (s *server) dismissIfReplaced(v *worker.Visit) {
	session := v.Terms().Session
	for waiting.Pause(s.serving, claimTime) && v.Away() && !v.Closed() {
		terms := v.Terms()
		if terms.Session != session || terms.View.Term == 0 {
			return
		}
		s.consult(v)
	}
}

func (s *server) dismiss(v *worker.Visit) {
	if v.Close() > 0 {
		s.tellDropped(v.Terms().Job)
	}
}

func (s *server) dismissVisits(suit func(rpc.Terms) bool) {
	for _, v := range s.allVisits() {
		if suit(v.Terms()) {
			s.dismiss(v)
		}
	}
}

func (s *server) tellDropped(job string) {
	s.tell(fmt.Sprintf("%q was dropped: its home has gone, or has given this host up", job))
}

// readmit finds the worker that a keeper asks for again.
func (s *server) readmit(terms rpc.Terms) (*worker.Visit, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if v := s.visits[terms.Session]; v != nil && !v.Promoted() {
		return v, nil
	}
	for _, v := range s.visits {
		if now := v.Terms(); now.Keeper == terms.Keeper && (now.Deputy != "" || v.Promoted()) {
			return nil, runner.ErrSucceeded
		}
	}
	if slices.ContainsFunc(s.deputies, func(d *deputy) bool { return d.terms.Keeper == terms.Keeper }) {
		return nil, runner.ErrSucceeded
	}
	return nil, errors.New("it no longer has the job's tasks")
}

func (s *server) admit(c *rpc.Channel, terms rpc.Terms) (*worker.Visit, error) {
	if terms.Resume {
		return s.readmit(terms)
	}
	program, err := s.program(c, terms.Program)
	if err != nil {
		return nil, err
	}
	// A keeper has one worker on a host, so it has given up any earlier one. A deputy ends none of its home's.
	s.dismissVisits(func(was rpc.Terms) bool {
		return was.Keeper == terms.Keeper && was.Job == terms.Job && (terms.Deputy == "" || terms.Deputy == was.Deputy)
	})
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.drained && !s.stopping {
		return nil, hint.Errorf("%w", errDraining).Suggest("`godwit drain %s --undo` has it take tasks again", s.options.Name)
	} else if s.draining {
		_, err := s.whyClosed()
		return nil, err
	}
	v := worker.NewVisit(worker.VisitConfig{
		Program: program, Terms: terms, Surroundings: s.surroundings(terms), Cores: s.cores, Agent: s.mesh.Dialer.Agent, Memory: s.options.Offer.Memory,
		Deserted: s.promote, Admitted: s.consult,
		Log: func(task, event string) { s.tell(fmt.Sprintf("%q %s", rpc.TaskID(terms.Job, task), event)) },
	})
	s.visits[terms.Session] = v
	go func() {
		<-v.Over()
		s.mu.Lock()
		defer s.mu.Unlock()
		maps.DeleteFunc(s.visits, func(_ string, other *worker.Visit) bool { return other == v })
	}()
	return v, nil
}

func (s *server) allVisits() []*worker.Visit {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Collect(maps.Values(s.visits))
}

// drain has the host take no more tasks, and waits until it has none or giveUp is
// closed. It does not wait for those whose home is away. It returns the visits that there were.
func (s *server) drain(giveUp <-chan struct{}) []*worker.Visit {
	s.change(func() { s.drained = true })
	visits := s.allVisits()
	for _, v := range visits {
		v.Drain()
	}
	ticker := time.NewTicker(rpc.PollEvery)
	defer ticker.Stop()
	for _, v := range visits {
		for !waiting.IsClosed(v.Over()) && !waiting.IsClosed(giveUp) && !v.Away() && v.Terms().Deputy != s.mesh.Card.ID {
			select {
			case <-v.Over():
			case <-ticker.C:
			}
		}
		if v.Away() {
			s.promote(v)
		}
	}
	return visits
}

func (s *server) answerDrain(call *rpc.Call, request rpc.Drain) (rpc.Done, error) {
	if request.Undo {
		return rpc.Done{}, s.undrain()
	}
	return rpc.Done{}, s.drainOnRequest(call.Conn)
}

func (s *server) undrain() error {
	stopping := false
	s.change(func() { s.drained, stopping = false, s.stopping })
	if stopping {
		return errors.New("it is stopping")
	}
	return nil
}

func (s *server) drainOnRequest(conn *link.Conn) error {
	s.tell("draining")
	visits := s.drain(conn.Done())
	ctx, cancel := context.WithTimeout(s.serving, drainTime)
	defer cancel()
	kept := s.relieveDeputies(ctx, false)
	for _, v := range visits {
		if v.Tasks() > 0 {
			kept = append(kept, v.Terms().Job)
		}
	}
	if len(kept) > 0 {
		return fmt.Errorf("it takes no more tasks, but keeps those of %q until that job's home can be reached", kept[0])
	}
	if kept := s.evictDetachedJobs(s.serving); len(kept) > 0 {
		return hint.Errorf("it takes no more tasks, but no other host would have the detached job %q", kept[0]).
			Suggest("start another host and drain again, or stop this one, which keeps the job on disk")
	}
	return nil
}

func (s *server) stop() error {
	s.change(func() { s.stopping = true })
	if tasks := s.status().Tasks; tasks > 0 {
		s.tell(fmt.Sprintf("stopping: handing %d task(s) over", tasks))
	}
	ctx, cancel := context.WithTimeout(context.Background(), drainTime)
	defer cancel()
	var detachedJobs sync.WaitGroup
	defer detachedJobs.Wait()
	detachedJobs.Go(func() {
		for _, name := range s.evictDetachedJobs(ctx) {
			s.tell(fmt.Sprintf("%q is kept on disk, and goes on when this host is started again", name))
		}
	})
	visits := s.drain(ctx.Done())
	saving, stop := context.WithTimeout(context.Background(), drainTime)
	defer stop()
	s.relieveDeputies(saving, true)
	for _, v := range visits {
		if !v.Closed() {
			s.spoolVisit(saving, v)
		}
	}
	return nil
}
