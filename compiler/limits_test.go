//go:build !race

package compiler_test

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/godwit-vm/godwit/lang"
)

func lines(n int, format string) string {
	var b strings.Builder
	for i := range n {
		fmt.Fprintf(&b, format+"\n", i, i+1)
	}
	return b.String()
}

func nest(n int, open, middle, end string) string {
	return strings.Repeat(open, n) + middle + strings.Repeat(end, n)
}

func TestLargeProgramsRun(t *testing.T) {
	for name, c := range map[string]struct{ program, want string }{
		"a long sum":       {"let x = 1\nprint(" + nest(9000, "x + ", "x", "") + ")", "9001"},
		"a long str sum":   {"let s = \"a\"\nprint(len(" + nest(9000, "s + ", "s", "") + "))", "9001"},
		"a long and":       {"let b = true\nprint(" + nest(9000, "b and ", "b", "") + ")", "true"},
		"a long chain":     {"print(\" a\"" + strings.Repeat(".trim()", 4000) + ")", "a"},
		"a long list":      {"print(sum([" + strings.Repeat("1, ", 70_000) + "]))", "70000"},
		"many empty lines": {strings.Repeat("\n", 1_000_000) + "print(1)", "1"},
		"a long map":       {"print(len({" + lines(10_000, "%d: %d,") + "}))", "10000"},
		"many statements":  {"let x = 4000\n" + lines(5000, "if x == %d { print(%d) } else if false { }"), "4001"},
		"a long else if":   {"let x = 4000\n" + strings.ReplaceAll(lines(5000, "if x == %d { print(%d) } else"), "\n", " ") + "{ }", "4001"},
		"many functions":   {lines(5000, "fn f%d() -> int { return f%d() }") + "fn f5000() -> int { return 7 }\nprint(f0())", "7"},
		"many records":     {lines(5000, "type R%d { next: R%d? = nil }") + "type R5000 { }\nprint(R0())", "R0(next=nil)"},
		"deep brackets":    {"print(" + nest(190, "(", "1", ")") + ", len(" + nest(190, "[", "1", "]") + "))", "1 1"},
		"deep blocks":      {nest(60, "if len(\"a\") == 1 { try { { ", "print(1)", " } } catch { } }"), "1"},
		"deep loops":       {nest(20, "for _ in 0..1 { ", "print(1)", " }"), "1"},
		"deep calls":       {"print(" + nest(60, "max(abs(", "1", "), 2.5)") + ")", "2.5"},
		"deep lambdas":     {"print(" + nest(60, "[1].map(fn(x) => ", "x", ").last()") + ")", "1"},
	} {
		t.Run(name, func(t *testing.T) {
			unit, err := compileText(c.program)
			if err != nil {
				t.Fatal(err)
			}
			if got := run(t, unit, nil); got != c.want+"\n" {
				t.Errorf("got %q, want %s", got, c.want)
			}
		})
	}
}

func TestHugeProgramsAreRefused(t *testing.T) {
	const huge = 300_000
	for name, c := range map[string]struct{ program, want string }{
		"a sum":          {"print(" + nest(200_000, "1 + ", "1", "") + ")", "too long"},
		"signs":          {"print(" + nest(huge, "-", "1", "") + ")", "too long"},
		"fields":         {"print(x" + strings.Repeat(".y", huge) + ")", "too long"},
		"brackets":       {nest(huge, "(", "1", ")"), "too deeply"},
		"open brackets":  {strings.Repeat("[", huge), "too deeply"},
		"blocks":         {nest(huge, "if true { ", "", "}"), "too deeply"},
		"f-strings":      {nest(huge, `f"{`, "1", `}"`), "too deeply"},
		"specs":          {`f"` + nest(huge, "{1:", "", "}") + `"`, "too deeply"},
		"lambdas":        {"let f = " + nest(huge/10, "fn() => ", "1", ""), "too deeply"},
		"ifs":            {nest(huge/10, "if ", "true", " { true } else { false }"), "too deeply"},
		"function types": {"let f: " + nest(huge/10, "fn() -> ", "int", "") + " = 1", "too deeply"},
		"clauses":        {"[1" + strings.Repeat(" for x in xs", huge/10) + "]", "too deeply"},
		"doubling types": {"let t0 = 1\n" + lines(100, "let t%[2]d = (t%[1]d, t%[1]d)"), "parts"},
		"finally blocks": {"fn f() { " + nest(40, "try { print(1) } finally { ", "", "}") + " }\nf()", "too large"},
		"variables":      {"fn f() {\n" + lines(66_000, "let v%d = %d") + "}\nf()", "variables"},
		"mistakes":       {lines(20_000, "print(a%d, b%d)"), "unknown name"},
	} {
		t.Run(name, func(t *testing.T) {
			_, err := compileText(c.program)
			var found lang.Diagnostics
			if !errors.As(err, &found) || !strings.Contains(found[0].Message, c.want) || len(err.Error()) > 10_000 {
				t.Errorf("got %.500v, want a short message with %q", err, c.want)
			}
		})
	}
}
