// Package update takes a saved job to other code. It does no I/O, and runs nothing that has an effect.
//
// Both programs are compiled again from the source that they carry, to learn which instructions make up
// which statement. Then, in the order of the files:
//
//   - tokens, renames, pairing: each function, statement and instruction finds its twin in the other program.
//   - stack, cuts, order: each frame finds the place at which it goes on.
//   - registers, globals, recipes: each variable finds its old value, or code that gives it one.
//   - objects, generators, convert: the heap and the messages are copied.
//   - unions: each value is checked against the union that it now stands in.
//
// Flow and effects say what some code may have done, on which all those decisions rest. Where they leave a doubt, the update is refused.
// The result is verified as a stranger's would be, so a fault here cannot make a state that is not sound.
package update

import (
	"errors"
	"fmt"
	"io/fs"
	"math"
	"slices"

	"github.com/godwit-vm/godwit/compiler"
	"github.com/godwit-vm/godwit/internal/hint"
	"github.com/godwit-vm/godwit/internal/vm/bytecode"
	"github.com/godwit-vm/godwit/vm"
	"github.com/godwit-vm/godwit/wire"
)

// A Library is what both programs can call.
type Library struct {
	Source fs.FS
	Funcs  []vm.Func
}

// Options describe the job as it is to go on.
type Options struct {
	Library Library
	// Params are those that are given to the new program, spelled as in [wire.Job].
	Params []wire.Param
	// OldSource is the old program compiled anew. It is needed only if the snapshot does not carry its source.
	OldSource *wire.Program
	// Failed has the ids of the tasks that stand before an instruction that has failed.
	Failed []string
	// Memory, unless it is 0, is the most that one task may take.
	Memory uint64
}

// These say why an update could not be tried.
var (
	ErrNoSource = errors.New("the snapshot does not carry its source")
	// ErrBehind says that some task has yet to repeat lost work, which only the old code would do in the same way.
	ErrBehind = errors.New("a task has yet to repeat work that was lost")
)

// An updater holds what is known of one update. Where it has ids of both programs, its names say which.
type updater struct {
	options   Options
	oldParams []wire.Param
	old, next *program
	outline   *compiler.Outline // Of next.

	types      *bytecode.Types   // Those of next, and then those that only the state still needs.
	newTypes   []bytecode.TypeID // By old type, or noType.
	oldGlobals []int             // By new variable, or unpaired.
	// unionsWithNil has the names of the old unions whose nil a generator may hold.
	unionsWithNil map[string]bool

	// changedGlobals are meant to get new values, renewed do, and stale were computed from the old ones.
	changedGlobals, renewed, stale places
	inMain                         places // Those that the main task keeps.
	turns                          []*turn
	underWay                       *effects // Of the top-level statement that the main task is in.

	stays  map[stayKey]*resumption
	report Report
}

// A task is one of the job's, and its plan.
type task struct {
	id        string
	facts     wire.Task
	old       *vm.Task
	oldFrames []vm.RawFrame
	frames    []*resumption
	globals   globalPlan
}

// Apply returns the job as it goes on under another program. The snapshot stays as it is. A refusal has a hint.
// Resume the result before it replaces the old one: that verifies its main task.
func Apply(s *wire.Snapshot, next *wire.Program, options Options) (*wire.Snapshot, *Report, error) {
	u, err := newUpdater(s, next, options)
	if err != nil {
		return nil, nil, err
	}
	loaded, err := vm.Load(s.Program.Units, options.Library.Funcs)
	if err != nil {
		return nil, nil, err
	}
	var tasks []*task
	defer func() {
		for _, t := range tasks {
			t.old.Close()
		}
	}()
	for i := range s.Tasks {
		t, err := u.restore(loaded, s.State(i))
		if err != nil {
			return nil, nil, err
		}
		if s.Ledger != nil {
			t.id = s.Ledger.Live[i].ID
		}
		tasks = append(tasks, t)
		if err := u.plan(t, i == 0); err != nil {
			return nil, nil, err
		}
	}
	updated, err := u.convert(s, next, tasks)
	if err != nil {
		return nil, nil, err
	}
	told := map[*resumption]bool{}
	for _, t := range tasks {
		u.describeTask(t, told)
	}
	return updated, &u.report, nil
}

func newUpdater(s *wire.Snapshot, next *wire.Program, options Options) (*updater, error) {
	oldSource := s.Program
	switch {
	case len(s.Program.Units) > 1:
		return nil, hint.Errorf("cannot update an interactive session").Suggest("declare the function again in `godwit repl`")
	case len(next.Files) == 0:
		return nil, hint.Errorf("cannot update to a program that was compiled without its source").Suggest("give its .gw file")
	case s.Ledger != nil && slices.ContainsFunc(s.Ledger.Live, isBehind):
		return nil, ErrBehind
	case len(oldSource.Files) > 0:
	case options.OldSource == nil:
		return nil, ErrNoSource
	case options.OldSource.Source != s.Program.Source:
		return nil, hint.Errorf("the old source is not the one that the job was started with").Suggest("give those files exactly as they were then, comments included")
	default:
		oldSource = options.OldSource
	}
	saved, err := bytecode.Link(s.Program.Units...)
	if err != nil {
		return nil, err
	}
	u := &updater{
		options: options, oldParams: s.Job.Params, old: newProgram(saved),
		changedGlobals: places{}, renewed: places{}, stale: places{}, inMain: places{}, stays: map[stayKey]*resumption{},
		report: Report{Changes: []string{}, Frames: []Frame{}, Notes: []string{}},
	}
	oldOutline, again, err := compile(oldSource, options.Library.Source, nil)
	if err != nil {
		return nil, fmt.Errorf("cannot compile the job's old source: %w", err)
	}
	u.outline, u.next, err = compile(next, options.Library.Source, u.old.lacksField)
	if err != nil {
		return nil, err
	}
	wraps := len(s.Program.Files) == 0
	u.old.wraps, u.next.wraps, again.wraps = wraps, wraps, wraps
	u.old.borrowStatements(again)
	findRenames(u.old, u.next)
	pairFunctions(u.old, u.next)
	u.pairTypes()
	u.findUnionsWithNil(oldOutline.Declared)
	u.pairGlobals()
	u.findChangedGlobals()
	u.describeCode()
	return u, nil
}

