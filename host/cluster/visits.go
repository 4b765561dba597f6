package cluster

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/godwit-vm/godwit/host/internal/keeper"
	"github.com/godwit-vm/godwit/host/internal/protocol"
	"github.com/godwit-vm/godwit/host/internal/visit"
	"github.com/godwit-vm/godwit/wire/link"
)

const (
	// drainTime is how long a host that is stopping waits for its tasks to be taken.
	drainTime = time.Minute
	// absenceTime is how long a job's tasks run on after its connection has timed out.
	absenceTime = 7 * 24 * time.Hour
)

var errDraining = errors.New("it is draining")

// visit lasts for as long as one connection of a job's visit does.
func (s *server) visit(conn *link.Conn, c *channel, terms protocol.Terms) error {
	v, err := s.admit(c, terms)
	if err != nil {
		return err
	}
	c.Send(protocol.Message{Kind: protocol.Done})
	over := make(chan struct{})
	defer close(over)
	var died atomic.Bool
	go s.cluster.whenGone(terms.Keeper, over, func() {
		died.Store(true)
		conn.Close()
	})
	err = v.Serve(protocol.Frames{Conn: c})
	// A job with a checkpoint goes on when its command is run again, so no copy may stay.
	deserted := err != nil && died.Load() && !terms.Checkpoints && s.options.Owner == "" && v.Desert()
	if deserted {
		s.options.Notice(fmt.Sprintf("%q has lost its home, and runs on until `godwit attach` gives it another or `godwit kill` ends it", terms.Job))
	}
	switch {
	case deserted || errors.Is(err, link.ErrSilent): // A home that is silent may be asleep, and call again.
		go s.dismissIfRevoked(conn, v)
		time.AfterFunc(absenceTime, func() {
			if v.Away() {
				s.dismiss(v)
			}
		})
	case err != nil:
		s.dismiss(v)
	}
	return nil
}

func (s *server) dismiss(v *visit.Visit) {
	if v.Close() > 0 {
		s.options.Notice(fmt.Sprintf("%q was dropped: its home has gone, or has given this host up", v.Terms().Job))
	}
}

func (s *server) admit(c *channel, terms protocol.Terms) (*visit.Visit, error) {
	if terms.Resume {
		s.mu.Lock()
		defer s.mu.Unlock()
		if v := s.visits[terms.Session]; v != nil {
			return v, nil
		} else if s.bequeathed[terms.Session] {
			return nil, keeper.ErrOver
		}
		return nil, errors.New("it no longer has the job's tasks")
	}
	program, err := s.program(c, terms.Program)
	if err != nil {
		return nil, err
	}
	// A home has one site on a host, so it has given up any earlier one.
	for _, old := range s.allVisits() {
		if was := old.Terms(); was.Keeper == terms.Keeper && was.Job == terms.Job {
			s.dismiss(old)
		}
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.draining {
		return nil, errDraining
	}
	v := visit.New(visit.Config{
		Program: program, Terms: terms, Surroundings: s.surroundings(terms), Cores: s.cores, Memory: s.options.Offer.Memory,
		Log: func(task, event string) { s.options.Notice(fmt.Sprintf("%q %s", taskID(terms.Job, task), event)) },
	})
	s.visits[terms.Session] = v
	go func() {
		<-v.Over()
		s.mu.Lock()
		defer s.mu.Unlock()
		maps.DeleteFunc(s.visits, func(_ string, other *visit.Visit) bool { return other == v })
	}()
	return v, nil
}

func (s *server) allVisits() []*visit.Visit {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Collect(maps.Values(s.visits))
}

// drain has the host take no more tasks, and waits until it has none or giveUp is
// closed. It returns the visits that are left, which include those whose home is away.
func (s *server) drain(giveUp <-chan struct{}) (left []*visit.Visit) {
	s.mu.Lock()
	s.draining = true
	s.mu.Unlock()
	visits := s.allVisits()
	for _, v := range visits {
		v.Drain()
	}
	ticker := time.NewTicker(pollEvery)
	defer ticker.Stop()
	for _, v := range visits {
		for !isClosed(v.Over()) && !isClosed(giveUp) && !v.Away() {
			select {
			case <-v.Over():
			case <-ticker.C:
			}
		}
		if v.Tasks() > 0 {
			left = append(left, v)
		}
	}
	return left
}

func (s *server) drainOnRequest(conn *link.Conn, undo bool) error {
	if undo {
		s.mu.Lock()
		defer s.mu.Unlock()
		if s.draining = s.stopping; s.stopping {
			return errors.New("it is stopping")
		}
		return nil
	}
	s.options.Notice("draining")
	if left := s.drain(conn.Done()); len(left) > 0 {
		return fmt.Errorf("it takes no more tasks, but keeps those of %q until that job's home can be reached", left[0].Terms().Job)
	}
	if kept := s.evictLodgers(s.serving, false); len(kept) > 0 {
		return fmt.Errorf("it takes no more tasks, but no other host would have the detached job %q\nhint: start another host and drain again, or stop this one, which keeps the job on disk", kept[0])
	}
	return nil
}

func (s *server) stop() error {
	s.mu.Lock()
	s.draining, s.stopping = true, true
	s.mu.Unlock()
	if tasks := s.status().Tasks; tasks > 0 {
		s.options.Notice(fmt.Sprintf("stopping: handing %d task(s) over", tasks))
	}
	ctx, cancel := context.WithTimeout(context.Background(), drainTime)
	defer cancel()
	var lodgers sync.WaitGroup
	defer lodgers.Wait()
	lodgers.Go(func() {
		for _, name := range s.evictLodgers(ctx, true) {
			s.options.Notice(fmt.Sprintf("%q is kept on disk, and goes on when this host is started again", name))
		}
	})
	for _, v := range s.drain(ctx.Done()) {
		s.options.Notice(fmt.Sprintf("%q could not be handed over; if its home comes back, that goes on from the last checkpoint that it has", v.Terms().Job))
		v.Close()
	}
	return nil
}
