//go:build !race

package compiler_test

import (
	"encoding/binary"
	"reflect"
	"slices"
	"strings"
	"testing"
	"testing/fstest"
	"unicode/utf16"

	"github.com/godwit-vm/godwit/compiler"
	"github.com/godwit-vm/godwit/internal/vm/bytecode"
)

func mustCompile(t *testing.T, text string) *bytecode.Unit {
	t.Helper()
	unit, err := compileText(text)
	if err != nil {
		t.Fatal(err)
	}
	return unit
}

func function(t *testing.T, unit *bytecode.Unit, name string) *bytecode.Func {
	t.Helper()
	i := slices.IndexFunc(unit.Funcs, func(f *bytecode.Func) bool { return f.Name == name })
	if i < 0 {
		t.Fatalf("there is no function %s", name)
	}
	return unit.Funcs[i]
}

// The engines are tuned for these shapes.
func TestCodeShapes(t *testing.T) {
	for body, want := range map[string]string{
		"for i in 0..n { xs[i] = 2 * i }":                    "int lt.int jump.unless int mul.checked list.set int add.int loop",
		"for i in 1..=9 by 2 { n += i }":                     "int int le.int jump.unless add.checked int add.int loop",
		"for v in xs { n += v }":                             "int len lt.int jump.unless list.get add.checked int add.int loop",
		"for (k, v) in m.items() { n += v }":                 "cursor.new cursor.next jump.unless cursor.key cursor.value add.checked loop",
		"for (i, v) in enumerate(xs) { n += v }":             "int int len lt.int jump.unless list.get add.checked int add.int int add.int loop",
		"while true { if n > 0 and not x < x { break } }":    "int lt.int jump.unless lt.float jump.unless loop",
		"n = m.get(s) ?? 0":                                  "int map.get_or",
		"x = math.sqrt(x ** 2 + 1)":                          "mul.float float add.float sqrt.float",
		"x = LIMIT * (3 + 4) / 2":                            "float",
		`s = s + "-" + f"{n}!"`:                              "to.str str str concat",
		"fn twice(k: int) -> int { return k + k }; twice(n)": "call",
	} {
		unit := mustCompile(t, "const LIMIT = 5\nfn f(n: int, x: float, s: str, xs: [int], m: {str: int}) { "+body+" }\nf(1, 1, \"\", [], {})")
		var ops []string
		for _, in := range function(t, unit, "f").Code {
			ops = append(ops, in.Op.String())
		}
		if got := strings.Join(ops, " "); got != want+" return" {
			t.Errorf("%s\n got: %s\nwant: %s return", body, got, want)
		}
	}
}

func TestOnlyWhatIsUsedIsEmitted(t *testing.T) {
	unit := mustCompile(t, "type Spare { x: int }\nfn spare() -> [int] { return sorted([2, 1]) }\nprint(\"hi\")")
	if len(unit.Funcs) != 1 || len(unit.Imports) != 1 || len(unit.Types) != 2 || !slices.Equal(unit.Strs, []string{"hi\n"}) {
		t.Errorf("got %+v", unit)
	}
}

func TestParams(t *testing.T) {
	unit := mustCompile(t, `# What the program is for.
param n = 1_000  # how many

# Where to read.
param input: str
param rate: float = n // 500
print(n, input, rate)`)
	want := []bytecode.Param{
		{Global: 0, Default: "1_000", Doc: "how many"},
		{Global: 1, Required: true, Doc: "Where to read."},
		{Global: 2, Default: "n // 500"},
	}
	if !slices.Equal(unit.Params, want) {
		t.Errorf("got %+v", unit.Params)
	}
	if got := run(t, unit, map[string]any{"n": int64(1500), "input": "a"}); got != "1500 a 3.0\n" {
		t.Errorf("got %q", got)
	}
}

func TestNamesAndLines(t *testing.T) {
	f := function(t, mustCompile(t, `type P { x: int }
fn P.total[T](self, xs: [T]) -> int {
    let sum = self.x
    for i in 0..len(xs) {
        sum //= i
    }
    return sum
}
P(1).total(["a"])`), "P.total[str]")
	division := slices.IndexFunc(f.Code, func(in bytecode.Instr) bool { return in.Op == bytecode.DivChecked })
	var visible []string
	for _, v := range f.Vars {
		if v.Start <= division && division < v.End {
			visible = append(visible, v.Name)
		}
	}
	slices.Sort(visible)
	if f.File != "main.gw" || f.Code[division].Line != 5 || !slices.Equal(visible, []string{"i", "self", "sum", "xs"}) {
		t.Errorf("got %s:%d, with the variables %v", f.File, f.Code[division].Line, visible)
	}
}

