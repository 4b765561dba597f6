package look

import (
	"cmp"
	"context"
	"slices"

	"github.com/godwit-vm/godwit/cmd/internal/solo"
	"github.com/godwit-vm/godwit/compiler"
	"github.com/godwit-vm/godwit/internal/hint"
	"github.com/godwit-vm/godwit/internal/lang/symbol"
	"github.com/godwit-vm/godwit/internal/vm/bytecode"
	"github.com/godwit-vm/godwit/vm"
	"github.com/godwit-vm/godwit/wire"
)

// A Copy is a saved job in which entries run, as in the REPL. One task and one of its calls are
// chosen, whose variables they see. The tasks themselves never go on.
type Copy struct {
	saved   *solo.Saved
	options solo.Options
	program *vm.Program // The saved one, and a unit for each entry.
	session *compiler.Session
	aside   *solo.Aside

	tasks map[string]*openTask // Those that have been chosen.
	task  *openTask
	frame int // An index of Frames.
	// own has the globals that entries have declared. Their values go along to the next task that is chosen.
	own []int
}

type openTask struct {
	record  *wire.Record
	vm      *vm.Task
	facts   wire.Task
	entered bool // An entry has run in it.
}

// Open returns a copy that stands in the innermost call of a task. Source has the program's Files, if any are known.
func Open(saved *solo.Saved, source *wire.Program, task string, options solo.Options) (*Copy, error) {
	session, err := openSession(saved.Growing, source)
	if err != nil {
		return nil, hint.Errorf("its source cannot be read: %v", err).Suggest("if a later release of godwit saved it, upgrade this one")
	}
	c := &Copy{saved: saved, options: options, program: saved.Growing, session: session, tasks: map[string]*openTask{}}
	if err := c.ChooseTask(task); err != nil {
		return nil, err
	}
	c.aside = solo.NewAside(saved, options)
	return c, nil
}

// Record returns that of one of a saved job's tasks.
func Record(saved *solo.Saved, id string) (*wire.Record, error) {
	if i := slices.IndexFunc(saved.Records, func(r wire.Record) bool { return r.ID == id }); i >= 0 {
		return &saved.Records[i], nil
	}
	if slices.ContainsFunc(saved.Ended, func(e wire.Ending) bool { return e.ID == id }) {
		return nil, hint.Errorf("%s has ended", solo.Name(id)).Suggest("in `godwit repl`, `await` on its handle gives its result")
	}
	return nil, hint.Errorf("the job has no task %q now", id).Suggest("in `godwit repl`, :tasks lists them")
}

// ChooseTask stands the copy in the innermost call of a task.
func (c *Copy) ChooseTask(id string) error {
	t, err := c.open(id)
	if err == nil {
		err = t.vm.Grow(c.program)
	}
	if err == nil && c.task != nil {
		err = c.carry(c.task.vm, t.vm)
	}
	if err != nil {
		return err
	}
	c.task = t
	return c.ChooseFrame(0)
}

func (c *Copy) open(id string) (*openTask, error) {
	if t := c.tasks[id]; t != nil {
		return t, nil
	}
	record, err := Record(c.saved, id)
	if err != nil {
		return nil, err
	}
	t := &openTask{record: record}
	t.vm, t.facts, err = c.saved.Restore(&record.Saved, c.program, vm.Options{Engine: c.options.Engine, Memory: c.options.Memory})
	if err != nil {
		return nil, err
	}
	c.tasks[id] = t
	return t, nil
}

// carry leaves alone a value that is still the same, since that may be one of the task's own objects.
func (c *Copy) carry(from, to *vm.Task) error {
	for _, g := range c.own {
		if from.Closed() || !from.IsSet(g) || to.IsSet(g) && to.Global(g).Digest() == from.Global(g).Digest() {
			continue
		}
		if err := to.CopyGlobal(from, g); err != nil {
			return err
		}
	}
	return nil
}

