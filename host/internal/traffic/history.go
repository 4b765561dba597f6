package traffic

import "time"

// A Span is a time that a task has spent on one host.
type Span struct {
	Task  string    `json:"task"`
	Host  string    `json:"host"`
	From  time.Time `json:"from"`
	Until time.Time `json:"until,omitzero"` // Zero while the task is still there.
	Why   string    `json:"why"`            // Why it came.
}

// A History is the latest stays of a job's tasks, in the order of their beginning.
type History struct {
	Stays []Span `json:"stays"`
	// Forgotten counts the stays that are left out.
	Forgotten uint64 `json:"forgotten"`
	// Since is when this account began. Another begins when the job is resumed, updated or given a new home.
	Since time.Time `json:"since,omitzero"`
	// Ended has the tasks that have failed, up to a limit, and then the others that have ended and have a stay.
	Ended []EndedTask `json:"ended,omitzero"`
}

// The states of an EndedTask.
const (
	TaskDone      = "done"
	TaskFailed    = "failed"
	TaskCancelled = "cancelled"
)

// An EndedTask is how a task ended. Only one that has failed has an Error and a Trace.
type EndedTask struct {
	Task  string `json:"task"`
	State string `json:"state"`
	Error string `json:"error,omitzero"`
	Trace string `json:"trace,omitzero"`
}
