package runner

import (
	"time"

	"github.com/godwit-vm/godwit/host/internal/traffic"
)

// History says where the job's tasks have been.
func (j *Job) History() (history traffic.History) {
	j.do(func() {
		// The job's clock stands still while the machine sleeps, so it is read back from now.
		zero := time.Now().Round(0).Add(-j.now())
		stays, forgotten := j.keeper.History()
		history = traffic.History{Stays: make([]traffic.Span, len(stays)), Forgotten: forgotten, Since: j.run.prepared, Ended: j.keeper.Ended(stays)}
		for i, s := range stays {
			history.Stays[i] = traffic.Span{Task: s.Task, Host: s.Host, Why: s.Why, From: zero.Add(s.From)}
			if !s.Open {
				history.Stays[i].Until = zero.Add(s.Until)
			}
		}
	})
	return history
}

// Why says why a task is where it is.
func (j *Job) Why(task string) (why string) {
	j.do(func() { why = j.keeper.Why(task) })
	return why
}
