package engine

import (
	"fmt"

	"github.com/godwit-vm/godwit/stdlib"
	"github.com/godwit-vm/godwit/vm"
)

// An Outcome is how a task ended. The zero value is success.
type Outcome struct {
	Code    int      `json:"code,omitzero"`
	Failure *Failure `json:"failure,omitzero"`
}

// Err returns nil, a *Failure or an *ExitError.
func (o Outcome) Err() error {
	switch {
	case o.Failure != nil:
		return o.Failure
	case o.Code != 0:
		return &ExitError{o.Code}
	}
	return nil
}

// An ExitError says that the program called exit with a code other than 0.
type ExitError struct {
	Code int
}

func (e *ExitError) Error() string { return fmt.Sprintf("the program exited with code %d", e.Code) }

// A Failure is an error that the program did not catch, or a limit that it reached.
type Failure struct {
	Kind    string `json:"kind"` // The error's own, or else "memory" or "steps".
	Message string `json:"message"`
	Trace   string `json:"trace"` // A line for each call, the innermost first.
}

// KindSteps is the kind of the Failure that ends a job at its limit of steps.
const KindSteps = "steps"

func (f *Failure) Error() string { return f.Message }

func failed(err *vm.Error) Outcome {
	return Outcome{Failure: &Failure{err.Kind, err.Message, err.Trace}}
}

// outcome leaves a task that has called exit waiting, so that it stays ended.
func (t *Task) outcome(request stdlib.Request) (outcome Outcome, over bool) {
	if t.lostWrite != nil {
		return Outcome{Failure: t.lostWrite}, true
	}
	if exit, ok := request.(stdlib.Exit); ok {
		return Outcome{Code: exit.Code}, true
	}
	if t.vm.Status() == vm.Failed {
		return failed(t.vm.Err()), true
	}
	return Outcome{}, t.Ended()
}

func (t *Task) outOfSteps() Outcome {
	at := programsLine(t.vm)
	return Outcome{Failure: &Failure{
		Kind:    KindSteps,
		Message: fmt.Sprintf("out of steps: the job's limit is %d", t.mode.MaxSteps),
		Trace:   fmt.Sprintf("  at %s (%s:%d)", at.Function, at.File, at.Line),
	}}
}
