package runner

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/godwit-vm/godwit/host/internal/engine"
	"github.com/godwit-vm/godwit/host/internal/replica"
	"github.com/godwit-vm/godwit/host/internal/traffic"
	"github.com/godwit-vm/godwit/host/internal/worker"
	"github.com/godwit-vm/godwit/internal/hint"
	"github.com/godwit-vm/godwit/internal/waiting"
)

const (
	// NoticeTime is how long a host may need to find that a keeper has gone, after another has.
	NoticeTime = 3 * time.Second
	// campaignTime is enough to win a view, and to give up the workers that do not answer.
	campaignTime = 10 * time.Second
	// leastKeeping is the shortest time between two copies of a deputy on disk.
	leastKeeping = 2 * time.Second
)

// ErrNotDeserted says that no host has a job of that name whose home is away.
var ErrNotDeserted = errors.New("no host has the job without its home")

// A deputy leads an attached job on a host while the job's home is out of reach.
type deputy struct {
	name    string        // In views.
	terms   traffic.Terms // Keeper is the home's.
	program *engine.Program
	trusted func() bool // Whether the home is still a member.
	job     *Job
	begun   chan struct{} // Closed once it has won a view, and claimed the workers.
	retired chan struct{}

	// turn is held while the deputy is written to disk, sealed, given away or retired.
	turn waiting.Turn
	// sealed says that the witnesses know that no other copy may go on.
	sealed bool
}

func alwaysTrusted() bool { return true }

// deputize has a deputy stand for leader. It needs the lock.
func (h *Host) deputize(transfer Transfer, name string, trusted func() bool) *deputy {
	terms := transfer.Terms
	d := &deputy{
		name: name, terms: terms, program: transfer.Program, trusted: trusted, job: transfer.NewJob(engine.Surroundings{}),
		begun: make(chan struct{}), retired: make(chan struct{}), turn: waiting.NewTurn(),
	}
	candidate := &Candidate{Transfer: transfer, Name: name, Host: h.config.Name, ID: h.config.ID, Begun: func() { close(d.begun) }}
	// Work that leaves no trace outside may be repeated, so the home need not wait for a deputy that is lost.
	if !d.program.CallsOut() && !h.config.LetsAct(d.program) {
		candidate.Follower = terms.View.Home
	}
	links := h.config.Links(terms.Keeper)
	d.job.Prepare(Config{
		ID: terms.Job, Network: links, Successors: links, Candidate: candidate, Cores: h.config.Cores, Every: terms.Every,
		Notice: func(text string) { h.tell("%q: %s", terms.Job, text) },
	})
	h.deputies = append(h.deputies, d)
	go func() {
		// Once it has won, the job waits for this deputy, so it must outlast a crash from then on.
		h.keep(d, func() Transfer { return transfer })
		// Any other end is in the deputy's handover.
		if _, err := d.job.Run(context.Background()); errors.Is(err, ErrDisowned) {
			h.retire(d)
			h.tellDropped(terms.Job)
		}
	}()
	go h.tend(d)
	if terms.Checkpoints { // Such a job goes on when its command is run again, so no copy may stay.
		go h.config.WhenGone(terms.Keeper, d.retired, func() { h.retire(d) })
	}
	return d
}

// awaitLead fails unless the deputy leads its job. It waits for one that has only just stood.
func (d *deputy) awaitLead() error {
	select {
	case <-d.begun:
		return nil
	case <-d.retired:
		return ErrNotDeserted
	case <-time.After(campaignTime):
		return hint.Errorf("%w", replica.ErrNoMajority).Suggest("%s", TakeOverHint(d.terms.Job))
	}
}

func (d *deputy) transfer(handover *traffic.Handover) Transfer {
	terms := d.terms
	terms.Elapsed, terms.View = d.job.Clock(), d.job.View()
	return Transfer{terms, d.program, handover}
}

// tend keeps a deputy on disk, as often as costs 2% of the time, until it should be no more.
func (h *Host) tend(d *deputy) {
	expiry := time.After(AbsenceTime)
	// The first copy lacked the states of this host's own tasks, which come as soon as it has claimed them.
	for wait := leastKeeping / 10; d.trusted(); {
		select {
		case <-d.retired:
			return
		case <-expiry:
			h.retire(d)
		case <-time.After(wait):
			began := time.Now()
			if waiting.IsClosed(d.begun) {
				h.keep(d, func() Transfer { return d.transfer(d.job.Handover()) })
				wait = max(leastKeeping, intervalPerCost*time.Since(began))
			}
		}
	}
	h.retire(d)
}

