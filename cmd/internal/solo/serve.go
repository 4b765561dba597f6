package solo

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/godwit-vm/godwit/host"
	"github.com/godwit-vm/godwit/stdlib"
	"github.com/godwit-vm/godwit/vm"
	"github.com/godwit-vm/godwit/wire"
)

const kindTask = "task"

// serve answers the current task's request, or else ends its turn. A task that is woken asks again.
func (j *Job) serve(t *Task) {
	_ = t.world.view.Flush(false) // It only drops what was read ahead.
	due, reply := t.due, t.reply
	t.due, t.reply = false, nil
	switch r := stdlib.RequestOf(t.VM).(type) {
	case stdlib.Spawn:
		j.spawn(t, r)
	case stdlib.Await:
		j.await(t, r.Task)
	case stdlib.Send:
		j.send(t, r)
	case stdlib.Receive:
		j.receive(t, r, due)
	case stdlib.Cancel:
		stdlib.Grant(t.VM)
		if victim := j.tasks[r.Task]; victim != nil {
			j.end(victim, cancelled(r.Task))
		}
	case stdlib.Identify:
		j.identify(t, r.Parent)
	case stdlib.Finish:
		j.grantIf(t, due || j.holding == 0)
	case stdlib.Sleep:
		if !due {
			j.wakeAt(t, r.Until)
		}
		j.grantIf(t, due)
	case stdlib.SystemCall:
		if reply != nil {
			stdlib.Answer(t.VM, *reply)
		} else {
			j.calling = append(j.calling, t.ID)
			j.block(t)
		}
	case stdlib.Exit:
		j.exit(r.Code)
	case stdlib.Migrate, stdlib.Checkpoint, stdlib.Progress, stdlib.Report:
		stdlib.Grant(t.VM)
	case stdlib.Stalled:
		t.VM.Run(0)
	default:
		stdlib.Refuse(t.VM, "denied", t.VM.Request().Name()+" cannot be answered here")
	}
}

func (j *Job) grantIf(t *Task, granted bool) {
	if granted {
		stdlib.Grant(t.VM)
	} else {
		j.block(t)
	}
}

func (j *Job) block(t *Task) { t.blocked, j.phase = true, Between }

func (j *Job) wake(t *Task) {
	if t != nil && t.blocked {
		t.blocked, j.ready = false, append(j.ready, t.ID)
		j.forgetTimer(t)
	}
}

func (j *Job) wakeAt(t *Task, due time.Duration) {
	at, _ := slices.BinarySearchFunc(j.timers, due+1, func(other timer, due time.Duration) int { return cmp.Compare(other.due, due) })
	j.timers = slices.Insert(j.timers, at, timer{due, t.ID})
}

func (j *Job) forgetTimer(t *Task) {
	if !t.due {
		j.timers = slices.DeleteFunc(j.timers, func(other timer) bool { return other.task == t.ID })
	}
}

func (j *Job) spawn(t *Task, r stdlib.Spawn) {
	memory, _ := humanize.ParseBytes(r.Memory)
	if r.Memory != "" && memory == 0 {
		stdlib.Refuse(t.VM, "value", fmt.Sprintf(`%q is not a size: write memory="512MiB" or "2GB"`, r.Memory))
		return
	}
	t.children++
	child := &Task{ID: strings.TrimPrefix(t.ID+"/"+strconv.FormatUint(t.children, 10), "/"), after: r.After, memory: memory, daemon: r.Daemon || t.daemon}
	state := stdlib.GrantSpawn(t.VM, child.ID, nil)
	if state == nil {
		return
	}
	task, err := t.VM.Program().Restore(state, j.settle(child))
	if err != nil {
		j.endings[child.ID] = wire.Ending{Failure: &wire.Failure{Kind: kindTask, Message: fmt.Sprintf("%s could not start: %v", Name(child.ID), err)}}
		j.unheeded = append(j.unheeded, child.ID)
		return
	}
	j.add(child, task)
}

// mayStart ends the turn of a task that starts after others, unless those have succeeded.
func (j *Job) mayStart(t *Task) {
	for len(t.after) > 0 {
		ending, known := j.heed(t, t.after[0])
		if !known {
			return
		}
		if ending.Failure != nil {
			j.end(t, wire.Ending{Failure: ending.Failure, Unheeded: true})
			return
		}
		t.after = t.after[1:]
	}
}

// heed tells a task how another has ended, or else blocks it until that has.
func (j *Job) heed(t *Task, other string) (ending wire.Ending, known bool) {
	if j.tasks[other] != nil {
		j.waiters[other] = append(slices.Clip(j.waiters[other]), t.ID)
		j.block(t)
		return ending, false
	}
	j.unheeded = slices.DeleteFunc(j.unheeded, func(id string) bool { return id == other })
	ending, known = j.endings[other]
	if !known {
		ending.Failure = &wire.Failure{Kind: kindTask, Message: Name(other) + " does not run in this copy of the job, so it has no result"}
	}
	return ending, true
}

func (j *Job) await(t *Task, other string) {
	switch ending, known := j.heed(t, other); {
	case !known:
	case ending.Failure != nil:
		t.VM.Answer(func(c *vm.Call) { c.Rethrow((*vm.Error)(ending.Failure)) })
	default:
		stdlib.GrantValue(t.VM, ending.Result)
	}
}

