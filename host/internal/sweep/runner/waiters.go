package runner

import (
	"sync"

	"github.com/godwit-vm/godwit/host/internal/protocol"
	"github.com/godwit-vm/godwit/host/internal/talk"
	"github.com/godwit-vm/godwit/host/internal/waiting"
)

// sweepWaiters are those who wait for a sweep's last status.
type sweepWaiters struct {
	mu      sync.Mutex
	over    bool
	answers []func()
}

func (h *sweepHome) serveEnd(c *talk.Channel, mostRows int, gone <-chan struct{}) {
	w, answered := &h.waiters, make(chan struct{})
	w.mu.Lock()
	if w.over {
		w.mu.Unlock()
		c.Send(protocol.Message{Kind: protocol.Over})
		return
	}
	c.Send(protocol.Message{Kind: protocol.Done})
	w.answers = append(w.answers, func() {
		if !waiting.IsClosed(gone) {
			c.Send(talk.Carrying(protocol.Done, h.sweep.Status(mostRows)))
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
