package files

import (
	"bytes"
	"cmp"
	"crypto/rand"
	"encoding/json"
	"errors"
	"io/fs"
	"os"
	"slices"
	"time"

	"github.com/godwit-vm/godwit/internal/disk"
	"github.com/godwit-vm/godwit/wire"
)

// A Start says from where a job goes on.
type Start struct {
	// Journal is where to keep one, or empty. If there is none yet, Earlier is taken up.
	Journal, Earlier string
	// KeepPrevious has the journal follow the save before the last, too.
	KeepPrevious bool
	// Job is the same for jobs of which one could go on from the other's snapshot.
	Job string
	// Life, if not empty, is what [Server.Life] gives unless a journal says otherwise.
	Life string
	// Snapshot is the Digest of the one that the job comes from, or empty at its start.
	Snapshot string
	// Seed is the job's, and SeedGiven says that its owner chose it.
	Seed      *uint64
	SeedGiven bool
	Tasks     map[string]Saved
	Stamps    []wire.Stamp
	// Input, if not nil, says how far the job has read its standard input.
	Input func() wire.Input
}

// Past is what a killed run had done after its last save.
type Past struct {
	// Logs has, for each task, the answers that follow those in the snapshot.
	Logs  map[string][]byte
	Input *wire.Input // Or nil.
	// Seed is set if the job must begin again with that one.
	Seed *uint64
}

// Life is the same for all the runs that go on from one another's journal, and differs for any other.
func (s *Server) Life() string {
	if s == nil || s.journal == nil {
		return ""
	}
	return s.journal.Life
}

// Resume checks that the files agree with a job, and takes up what an earlier process
// left in its journal. Call it before any task runs. Nothing is written until a task
// changes a file, and nothing is altered if the job cannot go on.
func (s *Server) Resume(from Start) (past Past, err error) {
	j := &journal{
		header: header{Job: from.Job, Life: cmp.Or(from.Life, rand.Text()), Seed: from.Seed, Bases: []string{from.Snapshot}},
		path:   from.Journal, readInput: from.Input, began: time.Now(),
		keepsPrevious: from.KeepPrevious, previous: from.Tasks, settled: []string{from.Snapshot},
	}
	s.history, s.stamps, s.cutInDoubt = newHistory(), [2][]wire.Stamp{from.Stamps}, map[string]int64{}
	found, err := s.readJournal(j, from)
	if err != nil {
		return past, err
	}
	if from.Journal != "" {
		s.journal = j
	}
	if found.valid {
		s.trim(j, from.Tasks)
	}
	if s.lenient {
		s.startOver(j, from)
	} else if err := s.compare(from, found); err != nil {
		s.journal = nil
		return past, err
	}
	switch {
	case from.Journal == "":
		return past, nil
	case !found.valid:
		return past, j.remove()
	}
	past.Logs, past.Input = j.logsAfter(from.Tasks), j.input
	if from.Snapshot == "" {
		past.Seed = j.Seed
	}
	// At once, since what was just deduced from the files will not stay true.
	return past, j.failed(j.compact(&s.history))
}

// found is what reading a journal has shown beside its history.
type found struct {
	valid bool
	// doubt says that the last of the changes may not have landed whole.
	doubt bool
	// lossy says that the machine may have gone down before the journal's last lines were on disk.
	lossy bool
	// inCommand says that a command was under way.
	inCommand bool
}

func (s *Server) readJournal(j *journal, from Start) (f found, err error) {
	path := from.Journal
	text, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		path = from.Earlier
		text, err = os.ReadFile(path)
	}
	if errors.Is(err, fs.ErrNotExist) || err == nil && len(text) == 0 {
		return f, nil
	} else if err != nil {
		return f, err
	}
	first, rest, _ := bytes.Cut(text, []byte("\n"))
	// Only the version is read at first, since a later release may change all else.
	var version struct{ Format int }
	var head header
	switch err := json.Unmarshal(first, &version); {
	case version.Format > JournalVersion:
		return f, disk.Format{Version: JournalVersion}.Check(path, version.Format)
	case err == nil && version.Format < JournalVersion:
		f.valid, err = s.migrate(path, first, rest, from)
		return f, err
	case json.Unmarshal(first, &head) != nil:
		return f, damaged(path, 1)
	}
	records, err := readLines(path, rest, disk.ParseRecord[record])
	if err != nil {
		return f, err
	}
	follows := slices.Contains(head.Bases, from.Snapshot) ||
		slices.ContainsFunc(records, func(r record) bool { return r.Base != "" && r.Base == from.Snapshot })
	otherSeed := from.SeedGiven && head.Seed != nil && from.Seed != nil && *head.Seed != *from.Seed
	// A digest says more than the job's identity does, which changes with each comment in its source.
	otherJob := from.Snapshot == "" && head.Job != from.Job
	if otherJob || !follows || otherSeed {
		return f, nil
	}
	j.Life, j.Seed = head.Life, head.Seed
	f = found{valid: true, lossy: head.Boot == "" || head.Boot != bootID()}
	f.doubt = s.replay(j, records, f.lossy)
	return f, nil
}

// replay builds the history from a journal's records, and reports whether the last change is in doubt.
func (s *Server) replay(j *journal, records []record, lossy bool) (doubt bool) {
	h := &s.history
	var open *change // An op whose outcome has yet to be read.
	var made *bool
	for _, r := range records {
		if (r.Change != nil || r.Command != nil) && open != nil {
			h.settle(open, made != nil && *made)
			open = nil
		}
		switch {
		case r.Change != nil && r.Change.Verb == verbWrite:
			h.settle(r.Change, true)
			doubt = len(r.Change.Runs) > 0
		case r.Change != nil:
			open, made, doubt = r.Change, nil, false
		case r.Command != nil:
			h.takeCommand(r.Command)
			doubt = false
		case r.Outdated != nil:
			h.outdate(r.Outdated)
		case r.Refused != nil:
			h.refuse(r.Refused.Task, r.Refused.Runs)
		case r.Made != nil:
			made = r.Made
		case r.Log != nil:
			j.logs = append(j.logs, *r.Log)
		case r.Input != nil:
			j.input = r.Input
		case r.Task != nil:
			h.tasks[r.Task.Task] = r.Task
		case r.Past != nil:
			h.changes = append(h.changes, *r.Past)
		case r.Surplus != nil:
			h.surplus[key(r.Surplus.Path)] = *r.Surplus
		}
	}
	if open != nil && (made == nil || *made && lossy) {
		// Only a remove or a rename would do harm a second time, and it was begun only if its file was there.
		_, err := s.files.Stat(open.Path)
		made = new(errors.Is(err, fs.ErrNotExist) && (open.Verb == verbRemove || open.Verb == verbRename))
	}
	switch {
	case open == nil:
	case open.Verb == verbCreate && !*made:
		h.changes = append(h.changes, *open) // The file may have been emptied, and will be again.
	default:
		h.settle(open, *made)
	}
	return doubt
}

// logsAfter joins the parts of each task's log, up to the first gap.
func (j *journal) logsAfter(tasks map[string]Saved) map[string][]byte {
	logs := map[string][]byte{}
	for _, part := range j.logs {
		from, log := tasks[part.Task].LogEnd, logs[part.Task]
		if part.At < from {
			part.At, part.Data = from, part.Data[from-part.At:]
		}
		if part.At-from <= uint64(len(log)) {
			logs[part.Task] = append(log[:part.At-from], part.Data...)
		}
	}
	return logs
}
