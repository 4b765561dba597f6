package stdlib

import (
	"io"
	"iter"
	"regexp"
	"regexp/syntax"
	"strings"
	"sync"
	"sync/atomic"
	"unicode/utf8"

	"github.com/godwit-vm/godwit/vm"
)

// This file searches with package regexp in a way that can be stopped. A search of
// a string cannot be, so that is kept for those that are sure to be short. Any other
// gets its text through a reader, which spends for each character.

// directUnits is the most that one search of a string may cost.
const directUnits = 2 << 20

// A pattern is a compiled regular expression. Tasks share it.
type pattern struct {
	re           *regexp.Regexp
	instructions int64
	unitsPerChar int64  // It allows for every instruction to be tried at each.
	prefix       string // Every match begins with it.

	// A reader always starts a text. To search from within one, it is started a character
	// early, so that ^ and \b see what went before, and these pass over that character.
	after, rightAfter lazyRegexp
}

// A lazyRegexp is a pattern behind a lead, compiled when a long text first needs it.
type lazyRegexp struct {
	lead     string
	compiled atomic.Pointer[regexp.Regexp]
}

// patterns holds what all tasks have compiled, and is emptied when that is much.
var patterns struct {
	compiled sync.Map // of string to *pattern
	weight   atomic.Int64
}

// compilePattern spends the same whether or not the pattern is known, since that differs between hosts.
func compilePattern(c *vm.Call, source string) (*pattern, error) {
	c.Spend(int64(len(source)))
	p, err := findPattern(c, source)
	if err == nil {
		c.Spend(p.instructions)
	}
	return p, err
}

func findPattern(c *vm.Call, source string) (*pattern, error) {
	const quickToCompile = 100
	if known, ok := patterns.compiled.Load(source); ok {
		return known.(*pattern), nil
	}
	own := strings.Clone(source)
	if len(own) <= quickToCompile {
		return newPattern(own)
	}
	var p *pattern
	var err error
	c.Background(func() { p, err = newPattern(own) })
	return p, err
}

func newPattern(source string) (*pattern, error) {
	re, err := regexp.Compile(source)
	if err != nil {
		return nil, err
	}
	// A Regexp does not show its program. These cannot fail where Compile has not.
	tree, _ := syntax.Parse(source, syntax.Perl)
	program, _ := syntax.Compile(tree.Simplify())

	p := &pattern{re: re, instructions: int64(len(program.Inst))}
	p.unitsPerChar = 16 + 2*p.instructions*int64(1+re.NumSubexp()/32)
	p.prefix, _ = program.Prefix()
	p.after.lead, p.rightAfter.lead = `(?s:.)`, `\A(?s:.)`

	const each, most = 200, 200_000
	if patterns.weight.Add(each+int64(len(source))) > most {
		patterns.compiled.Clear()
		patterns.weight.Store(0)
	}
	patterns.compiled.Store(source, p)
	return p, nil
}

// get panics for a pattern so near the limits of package regexp that the lead takes it past them.
func (l *lazyRegexp) get(c *vm.Call, p *pattern) *regexp.Regexp {
	if l.compiled.Load() == nil {
		c.Background(func() {
			open := l.lead + `(?:` + p.re.String()
			re, err := regexp.Compile(open + `)`)
			if err != nil { // The pattern may end inside a \Q.
				re, err = regexp.Compile(open + `\E)`)
			}
			if err != nil {
				panic("the pattern is too large to search so long a text; split it into several")
			}
			l.compiled.Store(re)
		})
	}
	return l.compiled.Load()
}

// A meteredReader gives the characters of a text, and spends for each.
type meteredReader struct {
	call         *vm.Call
	text         string
	at           int
	unitsPerChar int64
}

func (r *meteredReader) ReadRune() (char rune, size int, err error) {
	if r.at == len(r.text) {
		return 0, 0, io.EOF
	}
	r.call.Spend(r.unitsPerChar)
	char, size = utf8.DecodeRuneInString(r.text[r.at:])
	r.at += size
	return char, size, nil
}

