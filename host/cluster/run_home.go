package cluster

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/godwit-vm/godwit/host/internal/directory"
	"github.com/godwit-vm/godwit/host/internal/home"
	"github.com/godwit-vm/godwit/host/internal/keeper"
	"github.com/godwit-vm/godwit/host/internal/protocol"
	"github.com/godwit-vm/godwit/host/internal/traffic"
	"github.com/godwit-vm/godwit/host/internal/transcript"
	"github.com/godwit-vm/godwit/wire"
	"github.com/godwit-vm/godwit/wire/link"
)

// A base joins a job's home to the cluster. It takes requests from this
// machine only, and reaches hosts by dialling out.
type base struct {
	cluster *Cluster
	entry   directory.Entry
	dialer  *dialer
	job     *home.Job

	// self is the host that is the job's home, if it is detached.
	self string
	// What others can follow of a job that is not.
	transcript *transcript.Transcript
	ending     atomic.Pointer[Ending]

	opening sync.Once
	err     error

	// mu is held while the entry is written, so that an exit leaves none behind.
	// An exit waits for nothing else of the opening.
	mu       sync.Mutex
	listener *listener
	closed   bool
}

// open makes the job findable. Only the first call does anything.
func (h *base) open() error {
	h.opening.Do(func() { h.err = h.listen() })
	return h.err
}

func (h *base) listen() error {
	endpoint, err := h.cluster.openPort(loopback)
	if err != nil {
		return err
	}
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.closed {
		return errors.Join(keeper.ErrOver, endpoint.Close())
	}
	h.listener, err = h.cluster.listen(endpoint, h.entry, h.handle)
	return err
}

func (h *base) close() {
	h.dialer.close()
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.closed = true; h.listener != nil {
		h.listener.close(time.Second)
	}
}

func (h *base) handle(conn *link.Conn, c *channel, request protocol.Message) {
	if isAboutOutput(request.Kind) {
		serveOutput(h.transcript, h.ending.Load, c, request, conn.Done())
	} else {
		serveJob(h.job, h.entry.Name, c, request)
	}
}

// Peers implements home.Network.
func (h *base) Peers() []string { return h.cluster.peers(h.entry.ID, cmp.Or(h.self, protocol.Home)) }

// Roomiest implements home.Network.
func (h *base) Roomiest(ctx context.Context, current string, mayStay bool) string {
	// A host that is to be left may be the very one that does not answer.
	hosts := slices.DeleteFunc(h.cluster.hostsFor(h.entry.ID), func(e directory.Entry) bool { return e.Name == current && !mayStay })
	return roomiest(h.dialer.describe(ctx, hosts), current, mayStay)
}

// roomiest prefers idle cores, then staying put, a low load, and free memory.
func roomiest(hosts []HostStatus, current string, mayStay bool) string {
	hosts = slices.DeleteFunc(hosts, func(h HostStatus) bool { return h.State != hostReady || h.Name == current && !mayStay })
	if len(hosts) == 0 {
		return ""
	}
	room := func(h HostStatus) float64 {
		if h.Name == current {
			return float64(h.Cores-h.Busy) + 0.5 // The half wins a tie.
		}
		return float64(h.Cores - h.Busy)
	}
	return slices.MaxFunc(hosts, func(a, b HostStatus) int {
		return cmp.Or(cmp.Compare(room(a), room(b)), cmp.Compare(b.Load, a.Load), cmp.Compare(a.MemoryFree, b.MemoryFree))
	}).Name
}

// outOfReach marks an error as home.ErrUnreachable, and keeps its words.
type outOfReach struct{ error }

func (e outOfReach) Unwrap() []error { return []error{e.error, home.ErrUnreachable} }

// Visit implements home.Network.
func (h *base) Visit(ctx context.Context, host string, terms protocol.Terms, program *wire.Program) (traffic.Conn, int, error) {
	// The host watches this process's entry, so there must be one by now.
	if err := h.open(); err != nil {
		return nil, 0, err
	}
	entry, err := h.cluster.findHost(h.entry.ID, host)
	if err != nil {
		return nil, 0, err
	}
	terms.Keeper = h.entry.ID
	c, answer, err := h.dialer.open(ctx, entry, protocol.Message{Kind: protocol.Visit, Terms: &terms}, answerTime)
	switch {
	case err != nil && answer.Kind != protocol.Refusal && !errors.Is(err, errStopped):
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
		return h.dialer.tap(c, h.entry.ID), 0, nil
	}
	file := program.Bytes()
	if _, err := c.ask(protocol.Message{Kind: protocol.Program, Body: file}, 0); err != nil {
		c.Close()
		return nil, 0, err
	}
	return h.dialer.tap(c, h.entry.ID), len(file), nil
}
