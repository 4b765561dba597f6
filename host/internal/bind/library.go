package bind

import (
	"fmt"
	"io/fs"
	"maps"
	"reflect"
	"slices"
	"strings"
	"testing/fstest"

	"github.com/godwit-vm/godwit/lang"
	"github.com/godwit-vm/godwit/vm"
)

// A Library is the standard one with an embedder's functions added.
type Library struct {
	Source fs.FS     // For the compiler.
	Funcs  []vm.Func // The added ones.
	Text   string    // Their declarations.
}

// NewLibrary declares funcs beside what the standard prelude does.
func NewLibrary(prelude fs.FS, funcs map[string]any) (*Library, error) {
	files, standard, err := readPrelude(prelude)
	if err != nil {
		return nil, err
	}
	taken := func(name string) bool { return standard[name] || funcs[name] != nil }
	d := &declarations{records: map[string]reflect.Type{}, within: map[reflect.Type]bool{}, taken: taken}
	lib := &Library{Source: files}
	for _, name := range slices.Sorted(maps.Keys(funcs)) {
		module, member, dotted := strings.Cut(name, ".")
		switch {
		case !isPublic(module) || dotted && !isPublic(member):
			return nil, fmt.Errorf("cannot bind %q: a name is written like price or shop.price, and is no keyword", name)
		case reserved[module] || dotted && funcs[module] != nil:
			return nil, fmt.Errorf("cannot bind %q: the name %s is taken; choose another, or put it in a module of your own, as in app.%s",
				name, module, name[strings.IndexByte(name, '.')+1:])
		}
		f, err := newFunction(name, funcs[name])
		if err != nil {
			return nil, fmt.Errorf("cannot bind %q: %w", name, err)
		}
		signature, err := d.function(f)
		if err != nil {
			return nil, fmt.Errorf("cannot bind %q: %w", name, err)
		}
		// They work on copies, so they change no argument.
		lib.Funcs = append(lib.Funcs, vm.Func{Name: name, Signature: signature, Pure: true, Call: f.call})
	}
	lib.Text = d.source.String()
	files["bound.gw"] = &fstest.MapFile{Data: []byte(lib.Text)}
	return lib, nil
}

func isPublic(name string) bool { return lang.IsName(name) && name[0] != '_' }

// reserved are the names of the types that are part of the language. An embedder may take any other that the
// library has, so that a release which adds a function breaks nobody: programs then see the embedder's.
var reserved = map[string]bool{"any": true, "bool": true, "bytes": true, "error": true, "float": true, "int": true, "never": true, "str": true}

// readPrelude also returns the names of its functions, types and modules.
func readPrelude(prelude fs.FS) (fstest.MapFS, map[string]bool, error) {
	files, names := fstest.MapFS{}, map[string]bool{"any": true, "never": true}
	entries, err := fs.ReadDir(prelude, ".")
	if err != nil {
		return nil, nil, err
	}
	for _, entry := range entries {
		data, err := fs.ReadFile(prelude, entry.Name())
		if err != nil {
			return nil, nil, err
		}
		files[entry.Name()] = &fstest.MapFile{Data: data}
		for line := range strings.Lines(string(data)) {
			if keyword, rest, _ := strings.Cut(line, " "); keyword == "fn" || keyword == "const" || keyword == "type" {
				names[rest[:max(0, strings.IndexAny(rest, ".([ :"))]] = true
			}
		}
	}
	return files, names, nil
}
