package look

import (
	"errors"
	"slices"

	"github.com/godwit-vm/godwit/cmd/internal/solo"
	"github.com/godwit-vm/godwit/internal/hint"
	"github.com/godwit-vm/godwit/vm"
	"github.com/godwit-vm/godwit/wire"
)

var errNeedsEntries = errors.New("the state holds a function or a type that an entry has made")

// Fork returns the job as entries have left it, as a snapshot in parts. That has the original program and none of the
// entries' variables, unless the job has been given a function or a type of theirs. It has then grown by their code.
func (c *Copy) Fork() (parts [][]byte, grown bool, err error) {
	for _, t := range c.tasks {
		if t.entered && solo.Repeats(t.record) {
			return nil, false, hint.Errorf("%s has yet to repeat some lost work, which a change could lead astray", solo.Name(t.record.ID)).
				Suggest("let the job run on for a while, and open it again")
		}
	}
	fork := *c.saved.Snapshot
	fork.Tasks, fork.Heaps = slices.Clone(fork.Tasks), slices.Clone(fork.Heaps)
	err = c.packChanged(&fork)
	grown = errors.Is(err, errNeedsEntries)
	if grown {
		err = c.packAll(&fork)
	}
	if err != nil {
		return nil, false, err
	}
	return fork.Parts(), grown, nil
}

func (c *Copy) packChanged(fork *wire.Snapshot) error {
	for i, r := range c.saved.Records {
		t := c.tasks[r.ID]
		if t == nil || !t.entered {
			continue
		}
		if len(fork.Heaps) > 0 {
			fork.Heaps[i] = nil
		}
		state, err := t.vm.AppendStateFor(nil, c.saved.Original)
		if err == nil {
			err = c.verify(state)
		}
		if err == nil {
			fork.Tasks[i], err = wire.PackTask(t.facts, len(state), func(out []byte) ([]byte, error) { return append(out, state...), nil })
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (c *Copy) verify(state []byte) error {
	task, err := c.saved.Original.Restore(state, vm.Options{})
	if _, outOfMemory := errors.AsType[*vm.Error](err); outOfMemory {
		return err
	} else if err != nil {
		return errNeedsEntries
	}
	defer task.Close()
	if slices.ContainsFunc(task.Handles(), solo.IsOwn) {
		return hint.Errorf("the job has been given the handle of a task that an entry spawned, which cannot be saved").Suggest("give it the task's result instead")
	}
	return nil
}

// packAll writes every task anew, since the states of a program that has grown have another form.
func (c *Copy) packAll(fork *wire.Snapshot) (err error) {
	old := c.saved.Program
	fork.Heaps = nil
	fork.Program = &wire.Program{Source: old.Source, Units: c.program.Code().Units, Files: old.Files}
	for i := range c.saved.Records {
		fork.Tasks[i], err = c.pack(&c.saved.Records[i])
		if err != nil {
			return err
		}
	}
	if fork.Ledger == nil {
		return nil
	}
	fork.Ledger = new(*fork.Ledger)
	fork.Ledger.Failed = slices.Clone(fork.Ledger.Failed)
	for i := range fork.Ledger.Failed {
		r := &fork.Ledger.Failed[i].Record
		packed, err := c.pack(r)
		if err != nil {
			return err
		}
		r.Saved.State, r.Saved.Raw = packed, false
	}
	return nil
}

func (c *Copy) pack(r *wire.Record) (_ wire.PackedTask, err error) {
	t := c.tasks[r.ID]
	if t == nil {
		t = new(openTask)
		t.vm, t.facts, err = c.saved.Restore(&r.Saved, c.program, vm.Options{})
		if err != nil {
			return nil, err
		}
		defer t.vm.Close()
		t.facts.ID = r.ID
	}
	return wire.PackTask(t.facts, 0, t.vm.AppendState)
}
