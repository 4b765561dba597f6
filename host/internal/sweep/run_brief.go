package sweep

import (
	"context"
	"io"
	"sync"
	"time"

	"github.com/godwit-vm/godwit/host/internal/engine"
	"github.com/godwit-vm/godwit/host/internal/rpc"
	"github.com/godwit-vm/godwit/host/internal/runner"
)

// This file runs short points on a host in one round trip, with no job at home.
//
// That is only for a program which calculates and prints, and whose output the host holds back.
// So a try that does not succeed soon leaves no trace, and the point is then run as any other.

const (
	// BriefTime is how long a host runs such a point.
	BriefTime = 20 * time.Millisecond
	// After each miss in a row, twice as many points go without a try, up to this many.
	mostSkipped = 1024
)

// briefs are the open channels for short points, and how the tries have gone.
type briefs struct {
	mu              sync.Mutex
	idle            map[string][]*rpc.Channel // By host.
	skip, afterMiss int
}

func (b *briefs) due() bool {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.skip = max(-1, b.skip-1)
	return b.skip < 0
}

func (b *briefs) note(hit bool) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.afterMiss = min(mostSkipped, 2*b.afterMiss+1)
	if hit {
		b.afterMiss = 0
	}
	b.skip = b.afterMiss
}

func (b *briefs) take(host string) (c *rpc.Channel) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if idle := b.idle[host]; len(idle) > 0 {
		c, b.idle[host] = idle[len(idle)-1], idle[:len(idle)-1]
	}
	return c
}

func (b *briefs) put(host string, c *rpc.Channel) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.idle[host] = append(b.idle[host], c)
}

func (b *briefs) close() {
	b.mu.Lock()
	defer b.mu.Unlock()
	for _, idle := range b.idle {
		for _, c := range idle {
			c.Close()
		}
	}
}

// runBrief reports false if the point must be run in full, which also meets any error again.
func (r *programRunner) runBrief(ctx context.Context, stay Stay) (Ending, bool) {
	hurried := stay.Limit > 0 && stay.Limit < BriefTime
	if r.briefs == nil || stay.Host == rpc.Home || stay.Seed == nil || hurried || r.saved(stay.Number) || !r.briefs.due() {
		return Ending{}, false
	}
	ended, err := r.askBrief(ctx, stay)
	r.briefs.note(err == nil && ended.Done)
	if err != nil || !ended.Done {
		return Ending{}, false
	}
	for _, stream := range []struct {
		to   *lineWriter
		text []byte
	}{{r.lines(r.plan.Stdout, r.Transcript.Stdout()), ended.Stdout}, {r.lines(r.plan.Stderr, r.Transcript.Stderr()), ended.Stderr}} {
		_, _ = stream.to.Write(stream.text) // The point has ended, whatever becomes of its output.
		stream.to.end()
	}
	stay.Code = r.code().ID
	return Ending{Result: ended.Result, Now: &stay.Begun}, true
}

func (r *programRunner) askBrief(ctx context.Context, stay Stay) (ended BriefEnded, err error) {
	c := r.briefs.take(stay.Host)
	if c == nil {
		c, err = r.openBrief(ctx, stay.Host)
		if err != nil {
			return ended, err
		}
	}
	defer context.AfterFunc(ctx, c.Abort)()
	c.Send(Brief{Params: r.plan.passed(stay.Point), Seed: *stay.Seed})
	err = c.Wait(rpc.AnswerTime)
	if err == nil {
		ended, err = rpc.Await[BriefEnded](c)
	}
	if err != nil || ctx.Err() != nil {
		c.Abort()
	} else {
		r.briefs.put(stay.Host, c)
	}
	return ended, err
}

func (r *programRunner) openBrief(ctx context.Context, host string) (*rpc.Channel, error) {
	entry, err := r.FindHost(host)
	if err != nil {
		return nil, err
	}
	job, file := r.plan.Job, r.program.File()
	mode := engine.Mode{Engine: job.Engine, MaxMemory: job.MaxMemory, MaxSteps: job.MaxSteps}
	c, err := rpc.Reach(ctx, r.Dialer(), entry, RunBriefs{Program: file.Hash(), Mode: mode}, rpc.AnswerTime)
	if err != nil {
		return nil, err
	}
	defer context.AfterFunc(ctx, c.Abort)()
	err = c.AwaitDone(rpc.On(func(rpc.LacksProgram) error {
		c.Send(rpc.Program{Bulk: file.Bytes()})
		return nil
	}))
	if err != nil {
		c.Abort()
	}
	return c, err
}

// mostBriefOutput is how much a host holds back of each stream of a short point.
const mostBriefOutput = 64 << 10

// A heldOutput takes no more than mostBriefOutput.
type heldOutput struct {
	text []byte
	full bool
}

func (h *heldOutput) Write(text []byte) (int, error) {
	h.full = h.full || len(h.text)+len(text) > mostBriefOutput
	if h.full {
		return 0, io.ErrShortWrite
	}
	h.text = append(h.text, text...)
	return len(text), nil
}

// RunBrief is a host's side of a short point.
func RunBrief(ctx context.Context, program *engine.Program, mode engine.Mode, brief Brief) BriefEnded {
	source, err := program.Start(brief.Params, new(uint64(brief.Seed)), mode)
	if err != nil {
		return BriefEnded{}
	}
	var stdout, stderr heldOutput
	job := runner.New(source, engine.Surroundings{Stdout: &stdout, Stderr: &stderr})
	defer job.Close()
	ctx, cancel := context.WithTimeout(ctx, BriefTime)
	defer cancel()
	if ended, err := job.RunFor(ctx, engine.Never); !ended || err != nil || stdout.full || stderr.full {
		return BriefEnded{}
	}
	result, err := resultOf(job)
	return BriefEnded{Done: err == nil, Result: result, Stdout: stdout.text, Stderr: stderr.text}
}
