package server

import (
	"context"
	"time"

	"github.com/godwit-vm/godwit/host/internal/rpc"
	"github.com/godwit-vm/godwit/host/internal/sched"
	"github.com/godwit-vm/godwit/internal/machine"
	"github.com/godwit-vm/godwit/internal/waiting"
)

// This file is for a host that works only while the machine's own users leave it idle.

// watchEvery is how often it measures the machine's load.
const watchEvery = 500 * time.Millisecond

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
			changed := owner.Observe(machine.Uptime(), load())
			switch {
			case !changed:
			case owner.Back:
				left = make(chan struct{})
				s.yield(ctx, left)
			default:
				close(left)
				s.changeReasons(func(c *closedReasons) { c.occupied = false })
				s.tell("the machine is idle, so it takes work again")
			}
		}
	}()
}

// yield sends all tasks and detached jobs away, and keeps trying until left is closed.
func (s *server) yield(ctx context.Context, left <-chan struct{}) {
	s.changeReasons(func(c *closedReasons) { c.occupied = true })
	s.tell("the machine is in use, so it hands its work back and takes no more")
	for _, v := range s.host.Visits() {
		v.Yield()
	}
	go func() {
		for len(s.detached.evict(ctx)) > 0 {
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
