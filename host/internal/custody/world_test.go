//go:build !race

package custody

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/godwit-vm/godwit/host/internal/replica"
)

const (
	jobName = "job"
	jobSize = 12
)

// A folder is a job's saved state: for each step, the number of the run that took it.
// Two runs from one save differ, as those of a job that reads the clock do.
type folder []int

// A flaw breaks the protocol on purpose, in the loop round the machines.
type flaw int

const (
	sound flaw = iota
	// minorityGoesOn has a host take its own vote for a majority.
	minorityGoesOn
	actsUncommitted
	copiesUnwritten
)

// An election is an Elect on its way. One witness is asked at a time.
type election struct {
	*replica.Round
	silent int
}

// A node is a host: its machine, the loop round that, and its disk.
type node struct {
	name, member string
	machine      *Machine // Nil while it is down.
	frozen       bool
	slept        bool

	record Record
	saved  folder

	run       int // Or 0.
	state     folder
	halting   []Verb
	sending   *transfer
	incoming  *transfer
	election  *election
	actedLate int    // The run that has used its commit after being replaced.
	commit    uint64 // That its next step waits for, or 0.
}

// A transfer is a Copy on its way. It takes a step at a time, and may break at any.
type transfer struct {
	order    Order
	from, to *node
	image    folder
	stage    int
	broken   bool
}

type world struct {
	*rand.Rand
	flaw     flaw
	nodes    []*node
	network  []Message
	cut      map[[2]string]bool
	loss     float64
	mishaps  float64 // The chance that a durable write fails, or that the host crashes at it.
	crashAt  int     // The write at which the host crashes for certain.
	writes   int
	runs     int
	started  time.Time
	holdEnd  bool // The job does not take its last step.
	accepted bool
	failure  string

	// oneMachine says that the hosts are one witness, and know of each other's deaths.
	oneMachine bool
	votes      map[string]replica.Witness
	elections  int
	// Each step acts on the world. furthest is the most that any run has taken.
	furthest int
	// forced says that a person has had a host take over, after which nothing is promised but one end.
	forced   bool
	reported folder
	ends     map[*Ending]folder
}

func newWorld(seed uint64, hosts int, flaw flaw) *world {
	w := &world{Rand: rand.New(rand.NewPCG(seed, 1)), flaw: flaw, cut: map[[2]string]bool{}, started: time.Unix(1, 0), ends: map[*Ending]folder{}}
	w.oneMachine, w.votes = w.chance(0.3), map[string]replica.Witness{}
	for _, i := range w.Perm(hosts) {
		n := &node{name: string(rune('a' + i)), member: "all"}
		if !w.oneMachine {
			n.member = n.name
		}
		w.nodes = append(w.nodes, n)
	}
	for _, n := range w.nodes {
		w.boot(n)
	}
	return w
}

func (w *world) fail(format string, args ...any) {
	if w.failure == "" {
		w.failure = fmt.Sprintf(format, args...)
	}
}

func (w *world) chance(p float64) bool { return w.Float64() < p }

func (w *world) node(name string) *node {
	return w.nodes[slices.IndexFunc(w.nodes, func(n *node) bool { return n.name == name })]
}

func (n *node) awake() bool { return n.machine != nil && !n.frozen }

func (w *world) boot(n *node) {
	var records []Record
	if n.record.Role != "" {
		records = append(records, n.record)
	}
	n.machine = New(Config{n.name, n.member, w.Uint64() >> 2, func(hosts []string) string { return hosts[w.IntN(len(hosts))] }}, records)
	w.look(n)
}

// look shows a host the others. It learns of deaths only if they are on its machine.
func (w *world) look(n *node) {
	var others, dead []string
	for _, other := range w.nodes {
		if other.machine == nil && w.oneMachine {
			dead = append(dead, other.name)
		} else if other != n {
			others = append(others, other.name)
		}
	}
	n.machine.See(others, dead)
}

func (w *world) crash(n *node) {
	for _, t := range []*transfer{n.sending, n.incoming} {
		if t != nil {
			t.broken = true
		}
	}
	*n = node{name: n.name, member: n.member, record: n.record, saved: n.saved}
}

// write makes a durable change, unless the disk is full or the host crashes before
// it. The host may also crash just after it.
func (w *world) write(n *node, change func()) (ok bool) {
	w.writes++
	mishap := w.writes == w.crashAt || w.chance(w.mishaps)
	if ok = !mishap || w.chance(0.4); ok {
		change()
	}
	if mishap && (ok || w.writes == w.crashAt || w.chance(0.5)) {
		w.crash(n)
		return false
	}
	return ok
}

