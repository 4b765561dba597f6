package worker_test

import (
	"bytes"
	"fmt"
	"testing"

	"github.com/godwit-vm/godwit/host/internal/traffic"
	"github.com/godwit-vm/godwit/host/internal/worker"
	"github.com/godwit-vm/godwit/wire"
)

// letterSent has the main task of echo.gw send itself a large letter that is full of a number, and returns that as the keeper would.
func letterSent(r *rig, number int64) traffic.Mail {
	r.tell(1, letterAt(number))
	return traffic.Mail{Letter: wire.Letter{Tag: "large", Value: said[traffic.Send](r).Value}}
}

func TestALetterThatHasBeenSavedIsNotWrittenOver(t *testing.T) {
	for _, savedBefore := range []bool{false, true} {
		r := newRigFor(t, "testdata/echo.gw")
		r.worker.Configure(func(c *worker.Config) { c.Home = true })
		r.tell(1, traffic.Start{Saved: r.start})
		first := letterSent(r, 1)
		want := bytes.Clone(first.Value)
		r.tell(0, traffic.Hold{})
		if savedBefore { // The letter is then in the ledger, and else in the checkpoint.
			r.tell(0, traffic.Settle{WithStates: true})
		}
		r.tell(1, first)
		r.tell(0, traffic.Settle{WithStates: true})
		r.tell(0, traffic.Go{})
		for number := range int64(20) {
			r.tell(1, letterSent(r, number+2))
			if got := string(said[traffic.Output](r).Text); got != fmt.Sprintln(10_000*(number+2)) {
				t.Fatalf("letter %d came to %s", number+2, got)
			}
		}
		if !bytes.Equal(first.Value, want) {
			t.Error("the saved letter has changed")
		}
	}
}
