package worker

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"github.com/godwit-vm/godwit/stdlib"
	"github.com/godwit-vm/godwit/wire"
)

// demandOf returns what the child of a spawn asks for, or what is wrong with that.
// Children of one function that give no options share a Demand.
func (w *Worker) demandOf(t *task, r *stdlib.Spawn) (demand *wire.Demand, problem string) {
	fn := t.engine.ChildFunc()
	if fn >= len(w.demands) {
		w.demands = append(w.demands, make([]*wire.Demand, fn+1-len(w.demands))...)
	}
	if w.demands[fn] == nil {
		w.demands[fn] = &wire.Demand{Uses: t.engine.Program().UsesFrom(fn)}
	}
	daemon := r.Daemon || t.daemon
	if r.Cost == 0 && len(r.Needs) == 0 && !daemon {
		return w.demands[fn], ""
	}
	if !(r.Cost >= 0) || math.IsInf(r.Cost, 0) {
		return nil, fmt.Sprintf("cost cannot be %v: give the seconds that the task should take, as in cost=30.0", r.Cost)
	}
	demand = &wire.Demand{Cost: r.Cost, Uses: w.demands[fn].Uses, Daemon: daemon}
	for _, need := range r.Needs {
		if need.Count < 0 {
			return nil, fmt.Sprintf(`a task cannot need %d of %q: give a count from 0 up, as in needs={"licence": 1}`, need.Count, need.Name)
		} else if need.Count > 0 {
			demand.Needs = append(demand.Needs, wire.Need{Name: need.Name, Count: uint64(need.Count)})
		}
	}
	slices.SortFunc(demand.Needs, func(a, b wire.Need) int { return cmp.Compare(a.Name, b.Name) })
	return demand, ""
}
