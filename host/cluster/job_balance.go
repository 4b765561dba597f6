package cluster

import (
	"context"
	"encoding/json"
	"strings"

	"github.com/godwit-vm/godwit/host/internal/rpc"
	"github.com/godwit-vm/godwit/internal/hint"
)

type (
	// BalanceOptions say how to balance a job.
	BalanceOptions = rpc.BalanceOptions
	// Balanced is what a balancing found and did.
	Balanced = rpc.Balanced
	// A BalanceMove is one of the moves that pay.
	BalanceMove = rpc.BalanceMove
	// A Pace is what a job does in a second.
	Pace = rpc.Pace
)

// Balance watches a running job, and moves its tasks to where the slowest host would
// be quickest, as far as that pays. The main task stays.
func (c *Cluster) Balance(ctx context.Context, job string, options BalanceOptions) (done Balanced, err error) {
	if whole, _, isTask := strings.Cut(job, "/"); isTask {
		return done, hint.Errorf("%q is one task, and balancing is for a whole job", job).Suggest("godwit balance %s", whole)
	}
	err = c.tell(ctx, job, rpc.Carrying(rpc.Balance, options), func(t *jobTalk) error { return json.Unmarshal(t.answer.Body, &done) })
	return done, err
}
