//go:build !race

package host

import (
	"cmp"
	"flag"
	"fmt"
	"go/importer"
	"go/token"
	"go/types"
	"io"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
)

const apiListing = "testdata/api.txt"

var extendAPI = flag.Bool("extend-api", false, "add newly promised names to "+apiListing)

// promised are the names that the manual and the examples show, with the errors that
// they give and the calls that fill their fields. What these need is promised with them.
var promised = map[string]string{
	"host": `NewRuntime Runtime.Compile Runtime.CompileFS Runtime.Declarations Runtime.Load Runtime.Resume
		Array Compile Load Resume Program.Start Program.Bytes Program.Params Call Result LocalFiles
		Job.Run Job.RunFor Job.Save Job.Restore Job.Request Job.Answer Job.Stats Job.Close
		Failure KindSteps KindReplay ExitError ChangedFileError ErrWaiting ErrClosed ErrBadParam ErrOtherJob ErrCannotLoad`,
	"host/cluster": "Default Open Formats Cluster.Serve Cluster.Run ErrPaused ErrTaken ErrKilled HostError OutputError",
	"host/system":  "Local Commands Fetch Getenv Lines",
	"lang":         "Diagnostic Diagnostics",
	"stdlib":       "ErrDenied",
	"wire":         "WriteFile Version ErrNotProgram ErrNotSnapshot ErrTooNew ErrCutShort ErrDamaged ErrTooLarge",
}

func listedAPI(t *testing.T) []string {
	return strings.FieldsFunc(string(check(os.ReadFile(apiListing))(t)), func(r rune) bool { return r == '\n' || r == '\r' })
}

// A program that compiles against one release must compile against the next.
func TestPromisedNamesAreKept(t *testing.T) {
	listed, found := listedAPI(t), promisedAPI(t)
	for _, line := range listed {
		if !slices.Contains(found, line) {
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
			t.Errorf("new: %s\n\thide it, or promise it with: go test ./host -run PromisedNames -extend-api", line)
		}
	}
}

func TestWhatTheManualShowsIsPromised(t *testing.T) {
	known := map[string]bool{}
	for _, line := range listedAPI(t) {
		name, _, _ := strings.Cut(line, " ")
		words := strings.Split(path.Base(name), ".")
		known[words[len(words)-2]+"."+words[len(words)-1]] = true
	}
	goName := regexp.MustCompile(`\b(host|cluster|system|lang|source|compiler|vm|wire|stdlib|Runtime|Program|Job|Cluster|\w*Options)\.[A-Z]\w*`)
	for _, pattern := range []string{"../README.md", "../docs/*.md", "../examples/embed/*/*.go", "example_*.go"} {
		files := check(filepath.Glob(pattern))(t)
		if len(files) == 0 {
			t.Errorf("no file matches %s", pattern)
		}
		for _, file := range files {
			// That page is for those who work on Godwit.
			if filepath.Base(file) == "architecture.md" {
				continue
			}
			for _, name := range goName.FindAllString(string(check(os.ReadFile(file))(t)), -1) {
				if !known[name] {
					t.Errorf("%s shows %s, which is not promised", file, name)
				}
			}
		}
	}
}

// Of an alias, go doc shows the comment and none of the fields.
func TestGoDocShowsEveryField(t *testing.T) {
	for _, p := range loadPackages(t, "host", "host/cluster", "host/system") {
		for _, name := range p.Scope().Names() {
			object := p.Scope().Lookup(name)
			shape, isStruct := object.Type().Underlying().(*types.Struct)
			if _, isAlias := object.Type().(*types.Alias); !isAlias || !isStruct || !object.Exported() {
				continue
			}
			shown := check(exec.CommandContext(t.Context(), "go", "doc", "../"+shortPath(p), name).Output())(t)
			for field := range shape.Fields() {
				if field.Exported() && !regexp.MustCompile(`\b`+field.Name()+`\b`).Match(shown) {
					t.Errorf("the comment of %s does not name its field %s", fullName(object), field.Name())
				}
			}
		}
	}
}

// loadPackages reads the declarations of some of this module's packages.
func loadPackages(t *testing.T, folders ...string) map[string]*types.Package {
	needGo(t)
	list := exec.CommandContext(t.Context(), "go", "list", "-export", "-f", "{{.ImportPath}}|{{.Export}}")
	for _, folder := range folders {
		list.Args = append(list.Args, module+folder)
		check(os.ReadDir("../" + folder))(t) // So that go test sees a change there, and does not use a cached result.
	}
	list.Stderr = os.Stderr
	archives := map[string]string{}
	for line := range strings.Lines(string(check(list.Output())(t))) {
		name, archive, _ := strings.Cut(strings.TrimSpace(line), "|")
		archives[name] = archive
	}
	loader := importer.ForCompiler(token.NewFileSet(), "gc", func(name string) (io.ReadCloser, error) { return os.Open(archives[name]) })
	packages := map[string]*types.Package{}
	for _, folder := range folders {
		packages[folder] = check(loader.Import(module + folder))(t)
	}
	return packages
}

