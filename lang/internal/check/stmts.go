package check

import (
	"fmt"

	"github.com/godwit-vm/godwit/internal/lang/tree"
	"github.com/godwit-vm/godwit/internal/lang/types"
	"github.com/godwit-vm/godwit/lang/internal/syntax"
)

// scoped checks a block in a scope of its own.
func (c *checker) scoped(block *syntax.Block) tree.Node {
	c.push()
	defer c.pop()
	return c.block(block, c.stmts(block.Stmts)...)
}

func (c *checker) stmts(stmts []syntax.Stmt) []tree.Node {
	var out []tree.Node
	for i := 0; i < len(stmts); {
		var run []*syntax.Func
		for ; i < len(stmts); i++ {
			decl, ok := stmts[i].(*syntax.Func)
			if !ok {
				break
			}
			run = append(run, decl)
		}
		if run != nil {
			out = append(out, c.noteStatement(run[0].Name, c.nestedFunctions(run))...)
		} else {
			out = append(out, c.noteStatement(stmts[i], c.stmt(stmts[i])...)...)
			i++
		}
	}
	return out
}

// noteStatement returns the nodes of a statement.
func (c *checker) noteStatement(at syntax.Node, nodes ...tree.Node) []tree.Node {
	if c.program.Statements != nil && c.module != nil && len(nodes) > 0 {
		c.program.Statements[nodes[0]] = at.Where()
	}
	return nodes
}

// stmt checks any statement but a function's declaration. The variables that it declares outlive its nodes.
func (c *checker) stmt(stmt syntax.Stmt) []tree.Node {
	var node tree.Node
	switch s := stmt.(type) {
	case *syntax.Let:
		if s.Keyword != "param" {
			return c.let(s, c.declareVar)
		}
		c.declareVar(s.Pattern.Name, types.Invalid)
		node = c.topLevelOnly(s, "a param")
	case *syntax.Record:
		c.declare(s.Name, &entity{record: c.newRecord(s)})
		node = c.topLevelOnly(s.Name, "a type")
	case *syntax.Import:
		node = c.topLevelOnly(s, "an import")
	case *syntax.Block:
		node = c.scoped(s)
	case *syntax.ExprStmt:
		node = c.effect(s.X)
	case *syntax.Assign:
		node = c.assignment(s)
	case *syntax.While:
		node = c.whileLoop(s)
	case *syntax.For:
		node = c.forLoop(s.Pattern, s.Over, func(l *loop) tree.Node { return c.loopBody(l, s.Body) }, nil)
	case *syntax.Try:
		node = c.try(s)
	case *syntax.Jump:
		node = c.jump(s)
	}
	return []tree.Node{node}
}

func (c *checker) topLevelOnly(at syntax.Node, what string) tree.Node {
	return c.fail(at, what+" belongs at the top level", "move it out of this block")
}

// effect checks an expression whose value, if it has one, is dropped.
func (c *checker) effect(x syntax.Expr) tree.Node {
	switch x := x.(type) {
	case *syntax.If:
		return c.ifStmt(x)
	case *syntax.Match:
		return c.matchStmt(x)
	}
	if e, _ := c.resolve(x); e != nil && e.functions != nil {
		text := c.text(x, "f")
		return c.fail(x, fmt.Sprintf("`%s` is named here, but not called", text), fmt.Sprintf("write %s()", text))
	}
	value := c.expr(x, nil)
	if typeOf(value).Open {
		return c.convert(value, types.Any, x)
	}
	return value
}

func (c *checker) ifStmt(x *syntax.If) tree.Node {
	node := &tree.If{Head: c.head(x, types.Void)}
	ends := false // whether some arm can come to its end
	forget := c.assume(nil)
	for i, cond := range x.Conds {
		node.Conds = append(node.Conds, c.condition(cond))
		forgetArm := c.assume(c.outcomes[node.Conds[i]].yes)
		node.Arms = append(node.Arms, c.scoped(x.Blocks[i]))
		forgetArm()
		c.assume(c.outcomes[node.Conds[i]].no)
		ends = ends || typeOf(node.Arms[i]) != types.Never
	}
	if x.Else != nil {
		node.Else = c.scoped(x.Else)
	}
	if ends { // Or what follows comes only after all conditions have failed.
		forget()
	} else if node.Else != nil && typeOf(node.Else) == types.Never {
		node.Type = types.Never
	}
	return node
}

