package main

import (
	"context"
	"errors"
	"io"
	"os"
	"os/signal"
	"slices"
	"strings"
	"syscall"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/godwit-vm/godwit/cmd/internal/dap"
	"github.com/godwit-vm/godwit/cmd/internal/debugger"
	"github.com/godwit-vm/godwit/cmd/internal/solo"
	"github.com/godwit-vm/godwit/host"
	"github.com/godwit-vm/godwit/host/system"
	"github.com/godwit-vm/godwit/internal/hint"
	"github.com/godwit-vm/godwit/wire"
)

func debugCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "debug FILE|F.gws [NAME=VALUE ...]",
		Short: "Step through a program or a snapshot, forwards and backwards",
		Long:  "Run a program under the debugger, with commands from the terminal or a pipe. A snapshot is left as it is.\n\n" + debugHelp,
		Example: `  godwit debug sim.gw steps=1000
  godwit debug sim.gws
  printf 'continue\nchanged total\n' | godwit debug sim.gw`,
		Args:              arguments(1, unlimited),
		ValidArgsFunction: completeRun,
	}
	flags := addRunFlags(&cobra.Command{})
	for _, name := range []string{"engine", "memory", "seed"} {
		cmd.Flags().AddFlag(flags.set.Lookup(name))
	}
	source := cmd.Flags().String(sourceFlag, "", sourceHelp)
	cmd.RunE = func(_ *cobra.Command, args []string) error {
		options, _, err := flags.options()
		if err != nil {
			return err
		}
		return debugAtTerminal(args[0], args[1:], *source, options)
	}
	return cmd
}

// openDebugger takes a program as a snapshot of its start.
func openDebugger(file string, params []string, sourceFile string, options host.Options) (*debugger.Debugger, error) {
	data, err := readFile(file)
	switch {
	case err != nil:
	case !wire.IsSnapshot(data) && !hasExtension(file, ".gws"):
		data, err = snapshotOfStart(file, params, options)
	case len(params) > 0 || options.Seed != nil:
		err = hint.Errorf("a snapshot has its own params and seed").Suggest("leave them out, or debug the source")
	}
	if err != nil {
		return nil, err
	}
	saved, err := solo.Load(data)
	if err != nil {
		return nil, aboutFile(file, err)
	}
	source, err := sourceOf(saved, sourceFile)
	if err != nil {
		return nil, err
	}
	d, err := debugger.New(saved, source, taskNamed(saved, ""), soloOptions(saved, options))
	return d, aboutFile(file, err)
}

func snapshotOfStart(file string, params []string, options host.Options) ([]byte, error) {
	job, err := startProgram(file, params, host.Options{Seed: options.Seed, MaxMemory: options.MaxMemory})
	if err != nil {
		return nil, err
	}
	defer job.Close()
	return job.Save()
}

func debugAtTerminal(file string, params []string, source string, options host.Options) (err error) {
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)
	others := slices.DeleteFunc(stopSignals(), func(s os.Signal) bool { return s == os.Interrupt })
	ctx, stop := signal.NotifyContext(context.Background(), append(others, syscall.SIGHUP)...)
	defer stop()

	c := new(debugConsole)
	in, _, err := openInput(historyFile("debug"), c)
	if err != nil {
		return err
	}
	defer in.close()
	options.Stdout, options.Stderr, options.System.Input = c.out.writer(os.Stdout), c.out.writer(os.Stderr), inputFrom(in)
	c.Debugger, err = openDebugger(file, params, source, options)
	if err != nil {
		return err
	}
	defer c.Close()
	err = c.interruptibly(ctx, c.begin)
	for !errors.Is(err, io.EOF) && !isClosedPipe(err) && ctx.Err() == nil {
		if !errors.Is(err, errDiscarded) {
			report(err)
		}
		var line string
		line, err = in.line(ctx, "(debug) ")
		if err == nil {
			err = c.interruptibly(ctx, func(ctx context.Context) error { return c.obey(ctx, line) })
		}
	}
	if errors.Is(err, io.EOF) {
		return nil
	}
	return errors.Join(ctx.Err(), err)
}

// interruptibly calls work with a context that also ends at Ctrl-C.
func (c *debugConsole) interruptibly(ctx context.Context, work func(context.Context) error) error {
	ctx, stop := signal.NotifyContext(ctx, os.Interrupt)
	defer stop()
	defer c.out.endLine()
	return work(ctx)
}

func dapCommand() *cobra.Command {
	return &cobra.Command{
		Use:     "dap",
		Short:   "Serve the debugger to an editor, by the Debug Adapter Protocol on standard input and output",
		Example: "  godwit dap     # the command to give your editor's debugger",
		Args:    arguments(0, 0),
		RunE: func(*cobra.Command, []string) error {
			if term.IsTerminal(int(os.Stdin.Fd())) {
				notice("this command is for an editor to start, and now waits for one; Ctrl-C ends it")
			}
			return dap.Serve(untilSignal(), os.Stdin, os.Stdout, dap.Options{Open: launch, Describe: describeError})
		},
	}
}

func launch(l dap.Launch, stdout, stderr io.Writer) (*debugger.Debugger, error) {
	if l.Cwd != "" {
		if err := os.Chdir(l.Cwd); err != nil {
			return nil, err
		}
	}
	// Standard input is the editor's, so the program's is empty.
	options := host.Options{Seed: l.Seed, Stdout: stdout, Stderr: stderr, Files: host.LocalFiles(""), System: system.Local(strings.NewReader(""))}
	return openDebugger(l.Program, l.Args, l.Source, options)
}

func describeError(err error) string {
	if failure, ok := errors.AsType[*host.Failure](err); ok {
		return describeFailure(failure)
	}
	return err.Error()
}
