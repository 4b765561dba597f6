package check

import (
	"cmp"
	"fmt"

	"github.com/godwit-vm/godwit/internal/lang/tree"
	"github.com/godwit-vm/godwit/internal/lang/types"
	"github.com/godwit-vm/godwit/lang/internal/effects"
	"github.com/godwit-vm/godwit/lang/internal/syntax"
)

// spawn evaluates the call's arguments and then the options, and gives the host
// a closure that makes the call.
func (c *checker) spawn(x *syntax.Spawn) tree.Node {
	var before steps
	start := c.deferCall(x, &before, c.callExpr(x.Call, nil))
	handles, counts := c.listOf(c.types.Make(types.KindTask)), c.types.Make(types.KindMap, types.Str, types.Int)
	options := map[string]*types.Type{"on": types.Str, "memory": types.Str, "after": handles, "needs": counts, "cost": types.Float, "daemon": types.Bool}
	given := map[string]tree.Node{}
	for _, option := range x.Options {
		switch {
		case option.Name == nil:
			c.fail(option.Value, "an option needs a name", `write it like with (on="pi4")`)
		case options[option.Name.Text] == nil:
			c.fail(option.Name, fmt.Sprintf("`spawn` has no option `%s`", option.Name.Text), suggest(option.Name.Text, sortedKeys(options), "it has"))
		case given[option.Name.Text] != nil:
			c.fail(option.Name, fmt.Sprintf("`%s` is given twice", option.Name.Text), "remove one of them")
		default:
			given[option.Name.Text] = before.keep(c.spawnOption(option, options[option.Name.Text]))
		}
	}
	if start.Result == types.Invalid {
		return invalid()
	}
	args := []tree.Node{&tree.Closure{Head: c.head(x, c.funcType(start)), Func: start}}
	if len(given) > 0 {
		args = append(args,
			cmp.Or(given["on"], c.str(x, "")), cmp.Or(given["memory"], c.str(x, "")), cmp.Or(given["after"], c.op(x, "list.new", handles)),
			cmp.Or(given["needs"], c.op(x, "map.new", counts)), cmp.Or(given["cost"], c.float(x, 0)))
	}
	if daemon := given["daemon"]; daemon != nil {
		args = append(args, daemon)
	}
	return before.then(&tree.CallGo{Head: c.head(x, c.types.Make(types.KindTask, start.Result)), Name: "task.spawn", Args: args})
}

// deferCall adds the evaluation of a call's operands to before, and returns a
// function that captures them and does the rest.
func (c *checker) deferCall(at syntax.Node, before *steps, call tree.Node) *tree.Func {
	c.spawns = true
	fn := &tree.Func{Name: effects.TaskName, File: c.file, Span: at.Where(), Library: c.module == nil, Result: typeOf(call)}
	capture := func(operands []tree.Node) {
		for i, operand := range operands {
			if operands[i] = before.keep(operand); !isConst(operand) {
				v := operands[i].(*tree.Ref).Var
				v.Captured, fn.Captures = true, append(fn.Captures, v)
			}
		}
	}
	for block, ok := call.(*tree.Block); ok && block.Value != nil; block, ok = call.(*tree.Block) {
		*before, call = append(*before, block.Stmts...), block.Value
	}
	if fn.Result == types.Never {
		fn.Result = types.Void
	}
	switch node := call.(type) {
	case *tree.Call:
		capture(node.Args)
	case *tree.CallGo:
		capture(node.Args)
	case *tree.Op:
		capture(node.Args)
	default: // A built-in that is spelled out in place leaves nothing to defer.
		if fn.Result == types.Void {
			*before, call = append(*before, call), c.block(at)
		} else {
			value := []tree.Node{call}
			capture(value)
			call = value[0]
		}
	}
	if fn.Body = call; fn.Result != types.Void {
		fn.Body = &tree.Return{Head: c.head(at, types.Never), Value: c.trimmed(call, at)}
	}
	return fn
}

func (c *checker) spawnOption(option syntax.Arg, want *types.Type) tree.Node {
	value := c.operand(option.Value, want)
	if t := typeOf(value); option.Name.Text == "after" && t.Kind == types.KindList && t.Elems[0].Kind == types.KindTask {
		return value
	}
	return c.convert(value, want, option.Value)
}

func (c *checker) await(x *syntax.Unary) tree.Node {
	handle := c.subject(x.X)
	switch t := typeOf(handle); {
	case t == types.Invalid:
		return invalid()
	case t.Kind != types.KindTask:
		return c.fail(x.X, fmt.Sprintf("cannot await %s", a(t)), "`await` takes the handle that `spawn` gives")
	case len(t.Elems) == 0:
		return c.fail(x.X, "a plain `task` has no result to await", "declare it with its result's type, as in task[int]")
	default:
		return &tree.CallGo{Head: c.head(x, t.Elems[0]), Name: "task.await", Args: []tree.Node{handle}}
	}
}
