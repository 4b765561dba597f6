// Package ssa is the native tier's intermediate form, and its optimiser. It
// knows machine words and memory, and nothing of Godwit's types or of any CPU.
//
// Native code never throws and never collects. Where something unusual would
// happen, a guard leaves for the interpreter, with a [State] from which the
// bytecode's frames are rebuilt.
package ssa

import "github.com/godwit-vm/godwit/internal/vm/bytecode"

// An Op is what a Value does.
type Op uint8

// The operations.
const (
	Const    Op = iota // Imm; it is in no block
	HeapBase           // the address of offset 0; it is in no block
	Param              // number Imm of the code's parameters
	Phi

	Add
	Sub
	Mul
	MulHigh // unsigned, as are the next two, whose divisor is not 0
	UDiv
	URem
	And
	Or
	Xor
	Shl // the shifts take their count modulo 64
	Shr
	Ushr
	Rotl // by a constant
	ByteSwap
	FAdd
	FSub
	FMul
	FDiv
	FMin // b if b < a, else a
	FMax // b if b > a, else a
	FNeg
	FAbs
	FSqrt
	FFloor
	FCeil
	FRound
	ToFloat
	ToInt   // of a float that fits
	Compare // 1 if Cond holds of the arguments, else 0
	Select  // of ints: the third argument if Cond holds of the first two, else the fourth

	// These reach Width bytes at pointer + index<<Scale + Imm.
	Load  // pointer, index
	Store // pointer, index, value

	// A Guard against overflow gives, once optimising is over, the result that it checks.
	Guard  // leaves unless Cond holds; while optimising, gives a third argument that this makes safe
	Enter  // leaves if the machine stack is full
	Alloc  // gives that many bytes of the heap, or leaves
	Step   // spends Imm steps, or leaves
	Helper // has Go carry out the instruction at State; Go may choose to leave
	Call   // code address (0: this code itself), closure, arguments

	// Each block ends with one of these.
	Jump
	Branch // to the first successor if Cond holds
	Return
	Leave

	// Only the register allocator makes these.
	Move
	Label
)

func (op Op) isPure() bool { return Add <= op && op <= Select }

// Commutes reports whether the two arguments may be swapped.
func (op Op) Commutes() bool {
	switch op {
	case Add, Mul, MulHigh, And, Or, Xor, FAdd, FMul:
		return true
	}
	return false
}

// A Cond compares two values. Each stands next to its negation.
type Cond uint8

// The conditions. Those with a U are unsigned, and those with an F take floats.
const (
	Eq Cond = iota
	Ne
	Lt
	Ge
	Le
	Gt
	ULt
	UGe
	ULe
	UGt
	AddFits // only a Guard tests for overflow
	AddOverflows
	SubFits
	SubOverflows
	MulFits
	MulOverflows
	FEq
	FNe
	FLt
	FNotLt
	FLe
	FNotLe
)

// Not returns the negation.
func (c Cond) Not() Cond { return c ^ 1 }

// IsFloat reports whether the condition compares floats.
func (c Cond) IsFloat() bool { return c >= FEq }

func (c Cond) swapped() Cond { return [...]Cond{Eq, Ne, Gt, Le, Ge, Lt, UGt, ULe, UGe, ULt}[c] }

// An Alias names a class of memory. A store changes only what loads of the
// same class see. The zero Alias is memory that never changes.
type Alias struct {
	Space Space
	Type  bytecode.TypeID
	Part  uint32
}

// A Space is the sort of memory that an Alias names.
type Space uint8

// The spaces.
const (
	Immutable Space = iota
	Object          // a Part of all objects of a Type
	Static          // the one word at offset Part
	Anything        // for what a call may change
)

// A Bet is a guess that makes code faster, made at an instruction or about a
// global. A guard that loses one has the code compiled again without it.
type Bet struct {
	Kind    BetKind
	Func, N int32
}

// A BetKind is what a Bet is about.
type BetKind uint8

