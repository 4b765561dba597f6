package compiler

import (
	"fmt"
	"math"
	"slices"

	"github.com/godwit-vm/godwit/internal/lang/tree"
	"github.com/godwit-vm/godwit/internal/lang/types"
	"github.com/godwit-vm/godwit/internal/vm/bytecode"
)

// maxOperands is the most that a list literal or a concat holds in registers at once.
const maxOperands = 64

// value evaluates x into dst, and returns dst. With anywhere, it returns a
// register that keeps the value until the caller's next release, and which may
// be a variable's own. Only the last instruction on each path writes dst, so
// x may read the variable that lives there, and an error leaves it as it was.
func (e *emitter) value(x tree.Node, dst reg) reg {
	since := e.pc()
	r := e.evaluate(x, dst)
	if e.outline != nil {
		e.declareResult(since, r, x.Info().Type)
	}
	return r
}

func (e *emitter) evaluate(x tree.Node, dst reg) reg {
	head := x.Info()
	if !e.reachable {
		return 0
	}
	if dst != anywhere {
		defer e.release(e.mark())
	}
	e.line = head.Line
	switch x := x.(type) {
	case *tree.Const:
		return e.constant(x, dst)
	case *tree.Ref:
		return e.read(x.Var, dst)
	case *tree.IsSet:
		return e.produce(bytecode.GlobalIsSet, dst, bytecode.Bool, e.globals.of(x.Var))
	case *tree.Op:
		return e.operation(x, dst)
	case *tree.Call:
		if x.Func.Slot != nil && x.Func != e.source {
			return e.callSlot(x, dst)
		}
		return e.apply(head, bytecode.Call, dst, e.funcs.of(x.Func), x.Args, false)
	case *tree.CallGo:
		signature := make([]bytecode.TypeID, 0, len(x.Args)+1)
		for _, arg := range x.Args {
			signature = append(signature, e.typeID(arg.Info().Type))
		}
		imported := bytecode.Import{Name: x.Name, Type: e.compound(bytecode.KindFunc, append(signature, e.typeID(head.Type))...)}
		return e.apply(head, bytecode.CallGo, dst, e.imports.of(imported), x.Args, false)
	case *tree.Closure:
		if x.Func.Slot != nil {
			return e.read(x.Func.Slot, dst)
		}
		return e.closure(x.Func, e.typeID(head.Type), dst)
	case *tree.Logic:
		truth := &tree.Const{Head: *head, Int: 1}
		return e.value(&tree.If{Head: *head, Conds: []tree.Node{x}, Arms: []tree.Node{truth}, Else: &tree.Const{Head: *head}}, dst)
	case *tree.If:
		if dst == anywhere {
			dst = e.claim(e.typeID(head.Type))
		}
		e.choose(x, func(arm tree.Node) { e.value(arm, dst) })
		return dst
	case *tree.Block:
		if e.statements(x.Stmts); x.Value != nil {
			return e.value(x.Value, dst)
		}
	}
	e.trap()
	return 0
}

func (e *emitter) constant(x *tree.Const, dst reg) reg {
	switch t := e.typeID(x.Type); t {
	case bytecode.Int:
		return e.produce(bytecode.ConstInt, dst, t, x.Int)
	case bytecode.Bool:
		return e.produce(bytecode.ConstBool, dst, t, x.Int)
	case bytecode.Float:
		return e.produce(bytecode.ConstFloat, dst, t, int64(math.Float64bits(x.Float)))
	case bytecode.Str:
		return e.produce(bytecode.ConstStr, dst, t, e.strs.of(x.Str))
	default:
		return e.produce(bytecode.ConstNil, dst, t, 0)
	}
}

// inRegister reports whether v's value is in its home register itself.
func (e *emitter) inRegister(v *tree.Var) bool { return !v.Global && !v.Static && !e.inCell(v) }

func (e *emitter) read(v *tree.Var, dst reg) reg {
	switch t := e.typeID(v.Type); {
	case v.Global:
		return e.produce(bytecode.GlobalGet, dst, t, e.globals.of(v))
	case v.Static:
		return e.closure(v.Func, t, dst)
	case e.late[v]:
		return e.produce(bytecode.Cast, dst, t, 0, e.produce(bytecode.FieldGet, anywhere, e.contentType(v), 0, e.homes[v]))
	case e.inCell(v):
		return e.produce(bytecode.FieldGet, dst, t, 0, e.homes[v])
	case v.Volatile && dst == anywhere:
		return e.produce(bytecode.Move, dst, t, 0, e.homes[v])
	}
	return e.deliver(e.homes[v], dst)
}

