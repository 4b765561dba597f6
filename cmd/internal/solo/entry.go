package solo

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/godwit-vm/godwit/host"
	"github.com/godwit-vm/godwit/vm"
)

// entryID is that of the task which makes a call for a person. No task of a real job has it.
const entryID = "entry"

// An Aside is a job in which code runs among the variables of a task that stands still.
// The saved job's own tasks do not run in it. Those that it spawns run while a call does.
type Aside struct {
	job  *Job
	main Task
}

// NewAside returns one that knows how the saved job's tasks have ended.
func NewAside(s *Saved, options Options) *Aside {
	return &Aside{job: newJob(entryID, s.Ended, options), main: Task{ID: entryID}}
}

// IsOwn reports whether a task with that id belongs to an Aside.
func IsOwn(id string) bool { return strings.HasPrefix(id, entryID) }

// Call runs a function that takes nothing in a task, which then stands as it did, but for what that has changed.
// If the function returns, use is given its result. The error may be ctx's, a *host.Failure or a *host.ExitError.
func (a *Aside) Call(ctx context.Context, task *vm.Task, fn int, use func(vm.Value)) error {
	const stride = 1 << 17
	j, main := a.job, &a.main
	main.VM, main.blocked, main.due, main.reply = task, false, false, nil
	task.BeginAside(fn, j.settle(main).Env)
	defer task.EndAside()
	j.tasks[entryID], j.ready, j.phase = main, slices.Insert(j.ready, 0, entryID), Between
	var err error
	for j.phase != Over && err == nil && ctx.Err() == nil {
		j.Advance(ctx, func(running *vm.Task, steps uint64) {
			err = running.Grow(task.Program())
			running.Run(min(steps, stride))
		})
	}
	if j.phase != Over {
		err = cmp.Or(err, ctx.Err())
	} else {
		err = j.outcome
	}
	if err == nil && task.Status() == vm.Done {
		use(task.Result())
	} else if err == nil {
		err = &host.ExitError{}
	}
	a.leave()
	return cmp.Or(err, j.Rest())
}

func (a *Aside) leave() {
	j := a.job
	if t := j.tasks[j.latest]; t != nil && !t.blocked && !slices.Contains(j.ready, t.ID) {
		j.ready = append(j.ready, t.ID) // Its turn was cut short.
	}
	j.withdraw(&a.main)
	isEntry := func(id string) bool { return id == entryID }
	j.ready = slices.DeleteFunc(j.ready, isEntry)
	for id, waiters := range j.waiters {
		j.waiters[id] = slices.DeleteFunc(waiters, isEntry)
	}
}

// Close ends the tasks that calls have spawned.
func (a *Aside) Close() { a.job.Close() }
