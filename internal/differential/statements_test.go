package differential

import (
	"fmt"
	"strings"
)

func (g *generator) statements(n, depth int) {
	for range n {
		g.statement(depth)
	}
}

func (g *generator) statement(depth int) {
	kind, roll := pick(g, g.kinds), g.IntN(100)
	if depth <= 0 {
		roll = g.IntN(60)
	}
	switch {
	case roll < 40:
		if text := g.fill(kinds[kind].statements, 3); text != "" {
			g.line("%s", text)
		}
	case roll < 47:
		g.declare(kind)
	case roll < 52:
		g.use(kind, g.expr(kind, 3))
	case roll < 55 && len(g.funcs) > 0:
		f := pick(g, g.funcs)
		g.use(f.result, g.call(f, 1))
	case roll < 60:
		g.escape()
	case roll < 70:
		g.block("if "+g.expr("bool", 2), nil, func() { g.statements(1+g.IntN(2), depth-1) })
		if g.chance(50) {
			g.block("else", nil, func() { g.statements(1+g.IntN(2), depth-1) })
		}
	case roll < 77:
		g.try(depth)
	case roll < 80 && g.result != "":
		known := len(g.funcs) // a nested function is seen only in its block
		g.block("if true", nil, func() {
			g.smallFunction()
			f := g.funcs[known]
			g.loop(depth, func() { g.use(f.result, g.call(f, 1)) })
		})
		g.funcs = g.funcs[:known]
	case roll < 86:
		g.indexLoop(depth)
	default:
		g.loop(depth, func() {})
	}
}

// escape leaves early, now and then.
func (g *generator) escape() {
	ways := []string{`throw "thrown"`}
	if g.loops > 0 {
		ways = append(ways, "break", "continue", "break", "continue")
	}
	if g.result != "" {
		ways = append(ways, "return "+g.expr(g.result, 1))
	}
	g.line("if %s { %s }", g.expand("$int % $positive == 3", 2), pick(g, ways))
}

func (g *generator) try(depth int) {
	risk, hasFinally := g.risk, g.chance(35)
	g.risk = 60
	g.block("try", nil, func() { g.statements(1+g.IntN(3), depth-1) })
	g.risk = risk
	if !hasFinally || g.chance(70) {
		g.block("catch e", nil, func() {
			g.use("str", "e.message")
			g.statements(g.IntN(2), depth-1)
		})
	}
	if hasFinally {
		g.block("finally", nil, func() { g.statements(1, depth-1) })
	}
}

// loopHeads have a %s for each of the variables that they declare.
var loopHeads = []struct{ head, kinds string }{
	{"for %s in 0..$count", "int"},
	{"for %s in 0..$count", "int"},
	{"for %s in 0..($int & 15)", "int"},
	{"for %s in $small..=$count", "int"},
	{"for %s in ($int & 7)..($int & 15)", "int"},
	{"for %s in $count..$small by -1", "int"},
	{"for %s in $count..=0 by -$positive", "int"},
	{"for %s in $small..$count by $positive", "int"},
	{"for %s in 0..9 by (($int & 3) + 1)", "int"},
	{"for %s in math.max_int - 3..=math.max_int", "int"},
	{"for %s in math.min_int + 5..=math.min_int by -2", "int"},
	{"for (%s, %s) in enumerate(@ints, math.max_int - 9)", "int int"},
	{"for %s in @ints", "int"},
	{"for %s in @floats", "float"},
	{"for %s in @flags", "bool"},
	{"for %s in @strs", "str"},
	{"for %s in @str", "str"},
	{"for %s in @bytes", "int"},
	{"for %s in @recs", "rec"},
	{"for %s in @grid", "ints"},
	{"for %s in @table", "int"},
	{"for %s in @set", "int"},
	{"for (%s, %s) in enumerate(@ints)", "int int"},
	{"for (%s, %s) in zip(@ints, @floats)", "int float"},
	{"for (%s, %s) in @table.items()", "int int"},
	{"for (%s, %s) in @words.items()", "str int"},
	{"for (%s, %s) in @cells.items()", "key float"},
}

func (g *generator) loopBody(head string, declared []variable, depth int, extra func()) {
	g.loops++
	g.block(head, declared, func() {
		g.statements(g.IntN(2), depth-1)
		extra()
		g.statements(1+g.IntN(2), depth-1)
	})
	g.loops--
}

func (g *generator) loop(depth int, extra func()) {
	if g.chance(15) {
		counter := variable{g.name("w"), "int", true}
		g.line("let %s = 0", counter.name)
		head := fmt.Sprintf("while %s < %s", counter.name, pick(g, choices["count"]))
		if g.chance(30) {
			head += " and " + g.expr("bool", 2)
		}
		g.loops++
		g.block(head, []variable{counter}, func() {
			g.line("%s += 1", counter.name)
			extra()
			g.statements(1+g.IntN(3), depth-1)
		})
		g.loops--
		return
	}
	for {
		form := pick(g, loopHeads)
		head := g.expand(form.head, 1)
		if head == "" {
			continue
		}
		var declared []variable
		for kind := range strings.FieldsSeq(form.kinds) {
			v := variable{g.name("i"), kind, true}
			head, declared = strings.Replace(head, "%s", v.name, 1), append(declared, v)
		}
		g.loopBody(head, declared, depth, extra)
		return
	}
}

// indexLoops hold a range, then a statement in which I is the counter. These are
// the bounds checks that native code makes ahead of a loop.
var indexLoops = []string{
	"0..len(@ints): @int += @ints[I]",
	"1..len(@ints): @ints[I] = @ints[I - 1] + $int",
	"0..len(@ints) - 1: @ints[I], @ints[I + 1] = @ints[I + 1], @ints[I]",
	"$small..$count: total +%= @ints[I + $small]",
	"0..=len(@ints) - ($int & 1): total ^= @ints[I]",
	"($int & 3)..($int & 7): @ints[I + ($int & 3) - 1] += I",
	"0..$count: total +%= @ints[@int + I] +% @ints[len(@ints) - I - 1]",
	"len(@ints) - 1..=0 by -1: @ints[I] ^= total",
	"0..len(@floats): @floats[I] = @floats[I] * $float + @floats[0]",
	"0..len(@floats): total +%= @ints[I] +% bits(@floats[I])",
	"0..len(@bytes): @bytes[I] = (@bytes[I] + $int) & 255",
	"1..len(@flags): @flags[I] = @flags[I] != @flags[I - 1]",
	"0..len(@str): total +%= @str.byte(I + ($int & 1))",
	"0..len(@grid): total +%= @grid[I][0] +% @grid[0][I]",
	"0..len(@recs): @recs[I].n += @recs[0].n + I",
}

func (g *generator) indexLoop(depth int) {
	span, statement, ok := strings.Cut(g.fill(indexLoops, 1), ": ")
	if !ok {
		return
	}
	counter := variable{g.name("i"), "int", true}
	write := func() {
		g.loopBody("for "+counter.name+" in "+span, []variable{counter}, depth-1, func() {
			g.line("%s", strings.ReplaceAll(statement, "I", counter.name))
		})
	}
	g.block("try", nil, write)
	g.block("catch e", nil, func() { g.use("str", "e.message") })
}
