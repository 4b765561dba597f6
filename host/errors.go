package host

import (
	"github.com/godwit-vm/godwit/host/internal/engine"
	"github.com/godwit-vm/godwit/host/internal/files"
	"github.com/godwit-vm/godwit/host/internal/runner"
)

// Errors that others wrap. Package wire has those for files that cannot be read.
var (
	// ErrBadParam says that a param is unknown, missing, or of the wrong type.
	ErrBadParam = engine.ErrBadParam
	// ErrOtherJob says that a snapshot is of another program, or has other params.
	ErrOtherJob = engine.ErrOtherJob
	// ErrCannotLoad says that code or state is invalid, or needs a function that is missing.
	ErrCannotLoad = engine.ErrCannotLoad
	// ErrClosed says that a job was used after [Job.Close], or was closed while it ran.
	ErrClosed = runner.ErrClosed
)

// KindSteps is the kind of the Failure that ends a job at its limit of steps.
const KindSteps = engine.KindSteps

// KindReplay is the kind of the Failure that ends a job which cannot repeat its lost work as it first went.
const KindReplay = engine.KindReplay

// The errors below are made deep in the host, and reach the caller by many ways.
// Only an alias lets errors.As find them on every one. Since go doc does not look
// through an alias, each comment lists the fields, and a test keeps it complete.

// A Failure is an error that the program did not catch, or a limit that it reached.
// A bound function returns a *Failure to choose the kind of the error that it throws.
//
//	Kind    string // The error's own, or else "memory", "steps" or "replay".
//	Message string
//	Trace   string // A line for each call, the innermost first.
type Failure = engine.Failure

// An ExitError says that the program called exit.
//
//	Code int // Not 0, unless Result or Call was due to give a value.
type ExitError = engine.ExitError

// A ChangedFileError says that a file does not agree with what a saved job has seen of it.
//
//	Path string
//	How  string // What is different, as words that follow the path.
type ChangedFileError = files.ChangedError
