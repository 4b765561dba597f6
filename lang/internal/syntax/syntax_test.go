package syntax

import (
	"fmt"
	"slices"
	"testing"

	"github.com/godwit-vm/godwit/lang/source"
)

func parse(t *testing.T, text string) *File {
	t.Helper()
	file, found := Parse(source.NewFile("test.gw", "test.gw", []byte(text)))
	if found != nil {
		t.Fatal(found)
	}
	return file
}

// grouped spells an expression with parentheses around each operator, and takes the rest from its span.
func grouped(file *source.File, x Expr) string {
	switch x := x.(type) {
	case *Binary:
		return fmt.Sprintf("(%s %s %s)", grouped(file, x.X), x.Op, grouped(file, x.Y))
	case *Unary:
		return fmt.Sprintf("(%s %s)", x.Op, grouped(file, x.X))
	case *Cast:
		return fmt.Sprintf("(%s : %s)", grouped(file, x.X), file.Slice(x.Type.Span))
	case *Range:
		return fmt.Sprintf("(%s to %s step %s)", grouped(file, x.From), grouped(file, x.To), grouped(file, x.Step))
	}
	return file.Slice(x.Where())
}

func TestPrecedence(t *testing.T) {
	for text, want := range map[string]string{
		"a or b and not c == d":                       "(a or (b and (not (c == d))))",
		"a not in b + 1..c ?? d by -e":                "(a not in ((b + 1) to (c ?? d) step (- e)))",
		"a ?? b | c ^ d & e << f + g * h":             "(a ?? (b | (c ^ (d & (e << (f + (g * h)))))))",
		"a - b - c":                                   "((a - b) - c)",
		"-a ** -b ** c":                               "(- (a ** (- (b ** c))))",
		"2 * -a as int + 1":                           "((2 * ((- a) : int)) + 1)",
		"a is {str: [int?]} and b":                    "((a : {str: [int?]}) and b)",
		"await a.b[0](c) + spawn f(x) with (on=\"\")": "((await a.b[0](c)) + spawn f(x) with (on=\"\"))",
		"not a +\n b\n  .c":                           "(not (a + b\n  .c))",
	} {
		file := parse(t, text)
		if got := grouped(file.Source, file.Stmts[0].(*ExprStmt).X); got != want || len(file.Stmts) != 1 {
			t.Errorf("%s: got %s, want %s", text, got, want)
		}
	}
}

func TestStatementsAndCommentsKeepTheirPlaces(t *testing.T) {
	file := parse(t, "# one\nlet a = \"#\"; f(a, # two\n  fn() { b\n c })\nif a { }\n# three\nelse { }\ntype = {\n1: 2\n}")
	var got []string
	for _, stmt := range file.Stmts {
		got = append(got, file.Source.Slice(stmt.Where()))
	}
	for _, comment := range file.Comments {
		got = append(got, file.Source.Slice(comment))
	}
	want := []string{`let a = "#"`, "f(a, # two\n  fn() { b\n c })", "if a { }\n# three\nelse { }", "type = {\n1: 2\n}", "# one", "# two", "# three"}
	if !slices.Equal(got, want) {
		t.Errorf("got %q", got)
	}
}
