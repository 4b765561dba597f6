package files

import (
	"encoding/binary"
	"encoding/json"
	"hash/fnv"
	"maps"
	"slices"
)

// This file opens notes and journals of format 1. There, a task counted its appends
// to each file, and the times that it emptied, removed or renamed it. What the journal
// has counted beyond the snapshot becomes a debt: that many changes are passed over.

type tally struct {
	Appends uint64 `json:"a,omitzero"`
	Resets  uint64 `json:"r,omitzero"`
}

// owed is what a task had done to a file under format 1, and has yet to repeat.
type owed struct {
	Path string `json:"path"`
	tally
}

func (o *owed) same(other owed) bool { return o.Path == other.Path }

// migrate reads the held files, and keeps the rest for the journal.
func (n *notes) migrate(data []byte) {
	for left := cutNumber(&data); left > 0 && len(data) > 0; left-- {
		size := cutNumber(&data)
		size = min(size, uint64(len(data)))
		name := string(data[:size])
		data = data[size:]
		n.held[name] = cutNumber(&data)
	}
	maps.Copy(n.open, n.held)
	n.tallies = data
}

func cutNumber(data *[]byte) uint64 {
	value, size := binary.Uvarint(*data)
	if size <= 0 {
		*data = nil
		return 0
	}
	*data = (*data)[size:]
	return value
}

func hashOf(path string) uint64 {
	hash := fnv.New64a()
	_, _ = hash.Write([]byte(key(path))) // It never fails.
	return hash.Sum64()
}

func (n *notes) oldTallies() map[uint64]tally {
	tallies := map[uint64]tally{}
	for data := n.tallies; len(data) > 0; {
		hash, appends, resets := cutNumber(&data), cutNumber(&data), cutNumber(&data)
		tallies[hash] = tally{appends, resets}
	}
	return tallies
}

// usedShareBefore reports whether the task had used a share under format 1.
func (n *notes) usedShareBefore(share string) bool {
	return n.oldTallies()[hashOf("\x00"+share)].Resets > 0
}

// An oldEntry is a line of a journal of format 1. The last for a task and a file counts.
type oldEntry struct {
	Task, Path string
	Tally      tally
	// End is the file's size once the last append has landed, and Pieces the sizes of its parts.
	End    int64
	Pieces []int64
	Torn   int64
	// Gone says that the file is about to be removed or renamed.
	Gone bool
}

// migrate turns a journal of format 1 into debts, and reports whether it is this job's.
func (s *Server) migrate(path string, first, rest []byte, from Start) (bool, error) {
	var head struct {
		Job      string
		Anchored bool // The job has been saved at least once.
	}
	if json.Unmarshal(first, &head) != nil || head.Job != from.Job || head.Anchored && from.Snapshot == "" {
		return false, nil
	}
	entries, err := readLines(path, rest, func(line []byte) (e oldEntry, sound bool) {
		err := json.Unmarshal(line, &e) // These lines had no checksums.
		return e, err == nil
	})
	if err != nil {
		return false, err
	}
	if n := len(entries); n > 0 && entries[n-1].Gone {
		if _, err := s.files.Stat(entries[n-1].Path); err == nil {
			entries = entries[:n-1]
		}
	}
	byFile := map[string][]oldEntry{}
	for _, e := range entries {
		byFile[key(e.Path)] = append(byFile[key(e.Path)], e)
	}
	saved := map[string]map[uint64]tally{}
	for id, task := range from.Tasks {
		notes := readNotes(task.Notes)
		saved[id] = notes.oldTallies()
	}
	for _, file := range slices.Sorted(maps.Keys(byFile)) {
		for task, done := range s.oldProgress(file, byFile[file]) {
			before := saved[task][hashOf(s.name(file))]
			s.history.of(task).owe(owed{file, tally{done.Appends - min(done.Appends, before.Appends), done.Resets - min(done.Resets, before.Resets)}})
		}
	}
	return true, nil
}

// oldProgress returns each task's tally for a file, less the appends that have not landed whole.
func (s *Server) oldProgress(file string, entries []oldEntry) map[string]tally {
	done := map[string]tally{}
	for _, e := range entries {
		done[e.Task] = e.Tally
	}
	info, _ := s.files.Stat(file) // An absent file is an empty one.
	last := entries[len(entries)-1]
	end := last.End
	for _, e := range slices.Backward(entries) {
		if e.End != end || len(e.Pieces) == 0 {
			break
		}
		t := done[e.Task]
		for _, piece := range slices.Backward(e.Pieces) {
			if end > info.Size && t.Appends > 0 {
				t.Appends, end = t.Appends-1, end-piece
			}
		}
		done[e.Task] = t
	}
	end -= last.Torn
	if end > info.Size { // Someone has cut or removed the file, so nothing can be passed over.
		return nil
	}
	if last.End > 0 && end < info.Size {
		s.history.surplus[file] = stretch{file, end, info.Size - end}
	}
	return done
}

// owe sets what is left of the debt on a file.
func (t *taskHistory) owe(left owed) {
	t.Owed = slices.DeleteFunc(t.Owed, left.same)
	if left.tally != (tally{}) {
		t.Owed = append(t.Owed, left)
	}
}

func (h *history) debt(task, path string) *owed {
	t := h.tasks[task]
	if t == nil || len(t.Owed) == 0 {
		return nil
	}
	if i := slices.IndexFunc(t.Owed, (&owed{Path: key(path)}).same); i >= 0 {
		return &t.Owed[i]
	}
	return nil
}

// payOp reports, by what is left of the debts, that an op is to be passed over.
func (h *history) payOp(task string, o *op) (left []owed) {
	debt := h.debt(task, o.path)
	switch {
	case debt == nil || debt.Resets == 0 || o.verb == verbMkdir:
		return nil
	case o.verb == verbTouch:
		return []owed{*debt}
	}
	debt.Resets--
	left = append(left, *debt)
	if target := h.debt(task, o.to); o.verb == verbRename && target != nil && target.Resets > 0 {
		target.Resets--
		left = append(left, *target)
	}
	return left
}

// payWrite is payOp for a write. One at an offset lands where it did, unless its file was replaced later.
func (h *history) payWrite(task string, w *write) *owed {
	debt := h.debt(task, w.path)
	switch {
	case debt == nil:
		return nil
	case w.offset == atEnd && debt.Appends > 0:
		debt.Appends--
	case debt.Resets == 0:
		return nil
	}
	return debt
}
