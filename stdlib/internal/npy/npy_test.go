package npy

import (
	"encoding/hex"
	"testing"

	"github.com/godwit-vm/godwit/internal/vm/strided"
)

// Package numpytest compares with NumPy. This test needs no Python, and so can run on any CPU.
func TestElementsGiveTheSameBits(t *testing.T) {
	const nan, one, two = "000000000000f87f", "000000000000f03f", "0000000000000040"
	for _, c := range []struct {
		descr, data string
		as          strided.Element
		want        string // "" for a refusal
	}{
		{"<f8", one + "010000000000f0ff", strided.Float, one + nan},
		{">f8", "3ff0000000000000", strided.Int, "0100000000000000"},
		{"<f4", "0100c0ff" + "00000040", strided.Float, nan + two},
		{">f2", "3c00" + "0001", strided.Float, one + "000000000000703e"},
		{">i2", "fffe", strided.Int, "feffffffffffffff"},
		{">c8", "3f800000" + "40000000", strided.Complex, one + two},
		{"|b1", "0007", strided.Bool, "0001"},
		{"<u8", "0000000000000080", strided.Float, "000000000000e043"},
		// CPUs differ in what they make of a float that is too large for an int.
		{"<f8", "000000000000e043", strided.Int, ""},
		{"<f8", nan, strided.Bool, ""},
		{"<i8", "ffffffffffffff7f", strided.Float, ""},
		{"<u8", "ffffffffffffffff", strided.Float, ""},
	} {
		dtype, err := ParseType(c.descr)
		if err != nil {
			t.Fatal(err)
		}
		data, _ := hex.DecodeString(c.data)
		count := len(data) / dtype.Size
		a := strided.Array{Layout: strided.Contiguous([]int{count}, c.as.Width()), Element: c.as, Data: make([]byte, count*c.as.Bytes())}
		err = dtype.Decode(a, 0, data)
		held, written := hex.EncodeToString(a.Data), hex.EncodeToString(Encode(a, 0, count))
		if (err != nil) != (c.want == "") || err == nil && (held != c.want || written != c.want) {
			t.Errorf("%s %s as %v is held as %s and written as %s (%v), not %q", c.descr, c.data, c.as, held, written, err, c.want)
		}
	}
}
