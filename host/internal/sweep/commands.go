package sweep

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/godwit-vm/godwit/internal/hint"
	"github.com/godwit-vm/godwit/internal/machine"
)

// This file runs a sweep's outside commands on one machine, each in a work
// folder of its own that starts with a copy of the files that were sent.

const (
	mostOutput = 16 << 20
	keptErrors = 2000 // The bytes at the end of standard error that explain a failure.
	// linger is how long a child that has left the command's group may keep its output open.
	linger = 2 * time.Second
)

// An Executor is a temporary folder, and the commands that run in it.
type Executor struct {
	folder string
	guard  *guard
	runs   atomic.Int64
}

// OpenExecutor makes an executor. Whatever runs in it dies with this process, even by SIGKILL.
func OpenExecutor() (*Executor, error) {
	folder, err := os.MkdirTemp("", "godwit-sweep-")
	if err == nil {
		folder, err = filepath.Abs(folder)
	}
	if err != nil {
		return nil, hint.Errorf("cannot make a work folder: %w", err).Suggest("set TMPDIR to a folder with room")
	}
	w := &Executor{folder: folder, guard: startGuard(folder)}
	if err := os.Mkdir(w.Stock(), 0o777); err != nil {
		w.Close()
		return nil, err
	}
	return w, nil
}

// Stock returns the folder that each run gets a copy of. It must be filled before the first.
func (w *Executor) Stock() string { return filepath.Join(w.folder, "sent") }

// Close removes the folder.
func (w *Executor) Close() {
	remove(w.folder)
	w.guard.stop()
}

// A CommandOrder is one run of a command.
type CommandOrder struct {
	Point   int64         `json:"point"` // From 1.
	Argv    []string      `json:"argv"`
	Collect []string      `json:"collect,omitzero"`
	Limit   time.Duration `json:"limit,omitzero"`
}

// A CommandReport says how a run ended.
type CommandReport struct {
	Output string `json:"-"` // Trimmed.
	// Problem is empty if the command succeeded.
	Problem  string `json:"problem,omitzero"`
	TimedOut bool   `json:"timed_out,omitzero"`
	// Signalled says that something else may have ended it.
	Signalled bool `json:"signalled,omitzero"`
	Lacks     Lack `json:"lacks,omitzero"`
}

var (
	errTimedOut = errors.New("it ran out of time")
	errTooMuch  = fmt.Errorf("it printed over %d MiB; have it write a file, and use --collect", mostOutput>>20)
)

// Run runs a command, and then gives hand its report and the names within folder
// of the files to collect. If ctx ends first, or the run cannot be set up, it
// returns an error and does not call hand.
func (w *Executor) Run(ctx context.Context, order CommandOrder, hand func(report CommandReport, folder string, names []string)) error {
	folder := filepath.Join(w.folder, strconv.FormatInt(w.runs.Add(1), 10))
	defer remove(folder)
	if err := w.furnish(folder, order.Argv[0]); err != nil {
		return fmt.Errorf("cannot make a work folder: %w", err)
	}
	report := w.execute(ctx, order, folder)
	if ctx.Err() != nil && report.Problem != "" {
		return context.Cause(ctx)
	}
	names, err := matches(folder, order.Collect)
	if err != nil && report.Problem == "" {
		report.Problem = "cannot collect its files: " + err.Error()
	}
	hand(report, folder, names)
	return nil
}

