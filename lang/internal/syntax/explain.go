package syntax

import (
	"fmt"
	"slices"

	"github.com/alecthomas/participle/v2/lexer"
)

// advice is a diagnostic without its place.
type advice struct{ message, hint string }

func notAKeyword(word, hint string) advice {
	return advice{fmt.Sprintf("`%s` is not a keyword in Godwit", word), hint}
}

// foreignWords are keywords of other languages, with what to write in their place.
var foreignWords = map[string]string{
	"def":      "declare a function with fn name(x: int) -> int { … }",
	"func":     "declare a function with fn name(x: int) -> int { … }",
	"function": "declare a function with fn name(x: int) -> int { … }",
	"lambda":   "write a small function as fn(x) => x + 1",
	"var":      "declare a variable with `let x = 0`",
	"mut":      "every `let` variable can be assigned: leave `mut` out",
	"elif":     "write `else if`",
	"elsif":    "write `else if`",
	"elseif":   "write `else if`",
	"except":   "write try { … } catch e { … }",
	"raise":    `write throw "message"`,
	"class":    "declare a record with type Point { x: float, y: float }",
	"struct":   "declare a record with type Point { x: float, y: float }",
	"del":      "remove a key with m.remove(k), and an element with xs.remove_at(i)",
	"global":   "functions may assign top-level variables as they are: remove this line",
	"nonlocal": "closures may assign the variables that they capture: remove this line",
	"from":     `modules such as math need no import, and a file takes import "./name.gw"`,
	"package":  "a file needs no package line: remove it",
	"switch":   matchHint,
	"loop":     "write while true { … }",
	"do":       "write while true { … } and leave it with `break`",
	"defer":    "use try { … } finally { … }",
	"with":     "use try { … } finally { … }",
	"go":       "start a task with `spawn f(x)`",
	"async":    "start any function as a task with `spawn f(x)`",
	"new":      "make a record by calling its type, as in Point(1, 2)",
	"range":    "loop with `for x in xs`, `for (i, x) in enumerate(xs)` or `for i in 0..n`",
}

const matchHint = `write match x { 0 => "none", _ => "some" }`

var foreignSymbols = map[string]string{
	"&&":  "write `and`",
	"||":  "write `or`",
	"!":   "write `not`",
	":=":  "declare a variable with `let x = 0`, and assign it with `x = 1`",
	"===": "write `==`",
	"!==": "write `!=`",
	"...": "write a range as 0..n or 1..=n, and in an array's brackets a `:` for each axis",
}

// failure is a statement that did not parse, and the index of the token that it stopped at.
type failure struct {
	tokens []lexer.Token
	at     int
}

// near returns the token at some distance from the failure, or the zero token.
func (f failure) near(distance int) lexer.Token {
	if i := f.at + distance; 0 <= i && i < len(f.tokens) {
		return f.tokens[i]
	}
	return lexer.Token{}
}

// opener returns the innermost bracket that is open at the failure, or "".
func (f failure) opener() string {
	depth := 0
	for _, t := range slices.Backward(f.tokens[:f.at]) {
		if depth += bracketStep(t); depth > 0 {
			return t.Value
		}
	}
	return ""
}

func (f failure) passed(words ...string) bool {
	return slices.ContainsFunc(f.tokens[:f.at], func(t lexer.Token) bool { return slices.Contains(words, t.Value) })
}

// explain reports a failure in the user's terms, looking first for the habits of other languages.
func (p *parser) explain(tokens []lexer.Token, at int) {
	f := failure{tokens, min(at, len(tokens))}
	distance, said := f.habit()
	if said.message == "" {
		distance, said = 0, f.general()
	}
	span := spanOf(f.near(distance))
	switch t := f.near(distance); {
	case !present(t):
		end := spanOf(tokens[len(tokens)-1]).End
		span = Span{Start: end, End: end}
	case t.Type == tokBlock:
		span.End = span.Start + 1
	}
	p.fail(span, said.message, said.hint)
}

func isKeyword(t lexer.Token) bool { return keywords[t.Value] != 0 }

