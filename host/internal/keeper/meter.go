package keeper

import (
	"slices"

	"github.com/godwit-vm/godwit/host/internal/sched"
	"github.com/godwit-vm/godwit/host/internal/traffic"
)

// letterHead is about what a letter takes on a link beside its tag and value.
const letterHead = 32

// A Pair is a task that sends, and one that it sends to.
type Pair struct{ From, To string }

// A Flow is some letters.
type Flow struct{ Letters, Bytes uint64 }

// A Meter counts a job's letters while someone is looking.
type Meter struct {
	Flows map[Pair]Flow
	// Crossed is the bytes of them that have crossed a link, once for each.
	Crossed uint64
}

// StartMeter counts letters, and has workers time their tasks, until stop is called.
func (k *Keeper) StartMeter() (m *Meter, stop func()) {
	m = &Meter{Flows: map[Pair]Flow{}}
	k.meters = append(k.meters, m)
	return m, func() { k.meters = slices.DeleteFunc(k.meters, func(other *Meter) bool { return other == m }) }
}

// meter counts a letter, of whose value only some bytes may go on to the reader.
func (k *Keeper) meter(from, to *record, m traffic.Send, passed int) {
	pair, size := Pair{from.ID(), m.To}, uint64(len(m.Tag)+len(m.Value)+letterHead)
	for _, meter := range k.meters {
		meter.Flows[pair] = Flow{meter.Flows[pair].Letters + 1, meter.Flows[pair].Bytes + size}
		if from.worker != k.home {
			meter.Crossed += size
		}
		if k.mirror.worker != nil {
			meter.Crossed += size
		}
		if to != nil && to.worker != nil && to.worker != k.home {
			meter.Crossed += uint64(len(m.Tag) + passed + letterHead)
		}
	}
}

// meterFlows counts letters that have gone directly.
func (k *Keeper) meterFlows(from *Worker, flows []traffic.Flow) {
	for _, flow := range flows {
		pair, size := Pair{flow.From, flow.To}, flow.Bytes+flow.Letters*letterHead
		to := k.ledger.Task(flow.To)
		for _, meter := range k.meters {
			meter.Flows[pair] = Flow{meter.Flows[pair].Letters + flow.Letters, meter.Flows[pair].Bytes + size}
			if to != nil && to.worker != from {
				meter.Crossed += size
			}
		}
	}
}

// A Freedom says where a task may be moved.
type Freedom struct {
	Hosts []string
	// Named says that it was put where it is by name.
	Named bool
}

// Freedoms calls then with the places that take the job's work, the home first whether
// or not it does, and where among them each task that is on a worker may go.
func (k *Keeper) Freedoms(then func(places []sched.Place, tasks map[string]Freedom)) {
	k.askLoads(LoadQuery{Everyone: true}, func([]sched.Record) {
		open, tasks := k.plannable(), map[string]Freedom{}
		for r := range k.ledger.All() {
			if r.worker == nil || r.ID() == traffic.Main || len(r.moves) > 0 {
				continue
			}
			r.origin = r.worker.Name
			d, freedom := k.demandOf(r), Freedom{Named: r.On() == r.worker.Name}
			for _, place := range open {
				if place.Serves(&d) && place.Fits(d.Claim) && (!r.stays || len(r.shares) > 0) {
					freedom.Hosts = append(freedom.Hosts, place.Host)
				}
			}
			tasks[r.ID()] = freedom
		}
		then(k.scheduler.client.Places(), tasks)
	})
}
