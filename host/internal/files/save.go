package files

import (
	"fmt"
	"hash/crc32"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/godwit-vm/godwit/host/internal/replay"
	"github.com/godwit-vm/godwit/wire"
)

// This file keeps a journal in step with its job's saves.

// Saved is what a snapshot has of one task.
type Saved struct {
	Notes []byte
	// LogEnd is the position at which the snapshot's part of its log ends.
	LogEnd uint64
	// Repeats says that the snapshot itself holds work which the task must repeat.
	Repeats  bool
	Children uint64
}

// Digest names a snapshot.
func Digest(parts ...[]byte) string {
	var size int64
	var sum, other uint32
	for _, part := range parts {
		size += int64(len(part))
		sum, other = crc32.Update(sum, castagnoli, part), crc32.Update(other, crc32.IEEETable, part)
	}
	return fmt.Sprintf("%d-%08x%08x", size, sum, other)
}

// mayRun reports whether a job that goes on from a snapshot has a task, or will spawn it again.
func mayRun(tasks map[string]Saved, id string) bool {
	if _, live := tasks[id]; live {
		return true
	}
	for id != "" {
		slash := strings.LastIndexByte(id, '/')
		count, _ := strconv.ParseUint(id[slash+1:], 10, 64) // No task has the count 0.
		id = id[:max(slash, 0)]
		if parent, live := tasks[id]; live {
			return count > parent.Children
		}
	}
	return false
}

// countsAt returns how many changes each task had made at a server.
func countsAt(tasks map[string]Saved, share string) map[string]uint64 {
	made := map[string]uint64{}
	for id, task := range tasks {
		if p := readNotes(task.Notes).progress[share]; p != nil {
			made[id] = p.Count
		}
	}
	return made
}

// Logged takes parts of the tasks' logs, as the keeper gets them. They are written together, but it does not wait for that.
func (s *Server) Logged(parts ...replay.Part) {
	if s != nil && s.journal != nil {
		s.journal.takeLogs(parts)
	}
}

// Commit puts in the journal all the logs so far.
func (s *Server) Commit() error {
	if s == nil || s.journal == nil {
		return nil
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.record()
}

// Unsaved returns about how many bytes the journal has gained since the last save.
func (s *Server) Unsaved() int {
	if s == nil || s.journal == nil {
		return 0
	}
	return int(s.journal.sinceSave.Load())
}

// Shed makes room in the journal of a job that is never saved. Its changes are still made
// once, but after a kill it stops if it does not repeat itself without its logs.
func (s *Server) Shed() {
	s.mu.Lock()
	defer s.mu.Unlock()
	j := s.journal
	j.waitingMu.Lock()
	defer j.waitingMu.Unlock()
	j.withoutLogs, j.waiting, j.logs = true, nil, nil
	j.sinceSave.Store(0)
	s.history.changes = nil
}

// Save calls write, which must put a snapshot of the tasks on disk, once all that it
// speaks of is there. It then lets go of what that makes needless.
func (s *Server) Save(parts [][]byte, tasks map[string]Saved, write func() error) error {
	if s == nil {
		return write()
	}
	if err := s.files.Flush(true); err != nil {
		return err
	}
	size := 0
	for _, part := range parts {
		size += len(part)
	}
	s.inUse.noteSave(size)
	s.inputs.keep()
	if s.journal == nil {
		return write()
	}
	digest := Digest(parts...)
	if err := s.announce(digest); err != nil {
		return err
	}
	if err := write(); err != nil {
		return err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	j, bases := s.journal, 1
	if j.keepsPrevious {
		tasks, j.previous, bases = j.previous, tasks, 2
	}
	s.trim(j, tasks)
	stamps := slices.DeleteFunc(slices.Concat(s.stamps[:]...), func(stamp wire.Stamp) bool { return !s.history.outdated[stamp] })
	clear(s.history.outdated)
	s.history.outdate(stamps)
	j.Bases = append(j.settled[max(0, len(j.settled)+1-bases):], digest)
	j.settled = slices.Clone(j.Bases)
	if j.started {
		_ = j.compact(&s.history) // The job itself is saved, and the old journal can follow it too.
	}
	return nil
}

// announce makes the journal good for the next snapshot as well as the last.
func (s *Server) announce(digest string) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	j := s.journal
	j.sinceSave.Store(0)
	j.Bases = append(j.Bases, digest)
	if !j.started && len(s.history.tasks) == 0 {
		return nil
	}
	if !j.started {
		return j.failed(j.compact(&s.history))
	}
	if err := j.write(record{Base: digest}); err != nil {
		return j.failed(err)
	}
	return j.failed(j.file.Sync())
}

// trim drops all that a job which goes on from a snapshot has no use for.
func (s *Server) trim(j *journal, tasks map[string]Saved) {
	made := countsAt(tasks, s.share)
	h := &s.history
	h.forget(func(c *change) bool { return c.Last <= made[c.Task] || !mayRun(tasks, c.Task) })
	maps.DeleteFunc(h.tasks, func(id string, _ *taskHistory) bool { return !mayRun(tasks, id) })
	covered := func(p logPart) bool { return p.end() <= tasks[p.Task].LogEnd || !mayRun(tasks, p.Task) }
	j.logs = slices.DeleteFunc(j.logs, covered)
	j.waitingMu.Lock()
	defer j.waitingMu.Unlock()
	j.waiting = slices.DeleteFunc(j.waiting, covered)
	for i := range j.waiting {
		if p, from := &j.waiting[i], tasks[j.waiting[i].Task].LogEnd; p.At < from {
			p.At, p.Data = from, slices.Clone(p.Data[from-p.At:])
		}
	}
}

// Still calls act while the files and the journal are as a crash could leave them,
// and stay so. The journal can follow the job's newest snapshot meanwhile.
func (s *Server) Still(act func() error) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	return act()
}

// Close writes what is left. Unless the job may go on, it removes the journal.
func (s *Server) Close(goesOn bool) {
	if s == nil {
		return
	}
	_ = s.files.Flush(false) // Only tasks that were cut short have left anything.
	s.mu.Lock()
	defer s.mu.Unlock()
	s.journal.rest()
	if s.journal != nil && !goesOn {
		_ = s.journal.remove() // If it stays, it is dropped at the next start.
	}
}
