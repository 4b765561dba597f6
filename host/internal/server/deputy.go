package server

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"sync"
	"time"

	"github.com/godwit-vm/godwit/host/internal/engine"
	"github.com/godwit-vm/godwit/host/internal/membership"
	"github.com/godwit-vm/godwit/host/internal/remote"
	"github.com/godwit-vm/godwit/host/internal/replica"
	"github.com/godwit-vm/godwit/host/internal/rpc"
	"github.com/godwit-vm/godwit/host/internal/runner"
	"github.com/godwit-vm/godwit/host/internal/traffic"
	"github.com/godwit-vm/godwit/host/internal/worker"
	"github.com/godwit-vm/godwit/internal/hint"
	"github.com/godwit-vm/godwit/internal/waiting"
)

// leastSpooling is the shortest time between two copies on disk of what a deputy has.
const leastSpooling = 2 * time.Second

// A deputy keeps an attached job on this host while the job's home is out of reach.
type deputy struct {
	name    string    // In views.
	terms   rpc.Terms // Keeper is the home's, and View the one under which its estate was whole.
	program *engine.Program
	trusted func() bool // Whether the home is still a member, or nil.
	job     *runner.Job
	begun   chan struct{} // Closed once it has won a view, and claimed the workers.
	retired chan struct{}

	// mu is held while the deputy is being written to disk, or given away.
	mu sync.Mutex
	// sealed says that the witnesses know that no other copy may go on.
	sealed bool
}

// consult reports whether a visit still has its part in its job. It ends one that has not.
func (s *server) consult(v *worker.Visit) bool {
	terms := v.Terms()
	view, _, err := s.mesh.Dialer.Elect(s.mesh.Stopped, terms.View, nil)
	admitted := view.Admits(traffic.NameInViews(s.options.Name, terms.Session), terms.View)
	switch {
	case !admitted:
		s.dismissUnlessClaimed(v, terms, claimTime)
	case err == nil:
		return true
	case v.Mirrors():
		s.mesh.NoticeOnce(hint.Join(fmt.Sprintf("%q has lost its home, and waits here, since %v", terms.Job, err), runner.TakeOverHint(terms.Job)))
	}
	waiting.Pause(s.serving, time.Second)
	return false
}

// promote makes a deputy of a visit's mirror, if the visit's keeper is away. It does
// not break with that keeper unless there is a majority: this host may be the one that is cut off.
func (s *server) promote(v *worker.Visit) {
	if !v.Mirrors() || !s.consult(v) {
		return
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	estate, terms := v.Promote()
	if estate == nil {
		return
	}
	s.deputize(&deputy{name: traffic.NameInViews(s.options.Name, terms.Session), terms: terms, program: v.Program(), trusted: v.Trusted}, estate)
	go s.dismissIfReplaced(v)
	s.tell(fmt.Sprintf("%q has lost its home, and runs on until that is back, `godwit attach` gives it another or `godwit kill` ends it", terms.Job))
}

// deputize has a deputy stand for leader. It needs the lock.
func (s *server) deputize(d *deputy, estate *traffic.Handover) {
	d.begun, d.retired = make(chan struct{}), make(chan struct{})
	d.job = runner.New(d.program.Blank(d.terms.Mode, d.terms.Elapsed), engine.Surroundings{})
	heir := &runner.Heir{Estate: estate, Name: d.name, View: d.terms.View, Host: s.options.Name, ID: s.mesh.Card.ID, Begun: func() { close(d.begun) }}
	// Work that leaves no trace outside may be repeated, so the home need not wait for a deputy that is lost.
	if !d.program.CallsOut() && !s.letsAct(d.program) {
		heir.Follower = d.terms.View.Home
	}
	links := remote.InHost(s.mesh.Dialer, d.terms.Keeper, "")
	d.job.Prepare(runner.Config{
		ID: d.terms.Job, Network: links, Successors: links, Cores: s.cores, Stdout: io.Discard, Stderr: io.Discard,
		Notice: func(text string) { s.tell(fmt.Sprintf("%q: %s", d.terms.Job, text)) },
		Heir:   heir, Every: d.terms.Every, Inherited: d.terms, PauseAfter: engine.Never,
	})
	s.deputies = append(s.deputies, d)
	go func() {
		// Any other end is in the deputy's estate.
		if _, err := d.job.Run(context.Background()); errors.Is(err, runner.ErrDisowned) {
			s.retire(d)
			s.tellDropped(d.terms.Job)
		}
	}()
	go s.tend(d)
	if d.terms.Checkpoints { // Such a job goes on when its command is run again, so no copy may stay.
		go s.cluster.WhenGone(d.terms.Keeper, d.retired, func() { s.retire(d) })
	}
}

// awaitLead reports whether the deputy leads its job. It waits a little for one that has only just stood.
func (d *deputy) awaitLead() bool {
	select {
	case <-d.begun:
		return true
	case <-d.retired:
	case <-time.After(2 * rpc.AnswerTime):
	}
	return false
}

// tend keeps a deputy on disk, as often as costs 2% of the time, until it should be no more.
func (s *server) tend(d *deputy) {
	expiry := time.After(remote.AbsenceTime)
	for wait := leastSpooling; d.trusted == nil || d.trusted(); {
		select {
		case <-d.retired:
			return
		case <-expiry:
			s.retire(d)
		case <-time.After(wait):
			began := time.Now()
			d.mu.Lock()
			if waiting.IsClosed(d.begun) && !waiting.IsClosed(d.retired) {
				if err := s.spoolDeputy(d, d.job.Estate()); err != nil {
					s.mesh.NoticeOnce(fmt.Sprintf("cannot keep %q on disk: %v", d.terms.Job, err))
				}
			}
			d.mu.Unlock()
			wait = max(leastSpooling, 50*time.Since(began))
		}
	}
	s.retire(d)
}

// retire ends a deputy for good, with the tasks that no other keeper has claimed.
func (s *server) retire(d *deputy) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if s.withdraw(d) {
		s.spool.Remove(d.spoolName())
	}
}

