package runner

import (
	"context"

	"github.com/godwit-vm/godwit/host/internal/keeper"
	"github.com/godwit-vm/godwit/host/internal/traffic"
	"github.com/godwit-vm/godwit/wire"
)

// The methods in this file are for a job that has been prepared, from any goroutine.

// Status says where each task is and how far it has come.
func (j *Job) Status() ([]traffic.TaskStatus, error) {
	r := j.run
	if r.config.Hosts != nil { // Its tasks are on their way back to their hosts.
		ctx, cancel := context.WithTimeout(r.ctx, 3*grace)
		_ = r.wait(ctx, r.placed) // Or they are shown as they are.
		cancel()
	}
	tasks := await(j, func(answer func([]traffic.TaskStatus)) {
		giveUp := j.keeper.Inquire(func(tasks []traffic.TaskStatus) {
			for i := range tasks {
				if r.ending {
					tasks[i].State, tasks[i].WaitingFor = "waiting", "its output to be read"
				}
			}
			answer(tasks)
		})
		r.after(grace, giveUp)
	})
	if r.ctx.Err() != nil {
		return nil, keeper.ErrOver
	}
	return tasks, nil
}

// TasksAtHome returns how many tasks are in this process.
func (j *Job) TasksAtHome() int {
	j.mu.Lock()
	defer j.mu.Unlock()
	return j.worker.Tasks()
}

// Move takes a task to a host, and returns once it runs there.
func (j *Job) Move(task, host string, options keeper.MoveOptions) (move wire.Move, err error) {
	err = await(j, func(answer func(error)) {
		j.keeper.Move(task, host, options, func(made wire.Move, err error) {
			move = made
			answer(err)
		})
	})
	return move, err
}

// Hurry has a pause end the commands that are under way, and not wait for them. They are run again when the job goes on.
func (j *Job) Hurry() { j.do(j.keeper.Hurry) }

// Kill ends the job unsaved.
func (j *Job) Kill() {
	j.do(func() {
		if r := j.run; !r.ending {
			r.end(ErrKilled)
			r.after(grace, r.finish) // No one may be reading its output.
		}
	})
}

// Snapshot gives the whole job to use. If take is set the job stands still
// meanwhile, and unless use fails, Run returns with it paused.
func (j *Job) Snapshot(ctx context.Context, take bool, use func(parts [][]byte) error) (err error) {
	r := j.run
	var facts wire.Job
	ledgers := make(chan *wire.Ledger, 1)
	j.do(func() {
		if take {
			r.take()
		}
		j.keeper.Save(func(ledger *wire.Ledger) {
			facts = j.facts()
			ledgers <- ledger
		})
	})
	select {
	case ledger := <-ledgers:
		err = keeper.ErrOver
		var parts [][]byte
		if ledger != nil {
			parts, err = j.snapshotParts(facts, ledger)
		}
		if err == nil {
			err = use(parts)
		}
	case <-ctx.Done():
		err = ctx.Err()
	}
	if take {
		j.do(func() {
			if err == nil && !r.ending {
				r.result.Paused, r.result.Taken = true, true
				r.end(nil)
			}
			r.giveBack()
		})
	}
	return err
}

// take holds the job until giveBack.
func (r *run) take() {
	r.taking++
	r.keeper.Hold()
}

func (r *run) giveBack() {
	r.taking--
	if r.taking == 0 && r.begun && !r.stopping && !r.ending {
		r.keeper.Resume()
	}
}

// Result returns what the main task returned, as a message, once Run has. It is empty after exit().
func (j *Job) Result() []byte {
	j.mu.Lock()
	defer j.mu.Unlock()
	return j.keeper.Result()
}
