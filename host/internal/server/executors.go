package server

import (
	"cmp"
	"context"
	"errors"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"github.com/godwit-vm/godwit/host/internal/rpc"
	"github.com/godwit-vm/godwit/host/internal/sweep"
	"github.com/godwit-vm/godwit/internal/copier"
	"github.com/godwit-vm/godwit/internal/waiting"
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
	ctx    context.Context // Its commands end with it.
	runs   sync.WaitGroup
	keeper string
	// stops end the commands that run. They need the lock of all executors.
	stops map[*sweep.CommandOrder]context.CancelCauseFunc
}

func (all *executors) commands() int {
	all.mu.Lock()
	defer all.mu.Unlock()
	return all.running
}

func (s *server) mayRunCommands() error {
	switch {
	case !slices.Contains(s.options.Offer.Allow, "exec"):
		return errors.New("it was not started with --allow exec")
	case s.takesNoWork():
		return errDraining
	}
	return nil
}

func (s *server) takesNoWork() bool { return s.whyClosed().any() || s.serving.Err() != nil }

func (s *server) keepExecutor(call *rpc.Call, request sweep.Stock, reply func(rpc.Done)) error {
	if err := s.mayRunCommands(); err != nil {
		return err
	}
	opened, err := sweep.OpenExecutor()
	if err != nil {
		return err
	}
	defer opened.Close()
	ctx, cancel := context.WithCancel(context.Background())
	executor, all := &hostedExecutor{Executor: opened, ctx: ctx, keeper: request.Keeper, stops: map[*sweep.CommandOrder]context.CancelCauseFunc{}}, &s.executors
	defer executor.runs.Wait()
	defer cancel()
	go s.cluster.WhenGone(request.Keeper, ctx.Done(), call.Conn.Close)
	reply(rpc.Done{})
	if err := copier.Receive(call, executor.Stock()); err != nil {
		return err
	}
	all.mu.Lock()
	if all.bySession == nil {
		all.bySession = map[string]*hostedExecutor{}
	}
	all.bySession[request.Session] = executor
	all.mu.Unlock()
	call.Send(rpc.Done{})
	_ = call.AwaitDone() // Nothing more is said.
	all.mu.Lock()
	defer all.mu.Unlock()
	delete(all.bySession, request.Session)
	return nil
}

// enter counts a command in, until leave is called.
func (all *executors) enter(session string) (executor *hostedExecutor, leave func()) {
	all.mu.Lock()
	defer all.mu.Unlock()
	executor = all.bySession[session]
	if executor == nil {
		return nil, nil
	}
	all.running++
	executor.runs.Add(1)
	return executor, func() {
		all.mu.Lock()
		defer all.mu.Unlock()
		all.running--
		executor.runs.Done()
	}
}

// track lets stopCommandsOf end a command, until forget is called.
func (all *executors) track(executor *hostedExecutor, order *sweep.CommandOrder, stop context.CancelCauseFunc) (forget func()) {
	all.mu.Lock()
	defer all.mu.Unlock()
	executor.stops[order] = stop
	return func() {
		all.mu.Lock()
		defer all.mu.Unlock()
		delete(executor.stops, order)
	}
}

func (all *executors) stopCommandsOf(keeper string, why error) (stopped int) {
	all.mu.Lock()
	defer all.mu.Unlock()
	for _, executor := range all.bySession {
		if executor.keeper != keeper {
			continue
		}
		for _, stop := range executor.stops {
			stop(why)
			stopped++
		}
	}
	return stopped
}

func (s *server) runCommand(call *rpc.Call, request sweep.RunCommand, reply func(rpc.Done)) error {
	if err := s.mayRunCommands(); err != nil {
		return err
	}
	order := request.Order
	if len(order.Argv) == 0 {
		return errors.New("it was sent no command")
	}
	executor, leave := s.executors.enter(request.Session)
	if executor == nil {
		return errors.New("it no longer has the sweep's files")
	}
	defer leave()
	ctx, cancel := context.WithCancelCause(executor.ctx)
	defer cancel(nil)
	defer s.executors.track(executor, &order, cancel)()
	if err := s.leases.check(executor.keeper); err != nil {
		return err
	}
	reply(rpc.Done{})
	go s.evictCommand(ctx, cancel)
	// The sweep says nothing until it wants the files, so this finds out early if it hangs up.
	wanted := make(chan bool, 1)
	go func() {
		err := call.AwaitDone()
		if err != nil {
			cancel(rpc.ErrStopped)
		}
		wanted <- err == nil
	}()
	var unsent error
	err := executor.Run(ctx, order, func(report sweep.CommandReport, folder string, names []string) {
		if report.Signalled {
			time.Sleep(signalLag)
		}
		if report.Problem != "" && s.takesNoWork() {
			call.Send(sweep.CommandEnded{Evicted: true})
			return
		}
		call.Send(sweep.CommandEnded{Report: report, Bulk: []byte(report.Output)})
		if len(order.Collect) > 0 && <-wanted {
			unsent = sendFiles(call.Channel, folder, names)
		}
	})
	if errors.Is(err, errDraining) {
		call.Send(sweep.CommandEnded{Evicted: true})
		return nil
	}
	return cmp.Or(err, unsent)
}

// evictCommand ends a command if its host begins to drain. It cannot be moved, so it starts again elsewhere.
func (s *server) evictCommand(ctx context.Context, cancel context.CancelCauseFunc) {
	for waiting.Pause(ctx, rpc.PollEvery/4) {
		if s.takesNoWork() {
			cancel(errDraining)
		}
	}
}

func sendFiles(c *rpc.Channel, folder string, names []string) error {
	return copier.Send(c, func(s *copier.Sender) error {
		for _, name := range names {
			if err := s.Add(filepath.Join(folder, name), name); err != nil {
				return err
			}
		}
		return nil
	})
}
