package dap

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"

	protocol "github.com/google/go-dap"

	"github.com/godwit-vm/godwit/cmd/internal/debugger"
	"github.com/godwit-vm/godwit/internal/hint"
)

var capabilities = protocol.Capabilities{
	SupportsConfigurationDoneRequest: true, SupportsConditionalBreakpoints: true, SupportsFunctionBreakpoints: true, SupportsStepBack: true,
	SupportsEvaluateForHovers: true, SupportsExceptionInfoRequest: true, SupportsTerminateRequest: true, SupportsDelayedStackTraceLoading: true,
}

// answer responds to a request, and then sends the events that follow from it.
func (s *server) answer(ctx context.Context, request protocol.RequestMessage) {
	if halts(request) {
		s.halts.Add(-1)
	}
	wasRunning := s.due != nil
	body, err := s.serve(ctx, request)
	s.respond(request.GetRequest(), body, err)
	if err != nil {
		return
	}
	switch request.(type) {
	case *protocol.InitializeRequest:
		s.event("initialized", nil)
	case *protocol.LaunchRequest:
		s.grantEarlyWishes()
		s.begin()
	case *protocol.ConfigurationDoneRequest:
		s.begin()
	case *protocol.PauseRequest:
		if wasRunning {
			s.announce(debugger.Stop{Reason: debugger.Interrupted, Task: s.debugger.Here().Task})
		}
	case *protocol.TerminateRequest:
		s.event("terminated", nil)
	}
}

// serve returns the body of a response.
func (s *server) serve(ctx context.Context, request protocol.RequestMessage) (any, error) {
	switch r := request.(type) {
	case *malformed:
		return nil, r.err
	case *protocol.InitializeRequest:
		return capabilities, nil
	case *protocol.LaunchRequest:
		return nil, s.open(r.Arguments)
	case *protocol.AttachRequest:
		return nil, hint.Errorf("a running job cannot be attached to").Suggest("save it with `godwit pause`, and launch the snapshot")
	case *protocol.ConfigurationDoneRequest:
		s.configured = true
		return nil, nil
	case *protocol.SetBreakpointsRequest:
		return s.setLineBreakpoints(r.Arguments), nil
	case *protocol.SetFunctionBreakpointsRequest:
		return s.setFunctionBreakpoints(r.Arguments), nil
	case *protocol.SetExceptionBreakpointsRequest:
		return nil, nil // An uncaught error always stops the job.
	case *protocol.ThreadsRequest:
		return s.listThreads(), nil
	case *protocol.DisconnectRequest:
		s.over = true
		return nil, nil
	case *protocol.PauseRequest, *protocol.TerminateRequest:
		s.due = nil
		return nil, nil
	}
	if s.debugger == nil {
		return nil, errors.New("no program has been launched")
	}
	if s.due != nil {
		return nil, errors.New("the program is running: pause it first")
	}
	return s.serveStopped(ctx, request)
}

func (s *server) serveStopped(ctx context.Context, request protocol.RequestMessage) (any, error) {
	d := s.debugger
	switch r := request.(type) {
	case *protocol.ContinueRequest:
		s.due = s.continuing()
		return protocol.ContinueResponseBody{AllThreadsContinued: true}, nil
	case *protocol.ReverseContinueRequest:
		s.due = &move{make: d.ReverseContinue}
		return nil, nil
	case *protocol.NextRequest:
		return nil, s.step(r.Arguments.ThreadId, d.StepOver)
	case *protocol.StepInRequest:
		return nil, s.step(r.Arguments.ThreadId, d.StepIn)
	case *protocol.StepOutRequest:
		return nil, s.step(r.Arguments.ThreadId, d.StepOut)
	case *protocol.StepBackRequest:
		return nil, s.step(r.Arguments.ThreadId, d.BackOver)
	case *protocol.StackTraceRequest:
		return s.stackTrace(r.Arguments)
	case *protocol.ScopesRequest:
		return s.scopes(r.Arguments.FrameId)
	case *protocol.VariablesRequest:
		return s.variables(r.Arguments)
	case *protocol.EvaluateRequest:
		return s.evaluate(ctx, r.Arguments)
	case *protocol.SourceRequest:
		return s.sourceText(r.Arguments.SourceReference)
	case *protocol.ExceptionInfoRequest:
		return s.exceptionInfo()
	}
	return nil, fmt.Errorf("the request %q is not supported", request.GetRequest().Command)
}

func (s *server) open(arguments json.RawMessage) (err error) {
	if s.debugger != nil {
		return errors.New("a program has been launched already")
	}
	if err := json.Unmarshal(arguments, &s.launch); err != nil || s.launch.Program == "" {
		return hint.Errorf("the configuration needs a \"program\", and \"args\" must be a list of strings").Suggest(`write it like {"program": "sim.gw", "args": ["steps=100"]}`)
	}
	s.debugger, err = s.Open(s.launch, output{s, "stdout"}, output{s, "stderr"})
	return err
}

// A wish is a breakpoint as the editor has asked for it.
type wish struct {
	id, line            int
	function, condition string
	granted             *debugger.Breakpoint
}

func (s *server) setLineBreakpoints(arguments protocol.SetBreakpointsArguments) protocol.SetBreakpointsResponseBody {
	var wishes []*wish
	for _, b := range arguments.Breakpoints {
		wishes = append(wishes, &wish{line: b.Line, condition: b.Condition})
	}
	path := arguments.Source.Path
	if path == "" {
		path = arguments.Source.Name
	}
	return s.replaceWishes(path, wishes)
}

func (s *server) setFunctionBreakpoints(arguments protocol.SetFunctionBreakpointsArguments) protocol.SetBreakpointsResponseBody {
	var wishes []*wish
	for _, b := range arguments.Breakpoints {
		wishes = append(wishes, &wish{function: b.Name, condition: b.Condition})
	}
	return s.replaceWishes("", wishes)
}

func (s *server) replaceWishes(path string, wishes []*wish) protocol.SetBreakpointsResponseBody {
	if s.debugger != nil {
		s.debugger.Delete(func(b *debugger.Breakpoint) bool {
			return slices.ContainsFunc(s.wishes[path], func(w *wish) bool { return w.granted == b })
		})
	}
	s.wishes[path] = wishes
	body := protocol.SetBreakpointsResponseBody{Breakpoints: []protocol.Breakpoint{}}
	for _, w := range wishes {
		s.lastWish++
		w.id = s.lastWish
		body.Breakpoints = append(body.Breakpoints, s.grant(path, w))
	}
	return body
}

func (s *server) grantEarlyWishes() {
	for _, path := range slices.Sorted(maps.Keys(s.wishes)) {
		for _, w := range s.wishes[path] {
			s.event("breakpoint", protocol.BreakpointEventBody{Reason: "changed", Breakpoint: s.grant(path, w)})
		}
	}
}

func (s *server) grant(path string, w *wish) protocol.Breakpoint {
	var err error
	switch {
	case s.debugger == nil || s.launch.NoDebug:
		err = errors.New("no program is being debugged yet")
	case w.function != "":
		w.granted, err = s.debugger.BreakAtFunction(w.function, w.condition)
	default:
		var file string
		file, err = s.fileAt(path)
		if err == nil {
			w.granted, err = s.debugger.BreakAtLine(file, w.line, w.condition)
		}
	}
	if err != nil {
		return protocol.Breakpoint{Id: w.id, Line: w.line, Message: s.Describe(err)}
	}
	return protocol.Breakpoint{Id: w.id, Verified: true, Line: w.granted.Line, Source: s.source(w.granted.File)}
}
