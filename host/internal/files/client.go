package files

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/godwit-vm/godwit/host/internal/replay"
	"github.com/godwit-vm/godwit/stdlib"
	"github.com/godwit-vm/godwit/wire"
)

// A Place says where a task's files are. It is the same for all of a job's tasks
// on one host.
type Place struct {
	// Home is set where the task is at its home, and Away elsewhere.
	Home *Server
	Away bool
	// Shares may be nil.
	Shares *JobShares
}

// At returns a home that has some files, or none if they are nil. With lenient, a
// job goes on even if they do not agree with its snapshot.
func At(files stdlib.Files, lenient bool) Place {
	if files == nil {
		return Place{}
	}
	server := NewServer(files)
	server.lenient = lenient
	return Place{Home: server}
}

// Fresh returns the place as if no task had changed a file there.
func (p Place) Fresh() Place {
	if p.Home != nil {
		p.Home = At(p.Home.files, p.Home.lenient).Home
	}
	return p
}

// Empty reports whether a task here has no files at all.
func (p Place) Empty() bool { return p.Home == nil && !p.Away && p.Shares == nil }

// A Task is what a client needs of the task that it serves.
type Task interface {
	ID() string
	Log() *replay.Log
	// AskHome sends the log, and then a request for the home's [Server.Serve], and waits for the reply.
	AskHome(request []byte) ([]byte, error)
	// SendLog hands the log to a keeper in this process.
	SendLog()
	// Commit returns once the log is as safe as the job is.
	Commit() error
	// Mirrored reports whether a task that is at home could go on without it.
	Mirrored() bool
	// MayWait reports whether a call may be put off, while the task goes to a share or the job is saved.
	MayWait() bool
	// Abort ends the job, since going on could give a wrong result.
	Abort(why error)
}

// A Client is one task's stdlib.Files, for one stay at a place.
type Client struct {
	place  Place
	task   Task
	log    *replay.Log
	notes  notes
	home   *channel
	shares map[string]*channel
	search search
	reader reader
	saving saving
	// committed is when the last commit was asked for.
	committed time.Time
}

// NewClient takes up the notes that were saved with a task.
func NewClient(place Place, task Task, saved []byte) *Client {
	c := &Client{place: place, task: task, log: task.Log(), notes: readNotes(saved), shares: map[string]*channel{}}
	c.reader = newReader(c.notes.reads)
	switch {
	case place.Home != nil:
		c.home = c.newChannel("", place.Home)
		c.home.commit = c.commitAtHome
	case place.Away:
		c.home = c.newChannel("", nil)
		c.home.commit = func() error { return nil } // The log goes ahead of the request.
	}
	return c
}

// commitAtHome need not wait unless a host has a mirror: the journal takes the log ahead of the change.
// With a mirror it waits even for answers that were expected. The server that would give them again
// dies with this process, so only the log can tell the next home which changes were made.
func (c *Client) commitAtHome() error {
	if c.log.On() && c.task.Mirrored() {
		c.committed = time.Time{}
		return c.commit()
	}
	return c.sendLog()
}

func (c *Client) newChannel(name string, server *Server) *channel {
	to := &channel{
		exchange: c.askHome, server: server, task: c.task.ID(), progress: c.notes.at(name),
		ends: map[string]*int64{},
	}
	if server != nil {
		to.exchange = func(r *request) (result, error) { return server.do(r, false), nil }
	}
	return to
}

func (c *Client) askHome(r *request) (answer result, err error) {
	reply, err := c.task.AskHome(encode(r.code))
	if err != nil {
		return answer, err
	}
	return answer, decode(reply, answer.code)
}

func (c *Client) sendLog() error {
	if c.log.Fresh() > 0 {
		c.task.SendLog()
	}
	return nil
}

// Notes returns what must be saved with the task. Flush it first.
func (c *Client) Notes() []byte {
	c.absorb()
	c.notes.reads = c.reader.all()
	c.stampShares()
	return c.notes.bytes()
}

