package compiler

import (
	"fmt"

	"github.com/godwit-vm/godwit/internal/lang/tree"
	"github.com/godwit-vm/godwit/internal/lang/types"
	"github.com/godwit-vm/godwit/internal/vm/bytecode"
)

type reg = bytecode.Reg

// anywhere, as a destination, leaves the choice of register to the callee.
const anywhere = bytecode.NoReg

// emitter builds one function.
type emitter struct {
	*unit
	source     *tree.Func
	out        *bytecode.Func
	code       codeBuffer // becomes out.Code
	line       int
	reachable  bool // whether anything leads to the next instruction; if not, it is left out
	afterThrow int  // the pc that follows the last throw, or 0
	problem    *problem

	homes map[*tree.Var]reg
	held  []holding                 // the registers in use, as a stack
	free  map[bytecode.TypeID][]reg // the rest, since a register keeps its type

	loops     map[*tree.Loop]*loopExits
	regions   []*region
	inCleanup int // how many finally blocks lie around here
}

// problem is why a checked function cannot be compiled after all.
type problem struct{ message, hint string }

// holding is a claim on a register, a variable's name for one, or both.
type holding struct {
	reg   reg
	owned bool
	name  string
	typ   *types.Type
	since int
}

func (u *unit) function(f *tree.Func) (*bytecode.Func, *problem) {
	e := &emitter{
		unit: u, source: f, reachable: true, line: f.File.Line(f.Span.Start),
		out:   &bytecode.Func{Name: f.Name, File: f.File.Name, Library: f.Library},
		homes: map[*tree.Var]reg{}, free: map[bytecode.TypeID][]reg{}, loops: map[*tree.Loop]*loopExits{},
	}
	u.outline.beginFunction(f)
	var signature []bytecode.TypeID
	for _, p := range f.Params {
		signature = append(signature, u.typeID(p.Type))
		e.claim(u.typeID(p.Type))
	}
	e.out.Type = u.compound(bytecode.KindFunc, append(signature, u.typeID(f.Result))...)
	for _, v := range captures(f) {
		e.settle(v, e.claim(u.storageType(v)))
		e.out.Captures++
	}
	for i, p := range f.Params {
		if u.inCell(p) {
			e.settle(p, e.produce(bytecode.New, anywhere, u.storageType(p), 0, reg(i)))
		} else {
			e.settle(p, reg(i))
		}
	}
	e.fillSlots(u.defines[f])
	e.effect(f.Body)
	if f.Result == types.Void {
		e.emit(bytecode.Return, 0)
	}
	e.trap()
	e.release(0)
	if u.exports && e.problem == nil {
		e.addBareReturn()
	}
	e.out.Code = e.code.joined()
	return e.out, e.problem
}

// addBareReturn adds a return that nothing leads to, and at which no variable is kept.
// A task that has finished is saved as if it stood there.
func (e *emitter) addBareReturn() {
	if len(e.out.Vars) == 0 || e.source.Library {
		return
	}
	e.reachable = true
	if givesValue(e.source.Result) {
		e.emit(bytecode.Return, 0, e.claim(e.typeID(e.source.Result)))
	} else {
		e.emit(bytecode.Return, 0)
	}
}

func (e *emitter) giveUp(message, hint string) {
	if e.problem == nil {
		e.problem = &problem{message, hint}
	}
	e.reachable = false
}

// claim returns a register, which is taken until a release to an earlier mark.
func (e *emitter) claim(t bytecode.TypeID) reg {
	var r reg
	switch free := e.free[t]; {
	case len(free) > 0:
		r, e.free[t] = free[len(free)-1], free[:len(free)-1]
	case len(e.out.Regs) < bytecode.MaxRegs:
		r, e.out.Regs = reg(len(e.out.Regs)), append(e.out.Regs, t)
	default:
		e.giveUp(fmt.Sprintf("this function needs more than %d variables", bytecode.MaxRegs), "split it, or keep the values in a list")
		return 0
	}
	e.held = append(e.held, holding{reg: r, owned: true})
	return r
}

