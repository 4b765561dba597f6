package sweep

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"os"
	"strconv"
	"strings"
	"time"

	"github.com/godwit-vm/godwit/host"
	"github.com/godwit-vm/godwit/host/internal/engine"
	"github.com/godwit-vm/godwit/host/internal/membership"
	"github.com/godwit-vm/godwit/host/internal/rpc"
	"github.com/godwit-vm/godwit/host/internal/sweep/points"
	"github.com/godwit-vm/godwit/internal/hint"
)

// Options say what to run for many values of its params. docs/sweeps.md has the rules.
type Options struct {
	// Each point runs Program, from the file that Source names, or else Command,
	// in whose words {name} stands for a value.
	Program *host.Program
	Source  string
	Command []string
	// Send names files for each run of Command, and Collect patterns of those to bring back.
	Send, Collect []string
	// Job is for each run of Program, which gets its Params, output and Files from the sweep.
	// Its Seed is the sweep's, from which each run's is derived. It also draws the Sample.
	Job host.Options

	// The points are all combinations of the rows of the CSV file Table, if there is
	// one, and of Values such as "n=1..=10". Sample, unless it is 0, draws that many.
	Table  string
	Values []string
	Sample int64
	// Repeat, unless it is 0, runs each point that many times, with other seeds.
	Repeat int64
	// SameSeed gives all points the sweep's own seed.
	SameSeed bool

	// Minimize or Maximize names a field of the result, and makes the sweep a search. Trials, unless it is 0,
	// is how many points that chooses. A program that reports is halved, unless there is NoHalving or
	// CloneEvery, which is the number of reports in a generation of population-based training.
	Minimize, Maximize string
	Trials, CloneEvery int64
	NoHalving          bool

	// If other code has made rows of Out, Rerun sets those aside, and Update keeps them and updates the paused points.
	Rerun, Update bool

	// Out is the file of results: JSON Lines if it ends in .jsonl, and else CSV.
	Out string
	// Name is the sweep's id as a job. By default it is Out's stem with a short suffix.
	Name string

	// Zero is no limit. Deadline counts from the call, and Budget covers earlier runs too.
	Deadline, Timeout time.Duration
	Budget            float64
	// Optimize is "cost" or "time". By default it is "cost" if there is a deadline.
	Optimize string
	// Reserve keeps the cores that the plan needs from other sweeps. It needs a Deadline.
	Reserve bool
	Retries int

	// Stdout and Stderr get whole lines of what Program prints.
	Stdout, Stderr io.Writer
	Notice         func(string)
	// Progress is called a few times a second.
	Progress func(Status)
	// Supply, if not nil, is called as often, to bring more hosts. The sweep then waits
	// for them in place of using this machine. An error stops it.
	Supply func(context.Context, Status) error
}

// A Plan is the points that a sweep would run.
type Plan struct {
	Options
	What   string // The part of a command line that says which sweep it is.
	Points *points.Set
	Params []Param

	declared []engine.Param // By the program.
}

// NewPlan checks all that can be checked without running or writing anything.
func NewPlan(ctx context.Context, options Options) (*Plan, error) {
	if err := options.prepare(); err != nil {
		return nil, err
	}
	what := options.describe()
	spec, err := options.spec(ctx)
	if err != nil {
		return nil, err
	}
	set, err := points.New(spec)
	if err == nil && options.Trials > 0 && set.Combinations() <= float64(options.Trials) { // There is nothing to choose.
		options.Trials, spec.Sample = 0, 0
		set, err = points.New(spec)
	}
	if err != nil {
		return nil, err
	}
	plan := planOf(options, set)
	plan.What, plan.Params = what, plan.params()
	return plan, plan.check()
}

func planOf(options Options, set *points.Set) *Plan {
	plan := &Plan{Options: options, Points: set}
	if options.Program != nil {
		plan.declared = (*engine.Program)(options.Program).Params()
	}
	return plan
}

func (p *Plan) check() error {
	switch {
	case p.Repeat < 0 || p.Repeat > points.Most/p.Points.Size():
		return hint.Errorf("cannot repeat each point %d times", p.Repeat).Suggest("a sweep has from 1 to %d points in all", points.Most)
	case p.objective() != "" && p.Size() > mostTrials:
		return hint.Errorf("a search has at most %d trials, and this has %d", mostTrials, p.Size()).Suggest("add --trials N to have it choose some")
	case p.Program != nil:
		return checkParams(p.Points, (*engine.Program)(p.Program))
	}
	return p.checkCommand(p.commandNames())
}

// cheap reports whether it is the cost that is to be least, and not the time.
// A search that pauses its trials cannot tell how much work is left, and so by default has no time to spare.
func (p *Plan) cheap() bool {
	return p.Optimize == "cost" || p.Optimize == "" && p.Deadline > 0 && p.policy() == nil
}

// movable reports whether a point that is stopped goes on from where it stood.
func (p *Plan) movable() bool { return p.Program != nil }

// Names returns those of the params.
func (p *Plan) Names() []string { return p.Points.Names() }

// Size returns the number of points, without any clones.
func (p *Plan) Size() int64 { return p.Points.Size() * max(1, p.Repeat) }

// Chooses reports whether the points depend on the results so far. Point then gives only examples.
func (p *Plan) Chooses() bool { return p.Trials > 0 && p.CloneEvery == 0 }

