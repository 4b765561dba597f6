package stdlib

import (
	"encoding/hex"
	"unicode/utf8"
	"unsafe"

	"github.com/godwit-vm/godwit/stdlib/internal/format"
	"github.com/godwit-vm/godwit/stdlib/internal/number"
	"github.com/godwit-vm/godwit/stdlib/internal/text"
	"github.com/godwit-vm/godwit/vm"
)

func parseInt(c *vm.Call) {
	if n, err := parseText(c, c.View(0), number.ParseInt); !threw(c, err) {
		c.ReturnInt(n)
	}
}

func parseFloat(c *vm.Call) {
	if x, err := parseText(c, c.View(0), number.ParseFloat); !threw(c, err) {
		c.ReturnFloat(x)
	}
}

func formatInt(c *vm.Call) {
	var room [64]byte
	text, err := format.Int(room[:0], c.Int(0), c.View(1))
	returnFormatted(c, text, err)
}

func formatFloat(c *vm.Call) {
	var room [64]byte
	text, err := format.Float(room[:0], c.Float(0), c.View(1))
	returnFormatted(c, text, err)
}

// returnFormatted spends after the work, which the limit on widths keeps short.
func returnFormatted(c *vm.Call, text []byte, err error) {
	c.Spend(int64(len(text)))
	if !threw(c, err) {
		c.ReturnStr(viewOf(text))
	}
}

func formatStr(c *vm.Call) {
	kept, padding, err := format.Str(c.View(0), c.View(1))
	if threw(c, err) {
		return
	}
	if padding.Size() == 0 {
		returnPart(c, 0, len(kept))
		return
	}
	c.Spend(int64(len(kept) + padding.Size()))
	c.BuildStr(int64(len(kept))+int64(padding.Size()), func(text []byte) []byte { return padding.Append(text, kept) })
}

func ord(c *vm.Call) {
	s := c.View(0)
	r, size := utf8.DecodeRuneInString(s)
	if size == 0 || size < len(s) {
		c.Throw("value", "ord takes one character, and %s has %d; pick one with s[i] or s.chars()", text.Quote(s), countChars(c, s))
		return
	}
	c.ReturnInt(int64(r))
}

func chr(c *vm.Call) {
	code := c.Int(0)
	if code != int64(rune(code)) || !utf8.ValidRune(rune(code)) {
		c.Throw("value", "%d is not the code of a character: chr takes 0 to 0x10ffff, except 0xd800 to 0xdfff", code)
		return
	}
	c.BuildStr(int64(utf8.RuneLen(rune(code))), func(text []byte) []byte { return utf8.AppendRune(text, rune(code)) })
}

func strBytes(c *vm.Call) {
	c.Spend(int64(len(c.View(0)) / bytesSearchedPerUnit))
	c.ReturnBytes(bytesOf(c.View(0)))
}

func bytesStr(c *vm.Call) {
	data := c.View(0)
	start := 0
	for piece := range pieces(c, data, 1) {
		if !utf8.ValidString(piece) {
			at := start + firstInvalid(piece)
			c.Throw("value", "the bytes are not UTF-8 at index %d (0x%02x); hex() shows any bytes as text", at, data[at])
			return
		}
		start += len(piece)
	}
	c.ReturnStr(data)
}

// firstInvalid returns where data, which is not UTF-8, first goes wrong.
func firstInvalid(data string) int {
	for at := 0; ; {
		r, size := utf8.DecodeRuneInString(data[at:])
		if r == utf8.RuneError && size <= 1 {
			return at
		}
		at += size
	}
}

func bytesHex(c *vm.Call) {
	data := c.View(0)
	c.BuildStr(2*int64(len(data)), func(text []byte) []byte {
		for piece := range pieces(c, data, 1) {
			text = hex.AppendEncode(text, bytesOf(piece))
		}
		return text
	})
}

// bytesOf returns a view of s, for a function that only reads.
func bytesOf(s string) []byte { return unsafe.Slice(unsafe.StringData(s), len(s)) }

// viewOf returns a view of data, for a function that does not keep it.
func viewOf(data []byte) string { return unsafe.String(unsafe.SliceData(data), len(data)) }
