package worker

import (
	"context"
	"errors"
	"time"

	"github.com/godwit-vm/godwit/host/internal/replica"
	"github.com/godwit-vm/godwit/host/internal/traffic"
)

// This file keeps a task from acting on the world before its log is committed: safe with
// whoever would run it next. So a task that is cut off stops by itself, and one that goes on
// elsewhere repeats no command but the last.

// A commit is a task's latest request for one. The zero value has asked for none.
type commit struct {
	number  uint64 // Among all that the worker has asked for. An answer to any other is late.
	granted bool
	askedAt time.Duration
	again   bool // It follows one that came too late.
}

func (w *Worker) askCommit(t *task) traffic.Commit {
	w.commits++
	t.rare().commit = commit{number: w.commits, askedAt: w.config.Now()}
	w.uncommitted[t] = true
	m := traffic.Commit{Number: w.commits}
	w.report(t, m)
	return m
}

// mayAct reports whether a task may begin one command or request. If not, it is woken when it may.
func (w *Worker) mayAct(t *task) bool {
	switch c := &t.rare().commit; {
	case !w.logs(): // It cannot outlive its keeper, so nobody else could run it.
		return true
	// An answer may lie in the network all through an outage, while the job goes on elsewhere.
	// It is doubted only once, since it may also be that a commit always takes long.
	case c.granted && !c.again && w.config.Now()-c.askedAt > replica.Lease:
		w.askCommit(t)
		c.again = true
	case c.granted:
		*c = commit{}
		return true
	case c.number == 0:
		w.askCommit(t)
	}
	return false
}

func (w *Worker) grantCommit(t *task, number uint64, problem string) {
	if !w.uncommitted[t] || t.commit.number != number {
		return
	}
	delete(w.uncommitted, t)
	if t.callsToCommit() {
		t.commit = commit{}
		t.answerCall([]byte(problem))
		return
	}
	// A journal that cannot be written is no reason to hold up a command.
	t.commit.granted = true
	w.wake(t)
}

// Commit implements engine.Link.
func (t *task) Commit() error {
	w := t.worker
	w.config.Lock.Lock()
	t.rare().call = w.askCommit(t)
	w.config.Lock.Unlock()
	problem, err := t.awaitAnswer(itsHome)
	if len(problem) > 0 {
		return errors.New(string(problem))
	}
	return err
}

func (t *task) calling() bool { return t.extra != nil && t.call != nil }

// callsToCommit reports whether the task waits for its commit on a core, in the middle of a call.
func (t *task) callsToCommit() bool {
	_, is := t.rare().call.(traffic.Commit)
	return is
}

func (t *task) answerCall(answer []byte) {
	t.rare().call = nil
	select {
	case t.answer <- answer:
	default:
	}
}

func (t *task) awaitAnswer(what string) (answer []byte, err error) {
	t.Blocking(what, func(ctx context.Context) {
		select {
		case answer = <-t.answer:
		case <-ctx.Done():
			err = errors.New("the task has been stopped")
		}
	})
	return answer, err
}

// AwaitedCommit returns the number of the latest commit that was asked for, or 0 if no task waits for one.
func (w *Worker) AwaitedCommit() uint64 {
	if len(w.uncommitted) == 0 {
		return 0
	}
	return w.commits
}

// CommitAlone grants the commits up to a number, for a keeper that is away. The job's
// witnesses must have said, after those were asked for, that it has not given this worker up.
func (w *Worker) CommitAlone(through uint64) {
	for t := range w.uncommitted {
		if t.commit.number <= through {
			w.grantCommit(t, t.commit.number, "")
		}
	}
}

// Mirrored implements engine.Link.
func (t *task) Mirrored() bool {
	w := t.worker
	w.config.Lock.Lock()
	defer w.config.Lock.Unlock()
	return !w.config.Home
}
