package homing

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/godwit-vm/godwit/host/internal/home"
	"github.com/godwit-vm/godwit/host/internal/keeper"
	"github.com/godwit-vm/godwit/host/internal/network"
	"github.com/godwit-vm/godwit/host/internal/protocol"
	"github.com/godwit-vm/godwit/host/internal/talk"
	"github.com/godwit-vm/godwit/wire"
)

// ServeJob answers a request to a job's home.
func ServeJob(job *home.Job, name string, c *talk.Channel, request protocol.Message) {
	answer := protocol.Message{Kind: protocol.Done}
	var err error
	switch request.Kind {
	case protocol.List:
		answer.Tasks, err = job.Status()
		answer.Tasks = slices.DeleteFunc(answer.Tasks, func(t protocol.TaskStatus) bool { return request.Task != "" && t.ID != request.Task })
		for i := range answer.Tasks {
			answer.Tasks[i].ID = network.TaskID(name, answer.Tasks[i].ID)
		}
	case protocol.Move:
		defer time.AfterFunc(time.Second, func() { explainDelay(job, c, request.Task) }).Stop()
		answer.Move = new(wire.Move)
		*answer.Move, err = job.Move(request.Task, request.Host, keeper.MoveOptions{DryRun: request.DryRun, Progress: func(sent uint64, share float64) {
			c.Send(protocol.Message{Kind: protocol.Moving, Offset: sent, Share: share})
		}})
		answer.Why = job.Why(request.Task)
	case protocol.Balance:
		answer.Body, err = serveBalance(job, name, c, request)
	case protocol.History:
		answer.Body, err = historyOf(job, name)
	case protocol.Snapshot, protocol.Pause:
		err = serveSnapshot(job, c, request.Kind == protocol.Pause)
	case protocol.Kill:
		job.Kill()
	case protocol.Fetch:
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
func explainDelay(job *home.Job, c *talk.Channel, task string) {
	tasks, _ := job.Status() // If the job has ended, so has the move.
	for _, t := range tasks {
		if t.ID == task && t.WaitingFor != "" && t.Place == "" {
			c.Send(protocol.Message{Kind: protocol.Warning, Problem: "the move waits, since the task is waiting for " + t.WaitingFor})
		}
	}
}

// serveSnapshot lets go of a job only once the caller says that it has it on disk.
func serveSnapshot(job *home.Job, c *talk.Channel, take bool) error {
	ctx, cancel := context.WithCancel(context.Background())
	defer cancel()
	confirmed := make(chan error, 1)
	go func() {
		_, err := c.Receive()
		confirmed <- err
		cancel()
	}()
	return job.Snapshot(ctx, take, func(parts [][]byte) error {
		c.Send(protocol.Message{Kind: protocol.Done, Body: slices.Concat(parts...)})
		return <-confirmed
	})
}

// AnswerTo returns the last answer to a request that has met that error, or none.
func AnswerTo(err error) protocol.Message {
	switch {
	case err == nil:
		return protocol.Message{Kind: protocol.Done}
	case errors.Is(err, keeper.ErrOver):
		return protocol.Message{Kind: protocol.Over}
	case errors.Is(err, keeper.ErrNoTask):
		return protocol.Message{Kind: protocol.Over, Problem: err.Error()}
	}
	return talk.Refusal(err)
}

func historyOf(job *home.Job, name string) ([]byte, error) {
	history := job.History()
	for i := range history.Stays {
		history.Stays[i].Task = network.TaskID(name, history.Stays[i].Task)
	}
	return json.Marshal(history)
}

var errNotDetached = errors.New("the job is not detached, so its files are where it was started")
