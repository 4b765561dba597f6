package effects

import (
	"cmp"
	"slices"
	"strings"

	"github.com/godwit-vm/godwit/internal/lang/tree"
	"github.com/godwit-vm/godwit/internal/lang/types"
)

// What instructions do with their first operand. Any other just computes a value.
var (
	changing = []string{"list.set", "list.push", "list.pop", "list.insert", "list.remove", "list.extend", "list.clear",
		"map.set", "map.remove", "map.clear", "field.set", "any.set"}
	givingAPart = []string{"list.get", "list.pop", "list.remove", "map.get", "map.find", "map.get_or", "map.remove",
		"field.get", "any.get", "cursor.new", "cursor.value", "cast", "box", "move"}
	// These throw according to what their operands hold, which a program may mean to find out.
	probing = []string{"list.get", "list.set", "list.pop", "list.insert", "list.remove", "map.get", "map.remove",
		"any.get", "any.set", "cast", "str.char", "str.byte", "array.at"}
)

// pureGo begins the names of the Go functions that only compute a value.
var pureGo = []string{"any.", "array.", "bytes.", "chr", "format.", "hash.", "json.", "math.", "ord", "parse.", "re.", "round", "str.", "time.format", "time.parse"}

// A walker adds to a summary what one pass over its code finds.
type walker struct {
	*analysis
	*summary
	control set  // What the conditions around here read.
	left    set  // What has decided whether to leave before here.
	gone    bool // The code before here is sure to have left.
	inTry   bool
}

func (w *walker) deciding() set { return w.control.or(w.left) }

func (w *walker) use(reads set) { grow(w.analysis, &w.uses, w.uses.or(reads)) }

// show is for something that can be seen from outside.
func (w *walker) show(reads set) {
	w.use(reads.or(w.deciding()))
	grow(w.analysis, &w.outward, true)
}

// write is for a change to an object that is not followed further. The library's
// are judged by its caller, so that its scratch lists count for nothing.
func (w *walker) write(reads set) {
	if !w.fn.Library {
		w.use(reads.or(w.deciding()))
	}
	grow(w.analysis, &w.writes, true)
}

// risk is for what may throw. That tells of a variable only if the error is caught.
func (w *walker) risk(reads set) {
	grow(w.analysis, &w.risks, w.risks.or(reads))
	if w.inTry {
		w.use(reads)
	}
}

// flow notes that some variables are changed according to others. A variable's effect on itself is no use of it.
func (w *walker) flow(reads, changed set) {
	for n := range changed.all() {
		w.use(reads.or(w.deciding()).without(only(n)))
	}
}

func (w *walker) link(these, those set) {
	for n := range these.all() {
		w.links[n] = w.links[n].or(those)
	}
	for n := range those.all() {
		w.links[n] = w.links[n].or(these)
	}
}

func (w *walker) noteChange(at tree.Node, n int, c change) {
	if c.at.File == nil && !w.fn.Library {
		c.at = Place{w.fn.File, at.Info().Line}
	}
	old, known := w.changes[n]
	now := change{cmp.Or(old.at, c.at), old.inPlace || c.inPlace, cmp.Or(old.record, c.record)}
	w.changes[n], w.grown = now, w.grown || !known || now != old
}

func isShared(v *tree.Var) bool { return v.Global || v.Captured }

func (w *walker) declare(v *tree.Var, first value) {
	if isShared(v) {
		grow(w.analysis, &w.declares, w.declares.or(only(w.number(v))))
	}
	w.store(v, first)
}

func (w *walker) store(v *tree.Var, x value) {
	if v.Type.Kind == types.KindFunc && x.callee.fn == nil {
		x.callee.unknown = true
	}
	if !isShared(v) {
		old, known := w.locals[v]
		now := old.or(x).or(value{reads: w.deciding()})
		if !v.Assigned && (!known || old.truth == x.truth) {
			now.truth = x.truth
		}
		w.locals[v], w.grown = now, w.grown || now != old
		return
	}
	self := only(w.number(v))
	w.flow(x.reads, self)
	if isMutable(v.Type) {
		w.link(self, x.reads)
	}
	if now := w.holds[v].or(x.callee); now != w.holds[v] {
		w.holds[v], w.learnt = now, true
	}
}

func (w *walker) load(v *tree.Var) value {
	if v.Func != nil {
		return value{callee: callee{fn: v.Func}}
	}
	if !isShared(v) {
		return w.locals[v]
	}
	x := value{reads: only(w.number(v)), callee: w.holds[v]}
	if isMutable(v.Type) {
		x.within = x.reads
	}
	return x
}

func (w *walker) noteClosure(t *types.Type, fn *tree.Func) {
	if !w.isValue[fn] {
		w.isValue[fn] = true
		w.closures[t], w.learnt = append(w.closures[t], fn), true
	}
}

// under walks code that runs only as some variables decide.
func (w *walker) under(reads set, x tree.Node) value {
	outer := w.control
	w.control = outer.or(reads)
	result := w.eval(x)
	w.control = outer
	return result
}

// maybe is under, for code that may not run at all.
func (w *walker) maybe(reads set, x tree.Node) value {
	result := w.under(reads, x)
	w.gone = false
	return result
}

func (w *walker) leave() {
	w.left, w.gone = w.deciding(), true
}

func (w *walker) evalAll(nodes []tree.Node) []value {
	values := make([]value, len(nodes))
	for i, x := range nodes {
		values[i] = w.eval(x)
	}
	return values
}

