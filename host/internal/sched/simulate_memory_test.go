package sched_test

import (
	"time"

	"github.com/godwit-vm/godwit/host/internal/sched"
)

type judgements struct {
	right, withRoom float64 // Shares.
	extraMessages   int
}

// judgeRoom has each host's own users start programs of 0.25 to 4 GiB, which last
// for the given time on average and fill about half of its 16 GiB. Each second,
// one host judges for every other that it knows whether a task of 0.5 to 8 GiB would fit.
// There are no tasks, so the gossip is all that it has to go by.
func judgeRoom(seed uint64, hosts int, lasting, duration time.Duration) (j judgements) {
	const programs = 4
	w := newWorld(seed, whole, plainHosts(hosts, 1), flat)
	for _, h := range w.hosts {
		var used uint64
		use := func(now uint64) {
			used = now
			h.self.Free, _ = sched.Memory{Offered: h.self.Memory, Total: h.self.Memory, Available: h.self.Memory - min(used, h.self.Memory)}.Gauge()
		}
		begin := func() {
			size := uint64((0.25 + 3.75*w.Float64()) * gib)
			use(used + size)
			w.after(seconds(w.ExpFloat64()*lasting.Seconds()), func() { use(used - size) })
		}
		var arrive func()
		arrive = func() {
			w.after(seconds(w.ExpFloat64()*lasting.Seconds()/programs), func() {
				begin()
				arrive()
			})
		}
		for range programs {
			begin()
		}
		arrive()
	}
	var total float64
	w.after(warmUp, func() {
		w.every(time.Second, func() {
			judge, size := w.hosts[w.IntN(hosts)], uint64((0.5+7.5*w.Float64())*gib)
			for _, h := range w.hosts {
				// In a cluster that no view could hold, a host has no opinion of most.
				if _, known := judge.view.Known(w.now, h.self.Host, ""); h == judge || !known && hosts > sched.MostKnown+1 {
					continue
				}
				if total++; h.self.Free >= size {
					j.withRoom++
				}
				if judge.view.HasRoom(w.now, h.self.Host, "", size) == (h.self.Free >= size) {
					j.right++
				}
			}
		})
	})
	w.runWhile(func() bool { return w.now < warmUp+duration })
	return judgements{j.right / total, j.withRoom / total, w.traffic}
}
