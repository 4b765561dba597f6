package cluster

import (
	"context"
	"time"

	"github.com/godwit-vm/godwit/host/internal/runner"
)

// watchProgress tells report the sum of what a job's tasks say with task.progress,
// until ctx ends. A task that has ended counts as having done its total.
func watchProgress(ctx context.Context, job *runner.Job, report func(done, total float64)) {
	const interval = 250 * time.Millisecond
	totals := map[string]float64{}
	for wait := interval; ; {
		select {
		case <-ctx.Done():
			return
		case <-time.After(wait):
		}
		began := time.Now()
		tasks, err := job.Status()
		if err != nil {
			return
		}
		wait = max(interval, 50*time.Since(began)) // Asking very many tasks must not slow them.
		var total, left float64
		for _, t := range tasks {
			if t.Total > 0 {
				totals[t.ID], left = t.Total, left+t.Total-min(max(t.Done, 0), t.Total)
			}
		}
		for _, own := range totals {
			total += own
		}
		if total > 0 {
			report(total-left, total)
		}
	}
}