// do is the loop: an event, then what to store, then what to send. It reports whether all was stored.
func (w *world) do(n *node, event func(*Machine)) (stored bool) {
	m := n.machine
	if m == nil {
		return false
	}
	if n.slept {
		n.slept = false
		m.Woke()
	}
	event(m)
	stored = true
	for _, r := range m.Changes() {
		ok := w.write(n, func() { w.store(n, r) })
		if stored = stored && ok; n.machine == nil {
			return false
		}
		m.Stored(r.Name, ok)
	}
	out := m.Output()
	w.network = append(w.network, out.Messages...)
	for _, order := range out.Orders {
		w.obey(n, order)
	}
	return stored
}

func (w *world) store(n *node, r Record) {
	n.record = r
	if r.Role == "" {
		n.saved = nil
	}
	if w.accepted = w.accepted || r.Role == Leader; w.accepted && !slices.ContainsFunc(w.nodes, func(n *node) bool { return n.record.Counts() }) {
		w.fail("the job is lost")
	}
	if r.Final {
		if end := w.ends[r.Ending]; !slices.Equal(end, n.saved) {
			w.fail("%s reports the end of %v with the folder %v", n.name, end, n.saved)
		} else if !w.forced && w.reported != nil && !slices.Equal(w.reported, end) {
			w.fail("two ends were reported: %v and %v", w.reported, end)
		}
		w.reported = n.saved
	}
}

func (w *world) obey(n *node, order Order) {
	switch order.Verb {
	case Start:
		if n.run != 0 || n.saved == nil {
			w.fail("%s started the job twice, or without its folder", n.name)
		}
		if n.incoming != nil {
			n.incoming.broken = true
		}
		w.runs++
		n.run, n.state = w.runs, slices.Clone(n.saved)
		n.commit = 0
	case Elect:
		w.elections++
		n.election = &election{Round: replica.NewRound(order.Record.View, fmt.Sprint(w.elections), order.Proposal)}
	case Pause, Abandon:
		n.halting = append(n.halting, order.Verb)
	case Copy:
		n.sending = &transfer{order: order, from: n, to: w.node(order.Record.Follower)}
	case Recall:
		n.sending.broken = true
	}
}

// work has a job that is running take a step, save, or halt.
func (w *world) work(n *node) {
	if n.slept {
		w.do(n, func(*Machine) {})
	}
	if n.run == 0 {
		return
	}
	save := func() bool { return w.write(n, func() { n.saved = slices.Clone(n.state) }) }
	halt := func(ending *Ending) {
		n.run, n.halting = 0, nil
		w.do(n, func(m *Machine) { m.Halted(jobName, ending) })
	}
	switch {
	case slices.Contains(n.halting, Abandon):
		halt(nil)
	case len(n.state) == jobSize:
		if ending := new(Ending); save() {
			w.ends[ending] = n.saved
			halt(ending)
		}
	case len(n.halting) > 0:
		save()
		halt(nil)
	case w.chance(0.5):
		if save() {
			w.do(n, func(m *Machine) { m.Saved(jobName) })
		}
	case w.holdEnd && len(n.state) == jobSize-1:
	case n.commit == 0:
		if save() {
			w.do(n, func(m *Machine) { n.commit = m.Commit(jobName) })
		}
	case n.machine.Status(jobName).Committed >= n.commit || w.flaw == actsUncommitted:
		n.state, n.commit = append(n.state, n.run), 0
		w.act(n)
	}
}

// act checks that a step is new, or else the last that any run took. A run whose
// commit came just before it was replaced may take one more, but it is not heard of again.
func (w *world) act(n *node) {
	replaced := false
	for _, witness := range w.votes {
		replaced = replaced || !witness.View.Admits(n.name, n.record.View) || witness.View.Leader != n.name && witness.View.Term > n.record.View.Term
	}
	if replaced && n.actedLate != n.run {
		n.actedLate = n.run
	} else if len(n.state) < w.furthest && !w.forced {
		w.fail("%s took step %d again, after step %d", n.name, len(n.state), w.furthest)
	}
	w.furthest = max(w.furthest, len(n.state))
}

// canvass takes a host's election a step further.
func (w *world) canvass(n *node) {
	e := n.election
	if e == nil {
		return
	}
	witnesses := e.View().Witnesses
	member := witnesses[w.IntN(len(witnesses))]
	reached := member == n.member || w.node(member).awake() && w.linked(n.name, member) && w.linked(member, n.name) && !w.chance(w.loss)
	step := replica.Wait
	if e.silent++; reached || w.flaw == minorityGoesOn {
		key := member
		if !reached {
			key += " as " + n.name + " has it"
		}
		witness := w.votes[key]
		witness.Step(e.Request())
		w.votes[key] = witness
		if !w.chance(w.loss) {
			step = e.Hear(member, witness)
		}
	}
	if step != replica.Wait {
		e.silent = 0
	}
	if step == replica.Done || e.silent > 20 {
		n.election = nil
		w.do(n, func(m *Machine) { m.Elected(jobName, e.View(), step == replica.Done) })
	}
}

