package server

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/godwit-vm/godwit/host/internal/engine"
	"github.com/godwit-vm/godwit/host/internal/rpc"
	"github.com/godwit-vm/godwit/host/internal/runner"
	"github.com/godwit-vm/godwit/host/internal/worker"
	"github.com/godwit-vm/godwit/internal/link"
	"github.com/godwit-vm/godwit/wire"
)

// This file admits the tasks of jobs whose home is elsewhere.

const cachedPrograms = 32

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

// link lasts for as long as another host sends letters to a visit.
func (s *server) link(call *rpc.Call, request rpc.Link, reply func(rpc.Done)) error {
	v, err := s.host.Listener(request.Session)
	if err != nil {
		return err
	}
	reply(rpc.Done{})
	v.Listen(request.Session, rpc.Frames{Channel: call.Channel})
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
	if err := cmp.Or(s.checkOpen(), s.leases.check(terms.Keeper)); err != nil {
		v.Close()
		return nil, err
	}
	return v, nil
}

// program returns a verified program, asking the visitor for it if need be.
func (s *server) program(c *rpc.Channel, hash wire.Hash) (*engine.Program, error) {
	if program := s.cached(hash, nil); program != nil {
		return program, nil
	}
	c.Send(rpc.LacksProgram{})
	answer, err := rpc.Await[rpc.Program](c)
	if err != nil {
		return nil, err
	}
	file, err := wire.DecodeProgram(answer.Bulk)
	if err != nil {
		return nil, fmt.Errorf("the program is %w", err)
	}
	if file.Hash() != hash {
		return nil, errors.New("the program does not match its hash")
	}
	program, err := s.library().Load(file)
	if err != nil {
		return nil, err
	}
	return s.cached(hash, program), nil
}

// cached returns the program with a hash, or else keeps and returns fresh,
// which may be nil.
func (s *server) cached(hash wire.Hash, fresh *engine.Program) *engine.Program {
	s.mu.Lock()
	defer s.mu.Unlock()
	if i := slices.IndexFunc(s.programs, func(p *engine.Program) bool { return p.File().Hash() == hash }); i >= 0 {
		fresh = s.programs[i]
		s.programs = slices.Delete(s.programs, i, i+1)
	}
	if fresh != nil {
		s.programs = append(s.programs, fresh)
		s.programs = slices.Delete(s.programs, 0, max(0, len(s.programs)-cachedPrograms))
	}
	return fresh
}

func (s *server) equip(terms rpc.Terms) worker.VisitConfig {
	return worker.VisitConfig{
		Surroundings: s.surroundings(terms), Agent: s.mesh.Dialer.Agent, Memory: s.options.Offer.Memory,
		Log: func(task, event string) { s.tell(fmt.Sprintf("%q %s", rpc.TaskID(terms.Job, task), event)) },
	}
}

// answerVisitors lets `ps` see tasks whose home is asleep, or on another machine.
func (s *server) answerVisitors(_ *rpc.Call, query rpc.Visitors) (tasks rpc.Tasks, _ error) {
	for _, v := range s.host.Visits() {
		job, away := v.Terms().Job, v.Away() || v.Terms().Deputy != ""
		// A sweep's point is a job here, and a task to the user.
		if whole, _, _ := strings.Cut(job, "/"); cmp.Or(query.Job, whole) != whole || slices.Contains(query.Except, whole) {
			continue
		}
		for _, task := range v.Statuses() {
			task.ID, task.Host, task.State = rpc.TaskID(job, task.ID), s.options.Name, "running"
			if task.WaitingFor != "" {
				task.State = "waiting"
			}
			if away && strings.HasSuffix(task.WaitingFor, "home") {
				task.WaitingFor += ", which is out of reach"
			}
			tasks = append(tasks, task)
		}
	}
	return tasks, nil
}

// dismissIfRevoked watches a visit that has no connection left for a revocation to cut.
func (s *server) dismissIfRevoked(lost *link.Conn, v *worker.Visit) {
	for v.Away() {
		if !lost.Recheck() {
			s.host.Drop(v)
		}
		select {
		case <-v.Over():
			return
		case <-time.After(rpc.NewsEvery):
		}
	}
}
