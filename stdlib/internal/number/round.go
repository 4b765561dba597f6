package number

import (
	"bytes"
	"fmt"
	"math"
	"strconv"
)

// Round rounds the exact value of x to that many decimal places, ties to even,
// and returns the nearest float. Negative places round to tens, hundreds and so on.
func Round(x float64, places int64) (float64, error) {
	switch {
	case math.IsNaN(x) || math.IsInf(x, 0) || places > 323:
		return x, nil
	case places < -308:
		return math.Copysign(0, x), nil
	case 0 <= places && places <= 22:
		// The scale is exact, and the product's error cannot carry it past a tie
		// unless it is close to one.
		scale := math.Pow10(int(places))
		scaled := float64(x * scale)
		if whole := math.RoundToEven(scaled); math.Abs(scaled) < 0x1p40 && math.Abs(scaled-whole) < 0.499 {
			return whole / scale, nil
		}
	}
	var buffer [40]byte
	rounded, err := strconv.ParseFloat(string(appendRounded(buffer[:0], math.Abs(x), int(places))), 64)
	if err != nil {
		return 0, fmt.Errorf("round(%g, %d) is too large for a float; keep more digits", x, places)
	}
	return math.Copysign(rounded, x), nil
}

// appendRounded writes a rounded x ≥ 0 in decimal to an empty buffer.
func appendRounded(buffer []byte, x float64, places int) []byte {
	if places >= 0 {
		return strconv.AppendFloat(buffer, x, 'f', places, 64)
	}
	whole := strconv.AppendFloat(buffer, math.Floor(x), 'f', 0, 64)
	kept := len(whole) + places
	if kept > 0 {
		return strconv.AppendFloat(buffer, x, 'e', kept-1, 64)
	}
	// No digit is kept, so the result is zero or one unit.
	isTie := string(bytes.TrimRight(whole, "0")) == "5" && x == math.Floor(x)
	if kept < 0 || whole[0] < '5' || isTie {
		return append(buffer, '0')
	}
	return strconv.AppendInt(append(buffer, "1e"...), int64(-places), 10)
}
