package bind

import (
	"context"
	"errors"
	"fmt"
	"reflect"

	"github.com/godwit-vm/godwit/internal/vm/bytecode"
	"github.com/godwit-vm/godwit/vm"
)

// ErrWaiting is what a bound function returns to leave its task waiting.
var ErrWaiting = errors.New("the job waits for an answer")

// retry is the note of a call that was cut short, and is to be made again.
const retry = "retry"

// A World is what bound functions need of a task's [vm.Options.Env].
type World interface {
	// Within runs a call that may block, and reports whether the run was stopped meanwhile.
	Within(name string, call func(context.Context)) (stopped bool)
	// Logging reports whether answers must be logged, so that lost work can repeat itself.
	Logging() bool
	Recall() (answer []byte, ok bool)
	Note(answer []byte)
}

// A KindedError names the kind with which it is thrown.
type KindedError interface {
	error
	ErrorKind() string
}

type function struct {
	name            string
	value           reflect.Value
	params, results []reflect.Type // Without the context and the error.
	takesContext    bool
	givesError      bool
	invoke          invoker
}

func newFunction(name string, fn any) (*function, error) {
	f := &function{name: name, value: reflect.ValueOf(fn)}
	if f.value.Kind() != reflect.Func || f.value.IsNil() {
		return nil, fmt.Errorf("%#v is not a function", fn)
	}
	t := f.value.Type()
	if t.IsVariadic() {
		return nil, errors.New("it is variadic; take a slice")
	}
	for i := range t.NumIn() {
		if i == 0 && t.In(i) == reflect.TypeFor[context.Context]() {
			f.takesContext = true
		} else {
			f.params = append(f.params, t.In(i))
		}
	}
	for i := range t.NumOut() {
		if i == t.NumOut()-1 && t.Out(i) == reflect.TypeFor[error]() {
			f.givesError = true
		} else {
			f.results = append(f.results, t.Out(i))
		}
	}
	f.invoke = direct(f)
	if f.invoke == nil {
		f.invoke = f.byReflection
	}
	return f, nil
}

// Retries reports whether a call that waits needs no answer, but only to be run again.
func Retries(c *vm.Call) bool {
	note, _ := c.Note()
	return string(note) == retry
}

func (f *function) call(c *vm.Call) {
	if _, waited := c.Note(); waited && !Retries(c) {
		c.Wait(nil)
	} else if world := c.Env().(World); world.Logging() {
		f.callLogged(c, world)
	} else if err := f.invoke(c); err != nil {
		Fail(c, err)
	}
}

// callLogged makes a call on another host, where it may have to be repeated.
func (f *function) callLogged(c *vm.Call, world World) {
	if answer, ok := world.Recall(); ok {
		c.Replay(answer)
		return
	}
	defer func() {
		if cause := recover(); cause != nil {
			c.Recover(cause)
		}
		if answer := c.AppendOutcome(nil); answer != nil {
			world.Note(answer)
		}
	}()
	if err := f.invoke(c); err != nil {
		Fail(c, err)
	}
}

var errStopped = errors.New("the run was stopped")

// Fail ends a call as a Go error demands.
func Fail(c *vm.Call, err error) {
	kinded, hasKind := errors.AsType[KindedError](err)
	switch {
	case errors.Is(err, errStopped):
		c.Wait([]byte(retry))
	case errors.Is(err, ErrWaiting):
		c.Wait(nil)
	case hasKind && kinded.ErrorKind() != "":
		c.Throw(kinded.ErrorKind(), "%v", err)
	case errors.Is(err, context.DeadlineExceeded):
		c.Throw("timeout", "%v", err)
	default:
		c.Throw("error", "%v", err)
	}
}

// A misfit is a value that cannot be copied.
type misfit struct{ error }

func (misfit) ErrorKind() string { return "value" }

func (f *function) byReflection(c *vm.Call) error {
	var room [6]reflect.Value
	args := room[:0]
	if f.takesContext {
		args = append(args, reflect.Value{})
	}
	for i, t := range f.params {
		arg := reflect.New(t).Elem()
		if err := copyOut(c.Arg(i), arg); err != nil {
			return misfit{fmt.Errorf("argument %d of %s: %w", i+1, f.name, err)}
		}
		args = append(args, arg)
	}
	var results []reflect.Value
	var stopped bool
	if f.takesContext {
		results, stopped = f.withContext(c.Env().(World), append([]reflect.Value(nil), args...))
	} else {
		results = f.value.Call(args)
	}
	if results == nil && stopped {
		return errStopped
	}
	if last := len(results) - 1; f.givesError && !results[last].IsNil() {
		err := results[last].Interface().(error)
		if stopped && (errors.Is(err, context.Canceled) || errors.Is(err, context.DeadlineExceeded)) {
			return errStopped
		}
		return err
	}
	return f.give(c, results)
}

func (f *function) withContext(world World, args []reflect.Value) (results []reflect.Value, stopped bool) {
	stopped = world.Within(f.name, func(ctx context.Context) {
		args[0] = reflect.ValueOf(ctx)
		results = f.value.Call(args)
		if results == nil {
			results = []reflect.Value{}
		}
	})
	return results, stopped
}

func (f *function) give(c *vm.Call, results []reflect.Value) error {
	var value vm.Value
	var err error
	switch len(f.results) {
	case 0:
		return nil
	case 1:
		value, err = copyIn(c, results[0], c.ResultType(), 0)
	default:
		value, err = recordIn(c, c.ResultType(), 0, func(i int) (reflect.Value, bool) { return results[i], true })
	}
	if err != nil {
		return misfit{fmt.Errorf("the result of %s: %w", f.name, err)}
	}
	c.Return(value)
	return nil
}

// Answer makes the call that a task waits in return a copy of x, or throw it if
// it is an error. If x does not fit, the task waits on.
func Answer(task *vm.Task, x any) (err error) {
	task.Answer(func(c *vm.Call) {
		if thrown, ok := x.(error); ok {
			Fail(c, thrown)
			return
		}
		var value vm.Value
		if c.ResultType() != bytecode.Void {
			value, err = CopyIn(c, x, c.ResultType())
		} else if x != nil {
			err = errors.New("it returns nothing, so the answer is nil or an error")
		}
		if err != nil {
			err = fmt.Errorf("cannot answer %s: %w", c.Name(), err)
			c.Wait(nil)
		} else if c.ResultType() != bytecode.Void {
			c.Return(value)
		}
	})
	return err
}