func (e *emitter) closure(f *tree.Func, t bytecode.TypeID, dst reg) reg {
	var held []reg
	for _, v := range captures(f) {
		held = append(held, e.homes[v])
	}
	return e.produce(bytecode.Closure, dst, t, e.funcs.of(f), held...)
}

// operands evaluates args in order. Constants come last, right before the
// instruction, where an engine can fold them into it.
func (e *emitter) operands(args []tree.Node) []reg {
	regs := make([]reg, len(args))
	for _, constants := range []bool{false, true} {
		for i, arg := range args {
			if _, ok := arg.(*tree.Const); ok == constants {
				regs[i] = e.value(arg, anywhere)
			}
		}
	}
	return regs
}

// apply evaluates args and adds the instruction that takes them.
func (e *emitter) apply(head *tree.Head, op bytecode.Op, dst reg, imm int64, args []tree.Node, swapped bool) reg {
	mark := e.mark()
	regs := e.operands(args)
	if swapped {
		slices.Reverse(regs)
	}
	e.release(mark)
	e.line = head.Line
	if givesValue(head.Type) {
		return e.produce(op, dst, e.typeID(head.Type), imm, regs...)
	}
	if e.emit(op, imm, regs...); head.Type == types.Never {
		e.trap()
	}
	return 0
}

func givesValue(t *types.Type) bool { return t != types.Void && t != types.Never }

func (e *emitter) operation(x *tree.Op, dst reg) reg {
	op, known := bytecode.OpNamed(x.Name)
	imm := int64(x.Field)
	switch {
	case !known:
		e.giveUp(fmt.Sprintf("the library uses `%s`, which is not an instruction", x.Name), "correct the `op` in its declaration")
		return 0
	case op == bytecode.Move:
		// A reference is its own T? and any, so it needs no instruction to become one.
		if dst != anywhere && !x.Type.IsBoxed() && ignoresDstType(x.Args[0]) {
			return e.value(x.Args[0], dst)
		}
		return e.deliver(e.value(x.Args[0], anywhere), dst)
	case op == bytecode.Is:
		imm = int64(e.typeID(x.Tested))
	case op == bytecode.CallClosure:
		if callee, ok := x.Args[0].(*tree.Ref); ok && callee.Var.Static {
			return e.apply(&x.Head, bytecode.Call, dst, e.funcs.of(callee.Var.Func), x.Args[1:], false)
		}
	case op == bytecode.MapNew && len(x.Args) > 0:
		return e.deliver(e.fill(x, op, bytecode.MapSet, 2), dst)
	case op == bytecode.ListNew && len(x.Args) > maxOperands:
		return e.deliver(e.fill(x, op, bytecode.ListPush, 1), dst)
	case op == bytecode.Concat && len(x.Args) > maxOperands:
		var groups []tree.Node
		for group := range slices.Chunk(x.Args, maxOperands) {
			groups = append(groups, &tree.Op{Head: x.Head, Name: x.Name, Args: group})
		}
		return e.operation(&tree.Op{Head: x.Head, Name: x.Name, Args: groups}, dst)
	}
	return e.apply(&x.Head, op, dst, imm, x.Args, x.Swapped)
}

// ignoresDstType reports whether x, a T, does the same when it is evaluated into a T?.
func ignoresDstType(x tree.Node) bool {
	switch x := x.(type) {
	case *tree.Call:
		return true
	case *tree.Op:
		return x.Name == "new" || x.Name == "field.get" || x.Name == "list.get"
	}
	return false
}

// fill makes an empty list or map, and adds a literal's entries, of width operands each.
func (e *emitter) fill(literal *tree.Op, create, add bytecode.Op, width int) reg {
	made := e.produce(create, anywhere, e.typeID(literal.Type), 0)
	for entry := range slices.Chunk(literal.Args, width) {
		mark := e.mark()
		e.emit(add, 0, append([]reg{made}, e.operands(entry)...)...)
		e.release(mark)
	}
	return made
}
