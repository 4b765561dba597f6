package main

import (
	"context"
	"errors"
	"io"
	"os"
	"strings"

	"github.com/dustin/go-humanize"
	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/godwit-vm/godwit/host"
	"github.com/godwit-vm/godwit/host/cluster"
	"github.com/godwit-vm/godwit/host/slurm"
	"github.com/godwit-vm/godwit/host/system"
	"github.com/godwit-vm/godwit/internal/hint"
)

type sweepFlags struct {
	set     *pflag.FlagSet
	options cluster.SweepOptions
	nodes   slurm.Request

	slurm, memory string
	seed          int64
	dryRun        bool
	json          *bool
}

func sweepCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "sweep [FILE] NAME=VALUES ... [-- COMMAND ...]",
		Short: "Run a program or a command for many values of its params",
		Long: `Run a program, or the command after --, once for each combination of values, on the
cluster's hosts or else on this machine's cores. The same command again goes on where
it stopped, and runs failed points again. With other values it runs only the new points.

VALUES is a list such as fast,exact or a range such as 1..=100, 0..10, 0.1..=0.9:0.1 or
1e-5..=0.1:x10.
In a command, {NAME} stands for the value. No shell is used.`,
		Example: `  godwit sweep sim.gw seed=1..=100 rate=0.1..=0.9:0.1 mode=fast,exact --out results.csv
  godwit sweep sim.gw rate=0.0..1.0 size=10..=500 --sample 200 --deadline 2h --budget 400
  godwit sweep train.gw rate=1e-5..0.1:log width=8..=512 --minimize loss --trials 100
  godwit sweep n=1..=50 --send input.dat --collect '*.png' -- ./legacy --size {n}`,
	}
	cmd.ValidArgsFunction = completeRun
	f := &sweepFlags{set: cmd.Flags()}
	o := &f.options
	f.set.SortFlags = false
	f.set.StringVarP(&o.Out, "out", "o", "results.csv", "write the rows to `F`: JSON Lines if it ends in .jsonl, and else CSV")
	f.set.StringVar(&o.Table, "table", "", "take points from the rows of the CSV file `F`")
	f.set.Int64Var(&o.Sample, "sample", 0, "draw `N` points from the values, as a Latin hypercube")
	f.set.Int64Var(&o.Repeat, "repeat", 0, "run each point `N` times, with other seeds")
	f.set.Int64Var(&f.seed, "seed", 0, "derive the seed of each run, and draw --sample, from `N`")
	f.set.BoolVar(&o.SameSeed, "same-seed", false, "give every point the same random numbers")
	f.set.StringVar(&o.Minimize, "minimize", "", "search for the point with the least `FIELD` in its result")
	f.set.StringVar(&o.Maximize, "maximize", "", "search for the point with the greatest `FIELD`")
	f.set.Int64Var(&o.Trials, "trials", 0, "have the search choose `N` points, each from the results so far")
	f.set.Int64Var(&o.CloneEvery, "clone-every", 0, "after each `N` reports, replace the worst trials by clones of the best")
	f.set.BoolVar(&o.NoHalving, "no-halving", false, "run every trial to its end, whatever it reports")
	f.set.BoolVar(&o.Rerun, "rerun", false, "if the code has changed, set the earlier rows aside and run every point again")
	f.set.BoolVar(&o.Update, "update", false, "if the code has changed, keep the earlier rows and update the paused points")
	f.set.DurationVar(&o.Deadline, "deadline", 0, "aim to end within that long, such as 2h")
	f.set.Float64Var(&o.Budget, "budget", 0, "never spend more than `SUM`, at the hosts' prices for a core-second")
	f.set.StringVar(&o.Optimize, "optimize", "", "keep the `cost` or the time least (default cost with a deadline, and else time)")
	f.set.BoolVar(&o.Reserve, "reserve", false, "keep the cores that the deadline needs from other sweeps, at the quoted price")
	f.set.StringArrayVar(&o.Send, "send", nil, "copy `PATH` into the work folder of each run of the command")
	f.set.StringArrayVar(&o.Collect, "collect", nil, "bring the files that match `GLOB` back from each run of the command")
	f.set.IntVar(&o.Retries, "retries", 0, "try a point that fails up to `N` more times")
	f.set.DurationVar(&o.Timeout, "timeout", 0, "fail a point that has run that long, such as 10m")
	f.set.StringVar(&f.slurm, "slurm", "", "ask Slurm for nodes when behind, with these `SBATCH-FLAGS`")
	f.set.IntVar(&f.nodes.Nodes, "slurm-nodes", 16, "have at most `N` nodes from Slurm")
	f.set.Float64Var(&f.nodes.Offer.Price, "slurm-price", 0, "take a core-second of those nodes to cost `PRICE`")
	f.set.StringVar(&f.memory, "memory", "", "limit each run of the program to `SIZE` of live data")
	f.set.Uint64Var(&o.Job.MaxSteps, "steps", 0, "limit each run of the program to `N` steps")
	f.set.BoolVar(&o.Job.AcceptChangedFiles, acceptFlag, false, acceptHelp)
	f.set.StringVar(&o.Name, "name", "", "call the sweep `JOB`, for ps, wait and kill")
	f.set.BoolVar(&f.dryRun, "dry-run", false, "check everything and list the points, but run none; with --deadline or --budget, say what they would cost")
	f.json = jsonFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if dash := cmd.ArgsLenAtDash(); dash >= 0 {
			args, o.Command = args[:dash], args[dash:]
		}
		return f.sweep(args)
	}
	return cmd
}

