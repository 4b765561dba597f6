// Package source holds the text of Godwit files, places in that text, and the
// diagnostics that point at those places.
//
// Embedders may rely on [Diagnostics] and what it holds, as host/testdata/api.txt
// lists them. The rest is exported for Godwit's other folders, and is no promise.
package source

import (
	"bytes"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/godwit-vm/godwit/internal/charset"
)

// Span is a half-open range of byte offsets into a File's Text.
type Span struct{ Start, End int }

// Where returns s. It lets every node that embeds a Span report its place.
func (s Span) Where() Span { return s }

// To returns the span from the start of s to the end of last.
func (s Span) To(last Span) Span { return Span{s.Start, last.End} }

// File is the text of one source file.
type File struct {
	// Path is how diagnostics name the file: a path that the user can open.
	Path string
	// Name is how compiled programs name it. It does not depend on the current folder.
	Name string
	// Text has no byte order mark, and "\n" for every line end.
	Text string

	lineStarts []int
}

// NewFile decodes data, which is UTF-8, or UTF-16 with a byte order mark.
// Malformed text is kept as bytes that are not UTF-8, for the lexer to point at.
func NewFile(path, name string, data []byte) *File {
	text := string(charset.Decode(data))
	// A U+FFFD that does not encode back to the file stands for malformed UTF-16.
	if strings.Contains(text, "\ufffd") && !bytes.Equal(charset.EncodeLike(data, text), data) {
		text = strings.ReplaceAll(text, "\ufffd", "\xff")
	}
	text = strings.ReplaceAll(text, "\r\n", "\n")
	text = strings.ReplaceAll(text, "\r", "\n")
	return &File{Path: path, Name: name, Text: text}
}

// Slice returns the text that span covers.
func (f *File) Slice(span Span) string { return f.Text[span.Start:span.End] }

// Line returns the number, from 1, of the line that holds offset.
func (f *File) Line(offset int) int {
	if f.lineStarts == nil {
		start := 0
		for line := range strings.SplitSeq(f.Text, "\n") {
			f.lineStarts = append(f.lineStarts, start)
			start += len(line) + 1
		}
	}
	line, _ := slices.BinarySearch(f.lineStarts, offset+1)
	return line
}

// Diagnose returns a diagnostic that points at span.
func (f *File) Diagnose(span Span, message, hint string) Diagnostic {
	line := f.Line(span.Start)
	start := f.lineStarts[line-1]
	text, _, _ := strings.Cut(f.Text[start:], "\n")
	end := max(span.Start, min(span.End, start+len(text)))
	return Diagnostic{
		File:    f.Path,
		Line:    line,
		Column:  1 + utf8.RuneCountInString(f.Text[start:span.Start]),
		Width:   max(1, utf8.RuneCountInString(f.Text[span.Start:end])),
		Source:  text,
		Message: message,
		Hint:    hint,
	}
}
