package interp

import (
	"errors"
	"math"
	"slices"

	"github.com/godwit-vm/godwit/internal/vm/bytecode"
	"github.com/godwit-vm/godwit/vm/internal/heap"
)

// Lower derives the executed form of a program, in which [Run] stops before each of the traps.
func Lower(layout *heap.Layout, traps bytecode.Traps) (*Image, error) {
	img, err := lowerUnfused(layout)
	if err != nil {
		return nil, err
	}
	for at := range traps {
		img.Code[int(img.Funcs[at.Func].Start)+at.PC].op = opOther
	}
	for id, f := range layout.Program.Funcs {
		fuse(img.Code[img.Funcs[id].Start:][:len(f.Code)], layout.Program.Live[id])
	}
	return img, nil
}

func lowerUnfused(layout *heap.Layout) (*Image, error) {
	p := layout.Program
	img := &Image{Funcs: make([]Func, len(p.Funcs))}
	total := int64(0)
	for id, f := range p.Funcs {
		img.Funcs[id] = Func{Start: uint32(total), Size: uint32(len(f.Regs)), captures: uint32(f.Captures)}
		total += int64(len(f.Code))
	}
	if total > math.MaxInt32/int64(instrSize) {
		return nil, errors.New("the program has too many instructions")
	}
	img.Code = make([]Instr, total)
	for id, f := range p.Funcs {
		l := lowering{Image: img, layout: layout, types: p.Types, f: f}
		code := img.Code[img.Funcs[id].Start:][:len(f.Code)]
		for pc := range code {
			code[pc] = l.lower(pc)
		}
	}
	return img, nil
}

type lowering struct {
	*Image
	layout *heap.Layout
	types  *bytecode.Types
	f      *bytecode.Func
}

func (l *lowering) list(regs []bytecode.Reg) int64 {
	start := len(l.lists)
	l.lists = append(l.lists, uint32(len(regs)))
	for _, r := range regs {
		l.lists = append(l.lists, uint32(r))
	}
	return int64(start)
}

func (l *lowering) lower(pc int) Instr {
	in := &l.f.Code[pc]
	out := Instr{op: plain[in.Op], a: uint16(in.Dst), k: in.Imm}
	for i, field := range []*uint16{&out.b, &out.c, &out.a}[:min(len(in.Args), 3)] {
		if i < 2 || !in.Writes() {
			*field = uint16(in.Args[i])
		}
	}
	var dst, arg bytecode.TypeID
	if in.Writes() {
		dst = l.f.Regs[in.Dst]
	}
	if len(in.Args) > 0 {
		arg = l.f.Regs[in.Args[0]]
	}
	switch in.Op.Info().Imm {
	case bytecode.ImmTarget:
		out.k = (in.Imm - int64(pc)) * int64(instrSize)
	case bytecode.ImmField:
		out.k = int64(heap.FieldAt(int(in.Imm)))
	case bytecode.ImmGlobal:
		out.k = int64(heap.GlobalAt(int(in.Imm)))
	case bytecode.ImmStr:
		out.k = int64(l.layout.StrAt(int(in.Imm)))
	}
	switch in.Op {
	case bytecode.ConstBool:
		out.op = opConstInt
	case bytecode.ConstNil:
		out.op, out.k = opConstInt, 0
	case bytecode.Call:
		switch out.op = [...]opcode{opCall0, opCall1, opCall2, opCall}[min(len(in.Args), 3)]; out.op {
		case opCall2:
			out.k |= int64(out.c) << 32
		case opCall:
			out.k |= l.list(in.Args) << 32
		}
		out.c = uint16(len(l.f.Regs))
	case bytecode.CallClosure:
		out.c, out.k = uint16(len(l.f.Regs)), l.list(in.Args[1:])<<32
	case bytecode.Return:
		if len(in.Args) == 0 {
			out.op = opReturnVoid
		}
	case bytecode.New:
		l.lowerNew(&out, heap.Header(l.types.Required(dst), 0), in.Args)
	case bytecode.Box:
		l.lowerNew(&out, heap.Header(arg, 0), in.Args)
	case bytecode.Closure:
		l.lowerNew(&out, heap.Header(l.layout.Program.Funcs[in.Imm].Type, uint64(in.Imm)), in.Args)
	case bytecode.Cast:
		l.lowerCast(&out, arg, dst)
	case bytecode.Len:
		switch arg {
		case bytecode.Str:
			out.op = opStrLen
		case bytecode.Any:
			out.op = opOther
		}
	case bytecode.ListGet, bytecode.ListSet, bytecode.ListPush, bytecode.ListPop:
		if l.layout.Narrow(arg) {
			out.op = onBytes[in.Op]
		}
	}
	return out
}

var onBytes = [bytecode.NumOps]opcode{bytecode.ListGet: opBytesGet, bytecode.ListSet: opBytesSet, bytecode.ListPush: opBytesPush}

func (l *lowering) lowerNew(out *Instr, header uint64, fields []bytecode.Reg) {
	out.k = int64(header)
	if out.op = opNew2; len(fields) != 2 {
		start := l.list(fields)
		out.op, out.b, out.c = opNew, uint16(start), uint16(start>>16)
	}
}

func (l *lowering) lowerCast(out *Instr, from, to bytecode.TypeID) {
	out.k = int64(to)
	switch {
	case !to.IsRef():
		out.op = opUnbox
	case l.types.Required(from) == to:
		out.op = opUnwrap
	}
}

// A part is one instruction of a fused sequence. Feeds names the operand that
// is the result of the part before: 'b', 'c', or 0 for none.
type part struct {
	op    opcode
	feeds byte
}

// fuse gives each instruction the longest sequence that starts there.
func fuse(code []Instr, live *bytecode.Liveness) {
	fused := make([]opcode, len(code))
	for pc := range code {
		fused[pc] = code[pc].op
		for op := firstSequence[code[pc].op]; op < firstSequence[code[pc].op+1]; op++ {
			if matches(code, pc, sequences[op-numPlain][:], live) {
				fused[pc] = op
				break
			}
		}
	}
	for pc, op := range fused {
		code[pc].op = op
	}
}

func matches(code []Instr, pc int, parts []part, live *bytecode.Liveness) bool {
	var last *Instr
	for _, p := range parts {
		if p.op == opOther {
			break
		}
		in := &code[pc] // a sequence goes on only past instructions that do
		if in.op != p.op || p.feeds == 'b' && in.b != last.a || p.feeds == 'c' && in.c != last.a {
			return false
		}
		if p.feeds == 'c' && last.op == opConstInt && last.k < 0 && trustsSignOfConstant(p.op) {
			return false
		}
		target := func() int { return pc + int(in.k/int64(instrSize)) }
		if p.feeds != 0 && (p.op == opJumpIf || p.op == opJumpUnless) {
			// A condition that goes straight to its jump is never written.
			if r := bytecode.Reg(in.b); slices.Contains(live.Before(pc+1), r) || slices.Contains(live.Before(target()), r) {
				return false
			}
		}
		if last = in; p.op == opLoop {
			pc = target()
		} else {
			pc++
		}
	}
	return true
}

// trustsSignOfConstant reports whether op is in byConstant, in gen/ops.go.
func trustsSignOfConstant(op opcode) bool {
	return op == opAddChecked || op == opSubChecked || op == opDivChecked
}