func (w *world) linked(a, b string) bool { return !w.cut[[2]string{a, b}] }

// carry takes a host's transfer a step further.
func (w *world) carry(n *node) {
	t := n.sending
	if t == nil {
		return
	}
	to, offer := t.to, t.order.Record
	ok := !t.broken && to.machine != nil && w.linked(n.name, to.name) && w.linked(to.name, n.name) && !w.chance(w.loss/4)
	if ok && (to.frozen || t.stage == 1 && to.run != 0) {
		return // It waits for the other host, or for the folder.
	}
	switch t.stage++; {
	case !ok:
	case t.stage == 1:
		var err error
		if ok = w.do(to, func(m *Machine) { err = m.Admit(offer) }) && err == nil; ok {
			if to.incoming != nil {
				to.incoming.broken = true
			}
			to.incoming, t.image = t, n.saved
		}
	case t.stage == 2:
		ok = w.flaw == copiesUnwritten && to.saved != nil || w.write(to, func() { to.saved = t.image })
	case t.stage == 3:
		var counts bool
		ok = w.do(to, func(m *Machine) { counts = m.Received(offer) }) && counts
	}
	if !ok || t.stage == 4 {
		n.sending = nil
		w.do(n, func(m *Machine) { m.Copied(jobName, ok) })
	}
}

// deliver passes on some of the messages, in any order. The rest are late.
func (w *world) deliver() {
	pending := w.network
	w.network = nil
	w.Shuffle(len(pending), func(i, j int) { pending[i], pending[j] = pending[j], pending[i] })
	for _, message := range pending {
		to := w.node(message.To)
		if w.chance(w.loss) || to.frozen && w.chance(0.9) {
			w.network = append(w.network, message)
			if to.frozen || w.chance(0.5) {
				continue
			}
		}
		if to.awake() && w.linked(message.From, message.To) && !w.chance(w.loss) {
			w.do(to, func(m *Machine) { m.Step(message) })
		}
	}
}

// round is the time of one tick.
func (w *world) round() {
	for _, n := range w.nodes {
		if n.awake() {
			w.do(n, func(m *Machine) { w.look(n); m.Tick() })
		}
	}
	for range 3 {
		w.deliver()
		for _, n := range w.nodes {
			if n.awake() && w.chance(0.3) {
				w.work(n)
			}
			if n.awake() && w.chance(0.7) {
				w.carry(n)
			}
			for range 3 {
				if n.awake() {
					w.canvass(n)
				}
			}
		}
	}
}

// detach is the client. Unless it commits, it goes away half-way.
func (w *world) detach(n *node, commit bool) {
	r := Record{Name: jobName, Started: w.started}
	var err error
	if w.do(n, func(m *Machine) { err = m.Admit(r) }) && err == nil && w.write(n, func() { n.saved = folder{0} }) && commit {
		w.do(n, func(m *Machine) { m.Begin(r) })
	}
}

// mend ends all faults, but leaves hosts that are down as they are.
func (w *world) mend() {
	w.loss, w.mishaps, w.crashAt, w.holdEnd = 0, 0, 0, false
	clear(w.cut)
	for _, n := range w.nodes {
		n.frozen = false
		w.do(n, func(m *Machine) { m.Drain(false, false) })
	}
}

func (w *world) having(role Role) []*node {
	return slices.DeleteFunc(slices.Clone(w.nodes), func(n *node) bool { return n.machine == nil || n.record.Role != role })
}

// settle runs until the hosts that are up agree on one end, which two of them have,
// and hold nothing else.
func (w *world) settle() {
	up := len(slices.DeleteFunc(slices.Clone(w.nodes), func(n *node) bool { return n.machine == nil }))
	for range 3000 {
		w.round()
		leaders, followers := w.having(Leader), w.having(Follower)
		if w.failure != "" || len(w.having("")) == up && !w.accepted {
			return
		}
		if len(leaders) != 1 || len(followers) != min(1, up-1) || len(w.having(Held)) > 0 || !leaders[0].record.Final {
			continue
		}
		if leader := leaders[0]; up == 1 || followers[0].record.View.CompareLeadership(leader.record.View) == 0 && followers[0].record.Ending == leader.record.Ending {
			return
		}
	}
	var records []Record
	for _, n := range w.nodes {
		records = append(records, n.record)
	}
	w.fail("the hosts did not settle: %+v", records)
}
