package rpc

import (
	"context"
	"errors"
	"sync"
	"time"

	"github.com/godwit-vm/godwit/host/internal/membership"
	"github.com/godwit-vm/godwit/internal/hint"
	"github.com/godwit-vm/godwit/internal/link"
	"github.com/godwit-vm/godwit/internal/machine"
)

// Loopback is a free port that only this machine can reach.
const Loopback = "127.0.0.1:0"

// A Listener is a process as others see it: a port, and an entry that leads there.
type Listener struct {
	cluster  *Cluster
	id       string
	endpoint *link.Endpoint
	listing  *membership.Listing

	mu    sync.Mutex
	conns map[*link.Conn]bool
}

// OpenPort opens an endpoint that admits the cluster's members.
func (c *Cluster) OpenPort(address string) (*link.Endpoint, error) {
	identity, err := c.Identity()
	if err != nil {
		return nil, err
	}
	endpoint, err := link.Listen(address, identity, c.Roster.Policy(identity.Member()))
	if err != nil {
		return nil, hint.Errorf("cannot listen on %q: %w", address, err).Suggest("give an address of this machine and a free port, such as 0.0.0.0:7700")
	}
	return endpoint, nil
}

// Listen announces an endpoint and serves it. If that fails, it closes the endpoint.
func (c *Cluster) Listen(endpoint *link.Endpoint, entry membership.Entry, handle Handler) (*Listener, error) {
	entry.Address = endpoint.Address()
	listing, err := c.Directory.Announce(entry)
	if err != nil {
		_ = endpoint.Close() // No one knows of it.
		if errors.Is(err, membership.ErrNameTaken) {
			return nil, hint.Errorf("cannot start a %s named %q: %w", entry.Kind, entry.Name, err).Suggest("choose another name, or stop the one that has it")
		}
		return nil, AboutFolder(err)
	}
	l := &Listener{cluster: c, id: entry.ID, endpoint: endpoint, listing: listing, conns: map[*link.Conn]bool{}}
	go l.accept(handle)
	return l, nil
}

func (l *Listener) accept(handle Handler) {
	for {
		conn, err := l.endpoint.Accept(context.Background())
		if err != nil {
			return
		}
		if conn.Newcomer() {
			go l.cluster.receiveNewcomer(conn)
			continue
		}
		l.mu.Lock()
		l.conns[conn] = true
		l.mu.Unlock()
		go l.serve(conn, handle)
	}
}

func (l *Listener) serve(conn *link.Conn, handle Handler) {
	var checked Handler = func(call *Call) error {
		switch {
		case !conn.Recheck():
			return nil // The member has been revoked, and is told no more than that.
		case call.request.Process != l.id && !Is[Survey](call):
			return errors.New("it has stopped, and another process has its port")
		}
		return handle(call)
	}
	for {
		stream, err := conn.Accept(context.Background())
		if err != nil {
			break
		}
		go checked.serve(conn, stream, machine.Memory())
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	delete(l.conns, conn)
}

// Close gives callers up to linger to read their answers and hang up.
func (l *Listener) Close(linger time.Duration) {
	deadline, cancel := context.WithTimeout(context.Background(), linger)
	defer cancel()
	l.mu.Lock()
	defer l.mu.Unlock()
	for conn := range l.conns {
		select {
		case <-conn.Done():
		case <-deadline.Done():
			conn.Close()
		}
	}
	l.listing.Withdraw()
	_ = l.endpoint.Close() // Nothing is left to deliver.
}
