// Package solo runs all of a job's tasks on one goroutine, one turn after another, for the
// tools that look inside a job. The order of the turns follows from the tasks' steps and from
// logged answers alone. So a job that is taken back to an earlier moment does the same
// again, and the world sees none of it twice.
//
// There is one place: a task that migrates stays where it is.
package solo

import (
	"cmp"
	"context"
	"io"
	"maps"
	"slices"
	"time"

	"github.com/godwit-vm/godwit/internal/hint"
	"github.com/godwit-vm/godwit/stdlib"
	"github.com/godwit-vm/godwit/vm"
	"github.com/godwit-vm/godwit/wire"
)

// Main is the id of a job's main task.
const Main = ""

// turnSteps is the most that a task takes while others could run.
const turnSteps = 1 << 20

// Options are what a job takes from its surroundings.
type Options struct {
	Stdout, Stderr io.Writer
	Files          stdlib.Files
	System         stdlib.System
	Engine         vm.Engine
	Memory         uint64 // For each task.
}

// A Job is for one goroutine.
type Job struct {
	// Roomy doubles the job's limit of memory. Engines differ in the garbage that they make, so
	// a job that repeats itself could otherwise run out sooner than it did at first.
	Roomy bool

	state
	options Options
	main    string
	// endings has those of all tasks that have ever ended, perhaps after the present moment.
	endings map[string]wire.Ending
	outside outside
}

// state is all that changes as a job goes on, and is the same whenever it comes to the same moment.
//
// Invariant: a task is current, or ready, or blocked and listed with what it waits for.
// The current one is Failing, or else is Paused and can go on within its turn.
type state struct {
	tasks   map[string]*Task
	ready   []string
	waiters map[string][]string // By the task whose end they wait for.
	timers  []timer             // The earliest is first.
	calling []string            // Those that wait for a system call.
	holding int                 // How many tasks the main one would wait for at its end.

	unheeded []string // Tasks that have failed, and that none has awaited.
	marks    marks

	turn           uint64
	phase          Phase
	latest         string // The task whose turn it is, or last was.
	steps, turnEnd uint64 // Of all tasks together.
	outcome        error
}

type timer struct {
	due  time.Duration
	task string
}

// A Task is one that has not ended, or the main one.
type Task struct {
	ID string
	VM *vm.Task

	children uint64
	after    []string // Those that have yet to be seen to end before it starts.
	inbox    map[string][]wire.Letter
	memory   uint64 // Its own limit, or 0.
	daemon   bool
	files    fileMarks

	blocked bool
	due     bool          // Its wait has run out.
	reply   *stdlib.Reply // To the system call that it waits in.

	world  *world
	frozen *vm.Frozen // Nil if VM has run since.
}

// A Phase is a part of a turn.
type Phase uint8

// The phases.
const (
	Running Phase = iota
	Between       // The turn has ended, and no other has begun.
	Over          // So has the job.
)

// A Moment is a place in a job's life. Between two steps a task only goes forward in its code, or
// returns. So steps, depth and position tell any two instructions apart, and none need be counted.
type Moment struct {
	Turn      uint64
	Phase     Phase
	Steps     uint64
	Depth, PC int
	Failing   bool
}

// Never is after every moment.
var Never = Moment{Turn: vm.Forever, Steps: vm.Forever}

// Compare orders moments in time.
func (m Moment) Compare(other Moment) int {
	order := cmp.Or(cmp.Compare(m.Turn, other.Turn), cmp.Compare(m.Phase, other.Phase), cmp.Compare(m.Steps, other.Steps),
		cmp.Compare(other.Depth, m.Depth), cmp.Compare(m.PC, other.PC))
	switch {
	case order != 0 || m.Failing == other.Failing:
		return order
	case m.Failing:
		return 1
	}
	return -1
}

// Before reports whether m is the earlier.
func (m Moment) Before(other Moment) bool { return m.Compare(other) < 0 }

func newJob(main string, ended []wire.Ending, options Options) *Job {
	j := &Job{options: options, main: main, endings: map[string]wire.Ending{}}
	j.tasks, j.waiters, j.phase = map[string]*Task{}, map[string][]string{}, Between
	j.outside.open(options)
	for _, e := range ended {
		j.endings[e.ID] = e
	}
	return j
}

// Resume returns a job that stands as it was saved, and can be taken back to any moment from now on.
// The task first, if it has one of that id, gets the first turn.
func Resume(s *Saved, first string, options Options) (*Job, error) {
	j := newJob(Main, s.Ended, options)
	j.outside.fileLogs = map[string]*fileLog{}
	for _, e := range s.Ended {
		if e.Unheeded {
			j.unheeded = append(j.unheeded, e.ID)
		}
	}
	for i := range s.Records {
		if err := j.restore(s, &s.Records[i]); err != nil {
			j.Close()
			return nil, err
		}
	}
	if i := slices.Index(j.ready, first); i > 0 {
		j.ready[0], j.ready[i] = first, j.ready[0]
	}
	return j, nil
}

