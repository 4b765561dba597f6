package rpc

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"reflect"
	"sync"
	"sync/atomic"
	"time"

	"github.com/godwit-vm/godwit/host/internal/keeper"
	"github.com/godwit-vm/godwit/host/internal/runner"
	"github.com/godwit-vm/godwit/internal/hint"
	"github.com/godwit-vm/godwit/internal/link"
	"github.com/godwit-vm/godwit/internal/machine"
	"github.com/godwit-vm/godwit/internal/waiting"
)

// This file carries messages over a QUIC stream.

const (
	// AnswerTime is how long a process may take over a simple question.
	AnswerTime = 4 * time.Second
	// longHead is the size from which a message, such as a list of very many tasks,
	// travels as the body of a frame with no head. A head's size is limited.
	longHead = 256 << 10
)

// ErrStopped says that the other side has hung up, or its process has ended.
var ErrStopped = errors.New("it has stopped")

// A Message is a value of any named type that JSON can carry. The type's name
// travels with it, so renaming one after a release changes link.Protocol.
type Message any

// Bulk, embedded in a message with the tag `json:"-"`, is bytes that travel as they are.
type Bulk []byte

func (b Bulk) bulk() []byte         { return b }
func (b *Bulk) setBulk(data []byte) { *b = data }

// An envelope is a frame's head. Its Fields are a message, or one that is still JSON.
type envelope[T any] struct {
	Kind string `json:"kind"`
	address
	Fields T `json:"fields"`
	body   []byte
}

// An address says whom a request is for. Other messages have none.
type address struct {
	Process string `json:"to,omitzero"`
	Job     string `json:"job,omitzero"`
	Task    string `json:"task,omitzero"`
}

type received = envelope[json.RawMessage]

func kindOf[M Message]() string { return reflect.TypeFor[M]().Name() }

func encode(to address, m Message) link.Frame {
	head, err := json.Marshal(envelope[Message]{Kind: reflect.TypeOf(m).Name(), address: to, Fields: m})
	if err != nil { // Such as a figure that is not a number.
		return encode(address{}, refusalOf(err))
	}
	if m, ok := m.(interface{ bulk() []byte }); ok {
		return link.Frame{Head: head, Body: m.bulk()}
	}
	if len(head) > longHead {
		return link.Frame{Body: head}
	}
	return link.Frame{Head: head}
}

func decode[M Message](e *received) (m M, err error) {
	err = json.Unmarshal(e.Fields, &m)
	if m, ok := any(&m).(interface{ setBulk([]byte) }); ok {
		m.setBulk(e.body)
	}
	return m, err
}

// A Channel carries one request, and what both sides say about it, in order.
// Any goroutine may send, but only one may receive at a time.
type Channel struct {
	stream  *link.Stream
	outbox  *waiting.Queue[link.Frame]
	unsent  atomic.Int64 // The bytes of the frames in outbox, and of the one that is being written.
	putting sync.Mutex   // Guards closed, and is held to add to unsent.
	closed  bool
	next    *received // What Wait has seen, and nothing has taken.
	ahead   int       // The bytes that SendPaced has sent since the receiver last caught up.
	unread  []byte    // What Read has left of a Piece.
	begun   []byte    // What has come of a frame that is sent in parts.
}

// newChannel takes over a stream.
func newChannel(stream *link.Stream) *Channel {
	c := &Channel{stream: stream, outbox: waiting.NewQueue[link.Frame]()}
	go func() {
		for frame, ok := c.outbox.Take(); ok; frame, ok = c.outbox.Take() {
			_ = stream.Send(frame) // A failure shows in Await, after what the other side sent before it.
			c.unsent.Add(-sizeOf(frame))
		}
		stream.Finish()
	}()
	return c
}

// Send never waits. A failure shows in Await.
func (c *Channel) Send(m Message) { c.put(encode(address{}, m)) }

// put writes a frame itself if none is ahead of it, which spares a goroutine's wait for a core.
func (c *Channel) put(frame link.Frame) {
	c.putting.Lock()
	defer c.putting.Unlock()
	if c.closed || c.unsent.Load() == 0 && c.stream.TrySend(frame) {
		return
	}
	c.unsent.Add(sizeOf(frame))
	c.outbox.Put(frame)
}

