package syntax

import (
	"fmt"

	"github.com/alecthomas/participle/v2/lexer"

	"github.com/godwit-vm/godwit/lang/source"
)

// Parse parses a whole file. If there are diagnostics, the tree is incomplete.
func Parse(file *source.File) (*File, source.Diagnostics) {
	return ParsePart(file, Span{End: len(file.Text)})
}

// ParsePart parses the statements within one span of a file.
func ParsePart(file *source.File, part Span) (*File, source.Diagnostics) {
	var errors source.Diagnostics
	s := scanner{file: file, text: file.Text[:part.End], at: part.Start, errors: &errors}
	s.checkEncoding()
	tokens := s.tokens(false)
	tree := &File{Source: file, Comments: s.comments}
	if !s.lost {
		p := parser{file: file, tokens: tokens, errors: &errors, folds: true}
		tree.Stmts = p.statements(0, len(tokens))
	}
	errors.Sort()
	return tree, errors
}

// parser runs the grammar, and builds the tree from what it matched.
type parser struct {
	file   *source.File
	tokens []token
	errors *source.Diagnostics
	depth  int  // of the expression being built; see maxDepth
	yields bool // whether the function that is being built has had a yield
	folds  bool // whether long brackets are left for later; see brackets.go

	// These are set only for parsing loosely.
	mistakes *int           // counted in place of errors
	blocks   map[int]*Block // by first token, since a broken statement is tried several times
}

// partner returns the index of the bracket that closes the one at open.
func (p *parser) partner(open int) int { return int(p.tokens[open].match) }

func (p *parser) fail(span Span, message, hint string) {
	if p.mistakes != nil {
		*p.mistakes++
		return
	}
	p.errors.Add(p.file, span, message, hint)
}

// match runs one production over all of tokens. If they do not fit, it says why and gives nil.
func match[G any](p *parser, rule production[G], tokens []lexer.Token) *G {
	stream := tokenStream(tokens)
	cursor, err := lexer.Upgrade(&stream)
	if err == nil {
		var matched *G
		if matched, err = rule().ParseFromLexer(cursor); err == nil {
			return matched
		}
	}
	at := cursor.Cursor()
	if at < len(tokens) && tokens[at].Type == tokFolded { // It holds types, parameters or a pattern.
		return match(p, rule, p.unfolded(tokens))
	}
	p.explain(tokens, at)
	return nil
}

func (p *parser) statements(i, end int) []Stmt {
	var stmts []Stmt
	for i < end && !p.errors.Full() {
		var tokens []lexer.Token
		if tokens, i = p.statementAt(i, end); len(tokens) == 0 {
			continue
		}
		if p.mistakes != nil {
			stmts = append(stmts, p.looseStatement(tokens)...)
		} else if stmt := p.statement(tokens); stmt != nil {
			stmts = append(stmts, stmt)
		} else {
			p.searchBlocks(tokens)
		}
	}
	return stmts
}

// searchBlocks looks for more mistakes in the bodies of a statement that did not parse.
func (p *parser) searchBlocks(tokens []lexer.Token) {
	switch tokens[0].Value {
	case "fn", "func", "def", "if", "while", "for", "try":
		for i, t := range tokens {
			// Elsewhere, the braces may be those of Point{x: 1}.
			if t.Type == tokBlock && (i == len(tokens)-1 || tokens[i+1].Type == tokKeyword) {
				p.block(t)
			}
		}
	}
}

func (p *parser) block(t lexer.Token) *Block {
	if !present(t) {
		return nil
	}
	open := indexOf(t)
	if block := p.blocks[open]; block != nil {
		return block
	}
	block := &Block{stmtNode{spanOf(t)}, p.statements(open+1, p.partner(open))}
	if p.blocks != nil {
		p.blocks[open] = block
	}
	return block
}

func name(t lexer.Token) *Name {
	if !present(t) {
		return nil
	}
	return &Name{exprNode{spanOf(t)}, t.Value}
}

// statement parses tokens by the production that they start with. It gives nil after a mistake.
func (p *parser) statement(tokens []lexer.Token) Stmt {
	switch first := tokens[0]; {
	case first.Value == "let" || first.Value == "const" || first.Type == tokParam:
		return build(p, letRule, tokens, p.let)
	case first.Value == "fn" && len(tokens) > 1 && tokens[1].Value != "(":
		return build(p, funcRule, tokens, p.function)
	case first.Type == tokType:
		return build(p, recordRule, tokens, p.record)
	case first.Value == "while" || first.Value == "for":
		return build(p, loopRule, tokens, p.loop)
	case first.Value == "try":
		return build(p, tryRule, tokens, p.try)
	case first.Value == "import":
		return build(p, importRule, tokens, p.importStmt)
	case first.Value == "return" || first.Value == "break" || first.Value == "continue" || first.Value == "throw" || first.Type == tokYield:
		return build(p, jumpRule, tokens, p.jump)
	case first.Type == tokBlock && len(tokens) == 1:
		return p.block(first)
	}
	return build(p, simpleRule, tokens, p.simple)
}

