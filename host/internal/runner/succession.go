package runner

import (
	"context"
	"crypto/rand"
	"errors"
	"slices"
	"time"

	"github.com/godwit-vm/godwit/host/internal/keeper"
	"github.com/godwit-vm/godwit/host/internal/replica"
	"github.com/godwit-vm/godwit/host/internal/traffic"
	"github.com/godwit-vm/godwit/internal/waiting"
	"github.com/godwit-vm/godwit/wire"
)

// This file passes a job from one keeper to the next. Each first wins a view, and then claims the workers.

// Successors is the part of a network through which a job changes keepers.
type Successors interface {
	// Witnesses chooses those of a job that is at stake on some hosts, or gives nil.
	Witnesses(hosts ...string) []string
	// Elect runs a replica.Round. It returns the latest view that it has learned of, even with an error.
	Elect(ctx context.Context, view replica.View, proposal replica.Proposal) (latest replica.View, won bool, err error)
	// Force returns a view that needs no vote, and tells the witnesses until ctx is done.
	Force(ctx context.Context, view replica.View) replica.View
	// Claim asks a worker to take terms in place of those of its last keeper.
	Claim(ctx context.Context, terms traffic.Terms, claim traffic.Claim) (traffic.Standing, error)
	// AskDeputies has each deputy of the job with that name or, with none, of this home offer a transfer. A deputy
	// lets go if take succeeds. The error is nil if one has, and otherwise a deputy's reason, or ErrNotDeserted.
	AskDeputies(ctx context.Context, job string, take func(Transfer) error) error
	// Dismiss has a host drop that session, as soon as it can be told.
	Dismiss(ctx context.Context, host, session string)
}

// A Candidate is a keeper that takes the place of another.
type Candidate struct {
	Transfer
	// Name is what views call it.
	Name string
	// Follower, if not empty, may go on from an older copy of its own, should this keeper be lost.
	Follower string
	// For a deputy, Host is the name of its host and ID that of the process.
	Host, ID string
	// Begun, if not nil, is called once it has claimed the workers.
	Begun func()
}

func newLeadership(candidate *Candidate) leadership {
	if candidate == nil {
		return leadership{name: rand.Text()}
	}
	return leadership{name: candidate.Name, view: candidate.Terms.View}
}

// inherited returns the terms that the last keeper gave, if there was one.
func (c Config) inherited() traffic.Terms {
	if c.Candidate == nil {
		return traffic.Terms{}
	}
	return c.Candidate.Terms
}

func (r *run) isDeputy() bool { return r.config.Candidate != nil && r.config.Candidate.Host != "" }

func (r *run) inherit(candidate Candidate, then func()) {
	r.later(func() func() {
		if !r.campaign(replica.Succeed(candidate.Name, candidate.Follower, candidate.Terms.View)) {
			return r.stepDown
		}
		join := r.claim(candidate.Handover)
		return func() {
			r.keeper.Succeed(candidate.Handover, join(), candidate.Host)
			then()
			if candidate.Begun != nil {
				candidate.Begun()
			}
		}
	})
}

// campaign puts a proposal until a majority has answered, and reports whether it won.
func (r *run) campaign(proposal replica.Proposal) bool {
	s := stall{run: r}
	defer s.leave()
	for {
		_, won, err := r.elect(r.ctx, proposal)
		if err == nil || !s.wait(err) {
			return won
		}
	}
}

// claim takes over all the workers of a handover that will have it. It must not hold the lock.
func (r *run) claim(handover *traffic.Handover) (join func() []keeper.Adopted) {
	joins := waiting.Gather(handover.Workers, func(assignment traffic.Assignment) []func() keeper.Adopted {
		var terms traffic.Terms
		r.do(func() { terms = r.newTerms() })
		standing, err := r.claimWorker(terms, traffic.Claim{Assignment: assignment, Position: handover.Position})
		if err != nil {
			return nil
		}
		terms.Resume = true
		conn, admission, err := r.config.Network.Visit(r.ctx, assignment.Host, terms, nil)
		if err != nil {
			return nil
		}
		return []func() keeper.Adopted{func() keeper.Adopted {
			return keeper.Adopted{Worker: r.join(assignment.Host, conn, terms, admission), Assignment: assignment, Standing: standing}
		}}
	})
	return func() (workers []keeper.Adopted) {
		for _, join := range joins {
			workers = append(workers, join())
		}
		return workers
	}
}

