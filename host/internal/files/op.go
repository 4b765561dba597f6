// Package files makes a task's files follow it, and makes repeated work see them
// as it did the first time. A [Client] is one task's way to them, wherever it
// runs. A [Server] is where they are.
//
// Four rules give a task that is restarted the result of an undisturbed run:
//
//   - Every answer goes in the task's log, and the log is safe before the task's next change lands.
//   - A task numbers its changes, and a server makes each number once.
//   - Of a large read the log has only a checksum. Before the job destroys such bytes,
//     it is saved, so that nobody needs them again.
//   - Whatever is repeated is compared with the first time, and a difference stops the job.
package files

import (
	"errors"
	"hash/crc32"
	"io/fs"
	"os"
	"syscall"

	"github.com/godwit-vm/godwit/internal/hint"
	"github.com/godwit-vm/godwit/stdlib"
	"github.com/godwit-vm/godwit/wire"
)

// largestRead bounds one message. A reader asks again for the rest.
const largestRead = 1 << 20

type verb string

const (
	verbRead   verb = "read"
	verbReread verb = "reread" // A read that must give bytes with a known checksum.
	verbStat   verb = "stat"
	verbList   verb = "list"
	verbClose  verb = "close"
	verbFlush  verb = "flush"
	verbWrite  verb = "write" // Only the writes that go ahead of it.
	// verbClaim asks whether a file may be written at an offset, and gives its size.
	verbClaim verb = "claim"
	// These two stand around an os.run.
	verbCommand    verb = "command"
	verbCommandEnd verb = "command end"

	verbCreate verb = "create"
	verbTouch  verb = "touch" // Make the file if it is not there.
	verbRemove verb = "remove"
	verbRename verb = "rename"
	verbMkdir  verb = "mkdir"
)

// changes reports whether the op has a number.
func (v verb) changes() bool { return v.destroys() || v == verbTouch || v == verbMkdir }

// destroys reports whether the op takes away what was at its paths.
func (v verb) destroys() bool { return v == verbCreate || v == verbRemove || v == verbRename }

// An op is a call of stdlib.Files that a task waits for.
type op struct {
	verb     verb
	path, to string
	offset   int64
	size     int64
	// limit is the offset beyond which a read is logged by its checksum, or 0 if it is not logged.
	limit int64
	sum   uint32 // For verbReread.
	// saved says that the job has been saved since the server asked for that.
	saved bool
	// For verbFlush: durable puts the files on disk, and last says that the task has ended.
	durable, last bool
}

// atEnd is the offset of a write that appends.
const atEnd = -1

// A write is a change that a task does not wait for.
type write struct {
	path   string
	offset int64
	data   []byte
}

// A mark is how far a task has come with its changes at one server.
type mark struct {
	Count uint64 `json:"count"`
	Sum   uint32 `json:"sum"`
}

var castagnoli = crc32.MakeTable(crc32.Castagnoli)

func checksum(data []byte) uint32 { return crc32.Checksum(data, castagnoli) }

// mix is a step of FNV-1a, on a whole word.
func mix(sum, word uint32) uint32 { return (sum ^ word) * 16777619 }

func mixText(sum uint32, text string) uint32 {
	for i := range len(text) {
		sum = mix(sum, uint32(text[i]))
	}
	return mix(sum, uint32(len(text)))
}

func (m mark) afterWrite(w *write) mark {
	sum := mix(mix(mixText(m.Sum, w.path), uint32(w.offset)), uint32(w.offset>>32))
	return mark{m.Count + 1, crc32.Update(sum, castagnoli, w.data)}
}

func (m mark) afterOp(o *op) mark { return mark{m.Count + 1, o.digest(m.Sum)} }

func (o *op) digest(sum uint32) uint32 {
	return mixText(mixText(mixText(sum, string(o.verb)), o.path), o.to)
}

// A request is a task's buffered writes, and then one op.
type request struct {
	task string
	// from is the task's mark ahead of the writes, and to is that after them.
	from, to mark
	writes   []write
	// repeated says that the task's log shows the writes to have been made before.
	repeated bool
	op       op
}

// A result is what came of a request.
type result struct {
	problem *problem
	info    stdlib.FileInfo
	entries []stdlib.Entry
	data    []byte
	// unlogged says that the data need not be logged: the server will ask for a save before the job destroys it.
	unlogged bool
	// limit is the offset up to which the server would have had a read logged as it is.
	limit int64
	// saveFirst says that the op has not been done, and must wait until the job has been saved.
	saveFirst bool
	// conflict, if it has a text, says why the job cannot go on.
	conflict hint.Error
	failed   []failure // Of the writes.
}

