package server

import (
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/godwit-vm/godwit/host/internal/rpc"
	"github.com/godwit-vm/godwit/host/internal/sweep"
	"github.com/godwit-vm/godwit/host/internal/sweep/schedule"
)

// This file quotes prices to sweeps, keeps their reservations, and stops their points when their leases lapse.

const (
	// holdTime is how long a reservation outlasts the last word of its sweep.
	holdTime = 30 * time.Second
	// A lease is remembered for this long after that word, to turn away work that was sent before it lapsed.
	leaseMemory = 10 * time.Minute
	// A quote covers from a week to a month.
	leastAhead, mostAhead = 7 * day, 31 * day
)

var errLapsed = errors.New("the sweep's lease there has lapsed")

// leases are those of a host, by the ID of the sweep's process. The zero value has none.
type leases struct {
	mu      sync.Mutex
	bySweep map[string]*lease
	book    schedule.Book
	began   time.Time // The book's times count from here.
}

type lease struct {
	heard time.Time
	until time.Time // Zero if there is no limit.
	cores float64   // Those that the sweep uses.
	// surcharge is the one last quoted. It stays as it is while the sweep has a reservation.
	surcharge float64
	alarm     *time.Timer
	forgotten chan struct{}
}

func (l *lease) lapsed(now time.Time) bool { return !l.until.IsZero() && !now.Before(l.until) }

func (s *server) answerQuote(_ *rpc.Call, request sweep.AskQuote) (sweep.Quote, error) {
	all, offer := &s.leases, s.options.Offer
	var tasks map[string]int
	if offer.BusyPrice > 0 {
		tasks = s.tasksByKeeper()
	}
	all.mu.Lock()
	defer all.mu.Unlock()
	now := time.Now()
	if all.bySweep == nil {
		all.bySweep, all.book, all.began = map[string]*lease{}, schedule.Book{}, now
	}
	clock := now.Sub(all.began).Seconds()
	used := all.coresOfOthers(request.Sweep, tasks, s.cores.Busy(), now)
	surcharge := offer.BusyPrice * min(1, used/float64(offer.cores()))
	if request.Sweep != "" {
		l := s.renew(request, surcharge, now)
		for i := range request.Holds {
			request.Holds[i].From += clock
			request.Holds[i].Until += clock
		}
		all.book.Reserve(request.Sweep, request.Holds, offer.cores())
		if all.book[request.Sweep] == nil {
			l.surcharge = surcharge
		}
		surcharge = l.surcharge
	}
	whole := offer.tariff(now, min(max(request.Ahead, leastAhead), mostAhead), surcharge)
	whole.Name = s.options.Name
	return sweep.Quote{Offer: all.book.Rest(request.Sweep, whole.Shifted(clock), clock).Shifted(-clock)}, nil
}

func (s *server) answerRelease(_ *rpc.Call, request sweep.Release) (rpc.Done, error) {
	s.leases.release(request.Sweep)
	return rpc.Done{}, nil
}

// tasksByKeeper has the detached jobs under the host's own name.
func (s *server) tasksByKeeper() map[string]int {
	tasks := map[string]int{s.options.Name: s.detached.tasks()}
	for _, v := range s.host.Visits() {
		tasks[v.Terms().Keeper] += v.Tasks()
	}
	return tasks
}

// coresOfOthers goes by what other sweeps say that they use, and by how many tasks of other jobs may be among the busy ones.
func (all *leases) coresOfOthers(asker string, tasks map[string]int, busy int, now time.Time) (cores float64) {
	for id, l := range all.bySweep {
		if id != asker && !l.lapsed(now) && now.Sub(l.heard) < holdTime {
			cores += l.cores
		}
	}
	others := 0
	for keeper, count := range tasks {
		if keeper != asker && all.bySweep[keeper] == nil {
			others += count
		}
	}
	return cores + float64(min(others, busy))
}

// renew needs the lock.
func (s *server) renew(request sweep.AskQuote, surcharge float64, now time.Time) *lease {
	all, id := &s.leases, request.Sweep
	l := all.bySweep[id]
	if l == nil {
		l = &lease{surcharge: surcharge, forgotten: make(chan struct{})}
		l.alarm = time.AfterFunc(holdTime, func() { s.review(id, l) })
		all.bySweep[id] = l
		go s.cluster.WhenGone(id, l.forgotten, func() { all.release(id) })
	}
	l.heard, l.cores, l.until = now, request.Cores, time.Time{}
	if request.Lease != nil {
		l.until = now.Add(max(*request.Lease, time.Nanosecond)) // So that it is ahead, and gets its alarm.
	}
	l.setAlarm(now)
	return l
}

func (l *lease) setAlarm(now time.Time) {
	wait := l.heard.Add(leaseMemory).Sub(now)
	for _, at := range []time.Time{l.until, l.heard.Add(holdTime)} {
		if at.After(now) {
			wait = min(wait, at.Sub(now))
		}
	}
	l.alarm.Reset(wait)
}

// review does what has become due since a sweep was last heard.
func (s *server) review(id string, l *lease) {
	all := &s.leases
	all.mu.Lock()
	now := time.Now()
	lapsed, silence := l.lapsed(now), now.Sub(l.heard)
	if silence >= holdTime {
		delete(all.book, id)
	}
	if silence >= leaseMemory {
		delete(all.bySweep, id)
		close(l.forgotten)
	} else {
		l.setAlarm(now)
	}
	all.mu.Unlock()
	if lapsed {
		s.stopPointsOf(id)
	}
}

// release frees what a sweep that has ended held. Its limit stays, for any point that has outlived it.
func (all *leases) release(id string) {
	all.mu.Lock()
	defer all.mu.Unlock()
	delete(all.book, id)
	if l := all.bySweep[id]; l != nil {
		l.cores = 0
	}
}

// check says whether a job may have work done here. It must follow the admission of that work, or a lapse in between would miss it.
func (all *leases) check(keeper string) error {
	all.mu.Lock()
	defer all.mu.Unlock()
	if l := all.bySweep[keeper]; l != nil && l.lapsed(time.Now()) {
		return errLapsed
	}
	return nil
}

func (s *server) stopPointsOf(id string) {
	stopped := s.executors.stopCommandsOf(id, errLapsed)
	for _, v := range s.host.Visits() {
		if v.Terms().Keeper == id && v.Close() > 0 {
			stopped++
		}
	}
	if stopped > 0 {
		s.tell(fmt.Sprintf("stopped %d point(s) of a sweep that has not renewed its lease, to keep to its budget", stopped))
	}
}
