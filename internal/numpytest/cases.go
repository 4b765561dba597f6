// Package numpytest holds expressions over arrays, which its tests evaluate in Godwit and in NumPy, and on every CPU.
//
// Each file in cases becomes one program, and has a case on each line:
//
//	given a = EXPRESSION      Godwit computes it, and Python is given the value
//	let b = EXPRESSION        both compute it
//	fn …  or  python …        a line for one side alone
//	EXPRESSION                both evaluate it, after any statements that end in "; "
//	EXPRESSION  <=>  PYTHON   Python evaluates the second
//	~1e-9 EXPRESSION          floats may differ by that share of the largest, and otherwise not at all
//	EXPRESSION  <=>  throws KIND
//
// Python reads `array.` as `np.`, and knows true, false and nil. A value must print whole, so it has at most 1,000 elements.
package numpytest

import (
	"embed"
	"fmt"
	"io/fs"
	"strings"
)

//go:embed cases/*.txt
var files embed.FS

// A File is some cases, as a program that prints a line for each Line that Prints.
type File struct {
	Name    string
	Program string
	Lines   []Line
}

// A Line is one of a file's.
type Line struct {
	Number    int
	Text      string
	Python    string
	Given     string // the name that Python gives the printed value
	Prints    bool
	Tolerance string
}

// preamble has inputs that a seed decides.
const preamble = `random.seed(1)
fn uniform(shape: [int]) -> array[float] { return array([random.float(-2, 2) for _ in 0..math.prod(shape)]).reshape(shape) }
fn whole(shape: [int], end: int) -> array[int] { return array([random.int(0, end) for _ in 0..math.prod(shape)]).reshape(shape) }
`

// Files returns them all.
func Files() (all []File) {
	entries, _ := fs.ReadDir(files, "cases") // They are embedded.
	for _, entry := range entries {
		text, _ := fs.ReadFile(files, "cases/"+entry.Name())
		all = append(all, parse(strings.TrimSuffix(entry.Name(), ".txt"), string(text)))
	}
	return all
}

func parse(name, text string) File {
	f, program := File{Name: name}, []string{preamble}
	for i, written := range strings.Split(text, "\n") {
		written = strings.TrimSpace(written)
		if written != "" && written[0] != '#' {
			line, code := parseLine(written)
			line.Number = i + 1
			f.Lines, program = append(f.Lines, line), append(program, code)
		}
	}
	f.Program = strings.Join(program, "\n")
	return f
}

func parseLine(written string) (line Line, code string) {
	line = Line{Text: written, Tolerance: "0"}
	word, rest, _ := strings.Cut(written, " ")
	switch {
	case word == "fn":
		return line, written
	case word == "python":
		line.Python = rest
		return line, ""
	case word == "given":
		line.Given, _, _ = strings.Cut(rest, " ")
		line.Prints = true
		return line, fmt.Sprintf("let %s; print(%s)", rest, line.Given)
	case len(word) > 1 && word[0] == '~' && '0' <= word[1] && word[1] <= '9':
		line.Tolerance, written = word[1:], rest
	}
	code, python, differs := strings.Cut(written, "  <=>  ")
	if !differs {
		python = strings.ReplaceAll(code, "let ", "")
	}
	line.Python = python
	cut := strings.LastIndex(code, "; ") + 1
	if word == "let" && cut == 0 {
		return line, code
	}
	line.Prints = true
	return line, fmt.Sprintf(`try { %s print(%s) } catch e { print("throws", e.kind) }`, code[:cut], code[cut:])
}
