package bind

import (
	"errors"
	"fmt"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/godwit-vm/godwit/compiler"
	"github.com/godwit-vm/godwit/internal/vm/bytecode"
	"github.com/godwit-vm/godwit/stdlib"
	"github.com/godwit-vm/godwit/stdlib/prelude"
	"github.com/godwit-vm/godwit/vm"
)

type atHome struct{ World }

func (atHome) Logging() bool { return false }

// Every signature that can be called directly must get its arguments and give its results.
func TestEverySignatureOfScalars(t *testing.T) {
	type label string
	values := []any{7, time.Duration(-8), 2.5, label("text"), true}
	literals := map[any]string{values[0]: "7", values[1]: "-8", values[2]: "2.5", values[3]: `"text"`, values[4]: "true"}
	lists := [][]any{{}}
	for i := 0; len(lists[i]) < 3; i++ {
		for _, v := range values[:4] {
			lists = append(lists, append([]any{v}, lists[i]...))
		}
	}
	funcs, calls := map[string]any{}, 0
	var source strings.Builder
	for _, args := range lists {
		for form := range 2 * (len(values) + 1) {
			var results []any
			if form/2 < len(values) {
				results = []any{values[form/2]}
			}
			name, fails := fmt.Sprint("f", len(funcs)), form%2 == 1
			funcs[name] = recorder(results, fails, args, func(got []any) {
				if calls++; !reflect.DeepEqual(got, args) {
					t.Errorf("%T got %v", funcs[name], got)
				}
			})
			var spelled []string
			for _, arg := range args {
				spelled = append(spelled, literals[arg])
			}
			switch call := name + "(" + strings.Join(spelled, ", ") + ")"; {
			case fails:
				fmt.Fprintf(&source, "try { %s; assert(false) } catch e { assert(e.message == \"no\") }\n", call)
			case results != nil:
				fmt.Fprintf(&source, "assert(%s == %s)\n", call, literals[results[0]])
			default:
				fmt.Fprintln(&source, call)
			}
		}
	}
	lib, err := NewLibrary(prelude.FS(), funcs)
	if err != nil {
		t.Fatal(err)
	}
	unit, err := compiler.Compile("main.gw", compiler.Options{Library: lib.Source, ReadFile: func(string) ([]byte, error) { return []byte(source.String()), nil }})
	if err != nil {
		t.Fatal(err)
	}
	program, err := vm.Load([]*bytecode.Unit{unit}, append(lib.Funcs, stdlib.Funcs()...))
	if err != nil {
		t.Fatal(err)
	}
	if task := program.NewTask(vm.Options{Env: atHome{}}); task.Run(vm.Forever) != vm.Done || calls != len(funcs) {
		t.Errorf("%d of %d calls were made: %+v", calls, len(funcs), task.Err())
	}
}

// recorder makes a function whose types are those of args and results.
func recorder(results []any, fails bool, args []any, record func([]any)) any {
	var in, out []reflect.Type
	var given []reflect.Value
	for _, arg := range args {
		in = append(in, reflect.TypeOf(arg))
	}
	for _, result := range results {
		out, given = append(out, reflect.TypeOf(result)), append(given, reflect.ValueOf(result))
	}
	if fails {
		out, given = append(out, reflect.TypeFor[error]()), append(given, reflect.ValueOf(errors.New("no")))
	}
	return reflect.MakeFunc(reflect.FuncOf(in, out, false), func(values []reflect.Value) []reflect.Value {
		got := []any{}
		for _, v := range values {
			got = append(got, v.Interface())
		}
		record(got)
		return given
	}).Interface()
}
