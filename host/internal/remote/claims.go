package remote

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/godwit-vm/godwit/host/internal/engine"
	"github.com/godwit-vm/godwit/host/internal/keeper"
	"github.com/godwit-vm/godwit/host/internal/membership"
	"github.com/godwit-vm/godwit/host/internal/rpc"
	"github.com/godwit-vm/godwit/host/internal/runner"
	"github.com/godwit-vm/godwit/host/internal/traffic"
	"github.com/godwit-vm/godwit/wire"
)

// This file holds the requests of a process that would keep a job which hosts have.

const (
	// AbsenceTime is how long a job's tasks run on after its connection has timed out.
	AbsenceTime = 7 * 24 * time.Hour
	// disownEvery is how often a home tries to tell a host that it has been given up.
	disownEvery = 5 * time.Second
)

// ErrNotDeserted says that no host has a job of that name whose home is away.
var ErrNotDeserted = errors.New("no host has the job without its home")

// Claim implements runner.Successors.
func (h *Home) Claim(ctx context.Context, terms rpc.Terms, claim traffic.Claim) (standing traffic.Standing, err error) {
	if err := h.Open(); err != nil {
		return standing, err
	}
	entry, err := h.cluster.FindHost(h.Entry.ID, claim.Host)
	if err != nil {
		return standing, err
	}
	terms.Keeper = h.Entry.ID
	return rpc.Ask(ctx, h.dialer, entry, rpc.Claim{Terms: terms, Claim: claim}, NoticeTime+rpc.AnswerTime)
}

// Reclaim implements runner.Successors.
func (h *Home) Reclaim(ctx context.Context, origin uint64, except string) (*traffic.Estate, error) {
	hosts := slices.DeleteFunc(h.cluster.HostsFor(h.Entry.ID), func(e membership.Entry) bool { return e.Name == except })
	will, err := AskDeputies(ctx, h.dialer, hosts, rpc.Reclaim{Keeper: h.Entry.ID, Origin: origin})
	if err != nil {
		return nil, err
	}
	_, estate, err := UnpackWill(will.Bulk, nil)
	return estate, err
}

// Disown implements runner.Successors.
func (h *Home) Disown(ctx context.Context, host, session string, origin uint64) {
	request := rpc.Disown{Keeper: h.Entry.ID, Session: session, Origin: origin}
	for began := time.Now(); time.Since(began) < AbsenceTime; {
		if entry, err := h.cluster.FindHost(h.Entry.ID, host); err == nil {
			if _, err := rpc.Ask(ctx, h.dialer, entry, request, rpc.AnswerTime); err == nil {
				return
			}
		}
		select {
		case <-ctx.Done():
			return
		case <-time.After(disownEvery):
		}
	}
}

// AskDeputies asks all hosts at once, and returns the first answer. It confirms
// every one, so that no deputy that has sent a will runs on beside the caller.
func AskDeputies[A rpc.Message](ctx context.Context, d *rpc.Dialer, hosts []membership.Entry, request rpc.Request[A]) (none A, err error) {
	type result struct {
		answer A
		err    error
	}
	results := make(chan result, len(hosts))
	for _, entry := range hosts {
		go func() {
			c, answer, err := rpc.AskStream(ctx, d, entry, request, 0)
			if err == nil {
				defer c.Close()
				c.Send(rpc.Done{})
				_ = c.Wait(rpc.AnswerTime) // It hangs up when it has let go. A deputy that runs on counts for nothing.
			}
			results <- result{answer, err}
		}()
	}
	err = ErrNotDeserted
	for range hosts {
		if r := <-results; r.err == nil {
			return r.answer, nil
		} else if errors.Is(r.err, keeper.ErrOver) {
			err = runner.ErrDisowned
		}
	}
	return none, err
}

// NoticeTime is how long a host may need to find that a keeper has gone, after another has.
const NoticeTime = 3 * time.Second

// PackWill joins a program's file and an encoded estate.
func PackWill(program, estate []byte) []byte {
	c := wire.NewWriter(nil)
	c.Bytes(&program)
	c.Bytes(&estate)
	return c.Data()
}

// UnpackWill gives no program if there is no library to load it with.
func UnpackWill(body []byte, load func(*wire.Program) (*engine.Program, error)) (*engine.Program, *traffic.Estate, error) {
	var program, encoded []byte
	c := wire.NewReader(body)
	c.Bytes(&program)
	c.Bytes(&encoded)
	estate, err := traffic.DecodeEstate(encoded)
	if err != nil || load == nil {
		return nil, estate, err
	}
	file, err := wire.DecodeProgram(program)
	if err != nil {
		return nil, nil, fmt.Errorf("the program is %w", err)
	}
	loaded, err := load(file)
	return loaded, estate, err
}
