package update

import (
	"cmp"
	"fmt"
	"io/fs"
	"slices"
	"strings"

	"github.com/godwit-vm/godwit/compiler"
	"github.com/godwit-vm/godwit/internal/vm/bytecode"
	"github.com/godwit-vm/godwit/lang"
	"github.com/godwit-vm/godwit/lang/source"
	"github.com/godwit-vm/godwit/wire"
)

const topLevel = "<top level>"

// A program is one side of an update: verified code, and the statements that it was compiled from.
type program struct {
	*bytecode.Program
	funcs []*function
	main  *function
	// renamed has what the old program's symbols are called in the new one.
	renamed map[symbol]string
	// wraps has checked and wrapping arithmetic compare equal, since format 1 had only the latter.
	wraps bool
	// summaries and closures are made on first use. See effects.go.
	summaries []*effects
	closures  map[bytecode.TypeID][]*function
}

type function struct {
	*bytecode.Func
	id      int
	program *program
	twin    *function // In the other program, or nil.

	// statements has each before those within it. The first stands for the whole function.
	statements []*statement
	owners     []*statement // The innermost, by pc.
	renamed    map[symbol]string
	tokens     []string // By pc: the instruction without ids or register numbers.
	twinPCs    []int    // By pc: the twin's corresponding instruction, or unpaired.
	// changed says that its code differs from its twin's, or that it has none.
	changed bool

	flow
}

type statement struct {
	start, end int
	line       int
	// words are those of its source that are in no statement within it.
	words    []string
	own      []int // The pcs that are in no statement within it.
	key      string
	parent   *statement
	children []*statement
	block    int
	depth    int
	twin     *statement
}

func (s *statement) beginsWith(keywords ...string) bool {
	return len(s.words) > 0 && slices.Contains(keywords, s.words[0])
}

// wordsBefore returns none if it lacks that word.
func (s *statement) wordsBefore(word string) []string {
	return s.words[:max(0, slices.Index(s.words, word))]
}

func (s *statement) isLoop() bool { return s.beginsWith("for", "while") }

// changed reports whether its code is new or different, as it also is where a changed constant has been folded in.
func (s *statement) changed() bool { return s.twin == nil || s.twin.key != s.key }

// edited reports whether that is so because of its own text.
func (s *statement) edited() bool {
	return s.changed() && (s.twin == nil || !slices.Equal(s.words, s.twin.words))
}

// previous returns the statement before it in its block, or nil.
func (s *statement) previous() *statement {
	siblings := s.parent.children
	if i := slices.Index(siblings, s); i > 0 && siblings[i-1].block == s.block {
		return siblings[i-1]
	}
	return nil
}

// compile makes a program again from the source that it carries.
func compile(file *wire.Program, library fs.FS, defaults func(record, field string) bool) (*compiler.Outline, *program, error) {
	exports := file.Units[0].Funcs[0].Name == compiler.Idle
	outline, err := compiler.CompileOutline(file.Files[0].Name, compiler.Options{ReadFile: file.Reader(), Library: library, Export: exports}, defaults)
	if err != nil {
		return nil, nil, err
	}
	code, err := bytecode.Link(outline.Unit)
	if err != nil {
		return nil, nil, err
	}
	p, words := newProgram(code), map[*source.File][]source.Span{}
	for id, f := range p.funcs {
		file := outline.Funcs[id].File
		if !f.Library && words[file] == nil {
			words[file] = lang.Words(file)
		}
		f.addStatements(outline.Funcs[id], words[file])
	}
	return outline, p, nil
}

func newProgram(code *bytecode.Program) *program {
	p := &program{Program: code, renamed: map[symbol]string{}}
	for id, f := range code.Funcs {
		whole := &statement{end: len(f.Code), line: int(f.Code[0].Line)}
		p.funcs = append(p.funcs, &function{Func: f, id: id, program: p, statements: []*statement{whole}, renamed: map[symbol]string{}})
		p.funcs[id].findOwners()
	}
	p.main = p.funcs[code.Units[0].Main]
	return p
}