func (h *Host) keep(d *deputy, transfer func() Transfer) {
	defer d.turn.Take()()
	if waiting.IsClosed(d.retired) {
		return
	}
	if err := h.config.Keep(d.name, transfer()); err != nil {
		h.config.NoticeOnce(fmt.Sprintf("cannot keep %q on disk: %v", d.terms.Job, err))
	}
}

// retire ends a deputy for good, with the tasks that no other keeper has claimed.
func (h *Host) retire(d *deputy) {
	defer d.turn.Take()()
	if h.withdraw(d) {
		h.config.Discard(d.terms.Keeper)
	}
}

// withdraw ends a deputy in memory, and reports whether it was there.
func (h *Host) withdraw(d *deputy) bool {
	h.mu.Lock()
	i := slices.Index(h.deputies, d)
	if i >= 0 {
		h.deputies = slices.Delete(h.deputies, i, i+1)
		close(d.retired)
	}
	h.mu.Unlock()
	d.job.Kill()
	return i >= 0
}

func (h *Host) deputiesThat(suit func(traffic.Terms) bool) []*deputy {
	h.mu.Lock()
	defer h.mu.Unlock()
	return slices.DeleteFunc(slices.Clone(h.deputies), func(d *deputy) bool { return !suit(d.terms) })
}

// findDeputy finds the deputy of a home or, if that is not named, of a job. It waits for one that is about to begin.
func (h *Host) findDeputy(home, job string) (*deputy, error) {
	concerns := func(terms traffic.Terms) bool { return terms.Keeper == home || home == "" && terms.Job == job }
	var found []*deputy
	var mirrors []*worker.Visit
	h.within(func() bool {
		// A mirror that a home has begun becomes a deputy only if that home stays silent.
		mirrors = slices.DeleteFunc(h.visitsThat(concerns), func(v *worker.Visit) bool { return !v.Mirrors() || home != "" && v.Terms().Deputy == "" })
		found = h.deputiesThat(concerns)
		return len(found) > 0 || len(mirrors) == 0
	})
	if len(found) > 0 {
		return found[len(found)-1], nil
	}
	for _, v := range mirrors {
		if _, err := h.ask(v.Terms()); err != nil && v.Away() {
			return nil, hint.Errorf("host %q has the job, but %w", h.config.Name, err).Suggest("%s", TakeOverHint(v.Terms().Job))
		}
	}
	return nil, ErrNotDeserted
}

// giveAway stops a deputy, and offers a transfer. If that fails the deputy stands again,
// and loses if the other has won after all.
func (h *Host) giveAway(ctx context.Context, d *deputy, settle bool, offer func(Transfer) error) error {
	if err := d.awaitLead(); err != nil {
		return err
	}
	defer d.turn.Take()()
	if waiting.IsClosed(d.retired) {
		return ErrNotDeserted
	}
	transfer := d.transfer(d.job.HandOver(ctx, settle))
	err := offer(transfer)
	if err != nil {
		transfer.Terms.Elapsed = d.job.Clock()
		h.mu.Lock()
		h.deputize(transfer, d.name, d.trusted)
		h.mu.Unlock()
	}
	h.withdraw(d)
	return err
}

// Yield offers a job to its home or, if only the job is named, to a new one. The offer fails unless that has won a view.
func (h *Host) Yield(home, job string, offer func(Transfer) error) error {
	d, err := h.findDeputy(home, job)
	if err != nil {
		return err
	}
	return h.giveAway(h.life, d, false, func(transfer Transfer) error {
		if err := offer(transfer); err != nil {
			return err
		}
		h.config.Discard(d.terms.Keeper)
		h.tell("%q has a home again", d.terms.Job)
		return nil
	})
}

// Relieve hands each deputy to another host or, if this one is stopping, keeps it on disk.
// Choose names a host for the job of a home, or gives "". It returns the jobs that are still in memory.
func (h *Host) Relieve(ctx context.Context, stopping bool, choose func(home string) string, entrust func(to string, transfer Transfer) error) (kept []string) {
	for _, d := range h.deputiesThat(anyTerms) {
		to := choose(d.terms.Keeper)
		if to == "" && !stopping {
			kept = append(kept, d.terms.Job)
			continue
		}
		err := h.giveAway(ctx, d, true, func(transfer Transfer) error { return h.relieve(d, transfer, to, stopping, entrust) })
		if err != nil && !errors.Is(err, ErrNotDeserted) {
			h.tell("cannot hand %q over: %v", d.terms.Job, err)
			kept = append(kept, d.terms.Job)
		}
	}
	return kept
}

