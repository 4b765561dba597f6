package sweep

import (
	"sync"

	"github.com/godwit-vm/godwit/host/internal/rpc"
	"github.com/godwit-vm/godwit/internal/waiting"
)

// sweepWaiters are those who wait for a sweep's last status.
type sweepWaiters struct {
	mu      sync.Mutex
	over    bool
	answers []func()
}

func (h *sweepHome) serveEnd(c *rpc.Channel, mostRows int, gone <-chan struct{}) {
	w, answered := &h.waiters, make(chan struct{})
	w.mu.Lock()
	if w.over {
		w.mu.Unlock()
		c.Send(rpc.Message{Kind: rpc.Over})
		return
	}
	c.Send(rpc.Message{Kind: rpc.Done})
	w.answers = append(w.answers, func() {
		if !waiting.IsClosed(gone) {
			c.Send(rpc.Carrying(rpc.Done, h.sweep.Status(mostRows)))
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
