package rpc

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/godwit-vm/godwit/host/internal/membership"
	"github.com/godwit-vm/godwit/internal/hint"
	"github.com/godwit-vm/godwit/internal/link"
)

// This file holds both ends of a request: asking, and serving.

// A Request is a message that opens a channel, and is answered by an A or a refusal.
type Request[A Message] interface{ answer() A }

// Returns, embedded in a message, makes it a Request.
type Returns[A Message] struct{}

func (Returns[A]) answer() (a A) { return a }

// ForJob addresses a request to a job that the process keeps and, unless task is empty, to one of its tasks.
func ForJob[A Message](job, task string, request Request[A]) Request[A] {
	return jobRequest[A]{to: address{Job: job, Task: task}, request: request}
}

type jobRequest[A Message] struct {
	Returns[A]
	to      address
	request Message
}

// begin sends a request on a new channel, and waits for no answer.
func begin[A Message](ctx context.Context, d *Dialer, to membership.Entry, request Request[A]) (*Channel, error) {
	conn, err := d.connect(ctx, to)
	if err != nil {
		return nil, explainStranger(err)
	}
	stream, err := conn.Open(ctx)
	if err != nil {
		return nil, explainStranger(err)
	}
	r, ok := request.(jobRequest[A])
	if !ok {
		r.request = request
	}
	r.to.Process = to.ID
	c := newChannel(stream)
	c.put(encode(r.to, r.request))
	return c, nil
}

// Reach sends a request, and returns once the other side has said something: see [Channel.Wait].
func Reach[A Message](ctx context.Context, d *Dialer, to membership.Entry, request Request[A], patience time.Duration) (*Channel, error) {
	c, err := begin(ctx, d, to, request)
	if err != nil {
		return nil, err
	}
	defer context.AfterFunc(ctx, c.Close)()
	if err := c.Wait(patience); err != nil {
		c.Close()
		return nil, explainStranger(err)
	}
	return c, nil
}

// AskStream returns the answer, and the channel for what follows it. The patience is for the first message only.
func AskStream[A Message](ctx context.Context, d *Dialer, to membership.Entry, request Request[A], patience time.Duration, interims ...Interim) (c *Channel, answer A, err error) {
	c, err = Reach(ctx, d, to, request, patience)
	if err != nil {
		return nil, answer, err
	}
	defer context.AfterFunc(ctx, c.Close)()
	answer, err = Await[A](c, interims...)
	if err != nil {
		c.Close()
	}
	return c, answer, err
}

// Ask puts one question to a process.
func Ask[A Message](ctx context.Context, d *Dialer, to membership.Entry, request Request[A], patience time.Duration) (A, error) {
	c, answer, err := AskStream(ctx, d, to, request, patience)
	if err == nil {
		c.Close()
	}
	return answer, err
}

func explainStranger(err error) error {
	if errors.Is(err, link.ErrStranger) {
		return hint.Errorf("%w", err).Suggest(refusedHint)
	}
	return err
}

// A Call is a request that is being served.
type Call struct {
	*Channel
	Conn *link.Conn
	// Job and Task are those of [ForJob], or empty.
	Job, Task string
	request   *received
}

// Is reports whether the call's request is a Q.
func Is[Q Message](call *Call) bool { return call.request.Kind == kindOf[Q]() }

// A Route serves one kind of request.
type Route struct {
	kind  string
	serve func(*Call) error
}

// Handle routes each Q to a function that returns the answer.
func Handle[Q Request[A], A Message](handle func(*Call, Q) (A, error)) Route {
	return HandleStream(func(call *Call, request Q, reply func(A)) error {
		answer, err := handle(call, request)
		if err == nil {
			reply(answer)
		}
		return err
	})
}

// HandleStream is Handle for a function that goes on using the channel after its reply.
func HandleStream[Q Request[A], A Message](handle func(call *Call, request Q, reply func(A)) error) Route {
	return Route{kindOf[Q](), func(call *Call) error {
		request, err := decode[Q](call.request)
		if err != nil {
			return err
		}
		return handle(call, request, func(answer A) { call.Send(answer) })
	}}
}

// Routes are the requests that something serves.
type Routes []Route

func (routes Routes) index(call *Call) int {
	return slices.IndexFunc(routes, func(r Route) bool { return r.kind == call.request.Kind })
}

// Has reports whether one of the routes is for the call.
func (routes Routes) Has(call *Call) bool { return routes.index(call) >= 0 }

// Serve has the first route that is for the call serve it. An error is for the caller to hear.
func (routes Routes) Serve(call *Call) error {
	i := routes.index(call)
	if i < 0 {
		return fmt.Errorf("it does not know the request %q", call.request.Kind)
	}
	return routes[i].serve(call)
}

// A Handler serves a call. Its error is sent as a refusal.
type Handler func(*Call) error

// serve receives the request that opens a stream, with a body of up to mostBytes, and hangs up once it is served.
func (handle Handler) serve(conn *link.Conn, stream *link.Stream, mostBytes int) {
	c := newChannel(stream)
	defer c.Close()
	request, err := c.receive(mostBytes)
	if err != nil {
		return
	}
	if err := handle(&Call{c, conn, request.Job, request.Task, request}); err != nil {
		c.Refuse(err)
	}
}
