package worker

import (
	"sync"
	"sync/atomic"
)

// This file shares a number of cores among the tasks that want one, first
// come first served.

// A Runnable takes a turn on a core, and puts itself back if it wants another.
type Runnable interface{ Turn() }

// A Pool has a goroutine for each core that is in use, and none when idle.
//
// Put does not start one. Waking a core costs more than a short task does, and
// the task that made another runnable is often about to wait. So whoever puts a
// runner and then keeps its own core, or has none, calls Rouse.
type Pool struct {
	size  int
	spare atomic.Bool // Some runner waits though a core is free.

	mu      sync.Mutex
	queue   []Runnable
	head    int
	working int
	fitting *fitting // Nil unless FitThreads has been called.
}

// NewPool returns a pool of that many cores.
func NewPool(size int) *Pool { return &Pool{size: max(size, 1)} }

// Size returns the number of cores.
func (p *Pool) Size() int { return p.size }

// Busy returns how many runners have or want a core.
func (p *Pool) Busy() int {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.working + len(p.queue) - p.head
}

// Put queues a runner.
func (p *Pool) Put(r Runnable) {
	p.mu.Lock()
	if p.head > len(p.queue)/2 {
		kept := copy(p.queue, p.queue[p.head:])
		clear(p.queue[kept:])
		p.queue, p.head = p.queue[:kept], 0
	}
	p.queue = append(p.queue, r)
	p.unlock()
}

// Spare reports whether Rouse would start something.
func (p *Pool) Spare() bool { return p.spare.Load() }

// Rouse puts a free core to work, which rouses the next if there is more to do.
func (p *Pool) Rouse() {
	if p.Spare() {
		p.mu.Lock()
		p.rouse()
		p.unlock()
	}
}

// Block lends the caller's core to others while it calls wait.
func (p *Pool) Block(wait func()) {
	p.mu.Lock()
	p.working--
	p.rouse()
	p.unlock()
	defer func() {
		p.mu.Lock()
		p.working++ // That may be one too many, until the first turn ends.
		p.unlock()
	}()
	wait()
}

func (p *Pool) wanted() bool { return p.head < len(p.queue) && p.working < p.size }

func (p *Pool) unlock() {
	if wanted := p.wanted(); wanted != p.spare.Load() {
		p.spare.Store(wanted)
	}
	p.mu.Unlock()
}

func (p *Pool) rouse() {
	if p.wanted() {
		p.working++
		go p.work()
	}
}

func (p *Pool) work() {
	p.mu.Lock()
	for p.head < len(p.queue) && p.working <= p.size {
		r := p.queue[p.head]
		p.queue[p.head] = nil
		p.head++
		p.fitting.noteTurn(r)
		p.rouse()
		p.unlock()
		r.Turn()
		p.mu.Lock()
	}
	p.working--
	p.unlock()
}