func isBehind(r wire.Record) bool {
	return len(r.Since.Log) > 0 || r.Since.Effects > r.Saved.Marks.Effects || r.Since.Printed > r.Saved.Marks.Printed
}

func (p *program) lacksField(record, field string) bool {
	named := filter(p.records(), func(id bytecode.TypeID) bool { return p.Types.Name(id) == record })
	return len(named) == 0 || slices.ContainsFunc(named, func(id bytecode.TypeID) bool { return !slices.Contains(p.Types.At(id).Fields, field) })
}

func (u *updater) restore(p *vm.Program, saved *wire.Checkpoint) (*task, error) {
	most := uint64(math.MaxInt)
	if memory := u.options.Memory; memory > 0 && memory < most/4 {
		const slack = 64 << 20
		most = 2*memory + slack
	}
	facts, state, err := saved.Unpack(int(most))
	if err != nil {
		return nil, err
	}
	old, err := p.Restore(state, vm.Options{Engine: vm.EngineInterp, Memory: u.options.Memory})
	if err != nil {
		return nil, err
	}
	return &task{facts: facts, old: old, oldFrames: old.RawFrames()}, nil
}

// plan must be given the main task first.
func (u *updater) plan(t *task, isMain bool) (err error) {
	t.frames, err = u.planStack(u.sitesOf(t.oldFrames, slices.Contains(u.options.Failed, t.id)))
	if err == nil {
		err = checkMovesBetweenCalls(t.frames)
	}
	switch {
	case err != nil && !isMain:
		return hint.Errorf("in task %s: %w", t.id, err)
	case err != nil:
		return err
	case isMain:
		return u.planMainGlobals(t)
	}
	return u.planChildGlobals(t)
}

func (u *updater) convert(s *wire.Snapshot, next *wire.Program, tasks []*task) (*wire.Snapshot, error) {
	unit, working, err := u.buildPrograms(tasks)
	if err != nil {
		return nil, err
	}
	updated := &wire.Snapshot{Program: &wire.Program{Source: next.Source, Units: []*bytecode.Unit{unit}, Files: next.Files}, Job: s.Job}
	updated.Job.Params = u.options.Params
	final, err := vm.Load(updated.Program.Units, u.options.Library.Funcs)
	if err != nil {
		return nil, err
	}
	fromMain := map[int][]byte{}
	for i, t := range tasks {
		c := t.old.ConvertTo(working, u)
		u.fillGlobals(c, t.globals, fromMain)
		frames := t.newFrames(c)
		if i == 0 && s.Ledger != nil {
			updated.Ledger = convertMessages(c, s.Ledger)
			exportGlobals(c, tasks, fromMain)
		}
		if err := u.checkUnions(c, frames, updated.Ledger); err != nil {
			c.Close()
			return nil, aboutCall(working, err)
		}
		packed, err := u.pack(t, c, frames, final)
		if err != nil {
			return nil, aboutCall(working, err)
		}
		updated.Tasks = append(updated.Tasks, packed)
		if updated.Ledger != nil {
			updated.Ledger.Live[i].Saved.State, updated.Ledger.Live[i].Saved.Raw = packed, false
		}
	}
	return updated, nil
}

func exportGlobals(c *vm.Conversion, tasks []*task, into map[int][]byte) {
	for _, t := range tasks {
		for _, g := range t.globals.imported {
			if into[g] == nil {
				into[g] = c.ExportGlobal(g)
			}
		}
	}
}

// pack ends a conversion. It verifies any task but the main one, since a job that is resumed loads those only later.
func (u *updater) pack(t *task, c *vm.Conversion, frames []vm.RawFrame, final *vm.Program) (wire.PackedTask, error) {
	defer c.Close()
	return wire.PackTask(t.facts, int(min(t.old.HeapBytes(), math.MaxInt32/2)), func(out []byte) ([]byte, error) {
		start := len(out)
		out, err := c.AppendState(out, frames, t.waits())
		if err != nil {
			return nil, err
		}
		c.Close() // So that no more than two heaps are ever there.
		if t.id == "" {
			return out, nil
		}
		verified, err := final.Restore(out[start:], vm.Options{Engine: vm.EngineInterp, Memory: u.options.Memory})
		if err != nil {
			return nil, fmt.Errorf("the updated state was refused: %w", err)
		}
		verified.Close()
		return out, nil
	})
}
