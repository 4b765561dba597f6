package manual

import (
	"fmt"
	"slices"
	"strings"

	"github.com/godwit-vm/godwit/internal/lang/symbol"
)

const (
	margin    = "    "
	pageWidth = 100
)

// Page returns the entry as text: its forms, its comment, and the same for each member.
func (e *Entry) Page() string {
	page := strings.Join(e.Forms, "\n") + "\n"
	if e.Forms == nil {
		page = fmt.Sprintf("%s %s\n", e.Kind, e.Name)
	}
	for line := range strings.SplitSeq(e.Doc, "\n") {
		if e.Doc != "" {
			page += strings.TrimRight(margin+line, " ") + "\n"
		}
	}
	for _, member := range slices.Concat(e.Members, e.related) {
		if member.Kind != symbol.Field || member.Doc != "" {
			page += "\n" + member.Page()
		}
	}
	return page
}

// Pages returns the page of each entry, with blank lines between them.
func Pages(entries []*Entry) string {
	pages := make([]string, len(entries))
	for i, e := range entries {
		pages[i] = e.Page()
	}
	return strings.Join(pages, "\n")
}

// Contents returns a summary of the manual: its modules, and the names of all else.
func (m *Manual) Contents() string {
	var modules strings.Builder
	names := map[symbol.Kind][]string{}
	for _, e := range m.top {
		names[e.Kind] = append(names[e.Kind], e.Name)
		if e.Kind == symbol.Module {
			// A name that is also a type's has that paragraph first.
			paragraphs := strings.Split(e.Doc, "\n\n")
			summary, _, _ := strings.Cut(paragraphs[len(paragraphs)-1], "\n")
			modules.WriteString(strings.TrimRight(fmt.Sprintf("%s%-8s%s", margin, e.Name, summary), " ") + "\n")
		}
	}
	return "Modules\n" + modules.String() +
		"\nTypes\n" + filled(names[symbol.Type]) +
		"\nFunctions\n" + filled(names[symbol.Function]) +
		"\nKeywords\n" + filled(names[Keyword])
}

// filled sorts words into indented lines.
func filled(words []string) string {
	var text string
	line := margin
	for _, word := range slices.Sorted(slices.Values(words)) {
		if len(line)+len(word) > pageWidth {
			text, line = text+strings.TrimRight(line, " ")+"\n", margin
		}
		line += word + " "
	}
	return text + strings.TrimRight(line, " ") + "\n"
}
