package ssa

import "maps"

// A memory tells apart the contents that each class of memory has had: two
// loads of one address agree if its class has the same version at both.
type memory struct {
	all      int // the version of every class that is not in versions
	versions map[Alias]int
}

func (m *memory) version(a Alias) int {
	if a.Space == Immutable {
		return 0
	}
	return max(m.all, m.versions[a])
}

// A form is all that decides a value's result.
type form struct {
	op           Op
	cond         Cond
	float        bool
	width, scale uint8
	args         [4]*Value
	imm          int64
	version      int
}

// A finding is a value that serves for a form in the blocks that where dominates.
type finding struct {
	value *Value
	where *Block
}

type numbering struct {
	*Graph
	final    bool
	found    map[form][]finding
	memories []memory // at the end of each block
	clock    int
}

// numberValues finds values that repeat an earlier one, loads that a store has
// answered, and guards that cannot fail. The final time, it also learns from
// branches, and points the uses of a guard at the value that it checks.
func (g *Graph) numberValues(final bool) {
	n := numbering{Graph: g, final: final, found: map[form][]finding{}, memories: make([]memory, len(g.Blocks))}
	dropped := map[*Value]bool{}
	for _, b := range g.Blocks {
		mem := n.memoryAt(b)
		if final && len(b.Preds) == 1 && b.Preds[0].Last().Op == Branch {
			n.learnBranch(b)
		}
		old, build := b.Values, &Builder{Graph: g, block: b}
		b.Values = make([]*Value, 0, len(old))
		for _, v := range old {
			n.resolveArgs(v)
			if v.replacement == nil && v.Op.isPure() {
				v.replacement = refold(build, v)
			}
			if v.replacement == nil && n.repeats(v, b, &mem) {
				dropped[v] = true
			}
			b.Values = append(b.Values, v)
		}
		n.memories[b.ID] = mem
	}
	if final {
		n.bypassGuards()
	}
	g.sweep(func(v *Value) bool { return !dropped[v] })
}

func (n *numbering) resolveArgs(v *Value) {
	for i, arg := range v.Args {
		v.Args[i] = n.plain(arg)
	}
}

// plain returns what stands for v: the final time, never a guard.
func (n *numbering) plain(v *Value) *Value {
	for v = resolve(v); n.final && v.Op == Guard; {
		v = resolve(v.Args[2])
	}
	return v
}

func (n *numbering) bypassGuards() {
	bypass := func(values []*Value) {
		for i, v := range values {
			values[i] = n.plain(v)
		}
	}
	for _, b := range n.Blocks {
		for _, phi := range b.Phis {
			bypass(phi.Args)
		}
		for _, v := range b.Values {
			for s := v.State; s != nil; s = s.Caller {
				bypass(s.Values)
			}
		}
	}
	for _, b := range n.Blocks {
		b.Entry = nil
		for _, v := range b.Values {
			if v.Op == Guard {
				v.Args = v.Args[:2]
			}
		}
	}
}

// refold returns something simpler than v, whose arguments may have become
// constants since it was built, or nil.
func refold(b *Builder, v *Value) *Value {
	switch {
	case v.Op == Compare || v.Op == Select:
		if _, known := v.test().decide(); !known {
			return nil
		}
		if v.Op == Select {
			return b.Select(v.test(), v.Args[2], v.Args[3])
		}
		return b.Compare(v.test())
	case v.Op < ByteSwap:
		return b.foldInts(v.Op, v.Args[0], v.Args[1])
	}
	return nil
}

func (n *numbering) memoryAt(b *Block) memory {
	if len(b.Preds) == 0 {
		return memory{versions: map[Alias]int{}}
	}
	first := n.memories[b.Preds[0].ID]
	mem := memory{first.all, maps.Clone(first.versions)}
	if b.IsHeader() {
		for a := range b.Loop.writes {
			n.change(&mem, a)
		}
		return mem
	}
	for _, pred := range b.Preds[1:] {
		other := n.memories[pred.ID]
		if other.all != first.all {
			n.change(&mem, Alias{Space: Anything})
			break
		}
		for _, side := range []memory{first, other} {
			for a := range side.versions {
				if first.version(a) != other.version(a) {
					n.change(&mem, a)
				}
			}
		}
	}
	return mem
}

func (n *numbering) change(mem *memory, a Alias) {
	if n.clock++; a.Space == Anything {
		mem.all = n.clock
		clear(mem.versions)
	} else {
		mem.versions[a] = n.clock
	}
}

func testForm(t Test) form { return form{op: Guard, cond: t.Cond, args: [4]*Value{t.X, t.Y}} }

// testOfEdge returns what holds in b, whose one predecessor ends with a Branch.
func testOfEdge(b *Block) Test {
	from := b.Preds[0]
	if from.Succs[0] != b {
		return from.Last().test().Not()
	}
	return from.Last().test()
}

func (n *numbering) learnBranch(b *Block) {
	from, t := b.Preds[0], testOfEdge(b)
	n.record(testForm(t), t.X, b)
	if !from.IsHeader() {
		return
	}
	if c, ok := counterOf(from.Loop); ok && c.body == b && t.Cond == Lt && c.first.Op == Const && c.first.Imm >= 0 {
		n.record(testForm(Test{ULt, t.X, t.Y}), t.X, b)
	}
}

func (n *numbering) record(f form, v *Value, where *Block) {
	n.found[f] = append(n.found[f], finding{v, where})
}

// lookUp returns the earlier value of a form, or records v as the first.
func (n *numbering) lookUp(f form, v *Value, b *Block) *Value {
	findings := n.found[f]
	for i := len(findings) - 1; i >= max(0, len(findings)-8); i-- {
		if findings[i].where.dominates(b) {
			return findings[i].value
		}
	}
	n.record(f, v, b)
	return nil
}

// repeats gives v a replacement if it has one, and notes its effect on memory.
// It reports whether v is a guard that is not needed.
func (n *numbering) repeats(v *Value, b *Block, mem *memory) bool {
	for _, a := range v.changes() {
		n.change(mem, a)
	}
	f := form{op: v.Op, cond: v.Cond, float: v.Float, width: v.Width, scale: v.Scale, imm: v.Imm}
	copy(f.args[:], v.Args)
	switch {
	case v.Op == Store && v.Width == 8:
		f.op, f.float, f.args[2], f.version = Load, v.Args[2].Float, nil, mem.version(v.Alias)
		n.record(f, v.Args[2], b)
	case v.Op == Load:
		f.version = mem.version(v.Alias)
		v.replacement = n.lookUp(f, v, b)
	case v.Op == Guard:
		if holds, known := v.test().decide(); known && holds {
			v.replacement = v.Args[2]
			break
		}
		earlier := n.lookUp(testForm(v.test()), v, b)
		if earlier != nil && !n.final && earlier.Args[2] == v.Args[2] {
			v.replacement = earlier
		}
		return earlier != nil && n.final
	case v.Op.isPure():
		if v.Op.Commutes() && f.args[0].ID > f.args[1].ID {
			f.args[0], f.args[1] = f.args[1], f.args[0]
		}
		v.replacement = n.lookUp(f, v, b)
	}
	return false
}
