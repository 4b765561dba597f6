package custody

import "slices"

const (
	// unfitAfter is the failed copies in a row after which a second is replaced.
	unfitAfter = 3
	// shunTicks is how long it is then left alone.
	shunTicks = 240
)

// Commit makes this host the first of a new job that it holds, and reports whether it did.
func (m *Machine) Commit(r Record) bool {
	j := m.job(r.Name)
	if j.Role != Held || !j.Started.Equal(r.Started) || j.Term != (Term{}) || m.draining {
		return false
	}
	m.promote(j, "")
	return true
}

// promote gives a host the next term. A second is named only if it has a whole copy.
func (m *Machine) promote(j *job, second string) {
	r := j.Record
	r.Role, r.Term, r.Second = First, r.Term.passedTo(m.config.Host), second
	m.become(j, r)
	// The word that hands a job over may have been long on its way, so the giver is asked.
	j.sure = second == ""
}

// Evict has the host try once to hand over each job that has not ended.
func (m *Machine) Evict() {
	for name := range m.jobs {
		if j := m.job(name); j.Role == First && j.Ending == nil {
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
	if !j.abandoned && j.Role == First {
		j.Ending, j.evicting = ending, j.evicting && ending == nil
		m.Saved(name)
	}
	j.running, j.pausing, j.abandoned = false, false, false
}

// Broken answers Start if the folder cannot be used. The job is left to the second
// if that has a copy, and otherwise ends so.
func (m *Machine) Broken(name string, ending *Ending) {
	if j := m.job(name); j.Role == First && j.covered && !j.abandoned {
		j.tell("is left to %q, which has a copy", j.Second)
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
			j.tell("has a second copy on %q", j.Second)
			j.since = m.asked + 1
		}
		j.covered, j.failures, j.ready = true, 0, order.Last && !j.unsent
		j.Final = j.Final || order.Record.Ending != nil
	}
}

func (m *Machine) hearSecond(j *job, in Message) {
	j.quiet = 0
	if j.unwilling == in.Willing {
		j.unwilling, j.polled = !in.Willing, false
	}
	if in.Role == Second && in.Term == j.Term {
		j.sure, j.covered = true, true
	} else if !j.denied && (j.covered || !j.sure) {
		// It may have taken over, and passed the job on.
		j.denied, j.poll = true, nil
	}
}

// lead takes a first as far as it can go with what it knows.
func (m *Machine) lead(j *job) {
	j.sure = j.sure || m.flaw == goesOnUnasked
	if j.poll != nil || !j.polled || m.lost(j) || !j.sure && j.Second == "" || j.hindered() {
		if !m.pollEnded(j) {
			return
		}
		m.choose(j)
	}
	if j.Second == "" || j.unwilling || j.failures >= unfitAfter {
		j.evicting = false
	}
	switch {
	case j.Ending != nil:
		j.Final = j.Final || j.Second == "" || m.flaw == reportsUncopied
	case j.evicting && !j.running && (j.ready || m.flaw == handsOverUncopied && j.covered):
		// This is the decision. Before it is stored only this host may go on, and afterwards only the other.
		r, to := j.Record, j.Second
		r.Role, r.Term, r.Second = Second, r.Term.passedTo(to), ""
		m.become(j, r)
		m.ask(j, to)
		j.tell("was handed to %q", to)
	}
}

// hindered reports whether a second that takes no copies is worse than none.
func (j *job) hindered() bool {
	return j.failures >= unfitAfter && (!j.covered || j.Ending != nil)
}

// choose acts on a poll in which no host had a higher term.
func (m *Machine) choose(j *job) {
	var able []string
	for host, willing := range j.poll.willing {
		if willing && host != j.Second && j.shunned[host] <= m.ticks {
			able = append(able, host)
		}
	}
	slices.Sort(able)
	unfit := j.failures >= unfitAfter
	// One that has answered that it has no copy can be given a new one.
	again := j.denied && j.poll.willing[j.Second] && !unfit
	if m.lost(j) || j.hindered() || len(able) > 0 && (unfit || j.unwilling && !j.Final) {
		if again {
			able = append(able, j.Second)
		} else {
			j.tell("no longer has a second copy on %q", j.Second)
		}
		if unfit {
			j.shunned[j.Second] = m.ticks + shunTicks
		}
		r := j.Record
		if r.Term, r.Second = r.Term.renewed(), ""; m.flaw == renewsByOne {
			r.Term.Number--
		}
		m.become(j, r)
	}
	if j.spare = len(able) > 0; j.Second == "" {
		j.sure = true
		if len(able) > 0 {
			j.Second, j.quiet, j.since = m.config.Prefer(able), 0, m.asked+1
		}
	}
	j.poll, j.polled = nil, true
}

func (m *Machine) orders(j *job) (orders []Order) {
	order := func(verb Verb) { orders = append(orders, Order{Verb: verb, Record: j.Record}) }
	// The job runs on until the second has most of it.
	leaving := j.evicting && j.covered && j.polled
	wanted := j.Role == First && j.Ending == nil && j.sure && !leaving && !m.stopping
	switch {
	case j.running && j.Role != First && !j.abandoned:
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
		if !j.recalled && (j.Role != First || c.Record.Term != j.Term || !c.Record.Started.Equal(j.Started)) {
			j.recalled = true
			order(Recall)
		}
	case j.Role == First && j.Second != "" && j.sure && (j.unsent || last && !j.ready) && j.retryAt <= m.ticks:
		j.copying, j.unsent = &Order{Copy, j.Record, last}, false
		orders = append(orders, *j.copying)
	}
	return orders
}
