//go:build unix || windows

package machine

import "context"

// This file lets a child process be killed together with all that it has started.

// KillWhenDone kills the family if ctx ends before stop is called. Stop waits for
// that, so the family can be closed afterwards.
func (f Family) KillWhenDone(ctx context.Context) (stop func()) {
	killed := make(chan struct{})
	inTime := context.AfterFunc(ctx, func() {
		f.Kill()
		close(killed)
	})
	return func() {
		if !inTime() {
			<-killed
		}
	}
}
