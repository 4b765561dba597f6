package keeper

import (
	"fmt"
	"slices"

	"github.com/dustin/go-humanize"

	"github.com/godwit-vm/godwit/host/internal/engine"
	"github.com/godwit-vm/godwit/host/internal/traffic"
	"github.com/godwit-vm/godwit/vm"
)

// memory holds the tasks of all workers together to the job's limit, as each worker
// does its own. What workers tell includes garbage, so only an audit can end the job.
type memory struct {
	limit     uint64 // Or 0.
	nextAudit uint64 // Or the limit, if that is more.
	owing     []*Worker
	// weights are nil between audits. They go by task, so that one that moves counts once.
	weights map[string]uint64
}

func (k *Keeper) weighed(r *record, bytes uint64) {
	if k.memory.weights != nil {
		k.memory.weights[r.ID()] = bytes
	}
}

func (k *Keeper) audited(from *Worker) {
	k.memory.owing = slices.DeleteFunc(k.memory.owing, func(w *Worker) bool { return w == from })
	k.tendMemory()
}

func (k *Keeper) tendMemory() {
	m := &k.memory
	m.owing = slices.DeleteFunc(m.owing, (*Worker).Gone)
	if m.limit == 0 || len(m.owing) > 0 || k.over {
		return
	}
	var used, live uint64
	workers := slices.DeleteFunc(slices.Clone(k.workers), func(w *Worker) bool { return w.gone || w.tasks == 0 })
	for _, w := range workers {
		used += w.memory
	}
	if m.weights == nil {
		if len(workers) > 1 && used > max(m.limit, m.nextAudit) {
			m.owing, m.weights = workers, map[string]uint64{}
			for _, w := range workers {
				w.order(traffic.Audit{})
			}
		}
		return
	}
	for id, bytes := range m.weights {
		if k.ledger.Task(id) != nil {
			live += bytes
		}
	}
	// Tasks near the limit must not spend all their time collecting.
	m.weights, m.nextAudit = nil, live+m.limit/8
	if min(live, used) > m.limit {
		k.failJob(traffic.Main, &engine.Failure{Kind: vm.KindMemory, Message: fmt.Sprintf(
			"out of memory: the job's %d tasks need %s together in %d places, and its limit is %s",
			k.ledger.Len(), humanize.IBytes(live), len(workers), humanize.IBytes(m.limit))})
	}
}
