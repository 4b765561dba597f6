package cluster

import (
	"context"
	"strings"

	"github.com/godwit-vm/godwit/host/internal/rpc"
	"github.com/godwit-vm/godwit/internal/hint"
)

// BalanceOptions say how to balance a job.
// Its fields are DryRun, KeepNamed and Window.
type BalanceOptions = rpc.BalanceOptions

// Balanced is what a balancing found and did.
// Its fields are After, Before, Expected, Job, Moves and Tasks.
type Balanced = rpc.Balanced

// A BalanceMove is one of the moves that pay.
// Its fields are Error, From, ID and To.
type BalanceMove = rpc.BalanceMove

// A Pace is what a job does in a second.
// Its fields are Steps and Traffic.
type Pace = rpc.Pace

// Balance watches a running job, and moves its tasks to where the slowest host would
// be quickest, as far as that pays. The main task stays.
func (c *Cluster) Balance(ctx context.Context, job string, options BalanceOptions) (done Balanced, err error) {
	if whole, _, isTask := strings.Cut(job, "/"); isTask {
		return done, hint.Errorf("%q is one task, and balancing is for a whole job", job).Suggest("godwit balance %s", whole)
	}
	return askJob(ctx, c, job, "", rpc.Balance{Options: options})
}
