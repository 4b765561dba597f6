package syntax

import (
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/alecthomas/participle/v2/lexer"
)

// exprs builds one expression, or the tuple of several that stand without parentheses.
func (p *parser) exprs(g *gExprs) Expr {
	if g == nil {
		return nil
	}
	items := make([]Expr, len(g.Items))
	for i, item := range g.Items {
		items[i] = p.expr(item)
	}
	if len(items) == 1 {
		return items[0]
	}
	return NewTuple(items)
}

func (p *parser) operand(g *gOperand, spawned bool) Expr {
	var x Expr
	switch {
	case g.Atom.Type == tokIdent:
		x = name(g.Atom)
	case g.Atom.Type == tokLiteral:
		x = p.literal(g.Atom)
	case g.Bracket != nil:
		x = p.collection(p.open(g.Bracket))
	case g.Lambda != nil:
		x = p.lambda(g.Lambda)
	case g.Match != nil:
		x = p.matchExpr(g.Match)
	default:
		x = p.ifChain(g.If)
	}
	for i, suffix := range g.Suffixes {
		through := func(last lexer.Token) exprNode { return exprNode{x.Where().To(spanOf(last))} }
		switch {
		case present(suffix.Field):
			if suffix.Field.Type == tokLiteral && !isDigit(suffix.Field.Value[0]) {
				p.fail(spanOf(suffix.Field), "expected a name after `.`", `look a key up with brackets, as in m["key"]`)
			}
			x = &Field{through(suffix.Field), x, name(suffix.Field)}
		case present(suffix.Mark):
			x = &Optional{through(suffix.Mark), x}
		case suffix.With != nil:
			if !spawned || i < len(g.Suffixes)-1 {
				p.fail(spanOf(suffix.With.Open), "`with` belongs at the end of a `spawn`", `write it like spawn work(data) with (on="pi4")`)
			}
		case suffix.Call.Open.Value == "(":
			x = &Call{through(suffix.Call.Close), x, p.args(p.open(suffix.Call))}
		default:
			x = p.index(through(suffix.Call.Close), x, p.open(suffix.Call))
		}
	}
	return x
}

func (p *parser) lambda(g *gLambda) Expr {
	lambda := &Lambda{Value: p.expr(g.Value)}
	lambda.Body, _ = p.body(g.Body) // The checker refuses a yield in it.
	lambda.Params, lambda.Result = p.signature(g.Signature)
	if lambda.Body != nil {
		lambda.Span = spanOf(g.Keyword).To(lambda.Body.Span)
	} else {
		lambda.Span = spanOf(g.Keyword).To(lambda.Value.Where())
	}
	return lambda
}

func (p *parser) ifChain(g *gIf) Expr {
	chain := &If{}
	for _, arm := range g.Arms {
		chain.Conds = append(chain.Conds, p.expr(arm.Cond))
		chain.Blocks = append(chain.Blocks, p.block(arm.Body))
		chain.Span = spanOf(g.Keyword).To(spanOf(arm.Body))
	}
	if chain.Else = p.block(g.Else); chain.Else != nil {
		chain.End = chain.Else.End
	}
	return chain
}

// value builds an item that must be one plain expression. The caller deals with its label.
func (p *parser) value(item *gItem, in bracket) Expr {
	switch {
	case item.X == nil && !present(item.Colon):
		p.fail(spanOf(in.Open).To(spanOf(in.Close)), "a value is missing here", "each item between the commas needs a value")
	case present(item.Colon) && in.Open.Value == "(":
		p.fail(spanOf(item.Colon), "unexpected `:`", "name an argument with `=`, as in f(size=3)")
	case present(item.Colon):
		p.fail(spanOf(item.Colon), "unexpected `:`", `a map has braces, as in {"a": 1}`)
	default:
		return p.expr(item.X)
	}
	return &Nil{exprNode{spanOf(in.Open)}}
}

func (p *parser) refuseClauses(g bracket) {
	if len(g.Clauses) == 0 {
		return
	}
	at := g.Clauses[0].X.First.start()
	if g.Clauses[0].Patterns == nil {
		p.fail(at, "an `if` cannot follow a value", ifValueHint)
	} else {
		p.fail(at, "a comprehension needs its own brackets", "write it like sorted((x * x for x in xs), reverse=true)")
	}
}

