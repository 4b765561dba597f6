// Package custody keeps a detached job on two hosts. It does no I/O.
//
// The leader runs the job, and sends its folder to a follower after each save and before
// each commit. When either is lost, the other has the witnesses of package replica
// agree that it goes on alone. A hand-over is the same step by consent.
//
// Invariant: a host lets go of a copy only on hearing from one that has all of the job under a later view.
//
// After any event the loop must store [Machine.Changes], say how that went with
// [Machine.Stored], and only then carry out [Machine.Output].
package custody

import (
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/godwit-vm/godwit/host/internal/replica"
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
	// Member is the witness that the host belongs to.
	Member string
	// Boot numbers its questions. It must be far from that of any earlier start.
	Boot uint64
	// Prefer picks the best of some hosts to be a job's follower.
	Prefer func(hosts []string) string
}

// A Machine is one host's part.
type Machine struct {
	config             Config
	jobs               map[string]*job
	others             []string
	dead               []string
	members            map[string]string // By host.
	draining, stopping bool
	ticks              int
	asked              uint64
	touched            map[string]bool // The jobs that events have concerned since Output.
	letters            []Message       // Output fills in what is stored by then.
}

type job struct {
	Record
	stored  Record
	changed bool // Since it was stored.
	tenure

	// These follow the loop's work, which outlasts a tenure.
	running, pausing, abandoned bool
	copying                     *Order
	recalled                    bool
	evicting                    bool
	// electing says that an Elect is under way, or waits in proposal. With alone, the job cannot go on without it.
	electing, alone bool
	proposal        replica.Proposal
	// commits counts those that have been asked for, and committed those that the follower has.
	commits, committed uint64
	shunned            map[string]int // Until which tick.
	news               []string       // To be told once the record is stored.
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
	// heard is a later view than the record's, under which the host has no role yet.
	heard replica.View
	// outvoted says that the other host is lost, and that there was no majority to go on without it.
	outvoted bool
	electAt  int

	// The rest is a leader's.
	sure      bool // It has no reason to think that the job has gone on elsewhere.
	polled    bool // No host has come or gone since the last poll.
	spare     bool // That poll found a host that could be the follower, and is not.
	covered   bool // The follower has a whole copy.
	unwilling bool // The follower is draining.
	unsent    bool // There has been a save since the last Copy began.
	ready     bool // The follower has the last save, and can run it.
	failures  int
	retryAt   int
}

// A poll asks every host about a job, to find a follower, the witnesses, and copies that no longer count.
type poll struct {
	since   uint64
	age     int
	willing map[string]bool // By the hosts that have answered.
}

// New returns the machine of a host that has just started, and has these records.
func New(config Config, records []Record) *Machine {
	m := &Machine{config: config, jobs: map[string]*job{}, members: map[string]string{}, touched: map[string]bool{}, asked: config.Boot}
	for _, r := range records {
		m.job(r.Name).stored = r
		m.become(m.job(r.Name), r)
		m.job(r.Name).changed = false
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
	j.changed = true
	j.evicting = j.evicting && r.Role == Leader
}

func (j *job) tell(format string, args ...any) {
	if !j.Final {
		j.news = append(j.news, fmt.Sprintf("%q ", j.Name)+fmt.Sprintf(format, args...))
	}
}

// other is the host that shares the job, or "".
func (j *job) other() string {
	if j.Role == Follower {
		return j.View.Leader
	}
	return j.Follower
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
	if draining == m.draining && stopping == m.stopping {
		return
	}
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
		j.sure = j.sure && j.Follower == ""
	}
}

// NeedsTicks is false while time makes no difference to the machine. Only another event can change that.
func (m *Machine) NeedsTicks() bool { return len(m.jobs) > 0 || m.ticks < bootTicks }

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
		case j.Role == Leader && (j.age%20 == 0 || j.Follower == "" && j.age%4 == 0):
			m.beginPoll(j) // This is also how rivals meet.
		case j.Role == Leader && j.Follower != "" && j.quiet > 1, j.Role == Follower && j.quiet > 3:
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
	return j.poll.age >= pollTicks || !slices.ContainsFunc(m.others, func(host string) bool {
		_, answered := j.poll.willing[host]
		return !answered && (host != j.other() || !m.lost(j))
	})
}

// Step takes a message from another host.
func (m *Machine) Step(in Message) {
	m.members[in.From] = in.Member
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
		if j.Final && in.Role.counts() && in.Started.After(j.Started) {
			m.become(j, Record{Name: j.Name}) // Its name has passed to a new job.
		}
		return
	case in.Role.counts():
		m.learn(j, in.View)
		m.learn(j, in.Heard)
		if in.View.CompareLeadership(j.View) > 0 {
			m.yield(j, in.View)
			return
		}
	}
	answers := func(since uint64) bool { return in.Answer >= since && in.Answer <= m.asked }
	if j.poll != nil && answers(j.poll.since) {
		j.poll.willing[in.From] = in.Willing
	}
	switch {
	case in.From != j.other():
	case j.Role == Follower:
		m.hearLeader(j, in, answers(j.since))
	case answers(j.since):
		m.hearFollower(j, in)
	}
}

func (m *Machine) yield(j *job, to replica.View) {
	if j.Role == Leader {
		j.tell("has gone on with %q, so the copy here no longer counts", to.Leader)
	}
	m.hold(j, j.Record)
}

func (m *Machine) hold(j *job, r Record) {
	r.Role, r.Follower, r.Ending, r.Final = Held, "", nil, false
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
		case j.Role == Leader:
			m.lead(j)
		case j.Role == Follower:
			m.follow(j)
		}
		if j.changed {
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
	} else {
		m.become(j, j.stored)
		j.news, j.evicting, j.stalled = nil, false, true
	}
	j.changed = false
}

// Output returns what is to be sent and done.
func (m *Machine) Output() (out Output) {
	for _, name := range slices.Sorted(maps.Keys(m.touched)) {
		j := m.jobs[name]
		out.Orders = append(out.Orders, m.orders(j)...)
		out.Notices, j.news = append(out.Notices, j.news...), nil
		if j.Role == "" && !j.running && j.copying == nil && !j.electing {
			delete(m.jobs, name)
		}
	}
	for _, letter := range m.letters {
		letter.From, letter.Member = m.config.Host, m.config.Member
		letter.Willing = m.refusal(letter.Job, letter.Started) == nil
		if j := m.jobs[letter.Job]; j != nil && j.Started.Equal(letter.Started) {
			letter.Role, letter.View, letter.Follower = j.Role, j.View, j.Follower
			letter.Heard = j.heard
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
	// Sure says that a leader has no reason to think that the job has gone on elsewhere.
	Sure bool
	// Covered says that its follower has a whole copy, and Alone that no further host would take one.
	Covered, Alone bool
	// Busy says that it is still trying to hand the job over, or to put it to rest.
	Busy bool
	// Stuck says that it waits for a majority, or for Leader, which has gone on without this copy.
	Stuck  bool
	Leader string
	// Committed is the latest number from [Machine.Commit] that is safe.
	Committed uint64
}

// Status has no Role if the host has nothing of the job.
func (m *Machine) Status(name string) Status {
	j := m.jobs[name]
	if j == nil {
		return Status{}
	}
	busy := j.evicting || m.stopping && j.running || j.Role == Leader && j.Ending != nil && !j.Final
	return Status{
		Record: j.stored, Sure: j.sure, Covered: j.covered, Alone: j.polled && !j.spare, Busy: busy,
		Stuck: m.stuck(j), Leader: j.latestView().Leader, Committed: j.committed,
	}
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
