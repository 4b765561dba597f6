package ui

import (
	"fmt"
	"slices"

	"github.com/godwit-vm/godwit/host/cluster"
)

// progress is the sum of what a job's tasks have given to task.progress.
type progress struct {
	Done  float64 `json:"done"`
	Total float64 `json:"total"`
	// Peak is the highest share that was done. Setback says why it is less now, and is empty if it is not.
	Peak    float64 `json:"peak"`
	Setback string  `json:"setback,omitzero"`
}

// A meter follows a job's progress from one list of its tasks to the next.
// A task that has ended counts as having done its total, and one that says nothing as it last did.
type meter struct {
	progress
	tasks map[string]*taskProgress
	// order makes the sums repeatable, so that rounding cannot look like a fall.
	order []*taskProgress
}

type taskProgress struct {
	done, total float64
	steps       uint64
	isListed    bool
}

func (m *meter) take(tasks []cluster.TaskStatus) progress {
	// A job that is ending or between hosts lists none of its real tasks.
	if !slices.ContainsFunc(tasks, func(t cluster.TaskStatus) bool { return t.Steps > 0 }) {
		return m.progress
	}
	for _, p := range m.order {
		p.isListed = false
	}
	var reason string
	for _, task := range tasks {
		if why := m.note(task); why != "" {
			reason = why
		}
	}
	before := m.progress
	m.Done, m.Total = 0, 0
	for _, p := range m.order {
		if !p.isListed {
			p.done = p.total
		}
		m.Done += p.done
		m.Total += p.total
	}
	switch share := m.share(); {
	case share >= m.Peak:
		m.Peak, m.Setback = share, ""
	case share < before.share() && reason != "":
		m.Setback = reason
	case share < before.share():
		m.Setback = "the job has announced more work"
	}
	return m.progress
}

func (p progress) share() float64 {
	if p.Total == 0 {
		return 0
	}
	return p.Done / p.Total
}

// note takes in one task, and says why it has less done than it had, if that is so.
func (m *meter) note(task cluster.TaskStatus) (why string) {
	p := m.tasks[task.ID]
	if p == nil && task.Total > 0 {
		if m.tasks == nil {
			m.tasks = map[string]*taskProgress{}
		}
		p = new(taskProgress)
		m.tasks[task.ID] = p
		m.order = append(m.order, p)
	}
	if p == nil {
		return ""
	}
	p.isListed = true
	if task.Total <= 0 {
		return ""
	}
	done := min(max(task.Done, 0), task.Total)
	switch {
	case done >= p.done:
	case task.Steps < p.steps:
		why = fmt.Sprintf("%s is repeating work, since %s", task.ID, task.Why)
	default:
		why = fmt.Sprintf("%s gave `task.progress` a lower figure", task.ID)
	}
	p.done, p.total, p.steps = done, task.Total, task.Steps
	return why
}
