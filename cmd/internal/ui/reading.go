package ui

import (
	"sync"
	"time"
)

const (
	// patience is how long a request waits for a fresh reading before it takes the last one.
	patience = 300 * time.Millisecond
	// A reading is followed by a rest of restFactor times its length, within
	// these bounds, so that watching a huge job takes a small share of its time.
	restFactor          = 9
	leastRest, mostRest = 500 * time.Millisecond, 10 * time.Second
)

// A reading is the latest answer to a question. All open pages share it, and a
// process that is slow to answer holds up only its own part of them.
type reading[T any] struct {
	read func() (T, error)
	// cheap says that a slow read has only waited for a silent process, and needs no long rest.
	cheap bool

	mu       sync.Mutex
	latest   sample[T]
	due      time.Time
	underWay chan struct{} // Closed when the read is over.
	expired  bool          // The read that is under way may have missed a change.
}

// A sample keeps its last good value through an error.
type sample[T any] struct {
	value T
	at    time.Time // Zero until there is a value.
	err   error
}

// begin starts a read if one is due, and returns without waiting.
func (r *reading[T]) begin() {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.underWay != nil || time.Now().Before(r.due) {
		return
	}
	r.underWay, r.expired = make(chan struct{}), false
	go func() {
		began := time.Now()
		value, err := r.read()
		r.mu.Lock()
		defer r.mu.Unlock()
		r.latest.err = err
		if err == nil {
			r.latest.value, r.latest.at = value, time.Now()
		}
		rest := leastRest
		if !r.cheap {
			rest = min(max(restFactor*time.Since(began), leastRest), mostRest)
		}
		if !r.expired {
			r.due = time.Now().Add(rest)
		}
		close(r.underWay)
		r.underWay = nil
	}()
}

// await returns the latest sample once no read is under way, or at a deadline.
func (r *reading[T]) await(deadline time.Time) sample[T] {
	r.mu.Lock()
	underWay := r.underWay
	r.mu.Unlock()
	if underWay != nil {
		select {
		case <-underWay:
		case <-time.After(time.Until(deadline)):
		}
	}
	return r.last()
}

// last returns the latest sample at once.
func (r *reading[T]) last() sample[T] {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.latest
}

// expire makes the next read due at once.
func (r *reading[T]) expire() {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.due, r.expired = time.Time{}, true
}
