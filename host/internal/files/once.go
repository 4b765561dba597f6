package files

import (
	"cmp"
	"errors"
	"io/fs"
)

// A history is what has been done to one file.
type history struct {
	done map[string]*progress // By task.
	// end is the size that the last append left, if there is a journal.
	end int64
	// surplus is what an earlier process may have appended beyond that.
	surplus int64
	// renamed says that it has been one end of a rename. Doing its work anew
	// would then take the other end's too.
	renamed bool
}

// progress is how far one task has ever got with one file.
type progress struct {
	tally
	// torn is how much of the next append had landed when the process was killed.
	torn int
	// checking says that the task has skipped emptying the file, and that so far
	// it has written again just what the first matched bytes were.
	checking bool
	matched  int64
}

// A truncater is a stdlib.Files that can cut a file.
type truncater interface {
	Truncate(path string, size int64) error
}

func (s *Server) progress(task, path string) (*history, *progress) {
	h := s.history[path] // Most paths are their own key.
	if h == nil {
		if h = s.history[key(path)]; h == nil {
			h = &history{done: map[string]*progress{}}
			s.history[key(path)] = h
		}
	}
	p := h.done[task]
	if p == nil {
		p = new(progress)
		h.done[task] = p
	}
	return h, p
}

// change does an op that alters a file, unless the task is repeating it.
//
// A task may not repeat itself exactly: after its home was killed the clock gives
// other answers, and it may notice a file that it had made. So appends and resets
// are counted apart and for each file, and a file that only this task has touched
// is written anew as soon as skipping would leave it wrong.
func (s *Server) change(task string, o *op) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	h, p := s.progress(task, o.Path)
	alone := len(h.done) == 1 && !s.partial
	switch o.Verb {
	case verbAppend:
		return s.append(task, o, h, p)
	case verbWrite:
		return s.write(task, o, h, p, alone && !h.renamed)
	case verbCreate:
		return s.create(task, o, h, p, alone)
	}
	if o.Tally.Resets <= p.Resets {
		return nil
	}
	return s.takeAway(task, o, h, p)
}

func (s *Server) append(task string, o *op, h *history, p *progress) error {
	data, pieces := o.data, o.Pieces
	for len(pieces) > 0 && o.Tally.Appends-uint64(len(pieces)) < p.Appends {
		data, pieces = data[pieces[0]:], pieces[1:]
	}
	p.checking = p.checking && len(o.data) == 0
	if len(pieces) == 0 {
		if o.Tally.Appends < p.Appends || o.Tally.Resets < p.Resets || len(o.data) > 0 {
			return nil
		}
		return s.files.Append(o.Path, nil)
	}
	torn := min(p.torn, pieces[0])
	if o.Tally.Appends-uint64(len(pieces)) > p.Appends {
		torn = 0 // The file was cut within an append that is not being repeated.
	}
	before := *p
	*p = progress{tally: o.Tally}
	if s.journal == nil {
		return s.files.Append(o.Path, data)
	}
	if s.Turn != nil {
		s.Turn.Lock()
		defer s.Turn.Unlock()
	}
	// The record goes first. Whether the data followed shows in the file's size.
	info, _ := s.files.Stat(o.Path) // An absent file is an empty one.
	first := h.end == 0
	torn += s.landed(o.Path, h, data[torn:])
	h.end = info.Size - h.surplus + int64(len(data)-torn)
	err := s.record(entry{Task: task, Path: o.Path, Tally: p.tally, End: h.end, Pieces: pieces})
	if err == nil && first {
		err = s.journal.anchor()
	}
	if err == nil {
		err = cmp.Or(s.files.Append(o.Path, data[torn:]), s.files.Close(o.Path))
	}
	if err != nil {
		*p, h.end, h.surplus = before, 0, 0
		_ = s.record(entry{Task: task, Path: o.Path, Tally: p.tally, Torn: p.torn}) // The size tells, too.
	}
	return err
}

func (s *Server) write(task string, o *op, h *history, p *progress, alone bool) error {
	if o.Tally.Resets < p.Resets {
		// The file has been emptied or taken away since this was first written.
		if _, err := s.files.Stat(o.Path); !alone || errors.Is(err, fs.ErrNotExist) {
			return nil
		}
		if err := s.settle(task, o.Path, h, p, tally{p.Appends, o.Tally.Resets}); err != nil {
			return err
		}
	}
	if p.checking {
		if err := s.compare(task, o, h, p); err != nil {
			return err
		}
	}
	return s.files.WriteAt(o.Path, o.data, o.Offset)
}

// compare drops what is left of the file from before, if a write differs from it.
func (s *Server) compare(task string, o *op, h *history, p *progress) error {
	from := max(o.Offset, p.matched)
	fresh := o.data[min(from-o.Offset, int64(len(o.data))):]
	old := make([]byte, min(len(fresh), largestRead))
	for len(fresh) > 0 {
		n, err := s.files.ReadAt(o.Path, old[:min(len(old), len(fresh))], from)
		if n == 0 || err != nil {
			p.checking = false
			return nil
		}
		if string(old[:n]) != string(fresh[:n]) {
			if files, ok := s.files.(truncater); ok {
				err = files.Truncate(o.Path, from)
			}
			return cmp.Or(err, s.settle(task, o.Path, h, p, o.Tally))
		}
		fresh, from = fresh[n:], from+int64(n)
		p.matched = from
	}
	return nil
}

func (s *Server) create(task string, o *op, h *history, p *progress, alone bool) error {
	if o.Tally.Resets < p.Resets && (!alone || h.renamed) {
		return nil
	}
	if o.Tally.Resets == p.Resets {
		if _, err := s.files.Stat(o.Path); err == nil {
			p.checking, p.matched = alone, 0
			return nil
		}
	}
	if err := s.files.Create(o.Path); err != nil {
		return err
	}
	return s.settle(task, o.Path, h, p, o.Tally)
}

// takeAway removes or renames a file.
func (s *Server) takeAway(task string, o *op, h *history, p *progress) error {
	// The record goes first. Whether the op followed shows in whether the file is there.
	err := s.record(entry{Task: task, Path: o.Path, Tally: o.Tally, Gone: true})
	switch {
	case err != nil:
		return err
	case o.Verb == verbRemove:
		err = s.files.Remove(o.Path)
	default:
		err = s.files.Rename(o.Path, o.To)
	}
	if err != nil {
		_ = s.record(entry{Task: task, Path: o.Path, Tally: p.tally, End: h.end, Torn: p.torn}) // The first error says more.
		return err
	}
	if o.Verb == verbRename {
		target, reached := s.progress(task, o.To)
		h.renamed, target.renamed = true, true
		err = s.settle(task, o.To, target, reached, o.ToTally)
	}
	return cmp.Or(err, s.settle(task, o.Path, h, p, o.Tally))
}

// settle notes that a file now holds the task's work up to a tally, and none beyond.
func (s *Server) settle(task, path string, h *history, p *progress, t tally) error {
	*p, h.end, h.surplus = progress{tally: t}, 0, 0
	return s.record(entry{Task: task, Path: path, Tally: t, Renamed: h.renamed})
}
