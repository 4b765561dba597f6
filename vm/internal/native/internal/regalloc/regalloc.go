// Package regalloc gives each value of a graph a register or a stack slot, and
// lays the blocks out in a row.
//
// It goes through the blocks once, in order. When it runs out of registers, it
// takes the one whose value is needed last. A loop's header starts with what
// the loop uses in registers, and moves on the edges make the blocks agree.
package regalloc

import (
	"slices"

	"github.com/godwit-vm/godwit/vm/internal/native/internal/mach"
	"github.com/godwit-vm/godwit/vm/internal/native/internal/ssa"
)

const noReg mach.Reg = 0xff

// A place says where a value is: in a register, in its slot, or in both.
type place struct {
	reg   mach.Reg
	saved bool
}

type valueInfo struct {
	place
	next  int32      // its next use
	slot  int64      // plus one
	wish  mach.Reg   // the register that would spare a move
	feeds *ssa.Value // a phi that it is an argument of
}

type blockInfo struct {
	liveIn   []use
	pressure [2]int
	start    []place // for each of liveIn
	end      map[*ssa.Value]place
	homes    uint64 // of a header: the registers that it has filled
	code     []mach.Instr
}

type allocator struct {
	graph   *ssa.Graph
	regs    *mach.Registers
	classes [2][]mach.Reg
	values  []valueInfo
	blocks  []blockInfo
	set     useSet
	slots   int64
	exits   []*mach.Exit
	calls   bool

	block  *ssa.Block
	holder [64]*ssa.Value
	code   []mach.Instr
}

// Allocate returns the code of a graph whose parameters are at params, or nil
// if its frame would be too large.
func Allocate(g *ssa.Graph, regs *mach.Registers, params []mach.Loc) *mach.Func {
	a := &allocator{
		graph: g, regs: regs, classes: [2][]mach.Reg{regs.Ints, regs.Floats},
		values: make([]valueInfo, g.Values), blocks: make([]blockInfo, len(g.Blocks)),
		set: useSet{index: make([]int32, g.Values)},
	}
	a.findUses()
	a.findWishes()
	for _, b := range g.Blocks {
		a.allocateBlock(b, params)
	}
	for _, b := range g.Blocks {
		if len(b.Succs) == 1 {
			a.connect(b, b.Succs[0])
		}
	}
	f := &mach.Func{Labels: len(g.Blocks), Exits: a.exits, FrameSize: int(a.slots*8+8+15) &^ 15}
	for _, e := range a.exits {
		if e.Op == ssa.Call {
			f.FrameSize = max(f.FrameSize, len(e.Frames)*mach.BytesPerCall)
		}
	}
	if f.FrameSize > mach.MaxFrameSize {
		return nil
	}
	for _, e := range a.exits {
		e.FrameSize = f.FrameSize
	}
	f.Code = a.layOut()
	return f
}

func (a *allocator) findWishes() {
	for i := range a.values {
		a.values[i].reg, a.values[i].wish = noReg, noReg
	}
	for _, b := range a.graph.Blocks {
		for _, phi := range b.Phis {
			for _, arg := range phi.Args {
				a.values[arg.ID].feeds = phi
			}
		}
		for _, v := range b.Values {
			a.calls = a.calls || v.Op == ssa.Call
			for i, loc := range a.fixedArgs(v) {
				if arg := &a.values[v.Args[i].ID]; loc.Kind == mach.InRegister && arg.wish == noReg {
					arg.wish = loc.Reg()
				}
			}
		}
	}
}

// fixedArgs returns where the arguments of a Call or Return must be.
func (a *allocator) fixedArgs(v *ssa.Value) []mach.Loc {
	switch {
	case v.Op == ssa.Call:
		var floats []bool
		for _, arg := range v.Args[1:] {
			floats = append(floats, arg.Float)
		}
		return append([]mach.Loc{a.regs.Callee()}, a.regs.Params(floats)...)
	case v.Op == ssa.Return && len(v.Args) > 0:
		return []mach.Loc{a.regs.Result(v.Args[0].Float)}
	}
	return nil
}

