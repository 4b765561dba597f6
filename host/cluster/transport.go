package cluster

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strings"
	"sync"
	"time"

	"github.com/godwit-vm/godwit/host/internal/directory"
	"github.com/godwit-vm/godwit/host/internal/machine"
	"github.com/godwit-vm/godwit/host/internal/mailbox"
	"github.com/godwit-vm/godwit/host/internal/protocol"
	"github.com/godwit-vm/godwit/wire/link"
)

const (
	// answerTime is how long a process may take over a simple question.
	answerTime = 4 * time.Second
	// pollEvery is how often to look whether a process on this machine has died,
	// which QUIC would take seconds to notice.
	pollEvery = 200 * time.Millisecond
)

var errStopped = errors.New("it has stopped")

// A channel is a protocol.Conn over a QUIC stream.
type channel struct {
	stream *link.Stream
	outbox *mailbox.Box[protocol.Message]
}

func newChannel(stream *link.Stream) *channel {
	c := &channel{stream, mailbox.New[protocol.Message]()}
	go func() {
		for m, ok := c.outbox.Take(); ok; m, ok = c.outbox.Take() {
			head, _ := json.Marshal(m) // No field of a message can fail to encode.
			// A failure shows in Receive, after what the other side sent before it.
			_ = stream.Send(link.Frame{Head: head, Body: m.Body})
		}
		stream.Finish()
	}()
	return c
}

func (c *channel) Send(m protocol.Message) { c.outbox.Put(m) }

func (c *channel) Close() { c.outbox.Close() }

func (c *channel) Receive() (m protocol.Message, err error) {
	frame, err := c.stream.Receive(machine.Memory())
	if errors.Is(err, link.ErrClosed) {
		return m, io.EOF
	} else if err != nil {
		return m, err
	}
	m.Body = frame.Body
	return m, json.Unmarshal(frame.Head, &m)
}

// ask sends a request and returns its answer. A patience of 0 lasts for as long
// as the connection does.
func (c *channel) ask(request protocol.Message, patience time.Duration) (protocol.Message, error) {
	if patience > 0 {
		c.stream.SetDeadline(time.Now().Add(patience))
		defer c.stream.SetDeadline(time.Time{})
	}
	c.Send(request)
	answer, err := c.Receive()
	switch {
	case errors.Is(err, io.EOF):
		err = errStopped
	case err == nil && answer.Kind == protocol.Refusal:
		err = &HostError{Reason: answer.Problem}
	}
	return answer, err
}

func refusal(err error) protocol.Message {
	return protocol.Message{Kind: protocol.Refusal, Problem: err.Error()}
}

// A dialer keeps one connection to each process that it talks to.
type dialer struct {
	cluster *Cluster

	mu        sync.Mutex
	endpoints map[string]*link.Endpoint
	conns     map[string]*link.Conn
}

func (c *Cluster) newDialer() *dialer {
	return &dialer{cluster: c, endpoints: map[string]*link.Endpoint{}, conns: map[string]*link.Conn{}}
}

// ask puts one question to a process.
func (d *dialer) ask(ctx context.Context, to directory.Entry, request protocol.Message, patience time.Duration) (protocol.Message, error) {
	c, answer, err := d.open(ctx, to, request, patience)
	if err == nil {
		c.Close()
	}
	return answer, err
}

// open begins a talk with a request, and returns the first answer.
func (d *dialer) open(ctx context.Context, to directory.Entry, request protocol.Message, patience time.Duration) (*channel, protocol.Message, error) {
	conn, err := d.connect(ctx, to)
	if err != nil {
		return nil, protocol.Message{}, err
	}
	stream, err := conn.Open(ctx)
	if err != nil {
		return nil, protocol.Message{}, err
	}
	c := newChannel(stream)
	defer context.AfterFunc(ctx, c.Close)()
	request.To = to.ID
	answer, err := c.ask(request, patience)
	if err != nil {
		c.Close()
	}
	return c, answer, err
}

func (d *dialer) connect(ctx context.Context, to directory.Entry) (*link.Conn, error) {
	conn, endpoint, err := d.lookUp(to)
	if conn != nil || err != nil {
		return conn, err
	}
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	go d.cluster.whenGone(to.ID, ctx.Done(), func() { cancel(errStopped) })
	if conn, err = endpoint.Dial(ctx, to.Address); err != nil {
		return nil, fmt.Errorf("%w (%s)", err, to.Address)
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	d.conns[to.ID] = conn
	go d.cluster.whenGone(to.ID, conn.Done(), conn.Close)
	return conn, nil
}

// lookUp returns a live connection to a process, or else an endpoint to make one from.
func (d *dialer) lookUp(to directory.Entry) (*link.Conn, *link.Endpoint, error) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if conn := d.conns[to.ID]; conn != nil {
		select {
		case <-conn.Done():
		default:
			return conn, nil, nil
		}
	}
	// Work within one machine opens no port to the network.
	local := ":0"
	if strings.HasPrefix(to.Address, "127.") {
		local = loopback
	}
	if d.endpoints[local] == nil {
		identity, err := d.cluster.identity()
		if err != nil {
			return nil, nil, err
		}
		endpoint, err := link.NewDialer(local, identity, trusts(identity))
		if err != nil {
			return nil, nil, err
		}
		d.endpoints[local] = endpoint
	}
	return nil, d.endpoints[local], nil
}

func (d *dialer) close() {
	d.mu.Lock()
	defer d.mu.Unlock()
	for _, conn := range d.conns {
		conn.Close()
	}
	for _, endpoint := range d.endpoints {
		_ = endpoint.Close() // Nothing is left to deliver.
	}
}

// whenGone calls act if a process on this machine dies before until is closed.
func (c *Cluster) whenGone(id string, until <-chan struct{}, act func()) {
	ticker := time.NewTicker(pollEvery)
	defer ticker.Stop()
	entry, ok := c.directory.Find(id)
	for ok {
		select {
		case <-until:
			return
		case <-ticker.C:
		}
		if c.directory.Gone(entry) {
			act()
			return
		}
	}
}
