package worker

import (
	"runtime"
	"time"
)

// This file has tasks that exchange letters with other hosts carry those on their own threads.
//
// A letter passes through several goroutines. If Go has a thread to spare it wakes that for them, and the system
// often has it wait behind one that computes. With no more threads than tasks there is none to wake.

const (
	fitEvery = 50 * time.Millisecond
	// briskExchanges is how many in that time are worth it.
	briskExchanges = 10
)

// A fitting is what a pool has seen since it last chose the number of threads. The pool's lock guards it.
type fitting struct {
	most      int // Threads.
	exchanges int
	runners   map[Runnable]bool // That have had a turn, up to most. It is nil unless keepFitted is running.
}

// FitThreads holds GOMAXPROCS to the pool's size, and lower while its tasks exchange letters
// briskly. It is for a pool that is not yet in use, in a process that does nothing else.
func (p *Pool) FitThreads() {
	p.fitting = &fitting{most: min(runtime.GOMAXPROCS(0), p.size)}
	setThreads(p.fitting.most)
}

// setThreads avoids a needless call, after which Go would no longer follow a container's limit.
func setThreads(threads int) {
	if threads != runtime.GOMAXPROCS(0) {
		runtime.GOMAXPROCS(threads)
	}
}

// Exchanged says that a task has posted a letter to another host, and then asked for one.
func (p *Pool) Exchanged() {
	f := p.fitting
	if f == nil {
		return
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	f.exchanges++
	if f.runners == nil {
		f.runners = map[Runnable]bool{}
		go p.keepFitted()
	}
}

// Yield lets what the caller has posted leave, unless another thread can see to that.
func (p *Pool) Yield() {
	if p.Busy() >= runtime.GOMAXPROCS(0) {
		runtime.Gosched()
	}
}

func (f *fitting) noteTurn(r Runnable) {
	if f != nil && f.runners != nil && len(f.runners) < f.most {
		f.runners[r] = true
	}
}

// keepFitted lasts while the exchanges are brisk.
func (p *Pool) keepFitted() {
	for {
		time.Sleep(fitEvery)
		threads, brisk := p.review()
		if !brisk {
			break
		}
		setThreads(threads)
	}
	setThreads(p.fitting.most)
	p.mu.Lock()
	p.fitting.runners = nil
	p.mu.Unlock()
}

// review returns how many threads the runners could have used since the last call.
func (p *Pool) review() (threads int, brisk bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	f := p.fitting
	// A runner whose one turn has lasted all that time is working, but is not among the runners.
	threads, brisk = min(max(len(f.runners), p.working, 1), f.most), f.exchanges >= briskExchanges
	f.exchanges = 0
	clear(f.runners)
	return threads, brisk
}