const ifValueHint = "choose between values with if cond { a } else { b }"

// isGenerator reports whether parentheses hold one value and its clauses.
func (g bracket) isGenerator() bool {
	return len(g.Clauses) > 0 && g.Clauses[0].Patterns != nil && g.size == 1 && len(g.Items) == 1 && !present(g.Items[0].Label)
}

func (p *parser) generator(g bracket) Expr {
	c := p.comprehension(exprNode{spanOf(g.Open).To(spanOf(g.Close))}, nil, p.values(g), g)
	c.Lazy = true
	return c
}

func (p *parser) args(g bracket) []Arg {
	if g.isGenerator() {
		return []Arg{{Value: p.generator(g)}}
	}
	p.refuseClauses(g)
	args := make([]Arg, 0, g.size)
	for item := range p.items(g) {
		i := len(args)
		args = append(args, Arg{name(item.Label), p.value(item, g)})
		if i > 0 && args[i].Name == nil && args[i-1].Name != nil {
			p.fail(args[i].Value.Where(), "an argument without a name follows one with a name", "move it forward, or name it too")
		}
	}
	return args
}

func (p *parser) values(g bracket) []Expr {
	values := make([]Expr, 0, g.size)
	for item := range p.items(g) {
		values = append(values, p.unnamed(item, g))
	}
	return values
}

func (p *parser) unnamed(item *gItem, in bracket) Expr {
	if present(item.Label) {
		p.fail(spanOf(item.Label), "only a call has named values", "to compare, write `==`")
	}
	return p.value(item, in)
}

func (p *parser) index(at exprNode, x Expr, g bracket) Expr {
	p.refuseClauses(g)
	switch {
	case g.size == 0:
		p.fail(spanOf(g.Open), "these brackets hold no index", "write xs[i], or xs[:] for a copy")
		return x
	case g.size == 1 && len(g.Items) == 1 && present(g.Items[0].Colon):
		return &Slice{at, x, p.expr(g.Items[0].X), p.expr(g.Items[0].Y), p.expr(g.Items[0].Step)}
	}
	items := make([]Expr, 0, g.size)
	for item := range p.items(g) {
		if present(item.Colon) {
			items = append(items, &Bounds{exprNode{spanOf(item.Colon)}, p.expr(item.X), p.expr(item.Y), p.expr(item.Step)})
		} else {
			items = append(items, p.unnamed(item, g))
		}
	}
	return &Index{at, x, items}
}

func (p *parser) collection(g bracket) Expr {
	at := exprNode{spanOf(g.Open).To(spanOf(g.Close))}
	if g.Open.Value == "(" && g.isGenerator() {
		return p.generator(g)
	}
	if g.Open.Value == "(" {
		p.refuseClauses(g)
		items := p.values(g)
		if len(items) == 0 {
			p.fail(at.Span, "these parentheses hold no value", "a function without parameters is written fn() => value")
		} else if len(items) == 1 && !p.afterComma(g.Close) {
			return &Paren{at, items[0]}
		}
		return &Tuple{at, items}
	}
	var keys, values []Expr
	if g.Open.Value == "[" {
		values = p.values(g)
	} else if keys, values = p.entries(g); len(values) == 0 && g.size > 0 {
		return &Map{exprNode: at}
	}
	isSet := g.Open.Value == "{" && keys == nil && values != nil
	switch {
	case isSet && len(g.Clauses) > 0:
		return &Set{at, p.comprehension(at, nil, values, g)}
	case isSet:
		return &Set{at, &List{at, values}}
	case len(g.Clauses) > 0:
		return p.comprehension(at, keys, values, g)
	case g.Open.Value == "[":
		return &List{at, values}
	}
	return &Map{at, keys, values}
}

// entries builds what braces hold: a map's keys and values, or with no keys a set's elements. After a mistake it gives nothing.
func (p *parser) entries(g bracket) (keys, values []Expr) {
	for item := range p.items(g) {
		plain := item.X != nil && !present(item.Label) && !present(item.Again)
		switch {
		case plain && item.Y != nil && len(keys) == len(values):
			keys, values = append(keys, p.expr(item.X)), append(values, p.expr(item.Y))
		case plain && !present(item.Colon) && keys == nil:
			values = append(values, p.expr(item.X))
		default:
			p.fail(spanOf(g.Open).To(spanOf(g.Close)), "each entry of a map needs a key and a value", `write {"a": 1} for a map, or {1, 2} for a set`)
			return nil, nil
		}
	}
	return keys, values
}