func (a *allocator) allocateBlock(b *ssa.Block, params []mach.Loc) {
	info := &a.blocks[b.ID]
	a.block, a.code, a.holder = b, nil, [64]*ssa.Value{}
	info.start = a.chooseStart(b)
	for i, u := range info.liveIn {
		a.values[u.value.ID].place, a.values[u.value.ID].next = info.start[i], u.distance
		if r := info.start[i].reg; r != noReg {
			a.hold(u.value, r)
		}
	}
	after := make([][]use, len(b.Values))
	a.scan(b, after)
	for _, v := range b.Values { // those in registers first, or the others might be put there
		if v.Op == ssa.Param && params[v.Imm].Kind == mach.InRegister {
			a.hold(v, params[v.Imm].Reg())
		}
	}
	for i, v := range b.Values {
		switch v.Op {
		case ssa.Param:
			if a.advance(after[i]); params[v.Imm].Kind == mach.InArgs {
				a.emitMove(a.slotOf(v), params[v.Imm])
				a.values[v.ID].saved = true
			}
		case ssa.Call, ssa.Return:
			a.call(v, after[i])
		default:
			a.instruction(v, after[i])
		}
	}
	info.code, info.end = a.code, map[*ssa.Value]place{}
	for _, next := range b.Succs {
		for _, u := range a.blocks[next.ID].liveIn {
			v := flowing(u.value, b, next)
			info.end[v] = a.values[v.ID].place
		}
	}
}

func (a *allocator) instruction(v *ssa.Value, after []use) {
	if v.Op == ssa.Enter && !a.calls { // the stack has room for one more frame
		a.advance(after)
		return
	}
	in := mach.Instr{Op: v.Op, Cond: v.Cond, Width: v.Width, Scale: v.Scale, Imm: v.Imm}
	if v.Op != ssa.Helper {
		a.loadAll(v.Args)
	}
	for _, arg := range v.Args {
		in.Args = append(in.Args, a.locate(arg))
	}
	if v.State != nil {
		in.Exit = a.exit(v)
	}
	if v.Op == ssa.Helper {
		in.Save = a.held()
	}
	a.advance(after)
	if after[0].distance != dead {
		r := a.take(v, 0, in.Args)
		in.Dst = mach.InReg(r)
	}
	if v.Op == ssa.Helper {
		in.Restore = slices.DeleteFunc(a.held(), func(r mach.Reg) bool { return mach.InReg(r) == in.Dst })
	}
	a.code = append(a.code, in)
}

func (a *allocator) call(v *ssa.Value, after []use) {
	in := mach.Instr{Op: v.Op}
	var moves []move
	for i, loc := range a.fixedArgs(v) {
		// The constants 0 in a call's first two places stand for no value.
		if v.Op == ssa.Return || i >= 2 || !v.Args[i].IsConst(0) {
			moves = append(moves, move{loc, a.locate(v.Args[i])})
		}
	}
	if v.Op == ssa.Call {
		for s := v.State; s != nil; s = s.Caller {
			for _, kept := range s.Values {
				a.save(kept)
			}
		}
		a.advance(after)
		for _, r := range a.held() {
			a.evict(r)
		}
		in.Exit, in.Args = a.exit(v), []mach.Loc{a.regs.Callee()}
		if v.Args[0].IsConst(0) {
			in.Args[0] = a.locate(v.Args[0])
		}
		if after[0].distance != dead {
			a.hold(v, a.regs.Result(v.Float).Reg())
		}
	}
	a.code = append(append(a.code, a.sequence(moves)...), in)
}

func (a *allocator) exit(v *ssa.Value) *mach.Exit {
	e := &mach.Exit{Op: v.Op, Refund: v.Refund, Bet: v.Bet, Args: len(v.Args)}
	for s := v.State; s != nil; s = s.Caller {
		locs := make([]mach.Loc, len(s.Values))
		for i, kept := range s.Values {
			locs[i] = a.locate(kept)
		}
		e.Frames = append(e.Frames, mach.Frame{Func: s.Func, PC: s.PC, Regs: s.Regs, Locs: locs, Virtuals: s.Virtuals})
	}
	slices.Reverse(e.Frames)
	a.exits = append(a.exits, e)
	return e
}

