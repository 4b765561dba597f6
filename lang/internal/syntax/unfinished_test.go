package syntax_test

import (
	"testing"

	"github.com/godwit-vm/godwit/lang/internal/syntax"
)

func TestUnfinished(t *testing.T) {
	for want, texts := range map[bool][]string{
		true:  {"fn f() {", "[1,\n2", "1 +", "1 + # why\n", "let x =", `"""a`, `f"""{1 +`, "xs.", "a,"},
		false: {"", "# {", "1", "fn f() {\n}", `"a`, `f("a`, "(]", ")", "x++", `"{"`, "$"},
	} {
		for _, text := range texts {
			if got := syntax.Unfinished(text); got != want {
				t.Errorf("Unfinished(%q) = %v", text, got)
			}
		}
	}
}

func TestResumes(t *testing.T) {
	if !syntax.Resumes("if a { }", "else { }") || !syntax.Resumes("xs", "  .map(f)") || syntax.Resumes("x", "else") || syntax.Resumes("if a { }", "elsewhere") {
		t.Error("a line is joined to the wrong statement")
	}
}
