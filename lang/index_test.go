//go:build !race

package lang_test

import (
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/godwit-vm/godwit/internal/lang/symbol"
	"github.com/godwit-vm/godwit/lang"
)

// index indexes text, whose cursor is at the ‸.
func index(t *testing.T, text string) (*symbol.Index, int) {
	t.Helper()
	files := map[string]string{
		"main.gw": strings.Replace(text, "‸", "", 1),
		"geo.gw":  "import \"./main.gw\"\n# A side.\nconst SIDE = 2\nfn _secret() {}\ntype Cell { alive: bool }\n",
	}
	cursor := strings.Index(text, "‸")
	x, err := lang.Index("main.gw", cursor, lang.Options{Library: os.DirFS("../stdlib/prelude"), ReadFile: func(path string) ([]byte, error) {
		if text, ok := files[path]; ok {
			return []byte(text), nil
		}
		return nil, os.ErrNotExist
	}})
	if err != nil {
		t.Fatal(err)
	}
	return x, cursor
}

const point = "type Point { x: float, y: float }\n# Its length.\nfn Point.norm(self) -> float { return self.x }\nlet p = Point(1, 2)\n"

func TestIndexDescribesNames(t *testing.T) {
	for text, want := range map[string]string{
		"let n = 1.5\nprint(n‸)":                         "let n: float",
		"let x = 1\nfn f(x: str) { print(x‸) }":          "let x: str",
		"[1].map(fn(v) => v‸ + 1)":                       "let v: int",
		"param rate‸ = 0.5 # per hour":                   "param rate: float|per hour",
		"math.pi‸":                                       "const math.pi = 3.141592653589793|A circle's circumference over its diameter.",
		"[1].clear‸()":                                   "fn list.clear[T](self: [T])|Removes all the elements.",
		point + "p.norm‸()":                              "fn Point.norm(self) -> float|Its length.",
		point + "print(p.y‸)":                            "y: float",
		point + "Point(x‸=1, y=2)":                       "x: float",
		point + "let q: Point‸? = nil":                   "type Point { x: float, y: float }",
		"import \"./geo.gw\"\nprint(geo.SIDE‸)":          "const SIDE: int|A side.",
		"import \"./absent.gw\"\nlet n = 1\nn‸":          "let n: int",
		"fn f() {\n    g(1,\n    let n = 1\n    n‸\n}":   "let n: int",
		"fn f() {\n    let s = \"a\nfn g(n: int) { n‸ }": "let n: int",
		point + "p.\nlet n = 1 +\nlet m = n\nm‸":         "let m: int",
	} {
		x, cursor := index(t, text)
		use, ok := x.At(cursor)
		if !ok {
			t.Errorf("%q: no symbol", text)
		} else if got := strings.TrimSuffix(use.Symbol.Forms[0]+"|"+use.Symbol.Doc, "|"); got != want {
			t.Errorf("%q: got %q, want %q", text, got, want)
		}
	}
}

func TestIndexOffersChoices(t *testing.T) {
	for text, want := range map[string]string{ // A name after - must not be offered.
		point + "p.z‸":                                    "x y norm -print",
		point + "if p.z‸":                                 "x y norm",
		point + "for v in [p].last().z‸":                  "x y norm",
		point + "fn f() {\n    print(f\"{p.z‸}\"":         "x y norm",
		"let s = set([1])\ns.z‸":                          "add union -_items",
		"math.z‸":                                         "sqrt pi -len",
		"try {} catch e { e.z‸ }":                         "message kind",
		"import \"./geo.gw\"\ngeo.z‸":                     "SIDE Cell -_secret",
		"fn f(a: int) { { let b = 1 }\nz‸\nlet c = 1 }":   "a f print math -b -c -_print",
		point + "let q: z‸ = 1":                           "Point int set -p -print",
		point + "fn f(q: z‸":                              "Point int -print",
		"sorted([1], z‸)":                                 "key reverse len",
		"fn first[T](xs: [T], n: str) -> T { n.z‸ }\n":    "split",
		"let total = 0\nfor i in 0..3 {\n    total += z‸": "i total",
	} {
		x, _ := index(t, text)
		for name := range strings.FieldsSeq(want) {
			name, unwanted := strings.CutPrefix(name, "-")
			if slices.ContainsFunc(x.Choices, func(s *symbol.Symbol) bool { return s.Name == name }) == unwanted {
				t.Errorf("%q: %s offered: %v", text, name, unwanted)
			}
		}
	}
}

// Programs are cut off, and lose pieces, as they do while they are typed.
func TestIndexSurvivesHalfTypedPrograms(t *testing.T) {
	paths, _ := filepath.Glob("../host/testdata/cases/*.gw")
	faulty, _ := filepath.Glob("testdata/*.gw")
	random, uses := rand.New(rand.NewPCG(1, 2)), 0
	for _, path := range append(paths, faulty...) {
		whole := read(t, path)
		for range 4 {
			from := random.IntN(len(whole))
			for _, to := range []int{len(whole), min(len(whole), from+random.IntN(30))} {
				x, _ := index(t, whole[:from]+"‸"+whole[to:])
				uses += len(x.Uses)
			}
		}
	}
	if uses == 0 {
		t.Error("no name was found")
	}
}
