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

const (
	// headStart is how long the best of several addresses is tried alone.
	headStart = 700 * time.Millisecond
	// A host closes a connection that it has not used for between one and two of idleLook, since each costs keep-alives.
	idleLook = 10 * time.Second
)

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
	pool      map[string]*pooled
	closed    bool
}

// A pooled connection is one that has been made, or the attempt at one that all its users wait for.
type pooled struct {
	settled chan struct{}
	conn    *link.Conn
	err     error
	wanted  bool // Since the last look. It needs the dialer's lock.
}

// NewDialer also keeps news of the cluster coming until the dialer is closed.
func (c *Cluster) NewDialer() *Dialer {
	d := c.PlainDialer()
	d.release = c.discovery.retain()
	return d
}

// PlainDialer is NewDialer without the news.
func (c *Cluster) PlainDialer() *Dialer {
	return &Dialer{Cluster: c, endpoints: map[string]*link.Endpoint{}, pool: map[string]*pooled{}}
}

func (d *Dialer) connect(ctx context.Context, to membership.Entry) (*link.Conn, error) {
	key := poolKey(to)
	d.mu.Lock()
	p := d.pool[key]
	if p == nil || p.broken() {
		p = &pooled{settled: make(chan struct{})}
		d.pool[key] = p
		go d.hold(key, p, to)
	}
	p.wanted = true
	d.mu.Unlock()
	select {
	case <-p.settled:
		return p.conn, p.err
	case <-ctx.Done():
		return nil, context.Cause(ctx)
	}
}

func (p *pooled) broken() bool {
	return waiting.IsClosed(p.settled) && (p.err != nil || waiting.IsClosed(p.conn.Done()))
}

// hold makes a connection, and takes it out of the pool when it ends.
func (d *Dialer) hold(key string, p *pooled, to membership.Entry) {
	ctx, cancel := context.WithCancelCause(context.Background())
	go d.Cluster.WhenGone(to.ID, ctx.Done(), func() { cancel(ErrStopped) })
	p.conn, p.err = d.reach(ctx, to)
	cancel(nil)
	close(p.settled)
	if p.err == nil {
		d.watch(key, p, to)
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.pool[key] == p {
		delete(d.pool, key)
	}
}

// watch returns once a connection has ended.
func (d *Dialer) watch(key string, p *pooled, to membership.Entry) {
	var looks <-chan time.Time
	if !p.conn.Quiet() {
		go d.Cluster.WhenGone(to.ID, p.conn.Done(), p.conn.Close)
		if d.Port != nil {
			looks = time.Tick(idleLook)
		}
	}
	for {
		select {
		case <-p.conn.Done():
			return
		case <-looks:
			if d.removeIfIdle(key, p) {
				p.conn.Close()
			}
		}
	}
}

// removeIfIdle reports whether a connection is unused, and then sees that nobody gets it any more.
func (d *Dialer) removeIfIdle(key string, p *pooled) bool {
	d.mu.Lock()
	defer d.mu.Unlock()
	if p.wanted || !p.conn.Idle() {
		p.wanted = !p.conn.Idle() // So what a stream has sent last has a whole look in which to arrive.
		return false
	}
	if d.pool[key] == p {
		delete(d.pool, key)
	}
	return true
}

// AskQuietly is Ask for a question that a host puts to all the others now and then. It uses the connection
// that gossip does. The request must have the other side call SetQuiet.
func AskQuietly[A Message](ctx context.Context, d *Dialer, to membership.Entry, request Request[A]) (A, error) {
	to.Quiet = to.ID != ""
	answer, err := Ask(ctx, d, to, request, AnswerTime)
	if errors.Is(err, link.ErrSilent) {
		d.dropQuiet(to.ID)
	}
	return answer, err
}

// dropQuiet closes the quiet connection to a host, if there is one.
func (d *Dialer) dropQuiet(id string) {
	d.mu.Lock()
	p := d.pool[quietKey(id)]
	d.mu.Unlock()
	if p != nil && waiting.IsClosed(p.settled) && p.err == nil && p.conn.Quiet() {
		p.conn.Close()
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

func (d *Dialer) dial(ctx context.Context, address string, quiet bool) (*link.Conn, error) {
	endpoint, err := d.endpointFor(address)
	if err != nil {
		return nil, err
	}
	if quiet {
		return endpoint.DialQuiet(ctx, address)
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
	for _, p := range d.pool {
		if waiting.IsClosed(p.settled) && p.err == nil {
			p.conn.Close()
		}
	}
	for _, endpoint := range d.endpoints {
		_ = endpoint.Close() // Nothing is left to deliver.
	}
	if d.release != nil {
		d.release()
	}
}
