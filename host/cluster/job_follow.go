package cluster

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"
	"time"

	"github.com/godwit-vm/godwit/host/internal/custody"
	"github.com/godwit-vm/godwit/host/internal/engine"
	"github.com/godwit-vm/godwit/host/internal/home"
	"github.com/godwit-vm/godwit/host/internal/protocol"
	"github.com/godwit-vm/godwit/host/internal/transcript"
)

// This file holds both ends of logs, wait and attach.

type (
	// An Ending is how a job's run ended.
	Ending = custody.Ending
	// An Outcome is the part of an Ending that the program decided.
	Outcome = engine.Outcome
)

// The exit codes of runs that did not end by themselves, as the godwit command has them.
const (
	codeFailed  = 1
	codePaused  = 85
	codeStopped = 130
)

func endingOf(result home.Result, err error) *Ending {
	e := &Ending{At: time.Now()}
	switch {
	case errors.Is(err, ErrKilled):
		e.Code, e.Problem = codeStopped, err.Error()
	case err != nil:
		e.Code, e.Problem = codeFailed, err.Error()
	case result.Paused:
		e.Code, e.Problem = codePaused, "the job was paused"
	case result.Outcome == nil:
		e.Code, e.Problem = codeStopped, "the job was interrupted"
	default:
		if e.Outcome = *result.Outcome; e.Failure != nil {
			e.Code = codeFailed
		}
	}
	return e
}

func isAboutOutput(kind protocol.Kind) bool {
	return kind == protocol.Logs || kind == protocol.Follow || kind == protocol.Wait
}

// serveOutput answers such a request. Once the transcript has ended, ending says
// how the job did, or gives nil if it goes on elsewhere.
func serveOutput(t *transcript.Transcript, ending func() *Ending, c *channel, request protocol.Message, gone <-chan struct{}) {
	out, skip, until := pacer{channel: c}, request.Offset, t.Size()
	more := func(at int64) bool { return t.Wait(at, gone) }
	if request.Kind == protocol.Logs {
		more = func(at int64) bool { return at < until }
	}
	c.Send(protocol.Message{Kind: protocol.Stdout}) // The caller learns that the job is here.
	for at := int64(0); more(at); {
		if request.Kind == protocol.Wait {
			at = t.Size()
			continue
		}
		chunk, err := t.Read(at)
		if err != nil && !errors.Is(err, transcript.ErrDamaged) {
			return
		} else if err != nil {
			c.Send(protocol.Message{Kind: protocol.Warning, Problem: err.Error() + "; that part of the output is lost"})
		} else if chunk.Lost {
			c.Send(protocol.Message{Kind: protocol.Warning, Problem: "some output is left out: a job that is not detached keeps only its last few megabytes"})
		}
		skipped := min(skip, uint64(len(chunk.Text)))
		m := protocol.Message{Kind: protocol.Stdout, Body: chunk.Text[skipped:]}
		if at, skip = chunk.Next, skip-skipped; chunk.Stderr {
			m.Kind = protocol.Stderr
		}
		if len(m.Body) > 0 && out.send(m) != nil {
			return
		}
	}
	c.Send(carrying(protocol.Done, ending()))
}

// FollowOptions say what of a job to follow.
type FollowOptions struct {
	// Stdout and Stderr get all its output so far. If Stdout is nil, none is sent.
	Stdout, Stderr io.Writer
	// ToTheEnd waits for the job to end, through any restart or change of its host.
	ToTheEnd bool
	// OnlyAtHome makes it an error that the job's home is out of reach, even if a host keeps the job meanwhile.
	OnlyAtHome bool
	Notice     func(string)
}

// Follow passes on a job's output, and returns how the job ended, or nil if it has not.
func (c *Cluster) Follow(ctx context.Context, job string, options FollowOptions) (ending *Ending, err error) {
	request := protocol.Message{Kind: protocol.Logs}
	if options.ToTheEnd {
		if request.Kind = protocol.Follow; options.Stdout == nil {
			request.Kind = protocol.Wait
		}
	}
	var home jobEntry
	for away := 0; ; away++ {
		err := c.tell(ctx, job, request, func(t *jobTalk) error {
			job, home = t.entry.Name, t.entry
			for t.answer.Kind != protocol.Done {
				if err := options.pass(t.answer); err != nil {
					return err
				}
				if request.Offset += uint64(len(t.answer.Body)); t.answer.Kind == protocol.Stdout {
					away = 0
				}
				if err := t.next(); err != nil {
					return err
				}
			}
			return json.Unmarshal(t.answer.Body, &ending)
		})
		if silent, ok := errors.AsType[silentLodging](err); ok {
			job, home = silent.entry.Name, silent.entry
		}
		if absent, ok := errors.AsType[absentHome](err); ok && !options.OnlyAtHome {
			if ending, err = c.followDeputy(ctx, absent.deputy, absent.job, &request.Offset, options); errors.Is(err, ErrNotDeserted) && ctx.Err() == nil {
				continue
			}
		} else if options.ToTheEnd && !options.OnlyAtHome && !home.lodged() && home.Name != "" && ending == nil && away == 0 && !isOutputError(err) {
			pause(ctx, noticeTime/3) // The home has just gone, and a deputy may be about to take over.
			continue
		}
		if !options.ToTheEnd || !home.lodged() {
			return ending, err
		}
		if isOutputError(err) || ending != nil && (home.ended || !c.outranked(ctx, home)) {
			return ending, err
		}
		if ending = nil; away == 4 && options.Notice != nil {
			options.Notice(fmt.Sprintf("the host of %q has gone; waiting for it to come back, or for one with a copy to take over", job))
		}
		if !pause(ctx, pollEvery) {
			return nil, ctx.Err()
		}
	}
}

func isOutputError(err error) bool {
	_, ok := errors.AsType[*OutputError](err)
	return ok
}

// outranked reports whether a job has gone on with a host other than the one in an entry.
func (c *Cluster) outranked(ctx context.Context, e jobEntry) bool {
	d := c.newDialer()
	defer d.close()
	return slices.ContainsFunc(d.jobsWithin(ctx, c.list, answerTime/4), func(other jobEntry) bool {
		term := other.status.Term
		return other.sameJob(e) && term.Host != e.status.Term.Host && term.Compare(e.status.Term) > 0
	})
}

func (o FollowOptions) pass(m protocol.Message) (err error) {
	switch {
	case m.Kind == protocol.Stdout && o.Stdout != nil:
		_, err = o.Stdout.Write(m.Body)
	case m.Kind == protocol.Stderr && o.Stderr != nil:
		_, err = o.Stderr.Write(m.Body)
	case m.Kind == protocol.Warning && o.Notice != nil:
		o.Notice(m.Problem)
	}
	if err != nil {
		return &OutputError{Err: err}
	}
	return nil
}
