package server

import (
	"context"
	"slices"
	"sync"

	"github.com/godwit-vm/godwit/host/internal/custody"
	"github.com/godwit-vm/godwit/host/internal/membership"
	"github.com/godwit-vm/godwit/host/internal/replica"
	"github.com/godwit-vm/godwit/host/internal/rpc"
	"github.com/godwit-vm/godwit/internal/waiting"
)

// This file keeps hosts that stop together from taking a job's majority with them.
//
// A leader replaces a witness only after it has gone, and needs the others for that. So a host
// that stops goes on voting until every job that it is a witness of has a majority without it.

// resign is the last thing that a stopping host does.
func (s *server) resign() {
	others := slices.DeleteFunc(s.cluster.HostsFor(""), func(e membership.Entry) bool { return !e.Foreign || e.Silent })
	request := rpc.Resign{Host: s.mesh.Card.ID, Member: s.cluster.Self()}
	ctx, cancel := context.WithTimeout(context.Background(), rpc.AnswerTime)
	defer cancel()
	waiting.Each(others, func(e membership.Entry) {
		_, _ = rpc.Ask(ctx, s.mesh.Dialer, e, request, 0) // To a host that does not answer, this one has simply failed.
	})
}

func (s *server) answerResign(_ *rpc.Call, request rpc.Resign) (rpc.Done, error) {
	staying := s.stayingMembers(request.Host)
	if staying == nil {
		return rpc.Done{}, nil
	}
	proposal := replica.Resignation(request.Member, staying)
	elect := func(view replica.View) replica.View {
		view, _, _ = s.mesh.Dialer.Elect(s.serving, view, proposal) // Without a majority there is none to keep.
		return view
	}
	var electing sync.WaitGroup
	defer electing.Wait()
	for _, v := range s.host.Visits() {
		if view := v.Terms().View; view.Term != 0 {
			electing.Go(func() { elect(view) })
		}
	}
	for _, j := range s.detached.statuses() {
		if j.Role == custody.Leader && !j.Final {
			electing.Go(func() {
				view := elect(j.View)
				s.detached.step(func(m *custody.Machine) { m.Learn(j.Name, view) })
			})
		}
	}
	return rpc.Done{}, nil
}

// stayingMembers notes that a host is leaving, and lists the members that
// will still have one, with this host's first. It gives nil if this one is stopping too.
func (s *server) stayingMembers(leaver string) []string {
	hosts, members := s.cluster.HostsFor(""), []string{s.cluster.Self()}
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.reasons.stopping {
		return nil
	}
	s.resigned = slices.DeleteFunc(s.resigned, func(id string) bool {
		return !slices.ContainsFunc(hosts, func(e membership.Entry) bool { return e.ID == id })
	})
	s.resigned = append(s.resigned, leaver)
	for _, e := range hosts {
		if e.Foreign && !e.Silent && !slices.Contains(s.resigned, e.ID) {
			members = append(members, e.Member)
		}
	}
	return members
}
