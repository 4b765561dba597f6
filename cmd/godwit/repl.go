package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"syscall"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
	"golang.org/x/term"

	"github.com/godwit-vm/godwit/host"
	"github.com/godwit-vm/godwit/host/cluster"
	"github.com/godwit-vm/godwit/internal/lang/symbol"
)

// notForSessions are the flags of run that concern the end of a job, or its checkpoints.
var notForSessions = []string{"checkpoint", "every", "pause-after", "steps", "stats", "profile", "detach", "send"}

func replCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "repl [FILE|JOB]",
		Short: "Type code and see its values (also plain `godwit`)",
		Long: "Run entries from the terminal or a pipe. FILE, a saved session or a .gw file, is loaded first.\n" +
			"Of a saved job, or of one that is running, a copy is opened.\n\n" + replHelp + "\n" + copyHelp,
		Example: `  godwit repl
  godwit repl work.gws --local-hosts far
  godwit repl sim.gws --task 3
  echo 'math.sqrt(2)' | godwit`,
		Args: arguments(0, 1),
	}
	flags := addRunFlags(&cobra.Command{})
	cmd.Flags().SortFlags = false
	flags.set.VisitAll(func(flag *pflag.Flag) {
		if !slices.Contains(notForSessions, flag.Name) {
			cmd.Flags().AddFlag(flag)
		}
	})
	r := &repl{flags: cmd.Flags()}
	cmd.Flags().StringVar(&r.task, "task", "", "in a copy of a job, start in the task with this `ID` (default the one that failed, or the main one)")
	cmd.Flags().StringVar(&r.source, sourceFlag, "", sourceHelp)
	cmd.RunE = func(_ *cobra.Command, args []string) (err error) {
		r.jobOptions, r.runOptions, err = flags.options()
		if err != nil {
			return err
		}
		return r.run(args)
	}
	return cmd
}

// A replSession runs entries: it is a *cluster.Session or a *jobCopy.
type replSession interface {
	Enter(ctx context.Context, text, path string) error
	TypeOf(expression string) (string, error)
	Index(text string, cursor int) (*symbol.Index, error)
	Host() string
	Save(ctx context.Context, path string) error
	Finish(ctx context.Context) error
	Over() <-chan struct{}
	Err() error
	Stop()
	Close()
}

type repl struct {
	flags        *pflag.FlagSet
	task, source string
	jobOptions   host.Options
	runOptions   cluster.RunOptions
	session      replSession
	in           input
	atTerminal   bool
	typed        string // The lines of an unfinished entry.
	out          screen
}

// A screen knows whether a program has left a line unfinished, which the prompt would wipe.
type screen struct{ midLine atomic.Bool }

type screenWriter struct {
	*screen
	file *os.File
}

func (s *screen) writer(file *os.File) io.Writer {
	if !term.IsTerminal(int(file.Fd())) {
		return file
	}
	return screenWriter{s, file}
}

func (w screenWriter) Write(text []byte) (int, error) {
	if len(text) > 0 {
		w.midLine.Store(text[len(text)-1] != '\n')
	}
	return w.file.Write(text)
}

func (s *screen) endLine() {
	if s.midLine.Swap(false) {
		fmt.Fprintln(os.Stderr)
	}
}

func (r *repl) run(args []string) (err error) {
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)
	interrupts := make(chan os.Signal, 1)
	signal.Notify(interrupts, os.Interrupt)
	others := slices.DeleteFunc(stopSignals(), func(s os.Signal) bool { return s == os.Interrupt })
	ctx, stop := signal.NotifyContext(context.Background(), append(others, syscall.SIGHUP)...)
	defer stop()

	r.in, r.atTerminal, err = openInput(historyFile("repl"), r)
	if err != nil {
		return err
	}
	defer r.in.close()
	r.runOptions.Stem, r.runOptions.Stdout, r.runOptions.Stderr = "repl", r.out.writer(os.Stdout), r.out.writer(os.Stderr)
	r.jobOptions.System.Input = inputFrom(r.in)
	if r.atTerminal {
		fmt.Fprintln(os.Stderr, "Godwit. :help lists the commands, and Ctrl-D leaves.")
	}
	defer r.replace(nil)
	if len(args) > 0 && !isSource(args[0]) {
		err = r.load(ctx, args[0], r.task)
	} else {
		err = r.open(nil)
	}
	if err == nil && len(args) > 0 && isSource(args[0]) {
		err = r.interruptibly(ctx, interrupts, func(ctx context.Context) error { return r.load(ctx, args[0], "") })
	}
	if err != nil {
		return err
	}
	for err == nil {
		err = r.turn(ctx, interrupts)
	}
	if errors.Is(err, io.EOF) {
		return nil
	}
	return err
}

