package update

import (
	"errors"
	"maps"
	"slices"
	"strconv"

	"github.com/godwit-vm/godwit/internal/hint"
	"github.com/godwit-vm/godwit/internal/vm/bytecode"
	"github.com/godwit-vm/godwit/vm"
	"github.com/godwit-vm/godwit/wire"
)

// This file carries the plans out.

// buildPrograms returns the new program, and the same with the recipes as further functions. A state fits both.
func (u *updater) buildPrograms(tasks []*task) (final *bytecode.Unit, working *vm.Program, err error) {
	noResult := u.types.Add(bytecode.Type{Kind: bytecode.KindFunc, Elems: []bytecode.TypeID{bytecode.Void}})
	unit := *u.outline.Unit
	unit.Types, unit.Funcs = u.types.From(bytecode.FirstType), slices.Clone(unit.Funcs)
	var recipes []*bytecode.Func
	add := func(made *recipe) {
		if made.id == 0 {
			made.id = len(unit.Funcs) + len(recipes)
			recipes = append(recipes, made.function(noResult))
		}
	}
	seen := map[*resumption]bool{}
	for _, t := range tasks {
		for _, made := range t.globals.recipes {
			add(made)
		}
		for _, r := range t.frames {
			if seen[r] {
				continue
			}
			seen[r] = true
			for _, o := range r.sources {
				o.eachRecipe(add)
			}
			for _, v := range r.absent {
				unit.Funcs[r.to.id] = withoutKeeping(unit.Funcs[r.to.id], v)
			}
		}
	}
	withRecipes := unit
	withRecipes.Funcs = slices.Concat(unit.Funcs, recipes)
	working, err = vm.Load([]*bytecode.Unit{&withRecipes}, u.options.Library.Funcs)
	return &unit, working, err
}

func (o *origin) eachRecipe(visit func(*recipe)) {
	if o.inCaller != nil {
		o.inCaller.eachRecipe(visit)
	}
	if o.recipe != nil {
		visit(o.recipe)
	}
	for _, input := range o.inputs {
		input.eachRecipe(visit)
	}
}

// withoutKeeping returns a function whose states leave out a variable wherever nothing will read it.
func withoutKeeping(f *bytecode.Func, absent bytecode.Var) *bytecode.Func {
	changed := *f
	changed.Vars = slices.Clone(f.Vars)
	for i, v := range f.Vars {
		if v.Reg == absent.Reg && v.Start < absent.End && absent.Start < v.End {
			changed.Vars[i].Kept = false
		}
	}
	return &changed
}

// fillGlobals begins with those that cannot change, since the default of a new field may read them.
func (u *updater) fillGlobals(c *vm.Conversion, plan globalPlan, fromMain map[int][]byte) {
	has := places{}
	for _, param := range plan.params {
		g := slices.IndexFunc(u.next.Globals, func(g bytecode.Global) bool { return g.Name == param.Name })
		c.SetParam(param.Name, parseParam(u.next.Globals[g].Type, param.Value))
		has[globalPlace(g)] = true
	}
	for _, g := range plan.imported {
		if fromMain[g] != nil {
			c.ImportGlobal(g, fromMain[g])
		}
	}
	recipes := plan.recipes
	for _, immutable := range []bool{true, false} {
		for _, g := range plan.copied {
			if u.next.isImmutable(u.next.Globals[g].Type) == immutable {
				c.CopyGlobal(u.oldGlobals[g], g)
				has[globalPlace(g)] = true
			}
		}
		var waiting []*recipe
		for _, made := range recipes {
			reads := slices.Collect(maps.Keys(readsFrom(made.from, made.pcs)))
			if immutable && slices.ContainsFunc(reads, func(read place) bool { return !has[read] }) {
				waiting = append(waiting, made)
				continue
			}
			c.Run(made.id, nil, bytecode.NoReg)
			maps.Copy(has, made.from.effectsOf(made.pcs).writes)
		}
		recipes = waiting
	}
}

