package files

import (
	"slices"

	"github.com/godwit-vm/godwit/wire"
)

// This file keeps what the job's own commands do to files from being taken for a loss or a stranger's change.

// A command is the start or the end of a task's os.run, as a journal has it.
type command struct {
	Task  string `json:"task,omitzero"`
	Ended bool   `json:"ended,omitzero"`
	// Cut has the sizes of the files that it has left shorter than the job wrote them. An absent one has 0.
	Cut map[string]int64 `json:"cut,omitzero"`
	// Outdated are the stamps whose files are no longer as they were.
	Outdated []wire.Stamp `json:"outdated,omitzero"`
}

// lookCost is what looking at a file counts for in the journal's size. So a save comes before the looks grow dear.
const lookCost = 256

// beginCommand puts in the journal the answers so far, which the command may make untrue.
func (s *Server) beginCommand(r *request, answer *result) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	answer.saveFirst = !s.inUse.releaseFinished(r.task, r.op.saved)
	if answer.saveFirst || s.journal == nil {
		return nil
	}
	return s.noteCommand(&command{Task: r.task})
}

// endCommand looks at each file that a job which goes on would compare.
func (s *Server) endCommand(task string) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.journal == nil {
		return nil
	}
	c := command{Task: task, Ended: true, Cut: map[string]int64{}}
	written := s.history.outcome(false).runs
	for path, runs := range written {
		info, _ := s.files.Stat(path) // An absent file is an empty one.
		if info.Size < runs[len(runs)-1].After {
			c.Cut[path] = info.Size
		}
	}
	for _, stamp := range slices.Concat(s.stamps[:]...) {
		if s.history.outdated[stamp] {
			continue
		}
		info, _ := s.files.Stat(stamp.Path) // An absent file has no date.
		if info.Size != stamp.Size || nanoseconds(info) != stamp.Modified {
			c.Outdated = append(c.Outdated, stamp)
		}
	}
	if s.journal.withoutLogs { // No save will come, and no repeated work can repair anything.
		s.history.changes = nil
	} else {
		s.journal.sinceSave.Add(int64(lookCost * len(written)))
	}
	return s.noteCommand(&c)
}

func (s *Server) noteCommand(c *command) error {
	err := s.record(record{Command: c})
	s.history.takeCommand(c)
	s.journal.rest()
	return err
}

func (h *history) takeCommand(c *command) {
	h.of(c.Task).InCommand = !c.Ended
	if !c.Ended {
		return
	}
	h.outdate(c.Outdated)
	for _, made := range h.changes {
		for i := range made.Runs {
			made.Runs[i].Followed = true
		}
	}
	if len(c.Cut) == 0 {
		return
	}
	written := h.outcome(false).runs
	for path, size := range c.Cut {
		cut(written[path], size)
	}
}

func (h *history) outdate(stamps []wire.Stamp) {
	for _, stamp := range stamps {
		h.outdated[stamp] = true
	}
}

// cut makes a file's runs speak of no more than a size.
func cut(runs []taskRun, size int64) {
	for _, r := range runs {
		r.Before, r.After = min(r.Before, size), min(r.After, size)
	}
}

// checkEnds refuses the first new write to a file of cutInDoubt, if that would leave a hole.
func (s *Server) checkEnds(r *request, done mark) error {
	for i, w := range r.writes {
		if len(s.cutInDoubt) == 0 || r.repeated || r.from.Count+uint64(i) < done.Count {
			continue
		}
		name := s.realName(w.path)
		if size, isCut := s.cutInDoubt[name]; isCut && w.offset > size {
			return s.shortened(w.path, size, w.offset)
		}
		delete(s.cutInDoubt, name)
	}
	return nil
}
