package syntax

import (
	"slices"
	"strings"

	"github.com/alecthomas/participle/v2/lexer"

	"github.com/godwit-vm/godwit/lang/source"
)

// ParseLoosely parses a file that is being typed, and reports nothing. It closes
// open brackets and strings, and keeps what it can of a broken statement. Unlike
// Parse's after a mistake, its tree has no holes, so it can be checked.
func ParseLoosely(file *source.File) *File {
	s := scanner{file: file, text: file.Text, errors: new(source.Diagnostics)}
	tokens := s.tokens(false)
	if s.lost {
		s = scanner{file: file, text: file.Text, errors: s.errors}
		tokens = s.balance(s.unmatchedTokens())
	}
	p := parser{file: file, tokens: tokens, errors: new(source.Diagnostics), mistakes: new(int), blocks: map[int]*Block{}}
	return &File{Source: file, Stmts: p.statements(0, len(tokens)), Comments: s.comments}
}

// unmatchedTokens scans past every mistake, and leaves brackets unpaired.
func (s *scanner) unmatchedTokens() []token {
	var out []token
	for s.skipSpace(false); s.at < len(s.text); s.skipSpace(false) {
		start := s.at
		t := s.next(len(out) > 0 && out[len(out)-1].text == ".")
		if s.lost && t.kind == tokLiteral { // A broken string takes the rest of its line.
			s.at = start
			s.skipLine()
			t.end, t.parts = int32(s.at), &[]part{{}}
		}
		if s.lost, s.depth = false, 0; t.kind != 0 {
			out = append(out, t)
		}
	}
	return out
}

// balance pairs brackets up. One that is left open ends where the indentation says that it does.
func (s *scanner) balance(tokens []token) []token {
	type opener struct{ index, indent int }
	var out []token
	var open []opener
	closeLast := func(at Span) {
		last := &out[open[len(open)-1].index]
		last.match, open = int32(len(out)), open[:len(open)-1]
		out = append(out, newToken(tokClose, closers[last.text], at))
	}
	indent := 0
	for i, t := range tokens {
		before := Span{Start: int(t.start), End: int(t.start)}
		switch t.kind {
		case tokNewline:
			if i+1 == len(tokens) || tokens[i+1].kind == tokNewline {
				break
			}
			next := tokens[i+1]
			indent = int(next.start - t.end)
			for len(open) > 0 {
				last := open[len(open)-1]
				if indent > last.indent || indent == last.indent && next.kind == tokClose {
					break
				}
				closeLast(before)
			}
		case tokOpen:
			if len(open) == maxNesting {
				continue
			}
			open = append(open, opener{len(out), indent})
		case tokClose:
			fits := func(o opener) bool { return closers[out[o.index].text] == t.text }
			if slices.ContainsFunc(open, fits) {
				for !fits(open[len(open)-1]) {
					closeLast(before)
				}
				closeLast(t.span())
			}
			continue
		}
		out = append(out, t)
	}
	for len(open) > 0 {
		closeLast(Span{Start: len(s.text), End: len(s.text)})
	}
	return out
}

// looseStatement parses a statement, or else what it can of it. The mistakes in its blocks are not its own.
func (p *parser) looseStatement(tokens []lexer.Token) []Stmt {
	defer func(outer int) { *p.mistakes = outer }(*p.mistakes)
	attempt := func(tokens []lexer.Token) Stmt {
		*p.mistakes = 0
		if stmt := p.statement(tokens); *p.mistakes == 0 {
			return stmt
		}
		return nil
	}
	if stmt := attempt(tokens); stmt != nil {
		return []Stmt{stmt}
	}
	// A line that stops at an operator or a dot has swallowed the next one.
	depth := 0
	for i, t := range tokens[1:] {
		depth += bracketStep(tokens[i])
		if depth == 0 && strings.Contains(p.file.Text[spanOf(tokens[i]).End:spanOf(t).Start], "\n") {
			return append(p.looseStatement(tokens[:i+1]), p.looseStatement(tokens[i+1:])...)
		}
	}
	if last := tokens[len(tokens)-1]; len(tokens) > 1 && continues(last) {
		if stmt := attempt(tokens[:len(tokens)-1]); stmt != nil {
			return []Stmt{stmt}
		}
	}
	if stmt := attempt(append(slices.Clip(tokens), p.emptyBlock(spanOf(tokens[len(tokens)-1]).End))); stmt != nil {
		return []Stmt{stmt}
	}
	return p.salvage(tokens)
}

// emptyBlock makes up the body that an if, a loop or a function has yet to get.
func (p *parser) emptyBlock(at int) lexer.Token {
	open := len(p.tokens)
	block := newToken(tokBlock, "{…}", Span{Start: at - 1, End: at})
	block.match = int32(open + 1)
	p.tokens = append(p.tokens, block)
	return forGrammar(&p.tokens[open], open)
}

// salvage returns the blocks of a broken statement, and its paths such as a.b.c, each as a statement.
func (p *parser) salvage(tokens []lexer.Token) []Stmt {
	var stmts []Stmt
	for i := 0; i < len(tokens); i++ {
		switch t := tokens[i]; {
		case t.Type == tokBlock:
			stmts = append(stmts, p.block(t))
		case t.Type == tokIdent && (i == 0 || tokens[i-1].Value != "."):
			var x Expr = name(t)
			for ; i+2 < len(tokens) && tokens[i+1].Value == "." && tokens[i+2].Type == tokIdent; i += 2 {
				x = &Field{exprNode{spanOf(t).To(spanOf(tokens[i+2]))}, x, name(tokens[i+2])}
			}
			stmts = append(stmts, &ExprStmt{stmtNode{x.Where()}, x})
		}
	}
	return stmts
}
