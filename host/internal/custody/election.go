package custody

import (
	"maps"
	"slices"

	"github.com/godwit-vm/godwit/host/internal/replica"
)

// This file holds all that changes a job's view.

// electTicks is the time between two tries to reach a majority.
const electTicks = 4

// latestView returns the latest that the host knows, even if that gives it no part.
func (j *job) latestView() replica.View {
	if j.heard.Compare(j.View) > 0 {
		return j.heard
	}
	return j.View
}

// ousted reports whether the job has gone on without this copy. The copy is kept until
// a host with a better one says so, since a person may yet want to go on from it.
func (m *Machine) ousted(j *job) bool { return !j.latestView().Admits(m.config.Host, j.View) }

func (m *Machine) mayElect(j *job) bool {
	return !j.electing && j.electAt <= m.ticks && !m.ousted(j)
}

func (m *Machine) elect(j *job, proposal replica.Proposal) {
	if m.mayElect(j) {
		j.electing, j.proposal = true, proposal
	}
}

// goOnAlone is how a leader gives up its follower, and how a follower takes over.
func (m *Machine) goOnAlone(j *job) {
	j.alone = j.alone || m.mayElect(j)
	m.elect(j, replica.Succeed(m.config.Host, "", j.View))
}

// handOver makes the follower the leader. A lone witness goes with the job, since this host may be about to stop.
func (m *Machine) handOver(j *job) {
	host, to, witness := m.config.Host, j.Follower, m.members[j.Follower]
	m.elect(j, replica.AsLeader(host, func(v replica.View) replica.View {
		next := v.LedBy(to, host)
		if len(v.Witnesses) == 1 && witness != "" {
			next.Witnesses = []string{witness}
		}
		return next
	}))
}

// reviewWitnesses has them follow the machines that come and go. Of two, the leader's decides.
func (m *Machine) reviewWitnesses(j *job) {
	members := []string{m.config.Member}
	for _, host := range slices.Sorted(maps.Keys(m.members)) {
		if slices.Contains(m.others, host) {
			members = append(members, m.members[host])
		}
	}
	wanted := replica.ChooseWitnesses(members)
	if !slices.Equal(wanted, j.View.Witnesses) {
		m.elect(j, replica.AsLeader(m.config.Host, func(v replica.View) replica.View { return v.WitnessedBy(wanted) }))
	}
}

// Elected answers Elect with the latest view that was learned of, and whether a majority answered.
func (m *Machine) Elected(name string, view replica.View, decided bool) {
	j := m.job(name)
	alone := j.alone
	j.electing, j.alone = false, false
	if !j.Counts() || view.Job != j.View.Job {
		return
	}
	if !decided {
		j.electAt, j.evicting = m.ticks+electTicks, false
	}
	if !decided && alone && !j.outvoted {
		// The other host may have the majority, so this one stops.
		j.outvoted, j.sure = true, false
		j.tell("waits here, since %q does not answer, and %v", j.other(), replica.ErrNoMajority)
	}
	m.learn(j, view)
}

// Learn takes a view that was chosen without the machine's asking.
func (m *Machine) Learn(name string, view replica.View) {
	if j := m.job(name); j.Counts() && view.Job == j.View.Job {
		m.learn(j, view)
	}
}

// learn takes a view that has been chosen.
func (m *Machine) learn(j *job, view replica.View) {
	r, host := j.Record, m.config.Host
	if view.Compare(r.View) <= 0 {
		return
	}
	r.View = view
	switch {
	case view.CompareLeadership(j.View) == 0:
		j.View, j.changed = view, true
	case view.Leader == host:
		m.tellLead(j, view)
		r.Role, r.Follower = Leader, view.Follower
		m.become(j, r)
		// The word that hands a job over may have been long on its way, so the giver is asked.
		j.sure = r.Follower == ""
	case view.Follower == host && j.Role == Leader:
		r.Role, r.Follower = Follower, ""
		if !r.Final {
			r.Ending = nil
		}
		m.become(j, r)
		m.ask(j, view.Leader)
		j.tell("was handed to %q", view.Leader)
	case view.Compare(j.heard) > 0:
		j.heard, j.sure = view, false
	}
}

func (m *Machine) tellLead(j *job, view replica.View) {
	switch {
	case j.Role == Leader:
		j.tell("no longer has a second copy on %q", j.Follower)
	case view.Follower != "":
		j.tell("was handed over by %q", view.Follower)
	default:
		j.tell("goes on here from its second copy, since %q no longer has it or does not answer", j.View.Leader)
	}
}

// TakeOver has a job that waits for a majority, or for a leader that is lost, go on from this
// host's copy. Force gives a view that needs no vote. It reports whether the job was waiting so.
func (m *Machine) TakeOver(name string, force func(replica.View) replica.View) bool {
	j := m.job(name)
	if !m.stuck(j) {
		return false
	}
	j.heard = force(j.latestView())
	j.heard.Follower = m.config.Host
	j.electAt = 0
	return true
}

// stuck reports whether only other hosts, or a person, can make the job go on here.
func (m *Machine) stuck(j *job) bool { return j.Counts() && !j.Final && (j.outvoted || m.ousted(j)) }
