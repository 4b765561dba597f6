// Package remote joins a job's home to the cluster. A [Home] is its way to hosts,
// and [ServeJob] answers what commands ask of it.
package remote

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/godwit-vm/godwit/host/internal/custody"
	"github.com/godwit-vm/godwit/host/internal/keeper"
	"github.com/godwit-vm/godwit/host/internal/membership"
	"github.com/godwit-vm/godwit/host/internal/rpc"
	"github.com/godwit-vm/godwit/host/internal/runner"
	"github.com/godwit-vm/godwit/host/internal/sched"
	"github.com/godwit-vm/godwit/host/internal/store"
	"github.com/godwit-vm/godwit/host/internal/traffic"
	"github.com/godwit-vm/godwit/wire"
)

// A Home joins a job's home to the cluster, whether that is a run, a sweep or a host. It
// takes requests from this machine only, and reaches hosts by dialling out.
type Home struct {
	cluster *rpc.Cluster
	Entry   membership.Entry
	dialer  *rpc.Dialer
	// Handle answers every request but Follow. It must be set before Open.
	Handle rpc.Handler
	// surveyed has the hosts of the last Survey by name, which spares each of a sweep's points a search of the folder.
	surveyed atomic.Pointer[map[string]membership.Entry]

	// self is the host that is the job's home, if it is detached.
	self string
	// What others can follow of a job that is not.
	Transcript *store.Transcript
	ending     atomic.Pointer[custody.Ending]

	opening sync.Once
	err     error

	// mu is held while the entry is written, so that an exit leaves none behind.
	// An exit waits for nothing else of the opening.
	mu       sync.Mutex
	listener *rpc.Listener
	closed   bool
}

// New is for a job whose home is this process. With no name, its id is the stem with a short suffix.
func New(c *rpc.Cluster, name, stem string) *Home {
	id := membership.NewID()
	return &Home{cluster: c, dialer: c.NewDialer(), Transcript: store.NewTranscript(), Entry: membership.Entry{
		ID: id, Kind: membership.Job, Name: cmp.Or(name, rpc.JobID(stem, id)), Started: time.Now(),
	}}
}

// InHost is for a job that a host keeps under that id. Self is the host's name, or "" for a deputy.
func InHost(d *rpc.Dialer, id, self string) *Home {
	h := &Home{cluster: d.Cluster, dialer: d, Entry: membership.Entry{ID: id}, self: self}
	h.opening.Do(func() {}) // The host is findable already.
	return h
}

// End tells those who follow the job how its run went.
func (h *Home) End(ending *custody.Ending) {
	h.ending.Store(ending)
	h.Transcript.End()
}

// Dialer returns the one by which hosts are reached.
func (h *Home) Dialer() *rpc.Dialer { return h.dialer }

// Open makes the job findable. Only the first call does anything.
func (h *Home) Open() error {
	h.opening.Do(func() { h.err = h.listen() })
	return h.err
}

