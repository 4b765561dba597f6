package translate

import (
	"maps"
	"slices"

	"github.com/godwit-vm/godwit/internal/vm/bytecode"
	"github.com/godwit-vm/godwit/vm/internal/heap"
	"github.com/godwit-vm/godwit/vm/internal/native/internal/mach"
	"github.com/godwit-vm/godwit/vm/internal/native/internal/ssa"
)

// These bound the time that one compilation can take.
const (
	maxInstrs  = 8000
	maxNesting = 16      // of loops
	maxKept    = 200_000 // values in all states together
)

// An Entry is a way into a function.
type Entry struct {
	Func, PC int
	// Called is set for the entry that calls use, at PC 0. Any other is at a
	// loop's header, takes the registers that are live there, and covers only
	// that loop.
	Called bool
}

// A Result is the code for an entry.
type Result struct {
	Graph *ssa.Graph
	// Regs are the registers that the code takes. It is passed a closure (or
	// nothing), and then these.
	Regs   []bytecode.Reg
	Floats []bool // for each of the code's parameters
}

type translator struct {
	*ssa.Builder
	*Program
	root    Entry
	sample  *heap.Heap
	trusted func(ssa.Bet) bool
	kept    int
	budget  int // instructions that may yet be inlined

	// What is known of the closures and strs that the code makes.
	closures map[*ssa.Value]closure
	strs     map[*ssa.Value]string
	ascii    map[*ssa.Value]*ssa.Value // the byte of a str that is one ASCII character

	guarding *guarding // nil but in the guard of a trap

	*frame
	in    *bytecode.Instr
	args  []*ssa.Value
	state *ssa.State // before in, once asked for
}

// A frame is a function that is being translated: the root, or an inlined one.
type frame struct {
	id, pc     int
	fn         *bytecode.Func
	live       *bytecode.Liveness
	regs       []*ssa.Value
	joins      map[int]*ssa.Join
	headers    map[int]header
	loopEnds   []int // of the loops that pc is in
	caller     *frame
	callState  *ssa.State
	resumption *resumption // nil but in a generator
}

type header struct {
	block   *ssa.Block
	regs    []bytecode.Reg // those that the loop changes
	running bool           // the loop takes its generator to have found its place
	again   *ssa.Join      // set in place of the rest, in the pass in which a generator goes on
}

// Translate builds the graph for an entry, or returns nil if it is better
// interpreted. It may bet that the top-level variables stay as in sample.
func (p *Program) Translate(entry Entry, sample *heap.Heap, trusted func(ssa.Bet) bool) *Result {
	f, loops := p.Funcs[entry.Func], p.loopsOf(entry.Func)
	last := loops.ends[entry.PC]
	res := &Result{Regs: p.Live[entry.Func].Before(entry.PC), Floats: []bool{false}}
	if entry.Called {
		last, res.Regs = len(f.Code)-1, nil
		for r := range p.Signature(f).Params() {
			res.Regs = append(res.Regs, bytecode.Reg(r))
		}
	}
	if loops.tangled || last-entry.PC > maxInstrs || loops.nesting(entry.PC, last) > maxNesting || len(res.Regs) >= mach.MaxArgs {
		return nil
	}
	t := &translator{
		Builder: ssa.NewBuilder(), Program: p, root: entry, sample: sample, trusted: trusted, budget: inlineBudget,
		closures: map[*ssa.Value]closure{}, strs: map[*ssa.Value]string{}, ascii: map[*ssa.Value]*ssa.Value{},
	}
	t.frame = t.newFrame(entry.Func)
	self := t.Emit(ssa.Value{Op: ssa.Param})
	for i, r := range res.Regs {
		res.Floats = append(res.Floats, f.Regs[r] == bytecode.Float)
		t.regs[r] = t.Emit(ssa.Value{Op: ssa.Param, Imm: int64(i + 1), Float: f.Regs[r] == bytecode.Float})
	}
	if entry.Called {
		for i, of := range p.Captures(f) {
			t.regs[len(res.Regs)+i] = t.load(self, heap.FieldAt(i), of, ssa.Alias{})
		}
	}
	t.moveTo(entry.PC)
	t.Emit(ssa.Value{Op: ssa.Enter, State: t.before()})
	if entry.Called {
		t.body()
	} else {
		t.run(entry.PC, last)
	}
	for _, pc := range slices.Sorted(maps.Keys(t.joins)) { // beyond the loop
		t.arrive(pc)
		t.leave()
	}
	if t.kept > maxKept {
		return nil
	}
	res.Graph = t.Graph
	return res
}

