package sweep

import (
	"slices"

	"github.com/godwit-vm/godwit/host/internal/rpc"
	"github.com/godwit-vm/godwit/host/internal/sweep/schedule"
)

// This file tells the failure of a host from that of a point.
//
// A host is suspected if a point's ending shows that it lacked something, or if it has only failed points
// while another host has had successes. The point is then tried elsewhere, which settles whose fault it was.

const (
	// A host that has finished no point is doubted after this many failures.
	doubtAfter = 3
	// mostHeld is more than a host has cores, since all that it runs may fail before it is rested.
	mostHeld = 4096
	// A point that has failed on this many hosts is at fault itself.
	mostUnfit = 3
)

// A Lack is what a point that has failed may have needed of its host.
type Lack int

// The lacks.
const (
	NoLack Lack = iota
	LacksProgram
	LacksMemory
)

// A reputation is what a host has shown in this run.
type reputation struct {
	successes, failures int
	// held are the points that it has failed before any success, until they are tried elsewhere.
	held []tries
	// cleared says that a point which it had failed has failed elsewhere too. It lasts until the next success on any host.
	cleared bool
}

func (r *roll) reputationOf(name string) *reputation {
	if r.reputations[name] == nil {
		r.reputations[name] = &reputation{}
	}
	return r.reputations[name]
}

func (r *reputation) doubted() bool {
	return r.successes == 0 && r.failures >= doubtAfter && !r.cleared
}

// outdone reports whether a host is doubted, and another that is on offer has done better.
func (r *roll) outdone(name string) bool {
	return r.reputationOf(name).doubted() && slices.ContainsFunc(r.offers, func(o schedule.Offer) bool { return r.reputationOf(o.Name).successes > 0 })
}

// awaitsVerdict reports whether a host is doubted, and one of the open hosts has yet to show whether it does better.
func (r *roll) awaitsVerdict(name string, open []schedule.Offer) bool {
	return r.reputationOf(name).doubted() && !r.outdone(name) && slices.ContainsFunc(open, func(o schedule.Offer) bool { return r.reputationOf(o.Name).failures == 0 })
}

// blamesHost decides about a failure. If it is put down to the host, that is rested, and the point must go elsewhere.
func (s *Sweep) blamesHost(host string, t *tries, e Ending) bool {
	r := &s.hosts
	r.reputationOf(host).failures++
	unfit := append(slices.Clone(t.unfit), host)
	elsewhere := slices.ContainsFunc(r.offers, func(o schedule.Offer) bool { return !slices.Contains(unfit, o.Name) })
	atHome := !elsewhere && e.Lacks == LacksProgram && s.plan.Supply == nil
	suspected := host != rpc.Home && (e.Lacks != NoLack && !r.reputationOf(host).cleared || r.outdone(host))
	if !suspected || len(unfit) == mostUnfit && !atHome || !elsewhere && !atHome {
		s.acquit(t.unfit)
		t.unfit = nil
		return false
	}
	t.unfit = unfit
	s.shun(host, Ending{How: Unfit, Problem: e.Problem})
	if atHome {
		for _, name := range unfit {
			shun := r.shunned[name]
			shun.times = max(shun.times, mostRefusals)
			r.shunned[name] = shun
		}
		s.offerHosts()
	}
	return true
}

func (s *Sweep) acquit(hosts []string) {
	for _, name := range hosts {
		s.hosts.reputationOf(name).cleared = true
		delete(s.hosts.shunned, name)
	}
	s.offerHosts()
}

// hold notes a point whose row says that it has failed.
func (s *Sweep) hold(host string, t tries) {
	if r := s.hosts.reputationOf(host); host != rpc.Home && r.successes == 0 && !r.cleared && len(r.held) < mostHeld {
		r.held = append(r.held, t)
	}
	s.retryHeld()
}

// credit notes that a host has done what a point asked of it.
func (s *Sweep) credit(host string) {
	s.hosts.trust(host)
	r := s.hosts.reputationOf(host)
	r.successes++
	r.held = nil
	for _, other := range s.hosts.reputations {
		other.cleared = false
	}
	s.retryHeld()
}

// retryHeld gives other hosts the points of each that has been outdone.
func (s *Sweep) retryHeld() {
	for name, r := range s.hosts.reputations {
		if len(r.held) == 0 || !s.hosts.outdone(name) {
			continue
		}
		s.shun(name, Ending{How: Unfit, Problem: r.held[0].problem})
		for _, t := range r.held {
			t.restart()
			t.failures, t.unfit = 0, []string{name}
			s.tries[t.Number] = t
			s.source.retract(t.Number)
			s.scheduler.Redo(t.Number, t.unfit)
		}
		r.held = nil
	}
}
