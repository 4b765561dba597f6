package ui

import (
	"slices"
	"strings"

	"github.com/godwit-vm/godwit/host/cluster"
)

const pageSize = 10

// A taskLine is a task as the table shows it, whether it runs or has ended.
type taskLine struct {
	cluster.TaskStatus
	Ended bool   `json:"ended"`
	Error string `json:"error,omitzero"`
	Trace string `json:"trace,omitzero"`
}

type taskPage struct {
	// Tasks are Matched tasks from Offset on.
	Tasks    []*taskLine `json:"tasks"`
	Matched  int         `json:"matched"`
	Offset   int         `json:"offset"`
	PageSize int         `json:"page_size"`
	// Listed and Failed count all tasks, whatever the filter.
	Listed int       `json:"listed"`
	Failed int       `json:"failed"`
	Chosen *taskLine `json:"chosen"`
}

// pageOf keeps the tasks that hold every word of the filter.
func pageOf(filter string, offset int, chosen string, lists ...[]taskLine) taskPage {
	page := taskPage{PageSize: pageSize}
	words := strings.Fields(strings.ToLower(filter))
	var matched []*taskLine
	for _, list := range lists {
		page.Listed += len(list)
		for i := range list {
			task := &list[i]
			if task.State == "failed" {
				page.Failed++
			}
			if task.ID == chosen {
				page.Chosen = task
			}
			if task.holds(words) {
				matched = append(matched, task)
			}
		}
	}
	page.Matched = len(matched)
	page.Offset = min(offset, max(len(matched)-1, 0)) / pageSize * pageSize
	page.Tasks = matched[page.Offset:min(page.Offset+pageSize, len(matched))]
	return page
}

func (t *taskLine) holds(words []string) bool {
	if len(words) == 0 {
		return true
	}
	text := strings.ToLower(t.ID + " " + t.Host + " " + t.State + " " + t.WaitingFor + " " + t.Error)
	return !slices.ContainsFunc(words, func(word string) bool { return !strings.Contains(text, word) })
}

// endedTasks lists the tasks of a history that are not live. Once the job has ended, so have those that it last had.
func endedTasks(job jobLine, live []taskLine, history cluster.History) (ended []taskLine) {
	lastHosts := map[string]string{}
	for _, stay := range history.Stays {
		lastHosts[stay.Task] = stay.Host
	}
	// The two lists were read at different times, so a task may be in both.
	listed := make(map[string]bool, len(live))
	for i := range live {
		listed[live[i].ID] = true
	}
	add := func(e cluster.EndedTask) {
		if !listed[e.Task] {
			listed[e.Task] = true
			status := cluster.TaskStatus{ID: e.Task, Host: lastHosts[e.Task], State: e.State}
			ended = append(ended, taskLine{TaskStatus: status, Ended: true, Error: e.Error, Trace: e.Trace})
		}
	}
	if job.Ended && job.Sweep == nil && len(history.Stays) > 0 {
		add(mainTaskOf(job))
	}
	for _, e := range history.Ended {
		add(e)
	}
	for _, stay := range history.Stays {
		switch {
		case job.Sweep != nil && (job.Ended || !stay.Until.IsZero()):
			add(cluster.EndedTask{Task: stay.Task, State: "not running"}) // A point may only be paused, or waiting for a host.
		case job.Ended:
			add(cluster.EndedTask{Task: stay.Task, State: "ended"})
		}
	}
	return ended
}

func mainTaskOf(job jobLine) cluster.EndedTask {
	main := cluster.EndedTask{Task: job.Name, State: "ended"}
	switch e := job.Ending; {
	case e == nil:
	case e.Failure != nil:
		main.State, main.Error, main.Trace = "failed", e.Failure.Message, e.Failure.Trace
	case e.Code == 0:
		main.State = "done"
	}
	return main
}
