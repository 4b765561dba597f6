package server

import (
	"context"

	"github.com/godwit-vm/godwit/host/internal/remote"
	"github.com/godwit-vm/godwit/host/internal/rpc"
	"github.com/godwit-vm/godwit/host/internal/runner"
	"github.com/godwit-vm/godwit/host/internal/sched"
	"github.com/godwit-vm/godwit/host/internal/traffic"
)

// This file leads to the runner.Host the requests of those who would keep a job that is on it.

func (s *server) successionRoutes() rpc.Routes {
	return rpc.Routes{
		rpc.Handle(s.cluster.AnswerVote), rpc.HandleStream(s.answerReclaim), rpc.Handle(s.answerEntrust), rpc.Handle(s.answerPeek),
		rpc.Handle(func(_ *rpc.Call, r rpc.Claim) (traffic.Standing, error) { return s.host.Claim(r.Terms, r.Claim) }),
		rpc.Handle(func(_ *rpc.Call, r rpc.DropDeputy) (rpc.Done, error) { return rpc.Done{}, s.host.Kill(r.Job) }),
		rpc.Handle(func(_ *rpc.Call, r rpc.ForceDeputy) (rpc.Done, error) { return rpc.Done{}, s.host.TakeOver(r.Job) }),
		rpc.Handle(func(_ *rpc.Call, r rpc.Dismiss) (rpc.Done, error) {
			s.host.Dismiss(r.Session)
			return rpc.Done{}, nil
		}),
	}
}

func (s *server) answerReclaim(call *rpc.Call, request rpc.Reclaim, reply func(rpc.Transfer)) error {
	return s.host.Yield(request.Keeper, request.Job, func(transfer runner.Transfer) error {
		reply(rpc.Transfer{Terms: transfer.Terms, Bulk: transfer.Pack()})
		return call.AwaitDone()
	})
}

func (s *server) answerEntrust(_ *rpc.Call, request rpc.Entrust) (rpc.Done, error) {
	transfer, err := runner.UnpackTransfer(request.Terms, request.Bulk, s.library().Load)
	if err == nil {
		err = s.checkOpen()
	}
	if err != nil {
		return rpc.Done{}, err
	}
	return rpc.Done{}, s.host.Entrust(transfer)
}

func (s *server) answerPeek(_ *rpc.Call, request rpc.Peek) (rpc.Peeked, error) {
	unshown, err := s.host.Peek(request.Job, request.From)
	if err != nil {
		return rpc.Peeked{}, err
	}
	return rpc.Peeked{Bulk: unshown.Encode()}, nil
}

// relieveDeputies is runner.Host.Relieve, to the hosts with most room.
func (s *server) relieveDeputies(ctx context.Context, stopping bool) (kept []string) {
	roomiest := func(home string) string {
		return s.mesh.Dialer.Roomiest(ctx, home, sched.Filter{Current: s.options.Name})
	}
	return s.host.Relieve(ctx, stopping, roomiest, func(to string, transfer runner.Transfer) error {
		entry, err := s.cluster.FindHost(transfer.Terms.Keeper, to)
		if err == nil {
			_, err = rpc.Ask(ctx, s.mesh.Dialer, entry, rpc.Entrust{Transfer: rpc.Transfer{Terms: transfer.Terms, Bulk: transfer.Pack()}}, 0)
		}
		return err
	})
}

func (s *server) newHost() *runner.Host {
	return runner.NewHost(s.mesh.Stopped, runner.HostConfig{
		Name: s.options.Name, ID: s.mesh.Card.ID, Cores: s.cores, Equip: s.equip, LetsAct: s.letsAct,
		Links: func(home string) runner.Links { return remote.InHost(s.mesh.Dialer, home, "") },
		Keep:  s.spoolDeputy, Discard: func(home string) { s.spool.Remove(deputyName(home)) },
		WhenGone: s.cluster.WhenGone, Notice: s.tell, NoticeOnce: s.mesh.NoticeOnce,
	})
}
