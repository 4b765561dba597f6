package rpc

import (
	"time"

	"github.com/godwit-vm/godwit/host/internal/sched"
)

type (
	// Balance asks a home to map its job's tasks anew.
	Balance struct {
		Returns[Balanced]
		Options BalanceOptions
	}
	// Ping has a host take in some bytes, so that the link can be timed.
	Ping struct {
		Returns[Done]
		Bulk `json:"-"`
	}
	// TimeLink has a host time its link to another of those that a run may use.
	TimeLink struct {
		Returns[LinkTime]
		Run, Host string
	}
	LinkTime struct{ sched.Link }
	// TimeStep has a host time a loop.
	TimeStep struct{ Returns[StepTime] }
	StepTime struct{ Seconds float64 }
)

// BalanceOptions say how to balance a job.
type BalanceOptions struct {
	// DryRun moves nothing.
	DryRun bool `json:"dry_run"`
	// KeepNamed leaves the tasks that were placed by name.
	KeepNamed bool `json:"keep_named"`
	// Window is how long the job is watched.
	Window time.Duration `json:"window"`
}

// Balanced is what a balancing found and did.
type Balanced struct {
	Job   string        `json:"job"`
	Tasks int           `json:"tasks"`
	Moves []BalanceMove `json:"moves"`
	// Before is measured, Expected is for the same work with the moves made, and After is measured once they are.
	Before   Pace  `json:"before"`
	Expected Pace  `json:"expected"`
	After    *Pace `json:"after,omitzero"`
}

// A BalanceMove is one of the moves that pay.
type BalanceMove struct {
	ID   string `json:"id"`
	From string `json:"from"`
	To   string `json:"to"`
	// Error says why it could not be made.
	Error string `json:"error,omitzero"`
}

// A Pace is what a job does in a second.
type Pace struct {
	Steps float64 `json:"steps"`
	// Traffic is the bytes of messages that cross a link between two places.
	Traffic float64 `json:"traffic"`
}
