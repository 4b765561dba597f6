package syntax

import (
	"iter"

	"github.com/alecthomas/participle/v2/lexer"
)

// The grammar takes some 500 bytes for each token that it sees, until the tree
// is built. So it sees little at a time. What a long bracket holds is folded
// into one token, as a block is, and is later parsed a run of items at a time.

// runLength is about the most tokens that are parsed at once. Only tests change it.
var runLength = 1024

// isLong reports whether the bracket at open is to be folded, when some tokens stand before it.
func (p *parser) isLong(open, before int) bool {
	held := p.partner(open) - open - 1
	return held > 0 && before+held > runLength
}

// folded returns the token that stands for all that the bracket at open holds.
func (p *parser) folded(open int) lexer.Token {
	inside := newToken(tokFolded, "…", p.tokens[open+1].span().To(p.tokens[p.partner(open)-1].span()))
	return forGrammar(&inside, open+1)
}

// unfolded returns tokens with every bracket spelled out.
func (p *parser) unfolded(tokens []lexer.Token) []lexer.Token {
	var out []lexer.Token
	for i, t := range tokens {
		if t.Type != tokFolded {
			out = append(out, t)
			continue
		}
		inside, _ := p.gather([]lexer.Token{tokens[i-1]}, indexOf(t), indexOf(tokens[i+1]), false)
		if inside != nil {
			out = append(out, inside[1:]...)
		}
	}
	return out
}

// A bracket is a gBracket that is ready to be built. If it is long, Items holds only its last run.
type bracket struct {
	*gBracket
	earlier []run
	size    int // the number of all its items
}

// A run is the raw tokens of some items, with the commas between them.
type run struct{ from, to int }

// open cuts a folded bracket into runs, and parses the last, which has any clauses.
func (p *parser) open(g *gBracket) bracket {
	b := bracket{gBracket: g, size: len(g.Items)}
	if !present(g.Folded) {
		return b
	}
	last, commas := run{indexOf(g.Folded), indexOf(g.Close)}, 0
	// The commas after a `for` are those of its patterns.
	for i := last.from; i < last.to && p.tokens[i].text != "for"; i++ {
		switch {
		case p.tokens[i].kind == tokOpen:
			i = p.partner(i)
		case p.tokens[i].text == ",":
			commas++
			if i-last.from >= runLength/2 {
				b.earlier, b.size = append(b.earlier, run{last.from, i}), commas
				last.from = i + 1
			}
		}
	}
	b.gBracket = p.parseRun(g, last)
	b.dropEmptyEnd()
	b.size += len(b.Items)
	return b
}

// parseRun parses some items of g as if it held no others.
func (p *parser) parseRun(g *gBracket, r run) *gBracket {
	tokens, _ := p.gather([]lexer.Token{g.Open}, r.from, r.to, true)
	if tokens != nil {
		if parsed := match(p, bracketRule, append(tokens, g.Close)); parsed != nil {
			return parsed
		}
	}
	// The mistake has been reported. An item that fits any bracket keeps it from causing more.
	filler := &gExpr{First: &gOperand{Atom: lexer.Token{Type: tokIdent, Value: "_", Pos: g.Open.Pos}}}
	item := &gItem{X: filler}
	if g.Open.Value == "{" {
		item.Y = filler
	}
	return &gBracket{Open: g.Open, Items: []*gItem{item}, Close: g.Close}
}

// items gives all the items of b. Those of each earlier run are garbage once they are built.
func (p *parser) items(b bracket) iter.Seq[*gItem] {
	return func(yield func(*gItem) bool) {
		for _, r := range b.earlier {
			parsed := p.parseRun(b.gBracket, r)
			p.refuseClauses(bracket{gBracket: parsed})
			for _, item := range parsed.Items {
				if !yield(item) {
					return
				}
			}
		}
		for _, item := range b.Items {
			if !yield(item) {
				return
			}
		}
	}
}
