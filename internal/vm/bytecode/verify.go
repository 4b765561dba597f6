package bytecode

import (
	"errors"
	"fmt"
	"slices"
)

// verify checks one function's code, and returns its liveness.
func (p *Program) verify(f *Func) (*Liveness, error) {
	n := len(f.Code)
	if n == 0 || n > MaxCode {
		return nil, fmt.Errorf("it must have 1 to %d instructions", MaxCode)
	}
	for pc := range f.Code {
		in := &f.Code[pc]
		if int(in.Op) >= NumOps {
			return nil, fmt.Errorf("instruction %d: unknown operation %d", pc, in.Op)
		}
		if !p.wellFormed(f, pc) {
			return nil, fmt.Errorf("instruction %d (%v): an operand is missing or out of range", pc, in.Op)
		}
		if !(typing{p, f, in}).holds() {
			return nil, fmt.Errorf("instruction %d has the wrong types: %s", pc, p.describe(f, in, true))
		}
	}
	if f.Code[n-1].Op.Info().Flags&Ends == 0 {
		return nil, errors.New("it runs past its last instruction")
	}
	for _, h := range f.Handlers {
		// A handler that lay before its range could loop without a safe point.
		ordered := 0 <= h.Start && h.Start <= h.End && h.End <= h.Target && h.Target < n
		if !ordered || int(h.Reg) >= len(f.Regs) || f.Regs[h.Reg] != Error {
			return nil, fmt.Errorf("the handler at %d is malformed", h.Target)
		}
	}
	for _, v := range f.Vars {
		if int(v.Reg) >= len(f.Regs) {
			return nil, fmt.Errorf("variable %q has no register", v.Name)
		}
		if v.Kept && (v.Start < 0 || v.Start > v.End || v.End > n) {
			return nil, fmt.Errorf("variable %q is kept outside the code", v.Name)
		}
	}
	live, err := analyse(f, keptVars(f))
	if err != nil {
		return nil, err
	}
	for _, r := range live.Before(0) {
		if int(r) >= len(p.Signature(f).Params())+f.Captures {
			return nil, fmt.Errorf("r%d can be read before it is written", r)
		}
	}
	return live, nil
}

// wellFormed checks that an instruction names only things that exist.
func (p *Program) wellFormed(f *Func, pc int) bool {
	in := &f.Code[pc]
	info := in.Op.Info()
	if info.Flags&Variadic == 0 && len(in.Args) != len(info.Args) || len(in.Args) > MaxRegs {
		return false
	}
	missing := func(r Reg) bool { return int(r) >= len(f.Regs) }
	if in.Writes() && missing(in.Dst) || slices.ContainsFunc(in.Args, missing) {
		return false
	}
	below := func(n int) bool { return 0 <= in.Imm && in.Imm < int64(n) }
	switch info.Imm {
	case ImmStr:
		return below(len(p.Strs))
	case ImmTarget:
		return below(len(f.Code)) && (in.Op == Loop) == (in.Imm <= int64(pc))
	case ImmFunc:
		return below(len(p.Funcs))
	case ImmImport:
		return below(len(p.Imports))
	case ImmGlobal:
		return below(len(p.Globals))
	case ImmType:
		return below(p.Types.Len())
	case ImmField:
		return below(len(p.Types.At(f.Regs[in.Args[0]]).Elems))
	}
	return in.Op != ConstBool || below(2)
}

// typing judges the types of one well-formed instruction.
type typing struct {
	*Program
	f  *Func
	in *Instr
}

func (t typing) arg(i int) TypeID { return t.f.Regs[t.in.Args[i]] }
func (t typing) dst() TypeID      { return t.f.Regs[t.in.Dst] }

func (t typing) gives(result TypeID) bool {
	if result == Void || t.in.Dst == NoReg {
		return result == Void && t.in.Dst == NoReg
	}
	return t.Types.Assignable(result, t.dst())
}

func (t typing) takes(args []Reg, want ...TypeID) bool {
	return slices.EqualFunc(args, want, func(r Reg, w TypeID) bool { return t.Types.Assignable(t.f.Regs[r], w) })
}

func (t typing) calls(fn TypeID, args []Reg) bool {
	sig := t.Types.At(fn)
	return sig.Kind == KindFunc && t.takes(args, sig.Params()...) && t.gives(sig.Result())
}

