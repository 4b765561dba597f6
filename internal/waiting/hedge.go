package waiting

import (
	"context"
	"time"
)

// Hedge tries several ways to one end, and returns the first success. If there is none,
// it returns all the failures, the earliest first, or else why ctx has ended.
//
// The ways come in waves. The next begins after gap, or as soon as all before it have failed.
// The tries that lose are cancelled, and discard, if not nil, is given what they get all the same.
func Hedge[W, T any](ctx context.Context, waves [][]W, gap time.Duration, try func(context.Context, W) (T, error), discard func(T)) (_ T, failures []error, ok bool) {
	type result struct {
		value T
		err   error
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	results, decided := make(chan result), make(chan struct{})
	defer close(decided)
	run := func(way W) {
		value, err := try(ctx, way)
		select {
		case results <- result{value, err}:
		case <-decided:
			if err == nil && discard != nil {
				discard(value)
			}
		}
	}
	begun := 0
	for i, wave := range waves {
		for _, way := range wave {
			go run(way)
		}
		begun += len(wave)
		var nextWave <-chan time.Time // After the last, only the results are waited for.
		if i+1 < len(waves) {
			nextWave = time.After(gap)
		}
		for due := false; !due && len(failures) < begun; {
			select {
			case r := <-results:
				if r.err == nil {
					return r.value, nil, true
				}
				failures = append(failures, r.err)
			case <-nextWave:
				due = true
			case <-ctx.Done(): // A try may be slow to notice, as when it looks up a name.
				return *new(T), []error{context.Cause(ctx)}, false
			}
		}
	}
	return *new(T), failures, false
}
