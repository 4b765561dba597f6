package server

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/godwit-vm/godwit/host/internal/keeper"
	"github.com/godwit-vm/godwit/host/internal/remote"
	"github.com/godwit-vm/godwit/host/internal/rpc"
	"github.com/godwit-vm/godwit/host/internal/traffic"
	"github.com/godwit-vm/godwit/host/internal/worker"
)

// This file holds a host's answers to those who would keep a job that is on it.

// will returns all that another process needs to keep the job.
func (d *deputy) will(estate *traffic.Estate) rpc.Will {
	terms := d.terms
	terms.Elapsed = d.job.Clock()
	return rpc.Will{Terms: terms, Bulk: remote.PackWill(d.program.File().Bytes(), estate.Encode())}
}

func (s *server) answerDisown(_ *rpc.Call, request rpc.Disown) (rpc.Done, error) {
	s.dismissVisits(func(terms rpc.Terms) bool { return terms.Session == request.Session })
	for _, d := range s.deputiesThat(func(d *deputy) bool { return d.terms.Keeper == request.Keeper && d.origin < request.Origin }) {
		s.retire(d)
		s.tellDropped(d.terms.Job)
	}
	return rpc.Done{}, nil
}

// within asks again and again for up to noticeTime.
func within(done func() bool) bool {
	for deadline := time.Now().Add(remote.NoticeTime); !done(); time.Sleep(rpc.PollEvery / 4) {
		if time.Now().After(deadline) {
			return false
		}
	}
	return true
}

func (s *server) answerClaim(_ *rpc.Call, request rpc.Claim) (traffic.Standing, error) {
	terms, claim := request.Terms, request.Claim
	s.mu.Lock()
	v := s.visits[claim.Session]
	s.mu.Unlock()
	// A deputy must not take a worker from a keeper that the worker can still hear.
	if v == nil || terms.Deputy != "" && !claim.Handed && !within(v.Away) {
		return traffic.Standing{}, errors.New("it has no tasks for that keeper")
	}
	s.mu.Lock()
	standing, ok := v.Rehome(terms, claim)
	if ok {
		delete(s.visits, claim.Session)
		s.visits[terms.Session] = v
	}
	s.mu.Unlock()
	if ok {
		return standing, nil
	} else if terms.Deputy == "" {
		s.dismissVisits(func(terms rpc.Terms) bool { return terms.Session == claim.Session })
	}
	return traffic.Standing{}, errors.New("it knows more of the job than that keeper does")
}

// findDeputy finds the deputy of a home or, if that is not named, of a job. With
// patience it waits for one that is about to begin.
func (s *server) findDeputy(home, job string, patience bool) (*deputy, error) {
	concerns := func(terms rpc.Terms) bool { return terms.Keeper == home || home == "" && terms.Job == job }
	var found []*deputy
	within(func() bool {
		// A mirror that a home has begun becomes a deputy only if that home stays silent.
		coming := slices.ContainsFunc(s.allVisits(), func(v *worker.Visit) bool {
			return concerns(v.Terms()) && v.Mirrors() && (home == "" || v.Terms().Deputy != "")
		})
		found = s.deputiesThat(func(d *deputy) bool { return concerns(d.terms) })
		return len(found) > 0 || !coming || !patience
	})
	s.mu.Lock()
	defer s.mu.Unlock()
	switch {
	case s.disowned[home]:
		return nil, keeper.ErrOver
	case len(found) == 0:
		return nil, remote.ErrNotDeserted
	}
	return found[0], nil
}

func (s *server) answerFindDeputy(_ *rpc.Call, request rpc.FindDeputy) (rpc.Done, error) {
	_, err := s.findDeputy(request.Keeper, "", false)
	return rpc.Done{}, err
}

func (s *server) answerDropDeputy(_ *rpc.Call, request rpc.DropDeputy) (rpc.Done, error) {
	d, err := s.findDeputy("", request.Job, true)
	if err == nil {
		s.disown(d)
		s.retire(d)
	}
	return rpc.Done{}, err
}

func (s *server) disown(d *deputy) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.disowned[d.terms.Keeper] = true
}

// answerReclaim gives a job to its home or, if the caller names only the job, to a new one.
func (s *server) answerReclaim(call *rpc.Call, request rpc.Reclaim, reply func(rpc.Will)) error {
	d, err := s.findDeputy(request.Keeper, request.Job, true)
	if err != nil {
		return err
	}
	if request.Keeper != "" && d.origin != request.Origin {
		s.retire(d)
		return remote.ErrNotDeserted
	}
	return s.giveAway(context.Background(), d, false, func(estate *traffic.Estate) error {
		reply(d.will(estate))
		if err := call.AwaitDone(); err != nil {
			return err
		}
		s.spool.Remove(d.spoolName())
		if request.Keeper == "" {
			s.disown(d)
		}
		s.tell(fmt.Sprintf("%q has a home again", d.terms.Job))
		return nil
	})
}

func (s *server) answerEntrust(_ *rpc.Call, request rpc.Entrust) (rpc.Done, error) {
	program, estate, err := remote.UnpackWill(request.Bulk, s.library().Load)
	if err != nil {
		return rpc.Done{}, err
	}
	d := &deputy{terms: request.Terms, program: program}
	s.mu.Lock()
	if s.draining {
		s.mu.Unlock()
		return rpc.Done{}, errDraining
	}
	s.deputize(d, estate)
	s.mu.Unlock()
	<-d.begun
	s.tell(fmt.Sprintf("%q is kept here until its home is back", d.terms.Job))
	return rpc.Done{}, nil
}

func (s *server) answerPeek(_ *rpc.Call, request rpc.Peek) (rpc.Peeked, error) {
	for _, d := range s.deputiesThat(func(d *deputy) bool { return d.terms.Job == request.Job }) {
		return rpc.Peeked{Bulk: d.job.Unshown(request.From)}, nil
	}
	return rpc.Peeked{}, remote.ErrNotDeserted
}
