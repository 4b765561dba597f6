package rpc

// The requests to a host that change the keeper of an attached job. All have Terms.
const (
	// Claim has a traffic.Claim as Body. Answered by Done with a traffic.Standing.
	Claim Kind = "claim"
	// Reclaim asks for a deputy's job: by Keeper, with the mirror's origin as Offset, or
	// by Job for a new home. With Undo the job is dropped, and with DryRun only found.
	// Answered by Done with Terms, program and estate, which must be answered by Done;
	// or by Over, if the job has been given to another.
	Reclaim Kind = "reclaim"
	// Peek asks a deputy for its Job's output from byte Offset on, and how the job has ended. Answered by Done with an estate.
	Peek Kind = "peek"
	// Entrust makes the host a deputy, with program and estate as Body.
	Entrust Kind = "entrust"
	// Disown drops a Session, and the Keeper's deputy if its origin is below Offset.
	Disown Kind = "disown"
	// Succeeded answers a Visit that would go on with a worker, which a deputy has taken.
	Succeeded Kind = "succeeded"
)
