package check

import (
	"fmt"
	"slices"
	"strings"

	"github.com/godwit-vm/godwit/internal/lang/tree"
	"github.com/godwit-vm/godwit/internal/lang/types"
	"github.com/godwit-vm/godwit/lang/internal/syntax"
)

// concat joins strs in one instruction, however the pieces were grouped.
func (c *checker) concat(at syntax.Node, pieces ...tree.Node) tree.Node {
	if anyInvalid(pieces...) {
		return invalid()
	}
	var args []tree.Node
	for i, piece := range pieces {
		text, constant := piece.(*tree.Const)
		switch inner := asOp(piece, "concat"); {
		case inner != nil && args == nil:
			args = inner.Args // taken over, so that a long chain is not copied at each link
		case inner != nil:
			args = append(args, inner.Args...)
		case constant && text.Str == "":
		case constant && args != nil && isShortText(args[len(args)-1]) && isShortText(piece):
			args[len(args)-1] = c.str(at, args[len(args)-1].(*tree.Const).Str+text.Str)
		default:
			args = append(slices.Grow(args, len(pieces)-i), piece)
		}
	}
	switch len(args) {
	case 0:
		return c.str(at, "")
	case 1:
		return args[0]
	}
	return &tree.Op{Head: c.head(at, types.Str), Name: "concat", Args: args}
}

// isShortText keeps constants that double one another from filling the memory.
func isShortText(x tree.Node) bool {
	text, ok := x.(*tree.Const)
	return ok && len(text.Str) < 1024
}

// printable checks a value that is to be shown, which may be anything.
func (c *checker) printable(x tree.Node, at syntax.Node) tree.Node {
	if t := typeOf(x); t.Open {
		return c.convert(x, c.filled(t), at)
	}
	return c.settle(x, at)
}

func (c *checker) toStr(x tree.Node, at syntax.Node) tree.Node {
	if typeOf(x) == types.Str {
		return x
	}
	return c.op(at, "to.str", types.Str, x)
}

func (c *checker) fstring(x *syntax.FString) tree.Node {
	pieces := make([]tree.Node, len(x.Parts))
	for i, part := range x.Parts {
		if hole, ok := part.(*syntax.Hole); ok {
			pieces[i] = c.hole(hole)
		} else {
			pieces[i] = c.expr(part, nil)
		}
	}
	return c.concat(x, pieces...)
}

func (c *checker) hole(x *syntax.Hole) tree.Node {
	value := c.printable(c.operand(x.X, nil), x.X)
	if x.Repr {
		value = c.callLibrary(x, "_literal", value)
	}
	if x.Spec == nil || len(x.Spec.Parts) == 0 || anyInvalid(value) {
		return c.toStr(value, x)
	}
	spec, t := c.fstring(x.Spec), typeOf(value)
	switch {
	case t.Nullable():
		value = c.convert(value, types.Any, x)
	case !t.IsNumber() && !t.IsComplex():
		value = c.toStr(value, x)
	}
	// The type letter is checked now, so that a long job does not fail in its last line.
	if written, ok := spec.(*tree.Const); ok && written.Str != "" {
		letter := written.Str[len(written.Str)-1:]
		switch {
		case t.Required() == types.Float && strings.Contains("bcdoxX", letter):
			return c.fail(x.Spec, fmt.Sprintf("the format `%s` is for ints, but this is a float", letter), "write .0f for no decimals, or convert with round(x) or int(x)")
		case t.IsArray() && strings.Contains("bcdoxXeEfFgG%", letter):
			return c.fail(x.Spec, fmt.Sprintf("the format `%s` is for numbers, but this is %s", letter, a(t)), "write {a.round(2)} for two decimals")
		case typeOf(value) == types.Str && strings.Contains("bcdoxXeEfFgG%", letter):
			return c.fail(x.Spec, fmt.Sprintf("the format `%s` is for numbers, but this is %s", letter, a(t)), "other values take only a width, as in >8")
		}
	}
	return c.callLibrary(x, "_format", value, spec)
}

// print checks print or eprint, which become one call of the library's write.
func (c *checker) print(call *call, write string) tree.Node {
	var before steps
	values := make([]tree.Node, 0, len(call.args))
	holds := len(call.args) > 1 && slices.ContainsFunc(call.args, mayHaveEffect)
	options := map[string]tree.Node{"sep": c.str(call.at, " "), "end": c.str(call.at, "\n")}
	for _, arg := range call.args {
		switch {
		case arg.name == nil:
			// A list is shown as it stands once every argument has run.
			value := c.printable(c.argument(arg, types.Any), arg.at)
			if holds {
				value = before.hold(value)
			}
			values = append(values, c.toStr(value, arg.at))
		case options[arg.name.Text] == nil:
			c.fail(arg.name, fmt.Sprintf("`print` has no parameter `%s`", arg.name.Text), "it takes sep= and end=, once each; eprint writes to standard error")
		default:
			options[arg.name.Text] = before.hold(c.convert(c.argument(arg, types.Str), types.Str, arg.at))
		}
	}
	pieces := make([]tree.Node, 0, 2*len(values)+1)
	for i, value := range values {
		if i > 0 {
			pieces = append(pieces, options["sep"])
		}
		pieces = append(pieces, value)
	}
	return before.then(c.callLibrary(call.at, write, c.concat(call.at, append(pieces, options["end"])...)))
}

func mayHaveEffect(arg *argument) bool {
	switch arg.expr.(type) {
	case *syntax.Name, *syntax.Int, *syntax.Float, *syntax.Str:
		return false
	}
	return true
}
