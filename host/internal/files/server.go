package files

import (
	"cmp"
	"fmt"
	"sync"

	"github.com/godwit-vm/godwit/internal/hint"
	"github.com/godwit-vm/godwit/stdlib"
	"github.com/godwit-vm/godwit/wire"
)

var errNoFiles = fmt.Errorf("%w: this task has been given no files of its home", stdlib.ErrDenied)

// A Server has a job's files, at its home or in a share.
type Server struct {
	files stdlib.Files
	// Gate, if not nil, says what a task that is away may reach. Set it before use.
	Gate *Gate
	// Turn is held while writes are planned and made, since the plan rests on the files' sizes.
	// Servers with journals that may append to one file must be given the same, before use.
	Turn sync.Locker
	// lenient lets the job go on with files that do not agree with what it has seen of them.
	lenient bool
	share   string // Its name, or "" at a home.
	inUse   *inUse
	inputs  inputs

	// mu is held while a file is changed, so the journal has the changes in their true order.
	mu      sync.Mutex
	history history
	journal *journal // Or nil.
	held    counts
	// stamps are the last two lots that a snapshot may have, the newer first.
	stamps [2][]wire.Stamp
	// cutInDoubt holds the sizes of the files that were found short after a kill within a command.
	// Someone else may have cut them, so the job must not write past their ends.
	cutInDoubt map[string]int64
}

// NewServer serves files.
func NewServer(files stdlib.Files) *Server {
	return &Server{
		files: files, Turn: new(sync.Mutex), inUse: newInUse(), history: newHistory(), held: counts{},
		inputs: inputs{kept: map[string]bool{}, fresh: map[string]bool{}},
	}
}

// Files returns what is served.
func (s *Server) Files() stdlib.Files { return s.files }

// Lenient reports whether the job goes on even with files that do not agree with its snapshot.
func (s *Server) Lenient() bool { return s != nil && s.lenient }

// KeepOpen lets a saved task go on with the files that it had open at home.
func (s *Server) KeepOpen(savedNotes []byte) {
	if len(savedNotes) == 0 {
		return
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	for name, count := range readNotes(savedNotes).held {
		s.held[name] = max(s.held[name], count)
	}
}

func (s *Server) hold(name string, open bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.held.add(name, open)
}

func (s *Server) isHeld(path string) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.held[key(path)] > 0
}

// name returns a path as the program spells it.
func (s *Server) name(path string) string {
	if s.share == "" {
		return path
	}
	return "@" + s.share + "/" + path
}

// Serve answers the request of a task that is away. Any goroutine may call it.
// A nil server denies everything.
func (s *Server) Serve(message []byte) []byte {
	var r request
	if decode(message, r.code) != nil || !r.sound() {
		return nil
	}
	if s == nil {
		denial := result{problem: problemOf(errNoFiles)}
		return encode(denial.code)
	}
	r.op.durable = false // Whoever saves the job sees to that.
	answer := s.do(&r, true)
	return encode(answer.code)
}

// admit says whether a task that is away may use a path.
func (s *Server) admit(v verb, path, to string) error {
	switch {
	case s.Gate == nil || v == verbFlush || v == verbClose || path == "":
		return nil
	case v == verbRemove || v == verbRename:
		return cmp.Or(s.Gate.checkName(path), s.Gate.checkName(cmp.Or(to, path)))
	}
	// Only the very spelling: through a link, "a/../b" need not be "b".
	open := s.isHeld(path) && s.Gate.same(path, key(path))
	return s.Gate.check(path, open)
}

// do makes a request's writes, and then does its op.
func (s *Server) do(r *request, away bool) (answer result) {
	o := &r.op
	if len(r.writes) > 0 {
		s.write(r, s.denials(r.writes, away), &answer)
	}
	var err error
	if away {
		err = s.admit(o.verb, o.path, o.to)
	}
	if err == nil && answer.conflict.Text == "" {
		err = s.doOp(r, &answer)
	}
	answer.problem = problemOf(err)
	return answer
}

