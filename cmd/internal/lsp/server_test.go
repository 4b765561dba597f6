package lsp

import (
	"bufio"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"go.lsp.dev/uri"

	"github.com/godwit-vm/godwit/lang/source"
)

// An editor writes the protocol by hand, so that the library is not checked against itself.
type editor struct {
	t      *testing.T
	folder string
	conn   net.Conn
	inbox  chan string
	ended  chan error
}

func newEditor(t *testing.T) *editor {
	ours, theirs := net.Pipe()
	e := &editor{t, t.TempDir(), ours, make(chan string, 100), make(chan error, 1)}
	t.Cleanup(func() { _ = ours.Close() })
	go func() {
		e.ended <- Serve(t.Context(), theirs, Options{Cache: filepath.Join(e.folder, "cache"), Log: io.Discard})
	}()
	go func() {
		defer close(e.inbox)
		for r := bufio.NewReader(ours); ; {
			var size int
			if _, err := fmt.Fscanf(r, "Content-Length: %d\n\n", &size); err != nil {
				return
			}
			body := make([]byte, size)
			_, _ = io.ReadFull(r, body)
			e.inbox <- string(body)
		}
	}()
	e.expect(e.call("shutdown", `null`), "-32002")
	e.expect(e.call("initialize", `{"processId":null,"rootUri":null,"capabilities":{}}`), `"hoverProvider":true`)
	return e
}

func (e *editor) send(id, method, params string) {
	body := fmt.Sprintf(`{"jsonrpc":"2.0",%s"method":%q,"params":%s}`, id, method, params)
	if _, err := fmt.Fprintf(e.conn, "Content-Length: %d\r\n\r\n%s", len(body), body); err != nil {
		e.t.Fatal(err)
	}
}

// call returns the answer, after all that the server said before it.
func (e *editor) call(method, params string) (said string) {
	e.send(`"id":77,`, method, params)
	for message := range e.inbox {
		if said += message + "\n"; strings.Contains(message, `"id":77`) {
			break
		}
	}
	return said
}

// expect looks for each text, or for its absence if it starts with !.
func (e *editor) expect(said string, texts ...string) {
	e.t.Helper()
	for _, text := range texts {
		if text, unwanted := strings.CutPrefix(text, "!"); strings.Contains(said, text) == unwanted {
			e.t.Errorf("%s is there: %v, in\n%.1500s", text, unwanted, said)
		}
	}
}

func (e *editor) uri(name string) uri.URI { return uri.File(filepath.Join(e.folder, name)) }

func quoted(text string) []byte {
	data, _ := json.Marshal(text)
	return data
}

// open returns the diagnostics that follow.
func (e *editor) open(name, text string) string {
	e.send("", "textDocument/didOpen", fmt.Sprintf(`{"textDocument":{"uri":%q,"languageId":"godwit","version":1,"text":%s}}`, e.uri(name), quoted(text)))
	return e.call("$/nothing", "{}")
}

// ask opens text, and makes a request at its ‸.
func (e *editor) ask(method, text string) string {
	before, after, _ := strings.Cut(text, "‸")
	e.open("main.gw", before+after)
	file := source.NewFile("", "", []byte(before))
	at := positionOf(file, len(file.Text))
	return e.call("textDocument/"+method, fmt.Sprintf(`{"textDocument":{"uri":%q},"position":{"line":%d,"character":%d},
		"context":{"includeDeclaration":true,"triggerKind":1,"isRetrigger":false},"options":{"tabSize":4,"insertSpaces":true}}`, e.uri("main.gw"), at.Line, at.Character))
}

func span(line, from, to int) string {
	return fmt.Sprintf(`{"start":{"line":%d,"character":%d},"end":{"line":%[1]d,"character":%[3]d}}`, line, from, to)
}

func TestDiagnosticsFollowEdits(t *testing.T) {
	e := newEditor(t)
	e.expect(e.open("a b.gw", "let total = 1\r\nprint(\"😀\", totl)"), span(1, 12, 16), "did you mean `total`")
	e.send("", "textDocument/didChange", fmt.Sprintf(`{"textDocument":{"uri":%q,"version":2},"contentChanges":[{"range":%s,"text":"total"}]}`, e.uri("a b.gw"), span(1, 12, 16)))
	e.expect(e.call("$/nothing", "{}"), `"version":2`, `"diagnostics":[]`)

	// An open file stands in for the one on disk, also for those that import it.
	e.expect(e.open("main.gw", "\nimport \"./lib.gw\"\nlib.f()"), "there is no such file")
	e.expect(e.open("lib.gw", "fn f() { g() }"), "lib.gw:1:10: unknown name", span(1, 0, 17))
	e.expect(e.open("lib.gw", "fn f() {}"), "main.gw", "!unknown name")
}

