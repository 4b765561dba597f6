package files

import (
	"cmp"
	"errors"
	"maps"
	"slices"
	"strings"

	"github.com/godwit-vm/godwit/stdlib"
)

const (
	// bufferSize is how much a task writes before it waits for the server.
	bufferSize = 256 << 10
	// opCost stands for what an op or a piece takes beside its data.
	opCost, pieceCost = 128, 4
)

// A Place says where a task's files are. It is the same for all of a job's tasks
// on one host.
type Place struct {
	// Home is set where the task is at its home, and Away elsewhere.
	Home *Server
	Away bool
	// Shares may be nil.
	Shares *Shares
	// Run tells this run of the job from all others.
	Run string
}

// At returns a home that has some files, or none if they are nil.
func At(files stdlib.Files) Place {
	if files == nil {
		return Place{}
	}
	return Place{Home: NewServer(files)}
}

// Fresh returns the place as if no task had changed a file there.
func (p Place) Fresh() Place {
	if p.Home != nil {
		p.Home = NewServer(p.Home.files)
	}
	return p
}

// Empty reports whether a task here has no files at all.
func (p Place) Empty() bool { return p.Home == nil && !p.Away && p.Shares == nil }

// A Client is one task's stdlib.Files, for one stay at a place.
type Client struct {
	place  Place
	task   string
	notes  notes
	home   *channel
	shares map[string]*channel
	search search
}

// NewClient takes up the notes that were saved with a task. If the place is away,
// askHome must bring a request to the home's [Server.Serve], and wait for the reply.
func NewClient(place Place, task string, saved []byte, askHome func([]byte) ([]byte, error)) *Client {
	c := &Client{place: place, task: task, notes: readNotes(saved)}
	switch {
	case place.Home != nil:
		c.home = place.Home.channel(task)
	case place.Away:
		c.home = &channel{buffered: true, exchange: func(ops []op) ([]result, error) {
			reply, err := askHome(request{task, ops}.encode())
			if err != nil {
				return nil, err
			}
			results, body, err := decode[[]result](reply)
			if err != nil || len(results) != len(ops) {
				return nil, errMalformed
			}
			results[len(ops)-1].data = body
			return results, nil
		}}
	}
	return c
}

// Notes returns what must be saved with the task. Flush it first.
func (c *Client) Notes() []byte { return c.notes.bytes() }

// route returns the way to a file, and the path by which it is known there.
func (c *Client) route(path string) (*channel, string, error) {
	rest, shared := strings.CutPrefix(path, "@")
	if !shared {
		if c.home == nil {
			return nil, "", errNoFiles
		}
		return c.home, path, nil
	}
	name, rest, _ := strings.Cut(rest, "/")
	if c.shares[name] == nil {
		server, err := c.place.Shares.server(name, c.place.Run, c.task)
		if server == nil {
			return nil, "", c.seek(name, err)
		} else if err != nil {
			return nil, "", err
		}
		if c.shares == nil {
			c.shares = map[string]*channel{}
		}
		c.shares[name], c.notes.ofShare(name).Resets = server.channel(c.task), 1
	}
	return c.shares[name], cmp.Or(strings.TrimLeft(rest, "/"), "."), nil
}

func (c *Client) call(o op) (result, error) {
	to, path, err := c.route(o.Path)
	if err != nil {
		return result{}, err
	}
	o.Path = path
	return to.call(o)
}

func (c *Client) write(o op) error {
	to, path, err := c.route(o.Path)
	if err != nil {
		return err
	}
	o.Path = path
	return to.write(o)
}

// reset makes a call that empties or removes a file. Only one that succeeds counts.
func (c *Client) reset(v verb, path string) error {
	t := c.notes.tally(path)
	_, err := c.call(op{Verb: v, Path: path, Tally: tally{t.Appends, t.Resets + 1}})
	if err == nil {
		t.Resets++
	}
	return err
}

