// Package tree is a checked program: what lang hands to the compiler.
//
// Every name is resolved, every node has a type, every conversion is spelled
// out, and each generic function stands once for each type it is used with.
// The language's many forms are reduced to a few: all loops are one Loop, and
// operators, indexing and literals are an Op that names an instruction.
package tree

import (
	"github.com/godwit-vm/godwit/internal/lang/types"
	"github.com/godwit-vm/godwit/lang/source"
)

// Program is a checked program. Its functions are those that Main can reach.
type Program struct {
	Main   *Func
	Params []Param
	// Declared lists the main file's top-level functions that are not generic,
	// whether or not Main can reach them.
	Declared []*Func
	// Spawns says that some of its code starts a task.
	Spawns bool

	// The rest is filled in only on request.
	// Statements has the first node of each statement outside the library.
	Statements map[Node]source.Span
	// Defaults has, for each record, a function for each field that gives its default, or nil.
	Defaults map[*types.Type][]*Func
}

// Entry is one checked entry of an interactive session.
type Entry struct {
	Main *Func
	// Value is the type of the value that Main ends by printing, or nil.
	Value *types.Type
	// Defined lists the functions to put in their Slots before Main starts.
	Defined []*Func
	Vars    []EntryVar
}

// EntryVar is a top-level variable that an entry declares.
type EntryVar struct {
	Var *Var
	// Replaces is an earlier one of the same name and type, whose storage it takes over.
	Replaces *Var
}

// Param is a top-level variable that may be set from outside.
type Param struct {
	Var     *Var
	Default string // its source text; empty if the param must be given
	Doc     string
}

// Func is a function, a lambda, a file's top level, or one instance of a generic function.
type Func struct {
	Name     string
	File     *source.File
	Span     source.Span // of its name
	Library  bool
	Params   []*Var
	Result   *types.Type
	Captures []*Var // the variables of enclosing functions that it uses
	Body     Node   // gives no value: it ends with Return where one is due

	// Slot is set if the function can be defined again. It is the global that holds the latest definition.
	Slot *Var
}

// Var is a variable. One without a Name is the checker's own temporary.
type Var struct {
	Name   string
	Type   *types.Type
	Global bool
	// Home tells a global from all others by where it was declared, in any release.
	Home string

	Captured bool // a nested function uses it
	Assigned bool // it changes after its Let
	// Volatile means that it is assigned in the middle of an expression, by a
	// block of an if, so an operand that was read earlier needs its own copy.
	Volatile bool
	// OfLoop means that it has no name, and is what a for loop walks or its place there.
	OfLoop bool

	// Func is set if the variable names a nested function. Static means that
	// the function captures nothing, so that the variable needs no storage.
	Func   *Func
	Static bool
}

// Node is an expression or, if its type is Void or Never, a statement.
type Node interface{ Info() *Head }

// Head is what every node has.
type Head struct {
	Type *types.Type
	Line int
}

// Info returns h.
func (h *Head) Info() *Head { return h }

// The nodes. Operands are evaluated in order.
type (
	// Const is an int, float, bool, str or nil, according to its type.
	Const struct {
		Head
		Int   int64 // 0 or 1 for a bool
		Float float64
		Str   string
	}
	// Ref reads a variable.
	Ref struct {
		Head
		Var *Var
	}
	// IsSet asks whether a global has a value yet.
	IsSet struct {
		Head
		Var *Var
	}
	// Op is the instruction of that Name. Beyond what the instructions take,
	// list.new and concat may have any number of Args, and map.new has keys and values in turn.
	Op struct {
		Head
		Name    string
		Args    []Node
		Field   int         // for field.get and field.set
		Tested  *types.Type // for is
		Swapped bool        // the instruction takes its two Args in the other order
	}
	// Call calls a function that captures nothing.
	Call struct {
		Head
		Func *Func
		Args []Node
	}
	// CallGo calls a function that the host binds.
	CallGo struct {
		Head
		Name string
		Args []Node
	}
	// Closure makes a value of a function.
	Closure struct {
		Head
		Func *Func
	}
	// Logic is X and Y, or X or Y.
	Logic struct {
		Head
		Or   bool
		X, Y Node
	}
	// If runs the arm of the first condition that holds, or else Else, which may be nil.
	If struct {
		Head
		Conds, Arms []Node
		Else        Node
	}
	// Block runs Stmts, and then gives Value, which may be nil. Its variables end with it.
	Block struct {
		Head
		Stmts []Node
		Value Node
	}
	// Let gives a variable its first value. Brief promises that no statement
	// assigns a variable which Value merely reads, for as long as Var is in use.
	Let struct {
		Head
		Var   *Var
		Value Node
		Brief bool
	}
	// LetFuncs makes the closures of nested functions that may call one another.
	LetFuncs struct {
		Head
		Vars []*Var
	}
	// Assign changes a variable.
	Assign struct {
		Head
		Var   *Var
		Value Node
	}
	// Loop runs Body and then Step while Cond holds. Cond and Step may be nil.
	Loop struct {
		Head
		Cond, Body, Step Node
	}
	// Break leaves a loop.
	Break struct {
		Head
		Loop *Loop
	}
	// Continue goes on at a loop's Step.
	Continue struct {
		Head
		Loop *Loop
	}
	// Return leaves the function. Value may be nil.
	Return struct {
		Head
		Value Node
	}
	// Catch runs Handler, with the error in Var, if Body throws.
	Catch struct {
		Head
		Body, Handler Node
		Var           *Var
	}
	// Finally runs Cleanup however Body ends.
	Finally struct {
		Head
		Body, Cleanup Node
	}
)
