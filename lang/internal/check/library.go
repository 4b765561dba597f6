package check

import (
	"fmt"
	"io/fs"
	"slices"
	"strings"

	"github.com/godwit-vm/godwit/internal/lang/tree"
	"github.com/godwit-vm/godwit/internal/lang/types"
	"github.com/godwit-vm/godwit/lang/internal/syntax"
	"github.com/godwit-vm/godwit/lang/source"
)

// absentModules are in the language, but a library need not have them.
var absentModules = []string{"csv", "fs", "hash", "http", "json", "os", "re", "task"}

// lastResorts are the library's types that a program may have had a use for before they were added.
// It sees one only where it names a type, and has none of that name, even by an import.
var lastResorts = []string{"group", "generator"}

// laterNames are likewise added since, but a program sees them everywhere, unless it imports a type of that name.
var laterNames = []string{"array", "complex", "distribution", "figure", "ode_result", "cubic_spline", "optimize_result", "least_squares_result"}

// library is the built-ins. To keep start-up short, its files are only cut
// into declarations, and each is parsed when a program first names it.
//
// A declaration starts a line with fn, const or type. Its key is its name:
// "len", "math.sqrt", or "list#push" for a method.
type library struct {
	pieces     map[string][]piece
	namespaces map[string]bool
	entities   map[string]*entity
}

type piece struct {
	file *source.File
	span syntax.Span
}

func indexLibrary(files fs.FS) (*library, error) {
	lib := &library{pieces: make(map[string][]piece, 256), namespaces: map[string]bool{}, entities: map[string]*entity{}}
	if files == nil {
		return lib, nil
	}
	entries, err := fs.ReadDir(files, ".")
	if err != nil {
		return nil, err
	}
	for _, entry := range entries {
		if !strings.HasSuffix(entry.Name(), ".gw") {
			continue
		}
		data, err := fs.ReadFile(files, entry.Name())
		if err != nil {
			return nil, err
		}
		name := "<library>/" + entry.Name()
		lib.index(source.NewFile(name, name, data))
	}
	lib.setBoundApart()
	return lib, nil
}

// An embedder's declarations are in boundFile. Where one has a name of the library's, its key starts with boundKey.
const (
	boundFile = "<library>/bound.gw"
	boundKey  = "bound "
)

func (lib *library) setBoundApart() {
	isBound := func(p piece) bool { return p.file.Name == boundFile }
	for key, pieces := range lib.pieces {
		if i := slices.IndexFunc(pieces, isBound); i >= 0 && len(pieces) > 1 {
			lib.pieces[boundKey+key] = []piece{pieces[i]}
			lib.pieces[key] = slices.Delete(pieces, i, i+1)
		}
	}
}

// named is fromLibrary for a name that stands in source code. A program sees the embedder's, and the library its own.
func (c *checker) named(key string) *entity {
	if c.module != nil && c.library.pieces[boundKey+key] != nil {
		key = boundKey + key
	}
	return c.fromLibrary(key)
}

func (lib *library) index(file *source.File) {
	var key string
	start, at := 0, 0
	finish := func() {
		if key != "" {
			lib.pieces[key] = append(lib.pieces[key], piece{file, syntax.Span{Start: start, End: at}})
		}
	}
	for line := range strings.Lines(file.Text) {
		if keyword, rest, _ := strings.Cut(line, " "); keyword == "fn" || keyword == "const" || keyword == "type" {
			finish()
			key, start = rest, at
			if end := strings.IndexAny(rest, "([ :\n"); end >= 0 {
				key = rest[:end]
			}
			if owner, member, dotted := strings.Cut(key, "."); dotted {
				if _, params, _ := strings.Cut(rest, "("); keyword == "fn" && startsWithSelf(params) {
					key = owner + "#" + member
				} else {
					lib.namespaces[owner] = true
				}
			}
		}
		at += len(line)
	}
	finish()
}

func startsWithSelf(params string) bool {
	rest, ok := strings.CutPrefix(strings.TrimSpace(params), "self")
	return ok && strings.IndexAny(rest, ":,)") == 0
}

// members returns the public names that follow prefix in a key.
func (lib *library) members(prefix string) []string {
	var names []string
	for key := range lib.pieces {
		if name, ok := strings.CutPrefix(key, prefix); ok && !isPrivate(name) && !strings.ContainsAny(name, ".# ") {
			names = append(names, name)
		}
	}
	slices.Sort(names)
	return names
}