// claimWorker keeps trying for a while if the worker has the only state of some task.
func (r *run) claimWorker(terms traffic.Terms, claim traffic.Claim) (traffic.Standing, error) {
	precious := slices.ContainsFunc(claim.Stays, func(stay traffic.Stay) bool { return stay.Stateless })
	for began := time.Now(); ; {
		standing, err := r.config.Successors.Claim(r.ctx, terms, claim)
		if !precious || !errors.Is(err, ErrUnreachable) || time.Since(began) > wakingTime || !waiting.Pause(r.ctx, retryPause) {
			return standing, err
		}
	}
}

// reclaim takes the job back from its deputy, and reports whether this home leads it again.
func (r *run) reclaim() (leads bool) {
	defer r.reclaiming.Take()()
	r.do(func() { leads = r.lead.leads() })
	if leads { // The outage of another worker has seen to it.
		return true
	}
	transfer, err := TakeBack(r.ctx, r.config.Successors, "", r.lead.name)
	if err != nil {
		return false
	}
	var old []*remote
	r.do(func() {
		old = slices.Clone(r.remotes)
		r.keeper.Retire()
		r.learn(transfer.Terms.View)
		r.lead.stalled++
	})
	join := r.claim(transfer.Handover)
	r.do(func() {
		r.lead.stalled--
		r.keeper.Succeed(transfer.Handover, join(), "")
		r.hangUp(old)
	})
	return true
}

// fallBack has a home whose deputy is lost go on from what it has itself, and reports whether the witnesses let it.
func (r *run) fallBack(cause error) bool {
	defer r.reclaiming.Take()()
	_, won, _ := r.elect(r.ctx, func(v replica.View) (replica.View, bool) { // The next try finds out why not.
		return v.LedBy(r.lead.name, ""), v.Follower == r.lead.name
	})
	if !won {
		return false
	}
	r.do(func() {
		old := slices.Clone(r.remotes)
		for _, far := range old {
			r.keeper.Lose(far.worker, cause)
		}
		r.hangUp(old)
	})
	return true
}

// hangUp ends the talk with workers of an earlier term, and has their hosts drop those that nobody has claimed.
func (r *run) hangUp(old []*remote) {
	for _, far := range old {
		if far.conn != nil {
			far.conn.Close()
		}
		go r.config.Successors.Dismiss(r.ctx, far.worker.Name, far.worker.Session)
	}
}

// Handover returns a copy of what a deputy has now, for a successor that will find none of its workers.
func (j *Job) Handover() *traffic.Handover {
	var encoded []byte
	j.do(func() { encoded = j.keeper.Snapshot().Encode() })
	handover, _ := traffic.DecodeHandover(encoded) // It has just been written.
	handover.Workers = nil
	return handover
}

// Unshown returns a handover with only a deputy's output from that byte on, and how the job has ended.
func (j *Job) Unshown(from uint64) (unshown *traffic.Handover) {
	j.do(func() { unshown = j.keeper.Unshown(from) })
	return unshown
}

// HandOver stops a deputy, and returns all that it has. Its workers wait for the next
// keeper until the job is killed. With settle, the tasks are first stopped and saved,
// as far as they can be before ctx is done.
func (j *Job) HandOver(ctx context.Context, settle bool) (handover *traffic.Handover) {
	if settle {
		settled := make(chan struct{})
		j.do(func() {
			j.keeper.Hold()
			j.keeper.Save(func(*wire.Ledger) { close(settled) })
		})
		select {
		case <-settled:
		case <-ctx.Done():
		}
	}
	j.do(func() { handover = j.keeper.HandOver() })
	return handover
}

// Clock returns the job's, which a keeper that comes after this one must go on from.
func (j *Job) Clock() (elapsed time.Duration) {
	j.do(func() { elapsed = j.worker.Elapsed() })
	return elapsed
}
