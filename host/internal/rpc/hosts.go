package rpc

import (
	"context"
	"math/rand/v2"
	"slices"
	"strings"

	"github.com/godwit-vm/godwit/host/internal/membership"
	"github.com/godwit-vm/godwit/host/internal/sched"
	"github.com/godwit-vm/godwit/internal/hint"
	"github.com/godwit-vm/godwit/internal/link"
	"github.com/godwit-vm/godwit/internal/waiting"
)

// The states of a host.
const (
	HostReady    = sched.HostReady
	HostDraining = "draining"
	Unreachable  = "unreachable"
)

// HostsFor returns the hosts that a run may use, by name. The run's own
// throwaway hosts hide others of the same name.
func (c *Cluster) HostsFor(run string) []membership.Entry {
	entries, _ := c.List(membership.Host) // With no folder to read there are no hosts.
	byName := map[string]membership.Entry{}
	for _, e := range entries {
		if e.Owner == run || e.Owner == "" && byName[e.Name].Owner == "" {
			byName[e.Name] = e
		}
	}
	entries = slices.DeleteFunc(entries, func(e membership.Entry) bool { return byName[e.Name].ID != e.ID })
	slices.SortFunc(entries, func(a, b membership.Entry) int { return strings.Compare(a.Name, b.Name) })
	return entries
}

// FindHost returns one of the hosts that a run may use.
func (c *Cluster) FindHost(run, name string) (membership.Entry, error) {
	hosts := c.HostsFor(run)
	i := slices.IndexFunc(hosts, func(e membership.Entry) bool { return e.Name == name })
	switch {
	case len(hosts) == 0:
		return membership.Entry{}, hint.Errorf("no host of that name is running").Suggest("there are no hosts; start one with `godwit host --name NAME`")
	case i < 0:
		return membership.Entry{}, hint.Errorf("no host of that name is running").Suggest("the hosts are %s", strings.Join(Names(hosts), ", "))
	}
	return hosts[i], nil
}

// Peers names the hosts that a run's task could move to from the one that it is on.
func (c *Cluster) Peers(run, current string) []string {
	return Names(slices.DeleteFunc(c.HostsFor(run), func(e membership.Entry) bool { return e.Silent || e.Name == current }))
}

// IsGone reports whether no host of that name is listed.
func (c *Cluster) IsGone(host string) bool {
	_, err := c.FindHost("", host)
	return err != nil
}

// Describe asks hosts how they are, and leaves out those that have visibly died.
func (d *Dialer) Describe(ctx context.Context, entries []membership.Entry) []HostStatus {
	return waiting.Gather(entries, func(e membership.Entry) []HostStatus {
		status, err := HostStatus{}, link.ErrSilent
		if !e.Silent {
			status, err = Ask(ctx, d, e, Describe{}, AnswerTime)
		}
		if err != nil && d.Cluster.Directory.Gone(e) {
			return nil
		} else if err != nil {
			status = HostStatus{Name: e.Name, State: Unreachable}
		}
		status.Address, status.Offer = e.Address, filled(status.Offer)
		return []HostStatus{status}
	})
}

// Roomiest asks the hosts that a run may use, and chooses as [sched.Roomiest] does.
func (d *Dialer) Roomiest(ctx context.Context, run string, filter sched.Filter) string {
	// A host that is to be left may be the very one that does not answer.
	hosts := slices.DeleteFunc(d.Cluster.HostsFor(run), func(e membership.Entry) bool { return filter.Leaves(e.Name) })
	return sched.Roomiest(d.Describe(ctx, hosts), filter)
}

// sample shuffles some hosts, and returns up to most of them.
func sample[H any](hosts []H, most int) []H {
	rand.Shuffle(len(hosts), func(i, j int) { hosts[i], hosts[j] = hosts[j], hosts[i] })
	return hosts[:min(len(hosts), most)]
}