func (h *Home) listen() error {
	endpoint, err := h.cluster.OpenPort(rpc.Loopback)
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
func (h *Home) Close() {
	h.dialer.Close()
	h.mu.Lock()
	defer h.mu.Unlock()
	h.closed = true
	if h.listener != nil {
		h.listener.Close(time.Second)
	}
}

func (h *Home) handle(call *rpc.Call) error {
	if rpc.Is[rpc.Follow](call) {
		return rpc.Routes{rpc.Handle(h.follow)}.Serve(call)
	}
	return h.Handle(call)
}

func (h *Home) follow(call *rpc.Call, request rpc.Follow) (rpc.Followed, error) {
	err := SendOutput(call, request, h.Transcript)
	return rpc.Followed{Ending: h.ending.Load()}, err
}

// Peers implements runner.Network.
func (h *Home) Peers() []string { return h.cluster.Peers(h.Entry.ID, cmp.Or(h.self, rpc.Home)) }

// Roomiest implements runner.Network.
func (h *Home) Roomiest(ctx context.Context, filter sched.Filter) string {
	return h.dialer.Roomiest(ctx, h.Entry.ID, filter)
}

// Survey asks how the job's hosts are. Whoever calls it must go on doing so, since FindHost trusts its list.
func (h *Home) Survey(ctx context.Context) []rpc.HostStatus {
	entries, byName := h.cluster.HostsFor(h.Entry.ID), map[string]membership.Entry{}
	for _, e := range entries {
		byName[e.Name] = e
	}
	h.surveyed.Store(&byName)
	return h.dialer.Describe(ctx, entries)
}

// outOfReach marks an error as runner.ErrUnreachable, and keeps its words.
type outOfReach struct{ error }

func (e outOfReach) Unwrap() []error { return []error{e.error, runner.ErrUnreachable} }

// markUnreachable tells a host that was not reached from one that has answered, or is known to have stopped.
func markUnreachable(err error) error {
	if err == nil || rpc.IsRefusal(err) || errors.Is(err, rpc.ErrStopped) {
		return err
	}
	return outOfReach{err}
}

// FindHost also makes the job findable: the host watches this process's entry.
func (h *Home) FindHost(name string) (membership.Entry, error) {
	if err := h.Open(); err != nil {
		return membership.Entry{}, err
	}
	if surveyed := h.surveyed.Load(); surveyed != nil {
		if entry, ok := (*surveyed)[name]; ok {
			return entry, nil
		}
	}
	return h.cluster.FindHost(h.Entry.ID, name)
}

// Visit implements runner.Network. It sends the host the program if it lacks that.
func (h *Home) Visit(ctx context.Context, host string, terms rpc.Terms, program *wire.Program) (_ traffic.Conn, admission traffic.Admission, _ error) {
	entry, err := h.FindHost(host)
	if err != nil {
		return nil, admission, err
	}
	terms.Keeper = h.Entry.ID
	c, err := rpc.Reach(ctx, h.dialer, entry, rpc.Visit{Terms: terms}, rpc.AnswerTime)
	if err != nil {
		return nil, admission, markUnreachable(err)
	}
	answer, err := rpc.Await[rpc.Visited](c, rpc.On(func(rpc.LacksProgram) error {
		if program == nil {
			return errors.New("it no longer has the program")
		}
		file := program.Bytes()
		admission.Sent = len(file)
		c.Send(rpc.Program{Bulk: file})
		return nil
	}))
	if answer.Succeeded {
		err = runner.ErrSucceeded
	}
	if err != nil {
		c.Close()
		return nil, admission, err
	}
	admission.Acts = answer.Acts
	return h.dialer.Tap(c, terms.Keeper), admission, nil
}

// Link implements runner.Links.
func (h *Home) Link(ctx context.Context, to traffic.Address) (traffic.Conn, error) {
	entry, err := h.FindHost(to.Host)
	if err != nil {
		return nil, err
	}
	c, _, err := rpc.AskStream(ctx, h.dialer, entry, rpc.Link{Session: to.Session}, rpc.AnswerTime)
	return rpc.Frames{Channel: c}, err
}

// Host implements runner.Network.
func (h *Home) Host() *sched.Agent { return h.dialer.Agent }

// Enlist implements runner.Network.
func (h *Home) Enlist(own *sched.Agent) (owner string) {
	if h.dialer.Agent == nil {
		own.BelongTo(h.Entry.ID)
		h.dialer.Agent = own
	}
	return h.Entry.ID
}

// Company implements runner.Network.
func (h *Home) Company() bool {
	if h.dialer.Port != nil { // It is in a host.
		return true
	}
	here, _ := h.cluster.ListHere(membership.Host) // With no folder to read there are no hosts.
	return slices.ContainsFunc(here, func(e membership.Entry) bool { return e.Owner == "" || e.Owner == h.Entry.ID }) ||
		len(h.cluster.Known()) > 0
}

// AskLoads implements runner.Network.
func (h *Home) AskLoads(ctx context.Context, query keeper.LoadQuery) (answers []sched.Record, company bool) {
	return h.dialer.AskLoads(ctx, h.Entry.ID, h.self, query)
}

// Spreads implements runner.Network.
func (*Home) Spreads() bool { return true }
