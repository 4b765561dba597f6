package custody

import (
	"slices"

	"github.com/godwit-vm/godwit/host/internal/replica"
)

const (
	// unfitAfter is the failed copies in a row after which a follower is replaced.
	unfitAfter = 3
	// shunTicks is how long it is then left alone.
	shunTicks = 240
)

// Begin makes this host the leader of a new job that it holds, and reports whether it did.
func (m *Machine) Begin(r Record) bool {
	j := m.job(r.Name)
	if j.Role != Held || !j.Started.Equal(r.Started) || j.View.Term != 0 || m.draining {
		return false
	}
	r = j.Record
	r.Role, r.View = Leader, replica.First(r.ID(), m.config.Host, []string{m.config.Member})
	m.become(j, r)
	j.sure = true
	return true
}

// Commit asks that all which is in a job's folder now be safe with any host that
// could go on from it. That is so once Status.Committed has reached its result.
func (m *Machine) Commit(name string) uint64 {
	j := m.job(name)
	j.commits++
	m.Saved(name)
	return j.commits
}

// Evict has the host try once to hand over each job that has not ended.
func (m *Machine) Evict() {
	for name := range m.jobs {
		if j := m.job(name); j.Role == Leader && j.Ending == nil {
			j.evicting, j.polled, j.poll = true, false, nil
			clear(j.shunned)
		}
	}
}

// Saved says that a job that is running has a new save.
func (m *Machine) Saved(name string) {
	j := m.job(name)
	j.unsent, j.ready = true, false
}

// Halted answers Start. The ending is nil unless the job has ended.
func (m *Machine) Halted(name string, ending *Ending) {
	j := m.job(name)
	if !j.abandoned && j.Role == Leader {
		j.Ending, j.evicting = ending, j.evicting && ending == nil
		j.changed = j.changed || ending != nil
		m.Saved(name)
	}
	j.running, j.pausing, j.abandoned = false, false, false
}

// Broken answers Start if the folder cannot be used. The job is left to the follower
// if that has a copy, and otherwise ends so.
func (m *Machine) Broken(name string, ending *Ending) {
	if j := m.job(name); j.Role == Leader && j.covered && !j.abandoned {
		j.tell("is left to %q, which has a copy", j.Follower)
		m.hold(j, j.Record)
	}
	m.Halted(name, ending)
}

// Copied answers Copy.
func (m *Machine) Copied(name string, ok bool) {
	j := m.job(name)
	order, recalled := j.copying, j.recalled
	j.copying, j.recalled = nil, false
	switch {
	case recalled:
		j.unsent = true
	case !ok:
		j.failures++
		j.unsent, j.retryAt = true, m.ticks+1<<min(j.failures-1, 6)
		j.polled = j.polled && j.failures != unfitAfter
	default:
		if !j.covered {
			j.tell("has a second copy on %q", j.Follower)
			j.since = m.asked + 1
		}
		j.covered, j.failures, j.ready = true, 0, order.Last && !j.unsent
		j.committed = max(j.committed, order.commits)
		if order.Record.Ending != nil {
			j.finalize()
		}
	}
}

func (j *job) finalize() {
	j.changed = j.changed || !j.Final
	j.Final = true
}

func (m *Machine) hearFollower(j *job, in Message) {
	j.quiet = 0
	if j.unwilling == in.Willing {
		j.unwilling, j.polled = !in.Willing, false
	}
	if in.Role == Follower && in.View.CompareLeadership(j.View) == 0 {
		j.sure, j.outvoted = j.heard.Term == 0, false
		j.covered = j.covered || j.copying == nil // This may overtake the answer to a first Copy, which tells the user.
	} else if !j.denied && (j.covered || !j.sure) {
		// It may have taken over, and passed the job on.
		j.denied, j.poll = true, nil
	}
}

// lead takes a leader as far as it can go with what it knows.
func (m *Machine) lead(j *job) {
	if j.heard.Term != 0 {
		m.goOnAlone(j) // Unless a person has forced that view, it is ousted, and waits.
		return
	}
	if j.poll != nil || !j.polled || m.lost(j) || !j.sure && j.Follower == "" || j.hindered() {
		if m.pollEnded(j) {
			m.choose(j)
		}
	}
	if j.sure && j.Follower == "" {
		j.committed = j.commits
		if j.Ending != nil {
			j.finalize()
		}
	}
	if !j.polled || j.poll != nil {
		return
	}
	if j.Follower == "" || j.unwilling || j.failures >= unfitAfter {
		j.evicting = false
	}
	if j.Ending == nil && j.evicting && !j.running && j.ready {
		m.handOver(j)
	}
}

// hindered reports whether a follower that takes no copies is worse than none.
func (j *job) hindered() bool {
	return j.failures >= unfitAfter && (!j.covered || j.Ending != nil || j.committed < j.commits)
}

// choose acts on a poll that has ended. The poll stays until the view is as it should be.
func (m *Machine) choose(j *job) {
	var able []string
	for host, willing := range j.poll.willing {
		if willing && host != j.Follower && j.shunned[host] <= m.ticks {
			able = append(able, host)
		}
	}
	slices.Sort(able)
	unfit := j.failures >= unfitAfter
	if m.lost(j) || j.hindered() || len(able) > 0 && (unfit || j.unwilling && !j.Final) {
		if unfit {
			j.shunned[j.Follower] = m.ticks + shunTicks
		}
		m.goOnAlone(j)
		return
	}
	j.sure = j.sure || j.Follower == ""
	// The witnesses come first, so that a new follower knows whom to ask if this host is lost at once.
	m.reviewWitnesses(j)
	if j.electing {
		return
	}
	j.spare = len(able) > 0
	if j.Follower == "" && j.spare {
		j.Follower, j.changed = m.config.Prefer(able), true
		j.quiet, j.since = 0, m.asked+1
	}
	j.poll, j.polled = nil, true
}

func (m *Machine) orders(j *job) (orders []Order) {
	order := func(verb Verb) { orders = append(orders, Order{Verb: verb, Record: j.Record}) }
	if j.proposal != nil {
		base := j.Record
		base.View = j.latestView()
		orders = append(orders, Order{Verb: Elect, Record: base, Proposal: j.proposal})
		j.proposal = nil
	}
	// The job runs on until the follower has most of it.
	leaving := j.evicting && j.covered && j.polled
	wanted := j.Role == Leader && j.Ending == nil && j.sure && !leaving && !m.stopping
	switch {
	case j.running && j.Role != Leader && !j.abandoned:
		j.abandoned = true
		order(Abandon)
	case j.running && !wanted && !j.pausing && !j.abandoned:
		j.pausing = true
		order(Pause)
	case !j.running && wanted:
		j.running, j.ready = true, false
		order(Start)
	}
	last := leaving && !j.running
	switch c := j.copying; {
	case c != nil:
		if !j.recalled && (j.Role != Leader || c.Record.View.CompareLeadership(j.View) != 0 || !c.Record.Started.Equal(j.Started)) {
			j.recalled = true
			order(Recall)
		}
	case j.Role == Leader && j.Follower != "" && j.sure && (j.unsent || last && !j.ready) && j.retryAt <= m.ticks:
		j.copying = &Order{Verb: Copy, Record: j.Record, Last: last, Urgent: j.committed < j.commits, commits: j.commits}
		j.unsent = false
		orders = append(orders, *j.copying)
	}
	return orders
}
