package ssa

import "slices"

// A Builder adds code to a graph, folding what it can as it goes. Code that
// cannot be reached may be built like any other, and is dropped.
type Builder struct {
	*Graph
	block *Block
}

// NewBuilder returns a builder at the start of an empty graph.
func NewBuilder() *Builder {
	b := &Builder{Graph: &Graph{consts: map[constKey]*Value{}}}
	b.heapBase = b.newValue(Value{Op: HeapBase})
	b.start(&Block{})
	return b
}

func (b *Builder) start(block *Block) {
	if !block.listed {
		block.listed, block.ID = true, len(b.Blocks)
		b.Blocks = append(b.Blocks, block)
	}
	b.block = block
}

// Reachable reports whether what is built next can ever run.
func (b *Builder) Reachable() bool { return b.block != nil }

// Emit adds a value as it is.
func (b *Builder) Emit(template Value) *Value {
	v := b.newValue(template)
	if v.Block = b.block; b.block != nil {
		b.block.Values = append(b.block.Values, v)
	}
	return v
}

// Int returns a constant word.
func (b *Builder) Int(n int64) *Value { return b.constant(n, false) }

// Bits returns a constant word or float.
func (b *Builder) Bits(bits uint64, float bool) *Value { return b.constant(int64(bits), float) }

// HeapBase returns the address of the heap.
func (b *Builder) HeapBase() *Value { return b.heapBase }

// A Test is a condition with its operands.
type Test struct {
	Cond Cond
	X, Y *Value
}

// Not returns the negation.
func (t Test) Not() Test { return Test{t.Cond.Not(), t.X, t.Y} }

// Guard leaves with state unless the test holds, and returns t.X. Use that
// result for whatever the test makes safe.
func (b *Builder) Guard(t Test, state *State, bet Bet) *Value { return b.GuardFor(t.X, t, state, bet) }

// GuardFor is Guard for a test that makes some other value, x, safe to use.
func (b *Builder) GuardFor(x *Value, t Test, state *State, bet Bet) *Value {
	t = t.simplified()
	if holds, known := t.decide(); known && holds {
		return x
	}
	guard := b.Emit(Value{Op: Guard, Cond: t.Cond, Args: []*Value{t.X, t.Y, x}, Float: x.Float, State: state, Bet: bet})
	guard.site = Bet{BetHoisted, int32(state.Func), int32(state.PC)}
	return guard
}

// End ends the block with a Return or a Leave.
func (b *Builder) End(last Value) {
	b.Emit(last)
	b.block = nil
}

// A Join is a place ahead that code can jump to, bringing values.
type Join struct {
	Cold bool
	from []arrival
}

type arrival struct {
	block  *Block // not yet ended
	values []*Value
}

// Jump goes to j.
func (b *Builder) Jump(j *Join, values ...*Value) {
	if b.block != nil {
		j.from = append(j.from, arrival{b.block, values})
	}
	b.block = nil
}

// JumpIf goes to j if the test holds.
func (b *Builder) JumpIf(t Test, j *Join, values ...*Value) {
	t = t.simplified()
	if holds, known := t.decide(); known || b.block == nil {
		if holds {
			b.Jump(j, values...)
		}
		return
	}
	b.Emit(Value{Op: Branch, Cond: t.Cond, Args: []*Value{t.X, t.Y}})
	taken, next := &Block{Cold: b.block.Cold || j.Cold}, &Block{Cold: b.block.Cold}
	link(b.block, taken)
	link(b.block, next)
	j.from = append(j.from, arrival{taken, values})
	b.start(next)
}

func link(from, to *Block) {
	from.Succs, to.Preds = append(from.Succs, to), append(to.Preds, from)
}

func (b *Builder) jumpTo(to *Block) {
	b.Emit(Value{Op: Jump})
	link(b.block, to)
}

// Place goes on at j, which the code before must have jumped away from. It
// returns the n values that the jumps bring.
func (b *Builder) Place(j *Join, n int) []*Value {
	switch len(j.from) {
	case 0:
		return slices.Repeat([]*Value{b.Int(0)}, n)
	case 1:
		b.start(j.from[0].block)
		return j.from[0].values
	}
	merge := &Block{Cold: true}
	for _, a := range j.from {
		b.start(a.block)
		b.jumpTo(merge)
		merge.Cold = merge.Cold && a.block.Cold
	}
	b.start(merge)
	values := slices.Clone(j.from[0].values)
	for i, first := range values {
		if slices.ContainsFunc(j.from, func(a arrival) bool { return a.values[i] != first }) {
			values[i] = b.newPhi(merge, first.Float)
			for _, a := range j.from {
				values[i].Args = append(values[i].Args, a.values[i])
			}
		}
	}
	return values
}

// Merge goes on at j, to which the code before comes with one value too.
func (b *Builder) Merge(j *Join, value *Value) *Value {
	b.Jump(j, value)
	return b.Place(j, 1)[0]
}

func (g *Graph) newPhi(block *Block, float bool, args ...*Value) *Value {
	phi := g.newValue(Value{Op: Phi, Float: float, Args: args, Block: block})
	block.Phis = append(block.Phis, phi)
	return phi
}

// BeginLoop starts a loop whose variables have these first values. It returns
// the header, whose Phis are the variables. Guards can be hoisted out of the
// loop only if it has an entry state.
func (b *Builder) BeginLoop(entry *State, first ...*Value) *Block {
	header := &Block{Entry: entry}
	for _, v := range first {
		b.newPhi(header, v.Float, v)
	}
	if b.block != nil {
		header.Cold = b.block.Cold
		b.jumpTo(header)
		b.start(header)
	}
	return header
}

// Repeat goes back to a loop's header with the variables' next values.
func (b *Builder) Repeat(header *Block, next ...*Value) {
	if b.block == nil {
		return
	}
	for i, v := range next {
		header.Phis[i].Args = append(header.Phis[i].Args, v)
	}
	b.jumpTo(header)
	b.block = nil
}
