package runner

import (
	"cmp"
	"context"
	"fmt"

	"github.com/godwit-vm/godwit/host/internal/engine"
	"github.com/godwit-vm/godwit/host/internal/replica"
	"github.com/godwit-vm/godwit/host/internal/traffic"
	"github.com/godwit-vm/godwit/internal/waiting"
	"github.com/godwit-vm/godwit/wire"
)

// A Transfer is all that another process needs to lead a job.
type Transfer struct {
	// Terms are those of the job's workers, with the view under which the handover was whole.
	Terms    traffic.Terms
	Program  *engine.Program
	Handover *traffic.Handover
}

// NewJob returns one with no tasks of its own, for a keeper that inherits them.
func (t Transfer) NewJob(surroundings engine.Surroundings) *Job {
	return New(t.Program.Blank(t.Terms.Mode, t.Terms.Elapsed), surroundings)
}

// Pack returns the program and the handover as bytes.
func (t Transfer) Pack() []byte {
	c := wire.NewWriter(nil)
	c.Bytes(new(t.Program.File().Bytes()))
	c.Bytes(new(t.Handover.Encode()))
	return c.Data()
}

// UnpackTransfer reads what Pack gave. It leaves the program out if load is nil.
func UnpackTransfer(terms traffic.Terms, packed []byte, load func(*wire.Program) (*engine.Program, error)) (transfer Transfer, err error) {
	var program, handover []byte
	c := wire.NewReader(packed)
	c.Bytes(&program)
	c.Bytes(&handover)
	transfer.Terms = terms
	transfer.Handover, err = traffic.DecodeHandover(handover)
	if err != nil || load == nil {
		return transfer, err
	}
	file, err := wire.DecodeProgram(program)
	if err != nil {
		return transfer, fmt.Errorf("the program is %w", err)
	}
	transfer.Program, err = load(file)
	return transfer, err
}

// TakeBack has a deputy hand a job to the home that views will call name. The job is that of
// [Successors.AskDeputies]. The transfer's terms have the view that the home has won.
//
// It wins that before it lets the deputy go. Otherwise the deputy's own mirror,
// finding its keeper gone, would race the home for the workers.
func TakeBack(ctx context.Context, successors Successors, job, name string) (taken Transfer, err error) {
	turn := waiting.NewTurn()
	err = successors.AskDeputies(ctx, job, func(transfer Transfer) (err error) {
		defer turn.Take()()
		if taken.Handover != nil { // This one had been replaced, unknown to itself.
			return ErrNotDeserted
		}
		transfer.Terms.View, err = winHome(ctx, successors, transfer.Terms.View, name)
		if err == nil {
			taken = transfer
		}
		return err
	})
	return taken, err
}

// winHome stands for leader with a handover that was whole under base. Once a majority has heard of that,
// it never gives up: the view may have been chosen, and then this process has the only copy that counts.
func winHome(ctx context.Context, successors Successors, base replica.View, name string) (replica.View, error) {
	proposed := false
	proposal := func(v replica.View) (replica.View, bool) {
		wanted := v.Continues(base) || proposed && v.Leader == name
		proposed = proposed || wanted
		next := v.LedBy(name, "")
		next.Home = name
		return next, wanted
	}
	for {
		view, won, err := successors.Elect(ctx, base, proposal)
		if won {
			return view, nil
		}
		if err == nil || !proposed || !waiting.Pause(ctx, retryPause) {
			return view, cmp.Or(err, ErrNotDeserted)
		}
	}
}
