package keeper

import (
	"github.com/godwit-vm/godwit/host/internal/traffic"
	"github.com/godwit-vm/godwit/wire"
)

// Grow sends every worker, and each that joins later, the next unit of a session's program.
func (k *Keeper) Grow(unit int, program []byte) {
	m := traffic.Grow{Unit: uint64(unit), Program: program}
	k.growth = append(k.growth, m)
	for _, w := range k.workers {
		w.order(m)
	}
}

// Abort asks for a session's entry to be ended, if it is of that unit or an earlier one.
func (k *Keeper) Abort(unit uint64, failure *wire.Failure) {
	if r := k.ledger.Task(traffic.Main); r != nil && r.worker != nil {
		r.order(traffic.Abort{Unit: unit, Failure: failure})
	}
}

// MainHost returns the name of the host that has the main task, or "" if it is between two.
func (k *Keeper) MainHost() string {
	if r := k.ledger.Task(traffic.Main); r != nil && r.worker != nil {
		return r.worker.Name
	}
	return ""
}

// Steps returns those that the workers have told of.
func (k *Keeper) Steps() uint64 { return k.steps }
