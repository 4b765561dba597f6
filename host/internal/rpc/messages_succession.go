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
	// Reclaim asks for a deputy's job: by Keeper and the mirror's Origin, or by Job for a new
	// home. The caller confirms the Will with Done. If the job has been given to
	// another, the refusal is keeper.ErrOver.
	Reclaim struct {
		Returns[Will]
		Keeper, Job string
		Origin      uint64
	}
	// A Will is all that another process needs to keep a job. Its bytes are the program and the estate.
	Will struct {
		Terms Terms
		Bulk  `json:"-"`
	}
	// FindDeputy is refused unless the host is a deputy of that Keeper.
	FindDeputy struct {
		Returns[Done]
		Keeper string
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
	// Peeked is an encoded estate.
	Peeked struct {
		Bulk `json:"-"`
	}
	// Entrust makes the host a deputy.
	Entrust struct {
		Returns[Done]
		Will
	}
	// Disown drops a Session, and the Keeper's deputy if its origin is below Origin.
	Disown struct {
		Returns[Done]
		Keeper, Session string
		Origin          uint64
	}
)
