package cluster

import (
	"context"

	"github.com/godwit-vm/godwit/host/internal/rpc"
	"github.com/godwit-vm/godwit/host/internal/traffic"
)

// A History is the latest stays of a job's tasks, with those that have ended.
// Its fields are Forgotten and Stays.
type History = traffic.History

// A Stay is a time that a task has spent on one host, and why it came.
// Its fields are From, Host, Task, Until and Why.
type Stay = traffic.Span

// History says where the tasks of a running job have been since it was last started or resumed.
func (c *Cluster) History(ctx context.Context, job string) (History, error) {
	return askJob(ctx, c, job, "", rpc.History{})
}
