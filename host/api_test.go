//go:build !race

package host

import (
	"flag"
	"fmt"
	"go/importer"
	"go/token"
	"go/types"
	"io"
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"
)

const apiListing = "testdata/api.txt"

var extendAPI = flag.Bool("extend-api", false, "add new exported names to "+apiListing)

// A program that compiles against one release must compile against the next.
func TestExportedNamesAreKept(t *testing.T) {
	needGo(t)
	text := check(os.ReadFile(apiListing))(t)
	listed := strings.FieldsFunc(string(text), func(r rune) bool { return r == '\n' || r == '\r' })
	found := exportedAPI(t)
	for _, line := range listed {
		if _, kept := slices.BinarySearch(found, line); !kept {
			t.Errorf("gone or changed, though embedders may use it: %s", line)
		}
	}
	if *extendAPI && !t.Failed() {
		if err := os.WriteFile(apiListing, []byte(strings.Join(found, "\n")+"\n"), 0o666); err != nil {
			t.Fatal(err)
		}
		return
	}
	for _, line := range found {
		if !slices.Contains(listed, line) {
			t.Errorf("new: %s\n\thide it, or promise it with: go test ./host -run ExportedNames -extend-api", line)
		}
	}
}

// exportedAPI returns a sorted line for each name that another module can use.
func exportedAPI(t *testing.T) []string {
	list := exec.CommandContext(t.Context(), "go", "list", "-export", "-f", "{{.ImportPath}}|{{.Export}}",
		"./lang/...", "./compiler/...", "./vm/...", "./wire/...", "./stdlib/...", "./host/...")
	list.Dir, list.Stderr = "..", os.Stderr
	archives := map[string]string{}
	for line := range strings.Lines(string(check(list.Output())(t))) {
		path, archive, _ := strings.Cut(strings.TrimSpace(line), "|")
		archives[path] = archive
	}
	packages := importer.ForCompiler(token.NewFileSet(), "gc", func(path string) (io.ReadCloser, error) { return os.Open(archives[path]) })
	a := api{t: t, aliases: map[*types.TypeName]string{}}
	var exported []types.Object
	for path, archive := range archives {
		if isInternal(path) || archive == "" {
			continue
		}
		check(os.ReadDir("../" + strings.TrimPrefix(path, module)))(t) // So that go test sees a change there, and does not use a cached result.
		p := check(packages.Import(path))(t)
		for _, name := range p.Scope().Names() {
			if token.IsExported(name) {
				exported = append(exported, p.Scope().Lookup(name))
			}
		}
	}
	for _, object := range exported {
		if alias, ok := object.Type().(*types.Alias); ok && alias.Obj() == object {
			if named, ok := types.Unalias(alias).(*types.Named); ok && isInternal(named.Obj().Pkg().Path()) {
				a.aliases[named.Obj()] = fullName(object)
			}
		}
	}
	for _, object := range exported {
		a.declare(object)
	}
	a.lines = slices.DeleteFunc(a.lines, func(line string) bool { return strings.Contains(line, "internal/") })
	slices.Sort(a.lines)
	return a.lines
}

func isInternal(path string) bool { return strings.Contains(path+"/", "/internal/") }

// An api gathers declarations. An internal type is listed in full under its
// exported alias, so it may move but not change.
type api struct {
	t       *testing.T
	lines   []string
	aliases map[*types.TypeName]string
}

func shortPath(p *types.Package) string { return strings.TrimPrefix(p.Path(), module) }

func fullName(object types.Object) string { return shortPath(object.Pkg()) + "." + object.Name() }

func (a *api) add(format string, args ...any) {
	a.lines = append(a.lines, fmt.Sprintf(format, args...))
}

func (a *api) declare(object types.Object) {
	name := fullName(object)
	switch object := object.(type) {
	case *types.Const:
		// Versions and limits may rise, so only the value of an enumeration is a promise.
		if named, ok := object.Type().(*types.Named); ok && strings.HasPrefix(named.Obj().Pkg().Path(), module) {
			a.add("%s const %s = %s", name, a.spell(named), object.Val().ExactString())
		} else {
			a.add("%s const %s", name, a.spell(object.Type()))
		}
	case *types.Var:
		a.add("%s var %s", name, a.spell(object.Type()))
	case *types.Func:
		a.add("%s %s", name, a.spell(object.Type()))
	case *types.TypeName:
		if named, ok := types.Unalias(object.Type()).(*types.Named); ok && (!object.IsAlias() || a.aliases[named.Obj()] == name) {
			a.members(name, named)
		} else {
			a.add("%s = %s", name, a.spell(object.Type()))
		}
	}
}