type failure struct {
	path    string
	problem problem
}

// A problem is an error that keeps its meaning on another machine.
type problem struct {
	text      string
	absent    bool
	denied    bool
	forbidden bool // By the operating system.
	misplaced bool // A folder is where a file should be, or the other way round.
}

func problemOf(err error) *problem {
	if err == nil {
		return nil
	}
	p := &problem{
		text: err.Error(), absent: errors.Is(err, fs.ErrNotExist), denied: errors.Is(err, stdlib.ErrDenied), forbidden: errors.Is(err, fs.ErrPermission),
		misplaced: errors.Is(err, syscall.EISDIR) || errors.Is(err, syscall.ENOTDIR),
	}
	// Their paths are the server's, not the program's.
	if inner, ok := err.(*fs.PathError); ok {
		p.text = inner.Err.Error()
	} else if inner, ok := err.(*os.LinkError); ok {
		p.text = inner.Err.Error()
	}
	return p
}

func (p *problem) Error() string { return p.text }

func (p *problem) Is(target error) bool {
	return p.absent && target == fs.ErrNotExist || p.denied && target == stdlib.ErrDenied || p.forbidden && target == fs.ErrPermission
}

// refused reports whether a write failed for its path, and not for the state of the disk. Then none of it has landed.
func (p *problem) refused() bool { return p.absent || p.denied || p.forbidden || p.misplaced }

func (p *problem) err() error {
	if p == nil {
		return nil
	}
	return p
}

var errMalformed = errors.New("a message about files is malformed")

func encode(code func(*wire.Coder)) []byte {
	c := wire.NewWriter(nil)
	code(c)
	return c.Data()
}

func decode(data []byte, code func(*wire.Coder)) error {
	c := wire.NewReader(data)
	code(c)
	if c.Failed() || len(c.Data()) > 0 {
		return errMalformed
	}
	return nil
}

func (m *mark) code(c *wire.Coder) {
	c.Uint(&m.Count)
	c.Sum(&m.Sum)
}

func (r *request) code(c *wire.Coder) {
	c.Text(&r.task)
	r.from.code(c)
	r.to.code(c)
	var lastPath string
	wire.List(c, &r.writes, func(c *wire.Coder, w *write) {
		same := w.path == lastPath
		c.Flag(&same)
		if same {
			w.path = lastPath
		} else {
			c.Text(&w.path)
		}
		lastPath = w.path
		c.Int(&w.offset)
		c.Bytes(&w.data)
	})
	c.Flag(&r.repeated)
	o := &r.op
	c.Text((*string)(&o.verb))
	c.Text(&o.path)
	c.Text(&o.to)
	c.Int(&o.offset)
	c.Int(&o.size)
	c.Int(&o.limit)
	c.Sum(&o.sum)
	c.Flag(&o.saved)
	c.Flag(&o.durable)
	c.Flag(&o.last)
}

// sound reports whether a request from another host keeps within bounds.
func (r *request) sound() bool {
	for _, w := range r.writes {
		if w.offset < atEnd {
			return false
		}
	}
	return r.op.size >= 0 && r.op.size <= largestRead && r.op.offset >= 0 && r.to.Count-r.from.Count == uint64(len(r.writes))
}

func (r *result) code(c *wire.Coder) {
	r.codeAnswer(c)
	c.Bytes(&r.data)
	c.Flag(&r.unlogged)
	c.Int(&r.limit)
	c.Flag(&r.saveFirst)
	c.Text(&r.conflict.Text)
	c.Text(&r.conflict.Hint)
	wire.List(c, &r.failed, codeFailure)
}

func codeFailure(c *wire.Coder, f *failure) {
	c.Text(&f.path)
	f.problem.code(c)
}

// codeAnswer codes what the program can see of a result. Stored logs hold this.
func (r *result) codeAnswer(c *wire.Coder) {
	codeProblem(c, &r.problem)
	c.Int(&r.info.Size)
	c.Flag(&r.info.Folder)
	wire.List(c, &r.entries, func(c *wire.Coder, e *stdlib.Entry) {
		c.Text(&e.Name)
		c.Flag(&e.Folder)
	})
}

func codeProblem(c *wire.Coder, field **problem) {
	present := *field != nil
	c.Flag(&present)
	if !present {
		return
	}
	if *field == nil {
		*field = new(problem)
	}
	(*field).code(c)
}

func (p *problem) code(c *wire.Coder) {
	c.Text(&p.text)
	c.Flag(&p.absent)
	c.Flag(&p.denied)
	c.Flag(&p.forbidden)
	c.Flag(&p.misplaced)
}
