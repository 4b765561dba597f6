package runner

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/godwit-vm/godwit/host/internal/keeper"
	"github.com/godwit-vm/godwit/host/internal/traffic"
	"github.com/godwit-vm/godwit/wire"
)

const (
	// A gap of sleepFrom between two ticks is a sleep, and a machine that has slept
	// may take wakingTime to find its network again.
	sleepFrom  = 5 * time.Second
	wakingTime = time.Minute
)

// What Network.Visit may say of a worker that is asked for again.
var (
	ErrDisowned  = &keeper.HostError{Reason: "while this run was out of reach, the job was attached to another terminal, or killed"}
	ErrSucceeded = &keeper.HostError{Reason: "it has kept the job while its home was out of reach"}
	// ErrUnreachable marks an error that may as well be this machine's fault.
	ErrUnreachable = errors.New("out of reach")
)

// Successors is the part of a network through which a job changes keepers.
type Successors interface {
	// Claim asks a worker to take terms in place of those of its last keeper.
	Claim(ctx context.Context, terms traffic.Terms, claim traffic.Claim) (traffic.Standing, error)
	// Reclaim takes the job from a deputy whose estate has that origin, or gives nil.
	Reclaim(ctx context.Context, origin uint64, except string) (*traffic.Estate, error)
	// Disown has a host drop that session, and any deputy of an earlier origin, as soon as it can be told.
	Disown(ctx context.Context, host, session string, origin uint64)
}

// An Heir is a keeper that takes the place of another.
type Heir struct {
	Estate *traffic.Estate
	// For a deputy, Host is the name of its host and ID that of the process.
	Host, ID string
	// Begun, if not nil, is called once it has claimed the workers.
	Begun func()
}

// claim takes over all the workers of an estate that will have it. It must not hold the lock.
func (r *run) claim(estate *traffic.Estate) (join func() []keeper.Heirloom) {
	joins := make([]func() keeper.Heirloom, len(estate.Posts))
	var group sync.WaitGroup
	for i, post := range estate.Posts {
		var terms traffic.Terms
		r.do(func() { terms = r.newTerms() })
		group.Go(func() {
			standing, err := r.config.Successors.Claim(r.ctx, terms, traffic.Claim{Post: post, Position: estate.Position, Handed: estate.Handed})
			if terms.Resume = true; err != nil {
				return
			}
			if conn, _, err := r.config.Network.Visit(r.ctx, post.Host, terms, nil); err == nil {
				joins[i] = func() keeper.Heirloom {
					return keeper.Heirloom{Worker: r.join(post.Host, conn, terms), Post: post, Standing: standing}
				}
			}
		})
	}
	group.Wait()
	return func() (workers []keeper.Heirloom) {
		for _, join := range joins {
			if join != nil {
				workers = append(workers, join())
			}
		}
		return workers
	}
}

func (r *run) inherit(heir Heir, then func()) {
	r.later(func() func() {
		join := r.claim(heir.Estate)
		return func() {
			r.keeper.Succeed(heir.Estate, join(), heir.Host)
			if then(); heir.Begun != nil {
				heir.Begun()
			}
		}
	})
}

// redial asks for a worker again, with more patience if this machine has only just woken.
func (r *run) redial(far *remote, terms traffic.Terms) (traffic.Conn, error) {
	for told := false; ; told = true {
		conn, _, err := r.config.Network.Visit(r.ctx, far.worker.Name, terms, nil)
		waking := false
		r.do(func() {
			r.noteSleep()
			waking = errors.Is(err, ErrUnreachable) && !far.worker.Gone() && time.Since(r.woke) < wakingTime
			if waking && !told {
				r.notice(fmt.Sprintf("this machine has slept; trying to reach host %q for a minute before giving it up", far.worker.Name))
			}
		})
		if !waking {
			return conn, err
		}
		select {
		case <-r.ctx.Done():
			return nil, err
		case <-time.After(time.Second):
		}
	}
}