// habit returns advice for a known mistake, and how far from the failure it lies.
func (f failure) habit() (int, advice) {
	here, last, next, first := f.near(0), f.near(-1), f.near(1), f.tokens[0]
	touches := spanOf(last).End == spanOf(here).Start
	if first.Value == "@" {
		return -f.at, advice{"there are no decorators", "remove this line: `type` declares a record, and a map can keep a function's results"}
	}
	switch {
	case foreignWords[first.Value] != "" && f.at == 1 && here.Value != ":=",
		(first.Value == "func" || first.Value == "function") && f.tokens[len(f.tokens)-1].Type == tokBlock,
		first.Value == "elif":
		return -f.at, notAKeyword(first.Value, foreignWords[first.Value])
	case first.Value == "match" && first.Type == tokIdent && (f.at == 1 || here.Type == tokBlock):
		return -f.at, advice{"this `match` has no arms", matchHint}
	case first.Value == "yield" && (f.near(-1).Value == "from" || here.Value == "from"):
		return -1, advice{"Godwit has no `yield from`", "write for x in other { yield x }"}
	case first.Value == "for" && f.passed(";") || first.Value == "for" && (here.Value == "=" || here.Value == ":=" || here.Value == "let"):
		return 0, advice{"this is not a `for` loop of Godwit's", foreignWords["range"]}
	case (here.Value == "*" || here.Value == "**") && (last.Value == "(" || last.Value == "," || last.Value == "["):
		return 0, advice{fmt.Sprintf("Godwit has no `%s` that unpacks", here.Value), `print with " ".join(str(x) for x in xs), join lists with xs + ys, and else name each part`}
	case foreignSymbols[here.Value] != "":
		return 0, advice{fmt.Sprintf("Godwit has no `%s`", here.Value), foreignSymbols[here.Value]}
	case foreignWords[last.Value] != "" && f.near(-2).Value != "." && (here.Type == tokIdent || last.Value == "lambda"):
		return -1, notAKeyword(last.Value, foreignWords[last.Value])
	case foreignWords[here.Value] != "" && (last.Type == tokBlock || here.Value == "struct"):
		return 0, notAKeyword(here.Value, foreignWords[here.Value])
	case last.Value == "import":
		return 0, advice{"`import` takes the path of a file", foreignWords["from"]}
	case isKeyword(here) && (slices.Contains([]string{"let", "const", "fn", "for", "catch", "."}, last.Value) && here.Value != "in" ||
		next.Value == ":" && here.Type != tokLiteral):
		return 0, advice{fmt.Sprintf("`%s` is a keyword, so it cannot be a name", here.Value), fmt.Sprintf("pick another name, such as %s_", here.Value)}
	case endsWithIncrement(f.tokens[:f.at]) && (!present(here) || here.Type == tokBlock):
		return -2, advice{fmt.Sprintf("Godwit has no `%s%[1]s`", last.Value), fmt.Sprintf("write `x %s= 1`", last.Value)}
	case last.Value == "is" && (here.Value == "not" || here.Value == "nil"):
		return 0, advice{"`is` takes a type", "write `x == nil`, `x != nil` or `not (x is int)`"}
	case here.Value == ":" && f.opener() == "" && f.passed("if", "else", "while", "for", "try", "catch", "finally", "fn") && !f.passed("?"):
		return 0, advice{"a block has braces, not a colon", "write it like if x > 0 { … }"}
	case here.Value == "|" && f.passed(":", "->") && first.Type != tokType:
		return 0, advice{"a union needs a name", "declare it, as in `type Value = int | str`; a type that may be nil is written int?"}
	case here.Value == ":" && f.at == 1:
		return 0, advice{"unexpected `:`", "declare a variable with `let`, as in let x: int = 0"}
	case here.Value == "=" && f.passed("if", "while") && f.opener() == "":
		return 0, advice{"`=` assigns, and cannot stand in a condition", "to compare, write `==`"}
	case here.Value == "if" && endsOperand(last) && last.Type != tokBlock, here.Value == "else" && f.opener() != "" && last.Type != tokBlock:
		return 0, advice{"an `if` cannot follow a value", ifValueHint}
	case last.Value == "?" && present(here) && here.Value != "=", here.Value == ":" && f.passed("?") && f.opener() == "":
		return -1, advice{"Godwit has no `? :`", ifValueHint}
	case last.Value == "=>" && here.Type == tokBlock:
		return -1, advice{"a lambda with a block has no `=>`", "write fn(x) { return x + 1 } or fn(x) => x + 1"}
	case here.Value == "=>" && !f.passed("fn"):
		return 0, advice{"a lambda starts with `fn`", foreignWords["lambda"]}
	case here.Value == "." && next.Type == tokLiteral && isDigit(next.Value[0]):
		return 0, advice{"a float needs a digit before its point", "write 0." + shorten(next.Value)}
	case last.Value == "." && f.near(-2).Type == tokLiteral && isDigit(f.near(-2).Value[0]):
		return -1, advice{"a float needs a digit after its point", fmt.Sprintf("write %s.0", shorten(f.near(-2).Value))}
	case last.Value == "b" && here.Type == tokLiteral && touches:
		return -1, advice{"there are no bytes literals", `write "text".bytes()`}
	case (first.Value == "print" || first.Value == "assert") && f.at == 1:
		return 0, advice{fmt.Sprintf("`%s` is a function", first.Value), fmt.Sprintf("put its arguments in parentheses: %s(…)", first.Value)}
	case slices.Contains([]string{"int", "float", "bool", "str", "string"}, first.Value) && f.at == 1 && here.Type == tokIdent:
		return -1, advice{"a declaration starts with `let`", fmt.Sprintf("write let %s = …", here.Value)}
	case last.Value == "]" && f.near(-2).Value == "[" && here.Type == tokIdent:
		return -2, advice{"a list's type has its element inside the brackets", fmt.Sprintf("write [%s], and an empty list as let xs: [%[1]s] = []", here.Value)}
	case here.Type == tokBlock && last.Type == tokIdent && touches:
		return 0, advice{"a record is made with parentheses", fmt.Sprintf("write it like %s(x=1, y=2)", last.Value)}
	case f.at == 0 && (here.Value == "else" || here.Value == "catch" || here.Value == "finally"):
		return 0, advice{fmt.Sprintf("this `%s` follows no block that it could belong to", here.Value), "it must come right after the `}` of an `if` or a `try`"}
	case here.Type == tokIdent && f.near(-2).Value == "//" && last.Type == tokIdent:
		return -2, advice{"this is not how a comment starts", "comments start with `#`, and `//` divides"}
	case f.at == 0 && here.Type == tokOperator:
		return 0, advice{fmt.Sprintf("a statement cannot start with `%s`", here.Value), "to go on from the line above, end that line with the operator; comments start with `#`"}
	}
	return 0, advice{}
}

