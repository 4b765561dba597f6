package table

import (
	"math"
	"math/rand/v2"
	"strconv"
	"testing"
)

func TestAQuickFloatRoundsAsStrconvDoes(t *testing.T) {
	const alphabet = "0123456789012345678901234567890123456789...-e"
	random := rand.New(rand.NewPCG(5, 6))
	taken := 0
	for range 100_000 {
		cell := make([]byte, random.IntN(19))
		for i := range cell {
			cell[i] = alphabet[random.IntN(len(alphabet))]
		}
		got, ok := quickFloat(string(cell))
		if !ok {
			continue
		}
		taken++
		want, err := strconv.ParseFloat(string(cell), 64)
		if err != nil || math.Float64bits(got) != math.Float64bits(want) {
			t.Fatalf("%s gives %v, not %v (%v)", cell, got, want, err)
		}
	}
	if taken < 10_000 {
		t.Errorf("only %d cells were quick", taken)
	}
}