// The kinds.
const (
	NoBet       BetKind = iota
	BetUsual            // instruction N meets only its usual case
	BetPlain            // instruction N meets only ASCII, only one function, or no negative dividend
	BetHoisted          // instruction N's checks can be made ahead of its loop
	BetConstant         // global N has the value that it had at compile time
)

// A State is a bytecode frame, about to run the instruction at PC or, if it is
// another's Caller, waiting there for a call to return.
type State struct {
	Caller   *State // what this frame is inlined into
	Func, PC int
	Regs     []bytecode.Reg
	Values   []*Value // one for each of Regs, and then the words of the Virtuals
	Virtuals []Virtual
}

// A Value is an operation, and its result.
type Value struct {
	ID    int
	Op    Op
	Float bool // the result is a float
	Cond  Cond
	Args  []*Value
	Imm   int64
	Block *Block
	Below int64 // if it is positive, the result is known to be from 0 up to this, which is left out

	Width, Scale uint8
	Alias        Alias
	Pinned       bool    // a load that is safe only where it stands
	Fresh        bool    // a store that fills in a new object
	Writes       []Alias // of a Helper or Call

	State  *State
	Refund int64 // steps that were spent in advance, and are not passed if it leaves
	Bet    Bet   // that is lost if it leaves
	site   Bet   // under which a guard may be hoisted

	replacement *Value
}

// IsConst reports whether v is the constant n.
func (v *Value) IsConst(n int64) bool { return v.Op == Const && v.Imm == n }

// A Block is a straight run of values.
type Block struct {
	ID           int
	Phis         []*Value
	Values       []*Value
	Preds, Succs []*Block
	Cold         bool
	Loop         *Loop  // the innermost that holds it
	Entry        *State // of a loop's header: the state before the first pass

	listed      bool
	idom        *Block
	enter, exit int // of a walk over the dominator tree
}

// Last returns the value that ends the block.
func (b *Block) Last() *Value { return b.Values[len(b.Values)-1] }

// IsHeader reports whether a loop starts at b.
func (b *Block) IsHeader() bool { return b.Loop != nil && b.Loop.Blocks[0] == b }

// A Graph is the code for one entry point. Its blocks are in an order in which
// only loops go back. A header's first predecessor is the only one outside its
// loop, and the successors of a Branch have no other predecessor.
type Graph struct {
	Blocks []*Block
	Loops  []*Loop // inner ones first
	Values int     // every ID is below this

	heapBase *Value
	consts   map[constKey]*Value
}

type constKey struct {
	bits  int64
	float bool
}

func (g *Graph) newValue(v Value) *Value {
	v.ID = g.Values
	g.Values++
	return &v
}

func (g *Graph) constant(bits int64, float bool) *Value {
	v := g.consts[constKey{bits, float}]
	if v == nil {
		v = g.newValue(Value{Op: Const, Imm: bits, Float: float})
		g.consts[constKey{bits, float}] = v
	}
	return v
}

func resolve(v *Value) *Value {
	for v.replacement != nil {
		v = v.replacement
	}
	return v
}

func resolveAll(values []*Value) {
	for i, v := range values {
		values[i] = resolve(v)
	}
}

func (s *State) resolve() {
	for ; s != nil; s = s.Caller {
		resolveAll(s.Values)
	}
}

// sweep drops the values that have been replaced, or that keep rejects, and
// points all uses at the replacements.
func (g *Graph) sweep(keep func(*Value) bool) {
	filter := func(values []*Value) []*Value {
		kept := values[:0]
		for _, v := range values {
			if v.replacement == nil && (keep == nil || keep(v)) {
				resolveAll(v.Args)
				v.State.resolve()
				kept = append(kept, v)
			}
		}
		return kept
	}
	for _, b := range g.Blocks {
		b.Phis, b.Values = filter(b.Phis), filter(b.Values)
		b.Entry.resolve()
	}
}
