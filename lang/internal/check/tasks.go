package check

import (
	"fmt"

	"github.com/godwit-vm/godwit/lang/syntax"
	"github.com/godwit-vm/godwit/lang/tree"
	"github.com/godwit-vm/godwit/lang/types"
)

// Tasks are type-checked in full, but the bytecode has no way to start one, so each use is refused.

func (c *checker) spawn(x *syntax.Spawn) tree.Node {
	result := typeOf(c.callExpr(x.Call, nil))
	if result == types.Never {
		result = types.Void
	}
	options := map[string]*types.Type{
		"on": types.Str, "memory": types.Str, "cost": types.Float,
		"after": c.listOf(c.types.Make(types.KindTask)), "needs": c.types.Make(types.KindMap, types.Str, types.Int),
	}
	given := map[string]bool{}
	for _, option := range x.Options {
		switch {
		case option.Name == nil:
			c.fail(option.Value, "an option needs a name", `write it like with (on="pi4")`)
		case options[option.Name.Text] == nil:
			c.fail(option.Name, fmt.Sprintf("`spawn` has no option `%s`", option.Name.Text), suggest(option.Name.Text, sortedKeys(options), "it has"))
		case given[option.Name.Text]:
			c.fail(option.Name, fmt.Sprintf("`%s` is given twice", option.Name.Text), "remove one of them")
		default:
			given[option.Name.Text] = true
			c.spawnOption(option, options[option.Name.Text])
		}
	}
	return c.noTasks(x, "spawn", c.types.Make(types.KindTask, result))
}

func (c *checker) spawnOption(option syntax.Arg, want *types.Type) {
	value := c.operand(option.Value, want)
	if t := typeOf(value); option.Name.Text != "after" || t.Kind != types.KindList || t.Elems[0].Kind != types.KindTask {
		c.convert(value, want, option.Value)
	}
}

func (c *checker) await(x *syntax.Unary) tree.Node {
	switch t := typeOf(c.subject(x.X)); {
	case t == types.Invalid:
		return invalid()
	case t.Kind != types.KindTask:
		return c.fail(x.X, fmt.Sprintf("cannot await %s", a(t)), "`await` takes the handle that `spawn` gives")
	case len(t.Elems) == 0:
		return c.fail(x.X, "a plain `task` has no result to await", "declare it with its result's type, as in task[int]")
	default:
		return c.noTasks(x, "await", t.Elems[0])
	}
}

func (c *checker) noTasks(x syntax.Node, keyword string, t *types.Type) tree.Node {
	at := syntax.Span{Start: x.Where().Start, End: x.Where().Start + len(keyword)}
	c.fail(at, fmt.Sprintf("this version of Godwit has no `%s`", keyword), "a program is one task: call the function directly")
	return &tree.Block{Head: c.head(x, t)}
}
