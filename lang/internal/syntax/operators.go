package syntax

import (
	"fmt"
	"math"
	"strconv"

	"github.com/alecthomas/participle/v2/lexer"
)

// maxDepth bounds the operators, calls and fields in a chain such as a + b + c.
// Each adds a level to the tree, and every later stage walks it by recursion.
const maxDepth = 10_000

// maxChainTokens lets a chain that is far past maxDepth be refused before the
// grammar spends memory on it. A folded bracket counts as three.
const maxChainTokens = 20 * maxDepth

const tooLong = "this expression is too long"

var tooLongHint = fmt.Sprintf("the limit is %d operators in a chain: split it with `let`, or use a list and a loop", maxDepth)

// Precedence, from loosest to tightest.
const (
	precOr = iota + 1
	precAnd
	precNot
	precCompare
	precRange
	precDefault
	precBitOr
	precBitXor
	precBitAnd
	precShift
	precSum
	precProduct
	precAs
	precUnary
	precPower
)

var precedence = map[string]int{
	"or": precOr, "and": precAnd,
	"==": precCompare, "!=": precCompare, "<": precCompare, "<=": precCompare, ">": precCompare, ">=": precCompare,
	"in": precCompare, "not": precCompare, "is": precCompare,
	"..": precRange, "..=": precRange, "by": precRange, "??": precDefault,
	"|": precBitOr, "^": precBitXor, "&": precBitAnd, "<<": precShift, ">>": precShift, ">>>": precShift,
	"+": precSum, "-": precSum, "*": precProduct, "/": precProduct, "//": precProduct, "%": precProduct,
	"+%": precSum, "-%": precSum, "*%": precProduct, "@": precProduct,
	"as": precAs, "**": precPower,
}

func (p *parser) expr(g *gExpr) Expr {
	if g == nil {
		return nil
	}
	links := len(g.First.Prefixes) + len(g.First.Suffixes)
	longest := 0
	for _, infix := range g.Rest {
		links++
		if infix.Right != nil {
			longest = max(longest, len(infix.Right.Prefixes)+len(infix.Right.Suffixes))
		}
	}
	links += longest
	if p.depth+links > maxDepth {
		at := g.First.start()
		p.fail(at, tooLong, tooLongHint)
		return &Nil{exprNode{at}}
	}
	p.depth += links
	defer func() { p.depth -= links }()
	f := folder{p, g.Rest}
	return f.fold(g.First, 0, precOr)
}

func (g *gOperand) start() Span {
	switch {
	case g.Bracket != nil:
		return spanOf(g.Bracket.Open)
	case g.Lambda != nil:
		return spanOf(g.Lambda.Keyword)
	case g.If != nil:
		return spanOf(g.If.Keyword)
	case g.Match != nil:
		return spanOf(g.Match.Keyword)
	}
	return spanOf(g.Atom)
}

// folder turns a flat list of operators into a tree, by precedence climbing.
type folder struct {
	*parser
	rest []gInfix
}

// fold builds first, without its first skip prefixes, and all that binds to it at least as tightly as floor.
func (f *folder) fold(first *gOperand, skip, floor int) Expr {
	x := f.prefixed(first, skip)
	var compared string // The last operator, if it was of that precedence.
	for len(f.rest) > 0 {
		infix := f.rest[0]
		op := infix.Op
		prec := precedence[op.Value]
		if prec < floor {
			break
		}
		chains := compared != "" && prec == precCompare
		if chains && (!isRelation(compared) || !isRelation(op.Value)) {
			f.fail(spanOf(op), "`in` and `is` cannot be chained", "join the tests with `and`")
			chains = false
		}
		compared = ""
		if prec == precCompare {
			compared = op.Value
		}
		f.rest = f.rest[1:]
		if infix.Type != nil {
			t := f.typ(infix.Type)
			x = &Cast{exprNode{x.Where().To(t.Span)}, x, t, op.Value == "is"}
			continue
		}
		if prec != precPower && prec != precDefault {
			prec++ // the rest group to the left
		}
		if op.Value == "-" && f.subtractsLeastIntUnsigned(infix.Right, prec) {
			op.Value = "+"
			x = f.binary(op, x, &Int{exprNode{spanOf(infix.Right.Atom)}, math.MinInt64})
			continue
		}
		if y := f.fold(infix.Right, 0, prec); chains {
			x = chain(x, op, y)
		} else {
			x = f.binary(op, x, y)
		}
	}
	return x
}

