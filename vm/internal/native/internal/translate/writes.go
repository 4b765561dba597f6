package translate

import (
	"slices"

	"github.com/godwit-vm/godwit/internal/vm/bytecode"
	"github.com/godwit-vm/godwit/vm/internal/heap"
	"github.com/godwit-vm/godwit/vm/internal/native/internal/ssa"
)

// This file finds the memory that a call may change, so that its caller can keep what it has read from the rest.
// A call that returns to native code has run only native code and helpers, so nothing has moved or been collected.

// Beyond these a call is taken to change anything, which bounds the time that this takes.
const (
	maxReached = 32
	maxWritten = 48
)

// writesOf returns what a function, and all that it calls, may change.
func (p *Program) writesOf(id int) []ssa.Alias {
	writes, known := p.writes[id]
	if !known {
		writes = p.findWrites(id)
		p.writes[id] = writes
	}
	return writes
}

func (p *Program) findWrites(id int) (writes []ssa.Alias) {
	reached := []int{id}
	for i := 0; i < len(reached); i++ {
		f := p.Funcs[reached[i]]
		for pc := range f.Code {
			in := &f.Code[pc]
			if in.Op == bytecode.Call && !slices.Contains(reached, int(in.Imm)) {
				reached = append(reached, int(in.Imm))
			}
			for _, alias := range p.writtenBy(f, in) {
				if !slices.Contains(writes, alias) {
					writes = append(writes, alias)
				}
			}
			if len(reached) > maxReached || len(writes) > maxWritten || slices.Contains(writes, anything) {
				return []ssa.Alias{anything}
			}
		}
	}
	return writes
}

// writtenBy returns what an instruction itself may change. It must cover all that the instruction's translation stores to.
func (p *Program) writtenBy(f *bytecode.Func, in *bytecode.Instr) []ssa.Alias {
	var of bytecode.TypeID
	if len(in.Args) > 0 {
		of = f.Regs[in.Args[0]]
	}
	switch in.Op {
	case bytecode.FieldSet:
		return []ssa.Alias{part(of, heap.FieldAt(int(in.Imm)))}
	case bytecode.GlobalSet:
		return []ssa.Alias{static(heap.GlobalAt(int(in.Imm)))}
	case bytecode.RandomNext:
		return []ssa.Alias{static(heap.RandomAt), static(heap.RandomAt + 8), static(heap.RandomAt + 16), static(heap.RandomAt + 24)}
	case bytecode.ListSet:
		return []ssa.Alias{part(of, heap.ListSize)}
	case bytecode.ListPush, bytecode.ListPop, bytecode.ListInsert, bytecode.ListRemove, bytecode.ListExtend, bytecode.ListClear, bytecode.ListReserve:
		return wholeList(of)
	case bytecode.MapSet, bytecode.MapRemove, bytecode.MapClear:
		return []ssa.Alias{part(of, 0), part(of, heap.EntryValue)}
	case bytecode.CursorNext:
		return []ssa.Alias{part(of, heap.CursorPos)}
	case bytecode.Concat:
		return []ssa.Alias{part(bytecode.Str, heap.StrSpare)}
	case bytecode.Call:
		return nil
	case bytecode.CallGo:
		if p.profile.IsPure(int(in.Imm)) {
			return nil
		}
		return []ssa.Alias{anything}
	}
	if in.Op == bytecode.CallClosure || in.Op.Changes() {
		return []ssa.Alias{anything}
	}
	return nil
}

func wholeList(of bytecode.TypeID) []ssa.Alias {
	return []ssa.Alias{part(of, heap.ListLen), part(of, heap.ListData), part(of, heap.ListCap), part(of, heap.ListSize)}
}
