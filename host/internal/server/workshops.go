package server

import (
	"context"
	"encoding/json"
	"errors"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"github.com/godwit-vm/godwit/host/internal/homing"
	"github.com/godwit-vm/godwit/host/internal/network"
	"github.com/godwit-vm/godwit/host/internal/protocol"
	"github.com/godwit-vm/godwit/host/internal/sweep/workshop"
	"github.com/godwit-vm/godwit/host/internal/talk"
	"github.com/godwit-vm/godwit/wire/link"
)

// This file is a host's side of a sweep of commands.

// signalLag is how long after a command the host itself may get a signal that was sent to both.
const signalLag = 500 * time.Millisecond

// workshops are those that a host has open. The zero value has none.
type workshops struct {
	mu        sync.Mutex
	bySession map[string]*hostedWorkshop
	running   int
}

type hostedWorkshop struct {
	*workshop.Workshop
	ctx  context.Context // Its commands end with it.
	runs sync.WaitGroup
}

func (w *workshops) commands() int {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.running
}

// serveWorkshops reports whether the request was one of its own.
func (s *server) serveWorkshops(conn *link.Conn, c *talk.Channel, request protocol.Message) bool {
	var err error
	switch {
	case request.Kind != protocol.Stock && request.Kind != protocol.Command || request.Terms == nil:
		return false
	case !slices.Contains(s.options.Offer.Allow, "exec"):
		err = errors.New("it was not started with --allow exec")
	case s.takesNoWork():
		err = errDraining
	case request.Kind == protocol.Stock:
		err = s.keepWorkshop(conn, c, *request.Terms)
	default:
		err = s.runCommand(c, request)
	}
	if err != nil {
		c.Send(talk.Refusal(err))
	}
	return true
}

func (s *server) takesNoWork() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.draining || s.serving.Err() != nil
}

func (s *server) keepWorkshop(conn *link.Conn, c *talk.Channel, terms protocol.Terms) error {
	opened, err := workshop.Open()
	if err != nil {
		return err
	}
	defer opened.Close()
	ctx, cancel := context.WithCancel(context.Background())
	shop, all := &hostedWorkshop{Workshop: opened, ctx: ctx}, &s.workshops
	defer shop.runs.Wait()
	defer cancel()
	go s.cluster.WhenGone(terms.Keeper, ctx.Done(), conn.Close)
	c.Send(protocol.Message{Kind: protocol.Done})
	first, err := c.HearPaced()
	if err == nil {
		_, err = c.ReceiveTree(shop.Stock(), first)
	}
	if err != nil {
		return err
	}
	all.mu.Lock()
	if all.bySession == nil {
		all.bySession = map[string]*hostedWorkshop{}
	}
	all.bySession[terms.Session] = shop
	all.mu.Unlock()
	c.Send(protocol.Message{Kind: protocol.Done})
	_, _ = c.Receive() // Nothing more is said.
	all.mu.Lock()
	defer all.mu.Unlock()
	delete(all.bySession, terms.Session)
	return nil
}

// enter counts a command in, until leave is called.
func (w *workshops) enter(session string) (shop *hostedWorkshop, leave func()) {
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

func (s *server) runCommand(c *talk.Channel, request protocol.Message) error {
	var order workshop.Order
	if err := json.Unmarshal(request.Body, &order); err != nil || len(order.Argv) == 0 {
		return errors.New("it was sent no command")
	}
	shop, leave := s.workshops.enter(request.Terms.Session)
	if shop == nil {
		return errors.New("it no longer has the sweep's files")
	}
	defer leave()
	ctx, cancel := context.WithCancelCause(shop.ctx)
	defer cancel(nil)
	c.Send(protocol.Message{Kind: protocol.Done})
	go s.evictCommand(ctx, cancel)
	// Only a pacer's question is ever answered, so anything else means that the sweep has hung up.
	answers := make(chan protocol.Message, 1)
	go func() {
		defer close(answers)
		m, err := c.Receive()
		if err != nil {
			cancel(talk.ErrStopped)
			return
		}
		answers <- m
	}()
	err := shop.Run(ctx, order, func(report workshop.Report, folder string, names []string) {
		if report.Signalled {
			time.Sleep(signalLag)
		}
		if report.Problem != "" && s.takesNoWork() {
			c.Send(protocol.Message{Kind: protocol.Over})
			return
		}
		c.Send(protocol.Message{Kind: protocol.Stdout, Body: []byte(report.Output)})
		if c.Send(talk.Carrying(protocol.Done, report)); len(order.Collect) > 0 {
			// The sweep says when it is ready, which hands the channel over from the listener above.
			c.Send(protocol.Message{Kind: protocol.More})
			if _, ok := <-answers; ok {
				c.Send(homing.AnswerTo(sendFiles(c, folder, names)))
			}
		}
	})
	if errors.Is(err, errDraining) {
		c.Send(protocol.Message{Kind: protocol.Over})
		return nil
	}
	return err
}

// evictCommand ends a command if its host begins to drain. It cannot be moved, so it starts again elsewhere.
func (s *server) evictCommand(ctx context.Context, cancel context.CancelCauseFunc) {
	ticker := time.NewTicker(network.PollEvery / 4)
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

func sendFiles(c *talk.Channel, folder string, names []string) error {
	out := talk.Pacer{Channel: c}
	for _, name := range names {
		if err := out.SendTree(filepath.Join(folder, name), name, ""); err != nil {
			return err
		}
	}
	return nil
}