// ChooseFrame takes an index of the task's [Frames].
func (c *Copy) ChooseFrame(index int) error {
	f, err := FrameAt(c.task.vm, index)
	if err == nil {
		c.frame = index
		c.session.Focus(c.program.Code().Funcs[f.Site().Func], f.Vars())
	}
	return err
}

// Chosen returns the task's id, its frames, and the index of the one that entries see.
func (c *Copy) Chosen() (task string, frames []Frame, frame int) {
	return c.task.record.ID, Frames(c.task.vm), c.frame
}

// Variables returns those that entries see.
func (c *Copy) Variables() (globals, locals []Variable) {
	unions := c.session.Unions()
	return Globals(c.saved, c.task.vm, unions), Frames(c.task.vm)[c.frame].Locals(unions)
}

// Visit gives use one of the job's tasks, to look at.
func (c *Copy) Visit(record *wire.Record, use func(*vm.Task)) error {
	if t := c.tasks[record.ID]; t != nil {
		use(t.vm)
		return nil
	}
	task, _, err := c.saved.Restore(&record.Saved, c.program, vm.Options{})
	if err == nil {
		use(task)
		task.Close()
	}
	return err
}

// Enter compiles and runs an entry, which prints the value of its last expression. Path names the
// file that the text came from, if it did. The error may be lang.Diagnostics, or one of [solo.Aside.Call].
func (c *Copy) Enter(ctx context.Context, text, path string) error {
	task := c.task.vm
	if task.Closed() {
		return hint.Errorf("the task has lost its memory").Suggest("open the state again, with a higher --memory")
	}
	if err := c.session.Add(text, path); err != nil {
		return err
	}
	units, locals := c.session.Units(), c.session.Locals()
	unit := units[len(units)-1]
	program, err := solo.Extend(c.program, unit)
	if err != nil {
		return err
	}
	for g := len(c.program.Code().Globals); g < len(program.Code().Globals); g++ {
		if _, isLocal := locals[g]; !isLocal {
			c.own = append(c.own, g)
		}
	}
	c.program = program
	if err := task.Grow(program); err != nil {
		return err
	}
	f := Frames(task)[c.frame]
	lend(task, f.Up, locals)
	c.task.entered = true
	err = c.aside.Call(ctx, task, unit.Main, func(vm.Value) {})
	if task.Closed() {
		return err
	}
	c.session.Withdraw(task.IsSet)
	return cmp.Or(err, c.takeBack(f, locals, unit.Main))
}

// takeBack gives a call what an entry may have assigned to its variables. The others are left,
// since a closure that the entry has called may have changed them.
func (c *Copy) takeBack(f Frame, locals map[int]bytecode.Reg, entry int) (err error) {
	vars := f.Vars()
	for _, global := range c.program.GlobalsAssigned(entry) {
		r, isLocal := locals[global]
		if !isLocal || f.Task.Local(f.Up, r) == f.Task.Global(global) {
			continue
		}
		name := c.program.Code().Globals[global].Name
		if i := slices.IndexFunc(vars, func(v bytecode.Var) bool { return v.Reg == r && v.Name != name }); i >= 0 {
			err = hint.Errorf("`%s` keeps its value: the program never assigns it or `%s`, so the state holds the two as one", name, vars[i].Name).
				Suggest("change the source instead, and go on with `godwit run --update`")
			continue
		}
		f.Task.TakeBack(f.Up, r, global)
	}
	return err
}

// TypeOf spells the type of an expression, without running it.
func (c *Copy) TypeOf(expression string) (string, error) { return c.session.TypeOf(expression) }

// Index says what the names in some text would stand for in the next entry, and what could stand at the cursor.
func (c *Copy) Index(text string, cursor int) (*symbol.Index, error) {
	return c.session.Index(text, cursor)
}

// Close frees the copy.
func (c *Copy) Close() {
	c.aside.Close()
	for _, t := range c.tasks {
		t.vm.Close()
	}
}
