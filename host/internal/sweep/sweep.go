// Package sweep is the loop round a sweep's scheduler: it gives it a clock, a
// journal and a [Runner], and keeps the file of results up to date.
package sweep

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"strconv"
	"sync"
	"time"

	"github.com/godwit-vm/godwit/host/internal/sweep/points"
	"github.com/godwit-vm/godwit/host/internal/sweep/schedule"
	"github.com/godwit-vm/godwit/internal/disk"
	"github.com/godwit-vm/godwit/internal/waiting"
)

const (
	// slack is how long before the budget runs out the points are stopped.
	slack = 100 * time.Millisecond
	// The journal is told of spending this many seconds ahead, so no kill can hide any.
	// Later it is a share of the time so far, or a week's journal would have millions of such lines.
	promiseAhead = 0.5
	promiseShare = 1e-3
	// A point that has lost its host this often may be what kills them.
	mostLosses = 10
)

// NoMoney is a budget that pays for nothing, since one of 0 is no limit.
const NoMoney = 1e-300

// ErrBudget says that points are left for which there is no money.
var ErrBudget = errors.New("the budget is used up")

// A Runner runs points. Any goroutine may call it.
type Runner interface {
	// Hosts returns those that would take points now. If there are none, it says why.
	Hosts(ctx context.Context) (offers []schedule.Offer, whyNone string)
	// Run returns when the point has ended or, once ctx is done, when it has been stopped.
	Run(ctx context.Context, stay Stay) Ending
	// Saved reports whether an earlier process left a state of the point, and Forget removes any.
	Saved(point int64) bool
	Forget(point int64)
}

// A Stay is a point's time on a host.
type Stay struct {
	Point  int64 // From 0.
	Values []string
	Host   string
	Limit  time.Duration // Or 0.
	// Tell may be called with news of the point while it runs.
	Tell func(Sight)
}

// A Sight is where a running point is and, if Counted, how far it has come.
type Sight struct {
	Host          string
	Counted, Busy bool
	Steps         uint64
	Share         float64
}

// An Ending is how a stay ended. The zero value is success with no result.
type Ending struct {
	How    How
	Result []Field
	// Problem says why the point failed, or why its host would not have it.
	Problem string
}

// A How is a kind of Ending.
type How int

// The kinds of ending.
const (
	Ended    How = iota
	TimedOut     // Problem is what else there is to say.
	Stopped      // As it was told to be.
	Evicted      // Its host is draining.
	Lost         // Its host has gone, and the point has no state to go on from.
	Refused      // Its host did not start it.
	Broken       // The sweep cannot go on.
)

// Config says what to sweep.
type Config struct {
	ID     string // As a job.
	Sweep  Definition
	Points *points.Set
	Params []Param
	Out    string

	Deadline, Timeout time.Duration
	Budget            float64
	Cheap, Movable    bool
	Retries           int
	// Home takes the points while there are no hosts, unless it has no cores.
	Home   schedule.Offer
	Notice func(string)
	// Ended, if not nil, is called once no point runs, while Status can still read the rows.
	Ended func()
}

// A Sweep is one run of one.
type Sweep struct {
	config  Config
	journal *Journal
	notices *waiting.Queue[string]
	runner  Runner

	mu        sync.Mutex
	began     time.Time
	scheduler *schedule.Scheduler
	hosts     roll
	stays     map[int64]*stay
	tries     map[int64]tries // Of the points that have begun and not finished.
	cursor    int64           // No point before it is still to be handed to the scheduler.
	promised  float64
	alarm     *time.Timer
	outlook   outlook
	ok        int64 // The points that have succeeded, in any run.
	failed    int64 // In this run.
	finished  int64 // In this run.
	stopping  error
	done      chan struct{}
}

type stay struct {
	host  string
	since time.Time
	stop  context.CancelFunc
}

type tries struct {
	Use
	failures, losses int
	before           float64 // The seconds of the tries that failed.
}

// Open takes up the sweep's journal, or begins one.
func Open(config Config) (*Sweep, error) {
	j, err := openJournal(config)
	if err != nil {
		return nil, err
	}
	disk.ClearDrafts(config.Out) // The journal's lock keeps any other writer away.
	s := &Sweep{config: config, journal: j, notices: waiting.NewQueue[string](), began: time.Now(), stays: map[int64]*stay{}, tries: map[int64]tries{}, done: make(chan struct{})}
	s.ok, _, s.promised = j.Totals()
	goal := schedule.Goal{Deadline: config.Deadline.Seconds(), Budget: config.Budget, Cheap: config.Cheap, Movable: config.Movable, Slack: slack.Seconds()}
	s.scheduler = schedule.New(goal, config.Points.Size()-s.ok, s.nextPoint, s.promised)
	return s, nil
}

