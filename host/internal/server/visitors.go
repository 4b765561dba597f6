package server

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/godwit-vm/godwit/host/internal/rpc"
	"github.com/godwit-vm/godwit/host/internal/worker"
	"github.com/godwit-vm/godwit/internal/link"
)

// answerVisitors lets `ps` see tasks whose home is asleep, or on another machine.
func (s *server) answerVisitors(_ *rpc.Call, query rpc.Visitors) (tasks rpc.Tasks, _ error) {
	for _, v := range s.host.Visits() {
		job, away := v.Terms().Job, v.Away() || v.Terms().Deputy != ""
		// A sweep's point is a job here, and a task to the user.
		if whole, _, _ := strings.Cut(job, "/"); cmp.Or(query.Job, whole) != whole || slices.Contains(query.Except, whole) {
			continue
		}
		for _, task := range v.Statuses() {
			task.ID, task.Host, task.State = rpc.TaskID(job, task.ID), s.options.Name, "running"
			if task.WaitingFor != "" {
				task.State = "waiting"
			}
			if away && strings.HasSuffix(task.WaitingFor, "home") {
				task.WaitingFor += ", which is out of reach"
			}
			tasks = append(tasks, task)
		}
	}
	return tasks, nil
}

// dismissIfRevoked watches a visit that has no connection left for a revocation to cut.
func (s *server) dismissIfRevoked(lost *link.Conn, v *worker.Visit) {
	for v.Away() {
		if !lost.Recheck() {
			s.host.Drop(v)
		}
		select {
		case <-v.Over():
			return
		case <-time.After(rpc.NewsEvery):
		}
	}
}
