package stdlib

import (
	"unicode"
	"unicode/utf8"

	"github.com/godwit-vm/godwit/stdlib/internal/text"
	"github.com/godwit-vm/godwit/vm"
)

func strStartsWith(c *vm.Call) {
	s, prefix := c.View(0), c.View(1)
	c.ReturnBool(len(prefix) <= len(s) && sameText(c, s[:len(prefix)], prefix))
}

func strEndsWith(c *vm.Call) {
	s, suffix := c.View(0), c.View(1)
	c.ReturnBool(len(suffix) <= len(s) && sameText(c, s[len(s)-len(suffix):], suffix))
}

func strContains(c *vm.Call) { c.ReturnBool(indexText(c, c.View(0), c.View(1)) >= 0) }

func strFind(c *vm.Call) { c.ReturnInt(int64(indexText(c, c.View(0), c.View(1)))) }

func strCount(c *vm.Call) { c.ReturnInt(int64(countText(c, c.View(0), c.View(1)))) }

// returnPart returns a slice of the first argument, without a copy.
func returnPart(c *vm.Call, start, end int) {
	part := c.Arg(0)
	if end-start < len(c.View(0)) {
		part = part.Slice(start, end)
	}
	c.Return(part)
}

func strTrim(c *vm.Call) {
	s := c.View(0)
	start, end := skipSpace(c, s), len(s)
	for end-start > pieceSize {
		from := end - pieceSize
		for !utf8.RuneStart(s[from]) {
			from++
		}
		if text.Skip(s[:end], from, true) < end {
			break
		}
		c.Spend(int64(end - from))
		end = from
	}
	_, length := text.Trimmed(s[start:end])
	returnPart(c, start, start+length)
}

// skipSpace returns the length of the white space with which s begins.
func skipSpace(c *vm.Call, s string) int {
	for at := 0; ; {
		end := pieceEnd(s, at)
		stop := text.Skip(s[:end], at, true)
		c.Spend(int64(stop - at))
		if stop < end || end == len(s) {
			return stop
		}
		at = stop
	}
}

func strSplit(c *vm.Call) {
	s, separator := c.View(0), c.View(1)
	if separator == "" {
		c.Throw("value", "cannot split at an empty separator; use chars() for the characters, or split() for the words")
		return
	}
	count := countText(c, s, separator)
	parts, start := c.NewSlicer(0, count+1), 0
	for range count {
		c.Spend(unitsPerPart)
		end := start + indexText(c, s[start:], separator)
		parts.Add(start, end)
		start = end + len(separator)
	}
	parts.Add(start, len(s))
	c.Return(parts.List)
}

func strWords(c *vm.Call) {
	s := c.View(0)
	words := c.NewSlicer(0, min(len(s)/2+1, 16))
	limit := 0         // of the text that has been paid for
	start, end := 0, 0 // of the word so far, which may go on in the next piece
	for piece := range pieces(c, s, 1) {
		limit += len(piece)
		for end < limit {
			if start == end {
				start = text.Skip(s[:limit], end, true)
			}
			end = text.Skip(s[:limit], max(start, end), false)
			if start < end && (end < limit || limit == len(s)) {
				c.Spend(unitsPerPart)
				words.Add(start, end)
				start = end
			}
		}
	}
	c.Return(words.List)
}

func strLines(c *vm.Call) {
	s := c.View(0)
	lines := c.NewSlicer(0, countText(c, s, "\n")+1)
	for start := 0; start < len(s); {
		c.Spend(unitsPerPart)
		end, next := lineEnd(c, s, start)
		lines.Add(start, end)
		start = next
	}
	c.Return(lines.List)
}

// lineEnd is text.LineEnd, a piece at a time.
func lineEnd(c *vm.Call, s string, at int) (end, next int) {
	for len(s)-at > shortText {
		limit := pieceEnd(s, at)
		end, _ = text.LineEnd(s[:limit], at)
		c.Spend(int64(end - at))
		if end < limit || limit == len(s) {
			return text.LineEnd(s, end) // The piece may have ended between \r and \n.
		}
		at = limit
	}
	return text.LineEnd(s, at)
}

