package sweep

import (
	"context"
	"fmt"
	"strconv"
	"time"

	"github.com/godwit-vm/godwit/host/internal/runner"
	"github.com/godwit-vm/godwit/host/internal/sweep/schedule"
	"github.com/godwit-vm/godwit/host/internal/traffic"
)

// This file starts points on their hosts, and deals with how they end there.

const (
	// A point that has lost its host this often may be what kills them.
	mostLosses = 10
	// mostPast is how many ended stays a sweep remembers.
	mostPast = 2000
)

// A pointRunner runs points, as a program or as a command. Any goroutine may call it.
type pointRunner interface {
	code() Code
	// takeUp finds the states that earlier runs have left, and removes those that the journal has no use for.
	takeUp(*Journal) error
	// run returns when the point has ended or, once ctx is done, when it has been stopped.
	run(ctx context.Context, stay Stay) Ending
	// jobOf returns that of a point which is running a program, or nil.
	jobOf(point int64) *runner.Job
	// saved reports whether there is a state of the point, and forget removes any.
	saved(point int64) bool
	forget(point int64)
	// clone gives a new point a copy of a saved one's state.
	clone(parent int64, as Point) error
	close()
}

// A Stay is a point's time on a host.
type Stay struct {
	Begun
	Host  string
	Limit time.Duration // Or 0.
	// Tell may be called with news of the point while it runs.
	Tell func(Sight)
	// Keep must be called before a state of the point is written, so that the journal says whose that is.
	Keep func(Begun) error
}

// A Sight is where a running point is and, if Counted, how far it has come.
type Sight struct {
	Host          string
	Counted, Busy bool
	Steps         uint64
	Share         float64
	Tasks         map[string]int // See busyTasks.
}

// An Ending is how a stay ended. The zero value is success with no result.
type Ending struct {
	How    How
	Result []Field
	// Problem says why the point failed, or why its host would not have it.
	Problem string
	Lacks   Lack
	Err     error // If it is Broken.
	// Now, unless it is nil, is the point as the stay has left it.
	Now *Begun
}

// A How is a kind of Ending.
type How int

// The kinds of ending.
const (
	Ended    How = iota
	TimedOut     // Problem is what else there is to say.
	Reported     // It has made the report at which it was to be paused, and is saved.
	Stopped      // As it was told to be.
	Evicted      // Its host is draining.
	Lost         // Its host has gone, and the point has no state to go on from.
	Refused      // Its host did not start it.
	Unfit        // It has failed, and its host is to blame. Only the sweep can tell.
	Broken       // The sweep cannot go on.
)

type stay struct {
	point int64
	host  string
	// began is when it was started, and arrived when it came to that host.
	began, arrived time.Time
	why            string
	stop           context.CancelFunc
}

// tries are those of a point that has begun and not finished.
type tries struct {
	Begun
	failures, losses int
	before           float64  // The seconds of the tries that failed.
	problem          string   // That of the latest.
	unfit            []string // The hosts that have been blamed.
}

// restart makes the next try begin at the start.
func (t *tries) restart() { t.before, t.Reports = t.Seconds, Reports{} }

func (s *Sweep) nextPoint() (number int64, begun bool) {
	next := s.source.next()
	s.tries[next.Number] = tries{Begun: next}
	return next.Number, s.runner.saved(next.Number)
}

func (s *Sweep) start(order schedule.Order, now time.Time) {
	ctx, cancel := context.WithCancel(context.Background())
	t := s.tries[order.Point]
	st := &stay{point: order.Point, host: order.Host, began: now, arrived: now, why: "the sweep's plan has a core for it there", stop: cancel}
	s.stays[order.Point] = st
	next := Stay{Begun: t.Begun, Host: order.Host}
	if s.plan.Timeout > 0 {
		next.Limit = max(time.Millisecond, s.plan.Timeout-time.Duration((t.Seconds-t.before)*float64(time.Second)))
	}
	next.Tell = func(sight Sight) { s.do(func() { s.see(st, sight) }) }
	next.Keep = func(begun Begun) error {
		err := s.journal.Begin(begun)
		if err != nil {
			s.do(func() { s.check(err) })
		}
		return err
	}
	awaitLease := s.leaseFor(order.Host)
	go func() {
		defer cancel()
		awaitLease(ctx)
		ending := s.runner.run(ctx, next)
		s.do(func() { s.end(st, ending) })
	}()
}

