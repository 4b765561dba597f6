package files

import (
	"crypto/rand"
	"maps"
	"slices"
)

// This file is for a job that will not repeat its work as it first went: one that is given other code, or has failed.

// Ahead returns the tasks of which the server knows more than a snapshot does, each with the count of its changes.
func (s *Server) Ahead(tasks map[string]Saved) map[string]uint64 {
	ahead := map[string]uint64{}
	if s == nil || tasks == nil {
		return ahead
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.journal != nil {
		for _, part := range s.journal.logs {
			if part.end() > tasks[part.Task].LogEnd && mayRun(tasks, part.Task) {
				ahead[part.Task] = 0
			}
		}
	}
	made := countsAt(tasks, s.share)
	for id, t := range s.history.tasks {
		if t.Done.Count > made[id] && mayRun(tasks, id) {
			ahead[id] = t.Done.Count
		}
	}
	return ahead
}

// SaveAside is [Server.Save] for a snapshot that the journal is not to follow, since it belongs to another.
func (s *Server) SaveAside(write func() error) error {
	if s == nil {
		return write()
	}
	if err := s.files.Flush(true); err != nil {
		return err
	}
	s.inputs.keep()
	return write()
}

// Forget drops all that some tasks have done, so that they may go on from a save in another way. Their changes stay made.
func (s *Server) Forget(whose func(task string) bool) {
	if s == nil {
		return
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	h, j := &s.history, s.journal
	h.forget(func(c *change) bool { return whose(c.Task) })
	maps.DeleteFunc(h.tasks, func(task string, _ *taskHistory) bool { return whose(task) })
	if j == nil {
		return
	}
	theirs := func(p logPart) bool { return whose(p.Task) }
	j.logs = slices.DeleteFunc(j.logs, theirs)
	j.waitingMu.Lock()
	j.waiting = slices.DeleteFunc(j.waiting, theirs)
	j.waitingMu.Unlock()
	if whose("") && len(h.tasks) == 0 && len(j.logs) == 0 {
		j.Life, j.input = rand.Text(), nil // So the hosts' shares forget them too.
	}
	if j.started {
		_ = j.compact(h) // Then a task that goes another way is stopped, with a hint.
	}
}

// Changes returns how many changes the task has made to the files of its home.
func (c *Client) Changes() uint64 {
	if p := c.notes.progress[""]; p != nil {
		return p.Count
	}
	return 0
}