func strChars(c *vm.Call) {
	s := c.View(0)
	chars := c.NewSlicer(0, countChars(c, s))
	for start, r := range s {
		c.Spend(unitsPerPart)
		chars.Add(start, start+utf8.RuneLen(r))
	}
	c.Return(chars.List)
}

func strJoin(c *vm.Call) {
	separator, parts := c.View(0), c.Arg(1)
	count := parts.Len()
	if count == 1 {
		c.Return(parts.Index(0))
		return
	}
	size := int64(len(separator)) * int64(max(count-1, 0))
	for _, part := range parts.Views {
		c.Spend(unitsPerPart)
		size += int64(len(part))
	}
	c.BuildStr(size, func(text []byte) []byte {
		for i, part := range parts.Views {
			if i > 0 {
				text = appendText(c, text, separator)
			}
			c.Spend(unitsPerPart + int64(min(len(separator)+len(part), shortText)/bytesSearchedPerUnit))
			text = appendText(c, text, part)
		}
		return text
	})
}

func strReplace(c *vm.Call) {
	s, old, replacement := c.View(0), c.View(1), c.View(2)
	count := countText(c, s, old)
	if count == 0 {
		c.Return(c.Arg(0))
		return
	}
	c.BuildStr(int64(len(s))+int64(count)*int64(len(replacement)-len(old)), func(text []byte) []byte {
		for i := range count {
			c.Spend(unitsPerPart + int64(min(len(replacement), shortText)/bytesSearchedPerUnit))
			at := indexText(c, s, old)
			if old == "" && i > 0 { // it matches before each character, and at the end
				_, at = utf8.DecodeRuneInString(s)
			}
			text = appendText(c, appendText(c, text, s[:at]), replacement)
			s = s[at+len(old):]
		}
		return appendText(c, text, s)
	})
}

func strUpper(c *vm.Call) { changeCase(c, 'a', text.Upper) }

func strLower(c *vm.Call) { changeCase(c, 'A', text.Lower) }

// changeCase flips the 26 letters that begin with first, and leaves any text
// that is not all ASCII to general.
func changeCase(c *vm.Call, first byte, general func(string) string) {
	s, changes := c.View(0), false
	for piece := range pieces(c, s, 1) {
		for i := range len(piece) {
			if piece[i] >= utf8.RuneSelf {
				changeUnicodeCase(c, general)
				return
			}
			changes = changes || piece[i]-first < 26
		}
	}
	if !changes {
		c.Return(c.Arg(0))
		return
	}
	c.BuildStr(int64(len(s)), func(text []byte) []byte {
		for piece := range pieces(c, s, 1) {
			text = append(text, piece...)
			added := text[len(text)-len(piece):]
			for i, letter := range added {
				if letter-first < 26 {
					added[i] ^= 'a' ^ 'A'
				}
			}
		}
		return text
	})
}

func changeUnicodeCase(c *vm.Call, change func(string) string) {
	const unitsPerByte = 16
	s, changed := c.View(0), textBuilder{call: c}
	for s != "" {
		end := text.CaseBoundary(s, pieceEnd(s, 0))
		c.Spend(int64(end) * unitsPerByte)
		changed.add(change(s[:end]))
		s = s[end:]
	}
	changed.finish()
}

// charClass gives the bits that the prelude's text.gw names, for a code point.
func charClass(c *vm.Call) {
	r := rune(c.Int(0))
	var class int64
	for i, has := range [...]bool{
		unicode.IsLetter(r), unicode.IsDigit(r), unicode.IsNumber(r), text.IsSpace(r),
		unicode.IsUpper(r) || unicode.Is(unicode.Other_Uppercase, r), unicode.IsLower(r) || unicode.Is(unicode.Other_Lowercase, r),
	} {
		if has {
			class |= 1 << i
		}
	}
	c.ReturnInt(class)
}
