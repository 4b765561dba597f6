// Package prelude holds the part of the standard library that is written in
// Godwit: the declaration of every built-in, method and module, with its
// documentation, and the code of all that takes a callback or is a simple loop.
//
// The files share one namespace. Each declaration starts a line, and the
// comment above it documents it. A library may write what a program may not:
//
//	fn math.sqrt(x: float) -> float = op "sqrt.float"   one instruction, emitted in place
//	fn math.sin(x: float) -> float = go "math.sin"      a Go function that the host binds
//	fn len(x: any) -> int = builtin "len"               a form that the checker knows
//	fn fs.lines(path: str) -> [str] = stream "_lines"   a list that a loop need not hold: _lines opens, and _next reads
//	fn _parts[T](x: any) -> T = by_type "parts"         code that the checker makes from the structure of T
//	fn _add(a: array[int], b: array[int]) -> array[int] = elementwise "add.int"   a word of a formula, which the checker fuses
//	fn list.push[T](self: [T], x: T) …                  a method of a built-in type
//	const math.pi = 3.141592653589793                   a module's constant
//	fn exit(code: int = 0) -> never …                   a function that does not return
//
// A name may be declared several times, and a call takes the first form that
// needs the mildest conversions. Programs cannot see names that start with _.
// A record whose first field is _items is a collection: len, in, loops, ==
// and printing all use that field. A parameter that is an array also takes a
// list, or an array whose elements convert, as a copy. A function that has a
// result must not change an array that it is given.
//
// It is exported for Godwit's other folders, and none of its names is a promise.
package prelude

import (
	"embed"
	"io/fs"
)

//go:embed *.gw
var files embed.FS

// FS returns the library's source, for compiler.Options.
func FS() fs.FS { return files }