// Fresh reports whether no earlier run has left anything.
func (s *Sweep) Fresh() bool { return s.journal.Fresh }

// Close lets go of a sweep that is not to be run after all.
func (s *Sweep) Close() error { return s.journal.Close() }

func (s *Sweep) nextPoint() (point int64, begun bool) {
	for {
		point, s.cursor = s.cursor, s.cursor+1
		if ok, sofar := s.journal.Standing(point); !ok {
			begun = s.runner.Saved(point)
			if begun {
				s.tries[point] = tries{Use: sofar}
			}
			return point, begun
		}
	}
}

// Run runs the points that have yet to succeed, and closes the sweep. If ctx ends
// first, it stops them and returns the cause.
func (s *Sweep) Run(ctx context.Context, runner Runner) error {
	defer s.queueNotices()()
	s.sayWhereItStands()
	background, cancel := context.WithCancel(ctx)
	var helpers sync.WaitGroup
	s.do(func() { s.runner = runner })
	helpers.Go(func() { s.watchHosts(background) })
	helpers.Go(func() { s.keepFiles(background) })
	defer context.AfterFunc(ctx, func() { s.Stop(context.Cause(ctx)) })()
	<-s.done
	cancel()
	helpers.Wait()
	if s.config.Ended != nil {
		s.config.Ended()
	}
	var err error
	if spent := s.scheduler.Spent(); spent != s.promised {
		err = s.aboutJournal(s.journal.Spend(spent))
	}
	err = cmp.Or(err, s.writeResults(), s.aboutJournal(s.journal.Close()))
	if err != nil && !errors.Is(s.stopping, errJournal) {
		return err
	} else if errors.Is(s.stopping, errFinished) {
		return nil
	}
	return s.stopping
}

// queueNotices keeps a terminal that is held up from delaying the stop that a budget needs.
func (s *Sweep) queueNotices() (flush func()) {
	done := make(chan struct{})
	go func() {
		defer close(done)
		for text, ok := s.notices.Take(); ok; text, ok = s.notices.Take() {
			s.config.Notice(text)
		}
	}()
	return func() {
		s.notices.Close()
		<-done
	}
}

var errFinished = errors.New("the sweep has finished")

// Stop stops all points, and makes Run return why.
func (s *Sweep) Stop(why error) { s.do(func() { s.stop(why) }) }

func (s *Sweep) stop(why error) {
	if s.stopping == nil {
		s.stopping = why
		s.scheduler.StopAll()
		for _, st := range s.stays {
			st.stop()
		}
	}
}

// do calls act with the lock and an account that is up to date, and then does what has become due.
func (s *Sweep) do(act func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	select {
	case <-s.done:
		return
	default:
	}
	now := time.Now()
	s.scheduler.Advance(now.Sub(s.began).Seconds())
	act()
	if s.stopping == nil && s.runner != nil {
		s.carryOut(s.scheduler.Orders(), now)
	}
	switch {
	case len(s.stays) > 0:
		return
	case s.scheduler.Waiting()+int64(s.scheduler.Running()) == 0 && !errors.Is(s.stopping, errJournal):
		s.stopping = errFinished
	case s.scheduler.Broke():
		s.stopping = s.outOfMoney()
	}
	if s.stopping != nil {
		close(s.done)
	}
}

func (s *Sweep) carryOut(orders []schedule.Order, now time.Time) {
	s.promise()
	if s.stopping != nil {
		return
	}
	for _, order := range orders {
		if order.Host == "" {
			s.stays[order.Point].stop()
		} else {
			s.start(order, now)
		}
	}
	if wait := s.scheduler.Due() - now.Sub(s.began).Seconds(); wait < slack.Seconds() {
		if s.alarm != nil {
			s.alarm.Stop()
		}
		s.alarm = time.AfterFunc(time.Duration(wait*float64(time.Second)), func() { s.do(func() {}) })
	}
}

