package host

import (
	"io/fs"
	"path/filepath"

	"github.com/godwit-vm/godwit/host/internal/bind"
	"github.com/godwit-vm/godwit/host/internal/engine"
	"github.com/godwit-vm/godwit/stdlib/prelude"
)

// Funcs are Go functions, by the names under which programs call them. A name
// such as "shop.price" puts its function in a module.
//
// Parameters and results may be numbers, bools, strings, []byte, any, and
// slices, maps, structs and pointers of these. All are copied. A struct is a
// record of the same name, with its exported fields in snake_case or as a
// `godwit:"name"` tag has them, and a pointer is a T?. Several results are a tuple.
//
// A function may take a [context.Context] first, and should if it can block. It
// may return an error last, which is thrown in the program, unless it is
// [ErrWaiting]. A panic is thrown too. Tasks may call it from several goroutines at once.
type Funcs map[string]any

// An Array is a copy of a program's array, which a bound function can take and give.
type Array[T float64 | int64 | bool | complex128] struct {
	// Shape has the length of each axis.
	Shape []int
	// Data has every element, with the last index changing fastest.
	Data []T
}

// A Runtime is the standard library with an embedder's own functions. It is safe
// for concurrent use. The zero value adds no functions.
type Runtime engine.Library

// NewRuntime returns a Runtime with these functions, or says which cannot be bound.
func NewRuntime(funcs Funcs) (*Runtime, error) {
	bound, err := bind.NewLibrary(prelude.FS(), funcs)
	return (*Runtime)(engine.NewLibrary(bound)), err
}

func (r *Runtime) inner() *engine.Library { return (*engine.Library)(r) }

// Declarations returns the bound functions and their records as programs see them.
func (r *Runtime) Declarations() string { return r.inner().Declarations() }

// Compile compiles a program that imports nothing. Mistakes in the source come
// back as lang.Diagnostics.
func (r *Runtime) Compile(source string) (*Program, error) {
	const name = "main.gw"
	return compileFor(r.inner(), name, true, func(path string) ([]byte, error) {
		if path != name {
			return nil, fs.ErrNotExist
		}
		return []byte(source), nil
	})
}

// CompileFS compiles the file at path, and what it imports from the same files.
func (r *Runtime) CompileFS(files fs.FS, path string) (*Program, error) {
	return compileFor(r.inner(), path, true, func(path string) ([]byte, error) { return fs.ReadFile(files, filepath.ToSlash(path)) })
}

// Load is like the package's [Load], for a program that may call r's functions.
func (r *Runtime) Load(data []byte) (*Program, error) { return load(r.inner(), data) }

// Resume is like the package's [Resume], for a job that may call r's functions.
// If one that it needs is missing or has another signature, the error wraps
// [ErrCannotLoad] and names it.
func (r *Runtime) Resume(snapshot []byte, options Options) (*Job, error) {
	return options.settle(r.inner().Resume(snapshot, options.mode()))
}
