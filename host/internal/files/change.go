package files

import (
	"bytes"
	"path/filepath"
	"slices"

	"github.com/godwit-vm/godwit/internal/hint"
)

// This file makes each of a task's changes once.

const otherChanges = "it has made other changes to files than it did the first time"

// claim answers a task that is about to write at an offset.
func (s *Server) claim(r *request, answer *result) {
	o := &r.op
	answer.info, _ = s.files.Stat(o.path) // The write itself will fail.
	if o.offset >= answer.info.Size {
		return
	}
	s.mu.Lock()
	repeated := r.to.Count < s.history.done(r.task).Count
	s.mu.Unlock()
	free, _ := s.inUse.release(o.saved || repeated, s.locate, o.path)
	answer.saveFirst = !free
}

// change does an op that alters files, unless the task is repeating it.
//
// One that fails has altered nothing, and does not count as made. So no result need
// be kept: the task's log has it, or else the op is simply tried again.
func (s *Server) change(r *request, answer *result) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	o, reached, done := &r.op, r.to.afterOp(&r.op), s.history.done(r.task)
	if reached.Count <= done.Count {
		if reached.Count == done.Count && reached != done && !s.lenient {
			answer.conflict.Text = otherChanges
		}
		return nil
	}
	c := change{Task: r.task, First: reached.Count, Last: reached.Count, Sum: reached.Sum, Verb: o.verb, Path: o.path, To: o.to}
	c.Owed = s.history.payOp(r.task, o)
	if c.Owed != nil {
		c.Verb = verbWrite // An earlier release has made it, so only its number is noted.
		return s.begin(c)
	}
	if o.verb.destroys() {
		free, destroyed := s.inUse.release(o.saved, s.locate, o.path, o.to)
		if !free {
			answer.saveFirst = true
			return nil
		}
		defer destroyed()
	}
	if s.journal == nil || s.leavesNoTrace(o) {
		err := s.apply(o)
		if err == nil && s.journal == nil {
			s.history.reach(&c)
		}
		return err
	}
	c.Path, c.To = s.target(o.verb, o.path), s.target(o.verb, o.to)
	// The record goes first. After a kill, the files show whether the op followed.
	if err := s.record(record{Change: &c}); err != nil {
		return err
	}
	err := s.apply(o)
	s.history.settle(&c, err == nil)
	s.journal.add(record{Made: new(err == nil)})
	return err
}

// leavesNoTrace reports whether an op will alter nothing, and can as well be done again.
func (s *Server) leavesNoTrace(o *op) bool {
	if o.verb == verbCreate {
		return false
	}
	_, err := s.files.Stat(o.path)
	return (err == nil) == (o.verb == verbTouch || o.verb == verbMkdir)
}

func (s *Server) apply(o *op) error {
	switch o.verb {
	case verbCreate:
		return s.files.Create(o.path)
	case verbTouch:
		return s.files.Append(o.path, nil)
	case verbRemove:
		return s.files.Remove(o.path)
	case verbRename:
		return s.files.Rename(o.path, o.to)
	}
	return s.files.Mkdir(o.path)
}

// record writes to the journal, which then has all the answers so far.
func (s *Server) record(records ...record) error {
	s.inputs.keep()
	return s.journal.record(&s.history, records...)
}

// begin notes a run of writes as made. Whether they landed shows in the files' sizes.
func (s *Server) begin(c change) error {
	if s.journal == nil {
		s.history.reach(&c)
		return nil
	}
	err := s.record(record{Change: &c})
	if err == nil {
		s.history.settle(&c, true)
	}
	return err
}

// write makes those of a request's writes that are new, or that a file has lost.
func (s *Server) write(r *request, denials map[string]error, answer *result) {
	s.mu.Lock()
	defer s.mu.Unlock()
	done := s.history.done(r.task)
	if !s.lenient && !r.agreesWith(done) {
		answer.conflict.Text = otherChanges
		return
	}
	c := change{Task: r.task, First: r.from.Count + 1, Last: r.to.Count, Sum: r.to.Sum, Verb: verbWrite}
	if s.journal == nil {
		s.writeUnnoted(r, &c, denials, answer)
		return
	}
	if err := s.checkEnds(r, done); err != nil {
		answer.conflict = *hint.Of(err)
		return
	}
	s.Turn.Lock()
	defer s.Turn.Unlock()
	writes := s.plan(r, done, &c)
	if c.Last <= done.Count && len(c.Runs) == 0 {
		return
	}
	if err := s.begin(c); err != nil {
		for _, run := range c.Runs {
			answer.fail(run.written(), err)
		}
		return
	}
	for i := range writes {
		answer.fail(writes[i].path, s.put(&writes[i], denials[writes[i].path]))
	}
	// All must have landed before the journal has another change.
	for _, run := range c.Runs {
		answer.fail(run.Path, s.files.Close(run.Path))
	}
	c.Runs = slices.DeleteFunc(slices.Clone(c.Runs), func(r run) bool { return !answer.refused(r.Path) })
	if len(c.Runs) > 0 {
		s.history.refuse(c.Task, c.Runs)
		s.journal.add(record{Refused: &c})
	}
}