func (h *Host) relieve(d *deputy, transfer Transfer, to string, stopping bool, entrust func(string, Transfer) error) error {
	leaving, terms := *transfer.Handover, transfer.Terms
	leaving.Workers = slices.DeleteFunc(slices.Clone(leaving.Workers), func(p traffic.Assignment) bool { return p.Host == h.config.Name })
	transfer.Handover = &leaving
	err := entrust(to, transfer)
	switch {
	case err == nil:
		h.config.Discard(terms.Keeper)
		h.tell("%q was handed to %q", terms.Job, to)
	case !stopping:
		return err
	default:
		leaving.Workers = nil
		if err := h.config.Keep(d.name, transfer); err != nil {
			return err
		}
		h.tell("%q is kept on disk, and goes on when this host is started again", terms.Job)
	}
	for _, v := range h.visitsThat(func(other traffic.Terms) bool { return other.Keeper == terms.Keeper }) {
		v.Close()
	}
	return nil
}

// Entrust takes the place of another host's deputy.
func (h *Host) Entrust(transfer Transfer) error {
	h.mu.Lock()
	d := h.deputize(transfer, traffic.NameInViews(h.config.Name, rand.Text()), alwaysTrusted)
	h.mu.Unlock()
	if err := d.awaitLead(); err != nil {
		return err
	}
	h.tell("%q is kept here until its home is back", d.terms.Job)
	return nil
}

// Restore has a deputy that was kept on disk stand again.
func (h *Host) Restore(name string, transfer Transfer) {
	// The job's second copy is further than this one, so it is given the time to stand first.
	others := slices.DeleteFunc(h.config.Links(transfer.Terms.Keeper).Peers(), func(host string) bool { return host == h.config.Name })
	if len(others) > 0 && !waiting.Pause(h.life, NoticeTime) {
		return
	}
	h.mu.Lock()
	defer h.mu.Unlock()
	h.deputize(transfer, name, alwaysTrusted)
	h.tell("%q goes on here until its home is back", transfer.Terms.Job)
}

// Kill ends a job whose home is away, and fails unless that is final.
func (h *Host) Kill(job string) error {
	d, err := h.findDeputy("", job)
	if errors.Is(err, ErrNotDeserted) {
		return h.killVisits(job)
	} else if err == nil {
		err = d.awaitLead()
	}
	if err != nil {
		return err
	}
	if err := d.job.Seal(true); err != nil {
		return hint.Errorf("cannot end the job for good, since %w", err).Suggest("%s", TakeOverHint(job))
	}
	h.retire(d)
	return nil
}

// killVisits is Kill for a job with no deputy. It never succeeds: the home may be alive, and has the main task.
func (h *Host) killVisits(job string) error {
	outcome := ErrNotDeserted
	for _, v := range h.visitsThat(func(terms traffic.Terms) bool { return terms.Job == job && terms.View.Term != 0 }) {
		terms := v.Terms()
		if !v.Away() {
			continue
		}
		// A home that comes back must not take this for a crash, and repeat the commands that were run without it.
		view, _, err := h.config.Links(terms.Keeper).Elect(h.life, terms.View, func(latest replica.View) (replica.View, bool) {
			return latest.Killed(), latest.Leader != "" && latest.Leader == latest.Home && latest.Admits(traffic.NameInViews(h.config.Name, terms.Session), terms.View)
		})
		if err != nil {
			return hint.Errorf("cannot end the job for good, since %w", err).Suggest("give the command again when they are back")
		}
		if view.Leader == "" {
			h.Drop(v)
			outcome = hint.Errorf("the job's tasks on hosts have been ended, but its home is out of reach").Suggest("if that process still lives, end it on its own machine")
		}
	}
	return outcome
}

// TakeOver has a job whose home is away go on here without a majority.
func (h *Host) TakeOver(job string) error {
	named := func(terms traffic.Terms) bool { return terms.Job == job }
	for _, d := range h.deputiesThat(named) {
		return d.job.TakeOver()
	}
	for _, v := range h.visitsThat(named) {
		if terms := v.Terms(); v.Mirrors() && v.Away() {
			v.Overrule(h.config.Links(terms.Keeper).Force(h.life, terms.View))
			h.Promote(v)
			return nil
		}
	}
	return ErrNotDeserted
}

// Peek returns a handover with only a deputy's output from that byte on and, once that is final, how the job has ended.
func (h *Host) Peek(job string, from uint64) (*traffic.Handover, error) {
	for _, d := range h.deputiesThat(func(terms traffic.Terms) bool { return terms.Job == job }) {
		if waiting.IsClosed(d.begun) {
			unshown := d.job.Unshown(from)
			unshown.Over = unshown.Over && d.seal()
			return unshown, nil
		}
	}
	return nil, ErrNotDeserted
}

func (d *deputy) seal() bool {
	defer d.turn.Take()()
	d.sealed = d.sealed || d.job.Seal(false) == nil
	return d.sealed
}
