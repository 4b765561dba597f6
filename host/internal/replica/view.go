// Package replica says who leads a job. It does no I/O: a [Canvass] gives it the network.
//
// A job has one leader, which runs it, and at most one follower, which has a copy.
// Nothing acts on the world until the follower has what led to it, so either could
// go on without repeating more than the calls that were in flight. Neither may go on
// without the other until a majority of the job's witnesses has agreed to a new [View].
//
// Each view is chosen by one instance of Paxos, whose acceptors are the witnesses of
// the view before. A [Witness] is an acceptor, and a [Round] is a proposer. Witnesses
// hold no state of the job, and are not asked while nothing changes.
package replica

import (
	"cmp"
	"slices"
	"time"
)

// Lease is how long a task may go on writing to a share after it last asked for a commit.
//
// Whoever goes on without a silent process waits for twice as long. So all that is assumed
// of clocks is that none runs twice as fast as another. They need not agree on the time.
const Lease = time.Second

// mostWitnesses lets a job outlive the loss of two machines at once.
const mostWitnesses = 5

// forcedTerms puts a takeover that a person has asked for above the views that the other side may choose meanwhile.
const forcedTerms = 1 << 20

// A View says who leads a job for one term.
//
// Invariant: unless a person has forced one, no two views of a job have the same term.
type View struct {
	// Job tells the job from all others, whatever their names.
	Job  string `json:"job"`
	Term uint64 `json:"term"`
	// Leader is empty once the job has been killed.
	Leader string `json:"leader"`
	// Since is the term from which copies and workers count. Older ones may lack
	// something that was committed, but for that of Follower.
	Since    uint64 `json:"since"`
	Follower string `json:"follower,omitzero"`
	// Fenced are the workers that the leader has given up since then.
	Fenced []string `json:"fenced,omitzero"`
	// Home is the process that an attached job belongs to, even while a host leads it.
	Home string `json:"home,omitzero"`
	// Witnesses are members of the cluster. They are odd in number, so there is no tie.
	Witnesses []string `json:"witnesses"`
}

// First returns the view that a job begins with. It needs no vote, since no other process knows of the job.
func First(job, leader string, witnesses []string) View {
	return View{Job: job, Term: 1, Since: 1, Leader: leader, Witnesses: witnesses}
}

// Compare orders a job's views. The leader settles a tie between two that were forced.
func (v View) Compare(other View) int {
	return cmp.Or(cmp.Compare(v.Term, other.Term), cmp.Compare(v.Leader, other.Leader))
}

// CompareLeadership is Compare, but ignores changes of witnesses and workers.
func (v View) CompareLeadership(other View) int {
	return cmp.Or(cmp.Compare(v.Since, other.Since), cmp.Compare(v.Leader, other.Leader))
}

// Admits reports whether a process still has its part in the job. Base is the view under which it got that part.
func (v View) Admits(name string, base View) bool {
	if v.Leader == "" || slices.Contains(v.Fenced, name) {
		return false
	}
	return name == v.Leader || name == v.Follower || v.Continues(base)
}

// Continues reports whether a copy that was whole under base still is.
func (v View) Continues(base View) bool { return base.Term >= v.Since }

// LedBy returns the next view, in which only that leader and follower count. The follower may be empty.
func (v View) LedBy(leader, follower string) View {
	v.Term++
	v.Leader, v.Follower, v.Since, v.Fenced = leader, follower, v.Term, nil
	return v
}

// Killed returns the next view, in which nobody counts.
func (v View) Killed() View {
	v.Home = ""
	return v.LedBy("", "")
}

// Without returns the next view, in which a worker neither acts nor leads.
func (v View) Without(worker string) View {
	v.Term++
	v.Fenced = append(slices.Clip(v.Fenced), worker)
	return v
}

// WitnessedBy returns the next view, which has other witnesses.
func (v View) WitnessedBy(witnesses []string) View {
	v.Term++
	v.Witnesses = witnesses
	return v
}

// Forced returns a view that nobody has voted for, and that outranks those of any rival.
func (v View) Forced(witness string) View {
	v.Term += forcedTerms
	v.Witnesses = []string{witness}
	return v
}

// ChooseWitnesses takes an odd number of members, from the first on. So of two
// machines the first decides alone: it is the side that goes on when they are apart.
func ChooseWitnesses(members []string) []string {
	var chosen []string
	for _, member := range members {
		if len(chosen) < mostWitnesses && !slices.Contains(chosen, member) {
			chosen = append(chosen, member)
		}
	}
	if len(chosen) > 0 && len(chosen)%2 == 0 {
		chosen = chosen[:len(chosen)-1]
	}
	slices.Sort(chosen)
	return chosen
}
