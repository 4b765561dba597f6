// Package text holds the parts of the str methods in which Python differs from
// Go's strings package. Pieces of a str are given as byte offsets, so that the
// caller can share its storage. All input must be valid UTF-8.
package text

import (
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/cases"
	"golang.org/x/text/language"
)

// isASCIISpace includes the four separator controls, as Python does.
func isASCIISpace(c byte) bool { return c-'\t' <= '\r'-'\t' || c-0x1c <= ' '-0x1c }

// IsSpace agrees with Python.
func IsSpace(r rune) bool {
	if r < utf8.RuneSelf {
		return isASCIISpace(byte(r))
	}
	return unicode.IsSpace(r)
}

// Skip returns the first offset, from the one given, of a character that is
// not white space (if space is true) or that is (if it is false).
func Skip(s string, at int, space bool) int {
	for at < len(s) {
		if c := s[at]; c < utf8.RuneSelf {
			if isASCIISpace(c) != space {
				break
			}
			at++
			continue
		}
		r, size := utf8.DecodeRuneInString(s[at:])
		if unicode.IsSpace(r) != space {
			break
		}
		at += size
	}
	return at
}

// Trimmed returns the bounds of s without the white space at its ends.
func Trimmed(s string) (start, end int) {
	start, end = Skip(s, 0, true), len(s)
	for end > start {
		r, size := utf8.DecodeLastRuneInString(s[:end])
		if !IsSpace(r) {
			break
		}
		end -= size
	}
	return start, end
}

// Trim returns s without the white space at its ends.
func Trim(s string) string {
	isVisible := func(c byte) bool { return c > ' ' && c < utf8.RuneSelf }
	if s != "" && isVisible(s[0]) && isVisible(s[len(s)-1]) { // Most cells of a table are so.
		return s
	}
	start, end := Trimmed(s)
	return s[start:end]
}

// LineEnd returns where the line that begins at start ends, and where the next begins.
func LineEnd(s string, start int) (end, next int) {
	for at := start; at < len(s); at++ {
		switch c := s[at]; {
		case ' ' <= c && c < 0xc2:
		case strings.HasPrefix(s[at:], "\r\n"), strings.HasPrefix(s[at:], "\u0085"):
			return at, at + 2
		case '\n' <= c && c <= '\r', 0x1c <= c && c <= 0x1e:
			return at, at + 1
		case strings.HasPrefix(s[at:], "\u2028"), strings.HasPrefix(s[at:], "\u2029"):
			return at, at + 3
		}
	}
	return len(s), len(s)
}

// Upper applies Unicode's full mapping, in which "ß" becomes "SS".
func Upper(s string) string { return cases.Upper(language.Und).String(s) }

// Lower applies Unicode's full mapping, in which a word's last "Σ" becomes "ς".
func Lower(s string) string {
	// Caser.String works in small parts, and forgets between them that it is inside a
	// word. One call cannot fail, since no character grows by more than half.
	lower := make([]byte, len(s)+len(s)/2+utf8.UTFMax)
	n, _, _ := cases.Lower(language.Und).Transform(lower, []byte(s), true)
	return string(lower[:n])
}

// CaseBoundary returns an offset, at or soon after the one given, at which s can be
// cut so that Lower does to the parts what it would do to the whole. Only "Σ" depends
// on its neighbours, and it looks past marks and some punctuation for them.
func CaseBoundary(s string, at int) int {
	const reach = 4096 // Far more than the 30 characters that package cases looks past.
	for end := min(len(s), at+reach); at < end; {
		before, _ := utf8.DecodeLastRuneInString(s[:at])
		after, size := utf8.DecodeRuneInString(s[at:])
		if endsCaseContext(before) && endsCaseContext(after) || after == ' ' {
			break
		}
		at += size
	}
	return at
}

func endsCaseContext(r rune) bool {
	return r != 'Σ' && unicode.In(r, unicode.Ll, unicode.Lu, unicode.Lo, unicode.Nd, unicode.Cc, unicode.So)
}

// Quote shows a user's text in a message: escaped, and cut short if it is long.
func Quote(s string) string {
	const most = 60
	length := 0
	for at := range s {
		if length++; length > most {
			return strconv.Quote(s[:at]) + "..."
		}
	}
	return strconv.Quote(s)
}

// QuotePath shows a path in a message. It keeps more than Quote does, and its end.
func QuotePath(path string) string {
	if over := len(path) - 300; over > 0 {
		return strconv.Quote("…" + strings.ToValidUTF8(path[over:], ""))
	}
	return strconv.Quote(path)
}
