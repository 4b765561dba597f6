package keeper

import (
	"errors"
	"fmt"
	"slices"
)

// Census has the keeper let go of the results that no task can reach, as if they were large.
func (k *Keeper) Census() { k.beginCensus() }

// Results returns the size of those that it has.
func (k *Keeper) Results() uint64 { return k.ledger.EndingsSize() }

// CheckMirror returns how a mirror that has had all entries differs from the ledger, but for states.
func (k *Keeper) CheckMirror(m *Mirror) error {
	if k.over || k.retired || !m.Holds() || m.position != k.mirror.position {
		return nil
	}
	if m.ledger.Len() != k.ledger.Len() || m.ledger.EndingsSize() != k.ledger.EndingsSize() || len(m.ledger.Unheeded()) != len(k.ledger.Unheeded()) {
		return errors.New("the mirror has other tasks or endings than its keeper")
	}
	for r := range k.ledger.All() {
		t := m.ledger.Task(r.ID())
		if t == nil || t.Marks() != r.Marks() || t.On() != r.On() || len(t.Mail()) != len(r.Mail()) || r.worker != nil && r.worker != k.home && stayOf(t, false) != stayOf(&r.Task, false) ||
			!slices.Equal(t.Channels(), r.Channels()) {
			return fmt.Errorf("the mirror has %+v, and its keeper %+v", t, r.Task)
		}
	}
	return m.ledger.Check()
}
