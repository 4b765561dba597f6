package runner

import (
	"errors"
	"fmt"
	"io"
	"time"

	"github.com/godwit-vm/godwit/host/internal/keeper"
	"github.com/godwit-vm/godwit/host/internal/replica"
	"github.com/godwit-vm/godwit/host/internal/traffic"
	"github.com/godwit-vm/godwit/internal/waiting"
)

// This file decides what becomes of a worker whose talk has broken. The host may be
// dead, or this machine may be the one that is cut off: only the witnesses can tell.

const (
	// A gap of sleepFrom between two ticks is a sleep, and a machine that has slept
	// may take wakingTime to find its network again.
	sleepFrom  = 5 * time.Second
	wakingTime = time.Minute
	// candidateTime is how long a host that stands for leader is left to win. Voting it out would lose its work.
	candidateTime = 5 * time.Second
)

// What Network.Visit may say of a worker that is asked for again.
var (
	ErrSucceeded = &keeper.HostError{Reason: "it has kept the job while its home was out of reach"}
	// ErrUnreachable marks an error that may as well be this machine's fault.
	ErrUnreachable = errors.New("out of reach")

	errMute = errors.New("nothing has come from it for too long")
)

// An outage is the time from a break in a worker's talk until that goes on, or the worker is given up.
type outage struct {
	stall
	far         *remote
	terms       traffic.Terms
	cause       error
	began       time.Time
	toldOfSleep bool
}

// regain returns a new connection to a worker, or nil once the keeper has finished with it.
func (r *run) regain(far *remote, terms traffic.Terms, cause error) traffic.Conn {
	o := &outage{stall: stall{run: r}, far: far, terms: terms, cause: cause, began: time.Now()}
	defer o.leave()
	if errors.Is(cause, io.EOF) {
		o.cause = errors.New("it has stopped")
	}
	for {
		conn, again := o.try()
		if !again {
			return conn
		}
	}
}

func (o *outage) try() (conn traffic.Conn, again bool) {
	var gone, mute, needsVote, replaceable bool
	o.do(func() {
		gone, mute, needsVote = o.far.worker.Gone(), o.far.muted, o.needsVote(o.far)
		replaceable = o.keeper.Mirror() != nil || o.isDeputy()
	})
	if gone {
		return nil, false
	}
	// The witnesses come first. If they answer and then the host does not, the fault is not this machine's.
	var noMajority error
	if needsVote || replaceable {
		var view replica.View
		view, _, noMajority = o.elect(o.ctx, nil)
		if view.Term != 0 && view.Leader != o.lead.name {
			return nil, o.follow(view)
		}
	}
	refusal := errMute
	if mute {
		o.cause = errMute
	} else {
		conn, _, refusal = o.config.Network.Visit(o.ctx, o.far.worker.Name, o.terms, nil)
	}
	switch {
	case refusal == nil:
		return conn, false
	case errors.Is(refusal, ErrUnreachable) && o.waking(), errors.Is(refusal, ErrSucceeded) && time.Since(o.began) < candidateTime:
		return nil, waiting.Pause(o.ctx, retryPause/4)
	case noMajority != nil:
		return nil, o.waitFor(fmt.Errorf("host %q is out of reach, and %w", o.far.worker.Name, noMajority))
	}
	if o.giveUp(refusal) {
		return nil, false
	}
	return nil, waiting.Pause(o.ctx, retryPause/4)
}

// waitFor is wait, unless the job is stopping. It then runs no more tasks here, and should be saved with what there is.
func (o *outage) waitFor(why error) (again bool) {
	var stopping bool
	o.do(func() { stopping = o.stopping || o.ending })
	if !stopping {
		return o.wait(why)
	}
	o.do(func() {
		o.notice(fmt.Sprintf("%v; the job may run on there until `godwit kill %s` ends it", why, o.config.ID))
		o.keeper.Lose(o.far.worker, o.cause)
	})
	return false
}

// fence reports whether the worker has been voted out, or need not be.
func (o *outage) fence() (voted, ok bool) {
	// While the job is being taken back, this keeper leads already, but knows less than its deputy did.
	defer o.reclaiming.Take()()
	o.do(func() { voted = !o.far.worker.Gone() && o.needsVote(o.far) })
	if !voted {
		return false, true
	}
	without := func(v replica.View) replica.View { return v.Without(o.far.name()) }
	_, won, _ := o.elect(o.ctx, replica.AsLeader(o.lead.name, without)) // The next try finds out why not.
	return true, won
}

// giveUp reports whether the keeper has finished with the worker.
func (o *outage) giveUp(refusal error) bool {
	voted, ok := o.fence()
	mayRunOn := errors.Is(refusal, ErrUnreachable) || errors.Is(refusal, errMute)
	if !ok || voted && mayRunOn && !waiting.Pause(o.ctx, 2*replica.Lease) {
		return false
	}
	o.do(func() {
		if o.config.Successors != nil && mayRunOn && !o.far.worker.Gone() {
			go o.config.Successors.Dismiss(o.ctx, o.far.worker.Name, o.far.worker.Session)
		}
		o.keeper.Lose(o.far.worker, o.cause)
	})
	return true
}

// follow deals with a view that another leads.
func (o *outage) follow(view replica.View) (again bool) {
	if o.isDeputy() || view.Home != o.lead.name {
		o.do(o.stepDown)
		return false
	}
	switch {
	case o.reclaim():
		return true
	case o.waking():
		return waiting.Pause(o.ctx, retryPause)
	case view.Follower == o.lead.name && time.Since(o.began) >= candidateTime && o.fallBack(o.cause):
		return true
	case time.Since(o.began) < candidateTime:
		return waiting.Pause(o.ctx, retryPause/4)
	}
	return o.waitFor(fmt.Errorf("host %q has gone on with it, and neither that nor a host with a copy can be reached", traffic.HostOf(view.Leader)))
}

// waking reports whether this machine has only just woken, and may have yet to find its network.
func (o *outage) waking() (waking bool) {
	o.do(func() {
		o.noteSleep()
		waking = time.Since(o.woke) < wakingTime && !o.stopping
		if waking && !o.toldOfSleep {
			o.toldOfSleep = true
			o.notice(fmt.Sprintf("this machine has slept; trying to reach host %q for a minute before giving it up", o.far.worker.Name))
		}
	})
	return waking
}

// noteSleep goes by the wall clock, since on some systems the monotonic one sleeps too.
func (r *run) noteSleep() {
	now := time.Now()
	if !r.awake.IsZero() && now.Round(0).Sub(r.awake) > sleepFrom {
		r.woke = now
	}
	r.awake = now.Round(0)
}