func (w *Executor) execute(ctx context.Context, order CommandOrder, folder string) (report CommandReport) {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	cmd := exec.Command(order.Argv[0], order.Argv[1:]...)
	cmd.Dir = folder
	cmd.Env = append(cmd.Environ(), "GODWIT_POINT="+strconv.FormatInt(order.Point, 10))
	machine.IsolateFamily(cmd)
	var output bytes.Buffer
	var complaints tail
	finishOutput, outErr := capture(&cmd.Stdout, func(from io.Reader) {
		_, _ = output.ReadFrom(io.LimitReader(from, mostOutput+1))
		if output.Len() > mostOutput {
			cancel(errTooMuch)
		}
	})
	finishErrors, errErr := capture(&cmd.Stderr, func(from io.Reader) { _, _ = io.CopyBuffer(&complaints, from, make([]byte, 4096)) })
	err := errors.Join(outErr, errErr)
	if order.Limit > 0 {
		defer time.AfterFunc(order.Limit, func() { cancel(errTimedOut) }).Stop()
	}
	if err == nil {
		err = w.runGuarded(ctx, cmd)
	}
	finishOutput()
	finishErrors()
	switch cause := context.Cause(ctx); {
	case errors.Is(cause, errTooMuch):
		return CommandReport{Problem: cause.Error()}
	case err == nil:
	case cause != nil:
		report.Problem, report.TimedOut = cause.Error(), errors.Is(cause, errTimedOut)
	case cmd.ProcessState != nil:
		code := cmd.ProcessState.ExitCode()
		report.Problem, report.Signalled = cmd.ProcessState.String(), code < 0 || code > 128
		report.Lacks = lackBehind(cmd.ProcessState)
	case errors.Is(err, exec.ErrNotFound) || errors.Is(err, fs.ErrNotExist):
		report.Problem = fmt.Sprintf("there is no program %q here, or no interpreter for it; install it, or --send it and call it as ./NAME", order.Argv[0])
		report.Lacks = LacksProgram
	default:
		report.Problem, report.Lacks = err.Error(), LacksProgram // It may be built for another CPU.
	}
	if said := strings.TrimSpace(string(complaints)); report.Problem != "" && said != "" {
		report.Problem += ": " + said
	}
	report.Output = strings.TrimSpace(output.String())
	return report
}

// The exit codes by which a shell or a loader says that it could not run a program, or that this was killed.
const (
	exitCannotRun = 126
	exitNotFound  = 127
	exitKilled    = 128 + int(syscall.SIGKILL)
)

// lackBehind takes SIGKILL to be the way in which a system or a batch queue takes memory back.
func lackBehind(state *os.ProcessState) Lack {
	status, _ := state.Sys().(syscall.WaitStatus)
	switch code := state.ExitCode(); {
	case code == exitCannotRun || code == exitNotFound:
		return LacksProgram
	case code == exitKilled || status.Signaled() && status.Signal() == syscall.SIGKILL:
		return LacksMemory
	}
	return NoLack
}

// runGuarded returns once the command has ended, and all that it started has been killed.
func (w *Executor) runGuarded(ctx context.Context, cmd *exec.Cmd) error {
	forgetFolder := w.guard.expect(cmd.Dir)
	if err := start(cmd); err != nil {
		forgetFolder()
		return err
	}
	all := machine.FamilyOf(cmd.Process)
	defer all.Close()
	defer w.guard.watch(all)()
	forgetFolder()
	defer all.Kill()
	defer all.KillWhenDone(ctx)()
	return cmd.Wait()
}

// capture gives a command a pipe, which read is to empty. Call finish once the command has ended.
func capture(stream *io.Writer, read func(io.Reader)) (finish func(), err error) {
	from, to, err := os.Pipe()
	if err != nil {
		return func() {}, err
	}
	*stream = to
	done := make(chan struct{})
	go func() {
		defer close(done)
		read(struct{ io.Reader }{from}) // A bare file would be copied through a large buffer of its own.
	}()
	return func() {
		_ = to.Close() // Nothing was written through this end.
		defer time.AfterFunc(linger, func() { _ = from.Close() }).Stop()
		<-done
		_ = from.Close()
	}, nil
}

// A tail keeps the end of what is written to it.
type tail []byte

func (t *tail) Write(text []byte) (int, error) {
	*t = append(*t, text...)
	if len(*t) > keptErrors {
		*t = append([]byte("…"), bytes.ToValidUTF8((*t)[len(*t)-keptErrors:], nil)...)
	}
	return len(text), nil
}
