package files

import (
	"bytes"
	"maps"
	"slices"

	"github.com/godwit-vm/godwit/wire"
)

// notes are what a task knows of its files beside the paths and offsets in its heap.
// They are saved with it.
type notes struct {
	// calls counts the task's calls on files that have ended. It says when a logged read was fetched.
	calls uint64
	// progress goes by the name of a share, and is the home's under "".
	progress map[string]*progress
	// open counts how often each file is open, and held is the part of that which was opened at home.
	open, held counts
	// reads are logged ones that the task has come to, and may still need.
	reads []fetched
	// stamps are those of the open files on shares, and stampedIn the run in which they were last found right.
	stamps    []wire.Stamp
	stampedIn string
	// tallies are what notes of format 1 had in place of progress.
	tallies []byte
}

// progress is a task's changes at one server.
type progress struct {
	mark
	// buffered is what it has written since it last had to wait for its writes.
	buffered uint64
	// failed has the first write to each file that has failed, until the program has been told.
	failed []failure
}

// counts go by the key of a path, and have no zeros.
type counts map[string]uint64

// add counts a file up or down, and reports whether that changed anything.
func (c counts) add(name string, up bool) bool {
	name = key(name)
	switch {
	case up:
		c[name]++
	case c[name] == 0:
		return false
	case c[name] == 1:
		delete(c, name)
	default:
		c[name]--
	}
	return true
}

func (c counts) code(coder *wire.Coder) {
	names := slices.Sorted(maps.Keys(c))
	wire.List(coder, &names, func(coder *wire.Coder, name *string) {
		coder.Text(name)
		count := c[*name]
		coder.Uint(&count)
		c[*name] = count
	})
}

// notesMark starts notes of format 2. Those of format 1 start with a count, which is never spelled this way.
var notesMark = []byte{0x80, 0}

func (n *notes) code(c *wire.Coder) {
	c.Uint(&n.calls)
	servers := slices.Sorted(maps.Keys(n.progress))
	wire.List(c, &servers, func(c *wire.Coder, server *string) {
		c.Text(server)
		p := n.at(*server)
		p.code(c)
		c.Uint(&p.buffered)
		wire.List(c, &p.failed, codeFailure)
	})
	n.open.code(c)
	n.held.code(c)
	wire.List(c, &n.reads, func(c *wire.Coder, f *fetched) { f.code(c) })
	wire.List(c, &n.stamps, (*wire.Coder).Stamp)
	c.Text(&n.stampedIn)
	c.Bytes(&n.tallies)
}

// at returns the task's progress at a server, and so notes that it has used that.
func (n *notes) at(server string) *progress {
	if n.progress[server] == nil {
		n.progress[server] = new(progress)
	}
	return n.progress[server]
}

func (n *notes) bytes() []byte { return slices.Concat(notesMark, encode(n.code)) }

// readNotes keeps what it can of notes that a stranger has spoiled.
func readNotes(data []byte) notes {
	n := notes{progress: map[string]*progress{}, open: counts{}, held: counts{}}
	if rest, ok := bytes.CutPrefix(data, notesMark); ok {
		n.code(wire.NewReader(rest))
	} else if len(data) > 0 {
		n.migrate(data)
	}
	return n
}
