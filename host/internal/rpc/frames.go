package rpc

import (
	"errors"
	"io"
	"slices"

	"github.com/godwit-vm/godwit/host/internal/traffic"
	"github.com/godwit-vm/godwit/internal/machine"
)

// framePart is the most of a frame that goes in one message. A peer that has been silent
// for 2 s is taken to be away, and this takes a second at 1 Mbit/s.
const framePart = 128 << 10

// Frames is a channel as a traffic.Conn. A long frame goes in parts, and each but the last is received as an
// empty frame. So however slow the link, a peer whose bytes are arriving is not taken for one that is lost.
type Frames struct{ *Channel }

type frame struct {
	traffic.Frame
	// Left is how many more bytes of the data follow this part.
	Left int `json:"left,omitzero"`
	Bulk `json:"-"`
}

// Send never waits. Only one goroutine may call it at a time.
func (f Frames) Send(sent traffic.Frame) {
	data := sent.Data
	for len(data) > framePart {
		f.Channel.Send(frame{Left: len(data) - framePart, Bulk: data[:framePart]})
		data = data[framePart:]
	}
	f.Channel.Send(frame{Frame: sent, Bulk: data})
}

// Unsent implements traffic.Conn.
func (f Frames) Unsent() int { return int(f.unsent.Load()) }

// Receive gives io.EOF once the other side has hung up.
func (f Frames) Receive() (traffic.Frame, error) {
	got, err := Await[frame](f.Channel)
	switch {
	case errors.Is(err, ErrStopped):
		return traffic.Frame{}, io.EOF
	case err != nil:
		return traffic.Frame{}, err
	case got.Left < 0 || got.Left > machine.Memory()-len(f.begun)-len(got.Bulk):
		return traffic.Frame{}, errors.New("it has sent a message that is too large for this machine")
	case got.Left == 0 && f.begun == nil:
		got.Data = got.Bulk
		return got.Frame, nil
	}
	f.begun = append(slices.Grow(f.begun, len(got.Bulk)+got.Left), got.Bulk...)
	f.stream.Reuse(got.Bulk)
	if got.Left > 0 {
		return traffic.Frame{}, nil
	}
	got.Data, f.begun = f.begun, nil
	return got.Frame, nil
}
