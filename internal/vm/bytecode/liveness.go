package bytecode

import (
	"errors"
	"math/bits"
	"slices"
)

// Liveness says which registers of a function may still be read, or are kept. It is the
// map of roots for the collector, and it decides what a snapshot holds, so its
// definition is part of the formats: every instruction that a handler covers
// is taken to be able to throw.
type Liveness struct {
	f       *Func
	blocks  []block
	blockAt []int32 // for each instruction
}

type block struct {
	start, end int
	handler    *Handler
	in         regSet
	kept       regSet
}

const (
	// Blocks are cut short so that a query rescans only a few instructions.
	maxBlockLen = 32
	// These two bound the memory and the time that a stranger's code can cost.
	maxSetWords = 1 << 24
	maxWork     = 1 << 30
)

var errTooTangled = errors.New("it is too large to analyse: split it into smaller functions")

// Needs returns the liveness that a verified function would have if it kept no variable.
func Needs(f *Func) (*Liveness, error) { return analyse(f, nil) }

func keptVars(f *Func) []Var {
	return slices.DeleteFunc(slices.Clone(f.Vars), func(v Var) bool { return !v.Kept })
}

func analyse(f *Func, kept []Var) (*Liveness, error) {
	l := &Liveness{f: f, blockAt: make([]int32, len(f.Code))}
	l.cut(kept)
	words := setWords(f)
	if int64(words)*int64(len(l.blocks)) > maxSetWords {
		return nil, errTooTangled
	}
	sets := make(regSet, words*(len(l.blocks)+1))
	for i := range l.blocks {
		l.blocks[i].in, sets = sets[:words], sets[words:]
	}
	l.keep(kept)
	work := int64(0)
	// The first handler wins, so it is written last.
	for i := len(f.Handlers) - 1; i >= 0; i-- {
		h := &f.Handlers[i]
		for b := int(l.blockAt[h.Start]); b < int(l.blockAt[h.End]); b++ {
			l.blocks[b].handler = h
		}
		work += int64(h.End - h.Start)
		if work > maxWork {
			return nil, errTooTangled
		}
	}
	for changed := true; changed; {
		changed = false
		for i := len(l.blocks) - 1; i >= 0; i-- {
			b := &l.blocks[i]
			l.scan(b, b.start, sets)
			if !slices.Equal(sets, b.in) {
				copy(b.in, sets)
				changed = true
			}
		}
		work += int64(len(f.Code)) * int64(words+4)
		if work > maxWork {
			return nil, errTooTangled
		}
	}
	return l, nil
}

// keep gives each block the registers that are kept in it. Variables may share one, so they are counted.
func (l *Liveness) keep(kept []Var) {
	if len(kept) == 0 {
		return
	}
	type change struct {
		reg Reg
		by  int
	}
	changes := map[int][]change{}
	for _, v := range kept {
		changes[v.Start] = append(changes[v.Start], change{v.Reg, 1})
		changes[v.End] = append(changes[v.End], change{v.Reg, -1})
	}
	counts, set := make([]int, len(l.f.Regs)), make(regSet, setWords(l.f))
	for i := range l.blocks {
		b := &l.blocks[i]
		if len(changes[b.start]) > 0 {
			set = slices.Clone(set)
		}
		for _, c := range changes[b.start] {
			counts[c.reg] += c.by
			set.remove(c.reg)
			if counts[c.reg] > 0 {
				set.add(c.reg)
			}
		}
		b.kept = set
	}
}

// cut divides the code into blocks, each under at most one handler, and with the same variables kept throughout.
func (l *Liveness) cut(kept []Var) {
	code := l.f.Code
	starts := make([]bool, len(code)+1)
	for pc := range code {
		info := code[pc].Op.Info()
		if info.Imm == ImmTarget {
			starts[code[pc].Imm] = true
		}
		if info.Imm == ImmTarget || info.Flags&Ends != 0 {
			starts[pc+1] = true
		}
	}
	for _, h := range l.f.Handlers {
		starts[h.Start], starts[h.End], starts[h.Target] = true, true, true
	}
	for _, v := range kept {
		starts[v.Start], starts[v.End] = true, true
	}
	start := 0
	for pc := range code {
		l.blockAt[pc] = int32(len(l.blocks))
		if starts[pc+1] || pc+1-start == maxBlockLen {
			l.blocks = append(l.blocks, block{start: start, end: pc + 1})
			start = pc + 1
		}
	}
}

// scan sets live to what is live before pc, which is in b or at its end.
func (l *Liveness) scan(b *block, pc int, live regSet) {
	clear(live)
	last := &l.f.Code[b.end-1]
	if last.Op.Info().Flags&Ends == 0 {
		live.addAll(l.blocks[l.blockAt[b.end]].in)
	}
	if last.Op.Info().Imm == ImmTarget {
		live.addAll(l.blocks[l.blockAt[last.Imm]].in)
	}
	for at := b.end - 1; at >= pc; at-- {
		in := &l.f.Code[at]
		l.across(b, in, live)
		for _, r := range in.Args {
			live.add(r)
		}
	}
}

// across turns what is live after an instruction into what is live while it runs.
func (l *Liveness) across(b *block, in *Instr, live regSet) {
	if in.Writes() {
		live.remove(in.Dst)
	}
	if h := b.handler; h != nil {
		had := live.has(h.Reg)
		live.addAll(l.blocks[l.blockAt[h.Target]].in)
		if !had {
			live.remove(h.Reg)
		}
	}
	live.addAll(b.kept)
}

// Before returns, in order, the registers that are live before pc runs.
func (l *Liveness) Before(pc int) []Reg {
	live := make(regSet, setWords(l.f))
	l.scan(&l.blocks[l.blockAt[pc]], pc, live)
	return live.list()
}

// During returns, in order, the registers that are live while the function
// that pc has called is running.
func (l *Liveness) During(pc int) []Reg {
	live := make(regSet, setWords(l.f))
	b := &l.blocks[l.blockAt[pc]]
	l.scan(b, pc+1, live)
	l.across(b, &l.f.Code[pc], live)
	return live.list()
}

type regSet []uint64

func setWords(f *Func) int { return (len(f.Regs) + 63) / 64 }

func (s regSet) has(r Reg) bool { return s[r/64]>>(r%64)&1 != 0 }
func (s regSet) add(r Reg)      { s[r/64] |= 1 << (r % 64) }
func (s regSet) remove(r Reg)   { s[r/64] &^= 1 << (r % 64) }

func (s regSet) addAll(other regSet) {
	for i, w := range other {
		s[i] |= w
	}
}

func (s regSet) list() []Reg {
	n := 0
	for _, w := range s {
		n += bits.OnesCount64(w)
	}
	regs := make([]Reg, 0, n)
	for i, w := range s {
		for ; w != 0; w &= w - 1 {
			regs = append(regs, Reg(i*64+bits.TrailingZeros64(w)))
		}
	}
	return regs
}
