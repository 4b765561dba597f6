// Package bytecode is the portable form of a Godwit program: its types, its
// typed register instructions, and the verifier that both engines trust.
//
// The compiler makes a [Unit]. [Link] checks a list of units and joins them
// into a [Program], which is all that the rest of the VM ever sees.
package bytecode

// A Unit is the output of one compilation. Its tables extend those of the
// units before it, so an id means the same for as long as the program grows.
// The first unit's Types begin at [FirstType].
type Unit struct {
	Types   []Type
	Strs    []string // constants, in UTF-8
	Imports []Import
	Globals []Global
	Funcs   []*Func
	Params  []Param
	Main    int // the function that runs the top level; it takes nothing
}

// An Import names a Go function that the host must bind. A generic Go function
// is imported once for each type that it is used with.
type Import struct {
	Name string
	Type TypeID // of kind KindFunc
}

// A Global is a top-level variable. It starts unset.
type Global struct {
	Name string
	Type TypeID
}

// A Param is a global that may be set before the program starts. The main
// function asks [GlobalIsSet] before it evaluates the default.
type Param struct {
	Global   int    // an int, float, bool or str; the param has its name
	Required bool   // there is no default
	Default  string // the default's source text, for help
	Doc      string
}

// A Reg is a register of one function.
type Reg uint16

// NoReg is the Dst of a call that gives no value.
const NoReg Reg = 0xffff

// A Func is one function, or one instance of a generic function.
type Func struct {
	Name    string
	File    string
	Library bool   // part of the prelude, and so left out of error traces
	Type    TypeID // of kind KindFunc

	// Regs gives each register its one type. The parameters come first, then
	// the Captures values that a closure brings. Any other register must be
	// written before it is read, on every path.
	Regs     []TypeID
	Captures int

	Code     []Instr
	Handlers []Handler // the first that covers an instruction catches its errors
	Vars     []Var
}

// An Instr reads all of Args, and then writes Dst. [Op.Info] says which fields
// it uses. One that throws writes nothing.
type Instr struct {
	Op   Op
	Dst  Reg
	Line int32
	Imm  int64
	Args []Reg
}

// A Handler catches what Code[Start:End] throws: the error is put in Reg, and
// the function goes on at Target, which is not before End.
type Handler struct {
	Start, End, Target int
	Reg                Reg
}

// A Var says that Reg holds a source variable, or its cell, in Code[Start:End].
type Var struct {
	Name       string
	Reg        Reg
	Start, End int
	// Kept makes Reg live in all of that, so that a saved state has the variable even if no code will read it.
	Kept bool
}

// Writes reports whether the instruction writes Dst.
func (in *Instr) Writes() bool {
	result := in.Op.Info().Result
	return result != None && (in.Dst != NoReg || in.Op.Info().Flags&Calls == 0)
}

// HandlerAt returns the handler that covers pc, or nil.
func (f *Func) HandlerAt(pc int) *Handler {
	for i := range f.Handlers {
		if h := &f.Handlers[i]; h.Start <= pc && pc < h.End {
			return h
		}
	}
	return nil
}
