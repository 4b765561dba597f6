package cluster

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"
	"time"

	"github.com/godwit-vm/godwit/host/internal/agent"
	"github.com/godwit-vm/godwit/host/internal/directory"
	"github.com/godwit-vm/godwit/wire/link"
)

// headStart is how long the best of several addresses is tried alone.
const headStart = 700 * time.Millisecond

// A dialer keeps one connection to each process that it talks to.
type dialer struct {
	cluster *Cluster
	// port, if not nil, is the host's own, from which it dials too.
	port *link.Endpoint
	// agent is told of the load that is overheard. A host sets it, or else the job that is run.
	agent *agent.Agent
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

// newDialer also keeps news of the cluster coming until the dialer is closed.
func (c *Cluster) newDialer() *dialer {
	d := c.plainDialer()
	d.release = c.scout.retain()
	return d
}

func (c *Cluster) plainDialer() *dialer {
	return &dialer{cluster: c, endpoints: map[string]*link.Endpoint{}, lines: map[string]*line{}}
}

func (d *dialer) connect(ctx context.Context, to directory.Entry) (*link.Conn, error) {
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
	return isClosed(l.settled) && (l.err != nil || isClosed(l.conn.Done()))
}

func isClosed(signal <-chan struct{}) bool {
	select {
	case <-signal:
		return true
	default:
		return false
	}
}

// hold makes a line's connection, and forgets the line when that ends.
func (d *dialer) hold(key string, l *line, to directory.Entry) {
	ctx, cancel := context.WithCancelCause(context.Background())
	go d.cluster.whenGone(to.ID, ctx.Done(), func() { cancel(errStopped) })
	l.conn, l.err = d.reach(ctx, to)
	cancel(nil)
	close(l.settled)
	if l.err == nil {
		d.cluster.whenGone(to.ID, l.conn.Done(), l.conn.Close)
		<-l.conn.Done()
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.lines[key] == l {
		delete(d.lines, key)
	}
}

// race returns the first connection that one of the addresses gives.
func race(ctx context.Context, addresses []string, dial func(context.Context, string) (*link.Conn, error)) (*link.Conn, error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	results := make(chan line)
	firstFailed := make(chan struct{})
	for i, address := range addresses {
		go func() {
			if i > 0 {
				select {
				case <-firstFailed:
				case <-time.After(headStart):
				case <-ctx.Done():
					return
				}
			}
			conn, err := dial(ctx, address)
			if err != nil {
				if err = fmt.Errorf("%w (%s)", err, address); i == 0 {
					close(firstFailed)
				}
			}
			select {
			case results <- line{conn: conn, err: err}:
			case <-ctx.Done():
				if conn != nil {
					conn.Close()
				}
			}
		}()
	}
	var failure error
	for range addresses {
		select {
		case result := <-results:
			if result.err == nil {
				return result.conn, nil
			}
			if failure == nil || errors.Is(failure, link.ErrSilent) && errors.Is(result.err, link.ErrStranger) {
				failure = result.err
			}
		case <-ctx.Done():
			return nil, fmt.Errorf("%w (%s)", context.Cause(ctx), addresses[0])
		}
	}
	return nil, failure
}

func (d *dialer) dial(ctx context.Context, address string) (*link.Conn, error) {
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
		return loopback
	}
	return ":0"
}

func (d *dialer) endpointFor(address string) (*link.Endpoint, error) {
	d.mu.Lock()
	defer d.mu.Unlock()
	local := localSide(address)
	switch {
	case d.closed:
		return nil, link.ErrClosed
	case d.port != nil && localSide(d.port.Address()) == local:
		return d.port, nil
	case d.endpoints[local] != nil:
		return d.endpoints[local], nil
	}
	identity, err := d.cluster.identity()
	if err != nil {
		return nil, err
	}
	endpoint, err := link.NewDialer(local, identity, d.cluster.roster.Policy(identity.Member()))
	if err == nil {
		d.endpoints[local] = endpoint
	}
	return endpoint, err
}

func (d *dialer) close() {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.closed {
		return
	}
	d.closed = true
	for _, l := range d.lines {
		if isClosed(l.settled) && l.err == nil {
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