func (t *Task) put(letter wire.Letter) {
	if t.inbox == nil {
		t.inbox = map[string][]wire.Letter{}
	}
	t.inbox[letter.Tag] = append(t.inbox[letter.Tag], letter)
}

func (j *Job) send(t *Task, r stdlib.Send) {
	value, to := stdlib.GrantSend(t.VM, nil), j.tasks[r.To]
	if value == nil || to == nil {
		return
	}
	to.put(wire.Letter{From: t.ID, Tag: r.Tag, Value: value})
	if wanted, ok := stdlib.RequestOf(to.VM).(stdlib.Receive); ok && wanted.Tag == r.Tag {
		j.wake(to)
	}
}

func (j *Job) receive(t *Task, r stdlib.Receive, due bool) {
	switch letters := t.inbox[r.Tag]; {
	case len(letters) > 0:
		t.inbox[r.Tag] = letters[1:]
		if len(letters) == 1 {
			delete(t.inbox, r.Tag)
		}
		stdlib.GrantValue(t.VM, letters[0].Value)
	case due:
		stdlib.Refuse(t.VM, "timeout", fmt.Sprintf("no message tagged %q came in time", r.Tag))
	case r.Timed:
		j.wakeAt(t, r.Until)
		fallthrough
	default:
		j.block(t)
	}
}

func (j *Job) identify(t *Task, parent bool) {
	switch {
	case !parent:
		stdlib.GrantHandle(t.VM, t.ID)
	case t.ID == j.main:
		stdlib.Refuse(t.VM, kindTask, "the main task has no parent")
	default:
		stdlib.GrantHandle(t.VM, t.ID[:max(strings.LastIndexByte(t.ID, '/'), 0)])
	}
}

// ended is for a task that has come to its end by itself.
func (j *Job) ended(t *Task) {
	failure := (*wire.Failure)(t.VM.Err())
	switch {
	case failure == nil && t.ID == j.main:
		j.exit(0)
	case failure == nil:
		j.end(t, wire.Ending{Result: t.VM.Result().AppendMessage(nil)})
	case failure.Kind == vm.KindMemory && t.memory == 0:
		j.finish((*host.Failure)(failure))
	case failure.Kind == vm.KindMemory:
		j.end(t, wire.Ending{Failure: &wire.Failure{Kind: kindTask, Message: failure.Message, Trace: failure.Trace}, Unheeded: true})
	default:
		j.end(t, wire.Ending{Failure: failure, Unheeded: true})
	}
}

func (j *Job) end(t *Task, ending wire.Ending) {
	if t.ID == j.main {
		j.finish((*host.Failure)(ending.Failure))
		return
	}
	if t == j.Current() {
		j.phase = Between
	}
	j.withdraw(t)
	t.VM.Recycle()
	j.endings[t.ID] = ending
	if ending.Unheeded {
		j.unheeded = append(j.unheeded, t.ID)
	}
	for _, id := range j.waiters[t.ID] {
		j.wake(j.tasks[id])
	}
	delete(j.waiters, t.ID)
	if !t.daemon {
		j.holding--
	}
	if main := j.tasks[j.main]; j.holding == 0 && isFinishing(main) {
		j.wake(main)
	}
}

// withdraw takes a task out of the job. Where it is left in a list, that is passed over.
func (j *Job) withdraw(t *Task) {
	if t.blocked {
		j.forgetTimer(t)
		j.calling = slices.DeleteFunc(j.calling, func(id string) bool { return id == t.ID })
		j.outside.abandon(t)
	}
	delete(j.tasks, t.ID)
}

func isFinishing(t *Task) bool {
	_, ok := stdlib.RequestOf(t.VM).(stdlib.Finish)
	return ok
}

// unstick is for a job in which every task waits for another.
func (j *Job) unstick() {
	const most = 20
	if main := j.tasks[j.main]; isFinishing(main) {
		main.due = true
		j.wake(main)
		return
	}
	var lines []string
	ids := j.Tasks()
	for _, id := range ids[:min(len(ids), most)] {
		lines = append(lines, fmt.Sprintf("  %s waits for %s", Name(id), cmp.Or(WaitingFor(j.tasks[id].VM), "the tasks that it starts after")))
	}
	j.finish(&host.Failure{Kind: kindTask, Message: "deadlock: every task waits, and none can go on", Trace: strings.Join(lines, "\n")})
}

// WaitingFor says what a task waits for, or gives "".
func WaitingFor(task *vm.Task) string {
	switch r := stdlib.RequestOf(task).(type) {
	case stdlib.Await:
		return Name(r.Task)
	case stdlib.Receive:
		return fmt.Sprintf("a message tagged %q", r.Tag)
	case stdlib.Finish:
		return "the other tasks to end"
	case stdlib.SystemCall:
		return r.String()
	case nil:
		return ""
	}
	return task.Request().Name()
}

func (j *Job) exit(code int) {
	switch {
	case code != 0:
		j.finish(&host.ExitError{Code: code})
	case len(j.unheeded) > 0 && j.main == Main:
		failure := host.Failure(*j.endings[j.unheeded[0]].Failure)
		failure.Message = fmt.Sprintf("%s failed, and nothing awaited it: %s", Name(j.unheeded[0]), failure.Message)
		j.finish(&failure)
	default:
		j.finish(nil)
	}
}

func (j *Job) finish(outcome error) { j.phase, j.outcome = Over, outcome }
