package traffic

import (
	"errors"
	"time"

	"github.com/godwit-vm/godwit/wire"
)

// A frame of ackFrom bytes is acknowledged at once, so that its sender can let go of it.
const ackFrom = 64 << 10

// A Frame is some messages, and the news of what its sender has received.
type Frame struct {
	Number uint64 `json:"number,omitzero"` // From 1. It is 0 if there are no messages.
	Heard  uint64 `json:"heard,omitzero"`
	// Stamp is how many changes the keeper had sent to mirrors by then.
	Stamp uint64 `json:"stamp,omitzero"`
	// Load, on some frames, is load records. Sent is then the sender's clock, and Echo the
	// last Sent that it got, plus the time since: see sched.Tap.
	Load []byte        `json:"load,omitzero"`
	Sent time.Duration `json:"sent,omitzero"`
	Echo time.Duration `json:"echo,omitzero"`
	Data []byte        `json:"-"`
}

// A Line is one end of the talk between a keeper and a worker. It keeps what it
// sends until the other end has it, so the talk outlives any one connection,
// and frames may be lost, repeated or late. The zero value is ready to use.
type Line struct {
	open    []byte
	unheard [][]byte // The frames from number acked+1 on.
	acked   uint64
	sent    int // How many of unheard.
	backlog int
	heard   uint64
	owesAck bool
	sending bool

	stamp, stamped uint64
}

// Put adds a message to the next frame.
func (l *Line) Put(m *Message) {
	c := wire.NewWriter(l.open)
	m.code(c)
	l.backlog += len(c.Data()) - len(l.open)
	l.open = c.Data()
}

// Backlog returns the bytes that the other end is not known to have.
func (l *Line) Backlog() int { return l.backlog }

// Next returns a frame to send, if there is one.
func (l *Line) Next() (Frame, bool) {
	if l.sent == len(l.unheard) && len(l.open) > 0 {
		l.unheard, l.open = append(l.unheard, l.open), nil
	}
	frame, due := Frame{Heard: l.heard, Stamp: l.stamp}, l.owesAck
	l.owesAck = false
	if l.sent < len(l.unheard) {
		frame.Number, frame.Data, due = l.acked+uint64(l.sent)+1, l.unheard[l.sent], true
		l.sent++
	}
	return frame, due
}

// Nudge makes sure that a frame is sent, if only as a sign of life.
func (l *Line) Nudge() { l.owesAck = true }

// Rewind has all sent again that may have been lost.
func (l *Line) Rewind() { l.sent, l.owesAck = 0, true }

// Accept takes a frame, and passes its messages to handle if it is the next.
func (l *Line) Accept(f Frame, handle func(*Message)) error {
	l.stamped = max(l.stamped, f.Stamp)
	for ; l.acked < f.Heard && len(l.unheard) > 0; l.acked++ {
		l.backlog -= len(l.unheard[0])
		l.unheard[0] = nil
		l.unheard, l.sent = l.unheard[1:], max(l.sent-1, 0)
	}
	if f.Number != l.heard+1 {
		return nil
	}
	l.heard++
	l.owesAck = l.owesAck || len(f.Data) >= ackFrom
	for c := wire.NewReader(f.Data); len(c.Data()) > 0; {
		var m Message
		m.code(c)
		if c.Failed() {
			return errors.New("it sent a malformed message")
		}
		handle(&m)
	}
	return nil
}

// Stamp sets the Stamp of the frames that are sent from now on.
func (l *Line) Stamp(position uint64) { l.stamp = position }

// Stamped returns the highest Stamp that has come.
func (l *Line) Stamped() uint64 { return l.stamped }

// Restart begins the line again for a new other end, which knows of the frames up
// to number heard. Of the messages in later ones, those that suit are sent first.
func (l *Line) Restart(heard uint64, suits func(*Message) bool) {
	known := min(max(heard, l.acked)-l.acked, uint64(len(l.unheard)))
	frames := append(l.unheard[known:], l.open)
	*l = Line{sending: l.sending}
	for _, data := range frames {
		_ = new(Line).Accept(Frame{Number: 1, Data: data}, func(m *Message) { // This end wrote them.
			if suits(m) {
				l.Put(m)
			}
		})
	}
}

// Unheard returns the frames that the other end is not known to have, for Replay.
func (l *Line) Unheard() []byte {
	c, frames := wire.NewWriter(nil), append(l.unheard, l.open)
	c.Uint(&l.acked)
	wire.List(c, &frames, (*wire.Coder).Bytes)
	return c.Data()
}

// Replay sends what Unheard gave, and returns once the other end has it all.
func Replay(unheard []byte, conn Conn) error {
	var last uint64
	var frames [][]byte
	c := wire.NewReader(unheard)
	c.Uint(&last)
	wire.List(c, &frames, (*wire.Coder).Bytes)
	if c.Failed() {
		return ErrMalformed
	}
	for _, data := range frames {
		last++
		conn.Send(Frame{Number: last, Data: data})
	}
	for {
		if frame, err := conn.Receive(); err != nil || frame.Heard >= last {
			return err
		}
	}
}