// general says what the grammar wanted, judging by the tokens before the failure.
func (f failure) general() advice {
	here, last, first := f.near(0), f.near(-1), f.tokens[0]
	found := "the end of the line"
	switch {
	case here.Type == tokBlock:
		found = "`{`"
	case present(here):
		found = "`" + shorten(here.Value) + "`"
	}
	expected := func(what, hint string) advice { return advice{fmt.Sprintf("expected %s, found %s", what, found), hint} }
	const signatureHint = "a function looks like fn name(x: int, y: int) -> int { … }"
	opener := f.opener()
	hasBlock := slices.ContainsFunc(f.tokens[:f.at], func(t lexer.Token) bool { return t.Type == tokBlock })
	inSignature := first.Value == "fn" && !hasBlock && !f.passed("=>", "=")
	switch {
	case last.Value == "->" || last.Value == "as" || last.Value == "is" || last.Value == ":" && (inSignature || opener == ""):
		return expected("a type", typeHint)
	case slices.Contains([]string{"let", "const", "for", "."}, last.Value):
		return expected("a name", "a name starts with a letter or `_`")
	case inSignature && opener == "(":
		return expected("a parameter, `,` or `)`", signatureHint)
	case inSignature && !f.passed("("):
		return expected("`(`", signatureHint)
	case inSignature && present(here):
		return expected("`->` or `{`", signatureHint)
	case first.Value == "for" && !f.passed("in"):
		return expected("`in`", foreignWords["range"])
	case last.Value == "else" || last.Value == "try" || last.Value == "catch" || last.Value == "finally":
		return expected("`{`", "a block always has braces")
	case !endsOperand(last):
		return expected("a value", "put a number, a string, a name or another expression here")
	case opener != "":
		return expected(fmt.Sprintf("`,` or `%s`", closers[opener]), "is a comma or an operator missing before this?")
	case last.Type != tokBlock && (f.passed("if", "while", "for", "catch", "fn") || first.Type == tokType):
		return expected("`{`", "a block always has braces, and its `{` stays on this line")
	case f.at == 1 && here.Type == tokIdent && len(f.tokens) == 2:
		return expected("`:` or an operator", "a record's field is written `name: type`, and a call `name(value)`")
	}
	return expected("the end of the statement", "is an operator missing? Statements on one line need a `;` between them")
}

func shorten(text string) string {
	if runes := []rune(text); len(runes) > 30 {
		return string(runes[:27]) + "..."
	}
	return text
}
