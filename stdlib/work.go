package stdlib

import (
	"iter"
	"strings"
	"unicode/utf8"

	"github.com/godwit-vm/godwit/vm"
)

// This file holds the ways in which functions count their work: see [vm.Call.Spend].
// The rates are in its units. They decide a program's steps, and so must not depend on the CPU.

const (
	// pieceSize is how much text is worked on between two calls of Spend.
	pieceSize = 1 << 16
	// shortText is as much as is searched or copied without being counted.
	shortText = 1 << 12

	bytesSearchedPerUnit = 8
	unitsPerPart         = 24 // of a list that is built or read
	unitsPerByteParsed   = 8
)

// pieces cuts s between characters, and spends for each byte before it gives a piece.
func pieces(c *vm.Call, s string, unitsPerByte int64) iter.Seq[string] {
	return func(yield func(string) bool) {
		for s != "" {
			end := pieceEnd(s, 0)
			c.Spend(int64(end) * unitsPerByte)
			if !yield(s[:end]) {
				return
			}
			s = s[end:]
		}
	}
}

// pieceEnd returns where the piece that begins at start ends. S need not be UTF-8.
func pieceEnd(s string, start int) int {
	end := start + min(len(s)-start, pieceSize)
	for extra := 1; extra < utf8.UTFMax && end < len(s) && !utf8.RuneStart(s[end]); extra++ {
		end++
	}
	return end
}

// indexText is strings.Index.
func indexText(c *vm.Call, s, part string) int {
	if len(s) <= shortText {
		return strings.Index(s, part)
	}
	return indexLongText(c, s, part)
}

func indexLongText(c *vm.Call, s, part string) int {
	stride := max(pieceSize, len(part))
	for start := 0; ; start += stride {
		window := s[start:]
		last := len(window)-len(part) <= stride
		if !last {
			window = window[:stride+len(part)]
		}
		at := strings.Index(window, part)
		if at >= 0 {
			c.Spend(int64((at + len(part)) / bytesSearchedPerUnit))
			return start + at
		}
		c.Spend(int64(len(window) / bytesSearchedPerUnit))
		if last {
			return -1
		}
	}
}

// countText is strings.Count.
func countText(c *vm.Call, s, part string) (n int) {
	switch {
	case len(s) <= pieceSize:
		c.Spend(int64(len(s) / bytesSearchedPerUnit))
		return strings.Count(s, part)
	case part == "":
		return countChars(c, s) + 1
	case len(part) == 1:
		for piece := range pieces(c, s, 0) {
			c.Spend(int64(len(piece) / bytesSearchedPerUnit))
			n += strings.Count(piece, part)
		}
		return n
	}
	for at := indexText(c, s, part); at >= 0; at = indexText(c, s, part) {
		c.Spend(unitsPerPart)
		s = s[at+len(part):]
		n++
	}
	return n
}

func countChars(c *vm.Call, s string) (n int) {
	for piece := range pieces(c, s, 1) {
		n += utf8.RuneCountInString(piece)
	}
	return n
}

// sameText is a == b.
func sameText(c *vm.Call, a, b string) bool {
	for len(a) > pieceSize && len(a) == len(b) && a[:pieceSize] == b[:pieceSize] {
		c.Spend(pieceSize / bytesSearchedPerUnit)
		a, b = a[pieceSize:], b[pieceSize:]
	}
	return a == b
}

// appendText is append, for a slice that has the room.
func appendText(c *vm.Call, out []byte, s string) []byte {
	if len(s) <= shortText {
		return append(out, s...)
	}
	return appendLongText(c, out, s)
}

func appendLongText(c *vm.Call, out []byte, s string) []byte {
	for len(s) > pieceSize {
		c.Spend(pieceSize / bytesSearchedPerUnit)
		out, s = append(out, s[:pieceSize]...), s[pieceSize:]
	}
	c.Spend(int64(len(s) / bytesSearchedPerUnit))
	return append(out, s...)
}

// cloneText is strings.Clone.
func cloneText(c *vm.Call, s string) string {
	return viewOf(appendText(c, make([]byte, 0, len(s)), s))
}

// A textBuilder makes a str whose size is not known beforehand. It keeps the text
// in pieces, so that growing never copies much at once.
type textBuilder struct {
	call *vm.Call
	full [][]byte
	size int64 // of those
	last []byte
}

func (b *textBuilder) add(s string) {
	for {
		n := min(len(s), pieceSize)
		b.call.Spend(int64(n / bytesSearchedPerUnit))
		b.last, s = append(b.last, s[:n]...), s[n:]
		if len(b.last) >= pieceSize {
			b.size += int64(len(b.last))
			b.call.Afford(b.size, 1)
			b.full, b.last = append(b.full, b.last), make([]byte, 0, pieceSize+pieceSize/8)
		}
		if s == "" {
			return
		}
	}
}

// finish gives the text as the call's result.
func (b *textBuilder) finish() {
	b.call.BuildStr(b.size+int64(len(b.last)), func(text []byte) []byte {
		for _, piece := range b.full {
			text = appendText(b.call, text, viewOf(piece))
		}
		return append(text, b.last...)
	})
}

// parseTexts calls a parser that cannot be stopped. If the texts are long, it is given
// copies, and runs in the background.
func parseTexts[T any](c *vm.Call, texts [3]string, parse func([3]string) (T, error)) (T, error) {
	size := int64(len(texts[0])) + int64(len(texts[1])) + int64(len(texts[2]))
	if size <= shortText {
		return parse(texts)
	}
	c.Spend(size * unitsPerByteParsed)
	copies := [3]string{cloneText(c, texts[0]), cloneText(c, texts[1]), cloneText(c, texts[2])}
	var result T
	var err error
	c.Background(func() { result, err = parse(copies) })
	return result, err
}

// parseText is parseTexts for one.
func parseText[T any](c *vm.Call, s string, parse func(string) (T, error)) (T, error) {
	if len(s) <= shortText {
		return parse(s)
	}
	return parseTexts(c, [3]string{s}, func(texts [3]string) (T, error) { return parse(texts[0]) })
}
