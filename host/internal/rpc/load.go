package rpc

import (
	"context"
	"slices"
	"time"

	"github.com/godwit-vm/godwit/host/internal/keeper"
	"github.com/godwit-vm/godwit/host/internal/membership"
	"github.com/godwit-vm/godwit/host/internal/sched"
	"github.com/godwit-vm/godwit/host/internal/traffic"
	"github.com/godwit-vm/godwit/internal/waiting"
)

// This file joins placement to the network. Hosts overhear each other's load in the
// gossip. A run takes no part in that, so it asks a few hosts when it first wants room.

const (
	// loadsAtOnce is how many hosts a run asks at a time. Each tells what it has heard of the rest.
	loadsAtOnce = 8
	// enoughKnown is how many hosts a run needs fresh news of.
	enoughKnown = 16
)

// Tap makes a visit's traffic of a channel, with load records riding on it.
func (d *Dialer) Tap(c *Channel, run string) traffic.Conn {
	return d.Agent.Tap(Frames{c}, run)
}

// AskLoads gets the load records that a keeper wants. It is for a run whose home is the host called self, or else no host.
func (d *Dialer) AskLoads(ctx context.Context, run, self string, query keeper.LoadQuery) (answers []sched.Record, company bool) {
	routine := !query.Everyone && query.OlderThan > 0
	if routine && self != "" { // A host has the gossip.
		return nil, true
	}
	hosts := d.Cluster.HostsFor(run)
	company, fresh := len(hosts) > 0, 0
	hosts = slices.DeleteFunc(hosts, func(e membership.Entry) bool {
		if known, ok := d.Agent.Known(e.Name, run); ok && known.Age < query.OlderThan {
			fresh++
			return true
		}
		return e.Silent || e.Name == self || e.Name == query.Except
	})
	if fresh >= enoughKnown {
		return nil, true
	}
	if !query.Everyone {
		hosts = sample(hosts, loadsAtOnce)
	}
	if routine { // The next one must not wait for a host that is down.
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, time.Second)
		defer cancel()
	}
	return waiting.Gather(hosts, func(e membership.Entry) []sched.Record {
		answer, _ := Ask(ctx, d, e, AskLoad{}, AnswerTime)
		if record, ok := d.Agent.Hear(answer.Bulk); ok {
			return []sched.Record{record}
		}
		return nil
	}), company
}
