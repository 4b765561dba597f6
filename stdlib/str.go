package stdlib

import (
	"strings"
	"unicode/utf8"

	"github.com/godwit-vm/godwit/stdlib/internal/text"
	"github.com/godwit-vm/godwit/vm"
)

func strStartsWith(c *vm.Call) { c.ReturnBool(strings.HasPrefix(c.View(0), c.View(1))) }

func strEndsWith(c *vm.Call) { c.ReturnBool(strings.HasSuffix(c.View(0), c.View(1))) }

func strContains(c *vm.Call) { c.ReturnBool(strings.Contains(c.View(0), c.View(1))) }

func strFind(c *vm.Call) { c.ReturnInt(int64(strings.Index(c.View(0), c.View(1)))) }

func strCount(c *vm.Call) { c.ReturnInt(int64(strings.Count(c.View(0), c.View(1)))) }

// returnPart returns a slice of the first argument, without a copy.
func returnPart(c *vm.Call, start, end int) {
	part := c.Arg(0)
	if end-start < len(c.View(0)) {
		part = part.Slice(start, end)
	}
	c.Return(part)
}

func strTrim(c *vm.Call) {
	start, end := text.Trimmed(c.View(0))
	returnPart(c, start, end)
}

func strSplit(c *vm.Call) {
	whole, s, separator := c.Arg(0), c.View(0), c.View(1)
	if separator == "" {
		c.Throw("value", "cannot split at an empty separator; use chars() for the characters, or split() for the words")
		return
	}
	count := strings.Count(s, separator)
	parts, start := c.NewList(c.ResultType(), count+1), 0
	for range count {
		end := start + strings.Index(s[start:], separator)
		parts.Push(whole.Slice(start, end))
		start = end + len(separator)
	}
	parts.Push(whole.Slice(start, len(s)))
	c.Return(parts)
}

func strWords(c *vm.Call) {
	whole, s := c.Arg(0), c.View(0)
	words := c.NewList(c.ResultType(), min(len(s)/2+1, 8))
	for start, end := text.NextWord(s, 0); start < len(s); start, end = text.NextWord(s, end) {
		words.Push(whole.Slice(start, end))
	}
	c.Return(words)
}

func strLines(c *vm.Call) {
	whole, s := c.Arg(0), c.View(0)
	lines := c.NewList(c.ResultType(), strings.Count(s, "\n")+1)
	for start := 0; start < len(s); {
		end, next := text.LineEnd(s, start)
		lines.Push(whole.Slice(start, end))
		start = next
	}
	c.Return(lines)
}

func strChars(c *vm.Call) {
	whole, s := c.Arg(0), c.View(0)
	chars := c.NewList(c.ResultType(), utf8.RuneCountInString(s))
	for start, r := range s {
		chars.Push(whole.Slice(start, start+utf8.RuneLen(r)))
	}
	c.Return(chars)
}

func strJoin(c *vm.Call) {
	separator, parts := c.View(0), c.Arg(1)
	count := parts.Len()
	if count == 1 {
		c.Return(parts.Index(0))
		return
	}
	size := int64(len(separator)) * int64(max(count-1, 0))
	for i := range count {
		size += int64(len(parts.Index(i).View()))
	}
	c.BuildStr(size, func(text []byte) []byte {
		for i := range count {
			if i > 0 {
				text = append(text, separator...)
			}
			text = append(text, parts.Index(i).View()...)
		}
		return text
	})
}

func strReplace(c *vm.Call) {
	s, old, replacement := c.View(0), c.View(1), c.View(2)
	count := strings.Count(s, old)
	if count == 0 {
		c.Return(c.Arg(0))
		return
	}
	c.BuildStr(int64(len(s))+int64(count)*int64(len(replacement)-len(old)), func(text []byte) []byte {
		for i := range count {
			at := strings.Index(s, old)
			if old == "" && i > 0 { // it matches before each character, and at the end
				_, at = utf8.DecodeRuneInString(s)
			}
			text = append(append(text, s[:at]...), replacement...)
			s = s[at+len(old):]
		}
		return append(text, s...)
	})
}

func strUpper(c *vm.Call) { changeCase(c, 'a', text.Upper) }

func strLower(c *vm.Call) { changeCase(c, 'A', text.Lower) }

// changeCase flips the 26 letters that begin with first, and leaves any text
// that is not all ASCII to general.
func changeCase(c *vm.Call, first byte, general func(string) string) {
	s, changes := c.View(0), false
	for i := range len(s) {
		if s[i] >= utf8.RuneSelf {
			c.ReturnStr(general(s))
			return
		}
		changes = changes || s[i]-first < 26
	}
	if !changes {
		c.Return(c.Arg(0))
		return
	}
	c.BuildStr(int64(len(s)), func(text []byte) []byte {
		text = append(text, s...)
		for i, letter := range text {
			if letter-first < 26 {
				text[i] ^= 'a' ^ 'A'
			}
		}
		return text
	})
}
