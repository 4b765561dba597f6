// Package custody decides which host has a detached job. It does no I/O.
//
// A job has a first host, which runs it, and if possible a second, which is sent
// each save. The second takes over when the first is lost, and a hand-over is the
// same step by consent: the first copies its last save, and stores that it is now
// the other's second. Each such change raises the job's [Term], and a host lets go
// of a job only on hearing from one that has all of it under a higher term.
//
// After any event the loop must store [Machine.Changes], say how that went with
// [Machine.Stored], and only then carry out [Machine.Output].
package custody

import (
	"fmt"
	"maps"
	"slices"
	"time"
)

// TickEvery is how often Tick is due. Time is counted in ticks, so a host that
// was frozen does not take its own sleep for the silence of others.
const TickEvery = 250 * time.Millisecond

// Patience is how long a host may be silent before it is given up.
const Patience = silentTicks * TickEvery

const (
	silentTicks = 40
	// bootTicks gives hosts that are started together the time to come up.
	bootTicks = 8
	// pollTicks is how long a poll waits for hosts that do not answer.
	pollTicks = 8
	// heldTicks is how long a folder that does not count is kept, as the basis of a new copy.
	heldTicks = 240
	// restTicks slows everything down for a job that has ended.
	restTicks = 8
)

// Config describes the host.
type Config struct {
	Host string
	// Boot numbers its questions. It must be far from that of any earlier start.
	Boot uint64
	// Prefer picks the best of some hosts to be a job's second.
	Prefer func(hosts []string) string
}

// A Machine is one host's part.
type Machine struct {
	config             Config
	jobs               map[string]*job
	others             []string
	dead               []string
	draining, stopping bool
	ticks              int
	asked              uint64
	touched            map[string]bool // The jobs that events have concerned since Output.
	letters            []Message       // Output fills in what is stored by then.

	flaw flaw
}

// A flaw breaks the protocol, so that its tests can show that they would notice.
type flaw int

const (
	sound flaw = iota
	goesOnUnasked
	reportsUncopied
	handsOverUncopied
	renewsByOne
	believesOldAnswers
	skipsPolls
)

type job struct {
	Record
	stored Record
	tenure

	// These follow the loop's work, which outlasts a tenure.
	running, pausing, abandoned bool
	copying                     *Order
	recalled                    bool
	evicting                    bool
	shunned                     map[string]int // Until which tick.
	news                        []string       // To be told once the record is stored.
}

// A tenure is what a host has learned since the job's record last changed hands.
type tenure struct {
	age   int    // In ticks.
	quiet int    // The ticks since the other host was heard.
	since uint64 // Answers to earlier questions are out of date.
	// denied says that the other host has answered that it does not play its part.
	denied bool
	poll   *poll
	// stalled says that the disk has just failed, and is left alone until the next tick.
	stalled bool

	// The rest is a first's.
	sure      bool // It has no reason to think that the job has gone on elsewhere.
	polled    bool // No host has come or gone since the last poll.
	spare     bool // That poll found a host that could be the second, and is not.
	covered   bool // The second has a whole copy.
	unwilling bool // The second is draining.
	unsent    bool // There has been a save since the last Copy began.
	ready     bool // The second has the last save, and can run it.
	failures  int
	retryAt   int
}

// A poll asks every host about a job. No term is raised without one.
type poll struct {
	since   uint64
	age     int
	willing map[string]bool // By the hosts that have answered.
}

// New returns the machine of a host that has just started, and has these records.
func New(config Config, records []Record) *Machine {
	m := &Machine{config: config, jobs: map[string]*job{}, touched: map[string]bool{}, asked: config.Boot}
	for _, r := range records {
		m.job(r.Name).stored = r
		m.become(m.job(r.Name), r)
	}
	return m
}

func (m *Machine) job(name string) *job {
	if m.jobs[name] == nil {
		m.jobs[name] = &job{Record: Record{Name: name}, stored: Record{Name: name}, shunned: map[string]int{}}
	}
	m.touched[name] = true
	return m.jobs[name]
}

func (m *Machine) become(j *job, r Record) {
	j.Record, j.tenure = r, tenure{since: m.asked + 1, unsent: true}
	j.evicting = j.evicting && r.Role == First
}