func build[G any](p *parser, rule production[G], tokens []lexer.Token, builder func(*G, stmtNode) Stmt) Stmt {
	if g := match(p, rule, tokens); g != nil {
		return builder(g, stmtNode{spanOf(tokens[0]).To(spanOf(tokens[len(tokens)-1]))})
	}
	return nil
}

func (p *parser) simple(g *gSimple, at stmtNode) Stmt {
	if !present(g.Op) {
		return &ExprStmt{at, p.exprs(g.Left)}
	}
	s := &Assign{stmtNode: at, Op: g.Op.Value[:len(g.Op.Value)-1], OpSpan: spanOf(g.Op), Target: p.exprs(g.Left)}
	last := len(g.Right) - 1
	for _, target := range g.Right[:last] {
		s.Also = append(s.Also, p.exprs(target))
	}
	s.Value = p.exprs(g.Right[last])
	if s.Op != "" && last > 0 {
		p.fail(s.OpSpan, "only a plain `=` can be chained", "write a statement for each assignment")
	}
	return s
}

func (p *parser) loop(g *gLoop, at stmtNode) Stmt {
	if g.Patterns == nil {
		return &While{at, p.expr(g.X), p.block(g.Body)}
	}
	return &For{at, p.pattern(g.Patterns), p.expr(g.X), p.block(g.Body)}
}

func (p *parser) try(g *gTry, at stmtNode) Stmt {
	if !present(g.Catch) && !present(g.Finally) {
		p.fail(Span{Start: at.Start, End: at.Start + len("try")}, "this `try` has no `catch` and no `finally`", "write try { … } catch e { … }")
	}
	return &Try{at, p.block(g.Body), p.block(g.Catch), p.block(g.Finally), name(g.Name)}
}

func (p *parser) importStmt(g *gImport, at stmtNode) Stmt {
	return &Import{at, p.plainStr(g.Path), name(g.As)}
}

func (p *parser) plainStr(t lexer.Token) *Str {
	s, ok := p.literal(t).(*Str)
	if !ok {
		p.fail(spanOf(t), "expected a plain string", `write it like "./grid.gw"`)
		return &Str{}
	}
	return s
}

func (p *parser) jump(g *gJump, at stmtNode) Stmt {
	jump := &Jump{at, g.Keyword.Value, p.exprs(g.Value)}
	switch {
	case jump.Keyword == "throw" && jump.Value == nil:
		p.fail(at.Span, "`throw` needs something to throw", "write throw \"message\", or `throw e` to pass on a caught error")
	case jump.Keyword == "yield":
		p.yields = true
	case jump.Keyword != "throw" && jump.Keyword != "return" && jump.Value != nil:
		p.fail(jump.Value.Where(), fmt.Sprintf("`%s` takes no label or value", jump.Keyword), "to leave several loops, put them in a function and `return`")
	}
	return jump
}

func (p *parser) let(g *gLet, at stmtNode) Stmt {
	let := &Let{stmtNode: at, Keyword: g.Keyword.Value, Pattern: p.pattern(g.Patterns), Type: p.typ(g.Type), Value: p.exprs(g.Value)}
	if present(g.Member) {
		if let.Module = let.Pattern.Name; let.Module == nil {
			p.fail(spanOf(g.Member), "a tuple of names has no fields", "remove the `.` and this name")
		}
		let.Pattern = &Pattern{Span: spanOf(g.Member), Name: name(g.Member)}
	}
	switch {
	case let.Keyword == "param" && let.Pattern.Name == nil:
		p.fail(let.Pattern.Span, "a param has one name", "declare each param on its own line")
	case let.Keyword == "param" && let.Type == nil && let.Value == nil:
		p.fail(let.Pattern.Span, "this param has no type and no default", "write `param n = 10`, or `param n: int` if it must be given")
	case let.Keyword != "param" && let.Value == nil:
		p.fail(let.Pattern.Span, "this variable has no first value", "write `let x = 0`, or `let x: T? = nil` if there is none yet")
	}
	return let
}

// pattern builds one pattern, or the tuple of several that stand without parentheses.
func (p *parser) pattern(gs []*gPattern) *Pattern {
	items := make([]*Pattern, len(gs))
	for i, g := range gs {
		if present(g.Name) {
			items[i] = &Pattern{Span: spanOf(g.Name), Name: name(g.Name)}
		} else {
			items[i] = p.pattern(g.Items)
			if items[i].Name == nil {
				items[i].Span = spanOf(g.Open).To(spanOf(g.Close))
			}
		}
	}
	if len(items) == 1 {
		return items[0]
	}
	return &Pattern{Span: items[0].To(items[len(items)-1].Span), Items: items}
}

func (p *parser) function(g *gFunc, at stmtNode) Stmt {
	f := &Func{stmtNode: at, Name: name(g.Name), TypeParams: p.typeParams(g.TypeParams)}
	if present(g.Member) {
		f.Owner, f.Name = f.Name, name(g.Member)
		f.OwnerParams, f.TypeParams = f.TypeParams, p.typeParams(g.MoreParams)
	}
	f.Params, f.Result = p.signature(g.Signature)
	f.Body, f.Yields = p.body(g.Body)
	if f.Body == nil {
		f.Binding = &Binding{name(g.Binding), p.plainStr(g.Target).Value}
	}
	return f
}

