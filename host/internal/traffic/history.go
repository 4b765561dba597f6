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
}
