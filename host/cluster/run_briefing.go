package cluster

import (
	"context"
	"maps"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/godwit-vm/godwit/host/internal/agent"
	"github.com/godwit-vm/godwit/host/internal/contacts"
	"github.com/godwit-vm/godwit/host/internal/directory"
	"github.com/godwit-vm/godwit/host/internal/keeper"
	"github.com/godwit-vm/godwit/host/internal/machine"
	"github.com/godwit-vm/godwit/host/internal/placement"
	"github.com/godwit-vm/godwit/host/internal/protocol"
	"github.com/godwit-vm/godwit/host/internal/traffic"
)

// This file joins placement to the network. Hosts overhear each other's load in the
// gossip. A run takes no part in that, so it asks a few hosts when it first wants room.

const (
	// briefedAtOnce is how many hosts a run asks at a time. Each tells what it has heard of the rest.
	briefedAtOnce = 8
	// enoughKnown is how many hosts a run needs fresh news of.
	enoughKnown = 16
)

// newAgent makes the agent of a host.
func (s *server) newAgent() *agent.Agent {
	offer := s.options.Offer
	record := placement.Record{
		Key:    placement.Key{Host: s.options.Name, Owner: s.options.Owner},
		Allows: placement.PermitsNamed(offer.Allow), Shares: slices.Sorted(maps.Keys(offer.Shares)), Memory: offer.memory(),
	}
	for _, name := range slices.Sorted(maps.Keys(offer.Resources)) {
		count := uint64(offer.Resources[name])
		record.Resources = append(record.Resources, placement.Resource{Name: name, Total: count, Spare: count})
	}
	return agent.New(agent.Config{Offer: record, Cores: s.cores, Machine: machine.Available, Now: machine.Uptime, Seed: rand.Uint64()})
}

// Timed implements gossip.Network.
func (m *mesh) Timed(card contacts.Card, roundTrip time.Duration) {
	m.dialer.agent.Time(placement.Key{Host: card.Name}, roundTrip)
}

// Host implements home.Network.
func (h *base) Host() *agent.Agent { return h.dialer.agent }

// Enlist implements home.Network.
func (h *base) Enlist(own *agent.Agent) (owner string) {
	if h.dialer.agent == nil {
		own.BelongTo(h.entry.ID)
		h.dialer.agent = own
	}
	return h.entry.ID
}

// tap makes a visit's traffic of a channel, with load records riding on it.
func (d *dialer) tap(c *channel, run string) traffic.Conn {
	return d.agent.Tap(protocol.Frames{Conn: c}, run)
}

// Spreads implements home.Network.
func (*base) Spreads() bool { return true }

// Company implements home.Network.
func (h *base) Company() bool {
	if h.dialer.port != nil { // It is in a host.
		return true
	}
	here, _ := h.cluster.listHere(directory.Host) // With no folder to read there are no hosts.
	return slices.ContainsFunc(here, func(e directory.Entry) bool { return e.Owner == "" || e.Owner == h.entry.ID }) ||
		len(h.cluster.known()) > 0
}

// Brief implements home.Network.
func (h *base) Brief(ctx context.Context, briefing keeper.Briefing) (answers []placement.Record, company bool) {
	return h.dialer.brief(ctx, h.entry.ID, h.self, briefing)
}

// brief is for a run whose home is the host called self, or else no host.
func (d *dialer) brief(ctx context.Context, run, self string, briefing keeper.Briefing) (answers []placement.Record, company bool) {
	routine := !briefing.Everyone && briefing.OlderThan > 0
	if routine && self != "" { // A host has the gossip.
		return nil, true
	}
	hosts := d.cluster.hostsFor(run)
	company, fresh := len(hosts) > 0, 0
	hosts = slices.DeleteFunc(hosts, func(e directory.Entry) bool {
		if known, ok := d.agent.Known(e.Name, run); ok && known.Age < briefing.OlderThan {
			fresh++
			return true
		}
		return e.Silent || e.Name == self || e.Name == briefing.Except
	})
	if fresh >= enoughKnown {
		return nil, true
	}
	if !briefing.Everyone {
		rand.Shuffle(len(hosts), func(i, j int) { hosts[i], hosts[j] = hosts[j], hosts[i] })
		hosts = hosts[:min(len(hosts), briefedAtOnce)]
	}
	if routine { // The next one must not wait for a host that is down.
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, time.Second)
		defer cancel()
	}
	return gather(hosts, func(e directory.Entry) []placement.Record {
		answer, _ := d.ask(ctx, e, protocol.Message{Kind: protocol.Brief}, answerTime)
		if record, ok := d.agent.Hear(answer.Body); ok {
			return []placement.Record{record}
		}
		return nil
	}), company
}
