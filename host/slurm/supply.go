package slurm

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/godwit-vm/godwit/host/cluster"
)

const (
	// askEvery keeps the load on Slurm's controller low.
	askEvery = 3 * time.Second
	// A node is not worth asking for with less work left than this, in seconds.
	leastWork = 10
	// mostFailures is how many jobs may end without their host having served.
	mostFailures = 3
)

var errFailing = errors.New("the Slurm jobs end before their hosts serve")

// A Supply gets hosts for one sweep. It is for one goroutine at a time.
type Supply struct {
	pool    *Pool
	request Request
	notice  func(string)

	ids   []string
	asked time.Time
	told  string
}

// Supply returns one that has at most request.Nodes jobs in the queue.
func (p *Pool) Supply(request Request, notice func(string)) *Supply {
	return &Supply{pool: p, request: request, notice: notice}
}

// Feed asks for nodes if the sweep has no host or is behind. It is for [cluster.SweepOptions].Supply.
func (s *Supply) Feed(ctx context.Context, sweep cluster.SweepStatus) error {
	if sweep.CoresWanted == 0 || time.Since(s.asked) < askEvery {
		return nil
	}
	s.asked = time.Now()
	// Once begun, a submission must be heard out, or its job could not be cancelled.
	err := s.ask(context.WithoutCancel(ctx), sweep)
	if err != nil && (len(s.ids) == 0 || errors.Is(err, errFailing) && sweep.Running == 0) {
		return err
	} else if err != nil {
		s.tell(fmt.Sprintf("no more nodes for now: %v", err))
	}
	return nil
}

func (s *Supply) ask(ctx context.Context, sweep cluster.SweepStatus) error {
	jobs, err := s.pool.Status(ctx)
	if err != nil {
		return err
	}
	var queue queue
	for _, job := range jobs {
		serving := slices.ContainsFunc(sweep.Hosts, func(h cluster.SweepHost) bool { return h.Name == job.Host })
		switch {
		case !slices.Contains(s.ids, job.ID):
		case job.State == Failed:
			if queue.failed++; queue.failed == mostFailures {
				return fmt.Errorf("%w: %s\nhint: see %s", errFailing, job.Reason, job.Log)
			}
		case job.State == Running && serving:
			queue.serving, queue.cores = queue.serving+1, job.Cores
		case job.State == Pending || job.State == Running:
			if queue.coming++; job.Reason != "" && job.Reason != "None" {
				s.tell(fmt.Sprintf("Slurm job %s is waiting: %s", job.ID, job.Reason))
			}
		}
	}
	request := s.request
	if request.Nodes = queue.more(sweep, s.request.Nodes); request.Nodes == 0 {
		return nil
	}
	jobs, err = s.pool.Up(ctx, request)
	for _, job := range jobs {
		s.ids = append(s.ids, job.ID)
	}
	if len(jobs) > 0 {
		s.notice(fmt.Sprintf("asked Slurm for %d more node(s)", len(jobs)))
	}
	return err
}

// A queue counts a supply's jobs.
type queue struct {
	serving, coming, failed int
	cores                   int // Of one that serves.
}

// more says how many nodes to ask for. It asks for none while others are on their
// way. Until the need has been measured against a deadline, it at most doubles them.
func (q queue) more(sweep cluster.SweepStatus, most int) int {
	if q.coming > 0 || sweep.Running > 0 && sweep.SecondsLeft >= 0 && sweep.SecondsLeft < leastWork && sweep.Warning == "" {
		return 0
	}
	cores := int64(max(q.cores, 1))
	nodes := min((sweep.CoresWanted+cores-1)/cores, int64(most-q.serving))
	if sweep.Deadline == 0 || sweep.SecondsLeft < 0 || q.serving == 0 {
		nodes = min(nodes, int64(max(q.serving, 1)))
	}
	return int(max(nodes, 0))
}

func (s *Supply) tell(text string) {
	if text != s.told {
		s.told = text
		s.notice(text)
	}
}

// Release ends the jobs that Feed has submitted.
func (s *Supply) Release(ctx context.Context) error {
	if len(s.ids) == 0 {
		return nil
	}
	return s.pool.cancelByID(ctx, s.ids...)
}