var basicTypes = map[string]*types.Type{
	"int": types.Int, "float": types.Float, "bool": types.Bool, "str": types.Str,
	"bytes": types.Bytes, "any": types.Any, "error": types.Error,
}

// builtIn returns what a name means when the program has not declared it, or nil.
func (c *checker) builtIn(name string) *entity {
	switch {
	case c.module != nil && c.library.pieces[boundKey+name] != nil:
		return c.named(name)
	case c.module != nil && (isPrivate(name) || slices.Contains(lastResorts, name)):
		return nil
	case slices.Contains(laterNames, name) && c.importedType(name) != nil:
		return nil
	case c.library.pieces[name] != nil:
		return c.named(name)
	case c.library.namespaces[name] || slices.Contains(absentModules, name):
		return &entity{namespace: name}
	case basicTypes[name] != nil:
		return &entity{typ: basicTypes[name]}
	}
	return nil
}

func (c *checker) namespaceMember(namespace string, name *syntax.Name) *entity {
	if !c.library.namespaces[namespace] {
		c.fail(name, fmt.Sprintf("this version of Godwit has no `%s` module", namespace), "the modules that it has are "+inWords(sortedKeys(c.library.namespaces)))
		return nil
	}
	e := c.named(namespace + "." + name.Text)
	members := func() []string { return c.library.members(namespace + ".") }
	if e == nil && namespace == "array" { // As in NumPy, a.sum() is also array.sum(a).
		e = c.fromLibrary("array#" + name.Text)
		members = func() []string { return slices.Concat(c.library.members("array."), c.library.members("array#")) }
	}
	if e == nil {
		hint := suggestMember(namespace, name.Text, members())
		c.fail(name, fmt.Sprintf("`%s` has no `%s`", namespace, name.Text), hint)
	} else if !c.mayUse(name, nil) {
		return nil
	}
	return e
}

// fromLibrary parses and declares all that the library has under key. It gives nil if there is nothing.
func (c *checker) fromLibrary(key string) *entity {
	if e := c.library.entities[key]; e != nil || c.library.pieces[key] == nil {
		return e
	}
	e := &entity{}
	if c.library.namespaces[key] {
		e.namespace = key
	}
	c.library.entities[key] = e
	for _, piece := range c.library.pieces[key] {
		parsed, found := syntax.ParsePart(piece.file, piece.span)
		if c.report(found); found != nil {
			continue
		}
		c.within(env{file: piece.file, scope: &scope{}, fn: &frame{Func: &tree.Func{}}}, func() {
			for _, stmt := range parsed.Stmts {
				c.declareInLibrary(e, stmt)
			}
		})
	}
	if e.functions == nil && e.record == nil && e.variable == nil {
		e.variable = &variable{Var: &tree.Var{Type: types.Invalid, Global: true}}
	}
	return e
}

func (c *checker) declareInLibrary(e *entity, stmt syntax.Stmt) {
	switch stmt := stmt.(type) {
	case *syntax.Func:
		e.functions = append(e.functions, c.newFunction(stmt, nil))
		return
	case *syntax.Record:
		e.record = c.newRecord(stmt)
		return
	case *syntax.Let:
		if literal, ok := c.value(stmt.Value).(*tree.Const); ok && stmt.Keyword == "const" {
			e.variable = &variable{Var: &tree.Var{Type: literal.Type, Global: true}, constant: true, literal: literal}
			return
		}
	}
	c.fail(stmt, "a library holds only functions, types and constants with literal values", "move this into a function")
}

// callLibrary calls a library function on behalf of some syntax, whatever names the program has shadowed.
func (c *checker) callLibrary(at syntax.Node, key string, values ...tree.Node) tree.Node {
	args := make([]*argument, len(values))
	for i, value := range values {
		args[i] = &argument{at: at, value: value}
	}
	return c.applyLibrary(&call{at: at, args: args}, key)
}

func (c *checker) applyLibrary(call *call, key string) tree.Node {
	e := c.fromLibrary(key)
	if e == nil || e.functions == nil {
		return c.fail(call.at, fmt.Sprintf("this needs `%s`, which the library lacks", key), "compile with the standard prelude")
	}
	return c.apply(call, e.functions)
}

// methodOwner returns the name under which the library declares a type's methods, or "".
func (c *checker) methodOwner(t *types.Type) string {
	switch t.Kind {
	case types.KindList:
		return "list"
	case types.KindMap:
		return "map"
	case types.KindTask:
		return "task"
	case types.KindRecord, types.KindUnion:
		if r := c.records[t.Origin]; r != nil && r.home.module != nil {
			return ""
		}
	}
	return t.Name
}
