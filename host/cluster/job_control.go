package cluster

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/godwit-vm/godwit/host/internal/directory"
	"github.com/godwit-vm/godwit/host/internal/home"
	"github.com/godwit-vm/godwit/host/internal/keeper"
	"github.com/godwit-vm/godwit/host/internal/protocol"
	"github.com/godwit-vm/godwit/wire"
)

// This file holds both ends of the requests that steer a running job.

func taskID(job, task string) string { return strings.TrimSuffix(job+"/"+task, "/") }

// serveJob answers a request to a job's home.
func serveJob(job *home.Job, name string, c *channel, request protocol.Message) {
	answer := protocol.Message{Kind: protocol.Done}
	var err error
	switch request.Kind {
	case protocol.List:
		answer.Tasks, err = job.Status()
		answer.Tasks = slices.DeleteFunc(answer.Tasks, func(t TaskStatus) bool { return request.Task != "" && t.ID != request.Task })
		for i := range answer.Tasks {
			answer.Tasks[i].ID = taskID(name, answer.Tasks[i].ID)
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
		answer = answerTo(err)
	}
	c.Send(answer)
}

// explainDelay says so if a move is held up by a call that the task is in.
func explainDelay(job *home.Job, c *channel, task string) {
	tasks, _ := job.Status() // If the job has ended, so has the move.
	for _, t := range tasks {
		if t.ID == task && t.WaitingFor != "" && t.Place == "" {
			c.Send(protocol.Message{Kind: protocol.Warning, Problem: "the move waits, since the task is waiting for " + t.WaitingFor})
		}
	}
}

// serveSnapshot lets go of a job only once the caller says that it has it on disk.
func serveSnapshot(job *home.Job, c *channel, take bool) error {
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

func answerTo(err error) protocol.Message {
	switch {
	case err == nil:
		return protocol.Message{Kind: protocol.Done}
	case errors.Is(err, keeper.ErrOver):
		return protocol.Message{Kind: protocol.Over}
	case errors.Is(err, keeper.ErrNoTask):
		return protocol.Message{Kind: protocol.Over, Problem: err.Error()}
	}
	return refusal(err)
}

// A jobTalk is a request that is under way at a job's home.
type jobTalk struct {
	*channel
	entry  jobEntry
	answer protocol.Message // The latest.
}

// A silentLodging says that the host of a detached job has not answered.
type silentLodging struct {
	error
	entry jobEntry
}

func (e silentLodging) Unwrap() error { return e.error }

// tell sends a request to the home of a job, and calls then with its first answer.
func (c *Cluster) tell(ctx context.Context, job string, request protocol.Message, then func(*jobTalk) error) error {
	d := c.newDialer()
	defer d.close()
	entry, err := d.findJob(ctx, job)
	if err != nil {
		return d.explainAbsence(ctx, job, err)
	}
	talk := &jobTalk{entry: entry}
	request.Job = entry.Name
	talk.channel, talk.answer, err = d.open(ctx, entry.Entry, request, 0)
	switch err := talk.check(err); {
	case err == nil:
	case talk.answer.Kind != "":
		return err
	case entry.lodged():
		return silentLodging{err, entry}
	default:
		return d.explainAbsence(ctx, entry.Name, err)
	}
	defer talk.Close()
	defer context.AfterFunc(ctx, talk.Close)()
	return then(talk)
}

// next reads another answer.
func (t *jobTalk) next() (err error) {
	t.answer, err = t.hearPaced()
	return t.check(err)
}

func (t *jobTalk) check(err error) error {
	switch {
	case t.answer.Kind == protocol.Over && t.answer.Problem != "":
		return fmt.Errorf("%s\nhint: `godwit ps %s` lists the job's tasks", t.answer.Problem, t.entry.Name)
	case t.answer.Kind == protocol.Over || errors.Is(err, errStopped):
		return fmt.Errorf("%w: %q has ended\nhint: `godwit ps` lists the jobs that run", ErrNoJob, t.entry.Name)
	case err == nil || t.answer.Kind == protocol.Refusal:
		return err
	}
	return &HostError{Reason: fmt.Sprintf("cannot reach the home of %q: %v\nhint: its process, %d, may be suspended", t.entry.Name, err, t.entry.PID)}
}

// MoveOptions say how to move a task.
type MoveOptions struct {
	// DryRun moves nothing, and estimates the cost.
	DryRun bool
	// Progress, if not nil, is told the bytes of a large heap that have been sent
	// while the task runs, and the share of the heap that they cover.
	Progress func(sent uint64, share float64)
	// Notice, if not nil, is told what holds the move up.
	Notice func(string)
}

// A Migration is a move that was made, or would be.
type Migration struct {
	wire.Move
	ID string
	// Why says why the task is where it is now.
	Why string
}

// Migrate moves a task to a host, "home" or "any", and returns once it runs
// there. The task is a job's main one, or one such as "sim/3", and the job may be
// "last". If the move fails the task runs on.
func (c *Cluster) Migrate(ctx context.Context, task, host string, options MoveOptions) (move Migration, err error) {
	if host == "" {
		return move, errors.New("the host's name is empty\nhint: `godwit hosts` lists the hosts")
	}
	job, task, _ := strings.Cut(task, "/")
	err = c.tell(ctx, job, protocol.Message{Kind: protocol.Move, Task: task, Host: host, DryRun: options.DryRun}, func(t *jobTalk) error {
		for t.answer.Move == nil {
			if t.answer.Kind == protocol.Warning && options.Notice != nil {
				options.Notice(t.answer.Problem)
			} else if t.answer.Kind == protocol.Moving && options.Progress != nil {
				options.Progress(t.answer.Offset, t.answer.Share)
			}
			if err := t.next(); err != nil {
				return err
			}
		}
		move = Migration{*t.answer.Move, taskID(t.entry.Name, task), t.answer.Why}
		return nil
	})
	return move, err
}

// Pause takes a job out of the cluster into a file. If that cannot be written, the job runs on.
func (c *Cluster) Pause(ctx context.Context, job, file string) error {
	if err := wire.PrepareFile(file); err != nil {
		return err
	}
	return c.tell(ctx, job, protocol.Message{Kind: protocol.Pause}, func(t *jobTalk) error {
		if err := wire.WriteFile(file, 0o600, t.answer.Body); err != nil {
			return fmt.Errorf("%w; the job runs on", err)
		}
		t.Send(protocol.Message{Kind: protocol.Done})
		if err := t.next(); err != nil && !errors.Is(err, ErrNoJob) {
			return fmt.Errorf("the job is in %s, but may also be running still: %w", file, err)
		}
		return nil
	})
}

// Kill ends a job without saving it.
func (c *Cluster) Kill(ctx context.Context, job string) error {
	err := c.tell(ctx, job, protocol.Message{Kind: protocol.Kill}, func(*jobTalk) error { return nil })
	if err != nil {
		if _, unclaimed := c.claim(ctx, job, true); unclaimed == nil {
			return nil
		}
	}
	return err
}

// Drain has a host move its tasks away and take no more, and returns once it has
// none. With undo, the host takes tasks again.
func (c *Cluster) Drain(ctx context.Context, host string, undo bool) error {
	d := c.newDialer()
	defer d.close()
	entry, err := c.findHost("", host)
	if err == nil {
		_, err = d.ask(ctx, entry, protocol.Message{Kind: protocol.Drain, Undo: undo}, 0)
	}
	if err != nil {
		return &HostError{Reason: fmt.Sprintf("host %q: %v", host, err)}
	}
	return nil
}

// findHost returns one of the hosts that a run may use.
func (c *Cluster) findHost(run, name string) (directory.Entry, error) {
	hosts := c.hostsFor(run)
	i := slices.IndexFunc(hosts, func(e directory.Entry) bool { return e.Name == name })
	switch {
	case len(hosts) == 0:
		return directory.Entry{}, errors.New("no host of that name is running\nhint: there are no hosts; start one with `godwit host --name NAME`")
	case i < 0:
		return directory.Entry{}, fmt.Errorf("no host of that name is running\nhint: the hosts are %s", strings.Join(names(hosts), ", "))
	}
	return hosts[i], nil
}