func (f *function) addStatements(outline compiler.FuncOutline, words []source.Span) {
	inner := make([][]source.Span, len(outline.Statements)+1)
	for _, s := range outline.Statements {
		parent := f.statements[s.Parent+1]
		added := &statement{start: s.Start, end: s.End, line: outline.File.Line(s.Span.Start), parent: parent, block: s.Block, depth: parent.depth + 1}
		parent.children = append(parent.children, added)
		f.statements = append(f.statements, added)
		inner[s.Parent+1] = append(inner[s.Parent+1], s.Span)
	}
	for i, s := range outline.Statements {
		f.statements[i+1].words = wordsIn(outline.File, words, s.Span, inner[i+1])
	}
	f.findOwners()
}

// wordsIn returns the words in a span, but for those in some holes.
func wordsIn(file *source.File, words []source.Span, span source.Span, holes []source.Span) (texts []string) {
	byStart := func(a, b source.Span) int { return cmp.Compare(a.Start, b.Start) }
	slices.SortFunc(holes, byStart)
	from := span.Start
	for _, hole := range append(holes, source.Span{Start: span.End}) {
		i, _ := slices.BinarySearchFunc(words, source.Span{Start: from}, byStart)
		for ; i < len(words) && words[i].Start < hole.Start; i++ {
			texts = append(texts, file.Slice(words[i]))
		}
		from = max(from, hole.End)
	}
	return texts
}

func (f *function) findOwners() {
	f.owners = make([]*statement, len(f.Code))
	for _, s := range f.statements {
		s.own = nil
		for pc := s.start; pc < s.end; pc++ {
			f.owners[pc] = s
		}
	}
	for pc, s := range f.owners {
		s.own = append(s.own, pc)
	}
}

// borrowStatements gives a program those of its source as this release compiles it. The
// two differ if another release made the program, so their instructions are aligned first.
func (p *program) borrowStatements(again *program) {
	p.pairCode(again)
	for _, f := range p.funcs {
		twin := f.twin
		if twin == nil || f.Library {
			continue
		}
		place := func(pc int) int {
			// An instruction with no partner counts for the statement that follows.
			for pc > 0 && twin.twinPCs[pc-1] == unpaired {
				pc--
			}
			if pc == 0 {
				return 0
			}
			return twin.twinPCs[pc-1] + 1
		}
		for _, s := range twin.statements[1:] {
			s.start, s.end = place(s.start), place(s.end)
		}
		twin.statements[0].end = len(f.Code)
		f.statements = twin.statements
		f.findOwners()
	}
	p.forgetTwins()
}

// pairCode pairs the instructions of a program that has no statements with those of another from the same source.
func (p *program) pairCode(again *program) {
	all := make([][]*statement, len(again.funcs))
	for id, f := range again.funcs {
		all[id] = f.statements
		f.statements = []*statement{{end: len(f.Code)}}
		f.findOwners()
	}
	pairFunctions(p, again)
	for id, f := range again.funcs {
		f.statements = all[id]
	}
}

func (p *program) forgetTwins() {
	for _, f := range p.funcs {
		f.twin = nil
		for _, s := range f.statements {
			s.twin = nil
		}
	}
}

func (f *function) isAnonymous() bool { return strings.Contains(f.Name, "<") && f.Name != topLevel }

// isSpawned reports whether it is what a spawn starts its task in. Its captures are the call's arguments.
func (f *function) isSpawned() bool { return f.Name == "<task>" }

func (f *function) params() int { return len(f.program.Signature(f.Func).Params()) }

// title names the function in a sentence.
func (f *function) title() string {
	switch {
	case f == f.program.main:
		return "the top level"
	case f.Name == topLevel:
		return "the top level of " + f.File
	case f.isGenerator():
		return "the generator at " + f.place(0)
	case f.isAnonymous():
		return "the function at " + f.place(0)
	}
	return "`" + f.Name + "`"
}

func (f *function) line(pc int) int {
	pc = min(pc, len(f.Code)-1)
	if s := f.owners[pc]; pc == s.start && s.depth > 0 {
		return s.line
	}
	return int(f.Code[pc].Line)
}

func (f *function) place(pc int) string { return fmt.Sprintf("%s:%d", f.File, f.line(pc)) }
