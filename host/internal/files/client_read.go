package files

import (
	"maps"
	"slices"

	"github.com/godwit-vm/godwit/host/internal/replay"
	"github.com/godwit-vm/godwit/wire"
)

// smallFile is how much of the start of a file is logged as it is, at first.
const smallFile = 64 << 10

// fetched is one read, as a log has it.
type fetched struct {
	call         uint64 // The number of the call that fetched it.
	path         string
	offset, size int64 // A size of 0 is the end of the file, or a problem.
	problem      *problem
	// Either the log has the data, or only its sum.
	data []byte
	sum  uint32
	// stale says that the task has since waited, and so would look at the file again.
	stale bool
}

func (f *fetched) code(c *wire.Coder) {
	c.Uint(&f.call)
	c.Text(&f.path)
	c.Int(&f.offset)
	c.Int(&f.size)
	codeProblem(c, &f.problem)
	c.Bytes(&f.data)
	c.Sum(&f.sum)
	c.Flag(&f.stale)
}

// readFetched gives one that covers nothing for an entry that a stranger has spoiled.
func readFetched(entry []byte) (f fetched) {
	if decode(entry, f.code) != nil {
		return fetched{}
	}
	return f
}

func (f *fetched) covers(offset int64) bool {
	return offset == f.offset || offset > f.offset && offset-f.offset < f.size
}

// A reader gives repeated work what it read the first time.
//
// The two runs need not fetch alike: a save or a move drops what was read ahead.
// So a read is answered by its place in the file, from the latest fetch that the
// first run had made by the same call.
type reader struct {
	logged map[string][]fetched // By the key of their path, the oldest first.
	// last is the latest data that was fetched again, and lastOf what it is the data of.
	last   []byte
	lastOf fetched
	// limit is how much of a file is logged as it is, and unlogged holds the open files of which more was read.
	limit    int64
	unlogged map[string]bool
	// call is the number of the latest call, and opening says that it opens a file.
	call    uint64
	opening bool
}

func newReader(saved []fetched) reader {
	r := reader{logged: map[string][]fetched{}, limit: smallFile, unlogged: map[string]bool{}}
	for _, f := range saved {
		r.add(f)
	}
	return r
}

func (r *reader) add(f fetched) { r.logged[key(f.path)] = append(r.logged[key(f.path)], f) }

func (r *reader) all() (all []fetched) {
	for _, path := range slices.Sorted(maps.Keys(r.logged)) {
		all = append(all, r.logged[path]...)
	}
	return all
}

// Begin implements stdlib.Recorder.
func (c *Client) Begin(opens bool) { c.reader.call, c.reader.opening = c.notes.calls+1, opens }

// End implements stdlib.Recorder.
func (c *Client) End() { c.notes.calls++ }

// Recorded implements stdlib.Recorder.
func (c *Client) Recorded() int64 { return c.reader.limit }

// absorb takes from the log the reads that the first run had made by now.
func (c *Client) absorb() { c.absorbUpTo(max(c.reader.call, c.notes.calls)) }

func (c *Client) absorbUpTo(last uint64) {
	if c.log.Drained() {
		return
	}
	due := func(entry []byte) bool {
		var call uint64
		wire.NewReader(entry).Uint(&call)
		return call <= last
	}
	for _, entry := range c.log.Reads(due) {
		c.reader.add(readFetched(entry))
	}
}

// forget is for a file that the task has changed, closed or opened anew.
func (c *Client) forget(path string) {
	c.absorbUpTo(c.notes.calls) // The call under way may go on to read it.
	if len(c.reader.logged) > 0 {
		delete(c.reader.logged, key(path))
	}
	delete(c.reader.unlogged, path)
}

// Reread says that the task will see what others write from now on.
func (c *Client) Reread() {
	c.absorb()
	if c.log.Left() == 0 {
		clear(c.reader.logged)
	}
	for _, reads := range c.reader.logged {
		for i := len(reads) - 1; i >= 0 && !reads[i].stale; i-- {
			reads[i].stale = true
		}
	}
}

// recall finds what the first run had of a file at an offset.
func (c *Client) recall(path string, offset int64) (f fetched, ok bool) {
	c.absorb()
	repeating := c.log.Left() > 0
	if !repeating && len(c.reader.logged) == 0 {
		return f, false
	}
	path = key(path)
	for _, f := range slices.Backward(c.reader.logged[path]) {
		// Once the log has run out, the file may have grown or changed like any other.
		if f.covers(offset) {
			return f, repeating || !f.stale && (f.size > 0 || f.call == c.reader.call)
		}
	}
	// A decoder that was restarted may want its input sooner than it did.
	for entry := range c.log.Later {
		if f := readFetched(entry); key(f.path) == path {
			return f, f.covers(offset)
		}
	}
	return f, false
}

// ReadAt implements stdlib.Files.
func (c *Client) ReadAt(path string, p []byte, offset int64) (int, error) {
	p = p[:min(len(p), largestRead)]
	to, there, err := c.route(path)
	if err != nil {
		return 0, err
	}
	if f, ok := c.recall(path, offset); ok {
		data, err := c.dataOf(f, to, there)
		return copy(p, data[min(offset-f.offset, int64(len(data))):]), err
	}
	if to.server != nil && len(to.pending) == 0 && !c.log.On() {
		return to.server.readAt(there, p, offset)
	}
	o := op{verb: verbRead, path: there, offset: offset, size: int64(len(p))}
	if c.log.On() {
		o.limit = c.reader.limit
	}
	r, err := c.send(to, o, false)
	if err != nil {
		return 0, err
	}
	if c.log.On() {
		c.reader.limit = max(c.reader.limit, r.limit)
		f := fetched{call: c.reader.call, path: path, offset: offset, size: int64(len(r.data)), problem: r.problem, data: r.data}
		if r.unlogged {
			f.data, f.sum = nil, checksum(r.data)
			c.reader.unlogged[path] = true
		}
		c.log.Note(replay.Read, encode(f.code))
	}
	return copy(p, r.data), r.problem.err()
}

// dataOf fetches again what the log has only the sum of.
func (c *Client) dataOf(f fetched, to *channel, there string) ([]byte, error) {
	if f.size == 0 || f.data != nil {
		return f.data, f.problem.err()
	}
	if last := c.reader.lastOf; last.path == f.path && last.offset == f.offset && last.size == f.size && last.sum == f.sum {
		return c.reader.last, nil
	}
	r, err := c.send(to, op{verb: verbReread, path: there, offset: f.offset, size: min(max(f.size, 0), largestRead), sum: f.sum}, false)
	if err != nil {
		return nil, err
	}
	c.reader.last, c.reader.lastOf = r.data, f
	c.reader.unlogged[f.path] = true
	return r.data, r.problem.err()
}
