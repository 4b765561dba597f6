// Package dap serves the debugger to an editor, by the Debug Adapter Protocol.
package dap

import (
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"io"
	"sync"
	"sync/atomic"

	protocol "github.com/google/go-dap"

	"github.com/godwit-vm/godwit/cmd/internal/debugger"
	"github.com/godwit-vm/godwit/internal/hint"
)

// A Launch is what an editor asks to have debugged.
type Launch struct {
	Program     string   `json:"program"` // A source file or a snapshot.
	Args        []string `json:"args"`    // Params, as NAME=VALUE.
	Cwd         string   `json:"cwd"`
	Seed        *int64   `json:"seed"`
	Source      string   `json:"source"` // Of a snapshot that has none.
	StopOnEntry bool     `json:"stopOnEntry"`
	NoDebug     bool     `json:"noDebug"`
}

// Options say how a server gets its debugger.
type Options struct {
	// Open returns one whose program writes to these streams.
	Open func(launch Launch, stdout, stderr io.Writer) (*debugger.Debugger, error)
	// Describe words an error for a person.
	Describe func(error) string
}

// A server answers one request after another. The job moves between two, and a
// goroutine that reads ahead interrupts it for those that cannot wait.
type server struct {
	Options
	out      io.Writer
	seq      int
	broken   error // Of a write.
	requests chan protocol.RequestMessage
	halts    atomic.Int32 // The requests to pause or to end that have been read, and not yet answered.

	mu     sync.Mutex // For the two below.
	cancel context.CancelFunc
	// yields says that the work under way can be taken up again, so that any request may interrupt it.
	yields bool

	launch     Launch
	debugger   *debugger.Debugger
	configured bool
	due        *move // What the job is to do once no request is waiting.
	over       bool
	stop       debugger.Stop
	threads    []string // The task of each, by its id less 1.
	threadOf   map[string]int
	wishes     map[string][]*wish // By the path of their file, or "" for those on functions.
	lastWish   int
	handles
}

// Serve speaks the protocol until the editor disconnects, or its input ends.
func Serve(ctx context.Context, in io.Reader, out io.Writer, options Options) error {
	const mostWaiting = 1024
	s := &server{Options: options, out: out, requests: make(chan protocol.RequestMessage, mostWaiting), threadOf: map[string]int{}, wishes: map[string][]*wish{}}
	defer s.close()
	ctx, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	go func() {
		defer close(s.requests)
		s.read(ctx, stop, bufio.NewReader(in))
	}()
	for !s.over && s.broken == nil {
		if s.due != nil && !s.isWanted(s.due.yields) && ctx.Err() == nil {
			s.makeMove(ctx)
			continue
		}
		request, open := s.next(ctx)
		if !open {
			break
		}
		s.answer(ctx, request)
	}
	if cause := context.Cause(ctx); !errors.Is(cause, io.EOF) && !s.over {
		return errors.Join(cause, s.broken)
	}
	return s.broken
}

func (s *server) next(ctx context.Context) (request protocol.RequestMessage, open bool) {
	if len(s.requests) > 0 {
		return <-s.requests, true
	}
	select {
	case request, open = <-s.requests:
	case <-ctx.Done():
	}
	return request, open
}

func (s *server) close() {
	s.release()
	if s.debugger != nil {
		s.debugger.Close()
	}
}

// A malformed is a request that is unknown, or whose arguments have the wrong types.
type malformed struct {
	protocol.Request
	err error
}

func (s *server) read(ctx context.Context, stop context.CancelCauseFunc, in *bufio.Reader) {
	for {
		data, err := protocol.ReadBaseMessage(in)
		if err != nil {
			stop(hint.Errorf("the input is not of the Debug Adapter Protocol: %w", err).Suggest("this command is for an editor to start; `godwit debug` is for a terminal"))
			return
		}
		message, err := protocol.DecodeProtocolMessage(data)
		request, isRequest := message.(protocol.RequestMessage)
		if err != nil {
			bad := &malformed{err: err}
			request, isRequest = bad, json.Unmarshal(data, &bad.Request) == nil && bad.Type == "request"
		}
		if !isRequest {
			continue
		}
		if halts(request) {
			s.halts.Add(1)
		}
		select {
		case s.requests <- request:
			s.interruptIfDue()
		case <-ctx.Done():
			return
		}
	}
}

func halts(request protocol.RequestMessage) bool {
	switch request.(type) {
	case *protocol.PauseRequest, *protocol.DisconnectRequest, *protocol.TerminateRequest:
		return true
	}
	return false
}

// isWanted reports whether a request is waiting that comes before some work.
func (s *server) isWanted(yields bool) bool {
	return s.halts.Load() > 0 || yields && len(s.requests) > 0
}

func (s *server) interruptIfDue() {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.cancel != nil && s.isWanted(s.yields) {
		s.cancel()
	}
}

// interruptibly calls work with a context that a request can end.
func (s *server) interruptibly(ctx context.Context, yields bool, work func(context.Context)) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	s.mu.Lock()
	s.cancel, s.yields = cancel, yields
	s.mu.Unlock()
	s.interruptIfDue()
	work(ctx)
}

func (s *server) send(message any) {
	data, err := json.Marshal(message)
	if err == nil && s.broken == nil {
		err = protocol.WriteBaseMessage(s.out, data)
	}
	if s.broken == nil {
		s.broken = err
	}
}

func (s *server) header(kind string) protocol.ProtocolMessage {
	s.seq++
	return protocol.ProtocolMessage{Seq: s.seq, Type: kind}
}

func (s *server) event(name string, body any) {
	s.send(struct {
		protocol.Event
		Body any `json:"body,omitempty"`
	}{protocol.Event{ProtocolMessage: s.header("event"), Event: name}, body})
}

func (s *server) respond(to *protocol.Request, body any, err error) {
	response := protocol.Response{ProtocolMessage: s.header("response"), RequestSeq: to.Seq, Command: to.Command, Success: err == nil}
	if err != nil {
		response.Message = s.Describe(err)
		body = protocol.ErrorResponseBody{Error: &protocol.ErrorMessage{Id: 1, Format: response.Message, ShowUser: to.Command == "launch"}}
	}
	s.send(struct {
		protocol.Response
		Body any `json:"body,omitempty"`
	}{response, body})
}

// An output sends what is written to it as events of a category.
type output struct {
	*server
	category string
}

func (o output) Write(text []byte) (int, error) {
	o.event("output", protocol.OutputEventBody{Category: o.category, Output: string(text)})
	return len(text), o.broken
}

func (s *server) say(category, text string) {
	s.event("output", protocol.OutputEventBody{Category: category, Output: text + "\n"})
}
