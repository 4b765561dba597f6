//go:build !race

package keeper_test

import (
	"fmt"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/godwit-vm/godwit/host/internal/engine"
	"github.com/godwit-vm/godwit/host/internal/traffic"
)

// wideRing has a task on each of some hosts. They swap letters with both neighbours, and the first prints every so many steps.
const wideRing = `
const size = %d
fn member(id: int) {
    let (left, right) = task.receive("neighbours") as (task, task)
    for step in 1..1 << 60 {
        task.send(left, "edge", step)
        task.send(right, "edge", step)
        task.receive("edge")
        task.receive("edge")
        if id == 0 and step %% %d == 0 { print(step) }
    }
}
let ring = [spawn member(id) with (on=f"h{id}") for id in 0..size]
for (i, t) in enumerate(ring) { task.send(t, "neighbours", (ring[(i + size - 1) %% size] as task, ring[(i + 1) %% size] as task)) }
await ring[0]
`

// BenchmarkKeeperOfManyHosts gives what a second of such a job costs its keeper, at some 50 steps a second and a cut in each.
func BenchmarkKeeperOfManyHosts(b *testing.B) {
	for _, hosts := range []int{10, 100, 1000} {
		for name, printEvery := range map[string]int{"silent": 1 << 30, "printing": 5} {
			b.Run(fmt.Sprint(hosts, "/", name), func(b *testing.B) {
				source := fmt.Sprintf(wideRing, hosts, printEvery)
				s := compileSimulation(b, "ring.gw", func(string) ([]byte, error) { return []byte(source), nil })
				w := &world{Rand: rand.New(rand.NewPCG(1, 0)), program: s.program, counts: s.counts, calm: true, every: time.Second}
				w.disk.snapshot = s.start
				if err := w.boot(); err != nil {
					b.Fatal(err)
				}
				for s.counts["direct letters"] < 100*hosts {
					w.playRound()
				}
				clear(s.counts)
				var busy time.Duration
				for b.Loop() {
					for range time.Second / roundTime {
						busy += w.playRound()
					}
				}
				b.ReportMetric(float64(busy.Microseconds())/1000/float64(b.N), "keeper-ms/s")
				b.ReportMetric(float64(s.counts["bytes"])/1024/float64(b.N), "KiB/s")
				b.ReportMetric(float64(s.counts["direct letters"])/float64(b.N), "letters/s")
			})
		}
	}
}

const roundTime = 20 * time.Millisecond

// playRound delivers all that is on its way, runs all that can run, and returns how long the keeper took.
func (w *world) playRound() (busy time.Duration) {
	w.now += roundTime
	for len(w.later) > 0 {
		take(&w.later, 0)()
	}
	bySession := map[string]*place{}
	for _, p := range w.places {
		bySession[p.end.Session] = p
	}
	for _, p := range w.places {
		p.tendLinks()
		for len(p.posted) > 0 {
			letter := take(&p.posted, 0)
			_ = traffic.Unpack(letter.frame.Data, bySession[letter.session].worker.Receive) // Pack has made it.
		}
	}
	for _, p := range w.places {
		for len(p.down) > 0 {
			w.counts["bytes"] += len(p.down[0].Data)
			_ = p.toWorker(take(&p.down, 0)) // A line has made it.
		}
		p.worker.Tick()
		for len(p.runnable) > 0 {
			take(&p.runnable, 0).Turn()
		}
		p.flush()
		for p.end.Name != engine.Home && len(p.up) > 0 {
			w.counts["bytes"] += len(p.up[0].Data)
			began := time.Now()
			_ = w.keeper.Hear(p.end, &p.near, take(&p.up, 0)) // A line has made it.
			busy += time.Since(began)
		}
	}
	return busy
}
