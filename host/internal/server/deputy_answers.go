package server

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/godwit-vm/godwit/host/internal/remote"
	"github.com/godwit-vm/godwit/host/internal/rpc"
	"github.com/godwit-vm/godwit/host/internal/traffic"
	"github.com/godwit-vm/godwit/host/internal/worker"
)

// This file holds a host's answers to those who would keep a job that is on it.

// will returns a message with all that another process needs to keep the job.
func (d *deputy) will(kind rpc.Kind, estate *traffic.Estate) rpc.Message {
	terms := d.terms
	terms.Elapsed = d.job.Clock()
	return rpc.Message{Kind: kind, Terms: &terms, Body: remote.PackWill(d.program.File().Bytes(), estate.Encode())}
}

// serveSuccession answers the requests that change a job's keeper, and reports whether this was one.
func (s *server) serveSuccession(c *rpc.Channel, request rpc.Message) bool {
	if request.Terms == nil {
		return false
	}
	switch request.Kind {
	case rpc.Claim:
		c.Send(s.answerClaim(request))
	case rpc.Reclaim:
		s.answerReclaim(c, request)
	case rpc.Peek:
		c.Send(s.answerPeek(request))
	case rpc.Entrust:
		c.Send(remote.AnswerTo(s.answerEntrust(request)))
	case rpc.Disown:
		s.dismissVisits(func(terms rpc.Terms) bool { return terms.Session == request.Terms.Session })
		s.retireDeputies(request.Terms.Keeper, request.Offset)
		c.Send(remote.AnswerTo(nil))
	default:
		return false
	}
	return true
}

// retireDeputies ends those of a home whose origin is below the one given.
func (s *server) retireDeputies(keeper string, origin uint64) {
	for _, d := range s.deputiesThat(func(d *deputy) bool { return d.terms.Keeper == keeper && d.origin < origin }) {
		s.retire(d)
		s.tellDropped(d.terms.Job)
	}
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

func (s *server) answerClaim(request rpc.Message) rpc.Message {
	var claim traffic.Claim
	if err := json.Unmarshal(request.Body, &claim); err != nil {
		return rpc.Refuse(err)
	}
	s.mu.Lock()
	v := s.visits[claim.Session]
	s.mu.Unlock()
	// A deputy must not take a worker from a keeper that the worker can still hear.
	terms := *request.Terms
	if v == nil || terms.Deputy != "" && !claim.Handed && !within(v.Away) {
		return rpc.Refuse(errors.New("it has no tasks for that keeper"))
	}
	s.mu.Lock()
	standing, ok := v.Rehome(terms, claim)
	if ok {
		delete(s.visits, claim.Session)
		s.visits[terms.Session] = v
	}
	s.mu.Unlock()
	if ok {
		return rpc.Carrying(rpc.Done, standing)
	} else if terms.Deputy == "" {
		s.dismissVisits(func(terms rpc.Terms) bool { return terms.Session == claim.Session })
	}
	return rpc.Refuse(errors.New("it knows more of the job than that keeper does"))
}

// answerReclaim gives a job to its home, which names itself and its mirror's origin.
// A caller that names only the job becomes its new home or, with Undo, ends it.
func (s *server) answerReclaim(c *rpc.Channel, request rpc.Message) {
	asked := *request.Terms
	concerns := func(terms rpc.Terms) bool {
		return terms.Keeper == asked.Keeper || asked.Keeper == "" && terms.Job == asked.Job
	}
	var found []*deputy
	within(func() bool {
		// A mirror that a home has begun becomes a deputy only if that home stays silent.
		coming := slices.ContainsFunc(s.allVisits(), func(v *worker.Visit) bool {
			return concerns(v.Terms()) && v.Mirrors() && (asked.Keeper == "" || v.Terms().Deputy != "")
		})
		found = s.deputiesThat(func(d *deputy) bool { return concerns(d.terms) })
		return len(found) > 0 || !coming || request.DryRun
	})
	s.mu.Lock()
	disowned := s.disowned[asked.Keeper]
	s.mu.Unlock()
	switch {
	case disowned:
		c.Send(rpc.Message{Kind: rpc.Over})
	case len(found) == 0:
		c.Send(rpc.Refuse(remote.ErrNotDeserted))
	case request.DryRun:
		c.Send(remote.AnswerTo(nil))
	case asked.Keeper != "" && found[0].origin != request.Offset:
		s.retire(found[0])
		c.Send(rpc.Refuse(remote.ErrNotDeserted))
	case request.Undo:
		s.disown(found[0])
		s.retire(found[0])
		c.Send(remote.AnswerTo(nil))
	default:
		s.handBack(c, found[0], asked.Keeper == "")
	}
}

func (s *server) disown(d *deputy) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.disowned[d.terms.Keeper] = true
}

func (s *server) handBack(c *rpc.Channel, d *deputy, toAnother bool) {
	err := s.giveAway(context.Background(), d, false, func(estate *traffic.Estate) error {
		if _, err := c.Ask(d.will(rpc.Done, estate), 0); err != nil {
			return err
		}
		if s.spool.Remove(d.spoolName()); toAnother {
			s.disown(d)
		}
		s.tell(fmt.Sprintf("%q has a home again", d.terms.Job))
		return nil
	})
	c.Send(remote.AnswerTo(err))
}

func (s *server) answerEntrust(request rpc.Message) error {
	program, estate, err := remote.UnpackWill(request.Body, s.library().Load)
	if err != nil {
		return err
	}
	d := &deputy{terms: *request.Terms, program: program}
	s.mu.Lock()
	if err = errDraining; !s.draining {
		err = nil
		s.deputize(d, estate)
	}
	s.mu.Unlock()
	if err == nil {
		<-d.begun
		s.tell(fmt.Sprintf("%q is kept here until its home is back", d.terms.Job))
	}
	return err
}

func (s *server) answerPeek(request rpc.Message) rpc.Message {
	for _, d := range s.deputiesThat(func(d *deputy) bool { return d.terms.Job == request.Terms.Job }) {
		return rpc.Message{Kind: rpc.Done, Body: d.job.Unshown(request.Offset)}
	}
	return rpc.Refuse(remote.ErrNotDeserted)
}
