package keeper

import (
	"github.com/godwit-vm/godwit/host/internal/traffic"
	"github.com/godwit-vm/godwit/wire"
)

// This file holds what the keeper does for a job that is given other code.

const whyUpdated = "it was here before the job was updated"

// catchingUp is a wait for tasks that repeat lost work.
type catchingUp struct {
	behind map[string]uint64 // Some may have yet to be spawned again.
	then   func()
}

// CatchUp calls then as soon as some tasks have ended, or have repeated their lost work and
// made that many changes to the home's files. It replaces an earlier request.
func (k *Keeper) CatchUp(behind map[string]uint64, then func()) {
	k.catchingUp = catchingUp{behind, then}
	for id := range behind {
		_, ended := k.ledger.Ending(id)
		if r := k.ledger.Task(id); r != nil && r.worker != nil {
			k.askCaughtUp(r)
		} else if ended {
			k.caughtUp(id)
		}
	}
}

func (k *Keeper) askCaughtUp(r *record) {
	if changes, behind := k.catchingUp.behind[r.ID()]; behind {
		r.order(traffic.CatchUp{Changes: changes})
	}
}

func (k *Keeper) caughtUp(id string) {
	c := k.catchingUp
	if _, behind := c.behind[id]; !behind {
		return
	}
	delete(c.behind, id)
	if len(c.behind) == 0 {
		c.then()
	}
}

// Hosts returns, by task, where those are that are away.
func (k *Keeper) Hosts() map[string]string {
	hosts := map[string]string{}
	for r := range k.ledger.All() {
		if r.worker != nil && r.worker != k.home {
			hosts[r.ID()] = r.worker.Name
		}
	}
	return hosts
}

// PutBack takes the main task to where Config.Hosts had it, if it can. It calls then once all tasks have been placed.
func (k *Keeper) PutBack(then func()) {
	k.pending++
	k.onPlaced = func() {
		k.formerHosts = nil
		then()
	}
	if host := k.formerHosts[traffic.Main]; host != "" {
		k.Move(traffic.Main, host, MoveOptions{First: true, Why: whyUpdated}, func(wire.Move, error) {})
	}
	k.done()
}
