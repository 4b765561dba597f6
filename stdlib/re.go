package stdlib

import (
	"errors"
	"regexp"
	"regexp/syntax"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/godwit-vm/godwit/stdlib/internal/text"
	"github.com/godwit-vm/godwit/vm"
)

// patterns holds what all tasks have compiled, and is emptied when that is much.
var patterns struct {
	compiled sync.Map // of string to *regexp.Regexp
	weight   atomic.Int64
}

func compilePattern(pattern string) (*regexp.Regexp, error) {
	if known, ok := patterns.compiled.Load(pattern); ok {
		return known.(*regexp.Regexp), nil
	}
	pattern = strings.Clone(pattern)
	re, err := regexp.Compile(pattern)
	if err != nil {
		return nil, err
	}
	const each, most = 200, 200_000
	if patterns.weight.Add(each+int64(len(pattern))) > most {
		patterns.compiled.Clear()
		patterns.weight.Store(0)
	}
	patterns.compiled.Store(pattern, re)
	return re, nil
}

// onPattern describes a function whose first argument is a regular expression.
func onPattern(name, signature string, call func(*vm.Call, *regexp.Regexp)) vm.Func {
	return pure(name, signature, func(c *vm.Call) {
		re, err := compilePattern(c.View(0))
		if err == nil {
			call(c, re)
			return
		}
		cause := err.Error()
		if fault, ok := errors.AsType[*syntax.Error](err); ok {
			cause = fault.Code.String() + " at " + text.Quote(fault.Expr)
		}
		c.Throw("value", "bad pattern %s: %s; the pattern comes first, in Go's syntax, which has no look-around or back references", text.Quote(c.View(0)), cause)
	})
}

func reMatches(c *vm.Call, re *regexp.Regexp) { c.ReturnBool(re.MatchString(c.View(1))) }

func reFind(c *vm.Call, re *regexp.Regexp) {
	var found vm.Value
	if at := re.FindStringIndex(c.View(1)); at != nil {
		found = c.Arg(1).Slice(at[0], at[1])
	}
	c.Return(found)
}

// affordable returns all that find finds in s, unless there is more than the task could hold.
func affordable[T any](c *vm.Call, s string, find func(s string, most int) []T) []T {
	const first, matchSize = 1 << 20, 40
	if len(s) < first {
		return find(s, -1)
	}
	for most := first; ; most *= 4 {
		if found := find(s, most); len(found) < most {
			return found
		}
		c.Afford(int64(most), matchSize)
	}
}

func reFindAll(c *vm.Call, re *regexp.Regexp) {
	matches := affordable(c, c.View(1), re.FindAllStringIndex)
	found := c.NewList(c.ResultType(), len(matches))
	for _, at := range matches {
		found.Push(c.Arg(1).Slice(at[0], at[1]))
	}
	c.Return(found)
}

func reGroups(c *vm.Call, re *regexp.Regexp) {
	var groups vm.Value
	if at := re.FindStringSubmatchIndex(c.View(1)); at != nil {
		groups = c.NewList(c.Types().Required(c.ResultType()), len(at)/2)
		for i := 0; i < len(at); i += 2 {
			groups.Push(c.Arg(1).Slice(max(at[i], 0), max(at[i+1], 0)))
		}
	}
	c.Return(groups)
}

func reSplit(c *vm.Call, re *regexp.Regexp) { returnStrs(c, affordable(c, c.View(1), re.Split)) }

func reReplace(c *vm.Call, re *regexp.Regexp) {
	template, s := goTemplate(c.View(1)), c.View(2)
	var out []byte
	done := 0
	for _, at := range affordable(c, s, re.FindAllStringSubmatchIndex) {
		c.Afford(int64(len(out))+int64(strings.Count(template, "$"))*int64(at[1]-at[0]), 1)
		out, done = re.ExpandString(append(out, s[done:at[0]]...), template, s, at), at[1]
	}
	c.ReturnStr(viewOf(append(out, s[done:]...)))
}

// goTemplate spells a replacement for Regexp.Expand, which would take "$1x" and
// "$USD" for groups of those names, and silently drop them.
func goTemplate(replacement string) string {
	if !strings.ContainsAny(replacement, `$\`) {
		return replacement
	}
	var b strings.Builder
	for i := 0; i < len(replacement); i++ {
		c, next := replacement[i], byte(0)
		if i+1 < len(replacement) {
			next = replacement[i+1]
		}
		switch {
		case (c == '$' || c == '\\') && next-'0' <= 9:
			b.WriteString("${" + string(next) + "}")
			i++
		case c == '$' && next != '{':
			if b.WriteString("$$"); next == '$' {
				i++
			}
		default:
			if b.WriteByte(c); c == '\\' && next == '\\' {
				i++
			}
		}
	}
	return b.String()
}