func (s *Sweep) see(st *stay, sight Sight) {
	if s.stays[st.point] != st {
		return
	}
	if sight.Host != "" && sight.Host != st.host {
		s.remember(st)
		st.host, st.arrived, st.why = sight.Host, time.Now(), "it has moved there"
		s.scheduler.Moved(st.point, s.hosts.offer(sight.Host))
	} else if sight.Counted {
		s.scheduler.Seen(st.point, sight.Steps, sight.Busy, sight.Share)
		s.chargeTasks(st.point, sight.Tasks)
	}
}

// remember notes that a point has left a host.
func (s *Sweep) remember(st *stay) {
	if len(s.past.Stays) == mostPast {
		s.past.Stays = s.past.Stays[1:]
		s.past.Forgotten++
	}
	span := s.spanOf(st)
	span.Until = time.Now()
	s.past.Stays = append(s.past.Stays, span)
}

func (s *Sweep) rememberEnd(row Row) {
	ended := traffic.EndedTask{Task: pointID(s.home, row.Number), State: traffic.TaskDone}
	switch row.standing() {
	case failed:
		ended.State, ended.Error = traffic.TaskFailed, fmt.Sprintf("%.1000s", row.Error)
	case paused:
		return
	}
	s.past.Ended = append(s.past.Ended[max(0, len(s.past.Ended)+1-mostPast):], ended)
}

func (s *Sweep) spanOf(st *stay) traffic.Span {
	return traffic.Span{Task: pointID(s.home, st.point), Host: st.host, From: st.arrived, Why: st.why}
}

func (s *Sweep) end(st *stay, e Ending) {
	t := s.tries[st.point]
	delete(s.stays, st.point)
	delete(s.tries, st.point)
	s.remember(st)
	if e.Now != nil {
		t.Begun = *e.Now
	}
	t.Seconds += time.Since(st.began).Seconds()
	switch e.How {
	case TimedOut:
		e.Problem = fmt.Sprintf("timed out after %v%s", s.plan.Timeout, e.Problem)
	case Broken:
		s.stop(e.Err)
	case Evicted, Lost, Refused:
		s.shun(st.host, e)
	}
	if e.How == Lost {
		t.losses++
		if t.losses == mostLosses {
			e.How, e.Problem = Ended, fmt.Sprintf("its host was lost %d times while it ran", mostLosses)
		}
	}
	switch {
	case e.How != Ended && e.How != TimedOut && e.How != Reported:
		s.suspend(t)
	case e.Problem != "":
		s.fail(st.host, t, e)
	default:
		s.finish(st.host, &t, e)
		s.credit(st.host)
	}
}

func (s *Sweep) suspend(t tries) {
	t.Cost += s.scheduler.Ended(t.Number, schedule.Stopped)
	if !s.plan.movable() {
		t.restart()
	} else if s.runner.saved(t.Number) {
		s.check(s.journal.Begin(t.Begun))
	}
	s.tries[t.Number] = t
}

func (s *Sweep) fail(host string, t tries, e Ending) {
	t.problem = e.Problem
	switch {
	case s.blamesHost(host, &t, e):
		t.Cost += s.scheduler.Ended(t.Number, schedule.Withdrawn)
		s.scheduler.Redo(t.Number, t.unfit)
		s.retryHeld()
	case t.failures < s.plan.Retries:
		t.Cost += s.scheduler.Ended(t.Number, schedule.Retry)
		t.failures++
	default:
		s.finish(host, &t, e)
		s.hold(host, t)
		return
	}
	t.restart()
	s.tries[t.Number] = t
	s.runner.forget(t.Number)
}

func (s *Sweep) finish(host string, t *tries, e Ending) {
	t.Cost += s.scheduler.Ended(t.Number, schedule.Finished)
	row := Row{
		Point: t.Point, Failed: e.Problem != "", Paused: e.How == Reported, Result: e.Result,
		Host: host, Use: Use{Seconds: tidy(t.Seconds), Cost: tidy(t.Cost)}, Error: e.Problem, Reports: t.Reports,
	}
	if err := s.journal.Finish(row); err != nil {
		s.check(err)
		return
	}
	s.written++
	s.rememberEnd(row)
	if !row.Paused {
		s.runner.forget(row.Number)
	}
	if row.Failed {
		s.sayFailed(row)
	}
	s.source.note(row)
}

// tidy keeps the digits that mean something.
func tidy(x float64) float64 {
	x, _ = strconv.ParseFloat(strconv.FormatFloat(x, 'g', 6, 64), 64)
	return x
}
