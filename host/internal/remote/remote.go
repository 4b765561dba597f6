// Package remote joins a job's home to the cluster. A [Home] is its way to hosts,
// and [ServeJob] and [OutputRoute] answer what commands ask of it.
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
	"github.com/godwit-vm/godwit/host/internal/engine"
	"github.com/godwit-vm/godwit/host/internal/keeper"
	"github.com/godwit-vm/godwit/host/internal/membership"
	"github.com/godwit-vm/godwit/host/internal/rpc"
	"github.com/godwit-vm/godwit/host/internal/runner"
	"github.com/godwit-vm/godwit/host/internal/sched"
	"github.com/godwit-vm/godwit/host/internal/store"
	"github.com/godwit-vm/godwit/host/internal/traffic"
	"github.com/godwit-vm/godwit/wire"
)

// A Home joins a job's home to the cluster. It takes requests from this
// machine only, and reaches hosts by dialling out.
type Home struct {
	cluster *rpc.Cluster
	Entry   membership.Entry
	dialer  *rpc.Dialer
	job     *runner.Job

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
func New(c *rpc.Cluster, job *runner.Job, name, stem string) *Home {
	id := membership.NewID()
	return &Home{cluster: c, job: job, dialer: c.NewDialer(), Transcript: store.NewTranscript(), Entry: membership.Entry{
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
func (h *Home) End(result runner.Result, err error) {
	h.ending.Store(EndingOf(result, err))
	h.Transcript.End()
}

// Find answers host.sharing and host.labelled.
func (h *Home) Find(wanted engine.Wanted) string { return h.dialer.FindOffer(h.Entry.ID, wanted) }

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
		return rpc.Routes{OutputRoute(h.Transcript, h.ending.Load)}.Serve(call)
	}
	return ServeJob(h.job, h.Entry.Name, call)
}

// Peers implements runner.Network.
func (h *Home) Peers() []string { return h.cluster.Peers(h.Entry.ID, cmp.Or(h.self, rpc.Home)) }

// Roomiest implements runner.Network.
func (h *Home) Roomiest(ctx context.Context, current string, mayStay bool) string {
	// A host that is to be left may be the very one that does not answer.
	hosts := slices.DeleteFunc(h.cluster.HostsFor(h.Entry.ID), func(e membership.Entry) bool { return e.Name == current && !mayStay })
	return rpc.Roomiest(h.dialer.Describe(ctx, hosts), current, mayStay)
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

// findHost also makes the job findable: the host watches this process's entry.
func (h *Home) findHost(name string) (membership.Entry, error) {
	if err := h.Open(); err != nil {
		return membership.Entry{}, err
	}
	return h.cluster.FindHost(h.Entry.ID, name)
}

// Visit implements runner.Network.
func (h *Home) Visit(ctx context.Context, host string, terms rpc.Terms, program *wire.Program) (traffic.Conn, traffic.Admission, error) {
	entry, err := h.findHost(host)
	if err != nil {
		return nil, traffic.Admission{}, err
	}
	terms.Keeper = h.Entry.ID
	return Visit(ctx, h.dialer, entry, terms, program)
}

// Visit asks a host for a worker, and sends it the program if it lacks that.
func Visit(ctx context.Context, d *rpc.Dialer, entry membership.Entry, terms rpc.Terms, program *wire.Program) (_ traffic.Conn, admission traffic.Admission, _ error) {
	c, err := rpc.Reach(ctx, d, entry, rpc.Visit{Terms: terms}, rpc.AnswerTime)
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
	return d.Tap(c, terms.Keeper), admission, nil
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

// Brief implements runner.Network.
func (h *Home) Brief(ctx context.Context, briefing keeper.Briefing) (answers []sched.Record, company bool) {
	return h.dialer.Brief(ctx, h.Entry.ID, h.self, briefing)
}

// Spreads implements runner.Network.
func (*Home) Spreads() bool { return true }
