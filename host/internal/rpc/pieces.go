package rpc

import "bytes"

// This file sends long runs of bytes over a channel.

// PaceEvery bounds what a sender may pile up ahead of a slow receiver.
const PaceEvery = 4 << 20

type (
	// A Piece is the next bytes of a stream.
	Piece struct {
		Bulk `json:"-"`
	}
	// A more comes amid a long run of messages. Await answers it with Done.
	more struct{}
)

// SendPaced waits now and then for the receiver to catch up, so nothing else may be receiving.
// It does so before a message and never after the last, when the receiver may have stopped listening.
func (c *Channel) SendPaced(m Message) error {
	if c.ahead >= PaceEvery {
		c.ahead = 0
		c.Send(more{})
		if err := c.AwaitDone(); err != nil {
			return err
		}
	}
	frame := encode(address{}, m)
	c.ahead += len(frame.Head) + len(frame.Body)
	c.put(frame)
	return nil
}

// Write sends bytes as a [Piece], by SendPaced.
func (c *Channel) Write(data []byte) (int, error) {
	if err := c.SendPaced(Piece{bytes.Clone(data)}); err != nil {
		return 0, err
	}
	return len(data), nil
}

// Read gives what the other side has written. The bytes themselves must say where they end.
func (c *Channel) Read(data []byte) (int, error) {
	for len(c.unread) == 0 {
		m, err := Await[Piece](c)
		if err != nil {
			return 0, err
		}
		c.unread = m.Bulk
	}
	n := copy(data, c.unread)
	c.unread = c.unread[n:]
	return n, nil
}
