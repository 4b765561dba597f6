package stdlib

import (
	"crypto/sha256"
	"encoding/hex"
	"hash/crc32"

	"github.com/godwit-vm/godwit/stdlib/internal/calendar"
	"github.com/godwit-vm/godwit/stdlib/internal/json"
	"github.com/godwit-vm/godwit/vm"
)

// jsonDecode is given an empty [any] and {str: any}, since a program has only the types that it names.
func jsonDecode(c *vm.Call) {
	if v, err := json.DecodeStoppably(c, c.View(0), c.ResultType(), c.Arg(1).Type(), c.Arg(2).Type()); !threw(c, err) {
		c.Return(v)
	}
}

func jsonEncode(c *vm.Call) {
	indent := c.Int(1)
	if indent < 0 || indent > 100 {
		c.Throw("value", "cannot indent by %d: give 1 to 100 spaces, or 0 for one line", indent)
		return
	}
	text := textBuilder{call: c}
	err := json.Encode(c, c.Arg(0), int(indent), func(piece []byte) { text.add(viewOf(piece)) })
	if !threw(c, err) {
		text.finish()
	}
}

func hashSHA256(c *vm.Call) {
	digest := sha256.New()
	for piece := range pieces(c, c.View(0), 2) {
		digest.Write(bytesOf(piece))
	}
	c.ReturnStr(hex.EncodeToString(digest.Sum(make([]byte, 0, sha256.Size))))
}

func hashCRC32(c *vm.Call) {
	var sum uint32
	for piece := range pieces(c, c.View(0), 0) {
		c.Spend(int64(len(piece) / bytesSearchedPerUnit))
		sum = crc32.Update(sum, crc32.IEEETable, bytesOf(piece))
	}
	c.ReturnInt(int64(sum))
}

func timeFormat(c *vm.Call) {
	seconds := c.Float(0)
	format := func(texts [3]string) (string, error) { return calendar.Format(seconds, texts[0], texts[1]) }
	if text, err := parseTexts(c, [3]string{c.View(1), c.View(2)}, format); !threw(c, err) {
		c.ReturnStr(text)
	}
}

func timeParse(c *vm.Call) {
	parse := func(texts [3]string) (float64, error) { return calendar.Parse(texts[0], texts[1], texts[2]) }
	if seconds, err := parseTexts(c, [3]string{c.View(0), c.View(1), c.View(2)}, parse); !threw(c, err) {
		c.ReturnFloat(seconds)
	}
}
