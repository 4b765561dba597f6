package update_test

import (
	"crypto/sha256"
	"fmt"
	"io/fs"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/godwit-vm/godwit/compiler"
	"github.com/godwit-vm/godwit/internal/host/update"
	"github.com/godwit-vm/godwit/internal/vm/bytecode"
	"github.com/godwit-vm/godwit/stdlib"
	"github.com/godwit-vm/godwit/stdlib/prelude"
	"github.com/godwit-vm/godwit/vm"
	"github.com/godwit-vm/godwit/wire"
)

var library = update.Library{Source: prelude.FS(), Funcs: stdlib.Funcs()}

// An edit is written «old¦new». A line "-- name --" begins another file.
var (
	editMark = regexp.MustCompile(`(?s)«(.*?)¦(.*?)»`)
	fileMark = regexp.MustCompile(`(?m)^-- (\S+) --\n`)
)

func bothSides(t testing.TB, source string) (old, next *wire.Program) {
	return compile(t, editMark.ReplaceAllString(source, "$1")), compile(t, editMark.ReplaceAllString(source, "$2"))
}

func compile(t testing.TB, source string) *wire.Program {
	t.Helper()
	texts := fileMark.Split(source, -1)
	files := map[string]string{"job.gw": texts[0]}
	for i, name := range fileMark.FindAllStringSubmatch(source, -1) {
		files[name[1]] = texts[i+1]
	}
	p := &wire.Program{Source: sha256.Sum256([]byte(source))}
	unit, err := compiler.Compile("job.gw", compiler.Options{Library: library.Source, ReadFile: func(path string) ([]byte, error) {
		text, ok := files[path]
		if !ok {
			return nil, fs.ErrNotExist
		}
		p.Files = append(p.Files, wire.SourceFile{Name: path, Text: []byte(text)})
		return []byte(text), nil
	}})
	if err != nil {
		t.Fatalf("%v\n%s", err, source)
	}
	p.Units = []*bytecode.Unit{unit}
	return p
}

// A terminal is all the world that these programs use.
type terminal struct {
	stdlib.World
	strings.Builder
}

func (w *terminal) Print(text []byte) error {
	w.Write(text)
	return nil
}

// A job is one task, and what it has printed.
type job struct {
	testing.TB
	program *wire.Program
	params  []wire.Param
	task    *vm.Task
	out     *terminal
}

func must[T any](value T, err error) func(testing.TB) T {
	return func(t testing.TB) T {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
		return value
	}
}

// intParams reads "name=value …".
func intParams(text string) (params []wire.Param) {
	for word := range strings.FieldsSeq(text) {
		name, value, _ := strings.Cut(word, "=")
		params = append(params, wire.Param{Name: name, Value: value})
	}
	return params
}

func start(t testing.TB, program *wire.Program, params string) *job {
	j := &job{TB: t, program: program, params: intParams(params), out: new(terminal)}
	j.task = must(vm.Load(program.Units, library.Funcs))(t).NewTask(vm.Options{Seed: 1, Env: j.out})
	j.task.StopAtFailure()
	for _, p := range j.params {
		if err := j.task.SetParam(p.Name, must(strconv.ParseInt(p.Value, 10, 64))(t)); err != nil {
			t.Fatal(err)
		}
	}
	return j
}

func (j *job) snapshot() *wire.Snapshot {
	packed := must(wire.PackTask(wire.Task{}, 0, j.task.AppendState))(j)
	return &wire.Snapshot{Program: j.program, Job: wire.Job{Params: j.params}, Tasks: []wire.PackedTask{packed}}
}

// update returns the job as it goes on, and leaves this one as it is.
func (j *job) update(next *wire.Program, params string) (*job, *update.Report, error) {
	options := update.Options{Library: library, Params: intParams(params)}
	if j.task.Status() == vm.Failing {
		options.Failed = []string{""}
	}
	s, report, err := update.Apply(j.snapshot(), next, options)
	if err != nil {
		return nil, nil, err
	}
	return resume(j, s, j.out.String()), report, nil
}

func resume(t testing.TB, s *wire.Snapshot, printed string) *job {
	j := &job{TB: t, program: s.Program, params: s.Job.Params, out: new(terminal)}
	j.out.WriteString(printed)
	_, state, err := s.Tasks[0].Unpack(1 << 30)
	if err != nil {
		t.Fatal(err)
	}
	j.task = must(must(vm.Load(s.Program.Units, library.Funcs))(t).Restore(state, vm.Options{Env: j.out}))(t)
	j.task.StopAtFailure()
	return j
}

// finish returns the output, and the error if there is one.
func (j *job) finish() string {
	defer j.task.Close()
	if j.task.Run(50_000_000) == vm.Failing {
		return j.out.String() + "error: " + j.task.Failure().Message
	}
	return j.out.String() + fmt.Sprint("status ", j.task.Status())
}
