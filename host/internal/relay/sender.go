package relay

import (
	"io"
	"sync"
	"time"
)

const (
	chunkSize = 64 << 10
	// window is how far a task may run ahead of a slow reader.
	window = 4 * chunkSize
	// linger leaves most of the promised 100 ms to the network.
	linger = 10 * time.Millisecond
)

// A Sender gathers a task's writes into chunks. A write never waits, so a task
// whose reader is slow can still be paused or moved: its owner stops running
// it while the sender is Full.
type Sender struct {
	send func(Chunk)
	full func()

	mu      sync.Mutex
	pending Chunk
	printed uint64
	timer   *time.Timer
	armed   bool
}

// NewSender returns a sender whose first byte has the given offset. It passes
// chunks to send, and calls full after a write that leaves it Full. Neither
// function may block.
func NewSender(offset uint64, send func(Chunk), full func()) *Sender {
	return &Sender{send: send, full: full, pending: Chunk{Offset: offset}, printed: offset}
}

type stream struct {
	*Sender
	stderr bool
}

// Stdout returns the writer for standard output.
func (s *Sender) Stdout() io.Writer { return stream{s, false} }

// Stderr returns the writer for standard error.
func (s *Sender) Stderr() io.Writer { return stream{s, true} }

func (s stream) Write(data []byte) (int, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.pending.Stderr != s.stderr {
		s.flush()
		s.pending.Stderr = s.stderr
	}
	s.pending.Data = append(s.pending.Data, data...)
	switch {
	case len(s.pending.Data) >= chunkSize:
		s.flush()
	case s.timer == nil:
		s.timer, s.armed = time.AfterFunc(linger, s.Flush), true
	case !s.armed:
		s.timer.Reset(linger)
		s.armed = true
	}
	if s.isFull() {
		s.full()
	}
	return len(data), nil
}

// Flush sends what has been gathered.
func (s *Sender) Flush() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.armed = false
	s.flush()
}

func (s *Sender) flush() {
	if len(s.pending.Data) > 0 {
		s.send(s.pending)
		s.pending = Chunk{Offset: s.pending.End(), Stderr: s.pending.Stderr}
	}
}

// Printed says that the home has dealt with everything before offset.
func (s *Sender) Printed(offset uint64) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.printed = max(s.printed, min(offset, s.pending.Offset))
}

// Full reports whether the task should wait for its reader.
func (s *Sender) Full() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.isFull()
}

func (s *Sender) isFull() bool { return s.pending.Offset-s.printed >= window }
