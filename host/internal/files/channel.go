package files

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
)

// A channel carries one task's ops to one server, in order, and gathers its writes.
type channel struct {
	exchange func([]op) ([]result, error)
	server   *Server // If it is in this process.
	task     string
	buffered bool

	pending []op
	size    int
	written map[string]bool // And not closed since.
	failed  map[string]error
	// unflushed and unsynced say that there have been changes since the last
	// flush, and the last durable one.
	unflushed, unsynced bool
}

// call sends an op behind the writes that wait, and returns what came of it.
func (c *channel) call(o op) (result, error) {
	if o.Verb == verbCreate || o.Verb == verbAppend {
		c.note(o.Path)
	}
	ops := append(c.pending, o)
	c.pending, c.size = nil, 0
	results, err := c.exchange(ops)
	for i, write := range ops[:len(ops)-1] {
		failure := err
		if err == nil {
			failure = results[i].err()
		}
		if failure != nil && c.failed[write.Path] == nil {
			if c.failed == nil {
				c.failed = map[string]error{}
			}
			c.failed[write.Path] = failure
		}
	}
	if err != nil {
		return result{}, err
	}
	return results[len(ops)-1], results[len(ops)-1].err()
}

func (c *channel) note(path string) {
	c.unflushed, c.unsynced = true, true
	if c.server == nil {
		if c.written == nil {
			c.written = map[string]bool{}
		}
		c.written[path] = true
	}
}

// write takes one write or append. It does not keep the data.
func (c *channel) write(o op) error {
	c.note(o.Path)
	if !c.buffered {
		piece := [1]int{len(o.data)}
		o.Pieces = piece[:]
		return c.server.change(c.task, &o)
	}
	// A large write goes in parts. An append is counted as one, and goes whole.
	for o.Verb == verbWrite && len(o.data) > largestRead {
		part := o
		part.data, o.data, o.Offset = o.data[:largestRead], o.data[largestRead:], o.Offset+largestRead
		if err := c.write(part); err != nil {
			return err
		}
	}
	if c.size+len(o.data) >= bufferSize {
		o.Pieces = []int{len(o.data)}
		_, err := c.call(o)
		return cmp.Or(c.failure(o.Path), err)
	}
	c.gather(o)
	return c.failure(o.Path)
}

// gather joins a write to the last one to its file, if it goes on from there.
func (c *channel) gather(o op) {
	const lookBack = 16 // Files that a task may write to in turn.
	c.size += len(o.data)
	for i := len(c.pending) - 1; i >= max(0, len(c.pending)-lookBack); i-- {
		last := &c.pending[i]
		switch {
		case !sameFile(last.Path, o.Path):
			continue
		case last.Verb != o.Verb:
		case o.Verb == verbAppend:
			last.data, last.Pieces, last.Tally = append(last.data, o.data...), append(last.Pieces, len(o.data)), o.Tally
			c.size += pieceCost
			return
		case o.Offset == last.Offset+int64(len(last.data)):
			last.data = append(last.data, o.data...)
			last.Pieces[0] = len(last.data)
			return
		}
		break
	}
	o.data, o.Pieces = slices.Clone(o.data), []int{len(o.data)}
	c.pending, c.size = append(c.pending, o), c.size+opCost
}

// failure returns a file's late failure, once.
func (c *channel) failure(path string) error {
	if len(c.failed) == 0 {
		return nil
	}
	defer delete(c.failed, path)
	return c.failed[path]
}

func (c *channel) flush(durable bool) error {
	// A server here is told in any case, so that it closes what was only read.
	if c == nil || c.server == nil && !c.unflushed {
		return nil
	}
	_, err := c.call(op{Verb: verbFlush, Durable: durable && c.unsynced})
	c.unflushed, c.unsynced, c.written = false, c.unsynced && !durable, nil
	if len(c.failed) > 0 {
		path := slices.Min(slices.Collect(maps.Keys(c.failed)))
		return fmt.Errorf("cannot write %q: %w", path, c.failure(path))
	}
	return err
}