func (t *translator) newFrame(id int) *frame {
	f := t.Funcs[id]
	return &frame{
		id: id, fn: f, live: t.Live[id], regs: make([]*ssa.Value, len(f.Regs)),
		joins: map[int]*ssa.Join{}, headers: map[int]header{},
	}
}

func (t *translator) moveTo(pc int) { t.pc, t.in, t.state = pc, &t.fn.Code[pc], nil }

// run translates the instructions first..=last of the current frame. Handlers
// are reached only through the interpreter, so they come out as dead code.
func (t *translator) run(first, last int) {
	ends := t.loopsOf(t.id).ends
	for pc := first; pc <= last; pc++ {
		if t.arrive(pc); !t.Reachable() {
			continue
		}
		if t.kept > maxKept || t.endsGuard() {
			t.leave()
			continue
		}
		t.loopEnds = slices.DeleteFunc(t.loopEnds, func(end int) bool { return end < pc })
		if end, ok := ends[pc]; ok {
			if number, known := t.sought(); known && number != 0 {
				t.finishPass(end)
			}
			t.beginLoop(end)
		}
		t.translateOne()
	}
}

func (t *translator) translateOne() {
	if t.Reachable() && t.isTrap(t.pc) {
		t.trap()
	}
	if !t.Reachable() {
		return
	}
	if t.caller != nil {
		t.budget--
	}
	in := t.in
	t.args = t.values(in.Args)
	result := t.instruction()
	if in.Writes() {
		t.regs[in.Dst] = result
	}
}

// arrive merges the jumps to pc with the code that runs into it.
func (t *translator) arrive(pc int) {
	t.moveTo(pc)
	if t.joins[pc] == nil {
		return
	}
	t.goTo(pc)
	live := t.live.Before(pc)
	for i, v := range t.Place(t.joins[pc], len(live)) {
		t.regs[live[i]] = v
	}
	delete(t.joins, pc)
}

func (t *translator) values(regs []bytecode.Reg) []*ssa.Value {
	values := make([]*ssa.Value, len(regs))
	for i, r := range regs {
		values[i] = t.regs[r]
	}
	return values
}

func (t *translator) beginLoop(end int) {
	if !t.Reachable() {
		return
	}
	changed := map[bytecode.Reg]bool{}
	for pc := t.pc; pc <= end; pc++ {
		if in := &t.fn.Code[pc]; in.Writes() {
			changed[in.Dst] = true
		}
	}
	number, known := t.sought()
	running := known && number == 0
	if running {
		delete(changed, t.resumption.sought)
	}
	regs := slices.DeleteFunc(t.live.Before(t.pc), func(r bytecode.Reg) bool { return !changed[r] })
	block := t.BeginLoop(t.before(), t.values(regs)...)
	for i, r := range regs {
		t.regs[r] = block.Phis[i]
	}
	t.headers[t.pc], t.loopEnds, t.state = header{block: block, regs: regs, running: running}, append(t.loopEnds, end), nil
}

func (t *translator) jumpIf(test ssa.Test, target int) {
	if !t.Reachable() {
		return
	}
	if t.joins[target] == nil {
		t.joins[target] = &ssa.Join{}
	}
	t.JumpIf(test, t.joins[target], t.values(t.live.Before(target))...)
}

// branch translates a conditional jump.
func (t *translator) branch(in *bytecode.Instr) {
	test := t.isZero(t.regs[in.Args[0]])
	if in.Op == bytecode.JumpIf {
		test = test.Not()
	}
	t.jumpIf(test, int(in.Imm))
}

// goTo jumps ahead. If a test stands there whose answer this path knows, or has
// just computed, it takes that branch here, before the paths meet and forget.
func (t *translator) goTo(pc int) {
	if !t.Reachable() {
		return
	}
	in, next := &t.fn.Code[pc], pc+1
	switch {
	case t.isHeader(pc) || t.isTrap(pc) || t.isTrap(next):
	case isBranch(in) && (t.regs[in.Args[0]].Op == ssa.Const || t.regs[in.Args[0]].Op == ssa.Compare):
		t.branch(in)
		pc = next
	case in.Op == bytecode.IsNil && isBranch(&t.fn.Code[next]) && !t.isHeader(next):
		if v := t.regs[in.Args[0]]; v.Op == ssa.Const || v.Op == ssa.Alloc {
			t.regs[in.Dst] = t.Compare(t.isZero(v))
			t.branch(&t.fn.Code[next])
			pc = next + 1
		}
	}
	t.jumpIf(t.isZero(t.Int(0)), pc)
}

