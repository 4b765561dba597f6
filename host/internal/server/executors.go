package server

import (
	"context"
	"encoding/json"
	"errors"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"github.com/godwit-vm/godwit/host/internal/remote"
	"github.com/godwit-vm/godwit/host/internal/rpc"
	"github.com/godwit-vm/godwit/host/internal/sweep"
	"github.com/godwit-vm/godwit/internal/link"
)

// This file is a host's side of a sweep of commands.

// signalLag is how long after a command the host itself may get a signal that was sent to both.
const signalLag = 500 * time.Millisecond

// executors are those that a host has open. The zero value has none.
type executors struct {
	mu        sync.Mutex
	bySession map[string]*hostedExecutor
	running   int
}

type hostedExecutor struct {
	*sweep.Executor
	ctx  context.Context // Its commands end with it.
	runs sync.WaitGroup
}

func (w *executors) commands() int {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.running
}

// serveExecutors reports whether the request was one of its own.
func (s *server) serveExecutors(conn *link.Conn, c *rpc.Channel, request rpc.Message) bool {
	var err error
	switch {
	case request.Kind != rpc.Stock && request.Kind != rpc.Command || request.Terms == nil:
		return false
	case !slices.Contains(s.options.Offer.Allow, "exec"):
		err = errors.New("it was not started with --allow exec")
	case s.takesNoWork():
		err = errDraining
	case request.Kind == rpc.Stock:
		err = s.keepExecutor(conn, c, *request.Terms)
	default:
		err = s.runCommand(c, request)
	}
	if err != nil {
		c.Send(rpc.Refuse(err))
	}
	return true
}

func (s *server) takesNoWork() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.draining || s.serving.Err() != nil
}

func (s *server) keepExecutor(conn *link.Conn, c *rpc.Channel, terms rpc.Terms) error {
	opened, err := sweep.OpenExecutor()
	if err != nil {
		return err
	}
	defer opened.Close()
	ctx, cancel := context.WithCancel(context.Background())
	shop, all := &hostedExecutor{Executor: opened, ctx: ctx}, &s.executors
	defer shop.runs.Wait()
	defer cancel()
	go s.cluster.WhenGone(terms.Keeper, ctx.Done(), conn.Close)
	c.Send(rpc.Message{Kind: rpc.Done})
	first, err := c.HearPaced()
	if err == nil {
		_, err = c.ReceiveTree(shop.Stock(), first)
	}
	if err != nil {
		return err
	}
	all.mu.Lock()
	if all.bySession == nil {
		all.bySession = map[string]*hostedExecutor{}
	}
	all.bySession[terms.Session] = shop
	all.mu.Unlock()
	c.Send(rpc.Message{Kind: rpc.Done})
	_, _ = c.Receive() // Nothing more is said.
	all.mu.Lock()
	defer all.mu.Unlock()
	delete(all.bySession, terms.Session)
	return nil
}

// enter counts a command in, until leave is called.
func (w *executors) enter(session string) (shop *hostedExecutor, leave func()) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if shop = w.bySession[session]; shop == nil {
		return nil, nil
	}
	w.running++
	shop.runs.Add(1)
	return shop, func() {
		w.mu.Lock()
		defer w.mu.Unlock()
		w.running--
		shop.runs.Done()
	}
}

func (s *server) runCommand(c *rpc.Channel, request rpc.Message) error {
	var order sweep.CommandOrder
	if err := json.Unmarshal(request.Body, &order); err != nil || len(order.Argv) == 0 {
		return errors.New("it was sent no command")
	}
	shop, leave := s.executors.enter(request.Terms.Session)
	if shop == nil {
		return errors.New("it no longer has the sweep's files")
	}
	defer leave()
	ctx, cancel := context.WithCancelCause(shop.ctx)
	defer cancel(nil)
	c.Send(rpc.Message{Kind: rpc.Done})
	go s.evictCommand(ctx, cancel)
	// Only a pacer's question is ever answered, so anything else means that the sweep has hung up.
	answers := make(chan rpc.Message, 1)
	go func() {
		defer close(answers)
		m, err := c.Receive()
		if err != nil {
			cancel(rpc.ErrStopped)
			return
		}
		answers <- m
	}()
	err := shop.Run(ctx, order, func(report sweep.CommandReport, folder string, names []string) {
		if report.Signalled {
			time.Sleep(signalLag)
		}
		if report.Problem != "" && s.takesNoWork() {
			c.Send(rpc.Message{Kind: rpc.Over})
			return
		}
		c.Send(rpc.Message{Kind: rpc.Stdout, Body: []byte(report.Output)})
		if c.Send(rpc.Carrying(rpc.Done, report)); len(order.Collect) > 0 {
			// The sweep says when it is ready, which hands the channel over from the listener above.
			c.Send(rpc.Message{Kind: rpc.More})
			if _, ok := <-answers; ok {
				c.Send(remote.AnswerTo(sendFiles(c, folder, names)))
			}
		}
	})
	if errors.Is(err, errDraining) {
		c.Send(rpc.Message{Kind: rpc.Over})
		return nil
	}
	return err
}

// evictCommand ends a command if its host begins to drain. It cannot be moved, so it starts again elsewhere.
func (s *server) evictCommand(ctx context.Context, cancel context.CancelCauseFunc) {
	ticker := time.NewTicker(rpc.PollEvery / 4)
	defer ticker.Stop()
	for {
		select {
		case <-ctx.Done():
			return
		case <-ticker.C:
		}
		if s.takesNoWork() {
			cancel(errDraining)
		}
	}
}

func sendFiles(c *rpc.Channel, folder string, names []string) error {
	out := rpc.Pacer{Channel: c}
	for _, name := range names {
		if err := out.SendTree(filepath.Join(folder, name), name, ""); err != nil {
			return err
		}
	}
	return nil
}
