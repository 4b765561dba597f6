// Package netlab makes slow links and private networks for tests and benchmarks,
// since loopback hides what delay and partitions do.
package netlab

import (
	"sync"
	"time"
)

// A Line sends packets late, and in order.
type Line struct {
	delay time.Duration
	queue chan func()
}

// NewLine returns one that works until it is closed.
func NewLine(delay time.Duration) Line {
	line := Line{delay, make(chan func(), 4096)}
	go func() {
		for send := range line.queue {
			send()
		}
	}()
	return line
}

// Put has send called after the line's delay.
func (l Line) Put(send func()) { l.putAt(time.Now(), send) }

func (l Line) putAt(start time.Time, send func()) {
	l.queue <- func() {
		time.Sleep(time.Until(start.Add(l.delay)))
		send()
	}
}

// Close lets the packets that are under way arrive.
func (l Line) Close() { close(l.queue) }

// A Link joins a machine to the network.
type Link struct {
	Delay time.Duration // Each way.
	Rate  float64       // In bits a second each way, or 0 for no limit.
}

// longestQueue is the wait beyond which a link drops packets.
const longestQueue = 100 * time.Millisecond

// A bottleneck is one direction of a link.
type bottleneck struct {
	mu   sync.Mutex
	free time.Time // When the last packet will have passed.
}

// pass returns when a packet has passed, or false if it is dropped.
func (b *bottleneck) pass(came time.Time, bytes int, rate float64) (time.Time, bool) {
	if rate == 0 {
		return came, true
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	wait := max(b.free.Sub(came), 0)
	if wait > longestQueue {
		return came, false
	}
	b.free = came.Add(wait + time.Duration(8*float64(bytes)/rate*float64(time.Second)))
	return b.free, true
}
