package files

import (
	"cmp"
	"crypto/rand"
	"fmt"
	"maps"
	"slices"
	"strings"
)

// This file compares the files with the changes since a job's last save, when the job goes on.

// A taskRun is a run, and whose it is.
type taskRun struct {
	task string
	*run
	doubtful bool
}

// afterChanges says what a history has made of the files.
type afterChanges struct {
	// runs has, by the key of each file that is still there, the writes that make up its end.
	runs map[string][]taskRun
	// replaced holds the paths whose earlier contents have been destroyed.
	replaced map[string]bool
}

func (h *history) outcome(doubt bool) afterChanges {
	after := afterChanges{map[string][]taskRun{}, map[string]bool{}}
	for i, c := range h.changes {
		if c.Verb.destroys() {
			after.destroy(&c)
		}
		for n := range c.Runs {
			r, file := &c.Runs[n], c.Runs[n].file()
			after.runs[file] = append(after.runs[file], taskRun{c.Task, r, doubt && i == len(h.changes)-1})
			after.replaced[file] = after.replaced[file] || r.Overwrites
		}
	}
	return after
}

func (a afterChanges) destroy(c *change) {
	from, to := key(c.Path), key(c.To)
	runs, isFile := a.runs[from]
	a.replaced[from] = true
	delete(a.runs, from)
	if c.Verb != verbRename {
		return
	}
	a.replaced[to] = true
	delete(a.runs, to)
	if isFile {
		a.runs[to] = runs
		return
	}
	for _, file := range slices.Collect(maps.Keys(a.runs)) {
		if covers(from, file) {
			a.runs[to+file[len(from):]] = a.runs[file]
			delete(a.runs, file)
		}
	}
}

// wasReplaced reports whether the job has destroyed a file, or a folder above it.
func (a afterChanges) wasReplaced(path string) bool {
	for path = key(path); !a.replaced[path]; {
		slash := strings.LastIndexByte(path, '/')
		if slash <= 0 {
			return false
		}
		path = path[:slash]
	}
	return true
}

// compare refuses files that a job cannot go on with, and has it make again the writes that they have lost.
func (s *Server) compare(from Start, f found) error {
	after := s.history.outcome(f.doubt)
	// On a share there is no telling what a task that has come further has destroyed: its history is short.
	made := countsAt(from.Tasks, s.share)
	further := func(t *taskHistory) bool { return s.share != "" && t.Done.Count > made[t.Task] }
	if !slices.ContainsFunc(slices.Collect(maps.Values(s.history.tasks)), further) {
		for _, stamp := range from.Stamps {
			replaced := after.wasReplaced(stamp.Path) || after.wasReplaced(s.realName(stamp.Path))
			if replaced || isDevice(stamp.Path) || s.history.outdated[stamp] {
				continue
			}
			if err := s.check(stamp); err != nil && !s.isAmong(stamp.Path, after.replaced) {
				return err
			}
		}
	}
	for _, t := range s.history.tasks {
		f.inCommand, t.InCommand = f.inCommand || t.InCommand, false
	}
	lost := map[string][]run{}
	for _, path := range slices.Sorted(maps.Keys(after.runs)) {
		runs, err := s.lostRuns(path, after.runs[path], f)
		if err != nil {
			return err
		}
		for _, r := range runs {
			again := *r.run
			again.As, again.Path, again.Real = r.written(), path, ""
			lost[r.task] = append(lost[r.task], again)
		}
	}
	for task, runs := range lost {
		s.history.lose(task, runs)
	}
	return nil
}