func (c *checker) try(s *syntax.Try) tree.Node {
	node := c.scoped(s.Body)
	if s.Catch != nil {
		catch := &tree.Catch{Head: c.head(s, types.Void), Body: node, Var: &tree.Var{Type: types.Error}}
		c.push()
		if s.Name != nil {
			catch.Var = c.declareVar(s.Name, types.Error).Var
		}
		catch.Handler = c.scoped(s.Catch)
		c.pop()
		if typeOf(node) == types.Never && typeOf(catch.Handler) == types.Never {
			catch.Type = types.Never
		}
		node = catch
	}
	if s.Finally != nil {
		cleanup := c.scoped(s.Finally)
		node = &tree.Finally{Head: c.head(s.Finally, typeOf(c.block(s, node, cleanup))), Body: node, Cleanup: cleanup}
	}
	return node
}

func (c *checker) jump(s *syntax.Jump) tree.Node {
	head := c.head(s, types.Never)
	switch loop := c.fn.loop; {
	case s.Keyword == "throw":
		value := c.operand(s.Value, nil)
		if typeOf(value).Required() == types.Str {
			return c.throw(s, "error", c.required(value, s))
		}
		if thrown := c.coerce(value, types.Error, s); thrown != nil {
			return &tree.Op{Head: head, Name: "throw", Args: []tree.Node{thrown}}
		}
		c.fail(s.Value, fmt.Sprintf("cannot throw %s", a(typeOf(value))), `throw a str, or error("message", kind="mine")`)
	case s.Keyword == "yield":
		return c.yield(s, s.Value)
	case s.Keyword == "return" && s.Value != nil && c.fn.yielding != nil:
		c.fail(s.Value, "a generator returns no value", "`yield` it first, and then write a plain `return`")
	case s.Keyword == "return" && c.fn.topLevel && c.module.prefix != "":
		c.fail(s, "only the main file can `return` from its top level", "put the rest of this file in an `if`, or call exit()")
	case s.Keyword == "return":
		return c.returnStmt(s, s.Value)
	case loop == nil:
		c.fail(s, fmt.Sprintf("`%s` is outside a loop", s.Keyword), "to leave a function, write `return`")
	case s.Keyword == "break":
		loop.broken = true
		return &tree.Break{Head: head, Loop: loop.node}
	default:
		return &tree.Continue{Head: head, Loop: loop.node}
	}
	return &tree.Block{Head: head}
}

// definer declares one name of a pattern.
type definer func(*syntax.Name, *types.Type) *variable

func (c *checker) let(s *syntax.Let, define definer) []tree.Node {
	if s.Module != nil {
		c.fail(s.Module, "`let` declares a plain name", "to set a field, leave the keyword out")
	}
	var value tree.Node
	if s.Type != nil {
		t := c.resolveType(s.Type)
		if value = c.typed(s.Value, t); anyInvalid(value) {
			value = &tree.Block{Head: c.head(s, t)} // the variable's type is known all the same
		}
	} else if value = c.operand(s.Value, nil); typeOf(value).Open && s.Pattern.Name != nil {
		value = c.needsAnnotation(s, typeOf(value))
	} else {
		value = c.settle(value, s.Value)
	}
	if s.Pattern.Name == nil {
		value = c.narrow(value, s.Value)
	} else if s.Type == nil {
		value = c.narrowUnion(value, s.Value)
	}
	bound := c.declarePattern(s.Pattern, typeOf(value), func(name *syntax.Name, t *types.Type) *variable {
		v := define(name, t)
		v.constant = s.Keyword == "const"
		if literal, ok := value.(*tree.Const); ok && v.constant {
			v.literal = literal
		}
		return v
	})
	var code steps
	c.bindPattern(bound, value, false, &code)
	return code
}