// ReadAt implements stdlib.Files.
func (c *Client) ReadAt(path string, p []byte, offset int64) (int, error) {
	p = p[:min(len(p), largestRead)]
	to, path, err := c.route(path)
	if err != nil {
		return 0, err
	}
	if to.server != nil && len(to.pending) == 0 {
		return to.server.files.ReadAt(path, p, offset)
	}
	r, err := to.call(op{Verb: verbRead, Path: path, Offset: offset, Size: len(p)})
	return copy(p, r.data), err
}

// WriteAt implements stdlib.Files.
func (c *Client) WriteAt(path string, data []byte, offset int64) error {
	return c.write(op{Verb: verbWrite, Path: path, Offset: offset, Tally: *c.notes.tally(path), data: data})
}

// Append implements stdlib.Files.
func (c *Client) Append(path string, data []byte) error {
	t := c.notes.tally(path)
	if len(data) == 0 { // It opens the file, and must fail now if it is to fail.
		_, err := c.call(op{Verb: verbAppend, Path: path, Tally: *t})
		return err
	}
	t.Appends++
	return c.write(op{Verb: verbAppend, Path: path, Tally: *t, data: data})
}

// Create implements stdlib.Files.
func (c *Client) Create(path string) error { return c.reset(verbCreate, path) }

// Remove implements stdlib.Files.
func (c *Client) Remove(path string) error { return c.reset(verbRemove, path) }

// Rename implements stdlib.Files.
func (c *Client) Rename(from, to string) error {
	if first, _, _ := strings.Cut(from, "/"); (from[0] == '@' || to[0] == '@') && !strings.HasPrefix(to+"/", first+"/") {
		return errors.New("the two paths are not in one share; read the file and write it there")
	}
	source, fromPath, err := c.route(from)
	if err != nil {
		return err
	}
	_, toPath, _ := c.route(to) // It goes the same way.
	a, b := c.notes.tally(from), c.notes.tally(to)
	_, err = source.call(op{Verb: verbRename, Path: fromPath, To: toPath, Tally: tally{a.Appends, a.Resets + 1}, ToTally: tally{b.Appends, b.Resets + 1}})
	if err == nil {
		a.Resets, b.Resets = a.Resets+1, b.Resets+1
	}
	return err
}

// Close implements stdlib.Files.
func (c *Client) Close(path string) error {
	if name, _, _ := strings.Cut(path, "/"); path[0] == '@' && c.shares[name[1:]] == nil {
		return nil // What was written there was flushed when the task left, and this is not worth a move.
	}
	to, path, err := c.route(path)
	if err != nil {
		return err
	}
	if to.server == nil && !to.written[path] { // Not worth a round trip.
		return to.failure(path)
	}
	_, err = to.call(op{Verb: verbClose, Path: path})
	delete(to.written, path)
	return cmp.Or(to.failure(path), err)
}

// Stat implements stdlib.Files.
func (c *Client) Stat(path string) (stdlib.FileInfo, error) {
	r, err := c.call(op{Verb: verbStat, Path: path})
	return r.Info, err
}

// List implements stdlib.Files.
func (c *Client) List(path string) ([]stdlib.Entry, error) {
	r, err := c.call(op{Verb: verbList, Path: path})
	return r.Entries, err
}

// Mkdir implements stdlib.Files.
func (c *Client) Mkdir(path string) error {
	_, err := c.call(op{Verb: verbMkdir, Path: path})
	return err
}

// Flush implements stdlib.Files. It asks nothing of a server that has had no writes.
func (c *Client) Flush(durable bool) error {
	err := c.home.flush(durable)
	for _, name := range slices.Sorted(maps.Keys(c.shares)) {
		err = cmp.Or(err, c.shares[name].flush(durable))
	}
	return err
}

// Hold implements stdlib.Holder. A file that is opened at home stays within reach
// for as long as it is open.
func (c *Client) Hold(path string, open bool) {
	if strings.HasPrefix(path, "@") || open && c.place.Home == nil {
		return
	}
	// Closing it elsewhere takes nothing away, since that may have to be repeated.
	if c.notes.hold(path, open) && c.place.Home != nil {
		c.place.Home.hold(path, open)
	}
}
