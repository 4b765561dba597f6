package table

import (
	"strings"
)

// A HashRule says what a row is that starts with # and no space: "#3,4" or "#nut,4".
// Saved tasks hold these numbers.
type HashRule uint8

// Under all but the first, a cell such as #N/A is data.
const (
	AllAreComments HashRule = iota // the program has said so
	AmongValues                    // both are switched off, since the column holds numbers or dates
	AmongComments                  // "#3" is data, and "#nut" is switched off, since the file has comments
	AmongTags                      // both are data, since most rows start so
	AmongText                      // "#3" is data, and nothing tells what "#nut" is
)

// fence stands round a table that was copied from Markdown.
const fence = "```"

var (
	fenceLine = lazyRegexp("^" + fence + `\w*\s*$`)
	// A number in a series, or a colour. Three letters alone are likelier a word.
	label = lazyRegexp(`^#(?i:\d.*|[a-f]+\d[\da-f]*|[a-f]{6}|[a-f]{8}|aaa|bbb|ccc|ddd|eee|fff)$`)
)

func (d Dialect) mayBeComment(data string) bool {
	at := d.skipBlanks(data, 0)
	return d.Comment != 0 && at < len(data) && (data[at] == d.Comment || data[at] == fence[0])
}

// startsRemark reports whether the rest of an aligned row is a comment.
func (d Dialect) startsRemark(rest string) bool {
	return d.Comment != 0 && len(rest) > 1 && rest[0] == d.Comment && (isBlank(rest[1]) || d.Hashes == AllAreComments)
}

// judgeComment returns Skipped, Doubtful or Complete for a line that may be a comment.
// A width of 0 is not known yet.
func (d Dialect) judgeComment(line string, width int) Status {
	text := strings.TrimSpace(line)
	switch {
	case fenceLine().MatchString(text):
		return Skipped
	case text == "" || text[0] != d.Comment:
		return Complete
	case d.Hashes == AllAreComments:
		return Skipped
	}
	row, status := d.split(Row{}, line, true)
	first := strings.TrimSpace(row.Cell(0))
	fits := width == 0 || len(row.Cells) == width || Extent(row.Cells) == width || status == Unclosed
	isWord := d.Sep != ' ' && !strings.Contains(first, " ")
	switch {
	case spreadsheetError().MatchString(first) && first[1] != '#':
		return Complete
	case strings.Trim(first, "#") == "" && fits && d.Sep != ' ' && Extent(row.Cells) > 1:
		return Complete // The cell "#", or what a spreadsheet shows in too narrow a column.
	case strings.HasPrefix(first, "# of ") && width > 1 && fits && d.Sep != ' ' && d.Hashes != AmongValues:
		return Complete
	case len(text) == 1 || isBlank(text[1]) || text[1] == '#' || d.Hashes == AmongValues:
		return Skipped
	case (label().MatchString(first) || d.Hashes == AmongTags) && (fits || isWord):
		return Complete
	case !fits || d.Hashes == AmongComments:
		return Skipped
	}
	return Doubtful
}

// hashRule judges by the lines below the header, and by whether there are comments above it.
func (d Dialect) hashRule(below []line, width int, hasComments bool) HashRule {
	var plain []line
	hashed := 0
	for _, l := range below {
		switch {
		case l.isEmpty() && !l.comment:
		case !strings.HasPrefix(l.Text[d.skipBlanks(l.Text, 0):], "#"):
			plain = append(plain, l)
		case d.judgeComment(l.Text, width) == Skipped:
			hasComments = true
		case !spreadsheetError().MatchString(l.Cell(0)):
			hashed++
		}
	}
	switch {
	case columnKind(plain, 0).isValue() && (hasComments || len(plain) > hashed):
		return AmongValues
	case hashed > len(plain) || columnKind(plain, 0).isValue():
		return AmongTags
	case hasComments:
		return AmongComments
	}
	return AmongText
}

// namesIn returns the names that a comment gives to width columns, or nil if it cannot be a header.
func (d Dialect) namesIn(comment line, width int) []string {
	text := strings.TrimSpace(comment.Text)
	bare := strings.TrimLeft(text, string(d.Comment))
	readings := []string{strings.TrimLeft(bare, " \t"), text}
	// In "#id,name" and "# of parts,name" the sign belongs to a name.
	if !d.Aligned() && d.Hashes != AllAreComments && (!strings.HasPrefix(bare, " ") || strings.HasPrefix(bare, " of ")) {
		readings[0], readings[1] = readings[1], readings[0]
	}
	for _, reading := range readings {
		for _, spacing := range []Spacing{d.Spacing, Gaps} {
			if spacing == Gaps && !d.Aligned() {
				continue
			}
			row, _ := Dialect{Sep: d.Sep, Spacing: spacing}.split(Row{}, reading, true)
			if Extent(row.Cells) > 0 && (len(row.Cells) == width || Extent(row.Cells) == width) && !row.has(kind.isValue) {
				return row.Cells
			}
		}
	}
	return nil
}
