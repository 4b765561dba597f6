package engine

import (
	"github.com/godwit-vm/godwit/vm"
	"github.com/godwit-vm/godwit/wire"
)

// A Departure sends a task's heap ahead, in packed parts, while the task runs on.
type Departure struct {
	task *Task
	vm   *vm.Departure
}

// Depart starts a Departure.
func (t *Task) Depart() *Departure { return &Departure{t, t.vm.Depart()} }

// Changes packs what has changed in the next n bytes of the heap, and reports
// whether that ended a pass over it.
func (d *Departure) Changes(n uint64) (part []byte, passed bool, err error) {
	part, err = wire.PackTask(wire.Task{}, 0, func(out []byte) (changes []byte, err error) {
		changes, passed, err = d.vm.AppendChanges(out, n)
		return changes, err
	})
	return part, passed, err
}

// Rest packs all that the other side still lacks.
func (d *Departure) Rest() (wire.PackedTask, error) { return d.task.pack(0, d.vm.AppendRest) }

// Close ends the departure, whether or not the task has left.
func (d *Departure) Close() { d.vm.Close() }

// An Arrival builds a task from what a Departure sends.
type Arrival struct {
	task *Task
	vm   *vm.Arrival
}

// NewArrival starts an Arrival.
func (p *Program) NewArrival(mode Mode) *Arrival {
	t := p.newTask(mode)
	return &Arrival{t, p.loaded.NewArrival(t.options())}
}

// Apply takes what Changes gave, in order.
func (a *Arrival) Apply(part wire.PackedTask) error {
	_, changes, err := part.Unpack(a.task.mostState())
	if err != nil {
		return err
	}
	return a.vm.Apply(changes)
}

// Finish takes what Rest gave, and verifies the whole.
func (a *Arrival) Finish(rest wire.PackedTask) (*Task, error) {
	return a.task.unpack(rest, func(state []byte, _ vm.Options) (*vm.Task, error) { return a.vm.Finish(state) })
}

// Close frees what has come, unless Finish has made a task of it.
func (a *Arrival) Close() { a.vm.Close() }
