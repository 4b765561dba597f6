package rpc

import "github.com/godwit-vm/godwit/host/internal/traffic"

// The requests to a host that change the keeper of an attached job.
type (
	// Claim takes over a worker.
	Claim struct {
		Returns[traffic.Standing]
		Terms Terms
		Claim traffic.Claim
	}
	// Reclaim asks for a deputy's job: by Keeper, or by Job for a new home. The caller
	// confirms the Transfer with Done, once it has won a view.
	Reclaim struct {
		Returns[Transfer]
		Keeper, Job string
	}
	// A Transfer is all that another process needs to keep a job. Its bytes are the program and the handover.
	Transfer struct {
		Terms Terms
		Bulk  `json:"-"`
	}
	// ForceDeputy is TakeOver for a host that has a Job's mirror, or is its deputy.
	ForceDeputy struct {
		Returns[Done]
		Job string
	}
	// DropDeputy ends a deputy's Job.
	DropDeputy struct {
		Returns[Done]
		Job string
	}
	// Peek asks a deputy for its Job's output from byte From on, and how the job has ended.
	Peek struct {
		Returns[Peeked]
		Job  string
		From uint64
	}
	// Peeked is an encoded handover.
	Peeked struct {
		Bulk `json:"-"`
	}
	// Entrust makes the host a deputy.
	Entrust struct {
		Returns[Done]
		Transfer
	}
	// Dismiss drops the worker of a Session.
	Dismiss struct {
		Returns[Done]
		Session string
	}
)