// route returns the way to a file, and the path by which it is known there.
func (c *Client) route(path string) (*channel, string, error) {
	name, rest, shared := splitShare(path)
	if !shared {
		if c.home == nil {
			return nil, "", errNoFiles
		}
		return c.home, path, nil
	}
	if c.shares[name] == nil {
		if err := c.openShare(name); err != nil {
			return nil, "", err
		}
	}
	return c.shares[name], rest, nil
}

// send is channel.send, with what the server may demand of the whole job.
func (c *Client) send(to *channel, o op, repeated bool) (result, error) {
	o.saved = c.saving.saved
	r, err := to.send(o, repeated || len(to.pending) > 0 && c.log.Has(replay.File))
	switch {
	case err != nil:
		return r, err
	case r.conflict.Text != "":
		return r, c.abort(&r.conflict)
	case r.saveFirst && c.task.MayWait():
		return r, c.awaitSave()
	case r.saveFirst:
		c.saving.saved = true
		return c.send(to, o, repeated)
	case o.verb.destroys() || o.verb == verbClaim:
		c.saving.saved = false
	}
	return r, nil
}

// abort gives an error that the program never sees.
func (c *Client) abort(why error) error {
	c.task.Abort(why)
	return stdlib.ErrLater
}

// ask does an op or, in work that is repeated, gives its logged answer.
//
// Invariant: an answer in the log says that all the task's earlier writes were made.
func (c *Client) ask(to *channel, o op) (r result, err error) {
	question := o.digest(to.progress.Sum)
	asked := question
	code := func(coder *wire.Coder) {
		coder.Sum(&asked)
		r.codeAnswer(coder)
	}
	if logged, ok := c.log.Recall(replay.File); ok {
		if decode(logged, code) != nil || asked != question {
			return r, c.abort(fmt.Errorf("its work on files, up to the %s of %q, is not what it was", o.verb, o.path))
		}
		err = c.sendWrites(nil, true) // A server may have to repair a file with them.
		if o.verb == verbClose || o.verb == verbWrite {
			_ = to.failure(o.path) // The logged answer has it.
		}
		if to.server != nil {
			to.server.recalled(&o)
		}
	} else {
		r, err = c.askServer(to, o)
		if err == nil {
			c.note(o, &r, code)
		}
	}
	if err != nil {
		return r, err
	}
	if o.verb.changes() {
		to.progress.mark = to.progress.afterOp(&o)
	}
	return r, r.problem.err()
}

func (c *Client) askServer(to *channel, o op) (r result, err error) {
	if o.verb.changes() && c.saving.due {
		return r, c.awaitSave()
	}
	if err := c.sendWrites(to, false); err != nil {
		return r, err
	}
	// Closing a small file that was only read is not worth a round trip.
	if o.verb != verbClose || to.server != nil || to.ends[o.path] != nil || c.reader.unlogged[o.path] || len(to.pending) > 0 {
		r, err = c.send(to, o, false)
	}
	if err == nil && (o.verb == verbClose || o.verb == verbWrite) {
		r.problem = cmp.Or(to.failure(o.path), r.problem)
	}
	return r, err
}

// channels returns them in an order that does not depend on Go's maps.
func (c *Client) channels() []*channel {
	all := make([]*channel, 0, 2)
	if c.home != nil {
		all = append(all, c.home)
	}
	if len(c.shares) > 0 { // Sorting nothing would still cost each call an allocation.
		for _, name := range slices.Sorted(maps.Keys(c.shares)) {
			all = append(all, c.shares[name])
		}
	}
	return all
}

// sendWrites sends those that wait for any server but one.
func (c *Client) sendWrites(except *channel, repeated bool) error {
	for _, to := range c.channels() {
		if to == except || len(to.pending) == 0 {
			continue
		}
		if _, err := c.send(to, op{verb: verbWrite}, repeated); err != nil {
			return err
		}
	}
	return nil
}

