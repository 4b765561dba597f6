package check

import (
	"fmt"
	"slices"

	"github.com/godwit-vm/godwit/internal/lang/tree"
	"github.com/godwit-vm/godwit/internal/lang/types"
	"github.com/godwit-vm/godwit/lang/internal/syntax"
)

type pendingReturn struct {
	node *tree.Return
	at   syntax.Node
}

// wantedFunc returns the function type that the context wants, or nil.
func wantedFunc(want *types.Type) *types.Type {
	if want != nil && want.Required().Kind == types.KindFunc {
		return want.Required()
	}
	return nil
}

func (c *checker) lambda(x *syntax.Lambda, want *types.Type) tree.Node {
	excused := want == types.Invalid
	if want = wantedFunc(want); want != nil && len(want.Params()) != len(x.Params) {
		hint := "the function that is due here is " + want.Describe()
		if len(want.Params()) == 1 && want.Elems[0].Kind == types.KindTuple {
			hint += "; take the tuple as one parameter p, and use p.0 and p.1"
		}
		return c.fail(x, fmt.Sprintf("this function takes %s, but will be given %d", count(len(x.Params), "parameter"), len(want.Params())), hint)
	}
	fn := &tree.Func{Name: "<lambda>", File: c.file, Span: x.Span, Library: c.module == nil}
	place := c.env
	place.fn, place.scope = &frame{Func: fn, parent: c.fn, facts: slices.Clone(c.fn.facts)}, &scope{parent: c.scope}
	c.within(place, func() {
		for i, p := range x.Params {
			t := types.Invalid
			switch {
			case p.Default != nil:
				c.fail(p.Default, "a lambda's parameter cannot have a default", "declare a named function with `fn name(…)`")
			case p.Type != nil:
				t = c.resolveType(p.Type)
			case want != nil && !want.Elems[i].Open:
				t = want.Elems[i]
			case !excused:
				c.fail(p.Name, fmt.Sprintf("nothing here tells the type of `%s`", p.Name.Text), fmt.Sprintf("write it like fn(%s: int) => …", p.Name.Text))
			}
			fn.Params = append(fn.Params, c.declareVar(p.Name, t).Var)
		}
		switch {
		case x.Result != nil:
			fn.Result = c.resolveType(x.Result)
		case excused:
			fn.Result = types.Invalid
		case want != nil && !want.Result().Open:
			fn.Result = want.Result()
		}
		c.lambdaBody(x)
	})
	return &tree.Closure{Head: c.head(x, c.funcType(fn)), Func: fn}
}

func (c *checker) lambdaBody(x *syntax.Lambda) {
	fn := c.fn
	switch {
	case x.Body != nil:
		fn.Body = c.scoped(x.Body)
		if fn.Result == nil {
			c.inferResult()
		}
		c.requireReturn(x.Body, "this function")
	case fn.Result == types.Void || fn.Result == types.Invalid:
		fn.Body = c.block(x, c.effect(x.Value))
	case fn.Result != nil:
		fn.Body = c.returnStmt(x.Value, x.Value)
	default:
		value := c.expr(x.Value, nil)
		if t := typeOf(value); t == types.Void || t == types.Never {
			fn.Body = value
		} else {
			node := &tree.Return{Head: c.head(x.Value, types.Never), Value: value}
			fn.Body, fn.returns = node, append(fn.returns, pendingReturn{node, x.Value})
		}
		c.inferResult()
	}
}

// inferResult gives a lambda the type that all its returns can have.
func (c *checker) inferResult() {
	fn := c.fn
	var values []tree.Node
	var places []syntax.Node
	for _, r := range fn.returns {
		if r.node.Value != nil {
			values, places = append(values, r.node.Value), append(places, r.at)
		}
	}
	if fn.Result = types.Void; values == nil {
		return
	}
	fn.Result = c.closed(places[0], c.common(values, places, nil, "results"))
	for _, r := range fn.returns {
		if r.node.Value == nil {
			c.returnNeedsValue(r.at)
		} else {
			r.node.Value = c.convert(r.node.Value, fn.Result, r.at)
		}
	}
}

func (c *checker) returnNeedsValue(at syntax.Node) {
	if c.fn.Result != types.Invalid {
		c.fail(at, "this `return` has no value", fmt.Sprintf("the function must give %s", a(c.fn.Result)))
	}
}

func (c *checker) returnStmt(at syntax.Node, value syntax.Expr) tree.Node {
	node := &tree.Return{Head: c.head(at, types.Never)}
	switch result := c.fn.Result; {
	case result == nil || c.fn.topLevel:
		if value != nil {
			node.Value, at = c.operand(value, nil), value
		}
		c.fn.returns = append(c.fn.returns, pendingReturn{node, at})
	case value == nil && result != types.Void:
		c.returnNeedsValue(at)
	case value == nil:
	case result == types.Void || result == types.Invalid:
		given := c.expr(value, result)
		if t := typeOf(given); result == types.Void && t != types.Void && t != types.Never && t != types.Invalid {
			c.fail(value, "this function has no result type, so it cannot return a value", fmt.Sprintf("add `-> %s` after its parameters", example(t)))
		}
		return c.block(at, given, node)
	default:
		node.Value = c.typed(value, result)
	}
	return node
}

// requireReturn complains if the current function has a result, but can reach the end of body.
func (c *checker) requireReturn(body *syntax.Block, subject string) {
	if result := c.fn.Result; result == types.Void || result == types.Invalid || typeOf(c.fn.Body) == types.Never {
		return
	}
	hint := "end every path with `return` or `throw`"
	if n := len(body.Stmts); n > 0 {
		if last, ok := body.Stmts[n-1].(*syntax.ExprStmt); ok && !isIf(last.X) {
			hint = "if the last line is the result, put `return` before it"
		}
	}
	c.fail(syntax.Span{Start: body.End - 1, End: body.End}, fmt.Sprintf("%s can end without returning %s", subject, a(c.fn.Result)), hint)
}

func isIf(x syntax.Expr) bool {
	_, ok := x.(*syntax.If)
	return ok
}

// namedFunction returns the value of a function's name. A generic or built-in
// function, or one whose defaults are to be used, is wrapped in a lambda that calls it.
func (c *checker) namedFunction(x syntax.Expr, forms []*function, typeArgs []*types.Type, want *types.Type) tree.Node {
	f := forms[0]
	if want == types.Invalid {
		return invalid()
	}
	want = wantedFunc(want)
	if sig := c.signatureOf(f); len(forms) == 1 && len(typeArgs) == len(f.typeParams) && f.binding("builtin") == "" {
		bound := bind(sig.placeholders, typeArgs)
		params, result := c.substituteAll(x, sig.params, bound), c.substitute(x, sig.result, bound)
		own := c.types.Func(params, result)
		if own == types.Invalid {
			return invalid()
		}
		switch exact := want == nil || c.matches(want, own); {
		case exact && f.decl != nil && f.decl.Body != nil && result != types.Never:
			if inst := c.instanceOf(x, f, typeArgs); inst != nil {
				return c.functionValue(x, inst)
			}
			return invalid()
		case exact && result == types.Never:
			want = c.types.Func(params, types.Void)
		case exact:
			want = own
		}
	}
	if want == nil {
		return c.fail(x, fmt.Sprintf("`%s` has several types, and nothing here picks one", f.name),
			fmt.Sprintf("call it with ( ), or wrap it: fn(x: int) => %s(x)", c.text(x, f.name)))
	}
	return c.lambda(syntax.NewForwarder(x, len(want.Params())), want)
}
