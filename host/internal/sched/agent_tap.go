package sched

import (
	"sync"
	"time"

	"github.com/godwit-vm/godwit/host/internal/traffic"
)

// A frame carries the sender's own record if that has changed or ownEvery has
// passed, and what it has heard of others less often.
const (
	ownEvery     = 100 * time.Millisecond
	hearsayEvery = 700 * time.Millisecond
)

type tap struct {
	traffic.Conn
	agent *Agent
	owner string

	mu                 sync.Mutex
	ownDue, hearsayDue time.Duration
	busy, changes      uint64
	// echo is the last stamp that came and has not been sent back, and came is when.
	echo, came time.Duration
}

// Tap has load records and time stamps ride on the frames of a run's talk with a
// worker. It sends no frame of its own.
func (a *Agent) Tap(conn traffic.Conn, owner string) traffic.Conn {
	return &tap{Conn: conn, agent: a, owner: owner}
}

func (t *tap) Send(frame traffic.Frame) {
	a := t.agent
	t.mu.Lock()
	defer t.mu.Unlock()
	a.mu.Lock()
	now := a.config.Now()
	if busy := a.record(now).Busy; now >= t.ownDue || busy != t.busy || a.changes != t.changes {
		hearsay := now >= t.hearsayDue
		if hearsay {
			t.hearsayDue = now + hearsayEvery
		}
		frame.Load, frame.Sent = a.news(now, t.owner, hearsay), now
		t.ownDue, t.busy, t.changes = now+ownEvery, busy, a.changes
		if t.echo != 0 {
			frame.Echo, t.echo = t.echo+now-t.came, 0
		}
	}
	a.mu.Unlock()
	t.Conn.Send(frame)
}

func (t *tap) Receive() (traffic.Frame, error) {
	frame, err := t.Conn.Receive()
	if err != nil || frame.Load == nil {
		return frame, err
	}
	now := t.agent.config.Now()
	t.mu.Lock()
	t.echo, t.came = frame.Sent, now
	t.mu.Unlock()
	// A round trip as long as a record lives was spent asleep, not on the link.
	if sender, ok := t.agent.Hear(frame.Load); ok && frame.Echo != 0 && now-frame.Echo < Lifetime {
		t.agent.Time(sender.Key, now-frame.Echo)
	}
	return frame, nil
}
