package tester

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/godwit-vm/godwit/host"
	"github.com/godwit-vm/godwit/internal/hint"
	"github.com/godwit-vm/godwit/vm"
)

// Options say how to run a test.
type Options struct {
	// Job is for each test's job. Its output is kept in the Result, and its seed is chosen if it has none.
	Job host.Options
	// Travel saves the job as it runs, and restores it on the other engine.
	Travel bool
	// Timeout, unless it is zero, fails a test that takes longer.
	Timeout time.Duration
}

// A Result is how one test went.
type Result struct {
	Test
	Passed  bool          `json:"passed"`
	Error   *host.Failure `json:"error"`
	Output  string        `json:"output"` // Standard output and error, as they came.
	Seed    int64         `json:"seed"`
	Saves   int           `json:"saves"`
	Seconds float64       `json:"seconds"`
}

// Run runs the file's top level and then one test, in a job of their own.
// It gives an error only if the job cannot start, or ctx ends.
func (s *Suite) Run(ctx context.Context, test Test, options Options) (Result, error) {
	var output tail
	job := options.Job
	job.Stdout, job.Stderr, job.Params = &output, &output, map[string]string{selector: test.Name}
	if job.Seed == nil {
		job.Seed = new(rand.Int64N(1e9))
	}
	result, began := Result{Test: test, Seed: *job.Seed}, time.Now()
	limited := ctx
	if options.Timeout > 0 {
		var cancel context.CancelFunc
		limited, cancel = context.WithTimeout(ctx, options.Timeout)
		defer cancel()
	}
	running, err := s.program.Start(job)
	if err != nil {
		return result, hint.Errorf("%s: %w", test.File, err).Suggest("give each param of a test file a default")
	}
	defer running.Close()
	if options.Travel {
		result.Saves, err = s.travel(limited, running, job)
	} else {
		err = running.Run(limited)
	}
	failure, failed := errors.AsType[*host.Failure](err)
	switch {
	case ctx.Err() != nil:
		return result, ctx.Err()
	case failed && failure.Message == reached:
		result.Passed = true
	case failed:
		result.Error = &host.Failure{Kind: failure.Kind, Message: failure.Message, Trace: s.ownLines(test, failure.Trace)}
	case errors.Is(err, context.DeadlineExceeded):
		result.Error = &host.Failure{Kind: "timeout", Message: fmt.Sprintf("the test was still running after %v", options.Timeout)}
	case err == nil:
		result.Error = &host.Failure{Kind: "error", Message: "the program ended, by `exit` or a top-level `return`, before the test did"}
	default:
		result.Error = &host.Failure{Kind: "error", Message: err.Error()}
	}
	result.Output, result.Seconds = output.String(), time.Since(began).Seconds()
	return result, nil
}

// travel runs a job in legs, which go in turn to a second one on the interpreter.
// The first legs are one step each. Later ones grow, so that a long test still ends.
func (s *Suite) travel(ctx context.Context, here *host.Job, options host.Options) (saves int, err error) {
	const singleSteps = 200
	options.Engine = vm.EngineInterp
	there, err := s.program.Start(options)
	if err != nil {
		return 0, err
	}
	defer there.Close()
	random := rand.New(rand.NewPCG(uint64(*options.Seed), 0))
	for steps := uint64(0); ; saves++ {
		leg := uint64(1)
		if steps > singleSteps {
			leg += random.Uint64N(steps / 4)
		}
		steps += leg
		if ended, err := here.RunFor(ctx, leg); ended || err != nil {
			return saves, err
		}
		snapshot, err := here.Save()
		if err == nil {
			err = there.Restore(snapshot)
		}
		if err != nil {
			return saves, fmt.Errorf("cannot save and restore at step %d: %w", steps, err)
		}
		here, there = there, here
	}
}

// ownLines removes from a trace the call that Load added to the file.
func (s *Suite) ownLines(test Test, trace string) string {
	at := strings.LastIndexByte(trace, '\n')
	_, place, inFile := strings.Cut(trace[at+1:], "("+filepath.Base(test.File)+":")
	if line, err := strconv.Atoi(strings.TrimSuffix(place, ")")); inFile && err == nil && line > s.lines {
		return trace[:max(at, 0)]
	}
	return trace
}

// A tail keeps the end of what several tasks write.
type tail struct {
	mu   sync.Mutex
	text []byte
	cut  bool
}

const tailSize = 64 << 10

func (t *tail) Write(p []byte) (int, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.text = append(t.text, p...)
	if len(t.text) > 2*tailSize {
		t.text, t.cut = append(t.text[:0], t.text[len(t.text)-tailSize:]...), true
	}
	return len(p), nil
}

func (t *tail) String() string {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.cut {
		return "[earlier output is left out]\n" + strings.ToValidUTF8(string(t.text), "")
	}
	return string(t.text)
}