func sizeOf(frame link.Frame) int64 { return int64(len(frame.Head) + len(frame.Body)) }

// Refuse makes the other side's Await fail with a [Refusal].
func (c *Channel) Refuse(err error) { c.Send(refusalOf(err)) }

// Close hangs up, once what was sent has been delivered.
func (c *Channel) Close() {
	c.putting.Lock()
	defer c.putting.Unlock()
	c.closed = true
	c.outbox.Close()
}

// Abort hangs up even if the other side is frozen.
func (c *Channel) Abort() {
	c.Close()
	c.stream.SetDeadline(time.Now())
}

func (c *Channel) receive(mostBytes int) (*received, error) {
	frame, err := c.stream.Receive(mostBytes)
	if errors.Is(err, link.ErrClosed) || errors.Is(err, io.EOF) {
		return nil, ErrStopped
	} else if err != nil {
		return nil, err
	}
	if len(frame.Head) == 0 {
		frame = link.Frame{Head: frame.Body}
	}
	e := &received{body: frame.Body}
	return e, json.Unmarshal(frame.Head, e)
}

// Wait returns once the other side has said something, and leaves that for Await
// unless it is a refusal. A patience of 0 lasts as long as the connection does.
func (c *Channel) Wait(patience time.Duration) error {
	if c.next != nil {
		return nil
	}
	if patience > 0 {
		c.stream.SetDeadline(time.Now().Add(patience))
		defer c.stream.SetDeadline(time.Time{})
	}
	e, err := c.receive(machine.Memory())
	if err != nil {
		return err
	}
	if e.Kind == kindOf[Refusal]() {
		refusal, _ := decode[Refusal](e) // One that gives no reason is a refusal still.
		return &refusal
	}
	c.next = e
	return nil
}

// An Interim takes a kind of message that may come before the awaited one.
type Interim struct {
	kind string
	take func(*received) error
}

// On makes an Interim. An error from take ends the Await.
func On[M Message](take func(M) error) Interim {
	return Interim{kindOf[M](), func(e *received) error {
		m, err := decode[M](e)
		if err != nil {
			return err
		}
		return take(m)
	}}
}

// Await receives until an M comes. Any other message that no Interim takes is an error.
func Await[M Message](c *Channel, interims ...Interim) (m M, err error) {
	for err == nil {
		if err := c.Wait(0); err != nil {
			return m, err
		}
		e := c.next
		c.next = nil
		switch e.Kind {
		case kindOf[M]():
			return decode[M](e)
		case kindOf[more]():
			c.Send(Done{})
		default:
			err = passOn(e, interims, kindOf[M]())
		}
	}
	return m, err
}

func passOn(e *received, interims []Interim, awaited string) error {
	for _, interim := range interims {
		if interim.kind == e.Kind {
			return interim.take(e)
		}
	}
	return fmt.Errorf("it has sent %q in place of %q", e.Kind, awaited)
}

// AwaitDone is Await for a message with nothing in it.
func (c *Channel) AwaitDone(interims ...Interim) error {
	_, err := Await[Done](c, interims...)
	return err
}

// A Refusal is an error that the other side has sent, as opposed to a failure to
// reach it. It counts as a keeper.HostError.
type Refusal struct {
	Problem hint.Error `json:"problem"`
	// Cause is a key of causes, or empty.
	Cause string `json:"cause,omitzero"`
}

// causes are the errors that errors.Is still finds on the far side.
var causes = map[string]error{"over": keeper.ErrOver, "no task": keeper.ErrNoTask, "not deserted": runner.ErrNotDeserted}

func refusalOf(err error) Refusal {
	r := Refusal{Problem: *hint.Of(err)}
	for name, cause := range causes {
		if errors.Is(err, cause) {
			r.Cause = name
		}
	}
	return r
}

func (r *Refusal) Error() string        { return r.Problem.Error() }
func (r *Refusal) Is(target error) bool { return target == causes[r.Cause] }
func (r *Refusal) Unwrap() error        { return keeper.HostErrorf("%v", &r.Problem) }

// IsRefusal reports whether the error is the other side's own word.
func IsRefusal(err error) bool {
	_, ok := errors.AsType[*Refusal](err)
	return ok
}
