package cluster

import (
	"context"
	"strings"

	"github.com/godwit-vm/godwit/host"
	"github.com/godwit-vm/godwit/host/internal/rpc"
	"github.com/godwit-vm/godwit/host/internal/sweep"
)

// Inspect says where a running task stands and what it holds. The task is a job's
// main one, one such as "sim/3", or a sweep's point. It takes a copy of the whole job or point.
func (c *Cluster) Inspect(ctx context.Context, task string) (in host.Inspection, err error) {
	job, task, _ := strings.Cut(task, "/")
	var point string
	if task != "" {
		if _, err := askJob(ctx, c, job, "", sweep.GetStatus{}); err == nil {
			point, task, _ = strings.Cut(task, "/") // Each point of a sweep is a job of its own.
		}
	}
	snapshot, err := askJob(ctx, c, job, point, rpc.Save{})
	if err != nil {
		return in, err
	}
	return host.InspectSnapshot(snapshot.Bulk, task)
}
