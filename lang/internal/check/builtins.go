package check

import (
	"fmt"
	"slices"

	"github.com/godwit-vm/godwit/internal/lang/tree"
	"github.com/godwit-vm/godwit/internal/lang/types"
	"github.com/godwit-vm/godwit/lang/internal/syntax"
)

// builtinCall checks a call of a function that the library declares with
// `= builtin "name"`, because no signature can describe it. It gives nil if the
// call is not of that form, having checked no argument.
func (c *checker) builtinCall(name string, call *call, f *function) tree.Node {
	positional := len(call.args)
	if i := slices.IndexFunc(call.args, func(arg *argument) bool { return arg.name != nil }); i >= 0 {
		positional = i
	}
	plain := positional == len(call.args)
	if call.typeArgs != nil {
		return nil
	}
	switch name {
	case "print", "eprint":
		if !repeatsName(call) {
			return c.print(call, "_"+name)
		}
	case "min", "max":
		if positional > 1 {
			return c.extreme(name, call, positional)
		}
	case "zip":
		if plain && positional > 0 && positional <= maxParams {
			seqs := make([]*sequence, positional)
			for i, arg := range call.args {
				seqs[i] = c.sequenceArgument(arg)
			}
			return c.lazyList(call.at, c.zipped(seqs...))
		}
	default:
		if slots, problem := c.match(call, f); problem == nil && slices.IsSorted(slots) {
			return c.fixedBuiltin(name, call)
		}
	}
	return nil
}

func repeatsName(call *call) bool {
	seen := map[string]bool{}
	for _, arg := range call.args {
		if arg.name != nil {
			if seen[arg.name.Text] {
				return true
			}
			seen[arg.name.Text] = true
		}
	}
	return false
}

// fixedBuiltin checks a built-in whose arguments are known to fit its declaration in number and order.
func (c *checker) fixedBuiltin(name string, call *call) tree.Node {
	at, args := call.at, call.args
	switch name {
	case "len":
		x := c.asRow(c.subjectArgument(args[0]))
		if typeOf(x).IsArray() {
			return c.callLibrary(at, "_first_length", x)
		}
		x = c.unwrap(x, at)
		if t := typeOf(x); !hasLength(t) && t != types.Any && t != types.Invalid {
			return c.fail(args[0].at, fmt.Sprintf("%s has no length", a(t)), "`len` takes a list, a map, a set, a heap, a str or bytes")
		}
		return c.op(at, "len", types.Int, x)
	case "assert":
		return c.assert(call)
	case "keys", "values", "items":
		return c.lazyList(at, c.mapSequence(args[0].value, name))
	case "reversed":
		seq := c.sequenceArgument(args[0])
		list := seq.list
		if list == nil {
			list = c.collect(at, seq)
		}
		if anyInvalid(list) {
			return list
		}
		return c.lazyList(at, c.listSequence(list, true))
	case "enumerate":
		seq := c.sequenceArgument(args[0])
		if len(args) == 1 {
			return c.lazyList(at, c.zipped(c.counting(c.int(at, 0)), seq))
		}
		start := c.convert(c.argument(args[1], types.Int), types.Int, args[1].at)
		return c.lazyList(at, c.flipped(c.zipped(seq, c.counting(start))))
	}
	return nil
}

// flipped turns each pair of a zipped sequence round, so that the parts run in one order and stand in the other.
func (c *checker) flipped(pairs *sequence) *sequence {
	if pairs.elem == types.Invalid {
		return pairs
	}
	elem := c.types.Make(types.KindTuple, pairs.elem.Elems[1], pairs.elem.Elems[0])
	return &sequence{elem: elem, open: func(w walker) pass {
		p := pairs.open(w)
		if items := tupleItems(p.item); items != nil {
			p.item = c.tuple(w.at, items[1], items[0])
		}
		return p
	}}
}

func (c *checker) subjectArgument(arg *argument) tree.Node {
	return c.required(c.settle(c.argument(arg, nil), arg.at), arg.at)
}

func (c *checker) sequenceArgument(arg *argument) *sequence {
	return c.walk(c.subjectArgument(arg), arg.at)
}

// extreme checks min or max of the first n arguments.
func (c *checker) extreme(name string, given *call, n int) tree.Node {
	values, places := make([]tree.Node, n), make([]syntax.Node, n)
	for i, arg := range given.args[:n] {
		if values[i], places[i] = c.argument(arg, nil), arg.at; n == len(given.args) {
			values[i] = c.required(values[i], arg.at)
		}
	}
	t := c.closed(given.at, c.common(values, places, nil, "arguments"))
	for i := range values {
		values[i] = c.convert(values[i], t, places[i])
	}
	if t.IsNumber() && n == len(given.args) && n <= maxParams {
		best := values[0]
		for _, value := range values[1:] {
			best = c.op(given.at, name+"."+t.Name, t, best, value)
		}
		return best
	}
	list := &argument{at: given.at, value: c.op(given.at, "list.new", c.listOf(t), values...)}
	return c.applyLibrary(&call{at: given.at, args: append([]*argument{list}, given.args[n:]...)}, name)
}
