// Package waiting has the small ways of waiting that the loops share.
package waiting

import (
	"context"
	"slices"
	"sync"
	"time"
)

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

// Each is Gather for work that has no result.
func Each[E any](entries []E, do func(E)) {
	var group sync.WaitGroup
	for _, e := range entries {
		group.Go(func() { do(e) })
	}
	group.Wait()
}

// AtMost waits for work for up to patience, and then leaves it running.
func AtMost(patience time.Duration, work func()) {
	done := make(chan struct{})
	go func() {
		defer close(done)
		work()
	}()
	select {
	case <-done:
	case <-time.After(patience):
	}
}