// Point returns the values of a point, counting from 0, and any command that it runs.
func (p *Plan) Point(i int64) (values, command []string) {
	repeats := max(1, p.Repeat)
	point := p.newPoint(p.Points.At(i / repeats))
	point.Repeat = i % repeats
	if p.Job.Seed != nil {
		point.Seed = p.seedOf(point, 0)
	}
	return point.Values, fill(p.Command, point)
}

// prepare checks the options and fills in their defaults.
func (o *Options) prepare() error {
	o.Stdout, o.Stderr = cmp.Or(o.Stdout, io.Discard), cmp.Or(o.Stderr, io.Discard)
	if o.Notice == nil {
		o.Notice = func(string) {}
	}
	switch {
	case (o.Program == nil) == (len(o.Command) == 0):
		return hint.Errorf("a sweep runs either a program or a command").Suggest("`godwit sweep FILE.gw n=1..=9`, or `godwit sweep n=1..=9 -- COMMAND {n}`")
	case o.Program != nil && len(o.Send)+len(o.Collect) > 0:
		return hint.Errorf("--send and --collect are for a command").Suggest("a program reads and writes this machine's files wherever it runs")
	case o.Rerun && o.Update:
		return hint.Errorf("--rerun sets the earlier rows aside, and --update keeps them").Suggest("give one of the two")
	case o.Optimize != "" && o.Optimize != "cost" && o.Optimize != "time":
		return hint.Errorf("cannot optimize %q", o.Optimize).Suggest("choose cost or time")
	case o.Reserve && o.Deadline == 0:
		return hint.Errorf("--reserve needs a deadline, by which to tell how many cores to keep").Suggest("for example, --reserve --deadline 2h")
	case o.Deadline < 0 || o.Timeout < 0 || o.Retries < 0 || !(o.Budget >= 0) || math.IsInf(o.Budget, 0):
		return hint.Errorf("the deadline, the budget, the timeout and the retries must be numbers from 0 up").
			Suggest("for example, --deadline 2h --budget 400 --timeout 10m --retries 2")
	}
	for _, input := range []string{o.Table, o.Source} {
		in, _ := os.Stat(input) // Whoever reads it says what is wrong with it.
		if out, err := os.Stat(o.Out); err == nil && os.SameFile(in, out) {
			return hint.Errorf("the results would overwrite %s", input).Suggest("give another --out")
		}
	}
	if o.Name != "" {
		if err := rpc.CheckName(membership.Job, o.Name); err != nil {
			return err
		}
	}
	return cmp.Or(o.checkSearch(), checkOut(o.Out))
}

func (o *Options) spec(ctx context.Context) (spec points.Spec, err error) {
	spec = points.Spec{Args: o.Values, Sample: cmp.Or(o.Sample, o.Trials), Seed: uint64(*cmp.Or(o.Job.Seed, new(int64)))}
	program, types := (*engine.Program)(o.Program), map[string]string{}
	if program != nil {
		for _, param := range program.Params() {
			types[param.Name] = param.Type
			if param.Type == "float" {
				spec.Floats = append(spec.Floats, param.Name)
			}
		}
	}
	spec.AsText = func(name string) bool { return program == nil || types[name] == "str" }
	if o.Table != "" {
		spec.Table, err = ReadTable(ctx, o.Table, program)
	}
	return spec, err
}

func (o *Options) checkCommand(names []string) error {
	for _, pattern := range o.Collect {
		if err := checkPattern(pattern); err != nil {
			return hint.Errorf("cannot collect %q: %w", pattern, err).Suggest("for example, --collect 'out/*.png'")
		}
	}
	for _, path := range o.Send {
		if _, err := os.Stat(path); err != nil {
			return hint.Errorf("cannot send %q: %w", path, errors.Unwrap(err)).Suggest("check the path")
		}
	}
	if program := o.Command[0]; program == "" || isSentProgram(program) && !isFile(program) && len(o.Send) == 0 {
		return hint.Errorf("there is no program %q", program).Suggest("check the path")
	}
	warning, err := points.CheckCommand(append(o.Command[:len(o.Command):len(o.Command)], o.Collect...), names)
	if warning != "" {
		o.Notice(warning)
	}
	return err
}

// describe gives the part of a command line that says which sweep it is.
func (o *Options) describe() string {
	var words []string
	add := func(given bool, more ...string) {
		for _, word := range more {
			if word == "" || strings.ContainsAny(word, " \t\n\"'") {
				word = strconv.Quote(word)
			}
			if given {
				words = append(words, word)
			}
		}
	}
	add(o.Source != "", o.Source)
	add(o.Table != "", "--table", o.Table)
	add(true, o.Values...)
	add(o.Sample > 0, "--sample", fmt.Sprint(o.Sample))
	add(o.Job.Seed != nil, "--seed", fmt.Sprint(*cmp.Or(o.Job.Seed, new(int64))))
	add(o.SameSeed, "--same-seed")
	add(o.Repeat > 0, "--repeat", fmt.Sprint(o.Repeat))
	add(o.Minimize != "", "--minimize", o.Minimize)
	add(o.Maximize != "", "--maximize", o.Maximize)
	add(o.Trials > 0, "--trials", fmt.Sprint(o.Trials))
	add(o.CloneEvery > 0, "--clone-every", fmt.Sprint(o.CloneEvery))
	for _, pattern := range o.Collect {
		add(true, "--collect", pattern)
	}
	add(len(o.Command) > 0, append([]string{"--"}, o.Command...)...)
	return fmt.Sprintf("%.1000s", strings.Join(words, " "))
}
