package traffic

import (
	"cmp"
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
	open     batch
	unheard  []batch // The frames from number acked+1 on.
	acked    uint64
	sent     int // How many of unheard.
	backlog  int
	stocking int // The part of the backlog that is Stock.
	heard    uint64
	owesAck  bool
	sending  bool
	store    store

	stamp, stamped uint64
}

// A batch is the messages of one frame.
type batch struct {
	data  []byte
	stock int // The bytes of those that are Stock.
	// heaps are those that data cites, in order and whole. Another end would not know the citations.
	heaps []wire.Heap
}

// Put adds a message to the next frame.
func (l *Line) Put(m Message) {
	if _, saved := carried(m); saved != nil && len(saved.Heap) > 0 {
		l.open.heaps = append(l.open.heaps, saved.Heap)
	}
	m.Body = l.store.send(m)
	if m.Body != nil {
		l.write(m)
	}
	l.release()
}

// release tells the other end which blocks it need no longer keep for this one.
func (l *Line) release() {
	if len(l.store.released) > 0 {
		l.write(Message{Body: Release{l.store.released}})
		l.store.released = nil
	}
}

func (l *Line) write(m Message) {
	before := len(l.open.data)
	l.open.data = encode(l.open.data, &m)
	added := len(l.open.data) - before
	l.backlog += added
	if _, isStock := m.Body.(Stock); isStock {
		l.open.stock += added
		l.stocking += added
	}
}

// Stocking returns the bytes of Stock that the other end is not known to have.
func (l *Line) Stocking() int { return l.stocking }

// Backlog returns the bytes that the other end is not known to have.
func (l *Line) Backlog() int { return l.backlog }

// Next returns a frame to send, if there is one.
func (l *Line) Next() (Frame, bool) {
	if l.sent == len(l.unheard) && len(l.open.data) > 0 {
		l.unheard, l.open = append(l.unheard, l.open), batch{}
	}
	frame, due := Frame{Heard: l.heard, Stamp: l.stamp}, l.owesAck
	l.owesAck = false
	if l.sent < len(l.unheard) {
		frame.Number, frame.Data, due = l.acked+uint64(l.sent)+1, l.unheard[l.sent].data, true
		l.sent++
	}
	return frame, due
}

// Nudge makes sure that a frame is sent, if only as a sign of life.
func (l *Line) Nudge() { l.owesAck = true }

// Rewind has all sent again that may have been lost.
func (l *Line) Rewind() { l.sent, l.owesAck = 0, true }

// Accept takes a frame, and passes its messages to handle if it is the next.
func (l *Line) Accept(f Frame, handle func(Message)) error {
	l.stamped = max(l.stamped, f.Stamp)
	for ; l.acked < f.Heard && len(l.unheard) > 0; l.acked++ {
		l.backlog -= len(l.unheard[0].data)
		l.stocking -= l.unheard[0].stock
		l.unheard[0] = batch{}
		l.unheard, l.sent = l.unheard[1:], max(l.sent-1, 0)
	}
	if f.Number != l.heard+1 {
		return nil
	}
	l.heard++
	l.owesAck = l.owesAck || len(f.Data) >= ackFrom
	var refusal error
	err := Unpack(f.Data, func(m Message) {
		if refusal != nil {
			return
		}
		_, isStock := m.Body.(Stock)
		l.owesAck = l.owesAck || isStock // Its sender waits for room.
		var wanted bool
		wanted, refusal = l.store.receive(m)
		if wanted {
			handle(m)
		}
	})
	l.release()
	return cmp.Or(refusal, err)
}

// Unpack passes the messages in a frame's Data to handle, up to the first that is malformed. They point into data.
func Unpack(data []byte, handle func(Message)) error {
	for c := newReader(data); len(c.Data()) > 0; {
		var m Message
		if !c.decode(&m) {
			return errors.New("it sent a malformed message")
		}
		handle(m)
	}
	return nil
}

// Stamp sets the Stamp of the frames that are sent from now on.
func (l *Line) Stamp(position uint64) { l.stamp = position }

// Stamped returns the highest Stamp that has come.
func (l *Line) Stamped() uint64 { return l.stamped }

// Restart begins the line again for a new other end, which knows of the frames up to number heard.
// The messages in later ones are sent first, with the bodies that revise gives them, unless that is nil.
func (l *Line) Restart(heard uint64, revise func(Message) Body) {
	known := min(max(heard, l.acked)-l.acked, uint64(len(l.unheard)))
	frames := append(l.unheard[known:], l.open)
	*l = Line{sending: l.sending}
	for _, frame := range frames {
		_ = Unpack(frame.data, func(m Message) { // This end wrote them.
			if _, releases := m.Body.(Release); releases {
				return
			}
			if _, saved := carried(m); saved != nil && len(saved.Heap) > 0 {
				saved.Heap, frame.heaps = frame.heaps[0], frame.heaps[1:]
			}
			m.Body = revise(m)
			if m.Body != nil {
				l.Put(m)
			}
		})
	}
}

// spooled is the frames from number Acked+1 on.
type spooled struct {
	Acked  uint64
	Frames [][]byte
}

// Unheard returns the frames that the other end is not known to have, for Replay.
func (l *Line) Unheard() []byte {
	said := spooled{Acked: l.acked}
	for _, frame := range append(l.unheard, l.open) {
		said.Frames = append(said.Frames, frame.data)
	}
	return encode(nil, &said)
}

// Replay sends what Unheard gave, and returns once the other end has it all.
func Replay(unheard []byte, conn Conn) error {
	var said spooled
	if !newReader(unheard).decode(&said) {
		return ErrMalformed
	}
	last := said.Acked
	for _, data := range said.Frames {
		last++
		conn.Send(Frame{Number: last, Data: data})
	}
	for {
		if frame, err := conn.Receive(); err != nil || frame.Heard >= last {
			return err
		}
	}
}