func historyFile(command string) string {
	if folder := cluster.Default().Folder(); folder != "" {
		return filepath.Join(folder, command, "history")
	}
	return ""
}

// open begins a new session, or one that was saved. The old one goes on if the snapshot is of no use.
func (r *repl) open(snapshot []byte) (err error) {
	var session *cluster.Session
	if snapshot == nil {
		session, err = cluster.NewSession(r.jobOptions)
	} else {
		session, err = cluster.LoadSession(snapshot, r.jobOptions)
	}
	if err != nil {
		return err
	}
	r.replace(session)
	return session.Start(cluster.Default(), r.runOptions)
}

func (r *repl) replace(s replSession) {
	if r.session != nil {
		r.session.Close()
	}
	r.session = s
}

// interruptibly calls work with a context that also ends at Ctrl-C, or with the session.
func (r *repl) interruptibly(ctx context.Context, interrupts <-chan os.Signal, work func(context.Context) error) error {
	inner, cancel := context.WithCancel(ctx)
	session, done, watched := r.session, make(chan struct{}), make(chan struct{})
	go func() {
		defer close(watched)
		defer cancel()
		select {
		case <-interrupts:
			r.out.midLine.Store(r.atTerminal) // The terminal has echoed it.
		case <-session.Over():
		case <-ctx.Done():
			session.Stop() // An entry that cannot be ended must not keep the process alive.
		case <-done:
		}
	}()
	err := work(inner)
	close(done)
	<-watched
	return err
}

// turn reads and runs one entry. It returns an error only if that is the last.
func (r *repl) turn(ctx context.Context, interrupts <-chan os.Signal) error {
	var entry string
	err := r.interruptibly(ctx, interrupts, func(ctx context.Context) (err error) {
		entry, err = r.readEntry(ctx, r.prompt())
		return err
	})
	switch {
	case errors.Is(err, errDiscarded):
		return nil
	case errors.Is(err, io.EOF) && !r.atTerminal && ctx.Err() == nil && r.session.Err() == nil:
		return r.interruptibly(ctx, interrupts, r.session.Finish)
	case err != nil || ctx.Err() != nil:
		return cmp.Or(ctx.Err(), r.session.Err(), err)
	}
	err = r.interruptibly(ctx, interrupts, func(ctx context.Context) error { return r.obey(ctx, entry) })
	r.out.endLine()
	switch failure, failed := errors.AsType[*host.Failure](err); {
	case ctx.Err() != nil || r.session.Err() != nil || errors.Is(err, io.EOF) || isClosedPipe(err):
		return cmp.Or(ctx.Err(), r.session.Err(), err)
	case failed:
		report(withoutEntryLine(failure))
	case errors.Is(err, cluster.ErrInterrupted) || errors.Is(err, context.Canceled):
		fmt.Fprintln(os.Stderr, "interrupted")
	default:
		report(err)
	}
	return nil
}

// withoutEntryLine drops a trace that only points at the line that has just been typed.
func withoutEntryLine(failure *host.Failure) *host.Failure {
	brief := *failure
	if strings.HasPrefix(brief.Trace, "  at <top level> (<entry") && strings.HasSuffix(brief.Trace, ":1)") && !strings.Contains(brief.Trace, "\n") {
		brief.Trace = ""
	}
	return &brief
}

func (r *repl) prompt() string {
	if name := r.session.Host(); name != "" && name != "home" {
		return printable(name) + "> "
	}
	return ">>> "
}

func (r *repl) obey(ctx context.Context, entry string) error {
	switch name, rest, isCommand := cutCommand(entry); {
	case isCommand:
		return r.command(ctx, name, rest)
	case name == "" || strings.HasPrefix(name, "#") && !strings.Contains(entry, "\n"):
		return nil
	}
	return r.session.Enter(ctx, entry, "")
}