func (t *translator) isHeader(pc int) bool {
	_, ok := t.loopsOf(t.id).ends[pc]
	return ok
}

func isBranch(in *bytecode.Instr) bool {
	return in.Op == bytecode.JumpIf || in.Op == bytecode.JumpUnless
}

func (t *translator) repeat() {
	h, ok := t.headers[int(t.in.Imm)]
	if !ok { // it encloses the loop that this entry covers
		t.leave()
		return
	}
	if h.running {
		t.check(ssa.Eq, t.regs[t.resumption.sought], t.Int(0))
	}
	t.step()
	if h.again != nil {
		t.Jump(h.again, t.values(t.live.Before(int(t.in.Imm)))...)
		return
	}
	t.Repeat(h.block, t.values(h.regs)...)
}

func (t *translator) stateOf(regs []bytecode.Reg) *ssa.State {
	t.kept += len(regs)
	for s := t.callState; s != nil; s = s.Caller {
		t.kept += len(s.Regs)
	}
	return &ssa.State{Caller: t.callState, Func: t.id, PC: t.pc, Regs: regs, Values: t.values(regs)}
}

// before returns the state from which the interpreter can do this instruction.
func (t *translator) before() *ssa.State {
	if t.guarding != nil {
		return t.guarding.state
	}
	if t.state == nil {
		t.state = t.stateOf(t.live.Before(t.pc))
	}
	return t.state
}

func (t *translator) step() {
	if t.guarding == nil {
		t.Emit(ssa.Value{Op: ssa.Step, State: t.before()})
	}
}

// leave hands this instruction, and all that follows it, to the interpreter.
func (t *translator) leave() *ssa.Value {
	t.End(ssa.Value{Op: ssa.Leave, State: t.before()})
	return t.Int(0)
}

// check leaves unless a test holds. It must come before the instruction has any effect.
func (t *translator) check(cond ssa.Cond, x, y *ssa.Value) *ssa.Value {
	return t.Guard(is(cond, x, y), t.before(), ssa.Bet{})
}

// usual returns the bet that this instruction meets only its usual case, and
// whether that may be made.
func (t *translator) usual() (ssa.Bet, bool) {
	bet := ssa.Bet{Kind: ssa.BetUsual, Func: int32(t.id), N: int32(t.pc)}
	return bet, t.trusted(bet)
}

// plain is usual for a bet that is made at many places, and so only while few have been lost.
func (t *translator) plain() (ssa.Bet, bool) {
	bet := ssa.Bet{Kind: ssa.BetPlain, Func: int32(t.id), N: int32(t.pc)}
	return bet, t.trusted(bet)
}

// helper has Go carry out this instruction, which changes only writes.
func (t *translator) helper(writes ...ssa.Alias) *ssa.Value {
	if len(t.args) > mach.MaxArgs || t.guarding != nil {
		return t.leave()
	}
	return t.Emit(ssa.Value{
		Op: ssa.Helper, Args: slices.Clone(t.args), State: t.before(), Writes: writes,
		Float: t.in.Writes() && t.dstType() == bytecode.Float,
	})
}

// orHelper ends an instruction whose usual case has given result, and whose
// other cases have jumped to rare.
func (t *translator) orHelper(result *ssa.Value, rare *ssa.Join, writes ...ssa.Alias) *ssa.Value {
	done := &ssa.Join{}
	t.Jump(done, result)
	t.Place(rare, 0)
	return t.Merge(done, t.helper(writes...))
}

func (t *translator) dstType() bytecode.TypeID { return t.fn.Regs[t.in.Dst] }

func (t *translator) argType(i int) bytecode.TypeID { return t.fn.Regs[t.in.Args[i]] }

func is(cond ssa.Cond, x, y *ssa.Value) ssa.Test { return ssa.Test{Cond: cond, X: x, Y: y} }

func (t *translator) isZero(x *ssa.Value) ssa.Test { return is(ssa.Eq, x, t.Int(0)) }
