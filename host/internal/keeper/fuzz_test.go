//go:build !race

package keeper_test

import (
	"fmt"
	"math/rand/v2"
	"testing"

	"github.com/godwit-vm/godwit/host/internal/sched"
	"github.com/godwit-vm/godwit/host/internal/traffic"
)

// FuzzTraffic gives a keeper or a worker a forged frame in the middle of a job. A member
// can spoil a job that way, but must not bring down a process that has other jobs.
func FuzzTraffic(f *testing.F) {
	s := newSimulation(f, "testdata/busy.gw")
	play := func(seed byte, steps uint16, flaw flaw) *world {
		w := &world{Rand: rand.New(rand.NewPCG(uint64(seed), 0)), program: s.program, flaw: flaw, counts: s.counts}
		w.disk.snapshot = s.start
		for err, n := w.boot(), steps%1000; err == nil && w.outcome == nil && n > 0; n-- {
			err = w.step()
		}
		return w
	}
	// The seeds are the first real message of each kind, at about the step when it was sent.
	seen := map[string]bool{}
	for seed := range byte(8) {
		for steps := uint16(100); steps < 1000; steps += 100 {
			note := func(toKeeper bool) func(*world, *place, traffic.Message) {
				return func(_ *world, p *place, m traffic.Message) {
					copied, _ := m.Body.(traffic.Copy)
					kind := fmt.Sprintf("%T %T", m.Body, copied.Change)
					if !seen[kind] {
						var line traffic.Line
						line.Put(m)
						frame, _ := line.Next()
						seen[kind] = true
						f.Add(seed, steps-50, byte(len(p.end.Session)), toKeeper, frame.Data)
					}
				}
			}
			play(seed, steps, flaw{toWorker: note(false), toKeeper: note(true)})
		}
	}
	f.Fuzz(func(_ *testing.T, seed byte, steps uint16, where byte, toKeeper bool, data []byte) {
		_, _ = sched.Decode(data)
		_, _ = traffic.DecodeHandover(data)
		w := play(seed%8, steps, flaw{})
		if len(w.places) < 2 {
			return
		}
		p := w.places[1+int(where)%(len(w.places)-1)]
		handle := p.fromKeeper
		if toKeeper {
			handle = func(m traffic.Message) { w.keeper.Handle(p.end, m) }
		}
		err := traffic.Unpack(data, handle)
		for n := 0; err == nil && w.outcome == nil && n < 400; n++ {
			err = w.stepAny() // A spoiled job may break an invariant, and goes on all the same.
		}
	})
}
