package link

import (
	"bufio"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"sync/atomic"
	"time"

	"github.com/quic-go/quic-go"
)

const (
	prefixSize = 4 + 8
	maxHead    = 16 << 20
	// A body up to this size is copied behind its head, to share a packet.
	smallBody = 32 << 10
	// After mostQueued bytes by TrySend a frame must go by Send, which waits for them. Or a whole window could pile up.
	mostQueued = 1 << 20
)

// A Frame is one message: a small head that describes it, and a body that may
// be as large as a task.
type Frame struct {
	Head, Body []byte
}

// A Stream carries frames in order, both ways. One goroutine may send while
// another receives.
type Stream struct {
	quic   *quic.Stream
	reader *bufio.Reader
	queued atomic.Int64 // By TrySend, since the last Send.
	whole  []byte       // Room for TrySend.
	spare  []byte       // For the next body, if that is of the same size.
}

func newStream(stream *quic.Stream) *Stream {
	return &Stream{quic: stream, reader: bufio.NewReader(stream)}
}

// appendHead appends all of a frame but its body.
func appendHead(out []byte, f Frame) []byte {
	out = binary.LittleEndian.AppendUint32(out, uint32(len(f.Head)))
	out = binary.LittleEndian.AppendUint64(out, uint64(len(f.Body)))
	return append(out, f.Head...)
}

// Send writes a frame. It waits while the other side is behind.
func (s *Stream) Send(f Frame) error {
	s.queued.Store(0)
	first := appendHead(nil, f)
	if len(f.Body) <= smallBody {
		first, f.Body = append(first, f.Body...), nil
	}
	_, err := s.quic.Write(first)
	if err == nil && f.Body != nil {
		_, err = s.quic.Write(f.Body)
	}
	return explain(err)
}

// TrySend is Send for a caller that must not wait. If it reports false, it has sent nothing, and the frame must go by Send.
func (s *Stream) TrySend(f Frame) bool {
	size := prefixSize + len(f.Head) + len(f.Body)
	if size > smallBody || s.queued.Load() >= mostQueued {
		return false
	}
	s.queued.Add(int64(size))
	s.whole = append(appendHead(s.whole[:0], f), f.Body...)
	return s.quic.TryWriteAll(s.whole) == nil
}

// Receive reads a frame whose body is at most maxBody bytes. It returns
// io.EOF once the other side has called Finish.
func (s *Stream) Receive(maxBody int) (Frame, error) {
	var prefix [prefixSize]byte
	if _, err := io.ReadFull(s.reader, prefix[:]); err != nil {
		return Frame{}, explain(err)
	}
	head, body := binary.LittleEndian.Uint32(prefix[:]), binary.LittleEndian.Uint64(prefix[4:])
	if head > maxHead || body > uint64(maxBody) {
		return Frame{}, fmt.Errorf("a message of %d + %d bytes is too large for this machine", head, body)
	}
	f := Frame{make([]byte, head), s.spare}
	s.spare = nil
	if uint64(len(f.Body)) != body || body == 0 {
		f.Body = make([]byte, body)
	}
	for _, part := range [][]byte{f.Head, f.Body} {
		if _, err := io.ReadFull(s.reader, part); errors.Is(err, io.EOF) {
			return Frame{}, io.ErrUnexpectedEOF
		} else if err != nil {
			return Frame{}, explain(err)
		}
	}
	return f, nil
}

// Reuse gives back a body that Receive has returned, and that nothing refers to any more.
func (s *Stream) Reuse(body []byte) { s.spare = body }

// SetDeadline makes Send and Receive fail with ErrSilent after t. The zero
// time means never.
func (s *Stream) SetDeadline(t time.Time) {
	_ = s.quic.SetDeadline(t) // It reports no error.
}

// Finish says that nothing more will be sent or read. What was sent is still
// delivered, for as long as the connection lasts.
func (s *Stream) Finish() {
	_ = s.quic.Close() // It fails only if the other side has stopped reading.
	s.quic.CancelRead(0)
}
