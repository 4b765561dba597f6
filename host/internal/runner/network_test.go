//go:build !race

package runner_test

import (
	"context"
	"errors"
	"io"
	"slices"
	"sync"
	"time"

	"github.com/godwit-vm/godwit/host/internal/engine"
	"github.com/godwit-vm/godwit/host/internal/keeper"
	"github.com/godwit-vm/godwit/host/internal/replica"
	"github.com/godwit-vm/godwit/host/internal/runner"
	"github.com/godwit-vm/godwit/host/internal/sched"
	"github.com/godwit-vm/godwit/host/internal/traffic"
	"github.com/godwit-vm/godwit/internal/waiting"
	"github.com/godwit-vm/godwit/wire"
)

// This file is the simulation's network. It stands in for packages remote and rpc, and keeps their times.

const (
	answerTime = 4 * time.Second
	// silenceTime is how long a dialer waits before it takes a connection for broken. A listener waits for ever.
	silenceTime = 8 * time.Second
	// byteTime makes the laptop's link as slow for these small states as a real one is for large ones.
	byteTime    = 40 * time.Microsecond
	resendEvery = 200 * time.Millisecond
)

var errSilent = errors.Join(errors.New("it does not answer"), runner.ErrUnreachable)

// links are one keeper's: a runner.Links.
type links struct {
	*process
	home string
}

// travel takes something from one process to another, as soon as there is a way within patience.
func (w *world) travel(ctx context.Context, from, to *process, patience time.Duration) bool {
	for deadline := time.Now().Add(patience); waiting.Pause(ctx, w.delay(from.machine, to.machine)); {
		if w.linked(from, to) {
			return true
		}
		if time.Now().After(deadline) || !waiting.Pause(ctx, resendEvery) {
			break
		}
	}
	return false
}

// call has a host serve a request. Either the request or its answer may be lost.
func (l links) call(ctx context.Context, host string, serve func(*process) error) error {
	to := l.hostOf(host)
	if !l.travel(ctx, l.process, to, answerTime) {
		return errSilent
	}
	err := serve(to)
	if !l.travel(ctx, to, l.process, answerTime) {
		return errSilent
	}
	return err
}

func (l links) Peers() []string            { return slices.Clone(l.hosts) }
func (links) Host() *sched.Agent           { return nil }
func (l links) Enlist(*sched.Agent) string { return l.home }
func (links) Company() bool                { return false }
func (links) Spreads() bool                { return false }

func (links) AskLoads(context.Context, keeper.LoadQuery) ([]sched.Record, bool) { return nil, false }

func (l links) Roomiest(ctx context.Context, filter sched.Filter) string {
	answered := waiting.Gather(l.hosts, func(host string) []string {
		if host == filter.Current || l.call(ctx, host, func(*process) error { return nil }) != nil {
			return nil
		}
		return []string{host}
	})
	return append(answered, "")[0]
}

func (l links) Witnesses(hosts ...string) []string {
	return replica.ChooseWitnesses(slices.Concat(hosts, l.hosts, []string{l.machine.name}))
}

func (l links) Force(_ context.Context, view replica.View) replica.View {
	return view.Forced(l.machine.name)
}

func (l links) Elect(ctx context.Context, view replica.View, proposal replica.Proposal) (replica.View, bool, error) {
	if l.flaws.noVotes && proposal == nil {
		return view, false, nil
	} else if l.flaws.noVotes {
		next, wanted := proposal(view)
		return next, wanted, nil
	}
	return replica.Canvass(l.canvass).Elect(ctx, view, proposal)
}

func (l links) canvass(ctx context.Context, witnesses []string, request replica.Request) <-chan replica.Vote {
	votes := make(chan replica.Vote, len(witnesses))
	go func() {
		defer close(votes)
		waiting.Gather(witnesses, func(witness string) []struct{} {
			vote := replica.Vote{From: witness}
			step := func(p *process) error {
				vote.Answer = p.vote(request)
				return nil
			}
			own := witness == l.machine.name && l.life.Err() == nil && step(l.process) == nil
			if own || slices.Contains(l.hosts, witness) && l.call(ctx, witness, step) == nil {
				votes <- vote
			}
			return nil
		})
	}()
	return votes
}

func (l links) Claim(ctx context.Context, terms traffic.Terms, claim traffic.Claim) (standing traffic.Standing, err error) {
	terms.Keeper = l.home
	err = l.call(ctx, claim.Host, func(to *process) (err error) {
		standing, err = to.host.Claim(terms, claim)
		return err
	})
	return standing, err
}

func (l links) Dismiss(ctx context.Context, host, session string) {
	dismiss := func(to *process) error {
		to.host.Dismiss(session)
		return nil
	}
	for l.call(ctx, host, dismiss) != nil && ctx.Err() == nil {
	}
}

// askHosts returns at the first success, as remote.AskHosts does.
func (l links) askHosts(ctx context.Context, serve func(*process) error) error {
	results := make(chan error, len(l.hosts))
	for _, host := range l.hosts {
		go func() { results <- l.call(ctx, host, serve) }()
	}
	for range l.hosts {
		if <-results == nil {
			return nil
		}
	}
	return runner.ErrNotDeserted
}

