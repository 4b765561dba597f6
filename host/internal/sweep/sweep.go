// Package sweep is the loop round a sweep's scheduler: it gives it a clock, a journal and
// hosts, and keeps the file of results up to date. Each point runs on the host that the
// scheduler has chosen: a program as a job whose home is here, or a command in an executor.
package sweep

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/godwit-vm/godwit/host/internal/custody"
	"github.com/godwit-vm/godwit/host/internal/engine"
	"github.com/godwit-vm/godwit/host/internal/membership"
	"github.com/godwit-vm/godwit/host/internal/remote"
	"github.com/godwit-vm/godwit/host/internal/rpc"
	"github.com/godwit-vm/godwit/host/internal/runner"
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
	// reportEvery is how often Progress and Supply are called.
	reportEvery = 200 * time.Millisecond
)

// NoMoney is a budget that pays for nothing, since one of 0 is no limit.
const NoMoney = 1e-300

// ErrBudget says that points are left for which there is no money.
var ErrBudget = errors.New("the budget is used up")

// A pointRunner runs points, as a program or as a command. Any goroutine may call it.
type pointRunner interface {
	// takeUp finds what earlier runs have left, or removes it if the journal is fresh. It needs the journal's lock.
	takeUp(fresh bool) error
	// run returns when the point has ended or, once ctx is done, when it has been stopped.
	run(ctx context.Context, stay Stay) Ending
	// jobOf returns that of a point which is running a program, or nil.
	jobOf(point int64) *runner.Job
	// saved reports whether an earlier process left a state of the point, and forget removes any.
	saved(point int64) bool
	forget(point int64)
	close(finished bool)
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
	Err     error // If it is Broken.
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

// A Sweep is one run of one. The cluster sees it as one job, whose tasks are its points.
type Sweep struct {
	plan    *Plan
	home    *remote.Home
	runner  pointRunner
	journal *Journal
	notices *waiting.Queue[string]
	// waiters are the requests for the last status. They read the journal, so it stays open for them.
	waiters sync.WaitGroup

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
	point int64
	host  string
	since time.Time
	stop  context.CancelFunc
}

type tries struct {
	Use
	failures, losses int
	before           float64 // The seconds of the tries that failed.
}

// Run does the work of cluster.Cluster.Sweep.
func Run(ctx context.Context, c *rpc.Cluster, plan *Plan) (status Status, err error) {
	home := remote.New(c, plan.Name, strings.TrimSuffix(filepath.Base(plan.Out), filepath.Ext(plan.Out)))
	defer home.Close()
	s := &Sweep{
		plan: plan, home: home, notices: waiting.NewQueue[string](),
		stays: map[int64]*stay{}, tries: map[int64]tries{}, done: make(chan struct{}),
	}
	if plan.Program != nil {
		s.runner = newProgramRunner(plan, home)
	} else {
		s.runner, err = newCommandRunner(plan, home)
	}
	if err != nil {
		return Status{}, err
	}
	defer func() { s.runner.close(status.OK+status.Failed == plan.Size()) }()
	s.journal, err = openJournal(plan)
	if err != nil {
		return Status{}, err
	}
	if err := s.open(); err != nil {
		return Status{}, errors.Join(err, s.journal.Close())
	}
	err = s.run(ctx)
	status = s.Status(0)
	if err != nil && errors.Is(err, context.Cause(ctx)) {
		err = fmt.Errorf("%w with %d of %d points in %s; run the same command to go on", remote.ErrPaused, status.OK+status.Failed, status.Points, plan.Out)
	}
	home.End(endingOf(status, err))
	return status, err
}

// open goes on from what the journal has, and makes the sweep findable.
func (s *Sweep) open() error {
	plan := s.plan
	disk.ClearDrafts(plan.Out) // The journal's lock keeps any other writer away.
	s.began = time.Now()
	s.ok, _, s.promised = s.journal.Totals()
	goal := schedule.Goal{Deadline: plan.Deadline.Seconds(), Budget: plan.Budget, Cheap: plan.cheap(), Movable: plan.movable(), Slack: slack.Seconds()}
	s.scheduler = schedule.New(goal, plan.Size()-s.ok, s.nextPoint, s.promised)
	if err := s.runner.takeUp(s.journal.Fresh); err != nil {
		return err
	}
	s.home.Handle = s.handle
	if err := s.home.Open(); errors.Is(err, membership.ErrNameTaken) {
		return err
	} else if err != nil {
		plan.Notice("the sweep can use no hosts: " + err.Error())
	}
	return nil
}

// endingOf is what those who wait for the sweep are told.
func endingOf(status Status, err error) *custody.Ending {
	if errors.Is(err, remote.ErrPaused) {
		return &custody.Ending{Outcome: engine.Outcome{Code: remote.CodePaused}, Problem: "the sweep was paused", At: time.Now()}
	}
	var outcome engine.Outcome
	if status.Failed > 0 {
		outcome.Code = remote.CodeFailed
	}
	return remote.EndingOf(runner.Result{Outcome: &outcome}, err)
}

func (s *Sweep) nextPoint() (point int64, begun bool) {
	for {
		point, s.cursor = s.cursor, s.cursor+1
		if ok, sofar := s.journal.Standing(point); !ok {
			begun = s.runner.saved(point)
			if begun {
				s.tries[point] = tries{Use: sofar}
			}
			return point, begun
		}
	}
}

// run runs the points that have yet to succeed, and closes the journal. If ctx ends
// first, it stops them and returns the cause.
func (s *Sweep) run(ctx context.Context) error {
	defer s.queueNotices()()
	s.sayWhereItStands()
	background, cancel := context.WithCancel(ctx)
	var helpers sync.WaitGroup
	s.do(func() {}) // There may be no point left to run.
	helpers.Go(func() { s.watchHosts(background) })
	helpers.Go(func() { s.keepFiles(background) })
	// A terminal or a Slurm that is held up must not delay the results.
	var reporters sync.WaitGroup
	defer reporters.Wait()
	if progress := s.plan.Progress; progress != nil {
		reporters.Go(func() {
			s.report(background, func(_ context.Context, status Status) error { progress(status); return nil })
		})
	}
	if s.plan.Supply != nil {
		reporters.Go(func() { s.report(background, s.plan.Supply) })
	}
	defer context.AfterFunc(ctx, func() { s.Stop(context.Cause(ctx)) })()
	<-s.done
	cancel()
	helpers.Wait()
	s.waiters.Wait()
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

func (s *Sweep) report(ctx context.Context, to func(context.Context, Status) error) {
	for waiting.Pause(ctx, reportEvery) {
		if err := to(ctx, s.Status(0)); err != nil && ctx.Err() == nil {
			s.Stop(err)
			return
		}
	}
}

// queueNotices keeps a terminal that is held up from delaying the stop that a budget needs.
func (s *Sweep) queueNotices() (flush func()) {
	done := make(chan struct{})
	go func() {
		defer close(done)
		for text, ok := s.notices.Take(); ok; text, ok = s.notices.Take() {
			s.plan.Notice(text)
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
	if waiting.IsClosed(s.done) {
		return
	}
	now := time.Now()
	s.scheduler.Advance(now.Sub(s.began).Seconds())
	act()
	if s.stopping == nil {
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
		return max(spent, min(spent+burn*seconds, cmp.Or(s.plan.Budget, math.Inf(1))))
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
	st, next := &stay{order.Point, order.Host, now, cancel}, Stay{Point: order.Point, Host: order.Host}
	if t := s.tries[order.Point]; s.plan.Timeout > 0 {
		next.Limit = max(time.Millisecond, s.plan.Timeout-time.Duration((t.Seconds-t.before)*float64(time.Second)))
	}
	s.stays[order.Point] = st
	next.Tell = func(sight Sight) { s.do(func() { s.see(st, sight) }) }
	go func() {
		defer cancel()
		next.Values = s.plan.Points.At(order.Point)
		ending := s.runner.run(ctx, next)
		s.do(func() { s.end(order.Point, ending) })
	}()
}

func (s *Sweep) see(st *stay, sight Sight) {
	if s.stays[st.point] != st {
		return
	}
	if sight.Host != "" && sight.Host != st.host {
		st.host = sight.Host
		s.scheduler.Moved(st.point, s.hosts.offer(sight.Host))
	} else if sight.Counted {
		s.scheduler.Seen(st.point, sight.Steps, sight.Busy, sight.Share)
	}
}

func (s *Sweep) end(point int64, e Ending) {
	st, t := s.stays[point], s.tries[point]
	delete(s.stays, point)
	delete(s.tries, point)
	t.Seconds += time.Since(st.since).Seconds()
	switch e.How {
	case TimedOut:
		e.Problem = fmt.Sprintf("timed out after %v%s", s.plan.Timeout, e.Problem)
	case Broken:
		s.stop(e.Err)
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
		if s.plan.movable() {
			s.check(s.journal.Suspend(point, t.Use))
		} else {
			t.before = t.Seconds
		}
		s.tries[point] = t
	case failed && t.failures < s.plan.Retries:
		t.Cost += s.scheduler.Ended(point, schedule.Retry)
		t.failures, t.before = t.failures+1, t.Seconds
		s.tries[point] = t
		s.runner.forget(point)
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
	s.runner.forget(row.Point)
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
