package files

import (
	"fmt"
	"slices"
)

const (
	// bufferSize is how much a task writes before it waits for the server.
	bufferSize = 256 << 10
	// writeCost stands for what a write takes beside its data.
	writeCost = 8
)

// A channel carries one task's ops to one server, in order, and gathers its writes.
type channel struct {
	exchange func(*request) (result, error)
	// commit makes the task's log safe, ahead of a change.
	commit   func() error
	server   *Server // If it is in this process.
	task     string
	progress *progress

	pending []write
	buffer  []byte // Holds their data.
	from    mark   // The progress ahead of them.

	// ends holds, for the files being written, the offset from which a write destroys nothing.
	ends map[string]*int64
	// unflushed and unsynced say that there have been changes since the last
	// flush, and the last durable one.
	unflushed, unsynced bool
	used                bool
}

// gather takes a write. It does not keep the data.
func (c *channel) gather(w write) {
	if len(c.pending) == 0 {
		c.from = c.progress.mark
	}
	c.progress.mark = c.progress.afterWrite(&w)
	c.buffer = append(c.buffer, w.data...)
	w.data = c.buffer[len(c.buffer)-len(w.data):]
	c.pending = append(c.pending, w)
	c.unflushed, c.unsynced = true, true
}

// send has the server make the writes that wait, and then do an op.
// With repeated, the log has shown that those writes were made before.
func (c *channel) send(o op, repeated bool) (result, error) {
	r := request{task: c.task, from: c.progress.mark, to: c.progress.mark, writes: c.pending, repeated: repeated, op: o}
	if len(r.writes) > 0 {
		r.from = c.from
	}
	if o.verb.changes() {
		c.unflushed, c.unsynced = true, true
	}
	if !repeated && (len(r.writes) > 0 || o.verb.changes()) {
		if err := c.commit(); err != nil {
			return result{}, err
		}
	}
	answer, err := c.exchange(&r)
	c.used = c.used || o.verb != verbFlush
	c.pending, c.buffer = c.pending[:0], c.buffer[:0]
	if cap(c.buffer) > 2*largestRead {
		c.buffer = nil
	}
	for _, f := range answer.failed {
		if !slices.ContainsFunc(c.progress.failed, func(other failure) bool { return other.path == f.path }) {
			c.progress.failed = append(c.progress.failed, f)
		}
	}
	return answer, err
}

// failure returns a file's late failure, once.
func (c *channel) failure(path string) *problem {
	return c.progress.takeFailure(func(f failure) bool { return f.path == path })
}

func (p *progress) takeFailure(suits func(failure) bool) *problem {
	i := slices.IndexFunc(p.failed, suits)
	if i < 0 {
		return nil
	}
	found := p.failed[i].problem
	p.failed = slices.Delete(p.failed, i, i+1)
	return &found
}

// fatalFailure returns one that the program cannot be left to hear of. A write that was
// refused can wait for that, unless the task has ended. After any other, its state speaks of
// bytes that the files should have, and must not be saved.
func (p *progress) fatalFailure(ended bool) error {
	var path string
	found := p.takeFailure(func(f failure) bool {
		path = f.path
		return ended || !f.problem.refused()
	})
	if found == nil {
		return nil
	}
	return fmt.Errorf("cannot write %q: %w", path, found)
}
