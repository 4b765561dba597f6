// Package manual looks names up in the comments of the standard library, or of a user's file.
package manual

import (
	"cmp"
	_ "embed"
	"io/fs"
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/godwit-vm/godwit/internal/lang/symbol"
	"github.com/godwit-vm/godwit/internal/spelling"
	"github.com/godwit-vm/godwit/lang"
	"github.com/godwit-vm/godwit/lang/source"
	"github.com/godwit-vm/godwit/stdlib/prelude"
)

// topics covers what no source declares. Each paragraph starts with a line of a kind and its names.
//
//go:embed topics.txt
var topics string

// Keyword is the kind of an entry for a word of the language.
const Keyword symbol.Kind = "keyword"

// An Entry is all that is known under one name, such as len, math or list.push.
type Entry struct {
	symbol.Symbol
	Members []*Entry `json:"members,omitzero"` // In the order of their source.
	related []*Entry // Types that its page shows too.
}

// A Manual has an entry for each public name.
type Manual struct {
	entries map[string]*Entry
	top     []*Entry
}

// Standard returns the manual of the language and its library.
var Standard = sync.OnceValue(func() *Manual {
	m := &Manual{entries: map[string]*Entry{}}
	for paragraph := range strings.SplitSeq(strings.TrimSpace(strings.ReplaceAll(topics, "\r", "")), "\n\n") {
		heading, text, _ := strings.Cut(paragraph, "\n")
		words := strings.Fields(heading)
		for _, name := range words[1:] {
			m.add("", &symbol.Symbol{Name: name, Kind: symbol.Kind(words[0]), Doc: text})
		}
	}
	// The library is part of this program, and its own tests read and parse it.
	names, _ := fs.Glob(prelude.FS(), "*.gw")
	for _, name := range names {
		data, _ := fs.ReadFile(prelude.FS(), name)
		outline, _ := lang.Outline(source.NewFile(name, name, data))
		m.addAll(outline)
	}
	for _, e := range slices.Clone(m.top) {
		if slices.ContainsFunc(e.Members, func(e *Entry) bool { return e.Kind != symbol.Method && e.Kind != symbol.Field }) {
			e.Kind = symbol.Module
		} else if e.Kind == symbol.Module { // This build's library lacks it.
			m.top = slices.DeleteFunc(m.top, func(other *Entry) bool { return other == e })
			delete(m.entries, e.Name)
		}
	}
	m.entries["task"].related = []*Entry{m.entries["group"]}
	return m
})

// OfFile returns the manual of a user's file. If it has syntax errors, the error is source.Diagnostics.
func OfFile(path string, data []byte) (*Manual, error) {
	outline, mistakes := lang.Outline(source.NewFile(path, path, data))
	if mistakes != nil {
		return nil, mistakes
	}
	m := &Manual{entries: map[string]*Entry{}}
	m.addAll(outline)
	return m, nil
}

func (m *Manual) addAll(outline symbol.Outline) {
	for _, d := range outline.Declarations {
		if d.Keyword != "let" {
			m.add(d.Owner, d.Symbol)
		}
		for _, field := range d.Fields {
			m.add(d.Symbol.Name, field)
		}
	}
}

func (m *Manual) add(owner string, s *symbol.Symbol) {
	if strings.HasPrefix(owner, "_") || strings.HasPrefix(s.Name, "_") {
		return
	}
	siblings := &m.top
	if owner != "" {
		m.add("", &symbol.Symbol{Name: owner, Kind: symbol.Type})
		siblings, s.Name = &m.entries[owner].Members, owner+"."+s.Name
	}
	if e := m.entries[s.Name]; e != nil {
		e.Merge(s)
		return
	}
	m.entries[s.Name] = &Entry{Symbol: *s}
	*siblings = append(*siblings, m.entries[s.Name])
}

// Entries returns those that are not members of another.
func (m *Manual) Entries() []*Entry { return m.top }

// Names returns the name of every entry, in order.
func (m *Manual) Names() []string { return slices.Sorted(maps.Keys(m.entries)) }

// Lookup returns the entry of that name. Failing that it returns the members
// that have the name, so that push finds list.push and heap.push.
func (m *Manual) Lookup(name string) []*Entry {
	name = strings.TrimPrefix(strings.TrimSuffix(name, "()"), ".")
	if e := m.entries[name]; e != nil {
		return []*Entry{e}
	}
	var found []*Entry
	for _, full := range m.Names() {
		if strings.HasSuffix(full, "."+name) {
			found = append(found, m.entries[full])
		}
	}
	return found
}

// Near returns a few names that may have been meant: those that it is a slip for or,
// failing that, the start of. Members of the module that it names come first.
func (m *Manual) Near(name string) []string {
	const most = 4
	typed := strings.ToLower(member(name))
	typed = cmp.Or(synonyms[typed], typed)
	isSlip := func(full string) bool { return spelling.IsSlip(typed, member(full)) }
	isStart := func(full string) bool { return len(typed) > 2 && strings.HasPrefix(member(full), typed) }
	for _, owner := range []string{strings.TrimSuffix(name, member(name)), ""} {
		for _, fits := range []func(string) bool{isSlip, isStart} {
			near := slices.DeleteFunc(m.Names(), func(full string) bool { return !strings.HasPrefix(full, owner) || !fits(full) })
			if len(near) > 0 {
				return near[:min(len(near), most)]
			}
		}
	}
	return nil
}

var synonyms = map[string]string{"length": "len", "string": "str", "integer": "int", "boolean": "bool"}

func member(name string) string { return name[strings.LastIndexByte(name, '.')+1:] }
