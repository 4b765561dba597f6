package server

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/godwit-vm/godwit/host/internal/rpc"
	"github.com/godwit-vm/godwit/host/internal/worker"
	"github.com/godwit-vm/godwit/internal/hint"
	"github.com/godwit-vm/godwit/internal/waiting"
)

// This file closes a host to new work, and sends away what it has.

const (
	// drainTime is how long a host that is stopping waits for its tasks to be taken.
	drainTime = time.Minute
	// idlePoll is short, so that a stream of brief tasks is not mistaken for none.
	idlePoll = 100 * time.Millisecond
	// hostOccupied is the state of a host whose machine's own users are at work.
	hostOccupied = "occupied"
)

var errDraining = errors.New("it is draining")

// closedReasons are those for which a host takes no work. They come and go apart.
type closedReasons struct{ drained, stopping, occupied bool }

func (c closedReasons) any() bool { return c != closedReasons{} }

func (c closedReasons) state() string {
	switch {
	case c.drained || c.stopping:
		return rpc.HostDraining
	case c.occupied:
		return hostOccupied
	}
	return rpc.HostReady
}

func (s *server) whyClosed() closedReasons {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.reasons
}

func (s *server) changeReasons(change func(*closedReasons)) {
	s.mu.Lock()
	defer s.mu.Unlock()
	change(&s.reasons)
	s.mesh.Dialer.Agent.SetClosed(s.reasons.any())
}

// checkOpen says why the host takes no work.
func (s *server) checkOpen() error {
	switch c := s.whyClosed(); {
	case c.stopping:
		return errDraining
	case c.drained:
		return hint.Errorf("%w", errDraining).Suggest("`godwit drain %s --undo` has it take tasks again", s.options.Name)
	case c.occupied:
		return errors.New("its owner is using it")
	}
	return nil
}

// drainVisits has the host take no more tasks, and waits until it has none or giveUp is
// closed. It does not wait for those whose home is away. It returns the visits that there were.
func (s *server) drainVisits(giveUp <-chan struct{}) []*worker.Visit {
	s.changeReasons(func(c *closedReasons) { c.drained = true })
	visits := s.host.Visits()
	for _, v := range visits {
		v.Drain()
	}
	for _, v := range visits {
		for !waiting.IsClosed(v.Over()) && !waiting.IsClosed(giveUp) && !v.Away() && v.Terms().Deputy != s.mesh.Card.ID {
			select {
			case <-v.Over():
			case <-time.After(rpc.PollEvery):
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
	return rpc.Done{}, s.drain(call.Conn.Done())
}

func (s *server) undrain() error {
	s.changeReasons(func(c *closedReasons) { c.drained = false })
	if s.whyClosed().stopping {
		return errors.New("it is stopping")
	}
	return nil
}

// drain says what the host has had to keep.
func (s *server) drain(giveUp <-chan struct{}) error {
	s.tell("draining")
	visits := s.drainVisits(giveUp)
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
	if kept := s.detached.evict(s.serving); len(kept) > 0 {
		return hint.Errorf("it takes no more tasks, but no other host would have the detached job %q", kept[0]).
			Suggest("start another host and drain again, or stop this one, which keeps the job on disk")
	}
	return nil
}

// stop hands over what it can, and keeps the rest on disk.
func (s *server) stop() {
	s.changeReasons(func(c *closedReasons) { c.stopping = true })
	if tasks := s.status().Tasks; tasks > 0 {
		s.tell(fmt.Sprintf("stopping: handing %d task(s) over", tasks))
	}
	ctx, cancel := context.WithTimeout(context.Background(), drainTime)
	defer cancel()
	var detachedJobs sync.WaitGroup
	defer detachedJobs.Wait()
	detachedJobs.Go(func() {
		for _, name := range s.detached.evict(ctx) {
			s.tell(fmt.Sprintf("%q is kept on disk, and goes on when this host is started again", name))
		}
	})
	visits := s.drainVisits(ctx.Done())
	saving, stop := context.WithTimeout(context.Background(), drainTime)
	defer stop()
	s.relieveDeputies(saving, true)
	for _, v := range visits {
		if !v.Closed() {
			s.spoolVisit(saving, v)
		}
	}
}

// leaveWhenIdle calls leave once the host has had no work for options.LeaveAfter.
func (s *server) leaveWhenIdle(ctx context.Context, leave func()) {
	worked := time.Now()
	for s.options.LeaveAfter > 0 && waiting.Pause(ctx, idlePoll) {
		if status := s.status(); status.Tasks > 0 || status.Busy > 0 {
			worked = time.Now()
		} else if time.Since(worked) >= s.options.LeaveAfter {
			s.tell(fmt.Sprintf("leaving: no work for %s", s.options.LeaveAfter))
			leave()
		}
	}
}