// withdraw ends a deputy in memory, and reports whether it was there. It needs d.mu.
func (s *server) withdraw(d *deputy) bool {
	if waiting.IsClosed(d.retired) {
		return false
	}
	close(d.retired)
	d.job.Kill()
	s.mu.Lock()
	defer s.mu.Unlock()
	s.deputies = slices.DeleteFunc(s.deputies, func(other *deputy) bool { return other == d })
	return true
}

func (s *server) deputiesThat(suit func(*deputy) bool) []*deputy {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.DeleteFunc(slices.Clone(s.deputies), func(d *deputy) bool { return !suit(d) })
}

var errRetired = errors.New("the job has another keeper by now")

func (d *deputy) checkRetired() error {
	if waiting.IsClosed(d.retired) {
		return errRetired
	}
	return nil
}

// presentTerms returns those on which a successor goes on.
func (d *deputy) presentTerms() rpc.Terms {
	terms := d.terms
	terms.Elapsed, terms.View = d.job.Clock(), d.job.View()
	return terms
}

// giveAway stops a deputy, and offers its estate. If that fails the deputy goes on.
func (s *server) giveAway(ctx context.Context, d *deputy, settle bool, offer func(*traffic.Handover) error) error {
	if !d.awaitLead() {
		return cmp.Or(d.checkRetired(), replica.ErrNoMajority)
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	if err := d.checkRetired(); err != nil {
		return err
	}
	estate := d.job.Bequeath(ctx, settle)
	err := offer(estate)
	if err != nil {
		next := &deputy{name: d.name, terms: d.presentTerms(), program: d.program, trusted: d.trusted}
		s.mu.Lock()
		s.deputies = slices.DeleteFunc(s.deputies, func(other *deputy) bool { return other == d })
		s.deputize(next, estate)
		s.mu.Unlock()
	}
	s.withdraw(d)
	return err
}

// relieveDeputies hands each deputy to another host or, if this one is stopping,
// keeps it on disk. It returns the jobs that it still has in memory.
func (s *server) relieveDeputies(ctx context.Context, stopping bool) (kept []string) {
	for _, d := range s.deputiesThat(func(*deputy) bool { return true }) {
		others := slices.DeleteFunc(s.cluster.HostsFor(d.terms.Keeper), func(e membership.Entry) bool { return e.Name == s.options.Name })
		to := rpc.Roomiest(s.mesh.Dialer.Describe(ctx, others), "", false)
		if to == "" && !stopping {
			kept = append(kept, d.terms.Job)
			continue
		}
		err := s.giveAway(ctx, d, true, func(estate *traffic.Handover) error { return s.relieve(ctx, d, estate, to, stopping) })
		if err != nil && !errors.Is(err, errRetired) {
			s.tell(fmt.Sprintf("cannot hand %q over: %v", d.terms.Job, err))
			kept = append(kept, d.terms.Job)
		}
	}
	return kept
}

func (s *server) relieve(ctx context.Context, d *deputy, estate *traffic.Handover, to string, stopping bool) error {
	leaving := *estate
	leaving.Workers = slices.DeleteFunc(slices.Clone(estate.Workers), func(p traffic.Assignment) bool { return p.Host == s.options.Name })
	entry, err := s.cluster.FindHost(d.terms.Keeper, to)
	if err == nil {
		_, err = rpc.Ask(ctx, s.mesh.Dialer, entry, rpc.Entrust{Will: d.will(&leaving)}, 0)
	}
	if err == nil {
		s.spool.Remove(d.spoolName())
		s.tell(fmt.Sprintf("%q was handed to %q", d.terms.Job, to))
	} else if stopping {
		leaving.Workers = nil
		err = s.spoolDeputy(d, leaving.Encode())
		if err == nil {
			s.tell(fmt.Sprintf("%q is kept on disk, and goes on when this host is started again", d.terms.Job))
		}
	}
	if err == nil {
		for _, v := range s.allVisits() {
			if v.Terms().Keeper == d.terms.Keeper {
				v.Close()
			}
		}
	}
	return err
}
