package rpc

import "time"

const (
	// Balance asks a home to map its job's tasks anew, by the BalanceOptions in Body. It is answered by Done with a Balanced.
	Balance Kind = "balance"
	// Gauge has a host take in Body and answer Done. With DryRun it also times a loop, and gives the seconds of a step as Share.
	Gauge Kind = "gauge"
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
	// Traffic is the bytes of messages that cross a link between two places, counted for each link.
	Traffic float64 `json:"traffic"`
}
