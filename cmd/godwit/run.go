package main

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"github.com/godwit-vm/godwit/host"
	"github.com/godwit-vm/godwit/host/cluster"
	"github.com/godwit-vm/godwit/internal/hint"
)

func runCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "run FILE [NAME=VALUE ...]",
		Short: "Run a program",
		Long:  "Run a .gw or .gwc file. `godwit run FILE --help` lists its params.",
		Example: `  godwit run pi.gw darts=500
  godwit run sim.gw --checkpoint sim.gws
  godwit run sim.gw --checkpoint sim.gws --update
  godwit run examples/tour.gw --local-hosts north,south`,
		Args: arguments(1, unlimited),
	}
	cmd.ValidArgsFunction = completeRun
	flags := addRunFlags(cmd)
	flags.set.BoolVar(&flags.update, "update", false, "go on from the checkpoint though the code or the params have changed")
	flags.updateFlags = addUpdateFlags(flags.set)
	cmd.RunE = func(_ *cobra.Command, args []string) error {
		flags.wayOn.args = os.Args[1:]
		return flags.run(args[0], func(options host.Options) (*host.Job, error) {
			return startProgram(args[0], args[1:], options)
		})
	}
	plainHelp := cmd.HelpFunc()
	cmd.SetHelpFunc(func(cmd *cobra.Command, args []string) {
		if file := cmd.Flags().Arg(0); file != "" {
			if err := showParams(file); err != nil {
				os.Exit(report(err)) // Cobra gives help no way to fail.
			}
			return
		}
		plainHelp(cmd, args)
	})
	return cmd
}

func startProgram(file string, params []string, options host.Options) (*host.Job, error) {
	program, err := loadProgram(file)
	if err != nil {
		return nil, err
	}
	options.Params, err = parseParams(params)
	if err != nil {
		return nil, err
	}
	job, err := program.Start(options)
	if errors.Is(err, host.ErrBadParam) {
		err = hint.Errorf("%w", err).Suggest("`godwit run %s --help` lists the params", file)
	}
	return job, err
}

func resumeCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "resume F.gws",
		Short: "Go on from a snapshot",
		Long:  "Go on from a snapshot. It needs no source, and the file is left as it is.",
		Example: `  godwit resume sim.gws
  godwit resume sim.gws --memory 16GiB --checkpoint later.gws`,
		Args:              arguments(1, 1),
		ValidArgsFunction: completeSnapshots,
	}
	flags := addRunFlags(cmd)
	cmd.RunE = func(_ *cobra.Command, args []string) error {
		flags.resumedFrom = args[0]
		return flags.run(args[0], func(options host.Options) (*host.Job, error) {
			snapshot, err := readFile(args[0])
			if err != nil {
				return nil, err
			}
			job, err := host.Resume(snapshot, options)
			if err != nil {
				return nil, aboutFile(args[0], err)
			}
			if seed, known := job.Seed(); options.Seed != nil && known && seed != *options.Seed {
				return nil, hint.Errorf("%s was made with the seed %d, and cannot go on with %d", args[0], seed, *options.Seed).Suggest("leave --seed out")
			}
			return job, nil
		})
	}
	return cmd
}

func parseParams(args []string) (map[string]string, error) {
	params := map[string]string{}
	for _, arg := range args {
		name, value, ok := strings.Cut(arg, "=")
		if !ok {
			return nil, hint.Errorf("unexpected argument %q", arg).Suggest("params are written NAME=VALUE, with no spaces")
		}
		if _, twice := params[name]; twice {
			return nil, hint.Errorf("the param %q is given twice", name).Suggest("keep one of them")
		}
		params[name] = value
	}
	return params, nil
}

func showParams(file string) error {
	program, err := loadProgram(file)
	if err != nil {
		return err
	}
	var t table
	for _, p := range program.Params() {
		value := "default " + p.Default
		if p.Required {
			value = "required"
		}
		t.row("", p.Name, p.Type, value, p.Doc)
	}
	params := "Params:\n" + t.String()
	if len(program.Params()) == 0 {
		params = "It has no params.\n"
	}
	return show(fmt.Sprintf("Usage:\n  godwit run %s [NAME=VALUE ...] [flags]\n\n%s\n`godwit run --help` lists the flags.\n", printable(file), params))
}

// run is all that the run and resume commands share.
func (f *runFlags) run(file string, open func(host.Options) (*host.Job, error)) error {
	jobOptions, runOptions, err := f.options()
	if err != nil {
		return err
	}
	// With a checkpoint, even a signal during loading must end in exit 85.
	// Without one, it may as well end the process then and there.
	var ctx context.Context
	if f.checkpoint != "" {
		ctx = untilSignal()
	}
	job, err := open(jobOptions)
	if err == nil && f.checkpoint != "" {
		runOptions.Update, err = f.goOnFrom(job)
	}
	if err != nil {
		return err
	}
	runOptions.Stem = strings.TrimSuffix(filepath.Base(file), filepath.Ext(file))
	if f.detach {
		return f.leave(job, runOptions)
	}
	if ctx == nil {
		ctx = untilSignal()
	}
	ctx, cancel := untilHangUp(ctx, &runOptions.Stdout, &runOptions.Stderr)
	defer cancel()
	removeBar := showProgress(&runOptions)
	stats, err := cluster.Default().Run(ctx, job, runOptions)
	removeBar()
	if errors.Is(err, cluster.ErrPaused) && stats.Moves != nil {
		err = fmt.Errorf("%w at step %d, in %s; run the same command to go on", err, stats.Steps, f.checkpoint)
	}
	if stats.Moves == nil { // It never started.
		return aboutFile(f.checkpoint, err)
	}
	if f.profile {
		fmt.Fprint(os.Stderr, describeProfile(stats.Profile))
	}
	if statsErr := f.writeStats(stats); err == nil {
		err = statsErr
	} else if statsErr != nil {
		notice(statsErr.Error())
	}
	return f.wayOn.explain(err, f.checkpoint)
}

func (f *runFlags) writeStats(stats host.Stats) error {
	if f.stats == "" {
		return nil
	}
	moves := make([]moveReport, len(stats.Moves))
	for i, m := range stats.Moves {
		moves[i] = newMoveReport("", m)
	}
	var text bytes.Buffer
	err := writeJSON(&text, struct {
		Steps       uint64       `json:"steps"`
		NativeSteps uint64       `json:"native_steps"`
		HeapBytes   uint64       `json:"heap_bytes"`
		Moves       []moveReport `json:"moves"`
	}{stats.Steps, stats.NativeSteps, stats.HeapBytes, moves})
	if err != nil {
		return err
	}
	// In place, not by renaming, so that /dev/stderr and pipes will do.
	return os.WriteFile(f.stats, text.Bytes(), 0o666)
}

func (f *runFlags) writeResult(json []byte) error {
	if f.result == "-" {
		if err := show(string(json) + "\n"); err != nil {
			return &cluster.OutputError{Err: err}
		}
		return nil
	}
	// In place, as for --stats.
	if err := os.WriteFile(f.result, append(json, '\n'), 0o666); err != nil {
		return fmt.Errorf("cannot write the result: %w\nit was %.1000s", err, json)
	}
	return nil
}
