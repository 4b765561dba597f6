// Package differential tests the engines against each other. It writes random
// well-typed programs, runs each in several ways that must all agree, and cuts
// down any that do not.
//
// For a long run, on this CPU or another:
//
//	go test ./internal/differential -run Random -timeout 0 -seed 1000 -for 30m
//	GOARCH=arm64 go test -exec qemu-aarch64 ./internal/differential -run Random -for 5m
package differential

import (
	"cmp"
	"fmt"
	"math/rand/v2"
	"regexp"
	"slices"
	"strings"
)

type variable struct {
	name, kind string
	fixed      bool // it must not be assigned
}

type function struct {
	name, result string
	params       []string
}

type generator struct {
	*rand.Rand
	out    strings.Builder
	indent int
	names  int
	kinds  []string // those that this program favours, with repeats
	risk   int      // the percentage of chances to throw that it takes

	scope  []variable
	funcs  []function
	loops  int    // round this point, in this function
	result string // of this function, or "" where there can be no return
}

// Generate returns the program of a seed. Each line is a whole statement or one
// end of a block, which is what [Reduce] needs.
func Generate(seed uint64) string {
	g := &generator{Rand: rand.New(rand.NewPCG(seed, 0)), kinds: []string{"int", "int", "int"}}
	// A program with few types uses each heavily, so that its values meet.
	for range 1 + g.IntN(5) {
		g.kinds = append(g.kinds, pick(g, allKinds))
	}
	if g.chance(50) {
		g.kinds = append(g.kinds, "float", "ints")
	}
	g.risk = pick(g, []int{0, 3, 10, 40})
	g.out.WriteString(preamble)
	for _, kind := range g.kinds {
		g.declare(kind)
	}
	for range g.IntN(4) {
		g.smallFunction()
	}
	for range 1 + g.IntN(3) {
		g.function()
	}
	for range 1 + g.IntN(3) {
		g.drive()
	}
	g.line("let late = 7")
	g.drive()
	g.show(g.scope)
	g.line("print(total)")
	return g.out.String()
}

func pick[T any](g *generator, from []T) T { return from[g.IntN(len(from))] }

func (g *generator) chance(percent int) bool { return g.IntN(100) < percent }

func (g *generator) line(format string, args ...any) {
	fmt.Fprintf(&g.out, strings.Repeat("    ", g.indent)+format+"\n", args...)
}

func (g *generator) name(prefix string) string {
	g.names++
	return fmt.Sprint(prefix, g.names)
}

// block writes a block whose head declares some variables.
func (g *generator) block(head string, declared []variable, body func()) {
	outer := len(g.scope)
	g.line("%s {", head)
	g.indent, g.scope = g.indent+1, append(g.scope, declared...)
	body()
	g.indent, g.scope = g.indent-1, g.scope[:outer]
	g.line("}")
}

func (g *generator) declare(kind string) {
	v := variable{name: g.name("v"), kind: kind}
	value := g.expand(pick(g, kinds[kind].leaves), 0)
	if g.indent > 0 && g.chance(70) {
		value = g.expr(kind, 2)
	}
	g.line("let %s: %s = %s", v.name, kinds[kind].spelling, value)
	g.scope = append(g.scope, v)
}

// variable picks one that is in scope, most often a recent one, or gives "".
func (g *generator) variable(kind string, assigned bool) string {
	found := slices.DeleteFunc(slices.Clone(g.scope), func(v variable) bool { return v.kind != kind || assigned && v.fixed })
	if len(found) == 0 {
		return ""
	}
	return found[max(g.IntN(len(found)), g.IntN(len(found)))].name
}

var hole = regexp.MustCompile(`[$@][a-z]+`)

// expand fills the holes of a template, or gives "" if it cannot.
func (g *generator) expand(template string, depth int) string {
	template, risky := strings.CutPrefix(template, "!")
	ok, bound := !risky || g.chance(g.risk), map[string]string{}
	for _, h := range hole.FindAllString(template, -1) {
		if h[0] == '@' && bound[h] == "" {
			bound[h] = g.variable(h[1:], true)
			ok = ok && bound[h] != ""
		}
	}
	if !ok {
		return ""
	}
	return hole.ReplaceAllStringFunc(template, func(h string) string {
		if h[0] == '@' {
			return bound[h]
		}
		if words, ok := choices[h[1:]]; ok {
			return pick(g, words)
		}
		return g.expr(h[1:], depth-1)
	})
}

