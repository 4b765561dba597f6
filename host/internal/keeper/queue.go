package keeper

import (
	"fmt"
	"slices"
	"time"

	"github.com/godwit-vm/godwit/host/internal/sched"
	"github.com/godwit-vm/godwit/host/internal/traffic"
)

// This file holds the tasks that wait for memory or a named resource, and keeps
// up what the keeper knows of hosts that it hears nothing from.

const (
	// A job that wants room asks after hosts this often, if its news of them is older than staleAfter.
	briefEvery = 500 * time.Millisecond
	staleAfter = 3 * time.Second
	// rollEvery is how often all hosts are asked while a task waits that no known one could hold.
	rollEvery = 2 * time.Second
	// acquaintTime is how long the first tasks wait for news of the hosts.
	acquaintTime = 300 * time.Millisecond
	// mostLines are looked at in a dispatch, when tasks make very many different claims.
	mostLines = 64
)

// A LoadQuery says which hosts to ask for their load records.
type LoadQuery struct {
	// Everyone asks all. Otherwise a few are asked, of those not heard of for OlderThan.
	Everyone  bool
	OlderThan time.Duration
	Except    string
}

type briefings struct {
	company, acquainted bool
	routine, calling    bool // One of that kind is under way.
	routineDue, rollDue time.Duration
	strangers           []func() // What waits to be acquainted, until acquaintBy.
	acquaintBy          time.Duration
}

// A line is the tasks that wait for the same, first come first served.
type line struct {
	key   string
	tasks []*record
}

type queue struct {
	lines []*line
	byKey map[string]*line
	// met holds the claims that some place could meet. If none can now, it may be back.
	met                 map[string]bool
	wants               sched.Claim   // Of some task in them, for the hosts to hear.
	moved               time.Duration // When a task last left a line.
	dispatching, warned bool
}

// Connected tells a keeper that was made without a network what Config.Company and Spread would have.
func (k *Keeper) Connected(company, spread bool) {
	k.scheduler.company, k.spread = company, k.spread && spread
}

func (k *Keeper) alone() bool { return !k.scheduler.company && len(k.workers) == 1 }

func (k *Keeper) askLoads(query LoadQuery, then func([]sched.Record)) {
	k.outside.AskLoads(query, func(answers []sched.Record, company bool) {
		k.scheduler.company = company
		then(answers)
	})
}

// acquaint calls then, perhaps at once, when the hosts have been heard of or have had their chance.
func (k *Keeper) acquaint(then func()) {
	s := &k.scheduler
	if s.acquainted || k.alone() {
		then()
		return
	}
	s.strangers = append(s.strangers, then)
	if len(s.strangers) == 1 {
		k.pending++
		s.acquaintBy = k.outside.Now() + acquaintTime
		k.askLoads(LoadQuery{OlderThan: staleAfter}, func([]sched.Record) { k.acquainted() })
	}
}

func (k *Keeper) acquainted() {
	s := &k.scheduler
	if strangers := s.strangers; strangers != nil {
		s.acquainted, s.strangers = true, nil
		for _, then := range strangers {
			then()
		}
		k.done()
	}
}

func (k *Keeper) lineKey(r *record) string {
	return fmt.Sprint(r.claim().Needs, r.Memory(), k.usesOf(r)&sched.Permits, r.shares, r.On(), "/", r.origin)
}

func claimKey(c sched.Claim) string { return fmt.Sprint(c.Needs, c.Memory) }

// wait puts a task in line for room.
func (k *Keeper) wait(r *record) {
	s, key := &k.scheduler, k.lineKey(r)
	l := s.byKey[key]
	if l == nil {
		l = &line{key: key}
		if s.byKey == nil {
			s.byKey = map[string]*line{}
		}
		s.byKey[key], s.lines = l, append(s.lines, l)
	}
	r.line, l.tasks = l, append(l.tasks, r)
	if len(l.tasks) == 1 && !k.couldHold(r) {
		k.callRoll()
	}
}

// couldHold reports whether some known place could meet a task's claim, now or later.
func (k *Keeper) couldHold(r *record) bool {
	d := k.demandOf(r)
	could := k.pinned(r) != nil && k.pinned(r) != k.home || slices.ContainsFunc(k.scheduler.client.Places(), func(p sched.Place) bool {
		return p.Lacks(d.Claim).Empty() && p.Serves(&d) && !k.shuns(p.Host)
	})
	if could {
		k.scheduler.meet(d.Claim)
	}
	return could
}

// homeCouldHold goes by no other place, since the record of a host outlasts the host.
func (k *Keeper) homeCouldHold(r *record) bool {
	d, home := k.demandOf(r), k.scheduler.client.Places()[0]
	return home.Lacks(d.Claim).Empty() && home.Serves(&d)
}

func (q *queue) meet(c sched.Claim) {
	if q.met == nil {
		q.met = map[string]bool{}
	}
	q.met[claimKey(c)] = true
}

// first returns the task at the head of a line, past those that were cancelled.
func (k *Keeper) first(l *line) *record {
	for len(l.tasks) > 0 && k.ledger.Task(l.tasks[0].ID()) != l.tasks[0] {
		l.tasks = l.tasks[1:]
	}
	if len(l.tasks) == 0 {
		return nil
	}
	return l.tasks[0]
}

