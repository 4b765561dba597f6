package sweep

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/godwit-vm/godwit/host/internal/keeper"
	"github.com/godwit-vm/godwit/host/internal/remote"
	"github.com/godwit-vm/godwit/host/internal/rpc"
	"github.com/godwit-vm/godwit/host/internal/runner"
	"github.com/godwit-vm/godwit/host/internal/traffic"
	"github.com/godwit-vm/godwit/internal/hint"
	"github.com/godwit-vm/godwit/internal/waiting"
)

// This file answers what commands ask of a sweep.

const mostRowsSent = 10_000

// pointID counts from 1, as the rows of results do.
func pointID(home *remote.Home, point int64) string {
	return rpc.TaskID(home.Entry.Name, strconv.FormatInt(point+1, 10))
}

func (s *Sweep) handle(call *rpc.Call) error {
	name := s.home.Entry.Name
	number, task, _ := strings.Cut(call.Task, "/")
	point, _ := strconv.ParseInt(number, 10, 64) // No point has the number 0.
	routes := rpc.Routes{
		rpc.Handle(s.answerStatus), rpc.HandleStream(s.answerEnd), rpc.Handle(s.answerList), rpc.Handle(s.answerHistory), rpc.Handle(s.answerKill),
	}
	switch job := s.runner.jobOf(point - 1); {
	case job != nil:
		call.Task = task
		return remote.ServeJob(job, pointID(s.home, point-1), call)
	case routes.Has(call):
		return routes.Serve(call)
	case s.plan.Program == nil:
		return hint.Errorf("%q is a sweep of a command, which cannot be moved or saved", name).
			Suggest("`godwit kill` stops the sweep, and the same command goes on with it")
	case call.Task != "":
		return fmt.Errorf("%w: point %s of the sweep is not running", keeper.ErrNoTask, number)
	case rpc.Is[rpc.Move](call) || rpc.Is[rpc.Save](call):
		return hint.Errorf("%q is a sweep, and that needs one of its running points, such as %s", name, pointID(s.home, 0)).
			Suggest("`godwit ps %s` lists them", name)
	}
	return hint.Errorf("%q is a sweep, which places and saves its points by itself", name).
		Suggest("`godwit kill %s` stops it, and the same command goes on with it", name)
}

func (s *Sweep) answerStatus(_ *rpc.Call, request GetStatus) (Status, error) {
	return s.Status(min(request.MostRows, mostRowsSent)), nil
}

func (s *Sweep) answerEnd(call *rpc.Call, request AwaitEnd, reply func(Status)) error {
	s.mu.Lock()
	if waiting.IsClosed(s.done) {
		s.mu.Unlock()
		return keeper.ErrOver
	}
	s.waiters.Add(1) // Since done is closed under the lock, this comes before the wait.
	s.mu.Unlock()
	defer s.waiters.Done()
	call.Send(rpc.Done{})
	select {
	case <-s.done:
		reply(s.Status(min(request.MostRows, mostRowsSent)))
	case <-call.Conn.Done():
	}
	return nil
}

func (s *Sweep) answerList(call *rpc.Call, _ rpc.List) (rpc.Tasks, error) {
	return slices.DeleteFunc(s.tasks(), func(t rpc.TaskStatus) bool {
		return call.Task != "" && t.ID != rpc.TaskID(s.home.Entry.Name, call.Task)
	}), nil
}

func (s *Sweep) answerKill(*rpc.Call, rpc.Kill) (rpc.Done, error) {
	s.Stop(fmt.Errorf("%w; the same command goes on with the sweep", runner.ErrKilled))
	return rpc.Done{}, nil
}

// running lists the stays of the points that have a host, by point.
func (s *Sweep) running() (stays []stay) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, point := range slices.Sorted(maps.Keys(s.stays)) {
		stays = append(stays, *s.stays[point])
	}
	return stays
}

func (s *Sweep) tasks() []rpc.TaskStatus {
	status := s.Status(0)
	whole := rpc.TaskStatus{ID: s.home.Entry.Name, Host: rpc.Home, State: "waiting", WaitingFor: "its points", Why: "it was started there", Done: float64(status.OK + status.Failed + status.Paused), Total: float64(status.Points)}
	if status.Running == 0 {
		whole.WaitingFor = "a host"
	}
	return append([]rpc.TaskStatus{whole}, waiting.Gather(s.running(), func(r stay) []rpc.TaskStatus {
		job := s.runner.jobOf(r.point)
		if job == nil {
			return []rpc.TaskStatus{{ID: pointID(s.home, r.point), Host: r.host, State: "running", Why: r.why}}
		}
		tasks, _ := job.Status() // If it has just ended, it has none.
		for i := range tasks {
			tasks[i].ID = rpc.TaskID(pointID(s.home, r.point), tasks[i].ID)
		}
		return tasks
	})...)
}

func (s *Sweep) answerHistory(*rpc.Call, rpc.History) (traffic.History, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	history := traffic.History{Stays: append([]traffic.Span{}, s.past.Stays...), Forgotten: s.past.Forgotten}
	for _, point := range slices.Sorted(maps.Keys(s.stays)) {
		history.Stays = append(history.Stays, s.spanOf(s.stays[point]))
	}
	history.Ended = slices.Clone(s.past.Ended)
	slices.Reverse(history.Ended) // A point that was run again has its latest end first.
	slices.SortStableFunc(history.Stays, func(a, b traffic.Span) int { return a.From.Compare(b.From) })
	return history, nil
}