// spendOnDirect pays for one search of all of s, if that is short, and returns how
// many such searches would be short together.
func (p *pattern) spendOnDirect(c *vm.Call, s string) (searches int) {
	searches = int(directUnits / p.unitsPerChar / int64(len(s)+1))
	if searches > 0 {
		c.Spend(int64(len(s)) * p.unitsPerChar)
	}
	return searches
}

func (p *pattern) matches(c *vm.Call, s string) bool {
	switch {
	case p.spendOnDirect(c, s) > 0:
		return p.re.MatchString(s)
	case p.prefix == "":
		return p.re.MatchReader(&meteredReader{call: c, text: s, unitsPerChar: p.unitsPerChar})
	}
	return p.search(c, s, 0, false) != nil
}

// first returns the bounds of the first match, and if asked those of its groups, or nil.
func (p *pattern) first(c *vm.Call, s string, groups bool) []int {
	switch {
	case p.spendOnDirect(c, s) == 0:
		return p.search(c, s, 0, groups)
	case groups:
		return p.re.FindStringSubmatchIndex(s)
	}
	return p.re.FindStringIndex(s)
}

// all gives the matches that Regexp.FindAllStringSubmatchIndex would. Each search may
// read to the end of the text, so only the first few are of the string itself.
func (p *pattern) all(c *vm.Call, s string, groups bool) iter.Seq[[]int] {
	const unitsPerMatch = 128
	return func(yield func([]int) bool) {
		from, lastEnd := 0, -1
		if most := p.spendOnDirect(c, s); most > 0 {
			find := p.re.FindAllStringIndex
			if groups {
				find = p.re.FindAllStringSubmatchIndex
			}
			found := find(s, most)
			for _, at := range found {
				if !yield(at) {
					return
				}
				from, lastEnd = at[1], at[1]
			}
			if len(found) < most {
				return
			}
		}
		for from <= len(s) {
			c.Spend(unitsPerMatch)
			at := p.search(c, s, from, groups)
			if at == nil {
				return
			}
			touchesLast := at[0] == at[1] && at[0] == lastEnd
			if !touchesLast && !yield(at) {
				return
			}
			if at[1] == from {
				_, size := utf8.DecodeRuneInString(s[from:])
				from += max(size, 1)
			} else {
				from = at[1]
			}
			lastEnd = at[1]
		}
	}
}

// search is first, for a match that begins at from or later in a text of any length.
func (p *pattern) search(c *vm.Call, s string, from int, groups bool) []int {
	// A reader cannot skip, so the places where the prefix stands are tried one by one.
	// That stops if the tries overlap much, since it would then take quadratic time.
	for start, read := from, 0; p.prefix != "" && read/4 <= from-start+64; {
		skip := indexText(c, s[from:], p.prefix)
		if skip < 0 {
			return nil
		}
		from += skip
		if from == 0 {
			break
		}
		at, n := p.searchReader(c, s, from, &p.rightAfter, groups)
		if at != nil {
			return at
		}
		_, size := utf8.DecodeRuneInString(s[from:])
		from, read = from+size, read+n
	}
	at, _ := p.searchReader(c, s, from, &p.after, groups)
	return at
}

// searchReader also returns how many bytes it has read. At the start of the text it needs no lead.
func (p *pattern) searchReader(c *vm.Call, s string, from int, led *lazyRegexp, groups bool) (at []int, read int) {
	re, start := p.re, 0
	if from > 0 {
		_, size := utf8.DecodeLastRuneInString(s[:from])
		re, start = led.get(c, p), from-size
	}
	reader := &meteredReader{call: c, text: s, at: start, unitsPerChar: p.unitsPerChar}
	if groups {
		at = re.FindReaderSubmatchIndex(reader)
	} else {
		at = re.FindReaderIndex(reader)
	}
	for i := range at {
		if at[i] >= 0 {
			at[i] += start
		}
	}
	if at != nil && from > 0 {
		_, size := utf8.DecodeRuneInString(s[at[0]:])
		at[0] += size
	}
	return at, reader.at - start
}
