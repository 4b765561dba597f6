package traffic

import (
	"github.com/godwit-vm/godwit/host/internal/engine"
	"github.com/godwit-vm/godwit/wire"
)

// This file brings up to date what a host of an earlier release has kept on disk.

// MigrateHandover takes what [Handover.Encode] gave in an earlier format.
func MigrateHandover(data []byte, format int) ([]byte, error) {
	// The position stood between two fields that views have replaced.
	var head struct {
		Before, Position uint64
		After            bool
	}
	c := newReader(data)
	if !c.decode(&head) {
		return nil, ErrMalformed
	}
	c = newReader(append(encode(nil, &head.Position), c.Data()...))
	c.InFormat(format)
	h, err := decodeHandover(c)
	if err != nil {
		return nil, err
	}
	return h.Encode(), nil
}

// MigrateUnheard takes what [Line.Unheard] gave in an earlier format.
func MigrateUnheard(data []byte, format int) ([]byte, error) {
	var said spooled
	if !newReader(data).decode(&said) {
		return nil, ErrMalformed
	}
	for i, frame := range said.Frames {
		said.Frames[i] = nil
		c := newReader(frame)
		c.InFormat(format)
		for len(c.Data()) > 0 {
			var m message1
			c.decode(&m) // Most have no checkpoint, which only today's bodies must.
			if body := m.body(); body != nil {
				said.Frames[i] = encode(said.Frames[i], &Message{m.Task, m.Epoch, m.Spent, body})
			}
		}
		if c.Failed() {
			return nil, ErrMalformed
		}
	}
	return encode(nil, &said), nil
}

// A message1 is a message of format 1, in which every kind had every field.
type message1 struct {
	Kind               uint64
	Task               string
	Epoch, Move, Spent uint64
	Steps, NativeSteps uint64
	Peer, Text         string
	Count              uint64
	Flag               bool
	Body               []byte
	Names              []string
	Saved              *wire.Checkpoint
	Since              *wire.Since
	Failure            *wire.Failure
	Demand             *wire.Demand
	Bar                uint64
}

// body gives nil for all but the facts about a task's past. The worker that spooled them has gone, and
// its moves and questions with it: each task goes on from its last checkpoint, and asks again.
func (m *message1) body() Body {
	const output, spawn, send, cancel, log, checkpoint, offer, end, exit, full = 50, 51, 52, 53, 54, 60, 61, 65, 66, 86
	progress := engine.Progress{Steps: m.Steps, NativeSteps: m.NativeSteps, HeapBytes: m.Count}
	switch {
	case m.Kind == output:
		return Output{Stderr: m.Flag, Text: m.Body}
	case m.Kind == spawn && m.Saved != nil:
		return Spawn{Child: m.Peer, Saved: m.Saved, On: m.Text, After: m.Names, Memory: m.Count, Demand: m.Demand}
	case m.Kind == send:
		return Send{To: m.Peer, Tag: m.Text, Value: m.Body}
	case m.Kind == cancel:
		return Cancel{Victim: m.Peer}
	case m.Kind == log:
		return Log{Answers: m.Body}
	case (m.Kind == checkpoint || m.Kind == offer && !m.Flag) && m.Saved != nil:
		return Checkpoint{Saved: m.Saved, HeapBytes: m.Count}
	case m.Kind == end:
		return End{Progress: progress, Result: m.Body, Failure: m.Failure, Fatal: m.Flag}
	case m.Kind == exit && len(m.Body) == 1:
		return Exit{Progress: progress, Code: m.Body[0]}
	case m.Kind == full:
		return Full{Failure: m.Failure}
	}
	return nil
}
