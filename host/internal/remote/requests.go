package remote

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/godwit-vm/godwit/host/internal/keeper"
	"github.com/godwit-vm/godwit/host/internal/rpc"
	"github.com/godwit-vm/godwit/host/internal/runner"
	"github.com/godwit-vm/godwit/wire"
)

// ServeJob answers a request to a job's home.
func ServeJob(job *runner.Job, name string, c *rpc.Channel, request rpc.Message) {
	answer := rpc.Message{Kind: rpc.Done}
	var err error
	switch request.Kind {
	case rpc.List:
		answer.Tasks, err = job.Status()
		answer.Tasks = slices.DeleteFunc(answer.Tasks, func(t rpc.TaskStatus) bool { return request.Task != "" && t.ID != request.Task })
		for i := range answer.Tasks {
			answer.Tasks[i].ID = rpc.TaskID(name, answer.Tasks[i].ID)
		}
	case rpc.Move:
		defer time.AfterFunc(time.Second, func() { explainDelay(job, c, request.Task) }).Stop()
		answer.Move = new(wire.Move)
		*answer.Move, err = job.Move(request.Task, request.Host, keeper.MoveOptions{DryRun: request.DryRun, Progress: func(sent uint64, share float64) {
			c.Send(rpc.Message{Kind: rpc.Moving, Offset: sent, Share: share})
		}})
		answer.Why = job.Why(request.Task)
	case rpc.Balance:
		answer.Body, err = serveBalance(job, name, c, request)
	case rpc.History:
		answer.Body, err = historyOf(job, name)
	case rpc.Snapshot, rpc.Pause:
		err = serveSnapshot(job, c, request.Kind == rpc.Pause)
	case rpc.Kill:
		job.Kill()
	case rpc.Fetch:
		err = errNotDetached
	default:
		err = fmt.Errorf("a job's home does not know the request %q", request.Kind)
	}
	if err != nil {
		answer = AnswerTo(err)
	}
	c.Send(answer)
}

// explainDelay says so if a move is held up by a call that the task is in.
func explainDelay(job *runner.Job, c *rpc.Channel, task string) {
	tasks, _ := job.Status() // If the job has ended, so has the move.
	for _, t := range tasks {
		if t.ID == task && t.WaitingFor != "" && t.Place == "" {
			c.Send(rpc.Message{Kind: rpc.Warning, Problem: "the move waits, since the task is waiting for " + t.WaitingFor})
		}
	}
}

// serveSnapshot lets go of a job only once the caller says that it has it on disk.
func serveSnapshot(job *runner.Job, c *rpc.Channel, take bool) error {
	ctx, cancel := context.WithCancel(context.Background())
	defer cancel()
	confirmed := make(chan error, 1)
	go func() {
		_, err := c.Receive()
		confirmed <- err
		cancel()
	}()
	return job.Snapshot(ctx, take, func(parts [][]byte) error {
		c.Send(rpc.Message{Kind: rpc.Done, Body: slices.Concat(parts...)})
		return <-confirmed
	})
}

// AnswerTo returns the last answer to a request that has met that error, or none.
func AnswerTo(err error) rpc.Message {
	switch {
	case err == nil:
		return rpc.Message{Kind: rpc.Done}
	case errors.Is(err, keeper.ErrOver):
		return rpc.Message{Kind: rpc.Over}
	case errors.Is(err, keeper.ErrNoTask):
		return rpc.Message{Kind: rpc.Over, Problem: err.Error()}
	}
	return rpc.Refuse(err)
}

func historyOf(job *runner.Job, name string) ([]byte, error) {
	history := job.History()
	for i := range history.Stays {
		history.Stays[i].Task = rpc.TaskID(name, history.Stays[i].Task)
	}
	return json.Marshal(history)
}

var errNotDetached = errors.New("the job is not detached, so its files are where it was started")
