// Package sched makes every choice of a place for a task. It is one scheduler with no centre:
// each place keeps a [View] of the load records that it has overheard, picks a
// place for each new task with [View.Choose], and now and then asks with
// [View.Plan] which of its running tasks would be better off elsewhere.
//
// It does no I/O, has no clock, and draws only on the random source that it is
// given. Live hosts and the simulator run the same code.
package sched

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/dustin/go-humanize"

	"github.com/godwit-vm/godwit/internal/hint"
	"github.com/godwit-vm/godwit/wire"
)

// Permits are the uses that a host may deny.
const Permits = wire.UsesExec | wire.UsesNet | wire.UsesEnv

// A Claim is what a task keeps from all others for as long as it is at a place.
type Claim struct {
	Memory uint64
	Needs  []wire.Need
}

// Empty reports whether nothing is claimed.
func (c Claim) Empty() bool { return c.Memory == 0 && len(c.Needs) == 0 }

// Harder returns whichever of two claims fewer places could meet.
func Harder(a, b Claim) Claim {
	if cmp.Or(len(b.Needs)-len(a.Needs), cmp.Compare(b.Memory, a.Memory)) > 0 {
		return b
	}
	return a
}

func (c Claim) count(name string) uint64 {
	for _, need := range c.Needs {
		if need.Name == name {
			return need.Count
		}
	}
	return 0
}

// String spells the claim for a user.
func (c Claim) String() string {
	var parts []string
	if c.Memory > 0 {
		parts = append(parts, humanize.IBytes(c.Memory)+" of memory")
	}
	for _, need := range c.Needs {
		parts = append(parts, fmt.Sprintf("%d of %q", need.Count, need.Name))
	}
	return strings.Join(parts, " and ")
}

// A Demand is all that a task asks of a place.
type Demand struct {
	Claim
	// Permits and Shares are those that it has now and may use, and so must not lose.
	Permits wire.Uses
	Shares  []string
}

// Serves reports whether the place allows and shares what the task uses.
func (r *Record) Serves(d *Demand) bool {
	return d.Permits&^r.Allows == 0 && !slices.ContainsFunc(d.Shares, func(share string) bool { return !slices.Contains(r.Shares, share) })
}

// Lacks returns the part of a claim that the place could not meet even if it were empty.
func (r *Record) Lacks(c Claim) (short Claim) {
	if c.Memory > r.Memory {
		short.Memory = c.Memory
	}
	for _, need := range c.Needs {
		if need.Count > r.resource(need.Name).Total {
			short.Needs = append(short.Needs, need)
		}
	}
	return short
}

// Offers returns how much the place has of each thing in a claim.
func (r *Record) Offers(c Claim) (offer Claim) {
	if c.Memory > 0 {
		offer.Memory = r.Memory
	}
	for _, need := range c.Needs {
		offer.Needs = append(offer.Needs, wire.Need{Name: need.Name, Count: r.resource(need.Name).Total})
	}
	return offer
}

// Fits reports whether the place has room for a claim now.
func (r *Record) Fits(c Claim) bool {
	if c.Memory > r.Unclaimed {
		return false
	}
	for _, need := range c.Needs {
		if need.Count > r.resource(need.Name).Spare {
			return false
		}
	}
	return true
}

// Take counts a claim against the place. It leaves other copies of the record as they are.
func (r *Record) Take(c Claim) {
	r.Unclaimed, r.Free = less(r.Unclaimed, c.Memory), less(r.Free, c.Memory)
	r.recount(c, func(have Resource, count uint64) uint64 { return less(have.Spare, count) })
}

// Give undoes Take.
func (r *Record) Give(c Claim) {
	r.Unclaimed, r.Free = min(r.Unclaimed+c.Memory, r.Memory), min(r.Free+c.Memory, r.Memory)
	r.recount(c, func(have Resource, count uint64) uint64 { return min(have.Spare+count, have.Total) })
}

func (r *Record) recount(c Claim, spare func(have Resource, count uint64) uint64) {
	if len(c.Needs) > 0 {
		r.Resources = slices.Clone(r.Resources)
		for i, have := range r.Resources {
			r.Resources[i].Spare = spare(have, c.count(have.Name))
		}
	}
}

func less(a, b uint64) uint64 { return a - min(a, b) }

// Shortage says why none of some places could ever hold a task, or "" if one could.
func Shortage(places []Record, d *Demand) string {
	var most Record // Of each thing, at any place.
	denied := ""
	for i := range places {
		place := &places[i]
		if place.Lacks(d.Claim).Empty() {
			if place.Serves(d) {
				return ""
			}
			denied = place.Host
		}
		most.Memory = max(most.Memory, place.Memory)
		for _, r := range place.Resources {
			if i := slices.IndexFunc(most.Resources, func(m Resource) bool { return m.Name == r.Name }); i < 0 {
				most.Resources = append(most.Resources, r)
			} else {
				most.Resources[i].Total = max(most.Resources[i].Total, r.Total)
			}
		}
	}
	switch short := most.Lacks(d.Claim); {
	case short.Memory > 0:
		return hint.Join(fmt.Sprintf("it needs %s of memory, and the most that any host offers is %s", humanize.IBytes(short.Memory), humanize.IBytes(most.Memory)),
			"ask for less with memory=, or start a host that has more")
	case len(short.Needs) > 0:
		need := short.Needs[0]
		has := "no host offers any"
		if total := most.resource(need.Name).Total; total > 0 {
			has = fmt.Sprintf("the most that any host offers is %d", total)
		}
		return hint.Join(fmt.Sprintf("it needs %d of %q, and %s", need.Count, need.Name, has), "start a host with --resource NAME=COUNT")
	case denied != "":
		return hint.Join(fmt.Sprintf("it needs %s, which %q has, but that host would deny what the task's code uses", d.Claim, denied),
			fmt.Sprintf("start the host with --allow %s, or name it with on=", strings.Join(PermitNames(d.Permits), ",")))
	}
	return hint.Join(fmt.Sprintf("it needs %s, and no one host offers all of that", d.Claim), "`godwit hosts` shows what each offers")
}

var permitNames = [...]string{"exec", "net", "env"} // In the order of their bits.

// PermitNames returns the words of --allow for some permits.
func PermitNames(permits wire.Uses) (names []string) {
	for bit, name := range permitNames {
		if permits>>bit&1 == 1 {
			names = append(names, name)
		}
	}
	return names
}

// PermitsNamed undoes PermitNames.
func PermitsNamed(names []string) (permits wire.Uses) {
	for bit, name := range permitNames {
		if slices.Contains(names, name) {
			permits |= 1 << bit
		}
	}
	return permits
}
