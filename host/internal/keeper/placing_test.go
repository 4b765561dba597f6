package keeper_test

import (
	"time"

	"github.com/godwit-vm/godwit/host/internal/agent"
	"github.com/godwit-vm/godwit/host/internal/engine"
	"github.com/godwit-vm/godwit/host/internal/keeper"
	"github.com/godwit-vm/godwit/host/internal/placement"
)

// newAgent gives each host one licence, and the home none.
func (w *world) newAgent(name string, p *place) *agent.Agent {
	offer := placement.Record{Key: placement.Key{Host: name}, Memory: 1 << 30}
	if name != engine.Home {
		offer.Resources = []placement.Resource{{Name: "licence", Total: 1, Spare: 1}}
	}
	return agent.New(agent.Config{Offer: offer, Cores: p, Now: func() time.Duration { return w.top().now }, Seed: w.Uint64()})
}

// Brief tells the home of both hosts, and the hosts of each other. It is the only news that any gets.
func (w *world) Brief(briefing keeper.Briefing, then func([]placement.Record, bool)) {
	w.errands = append(w.errands, func() {
		var answers []placement.Record
		for _, name := range []string{"a", "b"} {
			host := w.newAgent(name, new(place))
			for _, p := range w.places {
				if p.seat.Name == name && !p.seat.Gone() {
					host = p.agent
				}
			}
			if name != briefing.Except {
				answers = append(answers, host.Self())
				for _, p := range w.places {
					p.agent.Hear(host.News(""))
				}
			}
		}
		then(answers, true)
	})
}
