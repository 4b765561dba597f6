package sweep

import (
	"context"
	"errors"
	"fmt"
	"math"
	"time"

	"github.com/godwit-vm/godwit/host/internal/membership"
	"github.com/godwit-vm/godwit/host/internal/rpc"
	"github.com/godwit-vm/godwit/host/internal/sweep/schedule"
	"github.com/godwit-vm/godwit/internal/hint"
	"github.com/godwit-vm/godwit/internal/waiting"
)

// This file keeps a lease with each host. It says how long the points may run there without
// word from the sweep, carries any reservation, and is answered by the host's quote.

const (
	// longestLease, in seconds, bounds what a host that is cut off can cost.
	longestLease = 30
	// A lease is renewed at once if it is off by more than leaseDrift seconds, and is too long or has under shortLease left.
	leaseDrift = 0.02
	shortLease = 2
	// releaseTime is how long a sweep that ends waits for hosts to hear of it.
	releaseTime = time.Second
)

// A lease has a goroutine of its own, so that a host which is silent delays no other's.
// Its times are on the scheduler's clock, and its fields need the sweep's lock.
//
// Invariant: the host stops the points by until, but for the time that a request takes to reach it.
type lease struct {
	name  string
	quote schedule.Offer
	until float64
	// sent is the end in the latest request, which the host may not have yet.
	sent float64
	// urgent, unless it is nil, is closed once a request that is yet to be made has been answered or has failed.
	urgent chan struct{}
	// underWay is the same for the request that has been made.
	underWay chan struct{}
	wake     chan struct{}
	// listed says that the host was in the latest survey, and tended that the goroutine runs.
	listed, tended bool
	silent         bool
	refused        bool
	// holding says that the host has been told of cores in use or wanted.
	holding bool
	// agreed is the start of the latest request that was answered.
	agreed float64
	// lapsed is the last time at which the lease was found to have lapsed, or 0.
	lapsed float64
}

func (s *Sweep) clock() float64 { return time.Since(s.began).Seconds() }

// takeLeases has one kept with each host, and returns once all have been asked for a quote. The
// scheduler must hear of them together, or it would begin on whichever had answered first.
func (s *Sweep) takeLeases(hosts []rpc.HostStatus) {
	var first []chan struct{}
	s.do(func() {
		for _, l := range s.hosts.leases {
			l.listed = false
		}
		for _, status := range hosts {
			l := s.hosts.leases[status.Name]
			if l == nil && status.State == rpc.Unreachable {
				continue
			} else if l == nil {
				l = &lease{name: status.Name, quote: listedOffer(status), wake: make(chan struct{}, 1)}
				s.hosts.leases[l.name] = l
			}
			l.listed = true
			if l.refused && status.State != rpc.Unreachable {
				l.quote = listedOffer(status)
			}
			if !l.tended {
				l.tended = true
				quoted := make(chan struct{})
				first = append(first, quoted)
				s.hosts.tending.Go(func() { s.tend(l, quoted) })
			}
		}
	})
	for _, quoted := range first {
		<-quoted
	}
}

// tend lasts until the host has gone or the sweep has ended. One that is only stopping still has points to save.
func (s *Sweep) tend(l *lease, quoted chan<- struct{}) {
	ctx, cancel := context.WithCancel(context.Background())
	defer cancel()
	go func() {
		select {
		case <-s.done:
			cancel()
		case <-ctx.Done():
		}
	}()
	goOn := s.renew(ctx, l)
	close(quoted)
	for goOn {
		select {
		case <-ctx.Done():
			s.release(l)
			return
		case <-l.wake:
		case <-time.After(surveyEvery):
		}
		goOn = s.renew(ctx, l)
	}
}

func (s *Sweep) renew(ctx context.Context, l *lease) (goOn bool) {
	request, began, goOn := s.beginRenewal(l)
	if !goOn {
		return false
	}
	var offer schedule.Offer
	host, err := s.home.FindHost(l.name)
	if err == nil {
		offer, err = askQuote(ctx, s.home.Dialer(), host, request)
	}
	s.do(func() { s.endRenewal(l, host, offer, began, err) })
	s.mu.Lock()
	defer s.mu.Unlock()
	settle(&l.underWay)
	return true
}

func settle(renewal *chan struct{}) {
	if *renewal != nil {
		close(*renewal)
		*renewal = nil
	}
}

