package stdlib

import (
	"encoding/hex"
	"unicode/utf8"

	"github.com/godwit-vm/godwit/stdlib/internal/format"
	"github.com/godwit-vm/godwit/stdlib/internal/number"
	"github.com/godwit-vm/godwit/stdlib/internal/text"
	"github.com/godwit-vm/godwit/vm"
)

func parseInt(c *vm.Call) {
	if n, err := number.ParseInt(c.View(0)); !threw(c, err) {
		c.ReturnInt(n)
	}
}

func parseFloat(c *vm.Call) {
	if x, err := number.ParseFloat(c.View(0)); !threw(c, err) {
		c.ReturnFloat(x)
	}
}

func formatInt(c *vm.Call) {
	draft := newDraft(c, 0)
	var err error
	if draft.text, err = format.Int(draft.text, c.Int(0), c.View(1)); !threw(c, err) {
		draft.finish(c)
	}
}

func formatFloat(c *vm.Call) {
	draft := newDraft(c, 0)
	var err error
	if draft.text, err = format.Float(draft.text, c.Float(0), c.View(1)); !threw(c, err) {
		draft.finish(c)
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
	draft := newDraft(c, int64(len(kept))+int64(padding.Size()))
	draft.text = padding.Append(draft.text, kept)
	draft.finish(c)
}

func ord(c *vm.Call) {
	s := c.View(0)
	r, size := utf8.DecodeRuneInString(s)
	if size == 0 || size < len(s) {
		c.Throw("value", "ord takes one character, and %s has %d; pick one with s[i] or s.chars()", text.Quote(s), utf8.RuneCountInString(s))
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
	draft := newDraft(c, utf8.UTFMax)
	draft.text = utf8.AppendRune(draft.text, rune(code))
	draft.finish(c)
}

func strBytes(c *vm.Call) { c.ReturnBytes(bytesOf(c.View(0))) }

func bytesStr(c *vm.Call) {
	data := c.View(0)
	if utf8.ValidString(data) {
		c.ReturnStr(data)
		return
	}
	for at := 0; ; {
		r, size := utf8.DecodeRuneInString(data[at:])
		if r == utf8.RuneError && size == 1 {
			c.Throw("value", "the bytes are not UTF-8 at index %d (0x%02x); hex() shows any bytes as text", at, data[at])
			return
		}
		at += size
	}
}

func bytesHex(c *vm.Call) {
	data := bytesOf(c.View(0))
	draft := newDraft(c, 2*int64(len(data)))
	draft.text = hex.AppendEncode(draft.text, data)
	draft.finish(c)
}
