package rpc

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"
	"time"

	"github.com/godwit-vm/godwit/host/internal/membership"
	"github.com/godwit-vm/godwit/host/internal/sched"
	"github.com/godwit-vm/godwit/internal/link"
	"github.com/godwit-vm/godwit/internal/waiting"
)

// headStart is how long the best of several addresses is tried alone.
const headStart = 700 * time.Millisecond

// A Dialer keeps one connection to each process that it talks to.
type Dialer struct {
	Cluster *Cluster
	// Port, if not nil, is the host's own, from which it dials too.
	Port *link.Endpoint
	// Agent is told of the load that is overheard. A host sets it, or else the job that is run.
	Agent *sched.Agent
	// release, if not nil, is called on closing.
	release func()

	mu        sync.Mutex
	endpoints map[string]*link.Endpoint
	lines     map[string]*line
	closed    bool
}

// A line is a connection, or the attempt at one that all its users wait for.
type line struct {
	settled chan struct{}
	conn    *link.Conn
	err     error
}

// NewDialer also keeps news of the cluster coming until the dialer is closed.
func (c *Cluster) NewDialer() *Dialer {
	d := c.PlainDialer()
	d.release = c.discovery.retain()
	return d
}

// PlainDialer is NewDialer without the news.
func (c *Cluster) PlainDialer() *Dialer {
	return &Dialer{Cluster: c, endpoints: map[string]*link.Endpoint{}, lines: map[string]*line{}}
}

func (d *Dialer) connect(ctx context.Context, to membership.Entry) (*link.Conn, error) {
	key := lineKey(to)
	d.mu.Lock()
	l := d.lines[key]
	if l == nil || l.broken() {
		l = &line{settled: make(chan struct{})}
		d.lines[key] = l
		go d.hold(key, l, to)
	}
	d.mu.Unlock()
	select {
	case <-l.settled:
		return l.conn, l.err
	case <-ctx.Done():
		return nil, context.Cause(ctx)
	}
}

func (l *line) broken() bool {
	return waiting.IsClosed(l.settled) && (l.err != nil || waiting.IsClosed(l.conn.Done()))
}

// hold makes a line's connection, and forgets the line when that ends.
func (d *Dialer) hold(key string, l *line, to membership.Entry) {
	ctx, cancel := context.WithCancelCause(context.Background())
	go d.Cluster.WhenGone(to.ID, ctx.Done(), func() { cancel(ErrStopped) })
	l.conn, l.err = d.reach(ctx, to)
	cancel(nil)
	close(l.settled)
	if l.err == nil {
		d.Cluster.WhenGone(to.ID, l.conn.Done(), l.conn.Close)
		<-l.conn.Done()
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.lines[key] == l {
		delete(d.lines, key)
	}
}

// dialAny returns the first connection that one of the addresses gives, and that address.
func dialAny(ctx context.Context, addresses []string, dial func(context.Context, string) (*link.Conn, error)) (*link.Conn, string, error) {
	type dialled struct {
		*link.Conn
		address string
	}
	first, failures, ok := waiting.Hedge(ctx, [][]string{addresses[:1], addresses[1:]}, headStart, func(ctx context.Context, address string) (dialled, error) {
		conn, err := dial(ctx, address)
		if err != nil {
			err = fmt.Errorf("%w (%s)", err, address)
		}
		return dialled{conn, address}, err
	}, dialled.Close)
	switch {
	case ok:
		return first.Conn, first.address, nil
	case errors.Is(failures[0], link.ErrSilent):
		return nil, "", cmp.Or(refusalAmong(failures), failures[0])
	}
	return nil, "", failures[0]
}

// refusalAmong returns a failure that says that this member is not trusted, which tells more than any silence.
func refusalAmong(failures []error) error {
	for _, err := range failures {
		if errors.Is(err, link.ErrStranger) {
			return err
		}
	}
	return nil
}

func (d *Dialer) dial(ctx context.Context, address string) (*link.Conn, error) {
	endpoint, err := d.endpointFor(address)
	if err != nil {
		return nil, err
	}
	return endpoint.Dial(ctx, address)
}

// localSide is where to dial an address from. Work within one machine opens no
// port to the network.
func localSide(address string) string {
	if strings.HasPrefix(address, "127.") || strings.HasPrefix(address, "localhost:") {
		return Loopback
	}
	return ":0"
}

func (d *Dialer) endpointFor(address string) (*link.Endpoint, error) {
	d.mu.Lock()
	defer d.mu.Unlock()
	local := localSide(address)
	switch {
	case d.closed:
		return nil, link.ErrClosed
	case d.Port != nil && localSide(d.Port.Address()) == local:
		return d.Port, nil
	case d.endpoints[local] != nil:
		return d.endpoints[local], nil
	}
	identity, err := d.Cluster.Identity()
	if err != nil {
		return nil, err
	}
	endpoint, err := link.NewDialer(local, identity, d.Cluster.Roster.Policy(identity.Member()))
	if err == nil {
		d.endpoints[local] = endpoint
	}
	return endpoint, err
}

// Close ends all its connections.
func (d *Dialer) Close() {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.closed {
		return
	}
	d.closed = true
	for _, l := range d.lines {
		if waiting.IsClosed(l.settled) && l.err == nil {
			l.conn.Close()
		}
	}
	for _, endpoint := range d.endpoints {
		_ = endpoint.Close() // Nothing is left to deliver.
	}
	if d.release != nil {
		d.release()
	}
}