func (s *Sweep) beginRenewal(l *lease) (request AskQuote, now float64, wanted bool) {
	s.do(func() {}) // After a suspension, the account must first be charged as far as the old lease went.
	s.mu.Lock()
	defer s.mu.Unlock()
	cores := s.scheduler.CoresUsed(l.name)
	if !l.listed && cores == 0 {
		l.tended = false
		settle(&l.urgent)
		return request, 0, false
	}
	now = s.clock()
	request = AskQuote{Sweep: s.home.Entry.ID, Ahead: s.plan.Deadline, Cores: cores}
	for _, hold := range s.scheduler.Holds(l.name) {
		request.Holds = append(request.Holds, schedule.Hold{From: hold.From - now, Until: hold.Until - now, Cores: hold.Cores})
	}
	l.sent = l.limit(s.scheduler.LeaseEnd(longestLease))
	if l.silent { // The sweep would have to pay for an extension, not knowing whether it had arrived.
		l.sent = min(l.sent, l.until)
	}
	l.holding = l.holding || cores > 0 || len(request.Holds) > 0
	if !math.IsInf(l.sent, 1) {
		request.Lease = new(time.Duration(max(0, l.sent-now) * float64(time.Second)))
	}
	if l.until > 0 && l.until <= now {
		l.lapsed = now
	}
	l.until = max(l.until, l.sent)
	l.underWay, l.urgent = l.urgent, nil
	s.tellLease(l)
	return request, now, true
}

// justLapsed reports whether a host that answers has had reason to drop the points.
func (s *Sweep) justLapsed(host string) bool {
	l, now := s.hosts.leases[host], s.clock()
	return l != nil && !l.silent && (l.until <= now || l.lapsed > 0 && now-l.lapsed < shortLease)
}

// limit spares a host that costs nothing.
func (l *lease) limit(end float64) float64 {
	if l.quote.Free() {
		return math.Inf(1)
	}
	return end
}

func (s *Sweep) endRenewal(l *lease, host membership.Entry, offer schedule.Offer, began float64, err error) {
	gone := host.ID == "" || errors.Is(err, rpc.ErrStopped) || err != nil && s.home.Dialer().Cluster.Directory.Gone(host)
	l.silent = err != nil && !rpc.IsRefusal(err) && !gone
	switch {
	case err == nil:
		l.quote, l.until, l.agreed, l.refused = offer.Shifted(s.clock()), l.sent, began, false
	case rpc.IsRefusal(err):
		if !l.refused && (s.plan.Reserve || s.plan.Budget > 0 && !l.quote.Free()) {
			s.notices.Put(hint.Join(fmt.Sprintf("host %q keeps no reservation, and will not stop the points if the sweep is cut off: %v", l.name, err), "start it with this release of godwit"))
		}
		l.until, l.agreed, l.refused = math.Inf(1), began, true
	}
	s.tellLease(l)
}

func (s *Sweep) tellLease(l *lease) {
	s.scheduler.Quoted(l.quote)
	s.scheduler.Leased(l.name, l.until, !l.silent)
}

// reviewLeases has those renewed at once that no longer fit the rate of spending.
func (s *Sweep) reviewLeases() {
	if s.plan.Budget == 0 {
		return
	}
	end, now := s.scheduler.LeaseEnd(longestLease), s.clock()
	for _, l := range s.hosts.leases {
		due := l.limit(end)
		tooLong, tooShort := l.sent > due+leaseDrift, l.sent < due-leaseDrift && l.sent < now+shortLease
		if l.tended && !l.silent && l.urgent == nil && (tooLong || tooShort) {
			l.urgent = make(chan struct{})
			select {
			case l.wake <- struct{}{}:
			default: // It is about to wake.
			}
		}
	}
}

// leaseFor returns what a point must wait for before it starts on a host, which may have a lease that does not allow for it.
func (s *Sweep) leaseFor(host string) (await func(context.Context)) {
	var renewal chan struct{}
	if l := s.hosts.leases[host]; l != nil && l.urgent != nil {
		renewal = l.urgent
	} else if l != nil {
		renewal = l.underWay
	}
	return func(ctx context.Context) {
		if renewal != nil && !waiting.IsClosed(renewal) {
			select {
			case <-renewal:
			case <-ctx.Done():
			}
		}
	}
}

func (s *Sweep) release(l *lease) {
	if !l.holding || l.silent {
		return
	}
	ctx, cancel := context.WithTimeout(context.Background(), releaseTime)
	defer cancel()
	if host, err := s.home.FindHost(l.name); err == nil {
		_, _ = rpc.Ask(ctx, s.home.Dialer(), host, Release{Sweep: s.home.Entry.ID}, releaseTime) // Or it lapses by itself.
	}
}
