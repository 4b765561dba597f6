package worker

import (
	"errors"
	"fmt"
	"math"

	"github.com/dustin/go-humanize"

	"github.com/godwit-vm/godwit/host/internal/traffic"
	"github.com/godwit-vm/godwit/stdlib"
	"github.com/godwit-vm/godwit/vm"
	"github.com/godwit-vm/godwit/wire"
)

// The kinds of error that requests throw.
const (
	kindTask    = "task"
	kindMigrate = "migrate"
)

// serve answers a request if it can, and otherwise says what the task waits for.
//
// What an await gives is not logged, since results never change.
func (w *Worker) serve(t *task, request stdlib.Request) wait {
	task := t.engine.VM()
	switch r := request.(type) {
	case stdlib.Spawn:
		return w.spawn(t, r)
	case stdlib.Await:
		return w.await(t, r.Task)
	case stdlib.Receive:
		return w.receive(t, r)
	case stdlib.Send:
		if why := w.letCancelsPass(t, t.postsTo(r.To)); why != none {
			return why
		}
		if w.outrunsLink(t, r.To) {
			w.wakeAt(t, w.Elapsed()+unsentPause)
			return forOutput
		}
		w.send(t, r)
	case stdlib.Cancel:
		return w.cancelTask(t, r.Task)
	case stdlib.Finish:
		if !w.replied(t, traffic.Finish{}) {
			return forTasks
		}
		t.reply = reply{}
		stdlib.Grant(task)
	case stdlib.Identify:
		t.identify(r.Parent)
	case stdlib.Progress:
		if finite := !math.IsNaN(r.Done - r.Done + r.Total - r.Total); finite {
			t.rare().done, t.total = r.Done, r.Total
		}
		stdlib.Grant(task)
	case stdlib.Report:
		return w.sendReport(t, r.Value)
	case stdlib.Sleep:
		// A sleep that was slept before the task was lost is not slept again.
		if w.Elapsed() < r.Until && !t.engine.Repeating() {
			w.wakeAt(t, r.Until)
			return forSleep
		}
		stdlib.Grant(task)
	case stdlib.Migrate:
		problem, known := w.ask(t, r.Host == w.config.Surroundings.HostName, traffic.Migrate{Host: r.Host})
		if !known {
			return forHost
		}
		grantUnless(task, kindMigrate, problem)
	case stdlib.Checkpoint:
		problem, known := w.ask(t, !w.config.Checkpoints, traffic.Keep{})
		if !known {
			return forDisk
		}
		grantUnless(task, "io", problem)
	default:
		stdlib.Refuse(task, "type", task.Request().Name()+" was given a value of the wrong type")
	}
	return none
}

func (w *Worker) sendReport(t *task, value float64) wait {
	if w.config.Mode.Reports {
		if !w.replied(t, traffic.Report{Steps: t.engine.VM().Steps(), Value: value}) {
			return forSweep
		}
		t.reply = reply{}
	}
	stdlib.Grant(t.engine.VM())
	return none
}

func grantUnless(task *vm.Task, kind, problem string) {
	if problem == "" {
		stdlib.Grant(task)
	} else {
		stdlib.Refuse(task, kind, problem)
	}
}

// sized does work on the task's heap, without the lock if it may be long.
func (w *Worker) sized(bytes uint64, work func()) {
	if bytes < smallHeap {
		work()
	} else {
		w.unlocked(work)
	}
}

// ask puts a question to the keeper, unless it is needless or the log has the
// answer. It reports whether the answer is known yet.
func (w *Worker) ask(t *task, needless bool, question traffic.Body) (problem string, known bool) {
	if answer, ok := t.engine.Recall(); ok {
		return string(answer), true
	}
	if t.asked || !needless {
		if !w.replied(t, question) {
			return "", false
		}
		problem, t.reply = t.reply.problem, reply{}
	}
	t.engine.Note([]byte(problem))
	return problem, true
}

// replied sends a question once, and reports whether its reply has come.
func (w *Worker) replied(t *task, question traffic.Body) bool {
	if !t.asked {
		w.pose(t, question)
	}
	return t.hasReply()
}

func (w *Worker) pose(t *task, question traffic.Body) {
	_, t.watching = question.(traffic.Watch)
	t.asked, t.reply = true, reply{}
	w.report(t, question)
}

