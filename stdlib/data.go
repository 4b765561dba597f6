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
	if v, err := json.Decode(c, c.View(0), c.ResultType(), c.Arg(1).Type(), c.Arg(2).Type()); !threw(c, err) {
		c.Return(v)
	}
}

func jsonEncode(c *vm.Call) {
	if indent := c.Int(1); indent < 0 || indent > 100 {
		c.Throw("value", "cannot indent by %d: give 1 to 100 spaces, or 0 for one line", indent)
	} else if text, err := json.Encode(c, c.Arg(0), int(indent)); !threw(c, err) {
		c.ReturnStr(viewOf(text))
	}
}

func hashSHA256(c *vm.Call) {
	sum := sha256.Sum256(bytesOf(c.View(0)))
	c.ReturnStr(hex.EncodeToString(sum[:]))
}

func hashCRC32(c *vm.Call) { c.ReturnInt(int64(crc32.ChecksumIEEE(bytesOf(c.View(0))))) }

func timeFormat(c *vm.Call) {
	if text, err := calendar.Format(c.Float(0), c.View(1), c.View(2)); !threw(c, err) {
		c.ReturnStr(text)
	}
}

func timeParse(c *vm.Call) {
	if seconds, err := calendar.Parse(c.View(0), c.View(1), c.View(2)); !threw(c, err) {
		c.ReturnFloat(seconds)
	}
}
