package format

import (
	"strings"
	"unicode/utf8"

	"github.com/godwit-vm/godwit/lang/internal/syntax"
)

// wrap opens up a line that is too long, by one level, and reports whether it could.
func (l *line) wrap() bool {
	if l.width() <= maxWidth || strings.Contains(l.code, "\n") {
		return false
	}
	if l.breakBetweenItems() {
		return true
	}
	// The brackets that open and close on this line, and are in no others that do.
	var outermost []*group
	for _, it := range l.items {
		within := len(outermost) > 0 && it.Start < outermost[len(outermost)-1].close.Start
		if it.opens() && !within && it.group.close.Start <= l.items[len(l.items)-1].Start && len(it.group.members) > 0 {
			outermost = append(outermost, it.group)
		}
	}
	var widest *group
	blocks := false
	for _, g := range outermost {
		if g.isBlock { // All of them, so that an if and its else look alike.
			g.openUp(0)
			blocks = true
		} else if g.isWorthOpening() && (widest == nil || g.length() > widest.length()) {
			widest = g
		}
	}
	if !blocks && widest != nil {
		widest.openUp(maxWidth - (l.indent+1)*len(indentation))
	}
	return blocks || widest != nil
}

// breakBetweenItems halves a line that holds several items of a list which is open already.
func (l *line) breakBetweenItems() bool {
	g := l.items[0].around()
	var starts []*item
	for _, it := range l.items[1:] {
		if it.prev.Text == "," && it.prev.group == g && !it.closes() && g.open != nil && (g.isList() || g.isRecord) {
			starts = append(starts, it)
		}
	}
	if starts != nil {
		starts[(len(starts)-1)/2].breaks = 1
	}
	return starts != nil
}

func (g *group) length() int { return g.close.Start - g.open.Start }

// isWorthOpening leaves alone short brackets, an index, and a call of one long string.
func (g *group) isWorthOpening() bool {
	isIndex := g.open.isSuffix() && g.open.Text == "["
	return g.length() > maxWidth/4 && len(g.members) > 1 && !isIndex
}

// openUp gives each statement, field, item or clause a line. Plain values fill lines of that width.
func (g *group) openUp(width int) {
	fills := !g.isBlock && g.open.Text == "["
	for _, it := range g.members {
		fills = fills && (it.Role == syntax.Operand || it.Role == syntax.Prefix || it.Text == "," || it.Text == ".")
	}
	used, inClauses := 0, false
	for i, it := range g.members {
		inClauses = inClauses || g.hasClauses && it.Text == "for"
		afterComma := it.prev.Text == "," && it.prev.group == g && !inClauses && (g.isRecord || !g.isBlock)
		size := utf8.RuneCountInString(it.Text)
		switch {
		case i == 0 || it.First || inClauses && (it.Text == "for" || it.Text == "if" && it.prev.endsOperand()):
			it.breaks, used = 1, 0
		case afterComma && (!fills || used+1+g.sizeOfValue(i) > width):
			it.breaks, used = 1, 0
		case afterComma:
			used++
		}
		used += size
	}
	g.close.breaks = 1
}

// sizeOfValue returns the width of the plain value that starts with member i, and of its comma.
func (g *group) sizeOfValue(i int) int {
	size := 1
	for ; i < len(g.members) && g.members[i].Text != ","; i++ {
		size += utf8.RuneCountInString(g.members[i].Text)
	}
	return size
}
