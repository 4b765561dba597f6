package source

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"golang.org/x/text/width"
)

// MaxDiagnostics is the most that one run reports. Later ones mostly follow from earlier ones.
const MaxDiagnostics = 20

// Diagnostic is one mistake in a program.
type Diagnostic struct {
	File    string `json:"file"`
	Line    int    `json:"line"`   // from 1
	Column  int    `json:"column"` // from 1, in characters
	Width   int    `json:"width"`  // how many characters of the line are meant
	Source  string `json:"source"` // the whole line
	Message string `json:"message"`
	Hint    string `json:"hint"` // what to try
}

// String renders the place and message, the line, a caret and the hint.
func (d Diagnostic) String() string {
	const context = 100 // characters shown on each side of the caret
	line := []rune(d.Source)
	at := max(0, min(d.Column-1, len(line)))
	from, to := max(0, at-context), min(len(line), at+context)
	end := max(at, min(at+d.Width, to))
	before := printable(string(line[from:at]))
	marked := printable(string(line[at:end]))
	after := printable(string(line[end:to]))
	if from > 0 {
		before = "..." + before
	}
	if to < len(line) {
		after += "..."
	}
	text := fmt.Sprintf("%s:%d:%d: %s\n    %s\n    %s%s",
		printable(d.File), d.Line, d.Column, printable(d.Message), before+marked+after,
		strings.Repeat(" ", columns(before)), strings.Repeat("^", max(1, columns(marked))))
	if d.Hint != "" {
		text += "\nhint: " + printable(d.Hint)
	}
	return text
}

// printable keeps a program's text from acting on the terminal that shows it.
func printable(s string) string {
	var b strings.Builder
	for _, r := range s {
		switch {
		case r == '\t':
			b.WriteString("    ")
		case unicode.IsGraphic(r):
			b.WriteRune(r)
		default:
			b.WriteString(strings.Trim(strconv.QuoteRune(r), "'"))
		}
	}
	return b.String()
}

// columns is how many terminal cells s fills.
func columns(s string) int {
	n := 0
	for _, r := range s {
		switch kind := width.LookupRune(r).Kind(); {
		case unicode.Is(unicode.Mn, r):
		case kind == width.EastAsianWide || kind == width.EastAsianFullwidth:
			n += 2
		default:
			n++
		}
	}
	return n
}

// Diagnostics is the error that a program with mistakes gives.
type Diagnostics []Diagnostic

// Error renders every diagnostic, with a blank line between them.
func (ds Diagnostics) Error() string {
	parts := make([]string, len(ds))
	for i, d := range ds {
		parts[i] = d.String()
	}
	return strings.Join(parts, "\n\n")
}

// Add records a mistake, unless the list is full or has one at that place already.
func (ds *Diagnostics) Add(f *File, span Span, message, hint string) {
	if ds.Full() {
		return
	}
	d := f.Diagnose(span, message, hint)
	samePlace := func(e Diagnostic) bool { return e.File == d.File && e.Line == d.Line && e.Column == d.Column }
	if !slices.ContainsFunc(*ds, samePlace) {
		*ds = append(*ds, d)
	}
}

// Full reports whether Add will take no more.
func (ds Diagnostics) Full() bool { return len(ds) >= MaxDiagnostics }

// Sort orders the list by file and place.
func (ds Diagnostics) Sort() {
	slices.SortStableFunc(ds, func(a, b Diagnostic) int {
		return cmp.Or(cmp.Compare(a.File, b.File), cmp.Compare(a.Line, b.Line), cmp.Compare(a.Column, b.Column))
	})
}
