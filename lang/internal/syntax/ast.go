// Package syntax turns the text of a Godwit file into a syntax tree.
//
// The lexer matches brackets and limits nesting. The layout pass cuts tokens
// into statements, and folds each block, and each long bracket, into one token. Participle then parses
// one statement at a time without backtracking, so a mistake in one statement
// never hides those in the next. The tree that comes out has a span on every
// node, and no names resolved.
package syntax

import (
	"strconv"

	"github.com/godwit-vm/godwit/lang/source"
)

// Span is a range of the file's text.
type Span = source.Span

// Node is any part of the tree.
type Node interface{ Where() Span }

// Expr is an expression.
type Expr interface {
	Node
	expr()
}

// Stmt is a statement or a declaration.
type Stmt interface {
	Node
	stmt()
}

type exprNode struct{ Span }
type stmtNode struct{ Span }

func (exprNode) expr() {}
func (stmtNode) stmt() {}

// File is a parsed file, or a parsed part of one.
type File struct {
	Source   *source.File
	Stmts    []Stmt
	Comments []Span // each from its # to the end of its line
}

// Expressions.
type (
	// Name is an identifier.
	Name struct {
		exprNode
		Text string
	}
	// Int is an integer literal. A minus sign before it is a Unary, except in the least int.
	Int struct {
		exprNode
		Value int64
	}
	// Float is a float literal.
	Float struct {
		exprNode
		Value float64
	}
	// Imaginary is a literal such as 2j.
	Imaginary struct {
		exprNode
		Value float64
	}
	// Str is a string literal, or the text between the holes of an f-string.
	Str struct {
		exprNode
		Value string
	}
	// Bool is true or false.
	Bool struct {
		exprNode
		Value bool
	}
	// Nil is nil.
	Nil struct{ exprNode }
	// FString is an f-string. Its parts are *Str and *Hole.
	FString struct {
		exprNode
		Parts []Expr
	}
	// Hole is {X}, {X!r} or {X:Spec} in an f-string.
	Hole struct {
		exprNode
		X    Expr
		Repr bool
		Spec *FString // may be nil
	}
	// Paren is an expression in parentheses.
	Paren struct {
		exprNode
		X Expr
	}
	// Tuple is (a, b), or a bare a, b in an assignment or return.
	Tuple struct {
		exprNode
		Items []Expr
	}
	// List is [a, b].
	List struct {
		exprNode
		Items []Expr
	}
	// Map is {k: v}.
	Map struct {
		exprNode
		Keys, Values []Expr
	}
	// Set is {a, b} or {x for x in xs}. Of is the same in a list's brackets.
	Set struct {
		exprNode
		Of Expr
	}
	// Comprehension builds a list, or a map if it has a Key. In parentheses it is Lazy: a generator.
	Comprehension struct {
		exprNode
		Lazy       bool
		Key, Value Expr
		Clauses    []Clause
	}
	// Unary is -, +, ~, not or await before X.
	Unary struct {
		exprNode
		Op string
		X  Expr
	}
	// Binary is X Op Y.
	Binary struct {
		exprNode
		Op     string
		OpSpan Span
		X, Y   Expr
	}
	// Chain is comparisons such as a < b <= c. The Y of each is the X of the next.
	Chain struct {
		exprNode
		Links []*Binary
	}
	// Range is From..To or From..=To, with an optional step.
	Range struct {
		exprNode
		From, To, Step Expr
		Inclusive      bool
	}
	// Cast is X as Type, or X is Type when Test is set.
	Cast struct {
		exprNode
		X    Expr
		Type *Type
		Test bool
	}
	// Field is X.Name. For a tuple, the name is digits.
	Field struct {
		exprNode
		X    Expr
		Name *Name
	}
	// Index is X[i], or a generic name with its type arguments.
	Index struct {
		exprNode
		X     Expr
		Items []Expr
	}
	// Optional is X?, which has a meaning only as a type argument.
	Optional struct {
		exprNode
		X Expr
	}
	// Slice is X[From:To:Step]. Any of those three may be nil.
	Slice struct {
		exprNode
		X, From, To, Step Expr
	}
	// Bounds is From:To:Step among the Items of an Index. Any of them may be nil.
	Bounds struct {
		exprNode
		From, To, Step Expr
	}
	// Call is Fn(Args).
	Call struct {
		exprNode
		Fn   Expr
		Args []Arg
	}
	// Spawn is spawn Call with (Options).
	Spawn struct {
		exprNode
		Call    *Call
		Options []Arg
	}
	// Lambda is a function without a name. It has a Body or a Value.
	Lambda struct {
		exprNode
		Params []*Param
		Result *Type
		Body   *Block
		Value  Expr
	}
	// If is a chain of if and else if. It is an expression and a statement.
	If struct {
		exprNode
		Conds  []Expr
		Blocks []*Block // one for each condition
		Else   *Block   // may be nil
	}
	// Match runs the first of its Arms that X fits. It is an expression and a statement.
	Match struct {
		exprNode
		X    Expr
		Arms []*Arm
	}
)