// takeNew counts a write as made and reports true, unless it is repeated or needs the journal.
func (s *Server) takeNew(task string, from, to mark) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	t := s.history.of(task)
	if s.journal != nil || from.Count <= t.Done.Count && from != t.Done {
		return false
	}
	t.Done = to
	return true
}

// writeUnnoted is write for a server with no journal.
func (s *Server) writeUnnoted(r *request, c *change, denials map[string]error, answer *result) {
	t := s.history.of(r.task)
	done := t.Done.Count
	s.history.reach(c)
	for i := range r.writes {
		w, number := &r.writes[i], c.First+uint64(i)
		if r.repeated || number <= done && !s.history.wasRefused(r.task, number, w.path) {
			continue
		}
		own := run{Path: w.path, First: number, Last: number}
		t.retried(own)
		answer.fail(w.path, s.put(w, denials[w.path]))
		if answer.refused(w.path) {
			s.history.refuse(r.task, []run{own})
		}
	}
}

// fail notes the first failure of the writes to a file.
func (r *result) fail(path string, err error) {
	if err != nil && !slices.ContainsFunc(r.failed, func(f failure) bool { return f.path == path }) {
		r.failed = append(r.failed, failure{path, *problemOf(err)})
	}
}

func (r *result) refused(path string) bool {
	return slices.ContainsFunc(r.failed, func(f failure) bool { return f.path == path && f.problem.refused() })
}

func (s *Server) put(w *write, denial error) error {
	switch {
	case denial != nil:
		return denial
	case w.offset == atEnd:
		return s.files.Append(w.path, w.data)
	}
	return s.files.WriteAt(w.path, w.data, w.offset)
}

// agreesWith reports whether the writes lead through a mark, if they reach it at all.
func (r *request) agreesWith(done mark) bool {
	if done.Count < r.from.Count || done.Count > r.to.Count {
		return true
	}
	at := r.from
	for i := 0; at.Count < done.Count; i++ {
		at = at.afterWrite(&r.writes[i])
	}
	return at == done
}

// plan returns the writes that are to be made, and gives the change a run for each file.
func (s *Server) plan(r *request, done mark, c *change) (writes []write) {
	runs := map[[2]string]int{}
	for i, w := range r.writes {
		number, written := c.First+uint64(i), w.path
		repairs := r.repeated || number <= done.Count && !s.history.wasRefused(r.task, number, written)
		if repairs {
			w.path = s.history.redoTarget(r.task, number, written)
		}
		if w.path == "" {
			continue
		}
		if owed := s.history.payWrite(r.task, &w); owed != nil {
			c.Owed = append(slices.DeleteFunc(c.Owed, owed.same), *owed)
			continue
		}
		at, begun := runs[[2]string{w.path, written}]
		if !begun {
			at = len(c.Runs)
			runs[[2]string{w.path, written}] = at
			c.Runs = append(c.Runs, s.newRun(w.path, written, number, repairs))
		}
		s.extend(&c.Runs[at], &w, number)
		if len(w.data) > 0 {
			writes = append(writes, w)
		}
	}
	return writes
}

func (s *Server) newRun(path, written string, first uint64, repairs bool) run {
	info, err := s.files.Stat(path) // An absent file is an empty one.
	if err != nil && repairs {
		_, _ = s.files.Mkdir(filepath.Dir(path)), s.files.Append(path, nil) // The write will fail if these have.
	}
	r := run{Path: path, First: first, Before: info.Size, After: info.Size}
	if written != path {
		r.As = written
	}
	if real := s.realName(path); real != key(path) {
		r.Real = real
	}
	return r
}

// extend adds a write to a run, and takes from an append what has already landed.
func (s *Server) extend(r *run, w *write, number uint64) {
	r.Last = number
	if w.offset != atEnd {
		r.Overwrites = r.Overwrites || w.offset < r.After
		r.After = max(r.After, w.offset+int64(len(w.data)))
		return
	}
	r.Appends = true
	if extra := s.history.surplus[r.file()]; extra.Size > r.Landed && r.After == r.Before {
		there := make([]byte, min(extra.Size-r.Landed, int64(len(w.data))))
		n, _ := s.readFull(w.path, there, extra.At+r.Landed) // What cannot be read has not landed.
		if n == len(there) && bytes.HasPrefix(w.data, there) {
			r.Landed, w.data = r.Landed+int64(n), w.data[n:]
		}
	}
	r.After += int64(len(w.data))
}
