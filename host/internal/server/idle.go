package server

import (
	"context"
	"errors"
	"time"

	"github.com/godwit-vm/godwit/host/internal/rpc"
	"github.com/godwit-vm/godwit/host/internal/sched"
	"github.com/godwit-vm/godwit/internal/machine"
	"github.com/godwit-vm/godwit/internal/waiting"
)

// watchEvery is how often a host that works only when idle measures the machine's load.
const watchEvery = 500 * time.Millisecond

// hostOccupied is the state of such a host while its owner is at work.
const hostOccupied = "occupied"

var errOccupied = errors.New("its owner is using it")

// watchOwner has the host hand its work back whenever the machine's own users
// return, until ctx ends. It returns once it knows whether they are there now.
func (s *server) watchOwner(ctx context.Context) {
	var others machine.Others
	load := func() float64 { return others.Cores(min(s.cores.Busy(), s.cores.Size())) }
	load()
	time.Sleep(watchEvery / 2)
	owner, left := sched.NewOwner(machine.Uptime(), load()), make(chan struct{})
	if owner.Back {
		s.yield(ctx, left)
	}
	go func() {
		for waiting.Pause(ctx, watchEvery) {
			switch {
			case !owner.Observe(machine.Uptime(), load()):
			case owner.Back:
				left = make(chan struct{})
				s.yield(ctx, left)
			default:
				close(left)
				s.change(func() { s.occupied = false })
				s.tell("the machine is idle, so it takes work again")
			}
		}
	}()
}

// yield sends all tasks and detached jobs away, and keeps trying until left is closed.
func (s *server) yield(ctx context.Context, left <-chan struct{}) {
	s.change(func() { s.occupied = true })
	s.tell("the machine is in use, so it hands its work back and takes no more")
	for _, v := range s.host.Visits() {
		v.Yield()
	}
	go func() {
		for len(s.evictDetachedJobs(ctx)) > 0 {
			select {
			case <-left:
				return
			case <-ctx.Done():
				return
			case <-time.After(rpc.SeekEvery):
			}
		}
	}()
}

// change alters one of the reasons for which the host may take no work.
func (s *server) change(reason func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	reason()
	s.draining = s.drained || s.stopping || s.occupied
	s.mesh.Dialer.Agent.SetClosed(s.draining)
}

// whyClosed needs the lock.
func (s *server) whyClosed() (state string, err error) {
	if s.occupied && !s.drained && !s.stopping {
		return hostOccupied, errOccupied
	}
	return rpc.HostDraining, errDraining
}
