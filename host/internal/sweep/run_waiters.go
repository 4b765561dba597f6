package sweep

import (
	"sync"

	"github.com/godwit-vm/godwit/host/internal/keeper"
	"github.com/godwit-vm/godwit/host/internal/rpc"
	"github.com/godwit-vm/godwit/internal/waiting"
)

// waiters are those who wait for a sweep's last status.
type waiters struct {
	mu      sync.Mutex
	over    bool
	answers []func()
}

func (h *home) answerEnd(call *rpc.Call, request AwaitEnd, reply func(Status)) error {
	w, answered, gone := &h.waiters, make(chan struct{}), call.Conn.Done()
	w.mu.Lock()
	if w.over {
		w.mu.Unlock()
		return keeper.ErrOver
	}
	call.Send(rpc.Done{})
	w.answers = append(w.answers, func() {
		if !waiting.IsClosed(gone) {
			reply(h.status(request.MostRows))
		}
		close(answered)
	})
	w.mu.Unlock()
	select {
	case <-answered:
	case <-gone:
	}
	return nil
}

func (w *waiters) answer() {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.over = true
	for _, answer := range w.answers {
		answer()
	}
}
