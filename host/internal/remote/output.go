package remote

import (
	"errors"
	"fmt"
	"time"

	"github.com/godwit-vm/godwit/host/internal/custody"
	"github.com/godwit-vm/godwit/host/internal/engine"
	"github.com/godwit-vm/godwit/host/internal/keeper"
	"github.com/godwit-vm/godwit/host/internal/rpc"
	"github.com/godwit-vm/godwit/host/internal/runner"
	"github.com/godwit-vm/godwit/host/internal/store"
	"github.com/godwit-vm/godwit/internal/hint"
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
	switch problem := hint.Of(err); {
	case errors.Is(err, runner.ErrKilled):
		e.Code, e.Problem, e.Hint = CodeStopped, problem.Text, problem.Hint
	case err != nil:
		e.Code, e.Problem, e.Hint = CodeFailed, problem.Text, problem.Hint
	case result.Paused:
		e.Code, e.Problem = CodePaused, "the job was paused"
	case result.Outcome == nil:
		e.Code, e.Problem = CodeStopped, "the job was interrupted"
	default:
		e.Outcome = *result.Outcome
		if e.Failure != nil {
			e.Code = CodeOf(e.Failure)
		}
	}
	return e
}

// SendOutput sends what the request asks for of a transcript.
func SendOutput(call *rpc.Call, request rpc.Follow, t *store.Transcript) error {
	skip, until := request.From, t.Size()
	more := func(at int64) bool { return at < until }
	if request.ToTheEnd {
		more = func(at int64) bool { return t.Wait(at, call.Conn.Done()) }
	}
	call.Send(rpc.Output{}) // The caller learns that the job is here.
	for at := int64(0); more(at); {
		if request.Mute {
			at = t.Size()
			continue
		}
		chunk, err := t.Read(at)
		switch {
		case errors.Is(err, store.ErrOutputDamaged):
			call.Send(rpc.Warning{Text: err.Error() + "; that part of the output is lost"})
		case err != nil:
			return fmt.Errorf("%w: %w", keeper.ErrOver, err) // The caller looks for the job elsewhere.
		case chunk.Lost:
			call.Send(rpc.Warning{Text: "some output is left out: a job that is not detached keeps only its last few megabytes"})
		}
		skipped := min(skip, uint64(len(chunk.Text)))
		at, skip = chunk.Next, skip-skipped
		if text := chunk.Text[skipped:]; len(text) > 0 {
			if err := call.SendPaced(rpc.Output{Stderr: chunk.Stderr, Bulk: text}); err != nil {
				return err
			}
		}
	}
	return nil
}