func TestRequests(t *testing.T) {
	e := newEditor(t)
	if err := os.WriteFile(filepath.Join(e.folder, "geo.gw"), []byte("# Of a square.\nfn area(side: float) -> float { return side * side }\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	const geo, point = "import \"./geo.gw\"\n", "type Point { x: int, y: int }\nlet p = Point(1, 2)\n"
	const union = "type A { n: int }\ntype B {}\ntype U = A | B\nlet u: U = A(1)\n"
	for _, c := range [][]string{
		{"hover", union + "let v: U‸ = u", "type U = A | B"},
		{"hover", union + "match u { A(k) => print(k‸), B => {} }", "let k: int"},
		{"hover", "fn f() -> gener‸ator[int] { yield 1 }", "type generator[T]"},
		{"references", union + "match u { A(k‸) if k > 0 => print(k), _ => {} }", span(4, 12, 13), span(4, 18, 19), span(4, 33, 34)},
		{"completion", union + "match u { A => print(u.‸), B => {} }", `"label":"n"`},
		{"completion", union + "match u { ‸ => {} }", `"label":"A"`, `!"label":"print"`},
		{"completion", "fn f() -> gen‸ { yield 1 }", `"label":"generator"`},
		{"hover", "let s‸ = {1, 2} | {3}", "let s: set[int]"},
		{"hover", "let s = {k‸ * 2 for k in [1.5] if k > 0}", "let k: float"},
		{"references", "let a‸ = {1}\na |= {2} - a", span(1, 0, 1), span(1, 11, 12)},
		{"completion", "let s = {1, 2}\n(s & {2}).‸", `"label":"add"`},
		{"completion", "let total = 1\nlet s = {2, tot‸}", `"label":"total"`},
		{"formatting", "{1,2}^{ 3 }‸", `"newText":"{1, 2} ^ {3}\n"`},
		{"completion", "‸", `"label":"match"`, `"label":"yield"`},
		{"hover", geo + "geo.ar‸ea(", "fn area(side: float) -> float", "Of a square.", span(1, 4, 8)},
		{"hover", "ma‸th.pi", "module math", "Mathematical"},
		{"hover", "let s = \"😀😀😀\"; let n‸ = [1.5]", "let n: [float]"},
		{"hover", "# just‸ words", `"result":null`},
		{"definition", geo + "geo.ar‸ea(1)", "geo.gw", span(1, 3, 7)},
		{"definition", "import \"./g‸eo.gw\"", "geo.gw", span(0, 0, 0)},
		{"definition", point + "p.‸y +", "main.gw", span(0, 21, 22)},
		{"definition", "[1].so‸rt()", "/cache/library-", "sort.gw"},
		{"definition", "1‸", `"result":null`},
		{"references", "let a‸ = 1\nfn f(a: int) { print(a) }\nf(a)", span(0, 4, 5), span(2, 2, 3), `!"line":1`},
		{"documentSymbol", point + "fn half(‸", `"name":"Point"`, `"name":"p"`, `"name":"half"`},
		{"completion", point + "p.‸\nlet q = 1", `"label":"x"`, `!"label":"print"`, `!"label":"while"`},
		{"completion", point + "print(f\"{p.‸", `"label":"y"`},
		{"completion", point + "print(f\"{p.‸\")", `"label":"y"`},
		{"completion", point + "fn f(n: int) {\n    if in‸", `"label":"n"`, `"label":"int"`, `"label":"while"`},
		{"completion", point + "Point(‸)", `"label":"x="`},
		{"completion", "print(\"a.‸\")", `"result":[]`},
		{"completion", "# math.‸", `"result":[]`},
		{"signatureHelp", "\"a\".replace(\"(,\", [1, ‸", `"label":"new: str"`, `"activeParameter":1`, `!"label":"self"`},
		{"signatureHelp", point + "Point(y=‸)", `"label":"y: int"`, `"activeParameter":1`},
		{"signatureHelp", "print(1)‸", `"result":null`},
		{"formatting", "x=1‸", `"newText":"x = 1\n"`, span(0, 0, 3)},
		{"formatting", "x=(1‸", `"result":[]`},
	} {
		e.expect(e.ask(c[0], c[1]), c[2:]...)
	}
}

func TestBadMessagesDoNotEndTheSession(t *testing.T) {
	e := newEditor(t)
	e.send("", "textDocument/didOpen", `[1]`)
	e.send("", "textDocument/didChange", `{"textDocument":{"uri":"file:///absent.gw","version":2},"contentChanges":[]}`)
	e.send("", "$/unknown", `{}`)
	e.expect(e.call("textDocument/hover", `{"textDocument":{"uri":"file:///absent.gw"},"position":{"line":0,"character":0}}`), "is not open")
	e.expect(e.call("unknown", `{}`), "-32601")
	e.open("main.gw", "len")
	e.expect(e.call("textDocument/hover", fmt.Sprintf(`{"textDocument":{"uri":%q},"position":{"line":9,"character":99}}`, e.uri("main.gw"))), "fn len")
	e.expect(e.call("shutdown", `null`), `"result":null`)
	e.send("", "exit", `null`)
	if err := <-e.ended; err != nil {
		t.Error(err)
	}
}

func TestExitWithoutShutdown(t *testing.T) {
	e := newEditor(t)
	e.send("", "exit", `null`)
	if err := <-e.ended; !errors.Is(err, ErrNoShutdown) {
		t.Errorf("got %v", err)
	}
}