// parseParam reads a value as a snapshot spells it. Text that is not of the type stays a str, which the vm refuses.
func parseParam(t bytecode.TypeID, text string) any {
	var value any
	var err error
	switch t {
	case bytecode.Int:
		value, err = strconv.ParseInt(text, 10, 64)
	case bytecode.Float:
		value, err = strconv.ParseFloat(text, 64)
	case bytecode.Bool:
		value, err = strconv.ParseBool(text)
	}
	if value == nil || err != nil {
		return text
	}
	return value
}

// A filling gives one task's frames their values.
type filling struct {
	conversion *vm.Conversion
	old        []vm.RawFrame
	// computed has the results of recipes, so that all who use one have the same object.
	computed map[computation]uint64
}

type computation struct {
	depth  int
	origin *origin
}

func (f *filling) value(depth int, o *origin) uint64 {
	switch {
	case o.inCaller != nil:
		return f.value(depth-1, o.inCaller)
	case o.recipe == nil:
		return f.conversion.Value(f.old[depth].Regs[o.reg], o.from, o.to)
	}
	word, known := f.computed[computation{depth, o}]
	if !known {
		var inputs []uint64
		for _, input := range o.inputs {
			inputs = append(inputs, f.value(depth, input))
		}
		word = f.conversion.Run(o.recipe.id, inputs, o.recipe.result())
		f.computed[computation{depth, o}] = word
	}
	return word
}

func (t *task) newFrames(c *vm.Conversion) (frames []vm.RawFrame) {
	f := &filling{c, t.oldFrames, map[computation]uint64{}}
	for depth, r := range t.frames {
		frame := vm.RawFrame{Func: r.to.id, PC: r.pc, Regs: make([]uint64, len(r.to.Regs))}
		for reg := range frame.Regs {
			if o := r.sources[bytecode.Reg(reg)]; o != nil {
				frame.Regs[reg] = f.value(depth, o)
			}
		}
		frames = append(frames, frame)
	}
	return frames
}

// waits reports whether the task goes on waiting in the Go function that it was in. Otherwise that call has had no effect, and is dropped.
func (t *task) waits() bool {
	last := t.frames[len(t.frames)-1]
	same := !last.from.calling && last.cut.old == last.from.pc && last.from.twinPCs[last.from.pc] == last.pc
	return t.old.Status() == vm.Waiting && same && last.from.gist(last.from.pc) == last.to.gist(last.pc)
}

// convertMessages returns a ledger with every message and result in the new program's terms. The old one stays as it is.
func convertMessages(c *vm.Conversion, old *wire.Ledger) *wire.Ledger {
	letters := func(old []wire.Letter) []wire.Letter {
		converted := slices.Clone(old)
		for i := range converted {
			converted[i].Value = c.Message(converted[i].Value)
		}
		return converted
	}
	ledger := *old
	ledger.Live, ledger.Ended = slices.Clone(old.Live), slices.Clone(old.Ended)
	for i := range ledger.Live {
		r := &ledger.Live[i]
		r.Saved.Inbox, r.Since.Mail = letters(r.Saved.Inbox), letters(r.Since.Mail)
	}
	for i, e := range ledger.Ended {
		if len(e.Result) > 0 {
			ledger.Ended[i].Result = c.Message(e.Result)
		}
	}
	return &ledger
}

// aboutCall words the failure of a recipe or a default.
func aboutCall(working *vm.Program, err error) error {
	failed, ok := errors.AsType[*vm.CallError](err)
	if !ok {
		return err
	}
	refusal := hint.Errorf("cannot update: %s cannot be worked out now: %v", working.Code().Funcs[failed.Func].Name, err)
	if errors.Is(err, vm.ErrTooLong) {
		return refusal.Suggest("compute it below the line at which the job stands")
	}
	return refusal.Suggest("mend that line")
}
