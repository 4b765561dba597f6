package runner

import (
	"context"
	"errors"
	"sync"

	"github.com/godwit-vm/godwit/host/internal/engine"
	"github.com/godwit-vm/godwit/host/internal/keeper"
)

// This file lets an embedder close a job at any time, even from a bound function.

// ErrClosed says that a job was used after it had been closed.
var ErrClosed = errors.New("the job is closed: start or resume another")

// users counts the embedder's calls that are under way.
//
// Invariant: a job's memory is freed once it is closed and count is 0, under mu.
type users struct {
	mu     sync.Mutex
	count  int
	closed bool
	cancel context.CancelFunc // Of the latest run.
}

// BeginUse keeps the job's memory until EndUse, or fails if the job is closed.
func (j *Job) BeginUse() error {
	j.users.mu.Lock()
	defer j.users.mu.Unlock()
	if j.users.closed {
		return ErrClosed
	}
	j.users.count++
	return nil
}

// EndUse ends what BeginUse began.
func (j *Job) EndUse() {
	j.users.mu.Lock()
	defer j.users.mu.Unlock()
	j.users.count--
	if j.users.closed && j.users.count == 0 {
		j.Close()
	}
}

// CloseWhenUnused stops any run, and frees the job once no call is using it. It does
// not wait for that, since its caller may be a function that the run is waiting for.
func (j *Job) CloseWhenUnused() {
	j.users.mu.Lock()
	defer j.users.mu.Unlock()
	switch {
	case j.users.closed:
	case j.users.count == 0:
		j.Close()
	case j.users.cancel != nil:
		j.users.cancel()
	}
	j.users.closed = true
}

// UntilClosed returns the context for a run, whose cause is ErrClosed if the job is closed meanwhile.
func (j *Job) UntilClosed(ctx context.Context) (context.Context, context.CancelFunc) {
	ctx, cancel := context.WithCancelCause(ctx)
	j.users.mu.Lock()
	defer j.users.mu.Unlock()
	j.users.cancel = func() { cancel(ErrClosed) }
	if j.users.closed {
		j.users.cancel()
	}
	return ctx, func() { cancel(nil) }
}

// RunUntilClosed is RunFor, between BeginUse and EndUse.
func (j *Job) RunUntilClosed(ctx context.Context, steps uint64) (ended bool, err error) {
	switch {
	case j.busy:
		return false, errBusy
	case j.run != nil && j.outcome == nil: // A cluster has taken its tasks.
		return false, keeper.ErrOver
	}
	ctx, cancel := j.UntilClosed(ctx)
	defer cancel()
	ended, err = j.RunFor(ctx, steps)
	if !ended && errors.Is(context.Cause(ctx), ErrClosed) {
		err = ErrClosed
	}
	return ended, err
}

// Reopen is Restore for a job that may be closed.
func (j *Job) Reopen(snapshot []byte) error {
	j.users.mu.Lock()
	defer j.users.mu.Unlock()
	if j.users.count > 0 {
		return errBusy
	}
	if err := j.Restore(snapshot); err != nil {
		return err
	}
	j.users.closed = false
	return nil
}

// StatsAnyTime is Stats. For a job that is running or closed, it gives the last figures that were reported.
func (j *Job) StatsAnyTime() engine.Stats {
	j.users.mu.Lock()
	defer j.users.mu.Unlock()
	if !j.users.closed && j.users.count == 0 {
		return j.Stats()
	}
	j.mu.Lock()
	defer j.mu.Unlock()
	if j.keeper == nil {
		return engine.NewStats(j.Main().Progress(), j.source.Facts().Moves, nil)
	}
	return j.keeper.Stats()
}