// advance moves past an instruction, and frees the registers of what has died.
func (a *allocator) advance(after []use) {
	for _, u := range after {
		info := &a.values[u.value.ID]
		if info.next = u.distance; u.distance == dead && info.reg != noReg {
			a.holder[info.reg], info.reg = nil, noReg
		}
	}
}

func (a *allocator) held() []mach.Reg {
	var regs []mach.Reg
	for r, v := range a.holder {
		if v != nil {
			regs = append(regs, mach.Reg(r))
		}
	}
	return regs
}

func (a *allocator) hold(v *ssa.Value, r mach.Reg) {
	info := &a.values[v.ID]
	a.holder[r], info.reg, info.wish = v, r, r
	if phi := info.feeds; phi != nil && a.values[phi.ID].wish == noReg {
		a.values[phi.ID].wish = r
	}
}

func (a *allocator) locate(v *ssa.Value) mach.Loc { return a.locateAt(v, a.values[v.ID].place) }

func (a *allocator) locateAt(v *ssa.Value, p place) mach.Loc {
	switch {
	case v.Op == ssa.Const:
		return mach.Const(v.Imm)
	case v.Op == ssa.HeapBase:
		return mach.InReg(a.regs.HeapBase)
	case p.reg != noReg:
		return mach.InReg(p.reg)
	}
	return a.slotOf(v)
}

func (a *allocator) slotOf(v *ssa.Value) mach.Loc {
	info := &a.values[v.ID]
	if info.slot == 0 {
		a.slots++
		info.slot = a.slots
	}
	return mach.Loc{Kind: mach.InSlot, N: info.slot - 1}
}

func (a *allocator) emitMove(to, from mach.Loc) { a.code = append(a.code, move{to, from}.instr()) }

func (a *allocator) save(v *ssa.Value) {
	if info := &a.values[v.ID]; v.Block != nil && !info.saved {
		a.emitMove(a.slotOf(v), mach.InReg(info.reg))
		info.saved = true
	}
}

func (a *allocator) evict(r mach.Reg) {
	v := a.holder[r]
	a.save(v)
	a.holder[r], a.values[v.ID].reg = nil, noReg
}

// loadAll puts an instruction's arguments in registers.
func (a *allocator) loadAll(args []*ssa.Value) {
	var keep uint64
	for _, v := range args {
		if r := a.values[v.ID].reg; r != noReg {
			keep |= 1 << r
		}
	}
	for _, v := range args {
		if v.Block != nil && a.values[v.ID].reg == noReg {
			r := a.take(v, keep, nil)
			a.emitMove(mach.InReg(r), a.slotOf(v))
			keep |= 1 << r
		}
	}
}

// take finds a register for v, but none of keep. That of an argument which has
// just died is a good one, on a CPU whose instructions overwrite an operand.
func (a *allocator) take(v *ssa.Value, keep uint64, args []mach.Loc) mach.Reg {
	regs := a.classes[class(v)]
	free := func(r mach.Reg) bool { return r != noReg && a.holder[r] == nil && slices.Contains(regs, r) }
	r := a.wishOf(v)
	for _, arg := range args {
		if !free(r) && arg.Kind == mach.InRegister {
			r = arg.Reg()
		}
	}
	if !free(r) {
		r = a.leastNeeded(regs, keep)
	}
	if a.holder[r] != nil {
		a.evict(r)
	}
	a.hold(v, r)
	return r
}

// wishOf prefers the register of the loop variable, or other phi, that v ends up in.
func (a *allocator) wishOf(v *ssa.Value) mach.Reg {
	wish := a.values[v.ID].wish
	for range 4 {
		if v = a.values[v.ID].feeds; v == nil || wish != noReg {
			break
		}
		wish = a.values[v.ID].wish
	}
	return wish
}

func (a *allocator) leastNeeded(regs []mach.Reg, keep uint64) mach.Reg {
	var homes uint64
	if l := a.block.Loop; l != nil {
		homes = a.blocks[l.Blocks[0].ID].homes
	}
	best, bestScore := noReg, int32(-1)
	for _, r := range regs {
		score := int32(2*onlyExit) - int32(homes>>r&1)
		if v := a.holder[r]; v != nil {
			score = a.values[v.ID].next
		}
		if keep>>r&1 == 0 && score > bestScore {
			best, bestScore = r, score
		}
	}
	return best
}
