package remote

import (
	"errors"
	"time"

	"github.com/godwit-vm/godwit/host/internal/custody"
	"github.com/godwit-vm/godwit/host/internal/engine"
	"github.com/godwit-vm/godwit/host/internal/rpc"
	"github.com/godwit-vm/godwit/host/internal/runner"
	"github.com/godwit-vm/godwit/host/internal/store"
)

// ErrPaused says that a job has stopped with its state on disk.
var ErrPaused = errors.New("paused")

// The exit codes of runs that did not end by themselves, as the godwit command has them.
const (
	CodeFailed  = 1
	CodeRefused = 2
	CodePaused  = 85
	CodeStopped = 130
)

// CodeOf returns the exit code for a failure.
func CodeOf(f *engine.Failure) int {
	if f.Kind == engine.KindReplay {
		return CodeRefused
	}
	return CodeFailed
}

// EndingOf gives the exit code and the reason for the end of a run.
func EndingOf(result runner.Result, err error) *custody.Ending {
	e := &custody.Ending{At: time.Now()}
	switch {
	case errors.Is(err, runner.ErrKilled):
		e.Code, e.Problem = CodeStopped, err.Error()
	case err != nil:
		e.Code, e.Problem = CodeFailed, err.Error()
	case result.Paused:
		e.Code, e.Problem = CodePaused, "the job was paused"
	case result.Outcome == nil:
		e.Code, e.Problem = CodeStopped, "the job was interrupted"
	default:
		if e.Outcome = *result.Outcome; e.Failure != nil {
			e.Code = CodeOf(e.Failure)
		}
	}
	return e
}

// IsAboutOutput reports whether a request is for ServeOutput.
func IsAboutOutput(kind rpc.Kind) bool {
	return kind == rpc.Logs || kind == rpc.Follow || kind == rpc.Wait
}

// ServeOutput answers such a request. Once the transcript has ended, ending says
// how the job did, or gives nil if it goes on elsewhere.
func ServeOutput(t *store.Transcript, ending func() *custody.Ending, c *rpc.Channel, request rpc.Message, gone <-chan struct{}) {
	out, skip, until := rpc.Pacer{Channel: c}, request.Offset, t.Size()
	more := func(at int64) bool { return t.Wait(at, gone) }
	if request.Kind == rpc.Logs {
		more = func(at int64) bool { return at < until }
	}
	c.Send(rpc.Message{Kind: rpc.Stdout}) // The caller learns that the job is here.
	for at := int64(0); more(at); {
		if request.Kind == rpc.Wait {
			at = t.Size()
			continue
		}
		chunk, err := t.Read(at)
		if err != nil && !errors.Is(err, store.ErrOutputDamaged) {
			return
		} else if err != nil {
			c.Send(rpc.Message{Kind: rpc.Warning, Problem: err.Error() + "; that part of the output is lost"})
		} else if chunk.Lost {
			c.Send(rpc.Message{Kind: rpc.Warning, Problem: "some output is left out: a job that is not detached keeps only its last few megabytes"})
		}
		skipped := min(skip, uint64(len(chunk.Text)))
		m := rpc.Message{Kind: rpc.Stdout, Body: chunk.Text[skipped:]}
		if at, skip = chunk.Next, skip-skipped; chunk.Stderr {
			m.Kind = rpc.Stderr
		}
		if len(m.Body) > 0 && out.SendPaced(m) != nil {
			return
		}
	}
	c.Send(rpc.Carrying(rpc.Done, ending()))
}