// body builds the block of a function, and reports whether it yields.
func (p *parser) body(t lexer.Token) (block *Block, yields bool) {
	outer := p.yields
	p.yields = false
	block = p.block(t)
	yields, p.yields = p.yields, outer
	return block, yields
}

func (p *parser) typeParams(gs []*gPattern) []*Name {
	var names []*Name
	for _, g := range gs {
		if !present(g.Name) {
			p.fail(spanOf(g.Open), "a type parameter is a plain name", "write it like [T] or [K, V]")
			continue
		}
		names = append(names, name(g.Name))
	}
	return names
}

func (p *parser) signature(g *gSignature) (params []*Param, result *Type) {
	for _, param := range g.Params {
		params = append(params, p.param(param))
	}
	return params, p.typ(g.Result)
}

func (p *parser) param(g *gParam) *Param {
	return &Param{name(g.Name), p.typ(g.Type), p.expr(g.Default)}
}

func (p *parser) record(g *gRecord, at stmtNode) Stmt {
	record := &Record{stmtNode: at, Name: name(g.Name), TypeParams: p.typeParams(g.TypeParams)}
	for _, member := range g.Members {
		if present(member.Nil) {
			record.Members = append(record.Members, &Type{Span: spanOf(member.Nil), Kind: NilType})
		} else {
			record.Members = append(record.Members, p.typ(member.Type))
		}
	}
	if record.Members != nil {
		return record
	}
	for _, tokens := range p.itemsOf(g.Body) {
		if tokens[0].Value == "fn" {
			p.fail(spanOf(tokens[0]), "a method is declared outside its type", fmt.Sprintf("write fn %s.name(self) { … } after the type", record.Name.Text))
		} else if field := match(p, fieldRule, tokens); field != nil {
			if field.Type == nil {
				p.fail(spanOf(field.Name), "this field has no type", fmt.Sprintf("write it like `%s: int`", field.Name.Value))
			}
			record.Fields = append(record.Fields, p.param(field))
		}
	}
	return record
}

// splitAtCommas cuts tokens at the commas outside brackets, and drops empty pieces.
func splitAtCommas(tokens []lexer.Token) [][]lexer.Token {
	var pieces [][]lexer.Token
	start, depth := 0, 0
	for i := 0; i <= len(tokens); i++ {
		if i == len(tokens) || depth == 0 && tokens[i].Value == "," {
			if i > start {
				pieces = append(pieces, tokens[start:i])
			}
			start = i + 1
		} else {
			depth += bracketStep(tokens[i])
		}
	}
	return pieces
}

func bracketStep(t lexer.Token) int {
	switch t.Type {
	case tokOpen:
		return 1
	case tokClose:
		return -1
	}
	return 0
}

func (p *parser) typ(g *gType) *Type {
	if g == nil {
		return nil
	}
	t := p.requiredType(g)
	if present(g.Optional) {
		return &Type{Span: t.To(spanOf(g.Optional)), Kind: OptionalType, Args: []*Type{t}}
	}
	return t
}

func (p *parser) types(gs []*gType) []*Type {
	var types []*Type
	for _, g := range gs {
		types = append(types, p.typ(g))
	}
	return types
}

func (p *parser) requiredType(g *gType) *Type {
	if present(g.Name) {
		t := &Type{Span: spanOf(g.Name), Name: name(g.Name), Args: p.types(g.TypeArgs)}
		if present(g.Member) {
			t.Module, t.Name, t.End = t.Name, name(g.Member), spanOf(g.Member).End
		}
		if present(g.ArgsEnd) {
			t.End = spanOf(g.ArgsEnd).End
		}
		return t
	}
	t := &Type{Span: spanOf(g.Open).To(spanOf(g.Close)), Args: p.types(g.Items), Result: p.typ(g.Result)}
	plain := g.Value == nil && g.Result == nil
	switch open, n := g.Open.Value, len(t.Args); {
	case open == "[" && n == 1 && plain:
		t.Kind = ListType
	case open == "{" && n == 1 && g.Value != nil && g.Result == nil:
		t.Kind, t.Args = MapType, append(t.Args, p.typ(g.Value))
	case open == "(" && n == 1 && plain && !p.afterComma(g.Close):
		t.Args[0].Span = t.Span
		return t.Args[0]
	case open == "(" && n > 0 && plain:
		t.Kind = TupleType
	case open == "fn" && g.Value == nil:
		if t.Kind = FuncType; t.Result != nil {
			t.End = t.Result.End
		}
	default:
		p.fail(t.Span, "this is not a type", typeHint)
	}
	return t
}

const typeHint = "types look like int, [str], {str: int}, (int, str), Node? and fn(int) -> int"

// afterComma reports whether a comma stands before the closing bracket t.
func (p *parser) afterComma(t lexer.Token) bool {
	i := indexOf(t) - 1
	for p.tokens[i].kind == tokNewline {
		i--
	}
	return p.tokens[i].text == ","
}