// fill expands the first that it can of some templates taken at random.
func (g *generator) fill(templates []string, depth int) string {
	for range 20 {
		if text := g.expand(pick(g, templates), depth); text != "" {
			return text
		}
	}
	return ""
}

func (g *generator) expr(kind string, depth int) string {
	if depth > 0 && g.chance(75) {
		if len(g.funcs) > 0 && g.chance(20) {
			if f := pick(g, g.funcs); f.result == kind {
				return g.call(f, depth-1)
			}
		}
		if text := g.fill(kinds[kind].exprs, depth); text != "" {
			return text
		}
	}
	if name := g.variable(kind, false); name != "" && g.chance(80) {
		return name
	}
	return g.fill(kinds[kind].leaves, 0)
}

func (g *generator) call(f function, depth int) string {
	args := make([]string, len(f.params))
	for i, kind := range f.params {
		args[i] = g.expr(kind, depth)
	}
	return f.name + "(" + strings.Join(args, ", ") + ")"
}

// define writes a function, which later code may call.
func (g *generator) define(params int, body func(f function, params []variable)) {
	f := function{name: g.name("f"), result: pick(g, g.kinds)}
	var declared []variable
	var spelled []string
	for range params {
		v := variable{name: g.name("p"), kind: pick(g, g.kinds)}
		f.params, declared, spelled = append(f.params, v.kind), append(declared, v), append(spelled, v.name+": "+kinds[v.kind].spelling)
	}
	loops, result := g.loops, g.result
	g.loops, g.result = 0, f.result
	g.block(fmt.Sprintf("fn %s(%s) -> %s", f.name, strings.Join(spelled, ", "), kinds[f.result].spelling), declared, func() {
		body(f, declared)
		g.line("return %s", g.expr(f.result, 2))
	})
	g.loops, g.result, g.funcs = loops, result, append(g.funcs, f)
}

// smallFunction writes one that is likely to be inlined.
func (g *generator) smallFunction() {
	g.define(g.IntN(4), func(function, []variable) { g.statements(g.IntN(3), 1) })
}

func (g *generator) function() {
	g.define(pick(g, []int{0, 1, 2, 3, 4, 9, 18}), func(f function, params []variable) {
		outer := len(g.scope) - len(params)
		for range pick(g, []int{1, 2, 3, 5, 8, 30}) {
			g.declare(pick(g, g.kinds))
		}
		if g.chance(20) {
			g.block("if budget > 0", nil, func() {
				g.line("budget -= 1")
				g.use(f.result, g.call(f, 1))
			})
		}
		g.statements(1+g.IntN(4), 3)
		g.show(g.scope[outer:])
	})
}

// use makes a value count towards the output.
func (g *generator) use(kind, value string) {
	if kind != "int" {
		value = cmp.Or(map[string]string{"float": "bits"}[kind], "digest") + "(" + value + ")"
	}
	g.line("total = total *%% 31 +%% %s", value)
}

// show keeps variables live, and makes their values count.
func (g *generator) show(variables []variable) {
	for _, v := range variables {
		if g.chance(80) {
			g.use(v.kind, v.name)
		}
	}
}

// drive writes top-level code that calls a function again and again.
func (g *generator) drive() {
	pass := variable{g.name("i"), "int", true}
	g.block(fmt.Sprintf("for %s in 0..%d", pass.name, pick(g, []int{2, 5, 12, 130})), []variable{pass}, func() {
		g.line("budget = %d", pick(g, []int{0, 3, 20}))
		g.block("try", nil, func() {
			f := g.funcs[len(g.funcs)-1-g.IntN(min(3, len(g.funcs)))]
			g.use(f.result, g.call(f, 1))
			g.statements(g.IntN(3), 2)
		})
		g.block("catch e", nil, func() { g.line("print(e.kind, e.message, e.trace)") })
	})
	g.line("print(total)")
}
