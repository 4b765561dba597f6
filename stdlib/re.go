package stdlib

import (
	"errors"
	"regexp/syntax"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"github.com/godwit-vm/godwit/internal/vm/bytecode"
	"github.com/godwit-vm/godwit/stdlib/internal/text"
	"github.com/godwit-vm/godwit/vm"
)

// onPattern describes a function whose first argument is a regular expression.
func onPattern(name, signature string, call func(*vm.Call, *pattern)) vm.Func {
	return pure(name, signature, func(c *vm.Call) {
		p, err := compilePattern(c, c.View(0))
		if err == nil {
			call(c, p)
			return
		}
		cause := err.Error()
		if fault, ok := errors.AsType[*syntax.Error](err); ok {
			cause = fault.Code.String() + " at " + text.Quote(fault.Expr)
		}
		c.Throw("value", "bad pattern %s: %s; the pattern comes first, in Go's syntax, which has no look-around or back references", text.Quote(c.View(0)), cause)
	})
}

func reMatches(c *vm.Call, p *pattern) { c.ReturnBool(p.matches(c, c.View(1))) }

func reFind(c *vm.Call, p *pattern) {
	var found vm.Value
	if at := p.first(c, c.View(1), false); at != nil {
		found = c.Arg(1).Slice(at[0], at[1])
	}
	c.Return(found)
}

func reFindAll(c *vm.Call, p *pattern) {
	found := c.NewList(c.ResultType(), 0)
	for at := range p.all(c, c.View(1), false) {
		found.Push(c.Arg(1).Slice(at[0], at[1]))
	}
	c.Return(found)
}

func reGroups(c *vm.Call, p *pattern) {
	var groups vm.Value
	if at := p.first(c, c.View(1), true); at != nil {
		groups = listGroups(c, c.Types().Required(c.ResultType()), at)
	}
	c.Return(groups)
}

func reAllGroups(c *vm.Call, p *pattern) {
	found := c.NewList(c.ResultType(), 0)
	for at := range p.all(c, c.View(1), true) {
		found.Push(listGroups(c, c.Types().At(c.ResultType()).Elems[0], at))
	}
	c.Return(found)
}

func reBounds(c *vm.Call, p *pattern) {
	bounds := c.NewList(c.ResultType(), 0)
	for at := range p.all(c, c.View(1), false) {
		bounds.Push(vm.IntValue(int64(at[0])))
		bounds.Push(vm.IntValue(int64(at[1])))
	}
	c.Return(bounds)
}

func listGroups(c *vm.Call, of bytecode.TypeID, at []int) vm.Value {
	groups := c.NewList(of, len(at)/2)
	for i := 0; i < len(at); i += 2 {
		groups.Push(c.Arg(1).Slice(max(at[i], 0), max(at[i+1], 0)))
	}
	return groups
}

// reSplit gives what Regexp.Split would: an empty match at either end makes no part.
func reSplit(c *vm.Call, p *pattern) {
	whole, s := c.Arg(1), c.View(1)
	parts, start, lastMatch := c.NewList(c.ResultType(), 0), 0, 0
	for at := range p.all(c, s, false) {
		if at[1] > 0 {
			parts.Push(whole.Slice(start, at[0]))
		}
		lastMatch, start = at[0], at[1]
	}
	if lastMatch < len(s) || s == "" && c.View(0) != "" {
		parts.Push(whole.Slice(start, len(s)))
	}
	c.Return(parts)
}

func reReplace(c *vm.Call, p *pattern) {
	template, s := parseTemplate(c, c.View(1), p), c.View(2)
	withGroups := slices.ContainsFunc(template, func(part templatePart) bool { return len(part.groups) > 0 })
	out, done := textBuilder{call: c}, 0
	for at := range p.all(c, s, withGroups) {
		out.add(s[done:at[0]])
		for _, part := range template {
			c.Spend(unitsPerPart + int64(len(part.groups)))
			out.add(part.text)
			out.add(part.groupIn(s, at))
		}
		done = at[1]
	}
	out.add(s[done:])
	out.finish()
}

// A templatePart is some text of a replacement, and the group that follows it.
type templatePart struct {
	text   string
	groups []int // Several may have one name.
}

func (t templatePart) groupIn(s string, at []int) string {
	for _, group := range t.groups {
		if group < len(at)/2 && at[2*group] >= 0 {
			return s[at[2*group]:at[2*group+1]]
		}
	}
	return ""
}

// parseTemplate reads a replacement. Regexp.Expand would take "$1x" and "$USD" for
// groups of those names and silently drop them, and could not be stopped.
func parseTemplate(c *vm.Call, replacement string, p *pattern) (parts []templatePart) {
	start := 0
	for i := 0; i+1 < len(replacement); i++ {
		c.Spend(2)
		mark, next := replacement[i], replacement[i+1]
		if mark != '$' && mark != '\\' {
			continue
		}
		part, length := templatePart{text: replacement[start:i]}, 2
		switch {
		case next-'0' <= 9:
			part.groups = []int{int(next - '0')}
		case next == mark:
			part.text = replacement[start : i+1]
		case mark == '$' && next == '{':
			name := leadingName(c, replacement[i+2:])
			if name == "" || !strings.HasPrefix(replacement[i+2+len(name):], "}") {
				continue
			}
			part.groups, length = groupsNamed(c, p, name), len("${}")+len(name)
		default:
			continue
		}
		c.Afford(int64(len(parts)), 40)
		c.Spend(4 * unitsPerPart)
		parts, start = append(parts, part), i+length
		i = start - 1
	}
	return append(parts, templatePart{text: replacement[start:]})
}

func leadingName(c *vm.Call, s string) string {
	for i, r := range s {
		c.Spend(unitsPerByteParsed)
		if !unicode.IsLetter(r) && !unicode.IsDigit(r) && r != '_' {
			return s[:i]
		}
	}
	return s
}

// groupsNamed takes a group's number too.
func groupsNamed(c *vm.Call, p *pattern, name string) (groups []int) {
	const mostDigits = 9
	if len(name) <= mostDigits && (name == "0" || name[0] != '0') {
		if number, err := strconv.Atoi(name); err == nil {
			return []int{number}
		}
	}
	c.Spend(int64(p.re.NumSubexp()))
	for i, own := range p.re.SubexpNames() {
		if own == name {
			groups = append(groups, i)
		}
	}
	return groups
}