func (c *checker) needsAnnotation(s *syntax.Let, t *types.Type) tree.Node {
	text := c.text(s.Value, "…")
	if t == types.Nil {
		t = c.types.Make(types.KindOptional, types.Unknown)
	}
	return c.fail(s.Value, fmt.Sprintf("nothing here tells the whole type of `%s`", s.Pattern.Name.Text),
		fmt.Sprintf("write the type, as in `%s %s: %s = %s`", s.Keyword, s.Pattern.Name.Text, example(t), text))
}

// declared is what a let or a loop declares: a variable, or the parts of a tuple.
type declared struct {
	at       *syntax.Pattern
	variable *tree.Var
	items    []declared
}

func (c *checker) declarePattern(p *syntax.Pattern, t *types.Type, define definer) declared {
	if p.Name != nil {
		return declared{at: p, variable: define(p.Name, t).Var}
	}
	whole := declared{at: p}
	fits := c.unpacks(p, t.Required(), len(p.Items))
	for i, item := range p.Items {
		part := types.Invalid
		if fits {
			part = partType(t.Required(), i)
		}
		whole.items = append(whole.items, c.declarePattern(item, part, define))
	}
	return whole
}

func canUnpack(t *types.Type, n int) bool {
	return t.Kind == types.KindTuple && len(t.Elems) == n || t.Kind == types.KindList || t.IsArray() || t == types.Any
}

func partType(t *types.Type, i int) *types.Type {
	switch t.Kind {
	case types.KindTuple:
		return t.Elems[i]
	case types.KindList, types.KindRecord: // The only record is an array.
		return t.Elems[0]
	}
	return t
}

// unpacked returns a tuple as it is, and anything else as a list that is known to have n elements.
func (c *checker) unpacked(at syntax.Node, x tree.Node, n int) tree.Node {
	if typeOf(x) == types.Any {
		x = c.callLibrary(at, "_items", x)
	}
	if typeOf(x).IsArray() {
		x = c.callLibrary(at, "array#tolist", x)
	}
	if typeOf(x).Kind != types.KindList {
		return x
	}
	return c.callLibrary(at, "_unpack", x, c.int(at, int64(n)))
}

// part returns one of a tuple or a list.
func (c *checker) part(at syntax.Node, x tree.Node, i int) tree.Node {
	if t := typeOf(x); t.Kind == types.KindList {
		return c.op(at, "list.get", t.Elems[0], x, c.int(at, int64(i)))
	}
	if items := tupleItems(x); items != nil {
		return items[i]
	}
	return c.fieldGet(at, x, i)
}

// unpacks reports whether a t can have n parts, and complains if not.
func (c *checker) unpacks(at syntax.Node, t *types.Type, n int) bool {
	hint := "only a tuple or a list can be unpacked"
	switch {
	case t == types.Invalid:
		return false
	case canUnpack(t, n):
		return true
	case t.Kind == types.KindTuple:
		hint = fmt.Sprintf("give %s, with `_` for a part that you do not need", count(len(t.Elems), "name"))
	default:
		hint += "; a loop gets pairs from m.items(), enumerate(xs) or zip(xs, ys)"
	}
	c.fail(at, fmt.Sprintf("cannot unpack %s into %s", a(t), count(n, "name")), hint)
	return false
}

// bindPattern gives a pattern's variables their values. A tuple that is written out is never made.
// In a loop, value only reads the loop's own state, which stays as it is until the pass ends.
func (c *checker) bindPattern(p declared, value tree.Node, inLoop bool, code *steps) {
	items := tupleItems(value)
	switch {
	case p.variable != nil && inLoop && p.variable.Name == "":
	case p.variable != nil:
		*code = append(*code, &tree.Let{Head: c.head(p.at, types.Void), Var: p.variable, Value: value, Brief: inLoop})
	case len(items) == len(p.items):
		for i, item := range items {
			c.bindPattern(p.items[i], item, inLoop, code)
		}
	case canUnpack(typeOf(value).Required(), len(p.items)):
		whole := code.hold(c.unpacked(p.at, c.present(value, p.at), len(p.items)))
		for i, item := range p.items {
			c.bindPattern(item, c.part(p.at, whole, i), inLoop, code)
		}
	}
}
