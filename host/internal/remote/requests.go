package remote

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/godwit-vm/godwit/host/internal/keeper"
	"github.com/godwit-vm/godwit/host/internal/rpc"
	"github.com/godwit-vm/godwit/host/internal/runner"
	"github.com/godwit-vm/godwit/host/internal/traffic"
	"github.com/godwit-vm/godwit/internal/hint"
)

// A jobServer answers the requests to one job's home.
type jobServer struct {
	job  *runner.Job
	name string
}

// ServeJob answers a request to a job's home.
func ServeJob(job *runner.Job, name string, call *rpc.Call) error {
	s := jobServer{job, name}
	return rpc.Routes{
		rpc.Handle(s.list), rpc.Handle(s.move), rpc.Handle(s.balance), rpc.Handle(s.history), rpc.Handle(s.update),
		rpc.HandleStream(s.save), rpc.HandleStream(s.pause), rpc.Handle(s.kill), rpc.Handle(s.takeOver), rpc.Handle(refuseFetch),
	}.Serve(call)
}

func (s jobServer) list(call *rpc.Call, _ rpc.List) (rpc.Tasks, error) {
	tasks, err := s.job.Status()
	tasks = slices.DeleteFunc(tasks, func(t rpc.TaskStatus) bool { return call.Task != "" && t.ID != call.Task })
	for i := range tasks {
		tasks[i].ID = rpc.TaskID(s.name, tasks[i].ID)
	}
	return tasks, err
}

func (s jobServer) move(call *rpc.Call, request rpc.Move) (rpc.Moved, error) {
	defer time.AfterFunc(time.Second, func() { s.explainDelay(call) }).Stop()
	move, err := s.job.Move(call.Task, request.Host, keeper.MoveOptions{DryRun: request.DryRun, Progress: func(sent uint64, share float64) {
		call.Send(rpc.Moving{Sent: sent, Share: share})
	}})
	return rpc.Moved{Move: move, Why: s.job.Why(call.Task)}, err
}

// explainDelay says so if a move is held up by a call that the task is in.
func (s jobServer) explainDelay(call *rpc.Call) {
	tasks, _ := s.job.Status() // If the job has ended, so has the move.
	for _, t := range tasks {
		if t.ID == call.Task && t.WaitingFor != "" && t.Place == "" {
			call.Send(rpc.Warning{Text: "the move waits, since the task is waiting for " + t.WaitingFor})
		}
	}
}

func (s jobServer) save(call *rpc.Call, _ rpc.Save, reply func(rpc.Snapshot)) error {
	return s.snapshot(call, false, reply)
}

func (s jobServer) pause(call *rpc.Call, _ rpc.Pause, reply func(rpc.Snapshot)) error {
	return s.snapshot(call, true, reply)
}

// snapshot lets go of a job only once the caller says that it has it on disk.
func (s jobServer) snapshot(call *rpc.Call, take bool, reply func(rpc.Snapshot)) error {
	ctx, cancel := context.WithCancel(context.Background())
	defer cancel()
	confirmed := make(chan error, 1)
	go func() {
		confirmed <- call.AwaitDone()
		cancel()
	}()
	err := s.job.Snapshot(ctx, take, func(parts [][]byte) error {
		reply(rpc.Snapshot{Bulk: slices.Concat(parts...)})
		return <-confirmed
	})
	if err == nil {
		call.Send(rpc.Done{})
	}
	return err
}

// update gives up if the caller does, unless the decision has been made.
func (s jobServer) update(call *rpc.Call, request rpc.Update) (rpc.Updated, error) {
	update, err := request.Decode()
	if err != nil {
		return rpc.Updated{}, err
	}
	ctx, cancel := context.WithCancel(context.Background())
	defer cancel()
	go func() {
		_ = call.AwaitDone() // The caller says nothing, so this ends when it hangs up.
		cancel()
	}()
	defer time.AfterFunc(2*time.Second, func() {
		call.Send(rpc.Warning{Text: "the update waits until the job is saved, and no task is in a command or has lost work to repeat"})
	}).Stop()
	report, err := s.job.Update(ctx, update, request.DryRun)
	if err == nil || errors.Is(err, keeper.ErrOver) {
		return rpc.Updated{Report: report}, err
	}
	refusal := hint.Of(err)
	return rpc.Updated{Refusal: refusal.Text, Hint: refusal.Hint}, nil
}

func (s jobServer) history(*rpc.Call, rpc.History) (traffic.History, error) {
	return HistoryOf(s.job, s.name), nil
}

// HistoryOf returns a job's history, with its tasks spelt as users do.
func HistoryOf(job *runner.Job, name string) traffic.History {
	history := job.History()
	for i := range history.Stays {
		history.Stays[i].Task = rpc.TaskID(name, history.Stays[i].Task)
	}
	for i := range history.Ended {
		history.Ended[i].Task = rpc.TaskID(name, history.Ended[i].Task)
	}
	return history
}

func (s jobServer) kill(*rpc.Call, rpc.Kill) (rpc.Done, error) {
	return rpc.Done{}, s.job.KillForGood()
}

func (s jobServer) takeOver(*rpc.Call, rpc.TakeOver) (rpc.Done, error) {
	return rpc.Done{}, s.job.TakeOver()
}

func refuseFetch(*rpc.Call, rpc.Fetch) (rpc.Done, error) {
	return rpc.Done{}, errors.New("the job is not detached, so its files are where it was started")
}