func (j *job) tell(format string, args ...any) {
	if !j.Final {
		j.news = append(j.news, fmt.Sprintf("%q ", j.Name)+fmt.Sprintf(format, args...))
	}
}

// other is the host that shares the job, or "".
func (j *job) other() string {
	if j.Role == Second {
		return j.Term.Host
	}
	return j.Second
}

func (m *Machine) all() (jobs []*job) {
	for _, name := range slices.Sorted(maps.Keys(m.jobs)) {
		jobs = append(jobs, m.jobs[name])
	}
	return jobs
}

// See gives the other hosts that may be running, and those that certainly are not.
func (m *Machine) See(others, dead []string) {
	if !slices.Equal(others, m.others) {
		for name := range m.jobs {
			j := m.job(name)
			j.polled, j.poll = false, nil
		}
	}
	m.others, m.dead = others, dead
}

// Drain says whether the host is to take no more jobs, and whether it is stopping,
// in which case it runs none either.
func (m *Machine) Drain(draining, stopping bool) {
	m.draining, m.stopping = draining, stopping
	for name := range m.jobs {
		m.job(name)
	}
}

// Woke says that the host has not run for a while, and so may have been given up.
func (m *Machine) Woke() {
	for name := range m.jobs {
		j := m.job(name)
		j.quiet, j.poll, j.since, j.denied = 0, nil, m.asked+1, false
		j.sure = j.sure && (j.Second == "" || m.flaw == goesOnUnasked)
	}
}

// Tick lets time pass.
func (m *Machine) Tick() {
	m.ticks++
	for _, j := range m.all() {
		if j.Final && j.poll == nil && m.ticks%restTicks != 0 {
			continue
		}
		m.touched[j.Name] = true
		j.stalled = false
		j.age++
		j.quiet++
		switch {
		case j.Role == Held && j.quiet > heldTicks:
			m.become(j, Record{Name: j.Name})
		case j.poll != nil:
			j.poll.age++
			m.canvass(j)
		case j.Role == First && (j.age%20 == 0 || j.Second == "" && j.age%4 == 0):
			m.beginPoll(j) // This is also how rivals meet.
		case j.Role == First && j.Second != "" && j.quiet > 1, j.Role == Second && j.quiet > 3:
			m.ask(j, j.other())
		}
	}
}

func (m *Machine) ask(j *job, host string) {
	m.asked++
	m.letters = append(m.letters, Message{To: host, Job: j.Name, Started: j.Started, Ask: m.asked})
}

func (m *Machine) beginPoll(j *job) {
	j.poll = &poll{since: m.asked + 1, willing: map[string]bool{}}
	m.canvass(j)
}

func (m *Machine) canvass(j *job) {
	if other := j.other(); other != "" {
		m.ask(j, other)
	}
	for _, host := range m.others {
		if _, answered := j.poll.willing[host]; !answered && host != j.other() {
			m.ask(j, host)
		}
	}
}

// lost reports whether the host that shares the job is to be given up.
func (m *Machine) lost(j *job) bool {
	dead := slices.Contains(m.dead, j.other()) && m.ticks >= bootTicks
	return j.other() != "" && (j.denied || dead || j.quiet >= silentTicks)
}

// pollEnded begins a poll if there is none, and reports whether it has its result.
func (m *Machine) pollEnded(j *job) bool {
	if j.poll == nil {
		m.beginPoll(j)
	}
	return j.poll.age >= pollTicks || m.flaw == skipsPolls && m.lost(j) || !slices.ContainsFunc(m.others, func(host string) bool {
		_, answered := j.poll.willing[host]
		return !answered && (host != j.other() || !m.lost(j))
	})
}

