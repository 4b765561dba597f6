package solo

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/godwit-vm/godwit/host"
	"github.com/godwit-vm/godwit/internal/machine"
	"github.com/godwit-vm/godwit/internal/vm/bytecode"
	"github.com/godwit-vm/godwit/stdlib"
	"github.com/godwit-vm/godwit/vm"
	"github.com/godwit-vm/godwit/wire"
)

// A Saved is a snapshot whose program has been verified.
type Saved struct {
	*wire.Snapshot
	// Original is the snapshot's program, and Growing the same in the form that a task can take more units in.
	Original, Growing *vm.Program
	// Records has one for each task, and the main task's is first.
	Records []wire.Record
	// Ended has, too, the tasks among those that were saved while they were being cancelled.
	Ended []wire.Ending
}

// Load reads a snapshot. An embedder's functions are not needed: they throw denied.
func Load(data []byte) (*Saved, error) {
	snapshot, err := wire.DecodeSnapshot(data, nil)
	if err != nil {
		return nil, err
	}
	s := &Saved{Snapshot: snapshot, Records: []wire.Record{{Saved: *snapshot.State(0)}}}
	if ledger := snapshot.Ledger; ledger != nil {
		s.Records, s.Ended = ledger.Live, slices.Clip(ledger.Ended)
	} else if len(snapshot.Tasks) > 1 {
		return nil, fmt.Errorf("%w: it has several tasks and no ledger", wire.ErrDamaged)
	}
	for _, r := range s.Records {
		if r.Since.Cancelled {
			s.Ended = append(s.Ended, cancelled(r.ID))
		}
	}
	units := snapshot.Program.Units
	code, err := bytecode.Link(units...)
	if err == nil {
		s.Original, err = vm.Load(units, goFuncs(code))
	}
	if err == nil {
		s.Growing, err = Extend(s.Original, &bytecode.Unit{Main: units[0].Main})
	}
	if err != nil {
		return nil, fmt.Errorf("%w: %w", host.ErrCannotLoad, err)
	}
	return s, nil
}

// Extend returns a program with one more unit.
func Extend(p *vm.Program, unit *bytecode.Unit) (*vm.Program, error) {
	return p.Extend([]*bytecode.Unit{unit}, goFuncs(p.Code()))
}

func goFuncs(code *bytecode.Program) []vm.Func {
	library := stdlib.Funcs()
	funcs := slices.Clip(library)
	for _, imported := range code.Imports {
		if !slices.ContainsFunc(library, func(f vm.Func) bool { return f.Name == imported.Name }) {
			funcs = append(funcs, vm.Func{Name: imported.Name, Signature: code.Types.Name(imported.Type), Call: absent})
		}
	}
	return funcs
}

func absent(c *vm.Call) {
	c.Throw("denied", "%s is a function of the program that embeds this one, which is not running", c.Name())
}

// Failure returns the message of the error that the job was saved just before, or "".
func (s *Saved) Failure() string {
	if s.Ledger == nil || s.Ledger.Stop == nil {
		return ""
	}
	return s.Ledger.Stop.Message
}

// Memory returns the limit for a task: the one given, or else the snapshot's, or else the default.
func (s *Saved) Memory(given uint64) uint64 {
	return cmp.Or(given, s.Job.MaxMemory, DefaultMemory())
}

// DefaultMemory returns the limit that `godwit run` has unless it is given one.
func DefaultMemory() uint64 { return uint64(machine.Memory() / 3) }

// Restore verifies and loads a task, for the program Growing or one that extends it.
func (s *Saved) Restore(saved *wire.Checkpoint, p *vm.Program, options vm.Options) (*vm.Task, wire.Task, error) {
	facts, state, err := saved.Unpack(machine.Memory())
	if err != nil {
		return nil, facts, err
	}
	task, err := p.RestoreFrom(s.Original, state, options)
	if failure, ok := errors.AsType[*vm.Error](err); ok {
		return nil, facts, (*host.Failure)(failure)
	} else if err != nil {
		return nil, facts, fmt.Errorf("%w: %w", host.ErrCannotLoad, err)
	}
	return task, facts, nil
}

// Repeats reports whether a task has yet to do again some work that was lost after its checkpoint.
func Repeats(r *wire.Record) bool {
	return len(r.Since.Log) > 0 || r.Since.Effects > r.Saved.Marks.Effects || r.Since.Printed > r.Saved.Marks.Printed
}

func cancelled(id string) wire.Ending {
	return wire.Ending{ID: id, Failure: &wire.Failure{Kind: kindTask, Message: Name(id) + " was cancelled"}}
}

// Name returns how a message calls a task.
func Name(id string) string {
	if id == Main {
		return "the main task"
	}
	return "task " + id
}