// denials says which of the paths a task may not write to, and why.
func (s *Server) denials(writes []write, away bool) map[string]error {
	if !away {
		return nil
	}
	denials := map[string]error{}
	for _, w := range writes {
		if _, known := denials[w.path]; !known {
			denials[w.path] = s.admit(verbWrite, w.path, "")
		}
	}
	return denials
}

func (s *Server) doOp(r *request, answer *result) (err error) {
	switch o := &r.op; o.verb {
	case verbWrite:
	case verbRead:
		return s.read(o, answer)
	case verbReread:
		return s.reread(o, answer)
	case verbStat:
		s.inUse.restart(o.path)
		s.inputs.add(o.path)
		answer.info, err = s.files.Stat(o.path)
	case verbList:
		answer.entries, err = s.files.List(o.path)
	case verbClose:
		s.inUse.finish(o.path)
		return s.files.Close(o.path)
	case verbCommand:
		return s.beginCommand(r, answer)
	case verbCommandEnd:
		return s.endCommand(r.task)
	case verbFlush:
		return s.flush(r, answer)
	case verbClaim:
		s.claim(r, answer)
	case verbCreate, verbTouch, verbRemove, verbRename, verbMkdir:
		return s.change(r, answer)
	default:
		return fmt.Errorf("the home does not know how to %q; install the same release there", o.verb)
	}
	return err
}

// recalled takes note of an op that a task has answered from its log.
func (s *Server) recalled(o *op) {
	switch o.verb {
	case verbStat:
		s.inputs.add(o.path)
	case verbClose:
		s.inUse.finish(o.path)
	}
}

func (s *Server) flush(r *request, answer *result) error {
	err := s.files.Flush(r.op.durable)
	s.mu.Lock()
	defer s.mu.Unlock()
	if r.op.last && !s.lenient && r.to.Count < s.history.done(r.task).Count {
		answer.conflict.Text = "it has ended before making all the changes to files that it made the first time"
	}
	if err == nil && r.op.durable && s.share != "" {
		s.history.forget(func(c *change) bool { return c.Last <= r.to.Count }) // They are on disk, and need no repair.
	}
	s.journal.rest()
	return err
}

func (s *Server) readAt(path string, p []byte, offset int64) (int, error) {
	n, err := s.files.ReadAt(path, p, offset)
	s.inUse.noteRead(path, offset, p[:n])
	return n, err
}

func (s *Server) read(o *op, answer *result) error {
	if o.limit > 0 {
		answer.limit = s.inUse.logsUpTo(o.limit)
	}
	// The promise to keep the bytes comes first, so that no change can slip in between.
	unlogged := o.limit > 0 && o.offset >= answer.limit && s.inUse.refer(o.path, s.locate)
	size := o.size
	if o.offset < answer.limit {
		size = min(size, answer.limit-o.offset)
	}
	data := make([]byte, size)
	n, err := s.readAt(o.path, data, o.offset)
	answer.data, answer.unlogged = data[:n], unlogged && n > 0
	if unlogged && n < len(data) {
		s.inUse.finish(o.path)
	}
	return err
}

func (s *Server) reread(o *op, answer *result) error {
	s.inUse.refer(o.path, s.locate)
	data := make([]byte, o.size)
	n, err := s.readFull(o.path, data, o.offset)
	answer.data = data[:n]
	s.inUse.noteRead(o.path, o.offset, answer.data)
	if !s.lenient && (n < len(data) || checksum(data) != o.sum) {
		answer.conflict = *hint.Of(&ChangedError{s.name(o.path), "has changed since the job read it, and the job must read it again"})
	}
	return err
}

// readFull fills p, unless the file ends first.
func (s *Server) readFull(path string, p []byte, offset int64) (filled int, err error) {
	for n := 1; n > 0 && err == nil && filled < len(p); filled += n {
		n, err = s.files.ReadAt(path, p[filled:], offset+int64(filled))
	}
	return filled, err
}