// hasReply ends the question if it has been answered.
func (t *task) hasReply() bool {
	t.asked = !t.reply.given
	return t.reply.given
}

// An effectKind goes into the checksum of a task's effects. Snapshots hold that, so these numbers must stay.
type effectKind uint32

const (
	spawnEffect  effectKind = 51
	sendEffect   effectKind = 52
	cancelEffect effectKind = 53
)

// effect counts something that a task does to another. The keeper must hear of it only if it is new, and not
// part of lost work that is being repeated. A value is left out of the sum, since its bytes show which equal strs were shared.
func (w *Worker) effect(t *task, kind effectKind, other, detail string) (sum uint32, isNew bool) {
	if kind != cancelEffect { // Or two tasks that had cancelled each other would each wait for the other.
		w.reach(t)
	}
	sum = sumText(sumText(t.marks.Sums.Effects+uint32(kind), other), detail)
	t.marks.Effects, t.marks.Sums.Effects = t.marks.Effects+1, sum
	if t.marks.Effects == t.effects && t.sums.Effects != 0 && t.sums.Effects != sum {
		t.engine.Abort(errors.New("it has spawned, sent or cancelled something else than it did the first time"))
	}
	return sum, t.marks.Effects > t.effects
}

func (w *Worker) send(t *task, r stdlib.Send) {
	value := w.copyOut(t, r.To)
	if value == nil {
		return
	}
	sum, isNew := w.effect(t, sendEffect, r.To, r.Tag)
	w.post(t, traffic.Send{To: r.To, Tag: r.Tag, Value: value, Number: t.marks.Effects, Sum: sum}, isNew)
}

// sumText goes on with an FNV-1a hash.
func sumText(sum uint32, text string) uint32 {
	const prime = 16777619
	for i := range len(text) {
		sum = (sum ^ uint32(text[i])) * prime
	}
	return sum * prime
}

func (w *Worker) spawn(t *task, r stdlib.Spawn) wait {
	task := t.engine.VM()
	demand, problem := w.demandOf(t, &r)
	if problem != "" {
		stdlib.Refuse(task, "value", problem)
		return none
	}
	var memory uint64
	if r.Memory != "" {
		memory, _ = humanize.ParseBytes(r.Memory)
		if memory == 0 {
			stdlib.Refuse(task, "value", fmt.Sprintf(`%q is not a size: write memory="512MiB" or "2GB"`, r.Memory))
			return none
		}
	}
	if r.On != "" {
		problem, known := w.ask(t, w.hosts[r.On], traffic.Reach{Host: r.On})
		if !known {
			return forHost
		} else if problem != "" {
			stdlib.Refuse(task, kindMigrate, problem)
			return none
		}
		w.hosts[r.On] = true
	}
	child := new(struct { // One allocation holds most states too.
		wire.Checkpoint
		room [64]byte
	})
	id := t.childID()
	w.copyChild(t, id, &child.Checkpoint, child.room[:0])
	if child.State == nil {
		return none
	}
	child.Raw = true
	sum, isNew := w.effect(t, spawnEffect, id, r.On)
	if isNew {
		w.report(t, traffic.Spawn{Child: id, Saved: &child.Checkpoint, On: r.On, After: r.After, Memory: memory, Demand: demand, Number: t.marks.Effects, Sum: sum})
	}
	return none
}

func (w *Worker) await(t *task, other string) wait {
	t.subject = other
	if !t.asked { // With replied, the question would be allocated again when the result comes.
		w.pose(t, traffic.Watch{Task: other})
	}
	if !t.hasReply() {
		return forResult
	}
	ending := t.reply
	if ending.failure != nil && ending.failure.Kind == kindTask { // A task on another host may have cancelled it.
		w.noteCancel()
	}
	t.reply = reply{}
	if ending.failure != nil {
		w.rethrow(t, other, ending)
	} else {
		w.grantValue(t, ending.result)
	}
	return none
}

func (w *Worker) grantValue(t *task, value []byte) {
	w.sized(max(t.progress.HeapBytes, uint64(len(value))), func() { stdlib.GrantValue(t.engine.VM(), value) })
}

func (t *task) identify(parent bool) {
	id := t.id
	if parent && id == traffic.Main {
		stdlib.Refuse(t.engine.VM(), kindTask, "the main task has no parent")
		return
	} else if parent {
		id = traffic.Parent(id)
	}
	stdlib.GrantHandle(t.engine.VM(), id)
}
