package replica

import (
	"context"
	"crypto/rand"
	"errors"
	mathrand "math/rand/v2"
	"slices"
	"time"

	"github.com/godwit-vm/godwit/internal/waiting"
)

// rivalPause bounds the random wait that lets one of two proposers finish.
const rivalPause = 200 * time.Millisecond

// ErrNoMajority says that too few of a job's witnesses have answered.
var ErrNoMajority = errors.New("too few of the machines that vote on the job can be reached")

// A Vote is a witness's answer, or the reason why it could give none.
type Vote struct {
	From   string
	Answer Witness
	Err    error
}

// A Canvass puts a request to witnesses, and closes the channel once all have answered or
// been given up. It must not wait for its votes to be read.
type Canvass func(ctx context.Context, witnesses []string, request Request) <-chan Vote

// Elect runs a [Round]. It returns the latest view that it has learned of, even with an error,
// and says whether that is the one proposed. After an error the proposal may yet be chosen.
func (canvass Canvass) Elect(ctx context.Context, view View, proposal Proposal) (latest View, won bool, err error) {
	round := NewRound(view, rand.Text(), proposal)
	for ctx.Err() == nil {
		asked := round.View().Witnesses
		step, err := hear(round, canvass(ctx, asked, round.Request()))
		switch step {
		case Wait:
			return round.View(), false, err
		case Retry:
			waiting.Pause(ctx, mathrand.N(rivalPause))
		case Done:
			if round.Won() { // Those that miss it learn of it from the next round.
				oldAndNew := slices.Sorted(slices.Values(slices.Concat(asked, round.View().Witnesses)))
				canvass(context.WithoutCancel(ctx), slices.Compact(oldAndNew), round.Request())
			}
			return round.View(), round.Won(), nil
		}
	}
	return round.View(), false, ctx.Err()
}

func hear(round *Round, votes <-chan Vote) (Step, error) {
	failure := ErrNoMajority
	for vote := range votes {
		if vote.Err != nil {
			failure = errors.Join(ErrNoMajority, vote.Err)
		} else if step := round.Hear(vote.From, vote.Answer); step != Wait {
			return step, nil
		}
	}
	return Wait, failure
}
