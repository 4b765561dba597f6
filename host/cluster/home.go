package cluster

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/godwit-vm/godwit/host/internal/directory"
	"github.com/godwit-vm/godwit/host/internal/keeper"
	"github.com/godwit-vm/godwit/host/internal/protocol"
	"github.com/godwit-vm/godwit/wire"
	"github.com/godwit-vm/godwit/wire/link"
)

// A home joins a job's keeper to the cluster. It takes requests from this
// machine only, and reaches hosts by dialling out.
type home struct {
	cluster *Cluster
	entry   directory.Entry
	dialer  *dialer
	keeper  *keeper.Keeper

	opening sync.Once
	err     error

	// mu is held while the entry is written, so that an exit leaves none behind.
	// An exit waits for nothing else of the opening.
	mu       sync.Mutex
	listener *listener
	closed   bool
}

// open makes the job findable. Only the first call does anything.
func (h *home) open() error {
	h.opening.Do(func() { h.err = h.listen() })
	return h.err
}

func (h *home) listen() error {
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

func (h *home) close() {
	h.dialer.close()
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.closed = true; h.listener != nil {
		h.listener.close(time.Second)
	}
}

func (h *home) handle(_ *link.Conn, c *channel, request protocol.Message) {
	answer := protocol.Message{Kind: protocol.Done}
	var err error
	switch request.Kind {
	case protocol.List:
		answer.Tasks = make([]TaskStatus, 1)
		answer.Tasks[0], err = h.keeper.Status()
	case protocol.Move:
		answer.Move = new(wire.Move)
		*answer.Move, err = h.keeper.Move(request.Host, request.DryRun)
	default:
		err = fmt.Errorf("a job's home does not know the request %q", request.Kind)
	}
	if errors.Is(err, keeper.ErrOver) {
		answer = protocol.Message{Kind: protocol.Over}
	} else if err != nil {
		answer = refusal(err)
	}
	c.Send(answer)
}

// Peers implements keeper.Network.
func (h *home) Peers() []string { return names(h.cluster.hostsFor(h.entry.ID)) }

// Roomiest implements keeper.Network.
func (h *home) Roomiest(ctx context.Context, current string, mayStay bool) string {
	return roomiest(h.dialer.describe(ctx, h.cluster.hostsFor(h.entry.ID)), current, mayStay)
}

// roomiest prefers idle cores, then staying put, a low load, and free memory.
func roomiest(hosts []HostStatus, current string, mayStay bool) string {
	hosts = slices.DeleteFunc(hosts, func(h HostStatus) bool { return h.State != hostReady || h.Name == current && !mayStay })
	if len(hosts) == 0 {
		return ""
	}
	room := func(h HostStatus) float64 {
		if h.Name == current {
			return float64(h.Cores-h.Tasks) + 1.5 // Its own core, and a half to win a tie.
		}
		return float64(h.Cores - h.Tasks)
	}
	return slices.MaxFunc(hosts, func(a, b HostStatus) int {
		return cmp.Or(cmp.Compare(room(a), room(b)), cmp.Compare(b.Load, a.Load), cmp.Compare(a.MemoryFree, b.MemoryFree))
	}).Name
}

// Visit implements keeper.Network.
func (h *home) Visit(ctx context.Context, host string, terms protocol.Terms, program *wire.Program) (protocol.Conn, int, error) {
	// The host watches this process's entry, so there must be one by now.
	if err := h.open(); err != nil {
		return nil, 0, err
	}
	hosts := h.cluster.hostsFor(h.entry.ID)
	i := slices.IndexFunc(hosts, func(e directory.Entry) bool { return e.Name == host })
	switch {
	case len(hosts) == 0:
		return nil, 0, errors.New("no host of that name is running\nhint: there are no hosts; start one with `godwit host --name NAME`")
	case i < 0:
		return nil, 0, fmt.Errorf("no host of that name is running\nhint: the hosts are %s", strings.Join(names(hosts), ", "))
	}
	terms.Keeper = h.entry.ID
	c, answer, err := h.dialer.open(ctx, hosts[i], protocol.Message{Kind: protocol.Visit, Terms: &terms}, answerTime)
	if err != nil {
		return nil, 0, err
	}
	if answer.Kind != protocol.Lacking {
		return c, 0, nil
	}
	file := program.Bytes()
	if _, err := c.ask(protocol.Message{Kind: protocol.Program, Body: file}, 0); err != nil {
		c.Close()
		return nil, 0, err
	}
	return c, len(file), nil
}
