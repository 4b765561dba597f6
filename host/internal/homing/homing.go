// Package homing joins a job's home to the cluster. A [Base] is its way to hosts,
// and [ServeJob] and [ServeOutput] answer what commands ask of it.
package homing

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/godwit-vm/godwit/host/internal/agent"
	"github.com/godwit-vm/godwit/host/internal/custody"
	"github.com/godwit-vm/godwit/host/internal/directory"
	"github.com/godwit-vm/godwit/host/internal/engine"
	"github.com/godwit-vm/godwit/host/internal/home"
	"github.com/godwit-vm/godwit/host/internal/keeper"
	"github.com/godwit-vm/godwit/host/internal/network"
	"github.com/godwit-vm/godwit/host/internal/placement"
	"github.com/godwit-vm/godwit/host/internal/protocol"
	"github.com/godwit-vm/godwit/host/internal/talk"
	"github.com/godwit-vm/godwit/host/internal/traffic"
	"github.com/godwit-vm/godwit/host/internal/transcript"
	"github.com/godwit-vm/godwit/wire"
	"github.com/godwit-vm/godwit/wire/link"
)

// A Base joins a job's home to the cluster. It takes requests from this
// machine only, and reaches hosts by dialling out.
type Base struct {
	cluster *network.Cluster
	Entry   directory.Entry
	dialer  *network.Dialer
	job     *home.Job

	// self is the host that is the job's home, if it is detached.
	self string
	// What others can follow of a job that is not.
	Transcript *transcript.Transcript
	ending     atomic.Pointer[custody.Ending]

	opening sync.Once
	err     error

	// mu is held while the entry is written, so that an exit leaves none behind.
	// An exit waits for nothing else of the opening.
	mu       sync.Mutex
	listener *network.Listener
	closed   bool
}

// New is for a job whose home is this process. With no name, its id is the stem with a short suffix.
func New(c *network.Cluster, job *home.Job, name, stem string) *Base {
	id := directory.NewID()
	return &Base{cluster: c, job: job, dialer: c.NewDialer(), Transcript: transcript.New(), Entry: directory.Entry{
		ID: id, Kind: directory.Job, Name: cmp.Or(name, network.JobID(stem, id)), Started: time.Now(),
	}}
}

// InHost is for a job that a host keeps under that id. Self is the host's name, or "" for a deputy.
func InHost(d *network.Dialer, id, self string) *Base {
	h := &Base{cluster: d.Cluster, dialer: d, Entry: directory.Entry{ID: id}, self: self}
	h.opening.Do(func() {}) // The host is findable already.
	return h
}

// End tells those who follow the job how its run went.
func (h *Base) End(result home.Result, err error) {
	h.ending.Store(EndingOf(result, err))
	h.Transcript.End()
}

// Find answers host.sharing and host.labelled.
func (h *Base) Find(wanted engine.Wanted) string { return h.dialer.FindOffer(h.Entry.ID, wanted) }

// Open makes the job findable. Only the first call does anything.
func (h *Base) Open() error {
	h.opening.Do(func() { h.err = h.listen() })
	return h.err
}

func (h *Base) listen() error {
	endpoint, err := h.cluster.OpenPort(network.Loopback)
	if err != nil {
		return err
	}
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.closed {
		return errors.Join(keeper.ErrOver, endpoint.Close())
	}
	h.listener, err = h.cluster.Listen(endpoint, h.Entry, h.handle)
	return err
}

// Close makes the job unfindable, and hangs up.
func (h *Base) Close() {
	h.dialer.Close()
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.closed = true; h.listener != nil {
		h.listener.Close(time.Second)
	}
}

func (h *Base) handle(conn *link.Conn, c *talk.Channel, request protocol.Message) {
	if IsAboutOutput(request.Kind) {
		ServeOutput(h.Transcript, h.ending.Load, c, request, conn.Done())
	} else {
		ServeJob(h.job, h.Entry.Name, c, request)
	}
}

// Peers implements home.Network.
func (h *Base) Peers() []string { return h.cluster.Peers(h.Entry.ID, cmp.Or(h.self, protocol.Home)) }

// Roomiest implements home.Network.
func (h *Base) Roomiest(ctx context.Context, current string, mayStay bool) string {
	// A host that is to be left may be the very one that does not answer.
	hosts := slices.DeleteFunc(h.cluster.HostsFor(h.Entry.ID), func(e directory.Entry) bool { return e.Name == current && !mayStay })
	return network.Roomiest(h.dialer.Describe(ctx, hosts), current, mayStay)
}

// outOfReach marks an error as home.ErrUnreachable, and keeps its words.
type outOfReach struct{ error }

func (e outOfReach) Unwrap() []error { return []error{e.error, home.ErrUnreachable} }

// Visit implements home.Network.
func (h *Base) Visit(ctx context.Context, host string, terms protocol.Terms, program *wire.Program) (traffic.Conn, int, error) {
	// The host watches this process's entry, so there must be one by now.
	if err := h.Open(); err != nil {
		return nil, 0, err
	}
	entry, err := h.cluster.FindHost(h.Entry.ID, host)
	if err != nil {
		return nil, 0, err
	}
	terms.Keeper = h.Entry.ID
	return Visit(ctx, h.dialer, entry, terms, program)
}

// Visit asks a host for a site, and sends it the program if it lacks that.
func Visit(ctx context.Context, d *network.Dialer, entry directory.Entry, terms protocol.Terms, program *wire.Program) (_ traffic.Conn, sent int, _ error) {
	c, answer, err := d.Open(ctx, entry, protocol.Message{Kind: protocol.Visit, Terms: &terms}, talk.AnswerTime)
	switch {
	case err != nil && answer.Kind != protocol.Refusal && !errors.Is(err, talk.ErrStopped):
		return nil, 0, outOfReach{err}
	case err != nil:
		return nil, 0, err
	case answer.Kind == protocol.Over:
		c.Close()
		return nil, 0, home.ErrDisowned
	case answer.Kind == protocol.Succeeded:
		c.Close()
		return nil, 0, home.ErrSucceeded
	}
	if answer.Kind != protocol.Lacking || program == nil {
		return d.Tap(c, terms.Keeper), 0, nil
	}
	file := program.Bytes()
	if _, err := c.Ask(protocol.Message{Kind: protocol.Program, Body: file}, 0); err != nil {
		c.Close()
		return nil, 0, err
	}
	return d.Tap(c, terms.Keeper), len(file), nil
}

// Host implements home.Network.
func (h *Base) Host() *agent.Agent { return h.dialer.Agent }

// Enlist implements home.Network.
func (h *Base) Enlist(own *agent.Agent) (owner string) {
	if h.dialer.Agent == nil {
		own.BelongTo(h.Entry.ID)
		h.dialer.Agent = own
	}
	return h.Entry.ID
}

// Company implements home.Network.
func (h *Base) Company() bool {
	if h.dialer.Port != nil { // It is in a host.
		return true
	}
	here, _ := h.cluster.ListHere(directory.Host) // With no folder to read there are no hosts.
	return slices.ContainsFunc(here, func(e directory.Entry) bool { return e.Owner == "" || e.Owner == h.Entry.ID }) ||
		len(h.cluster.Known()) > 0
}

// Brief implements home.Network.
func (h *Base) Brief(ctx context.Context, briefing keeper.Briefing) (answers []placement.Record, company bool) {
	return h.dialer.Brief(ctx, h.Entry.ID, h.self, briefing)
}

// Spreads implements home.Network.
func (*Base) Spreads() bool { return true }