func (c *Client) note(o op, r *result, code func(*wire.Coder)) {
	switch {
	case !c.log.On():
	case r.problem != nil || o.verb == verbStat || o.verb == verbList:
		c.log.Note(replay.File, encode(code))
	default: // A server answers a change that it has made before with success.
		c.log.NoteExpected(replay.File, encode(code))
	}
}

// call is ask for an op whose path is the program's.
func (c *Client) call(v verb, path string) (result, error) {
	to, there, err := c.route(path)
	if err != nil {
		return result{}, err
	}
	r, err := c.ask(to, op{verb: v, path: there})
	if errors.Is(err, stdlib.ErrLater) {
		return r, err
	}
	if v != verbList && v != verbMkdir && (v != verbStat || c.reader.opening) {
		c.forget(path)
	}
	switch {
	case v == verbClose || v == verbRemove:
		delete(to.ends, there)
	case err == nil && v == verbCreate:
		to.ends[there] = new(int64)
	}
	return r, err
}

// Create implements stdlib.Files.
func (c *Client) Create(path string) error {
	_, err := c.call(verbCreate, path)
	return err
}

// Remove implements stdlib.Files.
func (c *Client) Remove(path string) error {
	_, err := c.call(verbRemove, path)
	return err
}

// Mkdir implements stdlib.Files.
func (c *Client) Mkdir(path string) error {
	_, err := c.call(verbMkdir, path)
	return err
}

// Stat implements stdlib.Files.
func (c *Client) Stat(path string) (stdlib.FileInfo, error) {
	r, err := c.call(verbStat, path)
	return r.info, err
}

// List implements stdlib.Files.
func (c *Client) List(path string) ([]stdlib.Entry, error) {
	r, err := c.call(verbList, path)
	return r.entries, err
}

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
	_, err = c.ask(source, op{verb: verbRename, path: fromPath, to: toPath})
	c.forget(from)
	c.forget(to)
	delete(source.ends, fromPath)
	delete(source.ends, toPath)
	return err
}

// Close implements stdlib.Files.
func (c *Client) Close(path string) error {
	if name, _, shared := splitShare(path); shared && c.shares[name] == nil {
		return c.closeElsewhere(path)
	}
	_, err := c.call(verbClose, path)
	return err
}

// Flush implements stdlib.Files.
func (c *Client) Flush(durable bool) error {
	return c.flush(op{verb: verbFlush, durable: durable}, false)
}

// Finish is Flush for a task that has ended. With last, it has run to its end, and will not be called again.
func (c *Client) Finish(last bool) error { return c.flush(op{verb: verbFlush, last: last}, true) }

func (c *Client) flush(o op, ended bool) (err error) {
	for _, to := range c.channels() {
		err = cmp.Or(err, c.flushOne(to, o))
	}
	for _, server := range slices.Sorted(maps.Keys(c.notes.progress)) {
		err = cmp.Or(c.notes.progress[server].fatalFailure(ended), err)
	}
	return err
}

// flushOne asks nothing of a server elsewhere that has had no writes. One here
// is told in any case, so that it closes what was only read.
func (c *Client) flushOne(to *channel, o op) error {
	if to.server == nil && !to.unflushed {
		return nil
	}
	o.durable = o.durable && to.unsynced
	r, err := c.send(to, o, false)
	to.unflushed, to.unsynced = false, to.unsynced && !o.durable
	return cmp.Or(err, r.problem.err())
}

// Hold implements stdlib.Holder. A file that is opened at home stays within reach
// for as long as it is open.
func (c *Client) Hold(path string, open bool) {
	_, _, shared := splitShare(path)
	if !shared && strings.HasPrefix(key(path), "@") {
		return // Its key would name a share.
	}
	c.notes.open.add(path, open)
	if shared || open && c.place.Home == nil {
		return
	}
	changed := c.notes.held.add(path, open)
	// Closing it elsewhere takes nothing away, since that may have to be repeated.
	if changed && c.place.Home != nil {
		c.place.Home.hold(path, open)
	}
}
