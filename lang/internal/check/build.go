package check

import (
	"math"
	"slices"

	"github.com/godwit-vm/godwit/internal/lang/tree"
	"github.com/godwit-vm/godwit/internal/lang/types"
	"github.com/godwit-vm/godwit/lang/internal/syntax"
)

// This file holds the constructors of tree nodes.

func typeOf(x tree.Node) *types.Type { return x.Info().Type }

func invalid() tree.Node { return &tree.Block{Head: tree.Head{Type: types.Invalid}} }

func anyInvalid(xs ...tree.Node) bool {
	return slices.ContainsFunc(xs, func(x tree.Node) bool { return typeOf(x) == types.Invalid })
}

func (c *checker) line(at syntax.Node) int { return c.file.Line(at.Where().Start) }

func (c *checker) head(at syntax.Node, t *types.Type) tree.Head {
	return tree.Head{Type: t, Line: c.line(at)}
}

func (c *checker) int(at syntax.Node, n int64) tree.Node {
	return &tree.Const{Head: c.head(at, types.Int), Int: n}
}

func (c *checker) float(at syntax.Node, x float64) tree.Node {
	if math.IsNaN(x) {
		x = math.Float64frombits(0x7ff8 << 48) // CPUs disagree on a NaN's bits
	}
	return &tree.Const{Head: c.head(at, types.Float), Float: x}
}

func (c *checker) bool(at syntax.Node, b bool) tree.Node {
	value := &tree.Const{Head: c.head(at, types.Bool)}
	if b {
		value.Int = 1
	}
	return value
}

func (c *checker) str(at syntax.Node, s string) tree.Node {
	return &tree.Const{Head: c.head(at, types.Str), Str: s}
}

func intValue(x tree.Node) (int64, bool) {
	if k, ok := x.(*tree.Const); ok && k.Type == types.Int {
		return k.Int, true
	}
	return 0, false
}

func isConst(x tree.Node) bool {
	_, ok := x.(*tree.Const)
	return ok
}

// asOp returns x if it is the named instruction, and otherwise nil.
func asOp(x tree.Node, name string) *tree.Op {
	if op, ok := x.(*tree.Op); ok && op.Name == name {
		return op
	}
	return nil
}

func (c *checker) ref(at syntax.Node, v *tree.Var) tree.Node {
	return &tree.Ref{Head: c.head(at, v.Type), Var: v}
}

// op returns an instruction, or its value if that is known already.
func (c *checker) op(at syntax.Node, name string, t *types.Type, args ...tree.Node) tree.Node {
	if anyInvalid(args...) {
		return invalid()
	}
	if folded := c.fold(at, name, args); folded != nil {
		return folded
	}
	c.changes.noteOp(name, args)
	return &tree.Op{Head: c.head(at, t), Name: name, Args: args}
}

func (c *checker) not(at syntax.Node, x tree.Node) tree.Node { return c.op(at, "not", types.Bool, x) }

func (c *checker) and(at syntax.Node, x, y tree.Node) tree.Node {
	return &tree.Logic{Head: c.head(at, types.Bool), X: x, Y: y}
}

func (c *checker) or(at syntax.Node, x, y tree.Node) tree.Node {
	return &tree.Logic{Head: c.head(at, types.Bool), Or: true, X: x, Y: y}
}

func (c *checker) fieldGet(at syntax.Node, x tree.Node, i int) tree.Node {
	var t *types.Type
	if owner := typeOf(x); owner.Kind == types.KindTuple {
		t = owner.Elems[i]
	} else if fields := c.fields(owner); i < len(fields) {
		t = fields[i].Type
	} else {
		return invalid()
	}
	return &tree.Op{Head: c.head(at, t), Name: "field.get", Args: []tree.Node{x}, Field: i}
}

func (c *checker) tuple(at syntax.Node, items ...tree.Node) tree.Node {
	parts := make([]*types.Type, len(items))
	for i, item := range items {
		parts[i] = typeOf(item)
	}
	return c.op(at, "new", c.types.Make(types.KindTuple, parts...), items...)
}

// tupleItems returns the items of a tuple that is written out, and otherwise nil.
func tupleItems(x tree.Node) []tree.Node {
	if op := asOp(x, "new"); op != nil && op.Type.Kind == types.KindTuple {
		return op.Args
	}
	return nil
}

func (c *checker) throw(at syntax.Node, kind string, message tree.Node) tree.Node {
	return c.op(at, "throw", types.Never, c.op(at, "new", types.Error, message, c.str(at, kind), c.str(at, "")))
}

// block returns statements as one, which is of type Never if one of them is.
func (c *checker) block(at syntax.Node, stmts ...tree.Node) tree.Node {
	t := types.Void
	if slices.ContainsFunc(stmts, func(s tree.Node) bool { return typeOf(s) == types.Never }) {
		t = types.Never
	}
	return &tree.Block{Head: c.head(at, t), Stmts: stmts}
}

func (c *checker) when(at syntax.Node, cond, then tree.Node) tree.Node {
	return &tree.If{Head: c.head(at, types.Void), Conds: []tree.Node{cond}, Arms: []tree.Node{then}}
}

func (c *checker) choose(at syntax.Node, cond, then, otherwise tree.Node) tree.Node {
	return &tree.If{Head: c.head(at, typeOf(then)), Conds: []tree.Node{cond}, Arms: []tree.Node{then}, Else: otherwise}
}

func (c *checker) assign(at syntax.Node, v *tree.Var, value tree.Node) tree.Node {
	v.Assigned = true
	return &tree.Assign{Head: c.head(at, types.Void), Var: v, Value: value}
}

// steps gathers the statements that must run before some value.
type steps []tree.Node

// variable adds a temporary that starts as x.
func (s *steps) variable(x tree.Node) *tree.Var {
	v := &tree.Var{Type: typeOf(x)}
	*s = append(*s, &tree.Let{Head: tree.Head{Type: types.Void, Line: x.Info().Line}, Var: v, Value: x})
	return v
}

// keep evaluates x now, and returns a node that gives its value as often as needed.
func (s *steps) keep(x tree.Node) tree.Node {
	if isConst(x) {
		return x
	}
	return &tree.Ref{Head: *x.Info(), Var: s.variable(x)}
}

// hold is keep for a value that is needed only within the current expression.
func (s *steps) hold(x tree.Node) tree.Node {
	kept := s.keep(x)
	if kept != x {
		(*s)[len(*s)-1].(*tree.Let).Brief = true
	}
	return kept
}

// then returns the steps followed by value.
func (s steps) then(value tree.Node) tree.Node {
	if len(s) == 0 {
		return value
	}
	return &tree.Block{Head: *value.Info(), Stmts: s, Value: value}
}
