package files

import (
	"cmp"
	"slices"

	"github.com/godwit-vm/godwit/wire"
)

// A history is what a server has done for a job's tasks. A journal is a history on disk.
type history struct {
	tasks map[string]*taskHistory
	// changes are those that a task may yet repeat, the oldest first. They are kept only for a journal.
	changes []change
	// surplus holds, by the key of a file, the bytes that an earlier process may have appended.
	surplus map[string]stretch
	// outdated are the stamps of files that the job's commands may have changed.
	outdated map[wire.Stamp]bool
}

type taskHistory struct {
	Task string `json:"task"`
	// Done is how far any copy of the task has come. Invariant: each change up to
	// there has been made once, has failed, or is in Redo.
	Done mark `json:"done"`
	// Redo are the writes that files have lost. Those up to the number Redone have been made again.
	Redo   []run  `json:"redo,omitzero"`
	Redone uint64 `json:"redone,omitzero"`
	// Refused are its latest runs of which nothing landed. Like an op that has failed, they
	// are tried again, unless the task's log shows that it has gone past them.
	Refused []run  `json:"refused,omitzero"`
	Owed    []owed `json:"owed,omitzero"`
	// InCommand says that it has begun a command whose end has not been seen.
	InCommand bool `json:"in_command,omitzero"`
}

type stretch struct {
	Path string `json:"path"`
	At   int64  `json:"at"`
	Size int64  `json:"size"`
}

// A change is one op, or with verbWrite the writes of one request.
type change struct {
	Task  string `json:"task,omitzero"`
	First uint64 `json:"first"`
	Last  uint64 `json:"last"`
	Sum   uint32 `json:"sum"` // The task's, after Last.
	Verb  verb   `json:"verb"`
	Path  string `json:"path,omitzero"`
	To    string `json:"to,omitzero"`
	Runs  []run  `json:"runs,omitzero"`
	Owed  []owed `json:"owed,omitzero"` // What is left of the debts that it pays.
}

// A run is the writes of a change to one file.
type run struct {
	Path string `json:"path"`
	// Real is where that leads, if its key does not say.
	Real string `json:"real,omitzero"`
	// As is the path that the task gave, if the file has been renamed since.
	As    string `json:"as,omitzero"`
	First uint64 `json:"first"`
	Last  uint64 `json:"last"`
	// Before and After are the file's sizes.
	Before int64 `json:"before,omitzero"`
	After  int64 `json:"after,omitzero"`
	// Landed is how much of its appends was found in the file's surplus.
	Landed     int64 `json:"landed,omitzero"`
	Appends    bool  `json:"appends,omitzero"`
	Overwrites bool  `json:"overwrites,omitzero"`
	// Followed says that a command has ended since. That is not run again, so these writes cannot be made again.
	Followed bool `json:"followed,omitzero"`
}

func (r *run) file() string { return cmp.Or(r.Real, key(r.Path)) }

func (r *run) written() string { return cmp.Or(r.As, r.Path) }

func newHistory() history {
	return history{tasks: map[string]*taskHistory{}, surplus: map[string]stretch{}, outdated: map[wire.Stamp]bool{}}
}

func (h *history) of(task string) *taskHistory {
	if h.tasks[task] == nil {
		h.tasks[task] = &taskHistory{Task: task}
	}
	return h.tasks[task]
}

func (h *history) done(task string) mark {
	if t := h.tasks[task]; t != nil {
		return t.Done
	}
	return mark{}
}

// reach counts a change as made.
func (h *history) reach(c *change) {
	t := h.of(c.Task)
	if c.Last > t.Done.Count {
		t.Done = mark{c.Last, c.Sum}
	}
}

// settle takes in a change that the journal has, once it is known whether it was made.
func (h *history) settle(c *change, made bool) {
	if !made {
		return
	}
	h.reach(c)
	t := h.of(c.Task)
	if len(t.Redo) > 0 {
		t.Redone = max(t.Redone, c.Last)
		for len(t.Redo) > 0 && t.Redo[0].Last <= t.Redone {
			t.Redo = t.Redo[1:]
		}
	}
	for _, r := range c.Runs {
		t.retried(r)
	}
	for _, left := range c.Owed {
		t.owe(left)
	}
	if c.Verb.destroys() {
		delete(h.surplus, key(c.Path))
		delete(h.surplus, key(c.To))
	}
	for i := range c.Runs {
		h.useSurplus(&c.Runs[i])
	}
	c.Owed = nil
	if c.Verb != verbWrite || len(c.Runs) > 0 {
		h.changes = append(h.changes, *c)
	}
}

// useSurplus makes a run stand for the bytes that it found in place, too.
func (h *history) useSurplus(r *run) {
	if r.Landed == 0 {
		return
	}
	extra := h.surplus[r.file()]
	if r.After == r.Before {
		r.After = extra.At + r.Landed
	}
	r.Before = extra.At
	extra.At, extra.Size = extra.At+r.Landed, extra.Size-r.Landed
	r.Landed = 0
	h.surplus[r.file()] = extra
	if extra.Size <= 0 {
		delete(h.surplus, r.file())
	}
}

// mostRefused is more than the files that a task writes to between two answers.
const mostRefused = 64

// refuse takes runs that have landed nowhere out of the latest change, which is the task's.
func (h *history) refuse(task string, runs []run) {
	if n := len(h.changes); n > 0 {
		h.changes[n-1].Runs = slices.DeleteFunc(slices.Clone(h.changes[n-1].Runs), func(r run) bool {
			return slices.ContainsFunc(runs, func(refused run) bool { return refused.First == r.First })
		})
	}
	t := h.of(task)
	t.Refused = append(t.Refused, runs...)
	t.Refused = t.Refused[max(0, len(t.Refused)-mostRefused):]
}

func (t *taskHistory) retried(r run) {
	t.Refused = slices.DeleteFunc(t.Refused, func(old run) bool { return old.Path == r.Path && old.First <= r.Last && r.First <= old.Last })
}

func (h *history) wasRefused(task string, number uint64, path string) bool {
	t := h.tasks[task]
	return t != nil && slices.ContainsFunc(t.Refused, func(r run) bool { return r.First <= number && number <= r.Last && r.Path == path })
}

// redoTarget returns the file in which a write that was made before must be made again, or "".
func (h *history) redoTarget(task string, number uint64, path string) string {
	t := h.tasks[task]
	if t == nil || number <= t.Redone {
		return ""
	}
	for i := 0; i < len(t.Redo) && t.Redo[i].First <= number; i++ {
		if r := &t.Redo[i]; number <= r.Last && r.written() == path {
			return r.Path
		}
	}
	return ""
}

// forget drops the changes that no task will repeat.
func (h *history) forget(past func(*change) bool) {
	h.changes = slices.DeleteFunc(h.changes, func(c change) bool { return past(&c) })
}
