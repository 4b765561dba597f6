package compiler

import (
	"slices"

	"github.com/godwit-vm/godwit/internal/lang/tree"
	"github.com/godwit-vm/godwit/internal/vm/bytecode"
)

// statements runs stmts. The variables that they declare last until the caller's next release.
func (e *emitter) statements(stmts []tree.Node) {
	e.outline.beginBlock()
	defer func() { e.outline.endBlock(e.pc()) }()
	for _, stmt := range stmts {
		if !e.reachable {
			return
		}
		e.outline.note(stmt, e.pc())
		e.line = stmt.Info().Line
		switch stmt := stmt.(type) {
		case *tree.Let:
			e.let(stmt)
		case *tree.LetFuncs:
			e.letFuncs(stmt.Vars)
		default:
			e.effect(stmt)
		}
	}
}

// effect runs x, and drops its value if it has one.
func (e *emitter) effect(x tree.Node) {
	if x == nil || !e.reachable {
		return
	}
	defer e.release(e.mark())
	switch x := x.(type) {
	case *tree.Block:
		e.statements(x.Stmts)
		e.effect(x.Value)
	case *tree.If:
		e.choose(x, e.effect)
	case *tree.Assign:
		e.assign(x.Var, x.Value)
	case *tree.Loop:
		e.loop(x)
	case *tree.Break, *tree.Continue:
		to, depth := e.exitOf(x)
		e.leave(depth, func() { e.jump(bytecode.Jump, to) })
	case *tree.Return:
		e.returnFrom(x)
	case *tree.Catch:
		e.catch(x)
	case *tree.Finally:
		e.finally(x)
	default:
		e.value(x, anywhere)
	}
}

func (e *emitter) let(x *tree.Let) {
	v := x.Var
	switch source, isRef := x.Value.(*tree.Ref); {
	case v.Global:
		e.effect(&tree.Assign{Head: x.Head, Var: v, Value: x.Value})
	case e.inCell(v):
		cell := e.claim(e.storageType(v))
		mark := e.mark()
		e.produce(bytecode.New, cell, 0, 0, e.value(x.Value, anywhere))
		e.release(mark)
		e.settle(v, cell)
	case isRef && !v.Assigned && e.inRegister(source.Var) && (!source.Var.Assigned || x.Brief && !source.Var.Volatile):
		// Neither changes while both are in use, so they can share a register.
		e.settle(v, e.homes[source.Var])
	default:
		home := e.claim(e.typeID(v.Type))
		e.value(x.Value, home)
		e.settle(v, home)
	}
}

func (e *emitter) assign(v *tree.Var, value tree.Node) {
	switch {
	case v.Global:
		e.emit(bytecode.GlobalSet, e.globals.of(v), e.value(value, anywhere))
	case e.inCell(v):
		e.emit(bytecode.FieldSet, 0, e.homes[v], e.value(value, anywhere))
	default:
		e.value(value, e.homes[v])
	}
}

func (e *emitter) letFuncs(all []*tree.Var) {
	vars := slices.DeleteFunc(slices.Clone(all), func(v *tree.Var) bool { return v.Static })
	unmade := map[*tree.Var]bool{}
	for _, v := range vars {
		unmade[v] = true
	}
	for _, v := range vars {
		for _, needed := range v.Func.Captures {
			if unmade[needed] {
				e.late[needed] = true
			}
		}
		delete(unmade, v)
	}
	for _, v := range vars {
		if e.late[v] {
			empty := e.produce(bytecode.ConstNil, anywhere, e.contentType(v), 0)
			e.settle(v, e.produce(bytecode.New, anywhere, e.storageType(v), 0, empty))
		}
	}
	for _, v := range vars {
		if closure := e.closure(v.Func, e.typeID(v.Type), anywhere); e.late[v] {
			e.emit(bytecode.FieldSet, 0, e.homes[v], closure)
		} else {
			e.settle(v, closure)
		}
	}
}

// branch jumps to target if cond is when, and otherwise goes on.
func (e *emitter) branch(cond tree.Node, when bool, target *label) {
	if !e.reachable {
		return
	}
	defer e.release(e.mark())
	switch x := cond.(type) {
	case *tree.Const:
		if (x.Int != 0) == when {
			e.jump(bytecode.Jump, target)
		}
		return
	case *tree.Logic:
		var decided label
		if x.Or == when {
			e.branch(x.X, when, target)
		} else {
			e.branch(x.X, !when, &decided)
		}
		e.branch(x.Y, when, target)
		e.land(&decided)
		return
	case *tree.Block:
		if x.Value != nil {
			e.statements(x.Stmts)
			e.branch(x.Value, when, target)
			return
		}
	case *tree.Op:
		if x.Name == "not" {
			e.branch(x.Args[0], !when, target)
			return
		}
	}
	if truth := e.value(cond, anywhere); when {
		e.jump(bytecode.JumpIf, target, truth)
	} else {
		e.jump(bytecode.JumpUnless, target, truth)
	}
}

// choose lays out an if, with run for the code of each arm.
func (e *emitter) choose(x *tree.If, run func(arm tree.Node)) {
	var end label
	for i, cond := range x.Conds {
		if to, depth := e.exitOf(x.Arms[i]); to != nil && depth == len(e.regions) {
			e.branch(cond, true, to)
			continue
		}
		var next label
		e.branch(cond, false, &next)
		run(x.Arms[i])
		if i < len(x.Conds)-1 || x.Else != nil {
			e.jump(bytecode.Jump, &end)
		}
		e.land(&next)
	}
	if x.Else != nil {
		run(x.Else)
	}
	e.land(&end)
}

// loopExits is where break and continue go, and how many regions lie around the loop.
type loopExits struct {
	step, end label
	depth     int
}

// exitOf returns where x goes if it is only a break or a continue, and otherwise nil.
func (e *emitter) exitOf(x tree.Node) (to *label, depth int) {
	switch x := x.(type) {
	case *tree.Break:
		return &e.loops[x.Loop].end, e.loops[x.Loop].depth
	case *tree.Continue:
		return &e.loops[x.Loop].step, e.loops[x.Loop].depth
	case *tree.Block:
		if len(x.Stmts) == 1 && x.Value == nil {
			return e.exitOf(x.Stmts[0])
		}
	}
	return nil, 0
}

// loop keeps to the one shape that the engines expect: a test at the head, and a single jump back to it.
func (e *emitter) loop(x *tree.Loop) {
	exits := &loopExits{depth: len(e.regions)}
	e.loops[x] = exits
	head := e.pc()
	if x.Cond != nil {
		e.branch(x.Cond, false, &exits.end)
	}
	e.effect(x.Body)
	e.land(&exits.step)
	e.effect(x.Step)
	e.line = x.Line
	e.emit(bytecode.Loop, int64(head))
	e.land(&exits.end)
}