// settle makes r the home of v from here on.
func (e *emitter) settle(v *tree.Var, r reg) {
	e.homes[v] = r
	if v.Name != "" || v.OfLoop && !e.source.Library {
		e.held = append(e.held, holding{reg: r, name: v.Name, typ: v.Type, since: e.pc()})
	}
}

func (e *emitter) mark() int { return len(e.held) }

// release ends every register and variable that came after mark.
func (e *emitter) release(mark int) {
	for _, h := range e.held[mark:] {
		// Nothing reads a loop's place after a throw, but an update needs it to go on from there.
		throws := !h.owned && e.afterThrow > h.since
		if (h.name != "" || throws) && h.since < e.pc() {
			e.out.Vars = append(e.out.Vars, bytecode.Var{Name: h.name, Reg: h.reg, Start: h.since, End: e.pc(), Kept: !e.source.Library})
			e.outline.declareVar(h.typ)
		}
	}
	for i := len(e.held) - 1; i >= mark; i-- {
		if h := e.held[i]; h.owned {
			t := e.out.Regs[h.reg]
			e.free[t] = append(e.free[t], h.reg)
		}
	}
	e.held = e.held[:mark]
}

func (e *emitter) pc() int { return e.code.len() }

func (e *emitter) add(in bytecode.Instr) {
	if e.inCleanup > 1 {
		e.copies++
	}
	if e.pc() >= bytecode.MaxCode || e.copies > maxCopies {
		e.giveUp("this function is too large", "split it, and move the `finally` blocks within it into functions")
	}
	if e.reachable {
		in.Line = int32(e.line)
		e.code.add(in)
		if in.Op == bytecode.Throw {
			e.afterThrow = e.pc()
		}
		e.reachable = in.Op.Info().Flags&bytecode.Ends == 0
	}
}

// emit adds an instruction that gives no value.
func (e *emitter) emit(op bytecode.Op, imm int64, args ...reg) {
	in := bytecode.Instr{Op: op, Imm: imm, Args: args}
	if op.Info().Flags&bytecode.Calls != 0 {
		in.Dst = bytecode.NoReg
	}
	e.add(in)
}

// produce adds an instruction that gives a value of type t, and returns where that is.
func (e *emitter) produce(op bytecode.Op, dst reg, t bytecode.TypeID, imm int64, args ...reg) reg {
	if dst == anywhere {
		dst = e.claim(t)
	}
	e.add(bytecode.Instr{Op: op, Dst: dst, Imm: imm, Args: args})
	return dst
}

// deliver puts the value of r in dst, if a destination is given.
func (e *emitter) deliver(r, dst reg) reg {
	if dst == anywhere || dst == r {
		return r
	}
	return e.produce(bytecode.Move, dst, 0, 0, r)
}

// trap ends a path that the checker knows is never taken, as after exit(), for the verifier, which does not.
func (e *emitter) trap() {
	if e.reachable {
		mark := e.mark()
		text := e.produce(bytecode.ConstStr, anywhere, bytecode.Str, e.strs.of("unreachable"))
		e.emit(bytecode.Throw, 0, e.produce(bytecode.New, anywhere, bytecode.Error, 0, text, text, text))
		e.release(mark)
	}
}

// label is a place further down, with the jumps that wait to learn where it is.
type label struct{ jumps []int }

func (e *emitter) jump(op bytecode.Op, to *label, args ...reg) {
	at := e.pc()
	if e.emit(op, 0, args...); e.pc() > at {
		to.jumps = append(to.jumps, at)
	}
}

func (e *emitter) land(l *label) {
	for _, at := range l.jumps {
		e.code.at(at).Imm = int64(e.pc())
		e.reachable = e.problem == nil
	}
}
