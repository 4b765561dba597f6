package cluster

import (
	"context"
	"strings"

	"github.com/godwit-vm/godwit/host"
	"github.com/godwit-vm/godwit/host/internal/rpc"
)

// Inspect says where a running task stands and what it holds. The task is a job's
// main one, one such as "sim/3", or a sweep's point. It takes a copy of the whole job or point.
func (c *Cluster) Inspect(ctx context.Context, task string) (in host.Inspection, err error) {
	job, task, _ := strings.Cut(task, "/")
	request := rpc.Message{Kind: rpc.Snapshot}
	if task != "" && c.tell(ctx, job, rpc.Message{Kind: rpc.Sweep}, func(*jobTalk) error { return nil }) == nil {
		request.Task, task, _ = strings.Cut(task, "/") // Each point is a job of its own.
	}
	var snapshot []byte
	if err := c.tell(ctx, job, request, func(t *jobTalk) error { snapshot = t.answer.Body; return nil }); err != nil {
		return in, err
	}
	return host.InspectSnapshot(snapshot, task)
}
