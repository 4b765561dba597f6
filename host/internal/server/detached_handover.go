package server

import (
	"context"
	"slices"
	"time"

	"github.com/godwit-vm/godwit/host/internal/custody"
	"github.com/godwit-vm/godwit/host/internal/rpc"
	"github.com/godwit-vm/godwit/internal/waiting"
)

// evict hands each running job to another host if one will have it, and
// returns the names of the rest. They run on or, if the host is stopping, stay on disk.
func (loop *custodyLoop) evict(ctx context.Context) (kept []string) {
	if len(loop.statuses()) == 0 {
		return nil
	}
	select {
	case <-loop.opened:
	case <-loop.life.Done():
		return nil
	}
	loop.look()
	loop.step((*custody.Machine).Evict)
	var gone []string
	for _, j := range loop.statuses() {
		j = loop.await(j.Name, ctx.Done(), func(j custody.Status) bool { return !j.Busy })
		switch {
		case j.Role == custody.Leader && j.Ending == nil:
			kept = append(kept, j.Name)
		case j.Role == custody.Follower && !j.Final:
			gone = append(gone, j.Name)
		}
	}
	loop.awaitRelief(ctx, gone)
	return kept
}

// awaitRelief returns once some jobs have two copies without this host's, or cannot get them.
func (loop *custodyLoop) awaitRelief(ctx context.Context, names []string) {
	s := loop.server
	for seen := time.Now(); len(names) > 0 && time.Since(seen) < rpc.AnswerTime && waiting.Pause(ctx, rpc.PollEvery/4); {
		for _, job := range s.mesh.Dialer.JobsWithin(ctx, s.cluster.List, rpc.AnswerTime/4) {
			if !slices.Contains(names, job.Name) {
				continue
			}
			if job.Status.Role == custody.Leader {
				seen = time.Now()
			}
			dead := s.cluster.IsGone(job.Status.View.Leader)
			if job.Ended || dead || job.Status.Alone || job.Status.Covered && job.Status.Follower != s.options.Name {
				names = slices.DeleteFunc(names, func(name string) bool { return name == job.Name })
			}
		}
	}
}
