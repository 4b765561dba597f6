package home

import (
	"context"
	"crypto/rand"
	"errors"
	"io"
	"slices"

	"github.com/godwit-vm/godwit/host/internal/keeper"
	"github.com/godwit-vm/godwit/host/internal/traffic"
	"github.com/godwit-vm/godwit/wire"
)

// nudgeEvery is the ticks between signs of life.
const nudgeEvery = 4

// A Network gives a job the hosts other than its own process.
type Network interface {
	// Peers returns the hosts' names.
	Peers() []string
	// Roomiest returns the host with most room, or "" if there is none. The
	// task's current host is among the candidates only if mayStay is set.
	Roomiest(ctx context.Context, current string, mayStay bool) string
	// Rooms says how busy the hosts are that would take work.
	Rooms(ctx context.Context) []keeper.Room
	// Visit has a host prepare a site, and says how many bytes that took.
	Visit(ctx context.Context, host string, terms traffic.Terms, program *wire.Program) (conn traffic.Conn, sent int, err error)
}

// A remote is a site on another host.
type remote struct {
	site *keeper.Site
	line traffic.Line
	conn traffic.Conn // Nil while it is being made again.
}

func (r *run) connect(host string, then func(*keeper.Site, int, error)) {
	program := r.source.Program().File()
	terms := traffic.Terms{
		Job: r.config.ID, Session: rand.Text(), Mode: r.source.Mode(),
		Checkpoints: r.config.Store != nil, Every: r.config.Every, Elapsed: r.site.Elapsed(),
	}
	r.later(func() func() {
		terms.Program = program.Hash()
		conn, sent, err := r.config.Network.Visit(r.ctx, host, terms, program)
		return func() {
			if err != nil {
				then(nil, 0, err)
				return
			}
			then(r.join(host, conn, terms), sent, nil)
		}
	})
}

func (r *run) join(host string, conn traffic.Conn, terms traffic.Terms) *keeper.Site {
	far := &remote{conn: conn}
	far.site = &keeper.Site{Name: host, Send: far.line.Put}
	r.remotes = append(r.remotes, far)
	go r.listen(far, conn, terms)
	return far.site
}

// An Heir is a home that takes the place of another, for a job that is all on one host.
type Heir struct {
	Host     string
	Terms    traffic.Terms
	Standing traffic.Standing
}

// ErrDisowned is what Network.Visit gives a home whose place an Heir has taken.
var ErrDisowned = &keeper.HostError{Reason: "while this run was out of reach, the job was attached to another terminal, or killed"}

func (r *run) inherit(heir Heir, then func(error)) {
	heir.Terms.Resume = true
	r.later(func() func() {
		conn, _, err := r.config.Network.Visit(r.ctx, heir.Host, heir.Terms, nil)
		return func() {
			if err == nil && !r.ending {
				r.keeper.Inherit(r.join(heir.Host, conn, heir.Terms), heir.Standing)
			}
			then(err)
		}
	})
}

// listen feeds the keeper with what a site says. A broken connection is made
// again if it can be, since it may only be that this machine was asleep.
func (r *run) listen(far *remote, conn traffic.Conn, terms traffic.Terms) {
	terms.Resume = true
	for {
		frame, cause := conn.Receive()
		if cause == nil {
			r.do(func() {
				if err := far.line.Accept(frame, func(m *traffic.Message) { r.keeper.Handle(far.site, m) }); err != nil {
					r.keeper.Lose(far.site, err)
				}
			})
			continue
		}
		conn.Close()
		var gone bool
		if r.do(func() { far.conn, gone = nil, far.site.Gone() }); gone {
			return
		}
		var err error
		if conn, _, err = r.config.Network.Visit(r.ctx, far.site.Name, terms, nil); err != nil {
			if errors.Is(cause, io.EOF) {
				cause = errors.New("it has stopped")
			}
			r.do(func() {
				if errors.Is(err, ErrDisowned) {
					r.end(err)
				}
				r.keeper.Lose(far.site, cause)
			})
			return
		}
		r.do(func() {
			if far.conn = conn; !slices.Contains(r.remotes, far) {
				r.remotes = append(r.remotes, far) // To be told that it is over.
			}
			far.line.Rewind()
		})
	}
}

func (r *run) transmit() {
	for _, far := range r.remotes {
		far.line.Transmit(&r.mu, &far.conn)
	}
	// A site hangs up once it has heard that it is no longer wanted.
	r.remotes = slices.DeleteFunc(r.remotes, func(far *remote) bool { return far.site.Gone() && far.conn == nil })
	if parted := r.onParted; parted != nil && len(r.remotes) == 0 {
		r.onParted = nil
		parted()
	}
}

func (r *run) tick() {
	backlog := 0
	r.ticks++
	for _, far := range r.remotes {
		if backlog += far.line.Backlog(); r.ticks%nudgeEvery == 0 {
			far.line.Nudge()
		}
	}
	r.site.Weather(backlog, false)
}
