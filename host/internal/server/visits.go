package server

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"github.com/godwit-vm/godwit/host/internal/rpc"
	"github.com/godwit-vm/godwit/host/internal/runner"
	"github.com/godwit-vm/godwit/host/internal/worker"
	"github.com/godwit-vm/godwit/internal/hint"
	"github.com/godwit-vm/godwit/internal/link"
	"github.com/godwit-vm/godwit/internal/waiting"
)

// drainTime is how long a host that is stopping waits for its tasks to be taken.
const drainTime = time.Minute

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
	case s.options.Owner != "" && died.Load(): // A throwaway host ends with its run.
		s.host.Drop(v)
	default:
		s.host.HungUp(v, died.Load())
	}
	return nil
}

func (s *server) admit(c *rpc.Channel, terms rpc.Terms) (*worker.Visit, error) {
	if terms.Resume {
		return s.host.Readmit(terms)
	}
	program, err := s.program(c, terms.Program)
	if err == nil {
		err = s.checkOpen()
	}
	if err != nil {
		return nil, err
	}
	v := s.host.Admit(terms, program)
	// A drain that has begun meanwhile may have missed it.
	if err := s.checkOpen(); err != nil {
		v.Close()
		return nil, err
	}
	return v, nil
}

// checkOpen says why the host takes no work.
func (s *server) checkOpen() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.drained && !s.stopping {
		return hint.Errorf("%w", errDraining).Suggest("`godwit drain %s --undo` has it take tasks again", s.options.Name)
	} else if s.draining {
		_, err := s.whyClosed()
		return err
	}
	return nil
}

func (s *server) equip(terms rpc.Terms) worker.VisitConfig {
	return worker.VisitConfig{
		Surroundings: s.surroundings(terms), Agent: s.mesh.Dialer.Agent, Memory: s.options.Offer.Memory,
		Log: func(task, event string) { s.tell(fmt.Sprintf("%q %s", rpc.TaskID(terms.Job, task), event)) },
	}
}

// drain has the host take no more tasks, and waits until it has none or giveUp is
// closed. It does not wait for those whose home is away. It returns the visits that there were.
func (s *server) drain(giveUp <-chan struct{}) []*worker.Visit {
	s.change(func() { s.drained = true })
	visits := s.host.Visits()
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
		s.host.Promote(v)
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
