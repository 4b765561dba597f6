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
	"github.com/godwit-vm/godwit/host/internal/traffic"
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
	// reportEvery is how often Progress and Supply are called.
	reportEvery = 200 * time.Millisecond
)

// NoMoney is a budget that pays for nothing, since one of 0 is no limit.
const NoMoney = 1e-300

// ErrBudget says that points are left for which there is no money.
var ErrBudget = errors.New("the budget is used up")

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
	source    source
	stays     map[int64]*stay
	past      traffic.History // The stays that have ended.
	tries     map[int64]tries
	promised  float64
	alarm     *time.Timer
	outlook   outlook
	// These count the rows of this run, and the failures among them.
	written, failures int64
	stopping          error
	aborted           bool // Its end is no success, even if no point is left.
	done              chan struct{}
}

// Run does the work of cluster.Cluster.Sweep.
func Run(ctx context.Context, c *rpc.Cluster, plan *Plan) (status Status, err error) {
	home := remote.New(c, plan.Name, strings.TrimSuffix(filepath.Base(plan.Out), filepath.Ext(plan.Out)))
	defer home.Close()
	s := &Sweep{
		plan: plan, home: home, notices: waiting.NewQueue[string](),
		stays: map[int64]*stay{}, tries: map[int64]tries{}, done: make(chan struct{}), hosts: newRoll(),
	}
	if plan.Program != nil {
		s.runner = newProgramRunner(plan, home)
	} else {
		s.runner, err = newCommandRunner(plan, home)
	}
	if err != nil {
		return Status{}, err
	}
	defer s.runner.close()
	s.journal, err = openJournal(plan, s.runner.code())
	if err != nil {
		return Status{}, err
	}
	if err := s.open(); err != nil {
		return Status{}, errors.Join(err, s.journal.Close())
	}
	err = s.run(ctx)
	status = s.Status(0)
	err = cmp.Or(err, aboutJournal(plan.Out, s.journal.Close()))
	home.End(endingOf(status, err))
	return status, err
}

// open goes on from what the journal has, and makes the sweep findable.
func (s *Sweep) open() error {
	plan := s.plan
	disk.ClearDrafts(plan.Out) // The journal's lock keeps any other writer away.
	s.began = time.Now()
	_, s.promised = s.journal.Totals()
	if err := s.runner.takeUp(s.journal); err != nil {
		return err
	}
	if err := s.openSource(); err != nil {
		return err
	}
	s.scheduler = schedule.New(plan.goal(), 0, s.nextPoint, s.promised)
	if plan.Reserve {
		err := s.journal.Rows(mostRecalled, func(row Row) error {
			s.hosts.recalled.add(row)
			return nil
		})
		if err != nil {
			return aboutJournal(plan.Out, err)
		}
	}
	s.home.Handle = s.handle
	if err := s.home.Open(); errors.Is(err, membership.ErrNameTaken) {
		return err
	} else if err != nil {
		plan.Notice("the sweep can use no hosts: " + err.Error())
	}
	return nil
}

func (p *Plan) goal() schedule.Goal {
	return schedule.Goal{
		Deadline: p.Deadline.Seconds(), Budget: p.Budget, Cheap: p.cheap(), Movable: p.movable(), Reserve: p.Reserve, Slack: slack.Seconds(),
	}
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

func (s *Sweep) openSource() (err error) {
	r := register{s.plan, s.journal, s.runner}
	if s.plan.objective() == "" {
		s.source = newGrid(r)
	} else {
		s.source, err = newStudy(r, s.notices.Put)
	}
	return err
}

// run runs the points that have yet to succeed. If ctx ends
// first, it stops them and returns [remote.ErrPaused].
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
	defer context.AfterFunc(ctx, func() { s.Stop(remote.ErrPaused) })()
	<-s.done
	cancel()
	helpers.Wait()
	s.waiters.Wait()
	var err error
	if spent := s.scheduler.Spent(); spent != s.promised {
		err = aboutJournal(s.plan.Out, s.journal.Spend(spent))
	}
	s.mu.Lock()
	why := s.whyStopped()
	s.mu.Unlock()
	if err := cmp.Or(err, s.writeResults(), aboutJournal(s.plan.Out, s.journal.Sync())); err != nil && !errors.Is(why, errJournal) {
		return err
	}
	return why
}

// whyStopped returns nil for a sweep that runs or has finished.
func (s *Sweep) whyStopped() error {
	switch counts := s.source.tally(); {
	case errors.Is(s.stopping, errFinished):
		return nil
	case errors.Is(s.stopping, remote.ErrPaused):
		return fmt.Errorf("%w with %d of %d points in %s; run the same command to go on", s.stopping, counts.ended(), counts.points, s.plan.Out)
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
	fresh, err := s.source.waiting()
	s.abort(err)
	s.scheduler.SetFresh(fresh)
	if s.stopping == nil {
		s.carryOut(s.scheduler.Orders(), now)
	} else {
		s.reviewLeases() // The points need time to be saved.
	}
	switch {
	case len(s.stays) > 0:
		return
	case s.scheduler.Waiting()+int64(s.scheduler.Running()) == 0 && !s.aborted:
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
	s.reviewLeases()
	if s.stopping != nil {
		return
	}
	s.tellOfPause()
	for _, order := range orders {
		if order.Host != "" {
			s.start(order, now)
		} else if st := s.stays[order.Point]; st != nil {
			st.stop()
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
func (s *Sweep) check(err error) { s.abort(aboutJournal(s.plan.Out, err)) }

// abort stops the sweep if there is an error, which matters more than any earlier reason.
func (s *Sweep) abort(err error) {
	if err != nil && !s.aborted {
		s.stop(err)
		s.stopping, s.aborted = err, true
	}
}