// Step takes a message from another host.
func (m *Machine) Step(in Message) {
	if in.Ask != 0 {
		m.letters = append(m.letters, Message{To: in.From, Job: in.Job, Started: in.Started, Answer: in.Ask})
	}
	if m.jobs[in.Job] == nil {
		return
	}
	j := m.job(in.Job)
	switch {
	case !j.Counts():
		return
	case !j.Started.Equal(in.Started):
		if j.Final && in.counts() && in.Started.After(j.Started) {
			m.become(j, Record{Name: j.Name}) // Its name has passed to a new job.
		}
		return
	case j.Role == Second && in.Role == Second && in.From == j.Term.Host && in.Term == j.Term.passedTo(m.config.Host):
		m.promote(j, in.From)
		j.tell("was handed over by %q", in.From)
		return
	case in.counts() && in.Term.Compare(j.Term) > 0:
		m.yield(j, in.Term)
		return
	}
	answers := func(since uint64) bool {
		return in.Answer >= since && in.Answer <= m.asked || m.flaw == believesOldAnswers && in.Answer != 0
	}
	if j.poll != nil && answers(j.poll.since) {
		j.poll.willing[in.From] = in.Willing
	}
	switch {
	case in.From != j.other():
	case j.Role == Second:
		m.hearFirst(j, in, answers(j.since))
	case answers(j.since):
		m.hearSecond(j, in)
	}
}

func (m *Machine) yield(j *job, to Term) {
	if j.Role == First {
		j.tell("has gone on with %q, so the copy here no longer counts", to.Host)
	}
	m.hold(j, j.Record)
}

func (m *Machine) hold(j *job, r Record) {
	r.Role, r.Second, r.Ending, r.Final = Held, "", nil, false
	m.become(j, r)
}

// Forget drops a job that ended long ago.
func (m *Machine) Forget(name string) { m.become(m.job(name), Record{Name: name}) }

// Changes returns the records to store. One with no Role is to be removed, with its folder.
func (m *Machine) Changes() (changes []Record) {
	for _, name := range slices.Sorted(maps.Keys(m.touched)) {
		j := m.jobs[name]
		switch {
		case j.stalled:
		case j.Role == First:
			m.lead(j)
		case j.Role == Second:
			m.follow(j)
		}
		if j.Record != j.stored {
			changes = append(changes, j.Record)
		}
	}
	return changes
}

// Stored says whether a change is on disk. If not, the job is where a restart would find it.
func (m *Machine) Stored(name string, ok bool) {
	j := m.jobs[name]
	if ok {
		j.stored = j.Record
		return
	}
	m.become(j, j.stored)
	j.news, j.evicting, j.stalled = nil, false, true
}

// Output returns what is to be sent and done.
func (m *Machine) Output() (out Output) {
	for _, name := range slices.Sorted(maps.Keys(m.touched)) {
		j := m.jobs[name]
		out.Orders = append(out.Orders, m.orders(j)...)
		out.Notices, j.news = append(out.Notices, j.news...), nil
		if j.Role == "" && !j.running && j.copying == nil {
			delete(m.jobs, name)
		}
	}
	for _, letter := range m.letters {
		letter.From, letter.Willing = m.config.Host, m.refusal(letter.Job, letter.Started) == nil
		if j := m.jobs[letter.Job]; j != nil && j.Started.Equal(letter.Started) {
			letter.Role, letter.Term, letter.Second = j.Role, j.Term, j.Second
		}
		out.Messages = append(out.Messages, letter)
	}
	clear(m.touched)
	m.letters = nil
	return out
}

// A Status is where a job stands with this host.
type Status struct {
	Record
	// Sure says that a first has no reason to think that the job has gone on elsewhere.
	Sure bool
	// Covered says that its second has a whole copy, and Alone that no further host would take one.
	Covered, Alone bool
	// Busy says that it is still trying to hand the job over, or to put it to rest.
	Busy bool
}

// Status has no Role if the host has nothing of the job.
func (m *Machine) Status(name string) Status {
	j := m.jobs[name]
	if j == nil {
		return Status{}
	}
	busy := j.evicting || m.stopping && j.running || j.Role == First && j.Ending != nil && !j.Final
	return Status{j.stored, j.sure, j.covered, j.polled && !j.spare, busy}
}

// Statuses lists the jobs by name.
func (m *Machine) Statuses() (all []Status) {
	for _, j := range m.all() {
		if j.stored.Role != "" {
			all = append(all, m.Status(j.Name))
		}
	}
	return all
}
