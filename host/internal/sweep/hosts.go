package sweep

import (
	"cmp"
	"context"
	"fmt"
	"runtime"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/godwit-vm/godwit/host/internal/engine"
	"github.com/godwit-vm/godwit/host/internal/rpc"
	"github.com/godwit-vm/godwit/host/internal/sched"
	"github.com/godwit-vm/godwit/host/internal/sweep/schedule"
	"github.com/godwit-vm/godwit/internal/waiting"
	"github.com/godwit-vm/godwit/wire"
)

const (
	surveyEvery = 500 * time.Millisecond
	// A host that turns points away is left alone for a second, and each time for twice as long.
	longestShun = time.Minute
	// After that many times in a row, it no longer keeps the points from running at home.
	mostRefusals = 3
)

// A roll is what is known of the hosts.
type roll struct {
	offers  []schedule.Offer
	whyNone string
	leases  map[string]*lease // Of all that have been seen.
	tending sync.WaitGroup
	// recalled are the times of earlier runs, for a sweep that reserves.
	recalled timings
	// offered says that a host has been on offer at some time.
	offered     bool
	shunned     map[string]shunning
	reputations map[string]*reputation
	surveyed    bool
	none        bool // There were none when the scheduler was last told.
}

func newRoll() roll {
	return roll{leases: map[string]*lease{}, shunned: map[string]shunning{}, reputations: map[string]*reputation{}}
}

type shunning struct {
	until time.Time
	times int
}

func (r *roll) offer(name string) schedule.Offer {
	if l := r.leases[name]; l != nil {
		return l.quote
	}
	return schedule.Offer{Name: name}
}

func (r *roll) trust(name string) {
	if shun, ok := r.shunned[name]; ok && time.Now().After(shun.until) {
		delete(r.shunned, name)
	}
}

// survey returns the hosts that would take points now. If there are none, it says why.
func (s *Sweep) survey(ctx context.Context) (offers []schedule.Offer, whyNone string) {
	if s.home.Open() != nil {
		return nil, ""
	}
	hosts := s.home.Survey(ctx)
	s.takeLeases(hosts)
	return s.plan.suitable(hosts)
}

// suitable returns the hosts that would take the points, at their listed prices. If there are none, it says why.
func (p *Plan) suitable(hosts []rpc.HostStatus) (offers []schedule.Offer, whyNone string) {
	needs := wire.UsesExec
	if program := p.Program; program != nil {
		needs = (*engine.Program)(program).Uses() & sched.Permits
	}
	for _, status := range hosts {
		switch {
		case status.State != rpc.HostReady:
			whyNone = cmp.Or(whyNone, fmt.Sprintf("no host is ready (%q is %s)", status.Name, status.State))
		case needs&^sched.PermitsNamed(status.Allow) != 0:
			whyNone = "no host that is ready was started with --allow " + strings.Join(sched.PermitNames(needs), ",")
		case status.Cores > 0:
			offers = append(offers, listedOffer(status))
		}
	}
	if len(offers) > 0 {
		whyNone = ""
	}
	return offers, whyNone
}

// watchHosts also ticks, since a survey may wait long for a host that is silent.
func (s *Sweep) watchHosts(ctx context.Context) {
	go func() {
		for ctx.Err() == nil {
			offers, whyNone := s.survey(ctx)
			s.do(func() {
				s.hosts.offers, s.hosts.whyNone = offers, whyNone
				s.offerHosts()
			})
			waiting.Pause(ctx, surveyEvery)
		}
	}()
	for waiting.Pause(ctx, slack) {
		s.do(s.lookAhead)
	}
	<-s.done // No lease is taken after that.
	s.hosts.tending.Wait()
}

func (s *Sweep) offerHosts() {
	r, now := &s.hosts, time.Now()
	if s.stopping != nil {
		return
	}
	r.surveyed = true
	none := true
	for i, offer := range r.offers {
		r.offers[i], r.offered = r.offer(offer.Name), true
		none = none && r.shunned[offer.Name].times >= mostRefusals
	}
	open := slices.DeleteFunc(slices.Clone(r.offers), func(o schedule.Offer) bool { return now.Before(r.shunned[o.Name].until) })
	open = slices.DeleteFunc(slices.Clone(open), func(o schedule.Offer) bool { return r.awaitsVerdict(o.Name, open) })
	why, atHome := r.whyNone, s.plan.Supply == nil // This machine takes the points, unless hosts will be brought.
	if why == "" && r.offered {
		why = "no host is left that takes points"
	}
	switch {
	case !none && r.none && atHome:
		s.notices.Put("there are hosts now, so new points go to them")
	case none && !r.none && atHome && why != "":
		s.notices.Put(why + "; running on this machine's cores")
	case none && !r.none && !atHome:
		s.notices.Put("waiting for a host")
	}
	r.none = none
	if none && atHome {
		open = append(open, schedule.Offer{Name: rpc.Home, Cores: runtime.GOMAXPROCS(0)})
	}
	s.scheduler.SetHosts(open)
	if !none { // From here on, the scheduler's own measures are better.
		r.recalled.recall(s.scheduler, open)
		r.recalled = timings{}
	}
}

// shun keeps points from a host that has turned one away.
func (s *Sweep) shun(name string, e Ending) {
	shun, now := s.hosts.shunned[name], time.Now()
	if name == rpc.Home && s.plan.Supply == nil {
		s.stop(fmt.Errorf("cannot run points on this machine: %s", e.Problem))
		return
	} else if now.Before(shun.until) {
		return
	}
	switch {
	case e.How != Unfit && s.justLapsed(name):
		s.notices.Put(fmt.Sprintf("host %q has stopped its points to keep to the budget, since the sweep did not renew its lease in time", name))
	case e.How == Evicted && s.plan.movable():
		s.notices.Put(fmt.Sprintf("host %q %s; its points go on elsewhere", name, e.Problem))
	case e.How == Unfit:
		if shun.times == 0 {
			s.notices.Put(fmt.Sprintf("host %q is rested, and the points that it has failed are tried elsewhere: %.500s", name, e.Problem))
		}
	case e.How != Refused:
		s.notices.Put(fmt.Sprintf("host %q %s; its points start again elsewhere", name, e.Problem))
	case shun.times == 0:
		s.notices.Put(fmt.Sprintf("host %q takes no points for now: %s", name, e.Problem))
	}
	s.hosts.shunned[name] = shunning{now.Add(min(longestShun, time.Second<<min(shun.times, 8))), shun.times + 1}
	s.offerHosts()
}
