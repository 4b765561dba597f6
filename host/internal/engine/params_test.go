package engine

import (
	"errors"
	"testing"
)

func TestAnIntParamTakesAnExponentOnlyIfItIsWhole(t *testing.T) {
	p := Param{Name: "n", Type: "int"}
	for text, want := range map[string]int64{
		"1e6": 1_000_000, "2.5E3": 2500, "-1e0": -1, "1_0e+2": 1000, "100e-2": 1, "9.007199254740993e15": 9007199254740993, "0x1e2": 0x1e2,
	} {
		if got, err := p.parse(text); err != nil || got != want {
			t.Errorf("%s gave %v, %v; want %d", text, got, err, want)
		}
	}
	for _, text := range []string{"1e-1", "1.25e1", "1e19", "1e999999999", "e3", "1.5", "1/1e1"} {
		if got, err := p.parse(text); !errors.Is(err, ErrBadParam) {
			t.Errorf("%s gave %v, %v; want a refusal", text, got, err)
		}
	}
}
