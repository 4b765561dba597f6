package network

import (
	"context"
	"slices"
	"sync"
	"time"
)

// PollEvery is how often to look whether a process on this machine has died,
// which QUIC would take seconds to notice.
const PollEvery = 200 * time.Millisecond

// WhenGone calls act if a process on this machine dies before until is closed.
func (c *Cluster) WhenGone(id string, until <-chan struct{}, act func()) {
	ticker := time.NewTicker(PollEvery)
	defer ticker.Stop()
	entry, ok := c.Directory.Find(id)
	for ok {
		select {
		case <-until:
			return
		case <-ticker.C:
		}
		if c.Directory.Gone(entry) {
			act()
			return
		}
	}
}

// IsClosed does not wait.
func IsClosed(signal <-chan struct{}) bool {
	select {
	case <-signal:
		return true
	default:
		return false
	}
}

// Pause reports whether the time passed before ctx was done.
func Pause(ctx context.Context, length time.Duration) bool {
	select {
	case <-ctx.Done():
		return false
	case <-time.After(length):
		return true
	}
}

// Gather asks all processes at once, so that the silent ones cost one wait.
func Gather[E, T any](entries []E, ask func(E) []T) []T {
	answers := make([][]T, len(entries))
	var group sync.WaitGroup
	for i, e := range entries {
		group.Go(func() { answers[i] = ask(e) })
	}
	group.Wait()
	return append([]T{}, slices.Concat(answers...)...)
}