// callRoll asks every host what it offers, since a view holds only some, and
// fails the new tasks that none could ever hold.
func (k *Keeper) callRoll() {
	s := &k.scheduler
	if s.calling {
		return
	}
	s.calling = true
	k.pending++
	k.askLoads(LoadQuery{Everyone: true}, func(answers []sched.Record) {
		s.calling, s.rollDue = false, k.outside.Now()+rollEvery
		for _, p := range s.client.Places() {
			answers = append(answers, p.Record)
		}
		for _, l := range slices.Clone(s.lines) {
			if r := k.first(l); r != nil && !k.over {
				k.judge(l, k.demandOf(r), answers)
			}
		}
		k.dispatch()
		k.done()
	})
}

func (k *Keeper) judge(l *line, d sched.Demand, places []sched.Record) {
	s, shortage := &k.scheduler, sched.Shortage(places, &d)
	for _, p := range places {
		if p.Lacks(d.Claim).Empty() && p.Serves(&d) {
			s.meet(d.Claim)
			s.client.Recall(p)
		}
	}
	if shortage == "" || s.met[claimKey(d.Claim)] {
		return
	}
	for _, r := range slices.Clone(l.tasks) {
		if k.ledger.Task(r.ID()) == r && r.Raw() { // One that has run has work to lose.
			k.fail(r, fmt.Sprintf("no host could hold %s: %s", traffic.Name(r.ID()), shortage))
		}
	}
}

// dispatch starts the waiting tasks for which there is room now.
func (k *Keeper) dispatch() {
	s := &k.scheduler
	if len(s.lines) == 0 || s.dispatching || k.over || k.held || k.retired {
		return
	}
	s.dispatching = true
	k.pending++ // So that no deadlock is declared half way.
	// A task that is refused at once goes back in line, and that must not go on for ever.
	for refusals := 0; refusals < mostLines && !k.over; {
		var heads []*record
		var requests []sched.Request
		for _, l := range s.lines[:min(len(s.lines), mostLines)] {
			if r := k.first(l); r != nil {
				heads, requests = append(heads, r), append(requests, k.request(r))
			}
		}
		i, host := s.client.Match(requests, k.outside.Now()-s.moved)
		if i < 0 {
			break
		}
		r := heads[i]
		s.moved = k.outside.Now()
		r.line.tasks, r.line, r.passes = r.line.tasks[1:], nil, 0
		if k.pinned(r) == nil {
			r.why = fmt.Sprintf("it waited for %s, and this place was the first to have room", r.claim())
		}
		k.send(r, host)
		if r.line != nil {
			refusals++
		}
	}
	s.lines = slices.DeleteFunc(s.lines, func(l *line) bool {
		if k.first(l) != nil {
			return false
		}
		delete(s.byKey, l.key)
		return true
	})
	if len(s.lines) > mostLines { // So that all get their turn.
		s.lines = slices.Concat(s.lines[mostLines:], s.lines[:mostLines])
	}
	s.dispatching = false
	k.pending--
}

// waitsForRoom says what a task that is in a line waits for.
func (k *Keeper) waitsForRoom(r *record) string {
	if w := k.pinned(r); w != nil {
		return fmt.Sprintf("%s to be free on %s", r.claim(), w.Name)
	}
	return fmt.Sprintf("a host with %s free", r.claim())
}

// awaitsRoom reports, of a job whose other tasks all wait, whether room may yet be
// found: another job may give it up, or a host may join. Only a run that is alone
// with all that it needs has itself to blame.
func (k *Keeper) awaitsRoom() bool {
	s := &k.scheduler
	for _, l := range s.lines {
		if r := k.first(l); r != nil && (!k.alone() || !k.homeCouldHold(r) || len(s.lines) > mostLines) {
			if !s.warned && len(s.lines) <= mostLines {
				s.warned = true
				k.outside.Notice(fmt.Sprintf("nothing can run until there is room: %s waits for %s", traffic.Name(r.ID()), k.waitsForRoom(r)))
			}
			return true
		}
	}
	return false
}

// tend is called at each tick.
func (k *Keeper) tend() {
	s, now := &k.scheduler, k.outside.Now()
	if k.held || k.over || k.retired {
		return
	}
	if now >= s.acquaintBy {
		k.acquainted()
	}
	k.tendSeekers(now)
	if len(s.lines) > 0 || s.recheck {
		s.recheck = false
		k.dispatch()
		k.checkStuck()
	}
	s.client.Report(s.wants, k.mainAway())
	if now < s.routineDue || s.routine || k.over {
		return
	}
	s.routineDue = now + briefEvery
	s.wants = sched.Claim{}
	for _, l := range s.lines[:min(len(s.lines), mostLines)] {
		if r := k.first(l); r != nil && k.pinned(r) == nil {
			s.wants = sched.Harder(s.wants, r.claim())
			k.seekRoom(r, now)
		}
	}
	if len(s.lines) > 0 || k.spread && k.ledger.Len() > 1 && slices.ContainsFunc(k.workers, k.crowded) {
		s.routine = true
		k.askLoads(LoadQuery{OlderThan: staleAfter}, func([]sched.Record) { s.routine = false })
	}
}

func (k *Keeper) crowded(w *Worker) bool {
	known, _ := k.scheduler.client.Known(w.Name)
	return known.Busy > known.Cores
}

// seekRoom makes sure that the job has a worker on some host that could hold a
// waiting task. That host then hears what is wanted, and is heard when it has room.
func (k *Keeper) seekRoom(r *record, now time.Duration) {
	able := k.places(r)
	switch {
	case len(able) == 0 && now >= k.scheduler.rollDue:
		k.callRoll()
	case len(able) > 0 && !slices.ContainsFunc(able, func(p sched.Place) bool { return k.workerNamed(p.Host) != nil }):
		k.connect(able[0].Host, func(_ *Worker, err error) {
			if err != nil {
				k.shun(able[0].Host)
			}
		})
	}
}