func (a *api) members(name string, named *types.Named) {
	receiver := types.Type(types.NewPointer(named))
	switch shape := named.Underlying().(type) {
	case *types.Struct:
		a.add("%s type%s struct", name, a.typeParams(named.TypeParams()))
		a.fields(name, shape)
	case *types.Interface:
		// A further method would break those who implement it.
		a.add("%s type%s interface of %d", name, a.typeParams(named.TypeParams()), shape.NumMethods())
		receiver = named
	default:
		a.add("%s type%s %s", name, a.typeParams(named.TypeParams()), a.spell(shape))
	}
	onValue := types.NewMethodSet(named)
	for method := range types.NewMethodSet(receiver).Methods() {
		if method := method.Obj(); method.Exported() {
			kind := "method"
			if onValue.Lookup(nil, method.Name()) == nil {
				kind = "pointer method"
			}
			a.add("%s.%s %s %s", name, method.Name(), kind, a.spell(method.Type()))
		}
	}
}

func (a *api) fields(owner string, shape *types.Struct) {
	for field := range shape.Fields() {
		inner, isStruct := field.Type().Underlying().(*types.Struct)
		switch {
		case field.Exported() && field.Embedded():
			a.add("%s.%s embedded %s", owner, field.Name(), a.spell(field.Type()))
		case field.Exported():
			a.add("%s.%s field %s", owner, field.Name(), a.spell(field.Type()))
		case field.Embedded() && isStruct:
			a.fields(owner, inner)
		}
	}
}

func (a *api) typeParams(list *types.TypeParamList) string {
	var params []string
	for param := range list.TypeParams() {
		params = append(params, param.Obj().Name()+" "+a.spell(param.Constraint()))
	}
	return bracket(params)
}

func bracket(words []string) string {
	if len(words) == 0 {
		return ""
	}
	return "[" + strings.Join(words, ", ") + "]"
}

// spell writes a type without the names of parameters, which are free to change.
func (a *api) spell(t types.Type) string {
	switch t := types.Unalias(t).(type) {
	case *types.Pointer:
		return "*" + a.spell(t.Elem())
	case *types.Slice:
		return "[]" + a.spell(t.Elem())
	case *types.Array:
		return fmt.Sprintf("[%d]%s", t.Len(), a.spell(t.Elem()))
	case *types.Map:
		return "map[" + a.spell(t.Key()) + "]" + a.spell(t.Elem())
	case *types.Chan:
		return map[types.ChanDir]string{types.SendRecv: "chan ", types.SendOnly: "chan<- ", types.RecvOnly: "<-chan "}[t.Dir()] + a.spell(t.Elem())
	case *types.Signature:
		return strings.TrimSuffix("func"+a.typeParams(t.TypeParams())+a.tuple(t.Params(), t.Variadic())+" "+a.tuple(t.Results(), false), " ()")
	case *types.Named:
		object := t.Obj()
		if object.Pkg() == nil {
			return object.Name()
		}
		name, aliased := a.aliases[object]
		if !aliased {
			if name = fullName(object); !object.Exported() {
				a.t.Errorf("an exported name mentions %s, which an embedder cannot name", name)
			}
		}
		var args []string
		for arg := range t.TypeArgs().Types() {
			args = append(args, a.spell(arg))
		}
		return name + bracket(args)
	default:
		return strings.ReplaceAll(types.TypeString(t, shortPath), "interface{}", "any")
	}
}

func (a *api) tuple(vars *types.Tuple, variadic bool) string {
	var words []string
	for v := range vars.Variables() {
		words = append(words, a.spell(v.Type()))
	}
	if last := len(words) - 1; variadic {
		words[last] = "..." + strings.TrimPrefix(words[last], "[]")
	}
	return "(" + strings.Join(words, ", ") + ")"
}
