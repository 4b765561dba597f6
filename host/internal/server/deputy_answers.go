package server

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/godwit-vm/godwit/host/internal/remote"
	"github.com/godwit-vm/godwit/host/internal/replica"
	"github.com/godwit-vm/godwit/host/internal/rpc"
	"github.com/godwit-vm/godwit/host/internal/runner"
	"github.com/godwit-vm/godwit/host/internal/traffic"
	"github.com/godwit-vm/godwit/host/internal/worker"
	"github.com/godwit-vm/godwit/internal/hint"
	"github.com/godwit-vm/godwit/internal/waiting"
)

// This file holds a host's answers to those who would keep a job that is on it.

// will returns all that another process needs to keep the job.
func (d *deputy) will(estate *traffic.Handover) rpc.Will {
	return rpc.Will{Terms: d.presentTerms(), Bulk: remote.PackWill(d.program.File().Bytes(), estate.Encode())}
}

func (s *server) answerDismiss(_ *rpc.Call, request rpc.Dismiss) (rpc.Done, error) {
	s.dismissVisits(func(terms rpc.Terms) bool { return terms.Session == request.Session })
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
	defer s.mu.Unlock()
	v := s.visits[claim.Session]
	if v == nil || terms.View.Compare(v.Terms().View) <= 0 {
		return traffic.Standing{}, errors.New("it has no tasks for that keeper")
	}
	standing, ok := v.Rehome(terms, claim)
	if !ok {
		v.Close()
		return standing, errors.New("it knows more of the job than that keeper does")
	}
	delete(s.visits, claim.Session)
	s.visits[terms.Session] = v
	return standing, nil
}

// findDeputy finds the deputy of a home or, if that is not named, of a job. It waits for one that is about to begin.
func (s *server) findDeputy(home, job string) (*deputy, error) {
	concerns := func(terms rpc.Terms) bool { return terms.Keeper == home || home == "" && terms.Job == job }
	var found []*deputy
	var mirrors []*worker.Visit
	within(func() bool {
		// A mirror that a home has begun becomes a deputy only if that home stays silent.
		mirrors = slices.DeleteFunc(s.allVisits(), func(v *worker.Visit) bool {
			return !concerns(v.Terms()) || !v.Mirrors() || home != "" && v.Terms().Deputy == ""
		})
		found = s.deputiesThat(func(d *deputy) bool { return concerns(d.terms) })
		return len(found) > 0 || len(mirrors) == 0
	})
	if len(found) > 0 {
		return found[len(found)-1], nil
	}
	for _, v := range mirrors {
		if _, _, err := s.mesh.Dialer.Elect(s.serving, v.Terms().View, nil); err != nil && v.Away() {
			return nil, hint.Errorf("host %q has the job, but %w", s.options.Name, err).Suggest("%s", runner.TakeOverHint(job))
		}
	}
	return nil, remote.ErrNotDeserted
}

func (s *server) answerDropDeputy(_ *rpc.Call, request rpc.DropDeputy) (rpc.Done, error) {
	d, err := s.findDeputy("", request.Job)
	if err != nil {
		return rpc.Done{}, err
	}
	d.awaitLead()
	if err := d.job.Seal(""); err != nil {
		return rpc.Done{}, hint.Errorf("cannot end the job for good, since %w", err).Suggest("%s", runner.TakeOverHint(request.Job))
	}
	s.retire(d)
	return rpc.Done{}, nil
}

func (s *server) answerForceDeputy(_ *rpc.Call, request rpc.ForceDeputy) (rpc.Done, error) {
	for _, d := range s.deputiesThat(func(d *deputy) bool { return d.terms.Job == request.Job }) {
		return rpc.Done{}, d.job.TakeOver()
	}
	for _, v := range s.allVisits() {
		if terms := v.Terms(); terms.Job == request.Job && v.Mirrors() && v.Away() {
			v.Overrule(s.mesh.Dialer.Force(s.serving, terms.View))
			_, err := s.findDeputy("", request.Job)
			return rpc.Done{}, err
		}
	}
	return rpc.Done{}, remote.ErrNotDeserted
}

// answerReclaim gives a job to its home or, if the caller names only the job, to a new one.
func (s *server) answerReclaim(call *rpc.Call, request rpc.Reclaim, reply func(rpc.Will)) error {
	d, err := s.findDeputy(request.Keeper, request.Job)
	if err != nil {
		return err
	}
	return s.giveAway(context.Background(), d, false, func(estate *traffic.Handover) error {
		reply(d.will(estate))
		if err := call.AwaitDone(); err != nil {
			return err
		}
		s.spool.Remove(d.spoolName())
		s.tell(fmt.Sprintf("%q has a home again", d.terms.Job))
		return nil
	})
}

func (s *server) answerEntrust(_ *rpc.Call, request rpc.Entrust) (rpc.Done, error) {
	program, estate, err := remote.UnpackWill(request.Bulk, s.library().Load)
	if err != nil {
		return rpc.Done{}, err
	}
	d := &deputy{name: traffic.NameInViews(s.options.Name, rand.Text()), terms: request.Terms, program: program}
	s.mu.Lock()
	if s.draining {
		s.mu.Unlock()
		return rpc.Done{}, errDraining
	}
	s.deputize(d, estate)
	s.mu.Unlock()
	if !d.awaitLead() {
		return rpc.Done{}, replica.ErrNoMajority
	}
	s.tell(fmt.Sprintf("%q is kept here until its home is back", d.terms.Job))
	return rpc.Done{}, nil
}

func (s *server) answerPeek(_ *rpc.Call, request rpc.Peek) (rpc.Peeked, error) {
	for _, d := range s.deputiesThat(func(d *deputy) bool { return d.terms.Job == request.Job }) {
		if !waiting.IsClosed(d.begun) {
			continue
		}
		unshown := d.job.Unshown(request.From)
		unshown.Over = unshown.Over && d.seal()
		return rpc.Peeked{Bulk: unshown.Encode()}, nil
	}
	return rpc.Peeked{}, remote.ErrNotDeserted
}

// seal reports whether the job's end is final, and so may be told.
func (d *deputy) seal() bool {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.sealed = d.sealed || d.job.Seal(d.name) == nil
	return d.sealed
}
