// Package check resolves names, infers types, and reduces syntax to a checked tree.
//
// An expression is checked once, with the type that its context wants as a
// hint, and is then converted to what is due. Generic functions are checked
// afresh for each list of type arguments. A mistake gives a node of type
// Invalid, which fits everywhere, so checking goes on without echoes.
package check

import (
	"fmt"
	"io/fs"
	"math"
	"path/filepath"

	"github.com/godwit-vm/godwit/internal/lang/tree"
	"github.com/godwit-vm/godwit/internal/lang/types"
	"github.com/godwit-vm/godwit/lang/internal/effects"
	"github.com/godwit-vm/godwit/lang/internal/syntax"
	"github.com/godwit-vm/godwit/lang/source"
)

// notYet is a time after every top-level statement; see env.clock.
const notYet = math.MaxInt32

type checker struct {
	env
	types    types.Table
	errors   source.Diagnostics
	failures int // counts those that errors had no room for, too
	readFile func(string) ([]byte, error)
	library  *library
	modules  map[string]*module // by cleaned path
	program  tree.Program

	declared   int // how many names have been declared
	statements int // how many top-level statements have been passed
	onDemand   int // how many top-level variables are being checked ahead of their turn
	functions  []*function
	records    map[*types.Type]*record // by origin
	namesakes  map[string]namesake     // the first record of each name
	unfilled   []*types.Type           // records whose fields may not be resolved yet
	pending    []*instance             // functions whose bodies may not be checked yet
	generics   int                     // how many instances of generics there are
	runaway    bool                    // a limit on generics has been reported
	spawns     bool                    // a spawn has been checked
	nested     []*tree.Var             // every nested function

	unions     []*types.Type         // those without type parameters
	flattening []*types.Type         // the unions whose members are being resolved
	outcomes   map[tree.Node]outcome // of the conditions that show something
	lasting    []lastingVar

	sequences map[tree.Node]*sequence // lists that a loop can walk without making them
	changes   changes

	formulas   map[tree.Node]formula   // by which new arrays are computed
	selections map[tree.Node]selection // that brackets make of arrays
	products   map[tree.Node]bool      // those made by `@`, which of two vectors is a number

	ended map[string]*endedName
	notes *indexer // nil unless an editor is asking
}

// env is the place in the program that is being checked.
type env struct {
	file     *source.File
	module   *module // nil in the library
	scope    *scope
	fn       *frame
	instance *instance // the innermost one that has type arguments or is the library's

	// clock is the first top-level statement that can lead here. A constant
	// that is set before then is sure to have its value.
	clock int
}

// frame is a function whose body is being checked.
type frame struct {
	*tree.Func
	parent   *frame
	topLevel bool
	loop     *loop
	captured map[*tree.Var]bool
	facts    []*fact
	yielding *yielding // nil unless it is a generator
	inValue  int       // how many blocks around here are parts of an expression

	// returns are kept while Result is nil, to infer it from.
	returns []pendingReturn
}

// openProgram returns a fresh checker, and the main file that it has yet to load.
func openProgram(path string, readFile func(string) ([]byte, error), libraryFiles fs.FS) (*checker, *source.File, error) {
	data, err := readFile(path)
	if err != nil {
		return nil, nil, err
	}
	c, err := newChecker(readFile, libraryFiles)
	return c, source.NewFile(path, filepath.Base(path), data), err
}

// Program checks the program whose main file is at path. With detailed, the result has its statements and defaults.
func Program(path string, readFile func(string) ([]byte, error), libraryFiles fs.FS, detailed bool) (*tree.Program, error) {
	c, file, err := openProgram(path, readFile, libraryFiles)
	if err != nil {
		return nil, err
	}
	c.checkProgram(file, detailed)
	if c.failures == 0 && c.spawns {
		c.refuseLosses(effects.InProgram(&c.program))
	}
	if c.failures > 0 {
		return nil, c.mistakes()
	}
	return &c.program, nil
}

func (c *checker) mistakes() source.Diagnostics {
	c.errors.Sort()
	return c.errors
}

// checkProgram returns the module of the main file.
func (c *checker) checkProgram(file *source.File, detailed bool) *module {
	if detailed {
		c.program.Statements = map[tree.Node]source.Span{}
	}
	main := c.load(file, "")
	if c.failures == 0 {
		c.declareModule(main)
		c.program.Main = c.topLevel(main)
		c.checkBodies()
		if detailed {
			c.compileDefaults()
		}
		c.findStaticFunctions()
		c.program.Declared, c.program.Spawns = c.declaredBy(main), c.spawns
	}
	return main
}

func newChecker(readFile func(string) ([]byte, error), libraryFiles fs.FS) (*checker, error) {
	library, err := indexLibrary(libraryFiles)
	if err != nil {
		return nil, fmt.Errorf("reading the library: %w", err)
	}
	return &checker{
		readFile:  readFile,
		library:   library,
		modules:   map[string]*module{},
		records:   map[*types.Type]*record{},
		namesakes: map[string]namesake{},
		outcomes:  map[tree.Node]outcome{},
		formulas:  map[tree.Node]formula{}, selections: map[tree.Node]selection{}, products: map[tree.Node]bool{},
		sequences: map[tree.Node]*sequence{},
		ended:     map[string]*endedName{},
	}, nil
}

// within runs work in another place.
func (c *checker) within(place env, work func()) {
	saved := c.env
	c.env = place
	work()
	c.env = saved
}

// fail reports a mistake, and returns a node to stand for it. A mistake inside
// a generic or library function is the fault of the use that led there.
func (c *checker) fail(at syntax.Node, message, hint string) tree.Node {
	c.failures++
	file, span := c.file, at.Where()
	if use := c.instance; use != nil && use.site.file != nil {
		if c.module == nil {
			for use.site.inLibrary && use.parent != nil {
				use = use.parent
			}
			file, span = use.site.file, use.site.span
			message = fmt.Sprintf("cannot use `%s` here: %s", use.of.name, message)
		} else if len(use.args) > 0 {
			message += fmt.Sprintf(" (in %s, used at %s:%d)", types.Applied(use.of.name, use.args),
				use.site.file.Name, use.site.file.Line(use.site.span.Start))
		}
	}
	c.errors.Add(file, span, message, hint)
	return invalid()
}

func (c *checker) report(found source.Diagnostics) {
	c.failures += len(found)
	c.errors = append(c.errors, found[:min(len(found), source.MaxDiagnostics-len(c.errors))]...)
}

// text returns a node's source for a message, or a stand-in if that is long.
func (c *checker) text(at syntax.Node, standIn string) string {
	if span := at.Where(); c.module != nil && span.End-span.Start <= 40 && c.file.Line(span.Start) == c.file.Line(span.End) {
		return c.file.Slice(span)
	}
	return standIn
}