func TestImports(t *testing.T) {
	files := map[string]string{
		"main.gw": `print("main")
import "./lib/a.gw"
import "lib/../lib/counter.gw" as c
let v: c.Cell = a.cell
let w: Cell = Cell(5)
c.count += 10
print(c.next(), v.double(), w.double(), c.STEP, [1].map(c.same))`,
		"lib/a.gw":       "import \"./counter.gw\"\nprint(\"a\")\nlet cell = counter.Cell(counter.next())",
		"lib/counter.gw": "print(\"counter\")\nconst STEP = 1\nlet count = 0\ntype Cell { n: int }\nfn Cell.double(self) -> int { return 2 * self.n }\nfn next() -> int { count += STEP; return count }\nfn same[T](x: T) -> T { return x }",
	}
	unit, err := compileFiles("main.gw", files)
	if err != nil {
		t.Fatal(err)
	}
	if got := run(t, unit, nil); got != "main\ncounter\na\n12 2 10 1 [1]\n" {
		t.Errorf("got %q", got)
	}
	if file := function(t, unit, "counter.next").File; file != "lib/counter.gw" {
		t.Errorf("got the file name %s", file)
	}
	moved := map[string]string{}
	for path, text := range files {
		moved["../elsewhere/"+path] = text
	}
	if again, err := compileFiles("../elsewhere/main.gw", moved); err != nil || !reflect.DeepEqual(unit, again) {
		t.Errorf("the program compiles differently in another folder (%v)", err)
	}
}

func TestOutputIsDeterministic(t *testing.T) {
	for _, program := range samples(t) {
		first, _ := compileText(program)
		if second, _ := compileText(program); !reflect.DeepEqual(first, second) {
			t.Errorf("two compilations differ:\n%s", program)
		}
	}
}

func TestEncodings(t *testing.T) {
	const plain = "let π = \"\"\"😀\né\"\"\"\nprint(π)\n"
	windows := "\ufeff" + strings.ReplaceAll(plain, "\n", "\r\n")
	inUTF16 := func(order binary.AppendByteOrder) string {
		var data []byte
		for _, unit := range utf16.Encode([]rune(windows)) {
			data = order.AppendUint16(data, unit)
		}
		return string(data)
	}
	want := mustCompile(t, plain)
	for _, text := range []string{windows, strings.TrimSpace(plain), inUTF16(binary.LittleEndian), inUTF16(binary.BigEndian)} {
		if got := mustCompile(t, text); !reflect.DeepEqual(got, want) {
			t.Errorf("%q compiles differently", text)
		}
	}
	for _, text := range []string{"print(\"\xe9\")", inUTF16(binary.LittleEndian)[2:], inUTF16(binary.BigEndian) + "\xd8", "\xff\xfe\x00\xd8a\x00"} {
		if _, err := compileText(text); err == nil || !strings.Contains(err.Error(), "not UTF-8") {
			t.Errorf("%q: got %v", text, err)
		}
	}
	if got := run(t, mustCompile(t, ""), nil); got != "" {
		t.Errorf("an empty file printed %q", got)
	}
}

func TestLibraryOfAnEmbedder(t *testing.T) {
	unit, err := compiler.Compile("main.gw", compiler.Options{
		Library:  fstest.MapFS{"geo.gw": {Data: []byte(`fn geo.nearest[T](xs: [T], limit: float = 1) -> T? = go "geo.nearest"`)}},
		ReadFile: func(string) ([]byte, error) { return []byte(`geo.nearest([1]); geo.nearest(["a"], limit=2)`), nil },
	})
	if err != nil {
		t.Fatal(err)
	}
	program, err := bytecode.Link(unit)
	if err != nil {
		t.Fatal(err)
	}
	var got []string
	for _, imp := range program.Imports {
		got = append(got, imp.Name+" "+program.Types.Name(imp.Type))
	}
	if want := []string{"geo.nearest fn([int], float) -> int?", "geo.nearest fn([str], float) -> str?"}; !slices.Equal(got, want) {
		t.Errorf("got %q", got)
	}
}
