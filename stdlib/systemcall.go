package stdlib

import (
	"context"
	"errors"
	"fmt"
	"math"
	"strings"
	"time"

	"github.com/godwit-vm/godwit/stdlib/internal/text"
	"github.com/godwit-vm/godwit/vm"
)

const (
	envName   = "os.env"
	inputName = "os.input"
	runName   = "os.run"
	fetchName = "http.request"
)

// A SystemCall is a [Request] whose answer comes from outside, and may be slow or
// differ each time: a [Getenv], [Input], [Command] or [Fetch]. The host gets a
// [Reply] from [System.Do], on any goroutine, or from its log, and gives it to [Answer].
type SystemCall interface {
	Request
	// String says what the task waits for, and is safe to show on a terminal.
	String() string
}

// Getenv asks for a variable of the environment.
type Getenv struct{ Name string }

// Input asks for a line of standard input.
type Input struct{}

// A Command asks for a program to be run, without a shell.
type Command struct {
	Argv    []string // not empty
	Input   string
	Timeout time.Duration // 0 for none
}

// A Fetch asks for an HTTP request to be made.
type Fetch struct {
	Method, URL string
	Headers     [][2]string
	Body        []byte
	Timeout     time.Duration // 0 for none
}

func (Getenv) request()  {}
func (Input) request()   {}
func (Command) request() {}
func (Fetch) request()   {}

func (g Getenv) String() string  { return envName + " " + text.Quote(g.Name) }
func (Input) String() string     { return inputName }
func (c Command) String() string { return runName + " " + text.Quote(c.Argv[0]) }

// String leaves out a password, and all from the path on, which often holds a secret.
func (f Fetch) String() string {
	_, site, ok := strings.Cut(f.URL, "://")
	if !ok {
		site = f.URL
	}
	if end := strings.IndexAny(site, "/?#"); end >= 0 {
		site = site[:end]
	}
	return "the http request to " + text.Quote(site[strings.LastIndexByte(site, '@')+1:])
}

// A Reply is the answer to a [SystemCall]. It is plain data, for a host to log or send.
type Reply struct {
	// If Kind is set, the call throws an error of that kind.
	Kind    string `json:"kind,omitzero"`
	Message string `json:"message,omitzero"`

	Absent  bool        `json:"absent,omitzero"` // no such variable, or no more input
	Code    int         `json:"code,omitzero"`   // an exit code or an HTTP status
	Body    []byte      `json:"body,omitzero"`   // also a variable, a line, or standard output
	Stderr  []byte      `json:"stderr,omitzero"`
	Headers [][2]string `json:"headers,omitzero"` // with names in lower case
}

// A System does system calls. Those whose function is nil throw denied. A function
// must return soon once its context ends, and leave nothing running. Its error
// is thrown with kind io, unless it wraps [ErrDenied].
type System struct {
	Getenv func(context.Context, Getenv) (Reply, error)
	// Input must keep a line that comes after its context has ended for the next call.
	Input func(context.Context, Input) (Reply, error)
	Run   func(context.Context, Command) (Reply, error)
	Fetch func(context.Context, Fetch) (Reply, error)
}

// Do does a system call, within its timeout.
func (s System) Do(ctx context.Context, call SystemCall) Reply {
	switch e := call.(type) {
	case Getenv:
		return do(ctx, e, s.Getenv, 0, "a host must be started with --allow env")
	case Command:
		return do(ctx, e, s.Run, e.Timeout, "a host must be started with --allow exec")
	case Fetch:
		return do(ctx, e, s.Fetch, e.Timeout, "a host must be started with --allow net")
	}
	return do(ctx, Input{}, s.Input, 0, "the task has been given no standard input")
}

func do[E SystemCall](ctx context.Context, call E, means func(context.Context, E) (Reply, error), timeout time.Duration, hint string) Reply {
	if means == nil {
		return Reply{Kind: "denied", Message: fmt.Sprintf("%s is not allowed here: %s", call, hint)}
	}
	limited := ctx
	if timeout > 0 {
		var cancel context.CancelFunc
		limited, cancel = context.WithTimeout(ctx, timeout)
		defer cancel()
	}
	reply, err := means(limited, call)
	switch {
	case err == nil:
		return reply
	case errors.Is(err, ErrDenied):
		return Reply{Kind: "denied", Message: fmt.Sprintf("%s: %v", call, err)}
	case limited.Err() != nil && ctx.Err() == nil:
		return Reply{Kind: "timeout", Message: fmt.Sprintf("%s was stopped after %v; give a larger timeout= if it needs longer", call, timeout)}
	}
	return Reply{Kind: "io", Message: fmt.Sprintf("%s failed: %v", call, err)}
}

// Answer ends the call of a task that waits for a [SystemCall].
func Answer(task *vm.Task, reply Reply) {
	task.Answer(func(c *vm.Call) {
		code := vm.IntValue(int64(reply.Code))
		switch {
		case reply.Kind != "":
			c.Throw(reply.Kind, "%s", reply.Message)
		case c.Name() == runName:
			c.Return(c.NewRecord(c.ResultType(), code, c.NewStr(viewOf(reply.Body)), c.NewStr(viewOf(reply.Stderr))))
		case c.Name() == fetchName:
			// The body is given as bytes, which only a result can be; the rest fills the last argument.
			response := c.Arg(5)
			response.SetField(0, code)
			response.SetField(1, c.NewStr(viewOf(reply.Body)))
			for _, header := range reply.Headers {
				response.Field(2).Put(c.NewStr(header[0]), c.NewStr(header[1]))
			}
			c.ReturnBytes(reply.Body)
		case reply.Absent:
			c.Return(vm.Value{})
		default:
			c.ReturnStr(viewOf(reply.Body))
		}
	})
}

// systemCallIn returns what a call asks for, or nil. The signatures have fixed the types that it reads.
func systemCallIn(c *vm.Call) SystemCall {
	switch c.Name() {
	case envName:
		return Getenv{Name: c.Str(0)}
	case inputName:
		return Input{}
	case runName:
		command := Command{Argv: make([]string, max(c.Arg(0).Len(), 1)), Input: c.Str(1), Timeout: timeoutOf(c.Float(2))}
		for i := range c.Arg(0).Len() {
			command.Argv[i] = c.Arg(0).Index(i).Str()
		}
		return command
	case fetchName:
		fetch := Fetch{Method: c.Str(0), URL: c.Str(1), Body: []byte(c.View(2)), Timeout: timeoutOf(c.Float(4))}
		for name, value := range c.Arg(3).Entries {
			fetch.Headers = append(fetch.Headers, [2]string{name.Str(), value.Str()})
		}
		return fetch
	}
	return nil
}

func timeoutOf(seconds float64) time.Duration {
	if !(seconds < 1e9) {
		return 0
	}
	return time.Duration(max(math.Ceil(seconds*1e9), 1))
}