func (s *Sweep) promise() {
	spent, burn := s.scheduler.Spent(), s.scheduler.Burn()
	upTo := func(seconds float64) float64 {
		return max(spent, min(spent+burn*seconds, cmp.Or(s.config.Budget, math.Inf(1))))
	}
	if ahead := max(promiseAhead, promiseShare*time.Since(s.began).Seconds()); upTo(ahead/2) > s.promised {
		s.promised = upTo(ahead)
		s.check(s.journal.Spend(s.promised))
	}
}

// check stops a sweep whose journal cannot be written.
func (s *Sweep) check(err error) {
	if err != nil {
		err = s.aboutJournal(err)
		s.stop(err)
		s.stopping = err // It matters more than an earlier reason.
	}
}

func (s *Sweep) start(order schedule.Order, now time.Time) {
	ctx, cancel := context.WithCancel(context.Background())
	st, next := &stay{order.Host, now, cancel}, Stay{Point: order.Point, Host: order.Host}
	if t := s.tries[order.Point]; s.config.Timeout > 0 {
		next.Limit = max(time.Millisecond, s.config.Timeout-time.Duration((t.Seconds-t.before)*float64(time.Second)))
	}
	s.stays[order.Point] = st
	next.Tell = func(sight Sight) { s.do(func() { s.see(order.Point, st, sight) }) }
	go func() {
		defer cancel()
		next.Values = s.config.Points.At(order.Point)
		ending := s.runner.Run(ctx, next)
		s.do(func() { s.end(order.Point, ending) })
	}()
}

func (s *Sweep) see(point int64, st *stay, sight Sight) {
	if s.stays[point] != st {
		return
	}
	if sight.Host != "" && sight.Host != st.host {
		st.host = sight.Host
		s.scheduler.Moved(point, s.hosts.offer(sight.Host))
	} else if sight.Counted {
		s.scheduler.Seen(point, sight.Steps, sight.Busy, sight.Share)
	}
}

func (s *Sweep) end(point int64, e Ending) {
	st, t := s.stays[point], s.tries[point]
	delete(s.stays, point)
	delete(s.tries, point)
	t.Seconds += time.Since(st.since).Seconds()
	switch e.How {
	case TimedOut:
		e.Problem = fmt.Sprintf("timed out after %v%s", s.config.Timeout, e.Problem)
	case Broken:
		s.stop(errors.New(e.Problem))
	case Evicted, Lost, Refused:
		s.shun(st.host, e)
	case Ended:
		s.hosts.trust(st.host)
	}
	if e.How == Lost {
		t.losses++
		if t.losses == mostLosses {
			e.How, e.Problem = Ended, fmt.Sprintf("its host was lost %d times while it ran", mostLosses)
		}
	}
	switch failed := e.Problem != ""; {
	case e.How != Ended && e.How != TimedOut:
		t.Cost += s.scheduler.Ended(point, schedule.Stopped)
		if s.config.Movable {
			s.check(s.journal.Suspend(point, t.Use))
		} else {
			t.before = t.Seconds
		}
		s.tries[point] = t
	case failed && t.failures < s.config.Retries:
		t.Cost += s.scheduler.Ended(point, schedule.Retry)
		t.failures, t.before = t.failures+1, t.Seconds
		s.tries[point] = t
		s.runner.Forget(point)
	default:
		t.Cost += s.scheduler.Ended(point, schedule.Finished)
		s.finish(Row{Point: point, Failed: failed, Result: e.Result, Host: st.host, Use: Use{Seconds: tidy(t.Seconds), Cost: tidy(t.Cost)}, Error: e.Problem})
	}
}

func (s *Sweep) finish(row Row) {
	err := s.journal.Finish(row)
	s.check(err)
	if err != nil {
		return
	}
	s.runner.Forget(row.Point)
	s.finished++
	if !row.Failed {
		s.ok++
		return
	}
	s.failed++
	s.sayFailed(row)
}

// tidy keeps the digits that mean something.
func tidy(x float64) float64 {
	x, _ = strconv.ParseFloat(strconv.FormatFloat(x, 'g', 6, 64), 64)
	return x
}

// A Running is a point that has a host.
type Running struct {
	Point int64
	Host  string
	Since time.Time
}

// Running lists the points that have a host, in no order.
func (s *Sweep) Running() (all []Running) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for point, st := range s.stays {
		all = append(all, Running{point, st.host, st.since})
	}
	return all
}
