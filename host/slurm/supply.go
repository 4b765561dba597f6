package slurm

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/godwit-vm/godwit/host/cluster"
	"github.com/godwit-vm/godwit/internal/hint"
)

const (
	// askEvery keeps the load on Slurm's controller low. Sites forbid asking it in a tight loop.
	askEvery = time.Minute
	// thinkEvery is how often a supply looks at what it knows without asking: the sweep and the logs.
	thinkEvery = 3 * time.Second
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

	ids     []string
	jobs    []Job     // Those of ids that still matter, as Slurm last had them.
	asked   time.Time // When Slurm was last called.
	refused bool      // That call failed.
	thought time.Time
	told    string
}

// Supply returns one that has at most request.Nodes jobs in the queue.
func (p *Pool) Supply(request Request, notice func(string)) *Supply {
	return &Supply{pool: p, request: request, notice: notice}
}

// Feed asks for nodes if the sweep has no host or is behind. It is for [cluster.SweepOptions].Supply.
func (s *Supply) Feed(ctx context.Context, sweep cluster.SweepStatus) error {
	if sweep.CoresWanted == 0 || time.Since(s.thought) < thinkEvery || s.refused && time.Since(s.asked) < askEvery {
		return nil
	}
	s.thought = time.Now()
	// Once begun, a submission must be heard out, or its job could not be cancelled.
	err := s.ask(context.WithoutCancel(ctx), sweep)
	if err != nil && (len(s.ids) == 0 || errors.Is(err, errFailing) && sweep.Running == 0) {
		return err
	} else if err != nil {
		s.tell(fmt.Sprintf("no more nodes for now: %v", err))
	}
	return nil
}

// refresh asks Slurm only about jobs that the sweep cannot see for itself, and seldom.
func (s *Supply) refresh(ctx context.Context, sweep cluster.SweepStatus) error {
	for i, job := range s.jobs {
		if reason, failed := complaintIn(job.Log); failed {
			s.jobs[i].State, s.jobs[i].Reason = Failed, reason
		}
	}
	unseen := slices.ContainsFunc(s.jobs, func(job Job) bool { return job.State != Failed && coresOf(job, sweep) == 0 })
	if !unseen || time.Since(s.asked) < askEvery {
		return nil
	}
	jobs, err := s.pool.Status(ctx)
	s.asked, s.refused = time.Now(), err != nil
	if err == nil {
		s.jobs = slices.DeleteFunc(jobs, func(job Job) bool { return job.State == Kept || !slices.Contains(s.ids, job.ID) })
	}
	return err
}

// complaintIn returns the error with which a host has ended instead of starting.
func complaintIn(log string) (reason string, failed bool) {
	start, _ := startOf(log) // A job that is pending may have none.
	reason, _, whole := strings.Cut(start, "\n")
	return reason, whole && strings.HasPrefix(reason, "godwit: ") && !strings.Contains(start, "listening on ")
}

// coresOf returns how many cores of a job's host the sweep can use.
func coresOf(job Job, sweep cluster.SweepStatus) int {
	for _, host := range sweep.Hosts {
		if host.Name == job.Host {
			return host.Cores
		}
	}
	return 0
}

func (s *Supply) ask(ctx context.Context, sweep cluster.SweepStatus) error {
	if err := s.refresh(ctx, sweep); err != nil {
		return err
	}
	var queue queue
	for _, job := range s.jobs {
		switch cores := coresOf(job, sweep); {
		case job.State == Failed:
			queue.failed++
			if queue.failed == mostFailures {
				return hint.Errorf("%w: %s", errFailing, job.Reason).Suggest("see %s", job.Log)
			}
		case cores > 0:
			queue.serving, queue.cores = queue.serving+1, cores
		case job.State == Pending || job.State == Running:
			queue.coming++
			if job.Reason != "" && job.Reason != "None" {
				s.tell(fmt.Sprintf("Slurm job %s is waiting: %s", job.ID, job.Reason))
			}
		}
	}
	request := s.request
	request.Nodes = queue.more(sweep, s.request.Nodes)
	if request.Nodes == 0 {
		return nil
	}
	jobs, err := s.pool.Up(ctx, request)
	s.asked, s.refused, s.jobs = time.Now(), err != nil, append(s.jobs, jobs...)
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
	if q.coming > 0 || sweep.Running > 0 && sweep.SecondsLeft >= 0 && sweep.SecondsLeft < leastWork && sweep.Warning == nil {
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