// noteSleep goes by the wall clock, since on some systems the monotonic one sleeps too.
func (r *run) noteSleep() {
	now := time.Now()
	if !r.awake.IsZero() && now.Round(0).Sub(r.awake) > sleepFrom {
		r.woke = now
	}
	r.awake = now.Round(0)
}

// giveUp deals with a worker whose talk broke for one reason, and could not be had again for another.
func (r *run) giveUp(far *remote, cause, refusal error) {
	disowned := errors.Is(refusal, ErrDisowned) || errors.Is(r.reclaim(far, refusal), ErrDisowned)
	r.do(func() {
		if disowned && !far.worker.Gone() {
			r.end(ErrDisowned)
		}
		mirror, origin := r.keeper.Mirror()
		if mirror == far.worker {
			origin++
		}
		if r.config.Successors != nil && !r.isDeputy() && !far.worker.Gone() && (errors.Is(refusal, ErrUnreachable) || errors.Is(refusal, ErrSucceeded)) {
			go r.config.Successors.Disown(r.ctx, far.worker.Name, far.worker.Session, origin)
		}
		r.keeper.Lose(far.worker, cause)
	})
}

func (r *run) isDeputy() bool { return r.config.Heir != nil && r.config.Heir.Host != "" }

// reclaim looks for a deputy, after a worker could not be had again, and takes the job back from it.
func (r *run) reclaim(far *remote, cause error) error {
	r.reclaiming.Lock()
	defer r.reclaiming.Unlock()
	var origin uint64
	succeeded := errors.Is(cause, ErrSucceeded)
	r.do(func() {
		// After a sleep, any worker may have been let go by a deputy that has finished with it.
		slept := time.Since(r.woke) < wakingTime
		if mirror, current := r.keeper.Mirror(); !far.worker.Gone() && (succeeded || slept || far.worker == mirror) {
			origin = current
		}
	})
	if origin == 0 || r.isDeputy() {
		return nil
	}
	except := far.worker.Name
	if succeeded {
		except = ""
	}
	estate, err := r.config.Successors.Reclaim(r.ctx, origin, except)
	if estate == nil {
		return err
	}
	var old []*remote
	r.do(func() {
		if _, current := r.keeper.Mirror(); current != origin || r.ending {
			estate = nil
		} else {
			old = slices.Clone(r.remotes)
			r.keeper.Retire()
		}
	})
	if estate == nil {
		return nil
	}
	join := r.claim(estate)
	r.do(func() {
		r.keeper.Succeed(estate, join(), "")
		for _, far := range old {
			if far.conn != nil {
				far.conn.Close()
			}
			go r.config.Successors.Disown(r.ctx, far.worker.Name, far.worker.Session, origin+1)
		}
	})
	return nil
}

// Estate returns what a deputy has now, encoded, for a successor that will find none of its workers.
func (j *Job) Estate() (encoded []byte) {
	j.do(func() {
		estate := j.keeper.Estate()
		estate.Posts = nil
		encoded = estate.Encode()
	})
	return encoded
}

// Unshown returns, as an encoded estate, a deputy's output from that byte on, and how the job has ended.
func (j *Job) Unshown(from uint64) (encoded []byte) {
	j.do(func() { encoded = j.keeper.Unshown(from).Encode() })
	return encoded
}

// Bequeath stops a deputy, and returns all that it has. Its workers wait for the next
// keeper until the job is killed. With settle, the tasks are first stopped and saved,
// as far as they can be before ctx is done.
func (j *Job) Bequeath(ctx context.Context, settle bool) (estate *traffic.Estate) {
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
	j.do(func() { estate = j.keeper.Bequeath() })
	return estate
}

// Clock returns the job's, which a keeper that comes after this one must go on from.
func (j *Job) Clock() (elapsed time.Duration) {
	j.do(func() { elapsed = j.worker.Elapsed() })
	return elapsed
}
