package host

import (
	"context"
	"errors"
	"fmt"

	"github.com/godwit-vm/godwit/host/internal/bind"
	"github.com/godwit-vm/godwit/vm"
)

// ErrWaiting is what a bound function returns to leave the main task waiting in
// it. The run then returns ErrWaiting too, once no other task can go on. The job
// can be saved and resumed any number of times before [Job.Answer].
var ErrWaiting = bind.ErrWaiting

// Result runs the job until its top level, or the [Call] that is under way, has
// returned, and gives a copy of that value. Errors are as for [Job.Run].
//
// T is any type that [Funcs] may use. A record fits a struct that has its fields,
// or some of them. An any takes an int64, float64, bool, string, []byte, []any,
// or a map such as map[string]any, which records become too.
func Result[T any](ctx context.Context, job *Job) (result T, _ error) {
	if err := job.inner().BeginUse(); err != nil {
		return result, err
	}
	defer job.inner().EndUse()
	return resultOf[T](job, job.Run(ctx))
}

// Call calls a top-level function of a program that a [Runtime] has compiled,
// with a copy of each argument, and gives a copy of its result. It first runs
// the top level, if that has not finished.
//
// It waits for spawned tasks, and tells of their failures, as [Job.Run] does.
// The program's variables and remaining tasks last from one call to the next, even
// if a call throws. If ctx ends, or a bound function waits, [Result] can go on with
// the call. Another Call drops one whose ctx has ended, and cancels what that spawned.
func Call[T any](ctx context.Context, job *Job, name string, args ...any) (result T, _ error) {
	if err := job.inner().BeginUse(); err != nil {
		return result, err
	}
	defer job.inner().EndUse()
	return resultOf[T](job, job.inner().Call(ctx, name, args))
}

func resultOf[T any](job *Job, err error) (result T, _ error) {
	if err != nil {
		return result, err
	}
	task := job.inner().Main().VM()
	if task.Status() != vm.Done {
		return result, &ExitError{}
	}
	result, err = bind.CopyOut[T](task.Result())
	if err != nil {
		err = fmt.Errorf("the result: %w", err)
	}
	return result, err
}

// A Request is a call of a bound function that has returned [ErrWaiting].
type Request struct {
	Name string
	Args []any // As [Result] would give them.
}

var errNotWaiting = errors.New("the job is not waiting for an answer")

// Request returns what the job is waiting for, or an error if it is not.
func (j *Job) Request() (Request, error) {
	if err := j.inner().BeginUse(); err != nil {
		return Request{}, err
	}
	defer j.inner().EndUse()
	call := j.inner().Request()
	if call == nil {
		return Request{}, errNotWaiting
	}
	request := Request{Name: call.Name()}
	for i := range call.NumArgs() {
		arg, err := bind.CopyOut[any](call.Arg(i))
		if err != nil {
			return request, fmt.Errorf("argument %d of %s: %w", i+1, request.Name, err)
		}
		request.Args = append(request.Args, arg)
	}
	return request, nil
}

// Answer makes the function that the job waits in return a copy of value, or
// throw it if it is an error. Several results are given as a []any. The job goes
// on when it is next run. If value does not fit, it is still waiting.
func (j *Job) Answer(value any) error {
	if err := j.inner().BeginUse(); err != nil {
		return err
	}
	defer j.inner().EndUse()
	if j.inner().Request() == nil {
		return errNotWaiting
	}
	return bind.Answer(j.inner().Main().VM(), value)
}