func (f *sweepFlags) check() error {
	o := &f.options
	o.Job.MaxMemory, _ = humanize.ParseBytes(f.memory) // A bad size gives 0, which is refused below.
	const forProgram, forSlurm = "it is for a Godwit program, not a command", "it goes with --slurm"
	for _, rule := range []struct {
		flag string
		met  bool
		hint string
	}{
		{"sample", o.Sample > 0, "give at least 1"},
		{"repeat", o.Repeat > 0, "give at least 1"},
		{"trials", o.Trials > 0, "give at least 1"},
		{"clone-every", o.CloneEvery > 0, "give at least 1"},
		{"minimize", o.Minimize != "", "name a field of the result"},
		{"maximize", o.Maximize != "", "name a field of the result"},
		{"table", o.Table != "", "name a CSV file"},
		{"deadline", o.Deadline > 0, "write a duration such as 90s or 2h30m"},
		{"timeout", o.Timeout > 0, "write a duration such as 90s or 2h30m"},
		{"memory", o.Job.MaxMemory > 0, "write a size such as 512MiB or 2GB"},
		{"memory", len(o.Command) == 0, forProgram},
		{"steps", o.Job.MaxSteps > 0, "give at least 1, or leave the flag out for no limit"},
		{"steps", len(o.Command) == 0, forProgram},
		{"slurm-nodes", f.set.Changed("slurm"), forSlurm},
		{"slurm-price", f.set.Changed("slurm"), forSlurm},
	} {
		if f.set.Changed(rule.flag) && !rule.met {
			return hint.Errorf("invalid value %q for --%s", f.set.Lookup(rule.flag).Value, rule.flag).Suggest("%s", rule.hint)
		}
	}
	if f.set.Changed("budget") && o.Budget == 0 {
		o.Budget = cluster.NoMoney
	}
	if f.set.Changed("seed") {
		o.Job.Seed = &f.seed
	}
	return nil
}

func (f *sweepFlags) load(args []string) (err error) {
	o := &f.options
	for _, arg := range args {
		isProgram := strings.HasSuffix(arg, ".gw") || strings.HasSuffix(arg, ".gwc")
		if _, err := os.Stat(arg); o.Source == "" && (!strings.Contains(arg, "=") && (isProgram || len(o.Command) == 0) || isProgram && err == nil) {
			o.Source = arg
		} else {
			o.Values = append(o.Values, arg)
		}
	}
	if o.Source == "" {
		return nil
	}
	if extension := strings.HasSuffix(o.Source, ".gw") || strings.HasSuffix(o.Source, ".gwc"); !extension && o.Source != args[0] {
		return hint.Errorf("unexpected argument %q", o.Source).Suggest("a command stands after --, as in `godwit sweep n=1..=9 -- %s {n}`", o.Source)
	}
	o.Job.System = system.Local(strings.NewReader(""))
	o.Program, err = loadProgram(o.Source)
	return err
}

func (f *sweepFlags) sweep(args []string) error {
	if err := f.check(); err != nil {
		return err
	}
	if err := f.load(args); err != nil {
		return err
	}
	c, o := cluster.Default(), &f.options
	o.Stdout, o.Stderr, o.Notice = io.Writer(os.Stdout), os.Stderr, notice
	if *f.json {
		o.Stdout = os.Stderr
	}
	removeBar := showSweepProgress(o)
	defer removeBar()
	if f.set.Changed("slurm") {
		release, err := f.useSlurm(c)
		if err != nil {
			return err
		}
		defer release()
	}
	plan, err := cluster.PlanSweep(context.Background(), *o)
	if errors.Is(err, host.ErrBadParam) && hint.Of(err).Hint == "" {
		err = hint.Errorf("%w", err).Suggest("`godwit run %s --help` lists the params", o.Source)
	}
	if err != nil {
		return err
	} else if f.dryRun {
		return showDryRun(c, plan, *f.json)
	}
	status, err := c.Sweep(untilSignal(), plan)
	removeBar()
	if status.ID == "" {
		return err
	}
	return concludeSweep(status, err, *f.json)
}

func (f *sweepFlags) useSlurm(c *cluster.Cluster) (release func(), err error) {
	// The nodes are the user's own allocation, where a point may do what it may here.
	f.nodes.Offer.Allow = []string{"exec", "net", "env"}
	f.nodes.Flags, err = slurm.SplitFlags(f.slurm)
	if err != nil {
		return nil, err
	}
	if err := f.nodes.Check(); err != nil {
		return nil, err
	}
	pool, err := slurm.Open(c)
	if err != nil {
		return nil, err
	}
	supply := pool.Supply(f.nodes, f.options.Notice)
	f.options.Supply = supply.Feed
	return func() {
		if err := supply.Release(context.Background()); err != nil {
			notice(hint.Join(err.Error(), "the hosts leave when they have been idle for a while, and `godwit slurm down` ends them now"))
		}
	}, nil
}
