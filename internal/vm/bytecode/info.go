package bytecode

// Info describes an operation.
type Info struct {
	Name   string
	Result Operand   // None if it writes no register
	Args   []Operand // empty when the operation is Variadic
	Imm    ImmKind
	Flags  Flags
}

// An Operand is the type that an argument or result must have.
type Operand uint8

// The operands. Those that stand for a part of a list or map take it from the
// instruction's first argument, or from Dst if that makes a new one.
const (
	None    Operand = iota
	Special         // the verifier has a rule for this operation
	AnInt
	AFloat
	ABool
	AStr
	AnAny
	AnError
	AWord // an int or a bool
	ASeq  // a str, bytes or a list
	AList // a list or bytes
	AnElem
	AMap
	AKey
	AValue
	ACursor
)

// An ImmKind is the meaning of [Instr.Imm].
type ImmKind uint8

// The meanings. All but the first three are indexes.
const (
	ImmNone ImmKind = iota
	ImmInt
	ImmFloat
	ImmStr
	ImmTarget
	ImmFunc
	ImmImport
	ImmGlobal
	ImmType
	ImmField
)

// Flags are an operation's properties.
type Flags uint8

// The properties.
const (
	SafePoint Flags = 1 << iota // spends a step; a task pauses just before it
	Ends                        // never goes on to the next instruction
	Calls                       // Dst is NoReg if, and only if, the result is void
	Variadic                    // the number of arguments varies
)

// Info describes op, which must be below [NumOps].
func (op Op) Info() *Info { return &ops[op] }

func (op Op) String() string { return ops[op].Name }

// OpNamed finds an operation by the name that the disassembler shows.
func OpNamed(name string) (Op, bool) {
	for op := range ops {
		if ops[op].Name == name {
			return Op(op), true
		}
	}
	return 0, false
}
