package cluster

import (
	"cmp"
	"context"
	"encoding/json"
	"slices"
	"strings"
	"time"

	"github.com/godwit-vm/godwit/host/internal/directory"
	"github.com/godwit-vm/godwit/host/internal/protocol"
	"github.com/godwit-vm/godwit/host/internal/traffic"
	"github.com/godwit-vm/godwit/host/internal/visit"
	"github.com/godwit-vm/godwit/wire/link"
)

// visitors lets `ps` see tasks whose home is asleep, or on another machine.
func (s *server) visitors(request protocol.Message) protocol.Message {
	var query protocol.VisitorsQuery
	if err := json.Unmarshal(request.Body, &query); err != nil {
		return refusal(err)
	}
	answer := protocol.Message{Kind: protocol.Done}
	for _, v := range s.allVisits() {
		job, away := v.Terms().Job, v.Away() || v.Terms().Deputy != ""
		// A sweep's point is a job here, and a task to the user.
		if whole, _, _ := strings.Cut(job, "/"); cmp.Or(query.Job, whole) != whole || slices.Contains(query.Except, whole) {
			continue
		}
		for _, task := range v.Statuses() {
			task.ID, task.Host, task.State = taskID(job, task.ID), s.options.Name, "running"
			if task.WaitingFor != "" {
				task.State = "waiting"
			}
			if away && strings.HasSuffix(task.WaitingFor, "home") {
				task.WaitingFor += ", which is out of reach"
			}
			answer.Tasks = append(answer.Tasks, task)
		}
	}
	return answer
}

// dismissIfRevoked watches a visit that has no connection left for a revocation to cut.
func (s *server) dismissIfRevoked(lost *link.Conn, v *visit.Visit) {
	for v.Away() {
		if !lost.Recheck() {
			s.dismiss(v)
		}
		select {
		case <-v.Over():
			return
		case <-time.After(newsEvery):
		}
	}
}

func jobOf(task TaskStatus) string {
	job, _, _ := strings.Cut(task.ID, "/")
	return job
}

// withVisitors adds to what homes have said the tasks that only hosts know of. It
// keeps to one job and one task, unless those are empty.
func (d *dialer) withVisitors(ctx context.Context, known []TaskStatus, job, task string) []TaskStatus {
	query, list := protocol.VisitorsQuery{Job: job}, d.cluster.listHere
	silent := func(t TaskStatus) bool { return t.State == unreachable && t.Host == "" }
	for _, t := range known {
		if !silent(t) && !slices.Contains(query.Except, jobOf(t)) {
			query.Except = append(query.Except, jobOf(t))
		}
	}
	// A laptop that is offline should not wait for the network to list its own jobs.
	if len(known) == 0 || slices.ContainsFunc(known, silent) {
		list = d.cluster.list
	} else if job != "" {
		return known
	}
	hosts, _ := list(directory.Host) // Then the homes' word is all that there is.
	ctx, cancel := context.WithTimeout(ctx, answerTime/2)
	defer cancel()
	found := gather(hosts, func(e directory.Entry) []TaskStatus {
		if e.Silent {
			return nil
		}
		answer, _ := d.ask(ctx, e, carrying(protocol.Visitors, query), answerTime/2)
		return slices.DeleteFunc(answer.Tasks, func(t TaskStatus) bool { return task != "" && t.ID != taskID(job, task) })
	})
	slices.SortFunc(found, func(a, b TaskStatus) int {
		return cmp.Or(cmp.Compare(jobOf(a), jobOf(b)), traffic.CompareIDs(a.ID, b.ID))
	})
	known = slices.DeleteFunc(known, func(t TaskStatus) bool {
		return silent(t) && slices.ContainsFunc(found, func(f TaskStatus) bool { return f.ID == t.ID })
	})
	return append(known, found...)
}