// Arm is Pattern if Guard => Body. Guard may be nil. A single statement stands in a block of its own.
type Arm struct {
	Pattern, Guard Expr
	Body           *Block
}

// Clause is `for Pattern in X` in a comprehension, or `if X` when Pattern is nil.
type Clause struct {
	Pattern *Pattern
	X       Expr
}

// Arg is an argument. Name is nil unless it is passed by name.
type Arg struct {
	Name  *Name
	Value Expr
}

// Param is a function's parameter or a record's field. Type and Default may be nil.
type Param struct {
	Name    *Name
	Type    *Type
	Default Expr
}

// Pattern is a name, or a tuple of patterns.
type Pattern struct {
	Span
	Name  *Name
	Items []*Pattern
}

// TypeKind tells the forms of Type apart.
type TypeKind uint8

// The forms of a type, and what Args holds in each.
const (
	NamedType    TypeKind = iota // type arguments
	ListType                     // the element
	MapType                      // key and value
	TupleType                    // the items
	FuncType                     // the parameters
	OptionalType                 // the type before the ?
	NilType                      // nothing: it is only a member of a union
)

// Type is a type as it is written.
type Type struct {
	Span
	Kind         TypeKind
	Module, Name *Name // of a NamedType; Module may be nil
	Args         []*Type
	Result       *Type // of a FuncType; may be nil
}

// Statements.
type (
	// Block is statements in braces.
	Block struct {
		stmtNode
		Stmts []Stmt
	}
	// Let declares variables. Keyword is let, const or param; only a param may lack a Value.
	Let struct {
		stmtNode
		Keyword string
		Module  *Name // in the library: const math.pi
		Pattern *Pattern
		Type    *Type
		Value   Expr
	}
	// Assign is Target = Value, or Target Op= Value.
	Assign struct {
		stmtNode
		Op            string // empty for plain =
		OpSpan        Span
		Target, Value Expr
		Also          []Expr // the b and c of a = b = c = Value
	}
	// ExprStmt is an expression that stands as a statement.
	ExprStmt struct {
		stmtNode
		X Expr
	}
	// While is a while loop.
	While struct {
		stmtNode
		Cond Expr
		Body *Block
	}
	// For is a for loop.
	For struct {
		stmtNode
		Pattern *Pattern
		Over    Expr
		Body    *Block
	}
	// Jump is break, continue, return, throw or yield. Value may be nil.
	Jump struct {
		stmtNode
		Keyword string
		Value   Expr
	}
	// Try has a Catch, a Finally or both. Name may be nil.
	Try struct {
		stmtNode
		Body, Catch, Finally *Block
		Name                 *Name
	}
	// Func declares a function. In the library, a Binding may stand for the Body.
	Func struct {
		stmtNode
		Owner, Name *Name   // Owner is the type of a method, or a module of the library
		OwnerParams []*Name // the A and B of fn Pair[A, B].swap
		TypeParams  []*Name
		Params      []*Param
		Result      *Type
		Body        *Block
		Binding     *Binding
		Yields      bool // its own body has a yield
	}
	// Record declares a type: a record or, with Members, an alias of one type or a union of several.
	Record struct {
		stmtNode
		Name       *Name
		TypeParams []*Name
		Fields     []*Param
		Members    []*Type
	}
	// Import brings in another file. As may be nil.
	Import struct {
		stmtNode
		Path *Str
		As   *Name
	}
)

// Binding is `= op "sqrt.float"` and its like, after a library function's signature.
type Binding struct {
	Kind   *Name
	Target string
}

// Unparen returns x without the parentheses around it.
func Unparen(x Expr) Expr {
	for {
		p, ok := x.(*Paren)
		if !ok {
			return x
		}
		x = p.X
	}
}

// NewName returns a name that stands at span, for trees that no parser made.
func NewName(span Span, text string) *Name { return &Name{exprNode{span}, text} }

// NewForwarder returns the lambda fn(a, b) => fn(a, b), with n parameters.
func NewForwarder(fn Expr, n int) *Lambda {
	at := exprNode{fn.Where()}
	call := &Call{exprNode: at, Fn: fn}
	lambda := &Lambda{exprNode: at, Value: call}
	for i := range n {
		name := NewName(at.Span, "#"+strconv.Itoa(i+1)) // no source can spell it
		lambda.Params = append(lambda.Params, &Param{Name: name})
		call.Args = append(call.Args, Arg{Value: name})
	}
	return lambda
}

// Bounds returns what stands in the slice's brackets.
func (s *Slice) Bounds() *Bounds {
	return &Bounds{exprNode{Span{Start: s.X.Where().End, End: s.End}}, s.From, s.To, s.Step}
}

// NewTuple returns the tuple of items that stand without parentheses.
func NewTuple(items []Expr) *Tuple {
	return &Tuple{exprNode{items[0].Where().To(items[len(items)-1].Where())}, items}
}