func (w *walker) eval(node tree.Node) value {
	if w.gone || !w.afford(1) {
		return value{}
	}
	switch x := node.(type) {
	case *tree.Const:
		if x.Type == types.Bool {
			return value{truth: [...]truth{alwaysFalse, alwaysTrue}[x.Int]}
		}
	case *tree.Ref:
		return w.load(x.Var)
	case *tree.Op:
		return w.operate(x, w.evalAll(x.Args))
	case *tree.Call:
		return w.call(x, x.Func, x.Args, w.evalAll(x.Args))
	case *tree.CallGo:
		return w.callGo(x)
	case *tree.Closure:
		if x.Func.Name == TaskName {
			w.spawn(x.Func)
			break
		}
		w.noteClosure(x.Type, x.Func)
		return value{callee: callee{fn: x.Func}}
	case *tree.Logic:
		return w.logic(x)
	case *tree.If:
		return w.choose(x)
	case *tree.Block:
		w.evalAll(x.Stmts)
		return w.eval(x.Value)
	case *tree.Let:
		w.declare(x.Var, w.eval(x.Value))
	case *tree.LetFuncs:
		for _, v := range x.Vars {
			w.noteClosure(v.Type, v.Func)
		}
	case *tree.Assign:
		w.store(x.Var, w.eval(x.Value))
		if isShared(x.Var) {
			w.noteChange(x, w.number(x.Var), change{})
		}
	case *tree.Loop:
		w.loop(x)
	case *tree.Break, *tree.Continue:
		w.leave()
	case *tree.Return:
		grow(w.analysis, &w.result, w.result.or(w.eval(x.Value)).or(value{reads: w.deciding()}))
		w.leave()
	case *tree.Catch:
		outer := w.inTry
		w.inTry = true
		result := w.maybe("", x.Body)
		w.inTry = outer
		if x.Var != nil {
			w.declare(x.Var, value{})
		}
		return result.or(w.maybe("", x.Handler))
	case *tree.Finally:
		result := w.maybe("", x.Body)
		w.eval(x.Cleanup)
		return result
	}
	return value{}
}

func (w *walker) operate(x *tree.Op, args []value) value {
	result := value{reads: readsOf(args)}
	switch {
	case x.Name == "call.closure":
		return w.callValue(x, args)
	case x.Name == "not":
		result.truth = args[0].truth.negated()
	case x.Name == "throw" && w.fn.Library:
		w.risk(w.deciding())
	case x.Name == "throw" || x.Name == "random.seed":
		w.show(result.reads)
	case slices.Contains(changing, x.Name):
		w.mutate(x, args)
	}
	if slices.Contains(probing, x.Name) {
		w.risk(result.reads)
	}
	if slices.Contains(givingAPart, x.Name) && isMutable(x.Type) {
		result.within = args[0].within
	}
	result.callee.unknown = x.Type.Kind == types.KindFunc
	return result
}

func (w *walker) mutate(x *tree.Op, args []value) {
	changed := args[0].within
	if changed == "" {
		w.write(readsOf(args))
		return
	}
	c := change{inPlace: true}
	if x.Name == "field.set" {
		c.record = x.Args[0].Info().Type
	}
	for n := range changed.all() {
		w.noteChange(x, n, c)
	}
	w.flow(readsOf(args), changed)
	w.link(changed, readsOfMutable(x.Args[1:], args[1:]))
}

func (w *walker) callGo(x *tree.CallGo) value {
	args := w.evalAll(x.Args)
	reads := readsOf(args)
	if strings.HasPrefix(x.Name, "array.into.") {
		w.mutate(&tree.Op{Head: x.Head, Name: "list.set", Args: x.Args}, args)
	}
	if slices.ContainsFunc(pureGo, func(start string) bool { return strings.HasPrefix(x.Name, start) }) {
		w.risk(reads)
	} else {
		w.show(reads)
	}
	return value{reads: reads, callee: callee{unknown: x.Type.Kind == types.KindFunc}}
}

func (w *walker) logic(x *tree.Logic) value {
	first, decisive := w.eval(x.X), alwaysFalse
	if x.Or {
		decisive = alwaysTrue
	}
	if first.truth == decisive {
		return first
	}
	second := w.maybe(first.reads, x.Y)
	result := first.or(second)
	if first.truth != either || second.truth == decisive {
		result.truth = second.truth
	}
	return result
}

// choose passes over the arms that a constant rules out, as in a call with log=false.
func (w *walker) choose(x *tree.If) (result value) {
	var tested set
	sure := true
	last := x.Else
	for i, cond := range x.Conds {
		test := w.under(tested, cond)
		if test.truth == alwaysTrue {
			last = x.Arms[i]
			break
		}
		if test.truth == either {
			tested, sure = tested.or(test.reads), false
			result = result.or(w.maybe(tested, x.Arms[i]))
		}
	}
	result = result.or(w.under(tested, last))
	w.gone = w.gone && sure
	return result.or(value{reads: tested})
}

// loop lets what ends one pass decide all of the next.
func (w *walker) loop(x *tree.Loop) {
	w.left = w.left.or(w.exits[x])
	tested := w.maybe("", x.Cond).reads
	w.maybe(tested, x.Body)
	w.maybe(tested, x.Step)
	w.grown = w.grown || w.exits[x] != w.left
	w.exits[x] = w.left
}
