package cluster

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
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
	// longHead is the size from which a message, such as a list of very many tasks,
	// travels as the body of a frame with no head. A head's size is limited.
	longHead = 256 << 10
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
			frame := link.Frame{Head: head, Body: m.Body}
			if len(head) > longHead && len(m.Body) == 0 {
				frame = link.Frame{Body: head}
			}
			// A failure shows in Receive, after what the other side sent before it.
			_ = stream.Send(frame)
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
	if len(frame.Head) == 0 {
		frame = link.Frame{Head: frame.Body}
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
	return c.hear()
}

// hear returns the next answer.
func (c *channel) hear() (protocol.Message, error) {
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

// ask puts one question to a process.
func (d *dialer) ask(ctx context.Context, to directory.Entry, request protocol.Message, patience time.Duration) (protocol.Message, error) {
	c, answer, err := d.open(ctx, to, request, patience)
	if err == nil {
		c.Close()
	}
	return answer, err
}

// open begins a talk with a request, and returns the first answer.
func (d *dialer) open(ctx context.Context, to directory.Entry, request protocol.Message, patience time.Duration) (_ *channel, _ protocol.Message, err error) {
	defer func() {
		if errors.Is(err, link.ErrStranger) {
			err = fmt.Errorf("%w\n%s", err, refusedHint)
		}
	}()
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