// lostRuns returns the runs that a file does not have whole, and notes the appends that it may have of them.
func (s *Server) lostRuns(path string, runs []taskRun, f found) ([]taskRun, error) {
	info, _ := s.files.Stat(path) // An absent file is an empty one.
	if info.Stream || info.Folder || isDevice(path) {
		return nil, nil
	}
	first := slices.IndexFunc(runs, func(r taskRun) bool { return r.doubtful || r.After > info.Size })
	known := runs[len(runs)-1].After
	switch {
	case first >= 0 && f.inCommand && !f.lossy && (!runs[first].doubtful || runs[first].Before > info.Size):
		// No write was lost, so this is most likely the work of the command, which may have outlived the run.
		cut(runs, info.Size)
		s.cutInDoubt[path] = info.Size
		return nil, nil
	case first >= 0 && runs[first].Before > info.Size:
		return nil, s.shortened(path, info.Size, runs[first].Before)
	case first >= 0 && runs[first].Followed:
		return nil, &ChangedError{s.name(path), fmt.Sprintf("has %d bytes, and had at least %d after one of the job's commands", info.Size, runs[first].After)}
	case first < 0 && !f.lossy:
		return nil, nil
	case first < 0:
		first = len(runs)
	default:
		known = runs[first].Before
	}
	// What lies beyond the journal's last word is someone else's, unless the journal has lost its end.
	end := info.Size
	if !f.lossy {
		end = min(end, runs[len(runs)-1].After)
	}
	if end > known && runs[min(first, len(runs)-1)].Appends {
		s.history.surplus[path] = stretch{path, known, end - known}
	}
	return runs[first:], nil
}

func (s *Server) shortened(path string, size, before int64) error {
	return &ChangedError{s.name(path), fmt.Sprintf("has %d bytes, and had %d before the work that the job must repeat", size, before)}
}

// lose moves some of a task's runs from the changes that were made to those that must be made again.
func (h *history) lose(task string, runs []run) {
	firsts := map[uint64]bool{} // No two of a task's runs start with the same write.
	for _, r := range runs {
		firsts[r.First] = true
	}
	for i := range h.changes {
		if c := &h.changes[i]; c.Task == task {
			c.Runs = slices.DeleteFunc(c.Runs, func(r run) bool { return firsts[r.First] })
		}
	}
	t := h.of(task)
	for _, r := range t.Redo {
		r.First = max(r.First, t.Redone+1)
		runs = append(runs, r)
	}
	slices.SortFunc(runs, func(a, b run) int { return cmp.Compare(a.First, b.First) })
	t.Redo, t.Redone = runs, 0
}

// A truncater is a stdlib.Files that can cut a file.
type truncater interface {
	Truncate(path string, size int64) error
}

// startOver forgets what the job has done since its last save, so that it does that anew
// with the files as they are. What it added to them meanwhile is taken away, if nothing follows it.
func (s *Server) startOver(j *journal, from Start) {
	h := &s.history
	// What a snapshot itself holds of a task has counted, and cannot be done anew. Nor can a share tell.
	counts := func(task string) bool { return from.Tasks[task].Repeats || s.share != "" }
	written := h.outcome(false).runs
	for task, t := range h.tasks {
		for i, r := range t.Redo { // These may have landed after all.
			written[r.file()] = append(written[r.file()], taskRun{task: task, run: &t.Redo[i]})
		}
	}
	for path, runs := range written {
		slices.SortStableFunc(runs, func(a, b taskRun) int { return cmp.Compare(a.After, b.After) })
		info, _ := s.files.Stat(path) // An absent file is an empty one.
		size := info.Size
		for _, r := range slices.Backward(runs) {
			if counts(r.task) || size > r.After {
				break
			}
			size = min(size, r.Before)
		}
		if files, ok := s.files.(truncater); ok && size < info.Size {
			_ = files.Truncate(path, size) // The owner has accepted the file as it is.
		}
	}
	h.forget(func(c *change) bool { return !counts(c.Task) })
	maps.DeleteFunc(h.tasks, func(task string, _ *taskHistory) bool { return !counts(task) })
	clear(h.surplus)
	j.logs, j.input = nil, nil
	if len(h.tasks) == 0 && s.share == "" {
		j.Life = rand.Text()
	}
}
