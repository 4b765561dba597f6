//go:build !race

package differential

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/godwit-vm/godwit/compiler"
	"github.com/godwit-vm/godwit/internal/hint"
	"github.com/godwit-vm/godwit/internal/host/update"
	"github.com/godwit-vm/godwit/internal/vm/bytecode"
	"github.com/godwit-vm/godwit/stdlib"
	"github.com/godwit-vm/godwit/stdlib/prelude"
	"github.com/godwit-vm/godwit/vm"
	"github.com/godwit-vm/godwit/wire"
)

// An editor changes the lines of a made-up program.
type editor struct {
	*rand.Rand
	lines []string
	// aim is the line at which some frame stands. Half of all edits are made there, since that is where they are hard.
	aim   []int
	names int
}

func (e *editor) line() int {
	if e.IntN(2) == 0 {
		return min(max(e.aim[e.IntN(len(e.aim))]-2+e.IntN(3), 1), len(e.lines)-1)
	}
	return 1 + e.IntN(len(e.lines)-1)
}

func (e *editor) name() string {
	e.names++
	return fmt.Sprint("added", e.names)
}

func (e *editor) insert(at int, line string) { e.lines = slices.Insert(e.lines, at, line) }

// replaceOne replaces a match in some line.
func (e *editor) replaceOne(pattern *regexp.Regexp, template string) {
	for range 20 {
		i := e.line()
		if found := pattern.FindAllStringSubmatchIndex(e.lines[i], -1); found != nil {
			at := found[e.IntN(len(found))]
			e.lines[i] = e.lines[i][:at[0]] + string(pattern.ExpandString(nil, template, e.lines[i], at)) + e.lines[i][at[1]:]
			return
		}
	}
}

var (
	madeUpName = regexp.MustCompile(`\b([vpfi]\d+|total|budget|digest|fold)\b`)
	digestStep = regexp.MustCompile(`total \*% 31`)
	rangeEnd   = regexp.MustCompile(`in 0\.\.(\d+) \{`)
	number     = regexp.MustCompile(`\b\d+\b`)
)

// These keep a program's meaning. Some may not compile where they fall.
var rewordings = []func(*editor){
	func(e *editor) { e.insert(e.line(), "# A remark.") },
	func(e *editor) { e.insert(e.line(), fmt.Sprintf("let %s = [%d, 2]", e.name(), e.IntN(9))) },
	func(e *editor) { e.insert(e.line(), `if len("ab") > 2 { print("never") }`) },
	func(e *editor) { e.insert(e.line(), fmt.Sprintf("for %s in 0..2 { }", e.name())) },
	func(e *editor) { e.replaceOne(digestStep, "31 *% total") },
	func(e *editor) { e.replaceOne(rangeEnd, `in 0..$1 + len("") {`) },
	func(e *editor) {
		name := e.name()
		e.replaceOne(digestStep, "total *% "+name)
		e.insert(1, "let "+name+" = 31")
	},
	func(e *editor) {
		name := e.name()
		e.replaceOne(digestStep, name+"(total)")
		e.insert(1, "fn "+name+"(n: int) -> int { return n *% 31 }")
	},
	func(e *editor) {
		if i := e.line(); !strings.ContainsAny(e.lines[i], "{}") && !strings.Contains(e.lines[i], "let ") {
			e.lines[i] = `if len("a") == 1 { ` + e.lines[i] + " }"
		}
	},
	func(e *editor) {
		if old := madeUpName.FindString(e.lines[e.line()]); old != "" {
			text := regexp.MustCompile(`\b`+old+`\b`).ReplaceAllString(strings.Join(e.lines, "\n"), e.name())
			e.lines = strings.Split(text, "\n")
		}
	},
}

var breakages = []func(*editor){
	func(e *editor) { i := e.line(); e.lines = slices.Delete(e.lines, i, i+1) },
	func(e *editor) { e.insert(e.line(), e.lines[e.line()]) },
	func(e *editor) { i, j := e.line(), e.line(); e.lines[i], e.lines[j] = e.lines[j], e.lines[i] },
	func(e *editor) { e.lines[e.line()] = e.lines[e.line()] },
	func(e *editor) { e.replaceOne(number, fmt.Sprint(e.IntN(5))) },
	func(e *editor) { e.replaceOne(madeUpName, madeUpName.FindString(e.lines[e.line()])) },
	func(e *editor) { e.replaceOne(regexp.MustCompile(`: (int|float|str) =`), ": $1? =") },
	func(e *editor) { e.lines[0] = strings.Replace(e.lines[0], " }", `, more: [Rec] = [], z: int = 4 }`, 1) },
	func(e *editor) {
		e.lines[0] = strings.Replace(e.lines[0], `s: str = "r", xs: [int] = [1, 2, 3]`, `xs: [int] = [], s: str = ""`, 1)
	},
}

