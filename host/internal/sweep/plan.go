package sweep

import (
	"cmp"
	"context"
	"crypto/sha256"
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
	// Its Seed also draws the Sample.
	Job host.Options

	// The points are all combinations of the rows of the CSV file Table, if there is
	// one, and of Values such as "n=1..=10". Sample, unless it is 0, draws that many.
	Table  string
	Values []string
	Sample int64

	// Out is the file of results: JSON Lines if it ends in .jsonl, and else CSV.
	Out string
	// Name is the sweep's id as a job. By default it is Out's stem with a short suffix.
	Name string

	// Zero is no limit. Deadline counts from the call, and Budget covers earlier runs too.
	Deadline, Timeout time.Duration
	Budget            float64
	// Optimize is "cost" or "time". By default it is "cost" if there is a deadline.
	Optimize string
	Retries  int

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
	Sweep  Definition
	Points *points.Set
	Params []Param
}

// NewPlan checks all that can be checked without running or writing anything.
func NewPlan(ctx context.Context, options Options) (*Plan, error) {
	if err := options.prepare(); err != nil {
		return nil, err
	}
	program := (*engine.Program)(options.Program)
	set, err := options.points(ctx, program)
	if err != nil {
		return nil, err
	}
	plan := &Plan{Options: options, Points: set}
	identity := fmt.Sprintf("%x %q %q", set.Digest(), options.Command, options.Collect)
	if options.Job.Seed != nil {
		identity += fmt.Sprint(" seed ", *options.Job.Seed)
	}
	if program != nil {
		identity += fmt.Sprintf(" source %x", program.File().Source)
		plan.Params, err = programParams(set, program)
	} else {
		plan.Params, err = commandParams(set), options.checkCommand(set)
	}
	plan.Sweep = Definition{ID: fmt.Sprintf("%x", sha256.Sum256([]byte(identity))), What: options.describe(), Points: set.Size()}
	return plan, err
}

// cheap reports whether it is the cost that is to be least, and not the time.
func (p *Plan) cheap() bool { return p.Optimize == "cost" || p.Optimize == "" && p.Deadline > 0 }

// movable reports whether a point that is stopped goes on from where it stood.
func (p *Plan) movable() bool { return p.Program != nil }

// Names returns those of the params.
func (p *Plan) Names() []string { return p.Points.Names() }

// Size returns the number of points.
func (p *Plan) Size() int64 { return p.Points.Size() }

// Point returns the values of a point, counting from 0, and any command that it runs.
func (p *Plan) Point(i int64) (values, command []string) {
	values = p.Points.At(i)
	return values, points.Fill(p.Command, p.Names(), values)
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
	case o.Optimize != "" && o.Optimize != "cost" && o.Optimize != "time":
		return hint.Errorf("cannot optimize %q", o.Optimize).Suggest("choose cost or time")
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
	return checkOut(o.Out)
}

func (o *Options) points(ctx context.Context, program *engine.Program) (_ *points.Set, err error) {
	spec := points.Spec{Args: o.Values, Sample: o.Sample, Seed: uint64(*cmp.Or(o.Job.Seed, new(int64)))}
	if o.Table != "" {
		spec.Table, err = ReadTable(ctx, o.Table, program)
		if err != nil {
			return nil, err
		}
	}
	if program != nil {
		for _, param := range program.Params() {
			if param.Type == "float" {
				spec.Floats = append(spec.Floats, param.Name)
			}
		}
	}
	return points.New(spec)
}

func (o *Options) checkCommand(set *points.Set) error {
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
	warning, err := points.CheckCommand(append(o.Command[:len(o.Command):len(o.Command)], o.Collect...), set.Names())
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
	for _, pattern := range o.Collect {
		add(true, "--collect", pattern)
	}
	add(len(o.Command) > 0, append([]string{"--"}, o.Command...)...)
	return fmt.Sprintf("%.1000s", strings.Join(words, " "))
}
