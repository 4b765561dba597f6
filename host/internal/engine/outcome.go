package engine

import "fmt"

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

// KindReplay is the kind of the Failure that ends a job which cannot repeat its lost work as it first went.
const KindReplay = "replay"

func (f *Failure) Error() string { return f.Message }

// OutOfSteps is the outcome of a job that has reached its limit, with a task at place.
func OutOfSteps(limit uint64, place string) Outcome {
	return Outcome{Failure: &Failure{KindSteps, fmt.Sprintf("out of steps: the job's limit is %d", limit), "  at " + place}}
}
