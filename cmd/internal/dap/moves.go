package dap

import (
	"context"
	"errors"
	"fmt"

	protocol "github.com/google/go-dap"

	"github.com/godwit-vm/godwit/cmd/internal/debugger"
	"github.com/godwit-vm/godwit/cmd/internal/look"
	"github.com/godwit-vm/godwit/cmd/internal/solo"
	"github.com/godwit-vm/godwit/host"
)

// A move takes the job to another moment.
type move struct {
	make func(context.Context) (debugger.Stop, error)
	// yields says that it goes on as Continue after any request, such as one that sets a breakpoint.
	yields bool
}

func (s *server) continuing() *move { return &move{make: s.debugger.Continue, yields: true} }

// begin sets the job going, once there is one and the editor has set its breakpoints.
func (s *server) begin() {
	switch {
	case s.debugger == nil || !s.configured:
	case s.launch.StopOnEntry && !s.launch.NoDebug:
		s.due = &move{make: func(ctx context.Context) (debugger.Stop, error) {
			stop, err := s.debugger.Begin(ctx)
			if stop.Reason == debugger.Stepped {
				stop.Reason = debugger.AtStart
			}
			return stop, err
		}}
	default:
		s.due = &move{make: s.debugger.Proceed, yields: true}
	}
}

func (s *server) step(thread int, step func(context.Context, string, look.Frame) (debugger.Stop, error)) error {
	task, frames, err := s.framesOf(thread)
	if err == nil {
		s.due = &move{make: func(ctx context.Context) (debugger.Stop, error) { return step(ctx, task, frames[0]) }}
	}
	return err
}

func (s *server) makeMove(ctx context.Context) {
	s.release()
	var stop debugger.Stop
	var err error
	m := s.due
	s.interruptibly(ctx, m.yields, func(ctx context.Context) { stop, err = m.make(ctx) })
	if err != nil {
		s.say("console", s.Describe(err))
	}
	switch {
	case err == nil && (stop.Reason == debugger.Interrupted || s.launch.NoDebug && stop.Reason == debugger.Failing):
		s.due = s.continuing() // Unless the move yields, the request that has interrupted it takes this back.
	case stop.Reason == debugger.Ended:
		s.due = nil
		s.ended(stop.Err)
	default:
		s.due = nil
		s.announce(stop)
	}
}

func (s *server) ended(outcome error) {
	code := 0
	if exit, ok := errors.AsType[*host.ExitError](outcome); ok {
		code = exit.Code
	} else if outcome != nil {
		code = 1
		s.say("stderr", s.Describe(outcome))
	}
	s.event("exited", protocol.ExitedEventBody{ExitCode: code})
	s.event("terminated", nil)
}

var reasons = map[debugger.Reason]string{
	debugger.Stepped: "step", debugger.AtStart: "entry", debugger.Hit: "breakpoint", debugger.Failing: "exception",
	debugger.Changing: "data breakpoint", debugger.Interrupted: "pause",
}

func (s *server) announce(stop debugger.Stop) {
	s.stop = stop
	body := protocol.StoppedEventBody{Reason: reasons[stop.Reason], ThreadId: s.thread(stop.Task), AllThreadsStopped: true}
	if stop.Err != nil {
		body.Text = stop.Err.Error()
		s.say("stderr", s.Describe(stop.Err))
	}
	for _, wishes := range s.wishes {
		for _, w := range wishes {
			if w.granted != nil && w.granted == stop.Breakpoint {
				body.HitBreakpointIds = []int{w.id}
			}
		}
	}
	s.event("stopped", body)
}

func (s *server) exceptionInfo() (any, error) {
	failure, ok := errors.AsType[*host.Failure](s.stop.Err)
	if !ok {
		return nil, errors.New("the program has not stopped at an error")
	}
	details := &protocol.ExceptionDetails{Message: failure.Message, TypeName: failure.Kind, StackTrace: failure.Trace}
	return protocol.ExceptionInfoResponseBody{ExceptionId: failure.Kind, Description: failure.Message, BreakMode: "unhandled", Details: details}, nil
}

// thread returns the id of a task's, which stays the same however the job moves.
func (s *server) thread(task string) int {
	if s.threadOf[task] == 0 {
		s.threads = append(s.threads, task)
		s.threadOf[task] = len(s.threads)
	}
	return s.threadOf[task]
}

func (s *server) listThreads() protocol.ThreadsResponseBody {
	body := protocol.ThreadsResponseBody{Threads: []protocol.Thread{{Id: s.thread(solo.Main), Name: "main"}}}
	if s.debugger != nil {
		for _, task := range s.debugger.Tasks()[1:] {
			body.Threads = append(body.Threads, protocol.Thread{Id: s.thread(task), Name: solo.Name(task)})
		}
	}
	return body
}

func (s *server) framesOf(thread int) (task string, frames []look.Frame, err error) {
	if thread < 1 || thread > len(s.threads) {
		return "", nil, fmt.Errorf("there is no thread %d", thread)
	}
	task = s.threads[thread-1]
	frames, err = s.debugger.Frames(task)
	return task, frames, err
}
