package files

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"github.com/godwit-vm/godwit/host/internal/private"
)

// JournalVersion is the format of a journal. One that names none has format 1.
const JournalVersion = 1

// leastCompacted is the growth at which a journal is first written anew.
const leastCompacted = 4 << 20

// An entry is one line of a journal. The last for a task and a file counts.
type entry struct {
	Task  string `json:"task,omitzero"`
	Path  string `json:"path,omitzero"`
	Tally tally  `json:"tally,omitzero"`
	// End is the file's size once the last append has landed, and Pieces the sizes of its parts.
	End     int64 `json:"end,omitzero"`
	Pieces  []int `json:"pieces,omitzero"`
	Torn    int   `json:"torn,omitzero"`
	Renamed bool  `json:"renamed,omitzero"`
	// Gone says that the file is about to be removed or renamed.
	Gone bool `json:"gone,omitzero"`

	// The first line has only these.
	Format   int    `json:"format,omitzero"`
	Job      string `json:"job,omitzero"`
	Anchored bool   `json:"anchored,omitzero"` // The job has been saved at least once.
}

// A journal keeps a server's history for the process that follows a killed one.
type journal struct {
	path, job  string
	checkpoint string // Or empty.
	anchored   bool
	file       *os.File // Nil while it rests.
	started    bool     // The file has this process's history.
	unsynced   bool
	anchors    int
	grown      int
	compactAt  int
}

// Remember keeps what has been done to the files in a file at path, and takes up
// what an earlier process left there for the same job. If the job was saved in
// checkpoint and that has since been removed, it is taken to start afresh. Call
// it before any task runs. Nothing is written until a task changes a file.
func (s *Server) Remember(path, job, checkpoint string) error {
	s.journal = &journal{path: path, job: job, checkpoint: checkpoint}
	text, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return err
	}
	if err := checkFormat(path, text); err != nil {
		s.journal = nil // So that nothing is written over it.
		return err
	}
	var entries []entry
	for line := range bytes.Lines(text) {
		var e entry
		if json.Unmarshal(line, &e) == nil {
			entries = append(entries, e)
		} else if len(entries) > 0 && bytes.Contains(line, []byte{0}) {
			break // A power cut leaves zeros for what had not reached the disk.
		} else if bytes.HasSuffix(line, []byte("\n")) { // The last may have been cut short by the kill.
			return fmt.Errorf("%s is damaged at line %d\nhint: remove it to go on; what was appended to files since the last save is then added again", path, len(entries)+1)
		}
	}
	if len(entries) == 0 || entries[0].Job != job || entries[0].Anchored && !s.journal.saved() {
		return os.Remove(path)
	}
	s.recall(entries[1:])
	// At once, since what was just deduced from the files' sizes will not stay true.
	defer s.journal.rest()
	return s.compact()
}

// checkFormat reads only the version, since a later release may change all else.
func checkFormat(path string, text []byte) error {
	var first struct {
		Format int `json:"format"`
	}
	line, _, _ := bytes.Cut(text, []byte("\n"))
	if json.Unmarshal(line, &first) == nil && first.Format > JournalVersion {
		return fmt.Errorf("%s has format %d, and this release of Godwit reads up to %d; it was not changed\n"+
			"hint: upgrade Godwit on this machine to the release that wrote it", path, first.Format, JournalVersion)
	}
	return nil
}

func (s *Server) recall(entries []entry) {
	past := map[*history][]entry{}
	for i, e := range entries {
		h, p := s.progress(e.Task, e.Path)
		if e.Gone && i == len(entries)-1 {
			if _, err := s.files.Stat(e.Path); err == nil {
				continue
			}
		}
		p.tally, p.torn, h.end, past[h] = e.Tally, max(e.Torn, 0), e.End, append(past[h], e)
		h.renamed = h.renamed || e.Renamed
	}
	for h, entries := range past {
		if h.end == 0 {
			continue
		}
		info, _ := s.files.Stat(entries[0].Path) // An absent file is an empty one.
		if h.surplus = max(info.Size-h.end, 0); info.Size < h.end {
			h.rewind(entries, info.Size)
		}
	}
}

// Forget removes the journal if the job has finished or was never saved.
func (s *Server) Forget() {
	s.mu.Lock()
	defer s.mu.Unlock()
	j := s.journal
	if j == nil || !j.started {
		return
	}
	if !j.saved() {
		j.rest()
		_ = os.Remove(j.path) // If it stays, it is dropped at the next start.
	} else if !j.anchored {
		_ = s.compact() // The job itself is saved.
	}
	j.rest()
}

func (j *journal) saved() bool {
	_, err := os.Stat(j.checkpoint)
	return err == nil
}

// rest closes the file until the next record.
func (j *journal) rest() {
	if j != nil && j.file != nil {
		_ = j.file.Close() // Each write has been checked.
		j.file = nil
	}
}

func (s *Server) record(e entry) (err error) {
	j := s.journal
	if j == nil {
		return nil
	}
	j.unsynced = true
	if j.started && j.file == nil {
		j.file, err = os.OpenFile(j.path, os.O_WRONLY|os.O_APPEND, 0)
		j.started = err == nil
	}
	if !j.started || j.grown > j.compactAt || j.checkpoint != "" && !j.anchored && j.saved() {
		// The entry is part of the same write, since the history already counts it.
		err = s.compact(e)
	} else {
		line := e.line()
		j.grown += len(line)
		_, err = j.file.Write(line)
	}
	if err != nil {
		j.started = false
		return fmt.Errorf("cannot note it in %s: %v", filepath.Base(j.path), problemOf(err))
	}
	return nil
}

func (e entry) line() []byte {
	line, _ := json.Marshal(e) // No field can fail to encode.
	return append(line, '\n')
}

// compact writes the whole history in place of the journal.
func (s *Server) compact(more ...entry) error {
	j := s.journal
	j.rest()
	j.anchored = j.checkpoint != "" && j.saved()
	text := entry{Format: JournalVersion, Job: j.job, Anchored: j.anchored}.line()
	for _, path := range slices.Sorted(maps.Keys(s.history)) {
		h := s.history[path]
		for _, task := range slices.Sorted(maps.Keys(h.done)) {
			text = append(text, entry{Task: task, Path: path, Tally: h.done[task].tally, Torn: h.done[task].torn, End: h.end, Renamed: h.renamed}.line()...)
		}
	}
	for _, e := range more {
		text = append(text, e.line()...)
	}
	err := private.Write(j.path, text)
	j.started, j.grown, j.compactAt = err == nil, 0, max(leastCompacted, 2*len(text))
	return err
}