func (j *Job) restore(s *Saved, r *wire.Record) error {
	if r.Since.Cancelled && r.Since.Effects <= r.Saved.Marks.Effects { // It has no letters to send again.
		return nil
	}
	if Repeats(r) {
		return hint.Errorf("%s has yet to repeat some lost work", Name(r.ID)).
			Suggest("let it catch up first: `godwit resume F.gws --checkpoint G.gws`, and Ctrl-C once it has")
	}
	t := &Task{ID: r.ID, children: r.Saved.Marks.Children, after: r.After, memory: r.Memory, daemon: r.Demand != nil && r.Demand.Daemon}
	task, facts, err := s.Restore(&r.Saved, s.Growing, j.settle(t))
	if err != nil {
		return err
	}
	for _, letter := range r.Unread() {
		t.put(letter)
	}
	j.outside.spent, j.steps = max(j.outside.spent, facts.Elapsed), j.steps+task.Steps()
	j.add(t, task)
	return nil
}

// settle gives a task a fresh view of the world, and returns the options for its vm.
func (j *Job) settle(t *Task) vm.Options {
	t.world = newWorld(j, t)
	return vm.Options{Engine: j.options.Engine, Memory: j.memoryOf(t), Env: stdlib.World(t.world)}
}

func (j *Job) memoryOf(t *Task) uint64 {
	if j.Roomy {
		return cmp.Or(t.memory, 2*j.options.Memory)
	}
	return cmp.Or(t.memory, j.options.Memory)
}

func (j *Job) add(t *Task, task *vm.Task) {
	task.StopAtFailure()
	t.VM, j.tasks[t.ID], j.ready = task, t, append(j.ready, t.ID)
	if t.ID != j.main && !t.daemon {
		j.holding++
	}
}

// Task returns a task, or nil if it has ended or has yet to be spawned. The main task stays after its end.
func (j *Job) Task(id string) *Task { return j.tasks[id] }

// Tasks returns the ids of all, parents before their children.
func (j *Job) Tasks() []string {
	return slices.SortedFunc(maps.Keys(j.tasks), func(a, b string) int { return cmp.Or(len(a)-len(b), cmp.Compare(a, b)) })
}

// Current returns the task whose turn it is, or nil.
func (j *Job) Current() *Task {
	if j.phase != Running {
		return nil
	}
	return j.tasks[j.latest]
}

// Latest returns the task that has last had a turn, or the main one if that has ended.
func (j *Job) Latest() *Task { return cmp.Or(j.tasks[j.latest], j.tasks[j.main]) }

// Now returns the present moment.
func (j *Job) Now() Moment {
	now := Moment{Turn: j.turn, Phase: j.phase, Steps: j.steps}
	if t := j.Current(); t != nil {
		now.Depth, now.PC, now.Failing = t.VM.Depth(), t.VM.Site(0).PC, t.VM.Status() == vm.Failing
	}
	return now
}

// Outcome returns how a job that is Over has ended: nil, a *host.Failure or a *host.ExitError.
func (j *Job) Outcome() error { return j.outcome }

// Advance takes a job that is not Over to a later moment, unless ctx ends while all its tasks wait.
// Between turns it begins the next. Within one it calls run, which must let the current task
// take at most that many steps, and at least one instruction.
func (j *Job) Advance(ctx context.Context, run func(task *vm.Task, steps uint64)) {
	j.outside.began = time.Now()
	t := j.Current()
	switch {
	case t == nil:
		t = j.beginTurn(ctx)
	case t.VM.Status() == vm.Failing:
		t.VM.Unwind()
	default:
		before := t.VM.Steps()
		t.VM.SetMemory(j.memoryOf(t))
		run(t.VM, j.turnEnd-min(j.turnEnd, j.steps))
		j.steps += t.VM.Steps() - before
	}
	if t != nil {
		t.frozen = nil
		j.tend(t)
	}
	j.outside.reach(j.Now())
}

// beginTurn returns nil if no task can have one yet.
func (j *Job) beginTurn(ctx context.Context) *Task {
	waits := len(j.timers)+len(j.calling) > 0
	if waits && !j.hearOutside(ctx) {
		return nil
	}
	j.turn++
	if len(j.ready) == 0 && !waits {
		j.unstick()
	}
	if len(j.ready) == 0 {
		return nil
	}
	j.latest, j.ready, j.turnEnd = j.ready[0], j.ready[1:], j.steps+turnSteps
	t := j.tasks[j.latest]
	if t != nil { // Or else it has been cancelled.
		j.phase = Running
	}
	return t
}

// tend serves the current task until it can run on, or its turn has ended.
func (j *Job) tend(t *Task) {
	if len(t.after) > 0 {
		j.mayStart(t)
	}
	for j.phase == Running {
		switch t.VM.Status() {
		case vm.Waiting:
			j.serve(t)
		case vm.Done, vm.Failed:
			j.ended(t)
		case vm.Failing:
			return
		case vm.Paused:
			if j.steps < j.turnEnd || t.VM.Poised() {
				return
			}
			j.phase, j.ready = Between, append(j.ready, t.ID)
		}
	}
}

// Rest is for a job that may stand still for long. It lets others see what the
// job has written, and stops waiting for a line of input.
func (j *Job) Rest() error { return j.outside.rest() }

// Close frees the job's tasks, and ends the commands and requests that they wait for.
func (j *Job) Close() {
	j.outside.close()
	for _, t := range j.tasks {
		t.VM.Close()
	}
}