func (l links) AskDeputies(ctx context.Context, job string, take func(runner.Transfer) error) error {
	home, taken := l.home, make(chan struct{}, 1)
	if job != "" {
		home = ""
	}
	err := l.askHosts(ctx, func(to *process) error {
		return to.host.Yield(home, job, func(transfer runner.Transfer) error {
			transfer, err := runner.UnpackTransfer(transfer.Terms, transfer.Pack(), engine.Load)
			if err != nil || !l.travel(ctx, to, l.process, silenceTime) {
				return errSilent
			}
			if l.flaws.lateStamps {
				transfer.Handover.Position--
			}
			if err := take(transfer); err != nil {
				return err
			}
			taken <- struct{}{}
			if !l.travel(ctx, l.process, to, answerTime) {
				return errSilent
			}
			return nil
		})
	})
	if len(taken) > 0 { // Whether or not the deputy has heard.
		return nil
	}
	return err
}

func (l links) Visit(ctx context.Context, host string, terms traffic.Terms, program *wire.Program) (traffic.Conn, traffic.Admission, error) {
	terms.Keeper = l.home
	var near *conn
	err := l.call(ctx, host, func(to *process) error {
		v, err := to.host.Readmit(terms)
		if !terms.Resume {
			v, err = to.host.Admit(terms, l.program), nil
		}
		if err != nil {
			return err
		}
		var far *conn
		near, far = l.connect(to)
		go func() {
			if v.Serve(terms.Session, far, func() bool { return true }) != nil {
				to.host.HungUp(v, false)
			}
			far.Close()
		}()
		return nil
	})
	return near, traffic.Admission{Acts: true}, err
}

func (l links) Link(ctx context.Context, to traffic.Address) (traffic.Conn, error) {
	var near *conn
	err := l.call(ctx, to.Host, func(host *process) error {
		v, err := host.host.Listener(to.Session)
		if err != nil {
			return err
		}
		var far *conn
		near, far = l.connect(host)
		l.note("%s is linked to %s", l.machine.name, to.Host)
		go func() {
			v.Listen(to.Session, far)
			far.Close()
		}()
		return nil
	})
	return near, err
}

// A conn is one end of a connection.
type conn struct {
	out    *waiting.Queue[parcel]
	in     chan traffic.Frame
	broken chan struct{}
	cause  error
	once   sync.Once
}

type parcel struct {
	traffic.Frame
	sent time.Time
}

func newConn() *conn {
	return &conn{out: waiting.NewQueue[parcel](), in: make(chan traffic.Frame), broken: make(chan struct{})}
}

func (p *process) connect(to *process) (near, far *conn) {
	near, far = newConn(), newConn()
	go p.carry(near, far, p, to)
	go p.carry(far, near, to, p)
	go func() {
		for heard := time.Now(); !waiting.IsClosed(near.broken) && waiting.Pause(p.ctx, time.Second); {
			if p.linked(p, to) {
				heard = time.Now()
			} else if time.Since(heard) >= silenceTime {
				break
			}
		}
		near.fail(errSilent)
		near.out.Close()
	}()
	return near, far
}

// carry delivers what one end sends, and then the news that it has closed.
func (w *world) carry(from, to *conn, source, target *process) {
	defer context.AfterFunc(w.ctx, func() { from.Close(); to.Close() })()
	arrives := func(sent time.Time) bool {
		waiting.Pause(w.ctx, time.Until(sent.Add(w.delay(source.machine, target.machine))))
		for !w.linked(source, target) {
			gone := source.life.Err() != nil || target.life.Err() != nil
			if gone || waiting.IsClosed(to.broken) || !waiting.Pause(w.ctx, resendEvery) {
				return false
			}
		}
		// Nothing more comes of a connection that its dialer has given up.
		return !waiting.IsClosed(from.broken) || from.cause == io.EOF
	}
	for p, ok := from.out.Take(); ok; p, ok = from.out.Take() {
		if source.machine.name == laptop || target.machine.name == laptop {
			waiting.Pause(w.ctx, time.Duration(len(p.Data))*byteTime)
		}
		if !arrives(p.sent) {
			return
		}
		select {
		case to.in <- p.Frame:
		case <-to.broken:
			return
		}
	}
	if arrives(time.Now()) {
		to.fail(io.EOF)
	}
}

func (c *conn) fail(cause error) {
	c.once.Do(func() {
		c.cause = cause
		close(c.broken)
	})
}

func (c *conn) Send(f traffic.Frame) { c.out.Put(parcel{f, time.Now()}) }

func (c *conn) Unsent() int { return 0 }

func (c *conn) Close() {
	c.fail(io.EOF)
	c.out.Close()
}

func (c *conn) Receive() (traffic.Frame, error) {
	select {
	case f := <-c.in:
		return f, nil
	case <-c.broken:
		return traffic.Frame{}, c.cause
	}
}
