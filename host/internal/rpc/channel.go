package rpc

import (
	"encoding/json"
	"errors"
	"io"
	"time"

	"github.com/godwit-vm/godwit/host/internal/keeper"
	"github.com/godwit-vm/godwit/internal/hint"
	"github.com/godwit-vm/godwit/internal/link"
	"github.com/godwit-vm/godwit/internal/machine"
	"github.com/godwit-vm/godwit/internal/waiting"
)

// This file carries messages over a QUIC stream: a
// request and its answers, or the files of a folder.

const (
	// AnswerTime is how long a process may take over a simple question.
	AnswerTime = 4 * time.Second
	// longHead is the size from which a message, such as a list of very many tasks,
	// travels as the body of a frame with no head. A head's size is limited.
	longHead = 256 << 10
)

// ErrStopped says that the other side has hung up, or its process has ended.
var ErrStopped = errors.New("it has stopped")

// A Channel is a Conn over a QUIC stream.
type Channel struct {
	Stream *link.Stream
	outbox *waiting.Queue[Message]
}

// NewChannel takes over a stream.
func NewChannel(stream *link.Stream) *Channel {
	c := &Channel{stream, waiting.NewQueue[Message]()}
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

// Send never waits. A failure shows in Receive.
func (c *Channel) Send(m Message) { c.outbox.Put(m) }

// Close hangs up, once what was sent has been delivered.
func (c *Channel) Close() { c.outbox.Close() }

// Receive gives io.EOF once the other side has hung up.
func (c *Channel) Receive() (m Message, err error) {
	frame, err := c.Stream.Receive(machine.Memory())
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

// Ask sends a request and returns its answer. A patience of 0 lasts for as long
// as the connection does.
func (c *Channel) Ask(request Message, patience time.Duration) (Message, error) {
	if patience > 0 {
		c.Stream.SetDeadline(time.Now().Add(patience))
		defer c.Stream.SetDeadline(time.Time{})
	}
	c.Send(request)
	return c.Hear()
}

// Hear returns the next answer.
func (c *Channel) Hear() (Message, error) {
	answer, err := c.Receive()
	switch {
	case errors.Is(err, io.EOF):
		err = ErrStopped
	case err == nil && answer.Kind == Refusal:
		err = &keeper.HostError{Reason: answer.Problem, Hint: answer.Hint}
	}
	return answer, err
}

// Refuse returns the answer that Hear turns into an error again.
func Refuse(err error) Message {
	return Message{Kind: Refusal, Problem: hint.Of(err).Text, Hint: hint.Of(err).Hint}
}

// Carrying returns a message whose body is the JSON of content.
func Carrying[T any](kind Kind, content T) Message {
	body, _ := json.Marshal(content) // None of the protocol's types can fail to encode.
	return Message{Kind: kind, Body: body}
}
