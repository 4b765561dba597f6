package runner

import (
	"context"
	"crypto/rand"
	"slices"

	"github.com/godwit-vm/godwit/host/internal/keeper"
	"github.com/godwit-vm/godwit/host/internal/replica"
	"github.com/godwit-vm/godwit/host/internal/sched"
	"github.com/godwit-vm/godwit/host/internal/traffic"
	"github.com/godwit-vm/godwit/wire"
)

// nudgeEvery is the ticks between signs of life.
const nudgeEvery = 4

// firstPatience is the ticks after which a worker that says nothing is given up, though its connection
// lives. It doubles each time, since the cause may be a large state on a slow link.
const firstPatience = 900

// A Network gives a job the hosts other than its own process.
type Network interface {
	// Peers returns the hosts' names.
	Peers() []string
	// Roomiest asks the hosts, and chooses as sched.Roomiest does.
	Roomiest(context.Context, sched.Filter) string
	// Host returns the agent of the host in whose process the job is kept, or nil.
	Host() *sched.Agent
	// Enlist has the network tell an agent what it hears, and returns the ID of the run.
	Enlist(*sched.Agent) (owner string)
	// Company reports whether there are hosts, without asking any.
	Company() bool
	// Spreads reports whether tasks may go to other hosts for the sake of their cores.
	Spreads() bool
	// AskLoads is that of keeper.Outside.
	AskLoads(ctx context.Context, query keeper.LoadQuery) (answers []sched.Record, company bool)
	// Visit has a host prepare a worker, and says what that took.
	Visit(ctx context.Context, host string, terms traffic.Terms, program *wire.Program) (traffic.Conn, traffic.Admission, error)
}

// A remote is a worker on another host.
type remote struct {
	worker *keeper.Worker
	line   traffic.Line
	conn   traffic.Conn // Nil while it is being made again.
	silent int          // Ticks since its last frame.
	muted  bool         // It has been silent for too long, though connected.
	acts   bool         // That of traffic.Admission.
	view   replica.View // The one under which it was taken on.
}

func (far *remote) name() string { return traffic.NameInViews(far.worker.Name, far.worker.Session) }

func (r *run) newTerms() traffic.Terms {
	terms := traffic.Terms{
		Job: r.config.ID, Session: rand.Text(), Mode: r.source.Mode(), View: r.lead.view, Replicated: r.config.Replicate != nil,
		Checkpoints: r.checkpoints(), KeepsFailures: r.keepsFailures(), Every: r.config.Every, Elapsed: r.worker.Elapsed(),
		Life: r.life, Lenient: r.Files().Lenient() || r.config.inherited().Lenient,
	}
	if r.config.Candidate != nil {
		terms.Deputy = r.config.Candidate.ID
	}
	return terms
}

func (r *run) connect(host string, then func(*keeper.Worker, int, error)) {
	program := r.source.Program().File()
	r.later(func() func() {
		var witnesses []string
		if r.config.Successors != nil {
			witnesses = r.config.Successors.Witnesses(host)
		}
		var terms traffic.Terms
		r.do(func() {
			r.beginViews(witnesses)
			r.lead.dialing++
			terms = r.newTerms()
		})
		terms.Program = program.Hash()
		conn, admission, err := r.config.Network.Visit(r.ctx, host, terms, program)
		return func() {
			r.lead.dialing--
			if err != nil {
				then(nil, 0, err)
				return
			}
			then(r.join(host, conn, terms, admission), admission.Sent, nil)
		}
	})
}

func (r *run) join(host string, conn traffic.Conn, terms traffic.Terms, admission traffic.Admission) *keeper.Worker {
	far := &remote{conn: conn, acts: admission.Acts, view: terms.View}
	far.worker = &keeper.Worker{Name: host, Session: terms.Session, Send: far.line.Put}
	r.remotes = append(r.remotes, far)
	if r.lead.view.Term != terms.View.Term {
		r.tellView(far)
	}
	go r.listen(far, conn, terms)
	return far.worker
}

// listen feeds the keeper with what a worker says. A broken connection is made
// again if it can be, since it may only be that this machine was asleep.
func (r *run) listen(far *remote, conn traffic.Conn, terms traffic.Terms) {
	terms.Resume = true
	for {
		frame, cause := conn.Receive()
		if cause == nil {
			r.do(func() {
				far.silent = 0
				if err := r.keeper.Hear(far.worker, &far.line, frame); err != nil {
					r.keeper.Lose(far.worker, err)
				}
			})
			continue
		}
		conn.Close()
		r.do(func() { far.conn = nil })
		conn = r.regain(far, terms, cause)
		if conn == nil {
			return
		}
		r.do(func() {
			far.conn, far.silent = conn, 0
			if !slices.Contains(r.remotes, far) {
				r.remotes = append(r.remotes, far) // To be told that it is over.
			}
			far.line.Rewind()
		})
	}
}

func (r *run) transmit() {
	stocking := 0
	for _, far := range r.remotes {
		if !far.worker.Gone() { // It would refuse the next keeper for a position past the handover's.
			far.line.Stamp(r.keeper.Position())
			stocking += far.line.Stocking()
		}
		far.line.Transmit(&r.mu, &far.conn)
	}
	r.worker.Stocking(stocking) // The blocks of tasks at home go to the mirror.
	// A worker hangs up once it has heard that it is no longer wanted.
	r.remotes = slices.DeleteFunc(r.remotes, func(far *remote) bool { return far.worker.Gone() && far.conn == nil })
	if parted := r.onParted; parted != nil && len(r.remotes) == 0 {
		r.onParted = nil
		parted()
	}
}

func (r *run) tick() {
	backlog := 0
	r.ticks++
	r.noteSleep()
	for _, far := range r.remotes {
		backlog += far.line.Backlog()
		if r.ticks%nudgeEvery == 0 {
			far.line.Nudge()
		}
		far.silent++
		if far.silent > firstPatience<<r.muted && far.conn != nil && !far.muted && !far.worker.Gone() {
			r.muted = min(r.muted+1, 10)
			far.muted = true
			far.conn.Close()
		}
	}
	r.tendWitnesses()
	r.worker.Weather(backlog, false)
}
