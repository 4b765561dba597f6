package regalloc

import (
	"slices"

	"github.com/godwit-vm/godwit/vm/internal/native/internal/mach"
	"github.com/godwit-vm/godwit/vm/internal/native/internal/ssa"
)

// layOut puts the blocks in a row: each loop in one piece, and cold code last.
func (a *allocator) layOut() []mach.Instr {
	var hot, cold []*ssa.Block
	placed := make([]bool, len(a.blocks))
	var place func(blocks []*ssa.Block)
	place = func(blocks []*ssa.Block) {
		for _, b := range blocks {
			if placed[b.ID] {
				continue
			}
			switch placed[b.ID] = true; {
			case a.destination(b) != b:
			case b.ID > 0 && (b.Cold || b.Last().Op == ssa.Leave):
				cold = append(cold, b)
			default:
				hot = append(hot, b)
			}
			if b.IsHeader() {
				place(b.Loop.Blocks)
			}
		}
	}
	place(a.graph.Blocks)

	var code []mach.Instr
	row, labelAt := append(hot, cold...), map[int]int{}
	for i, b := range row {
		var next *ssa.Block
		if i+1 < len(row) {
			next = row[i+1]
		}
		labelAt[b.ID] = len(code)
		code = append(code, mach.Instr{Op: ssa.Label, Target: b.ID})
		from := len(code)
		code = a.appendBlock(code, b, next)
		for _, in := range code[from:] {
			if at, back := labelAt[in.Target]; back && i < len(hot) && (in.Op == ssa.Jump || in.Op == ssa.Branch) {
				code[at].Align = true
			}
		}
	}
	return code
}

// destination skips blocks that only jump ahead.
func (a *allocator) destination(b *ssa.Block) *ssa.Block {
	for b.ID > 0 && len(a.blocks[b.ID].code) == 1 && b.Last().Op == ssa.Jump && b.Succs[0].ID > b.ID {
		b = b.Succs[0]
	}
	return b
}

func (a *allocator) appendBlock(code []mach.Instr, b, next *ssa.Block) []mach.Instr {
	own := a.blocks[b.ID].code
	code = append(code, own[:len(own)-1]...)
	last := own[len(own)-1]
	switch last.Op {
	case ssa.Jump:
		to := a.destination(b.Succs[0])
		// A copy of a short test spares a jump to it, above all at the end of a loop.
		if to != next && to.Last().Op == ssa.Branch && len(a.blocks[to.ID].code) <= 4 &&
			!slices.ContainsFunc(a.blocks[to.ID].code, func(in mach.Instr) bool { return in.Exit != nil }) {
			return a.appendBlock(code, to, next)
		}
		return appendJump(code, to, next)
	case ssa.Branch:
		yes, no := a.destination(b.Succs[0]), a.destination(b.Succs[1])
		staysInLoop := b.Loop != nil && b.Loop.Holds(no) && !b.Loop.Holds(yes)
		if yes == next || no != next && staysInLoop {
			yes, no, last.Cond = no, yes, last.Cond.Not()
		}
		last.Target = yes.ID
		return appendJump(append(code, last), no, next)
	}
	return append(code, last)
}

func appendJump(code []mach.Instr, to, next *ssa.Block) []mach.Instr {
	if to == next {
		return code
	}
	return append(code, mach.Instr{Op: ssa.Jump, Target: to.ID})
}