func compileWithSource(text string) (*wire.Program, error) {
	unit, err := compiler.Compile("random.gw", compiler.Options{ReadFile: func(string) ([]byte, error) { return []byte(text), nil }, Library: prelude.FS()})
	return &wire.Program{Units: []*bytecode.Unit{unit}, Files: []wire.SourceFile{{Name: "random.gw", Text: []byte(text)}}}, err
}

// A pausedRun is a made-up program at a random step.
type pausedRun struct {
	source   string
	snapshot *wire.Snapshot
	lines    []int // Of its frames.
	// printed is its output so far, and want that of the whole run.
	printed, want string
}

func ending(r *run) string {
	r.runTo(maxSteps)
	defer r.task.Close()
	return fmt.Sprint(r.out.text.String(), r.task.Status())
}

// pauseAtRandom gives nil for a program that does not end well, or whose output names its variables.
func pauseAtRandom(t *testing.T, seed uint64, random *rand.Rand) *pausedRun {
	p := &pausedRun{source: strings.ReplaceAll(Generate(seed), ", e.message, e.trace", "")}
	file, err := compileWithSource(p.source)
	if err != nil || strings.Contains(p.source, ".trace") {
		return nil
	}
	program, err := vm.Load(file.Units, stdlib.Funcs())
	if err != nil {
		t.Fatal(err)
	}
	straight := start(program, vm.EngineInterp, new(Coverage))
	straight.runTo(maxSteps)
	steps, status := straight.task.Steps(), straight.task.Status()
	p.want = ending(straight)
	if status != vm.Done {
		return nil
	}
	r := start(program, vm.EngineInterp, new(Coverage))
	defer r.task.Close()
	r.runTo(random.Uint64N(steps))
	packed, err := wire.PackTask(wire.Task{}, 0, r.task.AppendState)
	if err != nil {
		t.Fatal(err)
	}
	for _, frame := range r.task.Stack() {
		if !frame.Library {
			p.lines = append(p.lines, frame.Line)
		}
	}
	p.printed, p.snapshot = r.out.text.String(), &wire.Snapshot{Program: file, Tasks: []wire.PackedTask{packed}}
	return p
}

var errNoEdit = errors.New("the edit does not compile")

// tryEdit returns the output of the run with some edits made. The error is errNoEdit, or a refusal.
func (p *pausedRun) tryEdit(t *testing.T, random *rand.Rand, edits []func(*editor)) (source, output string, err error) {
	e := &editor{Rand: random, lines: strings.Split(p.source, "\n"), aim: p.lines}
	for range 1 + random.IntN(3) {
		edits[random.IntN(len(edits))](e)
	}
	source = strings.Join(e.lines, "\n")
	next, err := compileWithSource(source)
	if err != nil || source == p.source {
		return source, "", errNoEdit
	}
	updated, _, err := update.Apply(p.snapshot, next, update.Options{Library: update.Library{Source: prelude.FS(), Funcs: stdlib.Funcs()}, Memory: maxMemory})
	if err != nil {
		if hint.Of(err).Hint == "" {
			t.Fatalf("%v\nat lines %v of\n%s\nwith\n%s", err, p.lines, p.source, changedLines(p.source, source))
		}
		return source, "", err
	}
	program, err := vm.Load(updated.Program.Units, stdlib.Funcs())
	if err != nil {
		t.Fatal(err)
	}
	_, state, _ := updated.Tasks[0].Unpack(maxMemory) // Restore would fail.
	r := &run{coverage: new(Coverage)}
	r.out.text.WriteString(p.printed)
	r.task, err = program.Restore(state, r.options(vm.EngineAuto))
	if err != nil {
		t.Fatal(err)
	}
	return source, ending(r), nil
}

func changedLines(old, next string) (text string) {
	for i, line := range strings.Split(next, "\n") {
		if !strings.Contains(old, line+"\n") {
			text += fmt.Sprintf("%d: %s\n", i+1, line)
		}
	}
	return text
}

func TestRandomEditsKeepTheOutputOrAreRefused(t *testing.T) {
	accepted, refused, broken := 0, 0, 0
	for seed := *firstSeed; seed < *firstSeed+*programs/2; seed++ {
		random := rand.New(rand.NewPCG(seed, 2))
		p := pauseAtRandom(t, seed, random)
		for i := 0; p != nil && i < 3; i++ {
			source, got, err := p.tryEdit(t, random, rewordings)
			switch {
			case errors.Is(err, errNoEdit):
			case err != nil:
				refused++
				t.Logf("seed %d: %v\n%s", seed, err, changedLines(p.source, source))
			case got != p.want:
				t.Fatalf("seed %d: %v\nat lines %v of\n%s\nwith\n%s", seed, difference("updated", got, p.want), p.lines, p.source, changedLines(p.source, source))
			default:
				accepted++
			}
			if _, _, err := p.tryEdit(t, random, breakages); err == nil {
				broken++
			}
		}
	}
	t.Logf("of the edits that keep the meaning, %d were accepted and %d refused; %d others were accepted", accepted, refused, broken)
	if accepted < 19*refused || accepted == 0 || broken == 0 {
		t.Error("too few were accepted")
	}
}
