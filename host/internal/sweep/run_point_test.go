package sweep

import (
	"testing"

	"github.com/godwit-vm/godwit/host"
)

func TestAFailureIsOneLineWithItsPlaceAfterWhatWentWrong(t *testing.T) {
	const trace = "  at f (a.gw:2)\n  at main (a.gw:5)"
	for want, failure := range map[string]host.Failure{
		"it threw an error":                         {Kind: "error"},
		"io: no such file, at f (a.gw:2)":           {Kind: "io", Message: "no such file\n", Trace: trace},
		"too big, at f (a.gw:2); hint: use a float": {Kind: "error", Message: "too big\nhint: use a float", Trace: trace},
		"one, at f (a.gw:2); two; three":            {Kind: "error", Message: "one\ntwo\nthree", Trace: trace},
	} {
		if got := describePointFailure(&failure); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}
