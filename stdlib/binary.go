package stdlib

import (
	"encoding/base64"
	"math"
	"slices"

	"github.com/godwit-vm/godwit/vm"
)

func base64Encode(c *vm.Call) {
	data := c.View(0)
	c.BuildStr((int64(len(data))+2)/3*4, func(text []byte) []byte {
		for piece := range slices.Chunk(bytesOf(data), 3*pieceSize) {
			c.Spend(int64(len(piece)))
			text = base64.StdEncoding.AppendEncode(text, piece)
		}
		return text
	})
}

func base64Decode(c *vm.Call) {
	data, err := parseText(c, c.View(0), base64.RawStdEncoding.DecodeString)
	if err != nil {
		c.Throw("value", "this is not base64: %v", err)
		return
	}
	c.ReturnBytes(data)
}

// floatBits gives those of a float of 4 or 8 bytes. CPUs disagree on a NaN's, so there is only one.
func floatBits(c *vm.Call) {
	switch x, single := c.Float(0), c.Int(1) == 4; {
	case math.IsNaN(x) && single:
		c.ReturnInt(0x7fc0 << 16)
	case math.IsNaN(x):
		c.ReturnInt(0x7ff8 << 48)
	case single && math.IsInf(float64(float32(x)), 0) && !math.IsInf(x, 0):
		c.Throw("value", "%v is too large for a float of 4 bytes", x)
	case single:
		c.ReturnInt(int64(math.Float32bits(float32(x))))
	default:
		c.ReturnInt(int64(math.Float64bits(x)))
	}
}

func floatOfBits(c *vm.Call) {
	x := math.Float64frombits(uint64(c.Int(0)))
	if c.Int(1) == 4 {
		x = float64(math.Float32frombits(uint32(c.Int(0))))
	}
	if math.IsNaN(x) {
		x = math.Float64frombits(0x7ff8 << 48)
	}
	c.ReturnFloat(x)
}