func (t typing) holds() bool {
	info := t.in.Op.Info()
	if info.Result != Special && !slices.Contains(info.Args, Special) && info.Flags&Variadic == 0 {
		return t.argsFit() && (info.Result == None || t.gives(t.resolve(info.Result)))
	}
	ts, args, imm := t.Types, t.in.Args, t.in.Imm
	switch t.in.Op {
	case ConstNil:
		return ts.Nullable(t.dst())
	case Move:
		return t.gives(t.arg(0))
	case Lt, Le:
		return t.arg(0) == t.arg(1) && t.arg(0).IsRef() && t.traits[t.arg(0)].ordered && t.gives(Bool)
	case Call:
		return t.Funcs[imm].Captures == 0 && t.calls(t.Funcs[imm].Type, args)
	case CallClosure:
		return len(args) > 0 && t.calls(t.arg(0), args[1:])
	case CallGo:
		return t.calls(t.Imports[imm].Type, args)
	case Return:
		if result := t.Signature(t.f).Result(); result != Void {
			return t.takes(args, result)
		}
		return len(args) == 0
	case Closure:
		return t.takes(args, t.Captures(t.Funcs[imm])...) && t.gives(t.Funcs[imm].Type)
	case GlobalGet:
		return t.gives(t.Globals[imm].Type)
	case GlobalSet:
		return t.takes(args, t.Globals[imm].Type)
	case Box:
		return !t.arg(0).IsRef() && (t.dst() == Any || t.dst().IsRef() && ts.Required(t.dst()) == t.arg(0))
	case Cast:
		return ts.Assignable(t.arg(0), Any) && ts.IsValue(t.dst())
	case New:
		made := ts.At(ts.Required(t.dst()))
		return hasFields(made.Kind) && t.takes(args, made.Elems...)
	case FieldGet:
		object := ts.At(t.arg(0))
		return hasFields(object.Kind) && t.gives(object.Elems[imm])
	case FieldSet:
		object := ts.At(t.arg(0))
		return hasFields(object.Kind) && object.Kind != KindTuple && t.takes(args[1:], object.Elems[imm])
	case Len:
		return (t.resolve(ASeq) != Void || ts.Kind(t.arg(0)) == KindMap || t.arg(0) == Any) && t.gives(Int)
	case Concat:
		return len(args) > 0 && t.takes(args, slices.Repeat([]TypeID{t.resolve(ASeq)}, len(args))...) && t.gives(t.arg(0))
	case ListNew:
		return t.resolve(AList) != Void && t.takes(args, slices.Repeat([]TypeID{t.resolve(AnElem)}, len(args))...)
	case ArrayAt:
		return len(args) > 1 && ts.At(t.arg(0)).IsArray() && t.takes(args[1:], slices.Repeat([]TypeID{Int}, len(args)-1)...) && t.gives(Int)
	case ToStr:
		return ts.IsValue(t.arg(0)) && t.gives(Str)
	case MapFind:
		value := t.resolve(AValue)
		return t.argsFit() && ts.Nullable(t.dst()) && (ts.Required(t.dst()) == value || t.gives(value))
	case Copy:
		return ts.IsValue(t.arg(0)) && t.gives(t.arg(0))
	}
	return false
}

func hasFields(kind Kind) bool { return kind == KindRecord || kind == KindTuple || kind == KindCell }

func (t typing) argsFit() bool {
	for i, operand := range t.in.Op.Info().Args {
		if !t.Types.Assignable(t.arg(i), t.resolve(operand)) {
			return false
		}
	}
	return true
}

// resolve returns the type that an operand stands for in this instruction, or
// Void, which no register has.
func (t typing) resolve(operand Operand) TypeID {
	if operand < AWord {
		return [AWord]TypeID{AnInt: Int, AFloat: Float, ABool: Bool, AStr: Str, AnAny: Any, AnError: Error}[operand]
	}
	var subject TypeID
	if t.in.Op == ListNew || t.in.Op == MapNew {
		subject = t.Types.Required(t.dst())
	} else {
		subject = t.arg(0)
	}
	if t.Types.Kind(subject) == KindCursor {
		if operand == ACursor {
			return subject
		}
		subject = t.Types.At(subject).Elems[0]
	}
	of := t.Types.At(subject)
	isList, isMap := of.Kind == KindList || subject == Bytes, of.Kind == KindMap
	switch {
	case operand == AWord && (subject == Int || subject == Bool),
		operand == ASeq && (isList || subject == Str),
		operand == AList && isList,
		operand == AMap && isMap:
		return subject
	case operand == AnElem && subject == Bytes:
		return Int
	case operand == AnElem && isList, operand == AKey && isMap:
		return of.Elems[0]
	case operand == AValue && isMap:
		return of.Elems[1]
	case operand == ACursor && isMap:
		cursor, _ := t.Types.Find(KindCursor, subject)
		return cursor
	}
	return Void
}
