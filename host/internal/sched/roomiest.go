package sched

import (
	"cmp"
	"slices"

	"github.com/godwit-vm/godwit/host/internal/engine"
)

// This file makes the choices for which every host is asked: where a move to "any" goes, what
// host.sharing answers, and which host has a detached job, its copy, or a deputy. They are
// rare and last long, so they go by fresh answers, and not by a [View] of what was overheard.

// HostReady is the state of a host that takes work.
const HostReady = "ready"

// HostStatus is what a host says of itself.
type HostStatus struct {
	Name       string  `json:"name"`
	Address    string  `json:"address"`
	OS         string  `json:"os"`
	Arch       string  `json:"arch"`
	State      string  `json:"state"` // ready, draining or unreachable
	Cores      int     `json:"cores"`
	Tasks      int     `json:"tasks"`
	Busy       int     `json:"busy"` // The tasks that have or want a core.
	Load       float64 `json:"load"`
	MemoryFree uint64  `json:"memory_free"`
	Offer
}

// An Offer is what a host's owner has said about it.
type Offer struct {
	Member    string         `json:"member"` // The start of its key.
	Memory    uint64         `json:"memory"`
	Labels    []string       `json:"labels"`
	Resources map[string]int `json:"resources"`
	Price     float64        `json:"price"`
	Shares    []string       `json:"shares"`
	Allow     []string       `json:"allow"`
}

// Has reports whether the host has the share or the label.
func (o Offer) Has(wanted engine.Wanted) bool {
	return slices.Contains(o.Shares, wanted.Share) || slices.Contains(o.Labels, wanted.Label)
}

// A Filter says which hosts may be chosen. The zero value admits all that are ready.
type Filter struct {
	// Current is the host that is to be left, unless MayStay is set.
	Current string
	MayStay bool
	Wanted  *engine.Wanted // Or nil.
}

// Leaves reports whether a host is ruled out whatever it says, and so need not be asked.
func (f Filter) Leaves(host string) bool { return host == f.Current && !f.MayStay }

// Roomiest prefers idle cores, then staying put, a low load, and free memory. It gives "" if no host will do.
func Roomiest(hosts []HostStatus, f Filter) string {
	hosts = slices.DeleteFunc(slices.Clone(hosts), func(h HostStatus) bool {
		return h.State != HostReady || f.Leaves(h.Name) || f.Wanted != nil && !h.Has(*f.Wanted)
	})
	if len(hosts) == 0 {
		return ""
	}
	room := func(h HostStatus) float64 {
		if h.Name == f.Current {
			return float64(h.Cores-h.Busy) + 0.5 // The half wins a tie.
		}
		return float64(h.Cores - h.Busy)
	}
	return slices.MaxFunc(hosts, func(a, b HostStatus) int {
		return cmp.Or(cmp.Compare(room(a), room(b)), cmp.Compare(b.Load, a.Load), cmp.Compare(a.MemoryFree, b.MemoryFree))
	}).Name
}

// Follower chooses the host for a detached job's copy. Before room it looks for one that offers
// the job all that its leader does, and then for one that would not fail with the leader's machine.
func Follower(hosts []HostStatus, leader Offer, sameMachine func(HostStatus) bool) string {
	lacks := func(has, wanted []string) bool {
		return slices.ContainsFunc(wanted, func(item string) bool { return !slices.Contains(has, item) })
	}
	offersLess := func(h HostStatus) bool { return lacks(h.Shares, leader.Shares) || lacks(h.Allow, leader.Allow) }
	for _, worse := range []func(HostStatus) bool{offersLess, sameMachine} {
		if better := slices.DeleteFunc(slices.Clone(hosts), worse); len(better) > 0 {
			hosts = better
		}
	}
	return Roomiest(hosts, Filter{})
}