func isRelation(op string) bool { return op != "in" && op != "not" && op != "is" }

// chain adds a link to x, which is a comparison or a chain.
func chain(x Expr, op lexer.Token, y Expr) Expr {
	c, ok := x.(*Chain)
	if !ok {
		c = &Chain{Links: []*Binary{x.(*Binary)}}
	}
	middle := c.Links[len(c.Links)-1].Y
	c.Span = x.Where().To(y.Where())
	c.Links = append(c.Links, &Binary{exprNode{middle.Where().To(y.Where())}, op.Value, spanOf(op), middle, y})
	return c
}

func (f *folder) binary(op lexer.Token, x, y Expr) Expr {
	at := exprNode{x.Where().To(y.Where())}
	switch op.Value {
	case "..", "..=":
		return &Range{exprNode: at, From: x, To: y, Inclusive: op.Value == "..="}
	case "by":
		r, ok := x.(*Range)
		if !ok || r.Step != nil {
			f.fail(spanOf(op), "`by` must follow a range", "write it like 0..10 by 2")
			return x
		}
		r.exprNode, r.Step = at, y
		return r
	case "not":
		op.Value = "not in"
	}
	return &Binary{at, op.Value, spanOf(op), x, y}
}

func (f *folder) prefixed(g *gOperand, skip int) Expr {
	if skip == len(g.Prefixes) {
		return f.operand(g, false)
	}
	op := g.Prefixes[skip]
	if op.Value == "spawn" && skip == len(g.Prefixes)-1 {
		return f.spawn(op, g)
	}
	if op.Value == "-" && skip == len(g.Prefixes)-1 && f.isLeastIntUnsigned(g) {
		return &Int{exprNode{spanOf(op).To(spanOf(g.Atom))}, math.MinInt64}
	}
	floor := precUnary
	if op.Value == "not" {
		floor = precNot
	}
	x := f.fold(g, skip+1, floor)
	if op.Value == "spawn" {
		f.fail(x.Where(), spawnNeedsCall, spawnHint)
	}
	return &Unary{exprNode{spanOf(op).To(x.Where())}, op.Value, x}
}

// isLeastIntUnsigned reports whether a minus sign before g applies to just the
// number 2^63. That is no int, so it cannot be read first and then negated.
func (f *folder) isLeastIntUnsigned(g *gOperand) bool {
	if g.Atom.Type != tokLiteral || len(g.Suffixes) > 0 || len(f.rest) > 0 && f.rest[0].Op.Value == "**" {
		return false
	}
	n, err := strconv.ParseUint(g.Atom.Value, 0, 64)
	return err == nil && n == 1<<63
}

// subtractsLeastIntUnsigned is the same for a minus sign between operands, whose right one
// takes in all operators from floor up. To subtract 2^63 is to add the least int.
func (f *folder) subtractsLeastIntUnsigned(g *gOperand, floor int) bool {
	return len(g.Prefixes) == 0 && f.isLeastIntUnsigned(g) && (len(f.rest) == 0 || precedence[f.rest[0].Op.Value] < floor)
}

const (
	spawnNeedsCall = "`spawn` needs a call"
	spawnHint      = "write it like spawn work(data)"
)

func (p *parser) spawn(keyword lexer.Token, g *gOperand) Expr {
	x := p.operand(g, true)
	call, ok := x.(*Call)
	if !ok {
		p.fail(x.Where(), spawnNeedsCall, spawnHint)
		return x
	}
	spawn := &Spawn{exprNode: exprNode{spanOf(keyword).To(call.Span)}, Call: call}
	if n := len(g.Suffixes); n > 0 && g.Suffixes[n-1].With != nil {
		with := p.open(g.Suffixes[n-1].With)
		spawn.Options, spawn.End = p.args(with), spanOf(with.Close).End
	}
	return spawn
}
