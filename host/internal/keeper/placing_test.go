//go:build !race

package keeper_test

import (
	"math/rand/v2"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/godwit-vm/godwit/host/internal/engine"
	"github.com/godwit-vm/godwit/host/internal/keeper"
	"github.com/godwit-vm/godwit/host/internal/sched"
	"github.com/godwit-vm/godwit/host/internal/traffic"
)

// newAgent gives each host one licence, and the home none.
func (w *world) newAgent(name string, p *place) *sched.Agent {
	offer := sched.Record{Key: sched.Key{Host: name}, Memory: 1 << 30}
	if name != engine.Home {
		offer.Resources = []sched.Resource{{Name: "licence", Total: 1, Spare: 1}}
	}
	return sched.NewAgent(sched.AgentConfig{Offer: offer, Cores: p, Now: func() time.Duration { return w.top().now }, Seed: w.Uint64()})
}

// AskLoads tells the home of all hosts, and the hosts of each other. It is the only news that any gets.
func (w *world) AskLoads(query keeper.LoadQuery, then func([]sched.Record, bool)) {
	w.later = append(w.later, func() {
		var answers []sched.Record
		for _, name := range []string{"a", "b", "c"} { // A task that was moved to c by name waits for news of it.
			host := w.newAgent(name, new(place))
			for _, p := range w.places {
				if p.end.Name == name && !p.end.Gone() {
					host = p.agent
				}
			}
			if name != query.Except {
				answers = append(answers, host.Self())
				for _, p := range w.places {
					p.agent.Hear(host.News(""))
				}
			}
		}
		then(answers, true)
	})
}

func TestALicenceIsHeldOnceThroughEveryFault(t *testing.T) {
	const patience = 60_000
	s := newSimulation(t, "testdata/licensed.gw")
	schedules := uint64(200)
	if os.Getenv("GODWIT_SLOW") == "1" {
		schedules = 1000
	}
	for seed := range schedules {
		w := &world{Rand: rand.New(rand.NewPCG(seed, 0)), program: s.program, counts: s.counts}
		w.disk.snapshot = s.start
		err := w.boot()
		for steps, stormy := 0, w.IntN(4000); err == nil && w.outcome == nil && steps < stormy+patience; steps++ {
			w.calm, err = steps > stormy, w.step()
			for _, p := range w.places {
				holders := slices.DeleteFunc(p.worker.Statuses(), func(task traffic.TaskStatus) bool { return task.ID == traffic.Main })
				if len(holders) > 1 || len(holders) > 0 && p == w.home {
					t.Fatalf("seed %d: %s has %+v", seed, p.end.Name, holders)
				}
			}
		}
		if err != nil || w.outcome == nil || w.outcome.Err() != nil {
			t.Fatalf("seed %d: error %v, outcome %+v, output %q", seed, err, w.outcome, w.output)
		}
		lines := strings.Split(string(w.output), "\n")
		slices.Sort(lines)
		if strings.Join(lines, ",") != ",held 1,held 2,held 3,held 4,sum 10" {
			t.Fatalf("seed %d: it printed %q", seed, w.output)
		}
	}
}