func (p *parser) comprehension(at exprNode, keys, values []Expr, g bracket) *Comprehension {
	c := &Comprehension{exprNode: at}
	if g.Clauses[0].Patterns == nil {
		p.refuseClauses(g)
		return c
	}
	if len(values) != 1 {
		p.fail(at.Span, "a comprehension makes one value at a time", "put a tuple in parentheses: [(a, b) for …]")
		return c
	}
	if c.Value = values[0]; keys != nil {
		c.Key = keys[0]
	}
	for _, g := range g.Clauses {
		clause := Clause{X: p.expr(g.X)}
		if g.Patterns != nil {
			clause.Pattern = p.pattern(g.Patterns)
		}
		c.Clauses = append(c.Clauses, clause)
	}
	return c
}

func (p *parser) literal(t lexer.Token) Expr {
	at := exprNode{spanOf(t)}
	switch parts := p.tokens[indexOf(t)].parts; {
	case t.Value == "nil":
		return &Nil{at}
	case t.Value == "true" || t.Value == "false":
		return &Bool{at, t.Value == "true"}
	case isDigit(t.Value[0]):
		return p.number(at, t.Value)
	case len(*parts) == 1:
		return &Str{at, (*parts)[0].text}
	default:
		return p.fstring(at.Span, *parts)
	}
}

func (p *parser) fstring(at Span, parts []part) *FString {
	f := &FString{exprNode: exprNode{at}}
	for _, part := range parts {
		if part.code == nil {
			if part.text != "" {
				f.Parts = append(f.Parts, &Str{exprNode{part.Span}, part.text})
			}
			continue
		}
		inner := parser{file: p.file, tokens: part.code, errors: p.errors, depth: p.depth, folds: p.folds, mistakes: p.mistakes}
		tokens, next := inner.statementAt(0, len(part.code))
		if next <= len(part.code) || tokens == nil {
			p.fail(part.Span, "these braces must hold one value", "move the statements out of the f-string")
			continue
		}
		hole := &Hole{exprNode: exprNode{part.Span}, X: inner.exprs(match(&inner, exprsRule, tokens)), Repr: part.repr}
		if part.spec != nil {
			hole.Spec = p.fstring(part.spec[0].To(part.spec[len(part.spec)-1].Span), part.spec)
		}
		f.Parts = append(f.Parts, hole)
	}
	return f
}

func (p *parser) number(at exprNode, text string) Expr {
	prefixed := len(text) > 1 && text[0] == '0' && strings.Contains("xXbBoO", text[1:2])
	var x Expr
	var err error
	switch {
	case prefixed:
		var bits uint64
		bits, err = strconv.ParseUint(text, 0, 64)
		x = &Int{at, int64(bits)}
	case strings.HasSuffix(text, "j"):
		var value float64
		value, err = strconv.ParseFloat(strings.TrimSuffix(text, "j"), 64)
		x = &Imaginary{at, value}
	case strings.ContainsAny(text, ".eE"):
		var value float64
		value, err = strconv.ParseFloat(text, 64)
		x = &Float{at, value}
	case text[0] == '0' && strings.Trim(text, "0_") != "" && strings.Trim(text, "0123456789_") == "":
		p.fail(at.Span, "an int cannot start with 0", "leave the zeros out, or write 0o before an octal number")
		return &Int{exprNode: at}
	default:
		var value int64
		value, err = strconv.ParseInt(text, 0, 64)
		x = &Int{at, value}
	}
	_, isInt := x.(*Int)
	switch {
	case errors.Is(err, strconv.ErrRange) && !isInt:
		p.fail(at.Span, "this number is too large for a float", "the largest is about 1.8e308; infinity is math.inf")
	case errors.Is(err, strconv.ErrRange):
		p.fail(at.Span, "this number does not fit in an int", "ints have 64 bits, up to 9223372036854775807; add .0 to make it a float")
	case err != nil:
		p.fail(at.Span, fmt.Sprintf("`%s` is not a number", shorten(text)), "numbers look like 42, 1_000, 0xff, 0b101, 1.5 and 2e-3, and a name cannot start with a digit")
	}
	return x
}
