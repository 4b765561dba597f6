//go:build !race

package differential

import (
	"fmt"
	"math"
	"math/big"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/godwit-vm/godwit/compiler"
	"github.com/godwit-vm/godwit/internal/vm/bytecode"
	"github.com/godwit-vm/godwit/stdlib"
	"github.com/godwit-vm/godwit/stdlib/prelude"
	"github.com/godwit-vm/godwit/vm"
)

// edgeInts lie on both sides of where sums, products and powers stop fitting.
var edgeInts = []int64{
	0, 1, -1, 2, -2, 3, 62, 63, 64, 4096, -4096, 1 << 31, -1 << 31, 1 << 32, 3037000499, 3037000500, -3037000500,
	1 << 62, -1 << 62, math.MaxInt64 - 1, math.MaxInt64, math.MinInt64 + 1, math.MinInt64,
}

func literal(n int64) string { return fmt.Sprintf("(%d)", n) }

func listOf(ints []int64) string {
	return strings.ReplaceAll(fmt.Sprint(ints), " ", ", ")
}

// exactly returns what x op y prints, or the kind of its error, going by math/big.
func exactly(x int64, op string, y int64) string {
	a, b, result := big.NewInt(x), big.NewInt(y), new(big.Int)
	switch strings.TrimSuffix(op, "%") {
	case "+":
		result.Add(a, b)
	case "-":
		result.Sub(a, b)
	case "*":
		result.Mul(a, b)
	case "//":
		if y == 0 {
			return "zero"
		}
		// Div rounds down only if the divisor is positive.
		result.Div(a.Mul(a, big.NewInt(int64(b.Sign()))), b.Abs(b))
	case "**":
		if y < 0 {
			return "value"
		}
		result.Exp(a, big.NewInt(min(y, 64+y&1)), nil) // Past 64, only the parity matters.
	}
	if strings.HasSuffix(op, "%") {
		return fmt.Sprint(int64(result.And(result, new(big.Int).SetUint64(math.MaxUint64)).Uint64()))
	}
	if !result.IsInt64() {
		return "overflow"
	}
	return result.String()
}

func TestIntArithmeticIsExactOrThrows(t *testing.T) {
	for _, op := range strings.Fields("+ - * // ** +% -% *%") {
		var source, want strings.Builder
		source.WriteString("fn show(f: fn(int) -> int, n: int) { try { print(f(n)) } catch e { print(e.kind) } }\n")
		for _, x := range edgeInts {
			// Each engine has its own ways with a constant on either side, and the checker with two.
			fmt.Fprintf(&source, "for y in %s {\n", listOf(edgeInts))
			fmt.Fprintf(&source, "show(fn(n) => %s %s n, y)\n", literal(x), op)
			fmt.Fprintf(&source, "show(fn(n) => n %s %s, y)\n", op, literal(x))
			fmt.Fprintf(&source, "show(fn(n) -> int { n %s= y; return n }, %d)\n}\n", op, x)
			for _, y := range edgeInts {
				fmt.Fprintf(&want, "%s\n%s\n%[1]s\n", exactly(x, op, y), exactly(y, op, x))
			}
			for _, y := range edgeInts {
				fmt.Fprintf(&source, "try { print(%s %s %s) } catch e { print(e.kind) }\n", literal(x), op, literal(y))
				fmt.Fprintln(&want, exactly(x, op, y))
			}
		}
		read := func(string) ([]byte, error) { return []byte(source.String()), nil }
		unit, err := compiler.Compile("edges.gw", compiler.Options{ReadFile: read, Library: prelude.FS()})
		if err != nil {
			t.Fatal(err)
		}
		for _, e := range engines {
			program, err := vm.Load([]*bytecode.Unit{unit}, stdlib.Funcs())
			if err != nil {
				t.Fatal(err)
			}
			r := start(program, e.engine, new(Coverage))
			r.finish()
			if got := r.out.text.String(); got != want.String() {
				t.Errorf("%s, against math/big: %v", op, difference(e.name, got, want.String()))
			}
		}
	}
}

// A prover writes functions from whose tests, masks and loops native code learns
// ranges, and whose arithmetic overflows right at the ends of those.
type prover struct{ *rand.Rand }

func (p prover) oneOf(words ...string) string { return words[p.IntN(len(words))] }

func (p prover) edge() string { return literal(edgeInts[p.IntN(len(edgeInts))]) }

func (p prover) operand() string { return p.oneOf("a", "b", "a", "b", "c", p.edge(), "1") }

func (p prover) value(depth int) string {
	if depth == 0 {
		return p.operand()
	}
	x, y := p.value(p.IntN(depth)), p.value(p.IntN(depth))
	return "(" + p.oneOf(
		x+p.oneOf(" + ", " - ", " * ")+y, x+p.oneOf(" + ", " - ", " * ")+y, x+p.oneOf(" + ", " - ", " * ")+p.edge(),
		x+p.oneOf(" +% ", " -% ", " *% ", " & ", " | ", " ^ ", " % ", " // ")+y, x+p.oneOf(" & ", " % ", " // ")+p.edge(),
		x+p.oneOf(" >> ", " >>> ", " << ")+p.oneOf("1", "2", "31", "32", "62", "63", "("+y+" & 3)"),
		p.oneOf("-", "abs")+"("+x+")", p.oneOf("min(", "max(")+x+", "+y+")", x+" ** "+p.oneOf("2", "3"), "len(xs)", "xs["+x+"]",
	) + ")"
}

func (p prover) statement(depth int) string {
	v := p.oneOf("a", "b", "c")
	if depth == 0 {
		return p.oneOf(v+" = "+p.value(2), v+p.oneOf(" += ", " -= ")+p.operand(), v+" += 1", v+" -= 1", v+" *= 2", v+" +%= 1")
	}
	test := p.value(p.IntN(2)) + p.oneOf(" < ", " <= ", " > ", " >= ", " == ", " != ") + p.operand()
	first, second := p.statement(p.IntN(depth)), p.statement(p.IntN(depth))
	return p.oneOf(
		fmt.Sprintf("if %s { %s }", test, first),
		fmt.Sprintf("if %s { %s } else { %s }", test, first, second),
		fmt.Sprintf("%s; %s", first, second),
		fmt.Sprintf("for _ in 0..3 { if %s { break }; %s; %s }", test, first, second),
		fmt.Sprintf("for i in a..b { c ^= (i + b) * (i - %s + 1); if i & 3 == 3 { break } }", p.operand()),
		fmt.Sprintf("for i in %s..=%s { c = i + %s; %s; if i & 3 == 3 { break } }", p.operand(), p.operand(), p.operand(), first),
	)
}

func TestNoNeededOverflowCheckIsRemoved(t *testing.T) {
	for seed := *firstSeed; seed < *firstSeed+*programs/5; seed++ {
		p := prover{rand.New(rand.NewPCG(seed, 2))}
		source := fmt.Sprintf("let edges = %s\n", listOf(edgeInts))
		for i := range 8 {
			source += fmt.Sprintf("fn f%d(a: int, b: int, xs: [int]) -> any {\nlet c = %s\n%s\n%s\nreturn (%s, a, b, c)\n}\n",
				i, p.edge(), p.statement(2), p.statement(1), p.value(1))
			source += fmt.Sprintf("for a in edges { for b in edges { try { print(f%d(a, b, edges)) } catch e { print(e.message) } } }\n", i)
		}
		if err := Compare(source, seed, new(Coverage)); err != nil {
			t.Fatalf("seed %d: %v\n%s", seed, err, source)
		}
	}
}
