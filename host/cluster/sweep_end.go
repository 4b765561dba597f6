package cluster

import (
	"context"
	"encoding/json"
	"sync"

	"github.com/godwit-vm/godwit/host/internal/protocol"
)

// SweepEnd waits for a sweep to end or be stopped, and returns its last status,
// with up to mostRows rows.
func (c *Cluster) SweepEnd(ctx context.Context, sweep string, mostRows int) (status SweepStatus, err error) {
	err = c.tell(ctx, sweep, protocol.Message{Kind: protocol.SweepEnd, Offset: uint64(max(mostRows, 0))}, func(t *jobTalk) error {
		if err := t.next(); err != nil {
			return err
		}
		return json.Unmarshal(t.answer.Body, &status)
	})
	return status, err
}

// sweepWaiters are those who wait for a sweep's last status.
type sweepWaiters struct {
	mu      sync.Mutex
	over    bool
	answers []func()
}

func (h *sweepHome) serveEnd(c *channel, mostRows int, gone <-chan struct{}) {
	w, answered := &h.waiters, make(chan struct{})
	w.mu.Lock()
	if w.over {
		w.mu.Unlock()
		c.Send(protocol.Message{Kind: protocol.Over})
		return
	}
	c.Send(protocol.Message{Kind: protocol.Done})
	w.answers = append(w.answers, func() {
		if !isClosed(gone) {
			c.Send(carrying(protocol.Done, h.sweep.Status(mostRows)))
		}
		close(answered)
	})
	w.mu.Unlock()
	select {
	case <-answered:
	case <-gone:
	}
}

func (w *sweepWaiters) answer() {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.over = true
	for _, answer := range w.answers {
		answer()
	}
}
