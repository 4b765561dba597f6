package format

import (
	"strings"
	"unicode/utf8"

	"github.com/godwit-vm/godwit/lang/internal/syntax"
)

// line is a line of output. A string in it may hold line ends of its own.
type line struct {
	items      []*item // without the comment
	afterBlank bool
	indent     int
	code       string
	comment    string
}

func lay(items []*item) string {
	lines := cutIntoLines(items)
	wrapped := false
	for _, l := range lines {
		wrapped = l.wrap() || wrapped
	}
	if wrapped {
		lines = cutIntoLines(items)
	}
	var text strings.Builder
	column, alignedUntil := 0, 0
	for i, l := range lines {
		if l.afterBlank {
			text.WriteByte('\n')
		}
		text.WriteString(strings.Repeat(indentation, l.indent) + l.code)
		if l.endsInComment() {
			if i >= alignedUntil {
				var n int
				n, column = alignment(lines[i:])
				alignedUntil = i + n
			}
			text.WriteString(strings.Repeat(" ", column-l.width()+2))
		}
		text.WriteString(l.comment + "\n")
	}
	return text.String()
}

func (l *line) endsInComment() bool { return l.code != "" && l.comment != "" }

// alignment returns how many of the first lines have their comments in one column, and the width of the widest.
func alignment(lines []*line) (n, widest int) {
	const maxPadding = 40
	narrowest := lines[0].width()
	for n, widest = 1, narrowest; n < len(lines) && lines[n].alignsWith(lines[n-1]); n++ {
		width := lines[n].width()
		if max(widest, width)-min(narrowest, width) > maxPadding {
			break
		}
		narrowest, widest = min(narrowest, width), max(widest, width)
	}
	return n, widest
}

func (l *line) alignsWith(above *line) bool {
	return l.endsInComment() && above.endsInComment() && !l.afterBlank && l.indent == above.indent && !strings.Contains(l.code+above.code, "\n")
}

func (l *line) width() int { return l.indent*len(indentation) + utf8.RuneCountInString(l.code) }

func cutIntoLines(items []*item) []*line {
	var lines []*line
	for start, end := 0, 1; start < len(items); start, end = end, end+1 {
		for end < len(items) && items[end].breaks == 0 {
			end++
		}
		l := &line{items: items[start:end], afterBlank: start > 0 && items[start].breaks > 1, indent: indentOf(items[start])}
		if last := items[end-1]; last.Role == syntax.Comment {
			l.items, l.comment = items[start:end-1], strings.TrimRight(last.Text, " \t\f")
		}
		var code strings.Builder
		for i, it := range l.items {
			noteIndent(it, l.indent)
			if it.dropped {
				continue
			}
			if i > 0 {
				code.WriteString(between(l.items[i-1], it))
			}
			if code.WriteString(it.Text); it.needsComma {
				code.WriteByte(',')
			}
		}
		l.code = code.String()
		lines = append(lines, l)
	}
	return lines
}

// around returns the group that the item is a member of.
func (it *item) around() *group {
	if it.opens() || it.closes() {
		return it.group.outer
	}
	return it.group
}

// noteIndent keeps the indent of an item's line for the lines that depend on it.
// A block goes by the line of its keyword, since its condition may take several.
func noteIndent(it *item, indent int) {
	around := it.around()
	switch it.Text {
	case "if", "else", "for", "while", "fn", "try", "catch", "finally", "match":
		around.headIndent = indent
	}
	if it.First {
		around.headIndent = indent
	}
	switch it.Role {
	case syntax.Open:
		it.group.indent = indent
	case syntax.OpenBlock:
		it.group.indent = around.headIndent
	}
}

// indentOf returns the indent of the line that starts with it. A comment takes that of the code below it.
func indentOf(it *item) int {
	if it.closes() {
		return it.group.indent
	}
	g := it.around()
	if it.below != nil {
		it = it.below
	}
	switch {
	case it.First || it.closes() || it.Role == syntax.Comment || it.prev == g.open:
	case continuesBlock(it):
		return it.prev.group.indent
	case it.prev.Text == "," && (g.isRecord || !g.isBlock):
	case g.isBlock, g.hangs() && (it.Text == "." || g.isList()):
		return g.indent + 2
	}
	return g.indent + 1
}

// between returns what separates two items on a line.
func between(a, b *item) string {
	switch {
	case a.Role == syntax.OpenBlock && b.Role == syntax.CloseBlock:
		return ""
	case a.Role == syntax.OpenBlock || b.Role == syntax.CloseBlock:
		return " "
	case b.First:
		return "; "
	case a.Role == syntax.Open || a.Role == syntax.Prefix || a.Role == syntax.Label || b.Role == syntax.Close || b.isSuffix(),
		a.Text == "=" && a.prev.Role == syntax.Label,
		a.Text == ":" && a.group.open != nil && a.group.open.Text == "[":
		return ""
	case b.Text == ":" && a.Text == ",":
		return " "
	case b.Text == "." && a.Role == syntax.Operand && isDigits(a.Text) && (a.prev == nil || a.prev.Text != "." || a.breaks > 0):
		return " " // Or 1 .0 would be a float.
	}
	switch b.Text {
	case ",", ":", "?", ".", "..", "..=":
		return ""
	}
	switch a.Text {
	case ".", "..", "..=":
		return ""
	}
	return " "
}

func isDigits(text string) bool { return strings.Trim(text, "0123456789_") == "" && text[0] != '_' }
