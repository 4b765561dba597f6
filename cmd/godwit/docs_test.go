package main

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
)

// The manual's samples are run, and must give what it says:
//
//   - A godwit block whose first line is "# NAME.gw" is saved under that name.
//   - Any other godwit block is run, and must print what its "#>" comments say.
//   - A diff block with such a first line replaces its "-" line in that file by its "+" line.
//   - In a console block, each "$ godwit …" must print the lines below it, where … stands for any text.
//   - In a table headed "call | result" or "f-string | result", the code on the left must give that on the right.
var samplePages = []string{"README.md", "docs/updating.md", "docs/tutorial.md", "docs/language.md", "docs/library.md", "docs/arrays.md", "docs/numerics.md", "docs/plots.md", "docs/search.md", "docs/tools.md", "examples/README.md"}

var (
	fencedBlock  = regexp.MustCompile("(?ms)^```(\\w*)\n(.*?)^```$")
	sampleName   = regexp.MustCompile(`\A# (\S+\.gw)\n`)
	statedOutput = regexp.MustCompile(`(?m)#> ?(.*)$`)
	resultTable  = regexp.MustCompile(`(?m)^\| (call|f-string) \| result \|\n.*\n((?:\|.*\n)+)`)
	codeSpan     = regexp.MustCompile("`([^`]+)`")
)

func TestSamplesInTheManual(t *testing.T) {
	for _, name := range samplePages {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			data, err := os.ReadFile("../../" + name)
			if err != nil {
				t.Fatal(err)
			}
			p, text := &samplePage{T: t, folder: t.TempDir()}, strings.ReplaceAll(string(data), "\r\n", "\n")
			if filepath.Dir(name) == "examples" {
				if err := os.CopyFS(p.folder, os.DirFS("../../examples")); err != nil {
					t.Fatal(err)
				}
			}
			for _, block := range fencedBlock.FindAllStringSubmatch(text, -1) {
				switch block[1] {
				case "godwit":
					p.program(block[2])
				case "diff":
					p.edit(block[2])
				case "console":
					p.console(block[2])
				}
			}
			for _, table := range resultTable.FindAllStringSubmatch(text, -1) {
				p.table(table[2], table[1] == "f-string")
			}
			if p.runs == 0 {
				t.Error("the page has no samples")
			}
		})
	}
}

type samplePage struct {
	*testing.T
	folder string
	runs   int
}

func (p *samplePage) save(name, text string) {
	if err := os.WriteFile(filepath.Join(p.folder, name), []byte(text), 0o600); err != nil {
		p.Fatal(err)
	}
}

// expect runs godwit, and compares all that it writes with want.
func (p *samplePage) expect(sample, want string, args ...string) {
	p.runs++
	command := exec.CommandContext(p.Context(), "godwit", args...)
	command.Dir, command.Env = p.folder, append(os.Environ(), "GODWIT_HOME="+filepath.Join(p.folder, ".godwit"))
	got, err := command.CombinedOutput()
	pattern := `(?s)\A` + strings.ReplaceAll(regexp.QuoteMeta(want), "…", ".*") + `\z`
	if command.ProcessState == nil || !regexp.MustCompile(pattern).Match(got) {
		p.Errorf("%s\ngives (%v)\n%s\nand not\n%s", sample, err, got, want)
	}
}

func (p *samplePage) program(text string) {
	if name := sampleName.FindStringSubmatch(text); name != nil {
		p.save(name[1], text)
		return
	}
	var want string
	for _, line := range statedOutput.FindAllStringSubmatch(text, -1) {
		want += line[1] + "\n"
	}
	p.save("sample.gw", text)
	p.expect(text, want, "run", "sample.gw")
}

func (p *samplePage) edit(diff string) {
	parts := regexp.MustCompile(`\A# (\S+)\n-(.*)\n\+(.*)\n\z`).FindStringSubmatch(diff)
	if parts == nil {
		p.Fatalf("cannot apply\n%s", diff)
	}
	text, err := os.ReadFile(filepath.Join(p.folder, parts[1]))
	if err != nil || !strings.Contains(string(text), parts[2]) {
		p.Fatalf("cannot apply (%v)\n%s", err, diff)
	}
	p.save(parts[1], strings.Replace(string(text), parts[2], parts[3], 1))
}

func (p *samplePage) console(text string) {
	for _, exchange := range regexp.MustCompile(`(?m)^\$ godwit `).Split(text, -1)[1:] {
		command, want, _ := strings.Cut(exchange, "\n")
		p.expect("godwit "+command, want, strings.Fields(command)...)
	}
}

// table checks the rows that hold only code, and those whose calls all throw. The rest are prose.
func (p *samplePage) table(rows string, bare bool) {
	var program, want string
	for row := range strings.Lines(rows) {
		left, right, _ := strings.Cut(strings.Trim(row, "| \n"), " | ")
		calls, results := codeSpan.FindAllStringSubmatch(left, -1), codeSpan.FindAllStringSubmatch(right, -1)
		throws := strings.HasPrefix(strings.TrimPrefix(right, "each "), "throws ")
		onlyCode := func(cell string) bool { return strings.Trim(codeSpan.ReplaceAllString(cell, ""), ", ") == "" }
		if !onlyCode(left) || !throws && !onlyCode(right) {
			continue
		}
		for i, call := range calls {
			code, result := call[1], results[0][1]
			if !throws && len(results) == len(calls) {
				result = results[i][1]
			}
			// The table of special cases leaves out the module's name.
			if name, _, _ := strings.Cut(code, "("); strings.Contains(" sqrt log asin sin pow gamma exp hypot ", " "+name+" ") {
				code = "math." + code
			}
			if !bare {
				code, result = "["+code+"]", "["+result+"]" // In a list, a str shows as its literal.
			}
			program += fmt.Sprintf("try { print(%s) } catch e { print(f\"[{e.kind}]\") }\n", code)
			want += result + "\n"
		}
	}
	p.save("sample.gw", "const (inf, nan) = (math.inf, math.nan)\n"+program)
	p.expect(program, want, "run", "sample.gw")
}