// promisedAPI returns a sorted line for each promised name.
func promisedAPI(t *testing.T) []string {
	packages := loadPackages(t, "host", "host/cluster", "host/system", "lang", "lang/source", "stdlib", "vm", "wire")
	a := api{t: t, aliases: map[*types.TypeName]*types.TypeName{}, declared: map[types.Object]bool{}}
	for _, p := range packages {
		for _, name := range p.Scope().Names() {
			alias, _ := p.Scope().Lookup(name).(*types.TypeName)
			if alias == nil || !alias.IsAlias() {
				continue
			}
			if named, ok := types.Unalias(alias.Type()).(*types.Named); ok && isInternal(named.Obj().Pkg().Path()) {
				a.aliases[named.Obj()] = alias
			}
		}
	}
	for folder, names := range promised {
		for name := range strings.FieldsSeq(names) {
			owner, method, isMethod := strings.Cut(name, ".")
			object := packages[folder].Scope().Lookup(owner)
			if object == nil {
				t.Fatalf("%s has no %s", folder, owner)
			}
			a.declare(object)
			if isMethod && !a.method(fullName(object), object.Type(), method) {
				t.Errorf("%s has no %s", folder, name)
			}
		}
	}
	slices.Sort(a.lines)
	return slices.Compact(a.lines)
}

func isInternal(path string) bool { return strings.Contains(path+"/", "/internal/") }

// An api gathers declarations, and those of the types that they mention. An internal
// type is listed under its exported alias, so it may move but not change.
type api struct {
	t        *testing.T
	lines    []string
	aliases  map[*types.TypeName]*types.TypeName
	declared map[types.Object]bool
}

func shortPath(p *types.Package) string { return strings.TrimPrefix(p.Path(), module) }

func fullName(object types.Object) string { return shortPath(object.Pkg()) + "." + object.Name() }

func (a *api) add(format string, args ...any) {
	a.lines = append(a.lines, fmt.Sprintf(format, args...))
}

func (a *api) declare(object types.Object) {
	if a.declared[object] {
		return
	}
	a.declared[object] = true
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
		if named, ok := types.Unalias(object.Type()).(*types.Named); ok && (!object.IsAlias() || a.aliases[named.Obj()] == object) {
			a.members(name, named)
		} else {
			a.add("%s = %s", name, a.spell(object.Type()))
		}
	}
}

// members lists what it takes to use a type: its fields, its values, the methods that
// an embedder must write, and those by which it is an error or is printed.
func (a *api) members(name string, named *types.Named) {
	switch shape := named.Underlying().(type) {
	case *types.Struct:
		a.add("%s type%s struct", name, a.typeParams(named.TypeParams()))
		a.fields(name, shape)
	case *types.Interface:
		// A further method would break those who implement it.
		a.add("%s type%s interface of %d", name, a.typeParams(named.TypeParams()), shape.NumMethods())
		for method := range shape.Methods() {
			a.method(name, named, method.Name())
		}
	default:
		a.add("%s type%s %s", name, a.typeParams(named.TypeParams()), a.spell(shape))
	}
	for _, method := range []string{"Error", "Unwrap", "String"} {
		a.method(name, named, method)
	}
	scope := named.Obj().Pkg().Scope()
	for _, other := range scope.Names() {
		if value, ok := scope.Lookup(other).(*types.Const); ok && value.Exported() && value.Type() == named {
			a.declare(value)
		}
	}
}

// method lists a method, and reports whether the type has it.
func (a *api) method(owner string, receiver types.Type, name string) bool {
	kind, found := "method", types.NewMethodSet(receiver).Lookup(nil, name)
	if found == nil {
		kind, found = "pointer method", types.NewMethodSet(types.NewPointer(receiver)).Lookup(nil, name)
	}
	if found != nil {
		a.add("%s.%s %s %s", owner, name, kind, a.spell(found.Obj().Type()))
	}
	return found != nil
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
		object = cmp.Or(a.aliases[object], object)
		name := fullName(object)
		if isInternal(name) || !object.Exported() {
			a.t.Errorf("a promised name mentions %s, which an embedder cannot name", name)
		} else if strings.HasPrefix(object.Pkg().Path(), module) {
			a.declare(object)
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
