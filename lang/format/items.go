package format

import (
	"slices"
	"strings"

	"github.com/godwit-vm/godwit/lang/internal/syntax"
)

// item is a token with what its layout depends on.
type item struct {
	syntax.Token
	breaks int    // line ends before it: 0, 1, or 2 for a blank line
	group  *group // the brackets that it stands in, or that it is one of
	prev   *item  // the nearest code before it
	below  *item  // for a comment, the nearest code after it

	dropped    bool // a trailing comma that has to go
	needsComma bool // after it
}

// group is a pair of brackets, or the whole file.
type group struct {
	open, close *item
	outer       *group
	members     []*item // what is directly inside, inner brackets included
	commas      int
	isBlock     bool
	matches     int  // those in it whose arms have yet to open
	isRecord    bool // the fields of a type, or the arms of a match
	hasClauses  bool // a comprehension
	spansLines  bool

	indent     int // of the line that the closing bracket starts
	headIndent int // of the line with the latest keyword that takes a block
}

func (it *item) opens() bool  { return it.Role == syntax.Open || it.Role == syntax.OpenBlock }
func (it *item) closes() bool { return it.Role == syntax.Close || it.Role == syntax.CloseBlock }

func (it *item) endsOperand() bool {
	return it != nil && (it.Role == syntax.Operand || it.closes() || it.Text == "?")
}

// isSuffix reports whether the item is the bracket of a call, an index or a list of parameters.
func (it *item) isSuffix() bool {
	return it.Role == syntax.Open && !it.First && it.prev != nil && (it.prev.endsOperand() || it.prev.Text == "fn")
}

// hangs reports whether the line ends after the opening bracket.
func (g *group) hangs() bool {
	return g.open != nil && len(g.members) > 0 && (g.members[0].breaks > 0 || g.members[0].Role == syntax.Comment)
}

// isList reports whether the brackets hold items, so that a trailing comma is allowed and means nothing.
func (g *group) isList() bool {
	switch {
	case g.isBlock || g.hasClauses:
		return false
	case g.open.Text == "(":
		return g.open.isSuffix() || g.commas > 1 || g.commas == 1 && g.close.prev.Text != ","
	case g.open.isSuffix():
		return false
	}
	// With one item, it might be the type [T] or {K: V}.
	isLiteral := func(it *item) bool { return it.Role == syntax.Operand && !syntax.IsName(it.Text) }
	return g.commas > 0 || g.open.prev != nil && g.open.prev.Text == "=" || slices.ContainsFunc(g.members, isLiteral)
}

func newItems(text string, tokens []syntax.Token) []*item {
	items := make([]*item, len(tokens))
	g := &group{isBlock: true, indent: -1}
	var groups []*group
	var prev *item
	end, inType := 0, false
	for i, t := range tokens {
		it := &item{Token: t, group: g, prev: prev, breaks: min(2, strings.Count(text[end:t.Start], "\n"))}
		items[i], end = it, t.End
		if it.breaks > 0 || strings.Contains(t.Text, "\n") {
			for around := g; around != nil && !around.spansLines; around = around.outer {
				around.spansLines = true
			}
		}
		if it.closes() {
			g.close, groups, g = it, append(groups, g), g.outer
		}
		g.members = append(g.members, it)
		switch {
		case it.Role == syntax.Comment:
			continue
		case it.opens():
			g = &group{open: it, outer: g, isBlock: it.Role == syntax.OpenBlock, isRecord: it.Role == syntax.OpenBlock && (inType || g.matches > 0)}
			it.group = g
			if g.isRecord && !inType {
				g.outer.matches--
			}
		case it.Text == "match" && it.Role == syntax.Keyword:
			g.matches++
		case it.Text == ",":
			g.commas++
		case it.Text == "for":
			g.hasClauses = !g.isBlock
		}
		if it.First {
			inType = it.Text == "type" && it.Role == syntax.Keyword
		}
		for j := i - 1; j >= 0 && items[j].Role == syntax.Comment; j-- {
			items[j].below = it
		}
		prev = it
	}
	g.spansLines = true
	for _, g := range append(groups, g) {
		g.placeBreaks()
	}
	return items
}

// placeBreaks settles the line ends and the trailing comma of what is directly in g.
func (g *group) placeBreaks() {
	for i, it := range g.members {
		switch {
		case i == 0:
			it.breaks = min(it.breaks, 1)
		case g.members[i-1].Role == syntax.Comment:
		case it.Text == "," || continuesBlock(it):
			it.breaks = 0
		case !it.First && it.Role != syntax.Comment && g.isBlock && !g.isRecord:
			it.breaks = min(it.breaks, 1)
		}
		if it.First && g.spansLines {
			it.breaks = max(it.breaks, 1)
		}
	}
	if g.open == nil {
		return
	}
	switch n := len(g.members); {
	case n == 0:
		g.close.breaks = 0
		return
	case g.isBlock && g.spansLines, g.hangs(), g.members[n-1].Role == syntax.Comment:
		g.close.breaks = 1
	default:
		g.close.breaks = 0
	}
	last := g.close.prev
	if last == g.open || !g.isList() {
		return
	}
	if last.Text == "," {
		last.dropped = g.close.breaks == 0 && last.breaks == 0
	} else {
		last.needsComma = g.hangs()
	}
}

func continuesBlock(it *item) bool {
	return it.Role == syntax.Keyword && (it.Text == "else" || it.Text == "catch" || it.Text == "finally")
}
