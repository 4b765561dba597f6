// Package server is a host. It admits the tasks that visit it to a runner.Host, and has two more roles,
// whose files are named for them: it is the home of detached jobs, and keeps executors for a sweep's commands.
package server

import (
	"context"
	"sync"
	"time"

	"github.com/godwit-vm/godwit/host"
	"github.com/godwit-vm/godwit/host/internal/engine"
	"github.com/godwit-vm/godwit/host/internal/files"
	"github.com/godwit-vm/godwit/host/internal/membership"
	"github.com/godwit-vm/godwit/host/internal/remote"
	"github.com/godwit-vm/godwit/host/internal/rpc"
	"github.com/godwit-vm/godwit/host/internal/runner"
	"github.com/godwit-vm/godwit/host/internal/store"
	"github.com/godwit-vm/godwit/host/internal/worker"
	"github.com/godwit-vm/godwit/internal/machine"
)

// Options describe a host.
type Options struct {
	Name string
	// Listen is the UDP address. By default it is a free port: on loopback, or
	// on every interface once the cluster has hosts on other machines.
	Listen string
	// Advertise is where others reach the port, if it is forwarded from elsewhere.
	Advertise string
	// Peers are addresses of hosts to meet, beside those met before.
	Peers []string
	// Metrics is a TCP address at which to serve Prometheus, or empty.
	Metrics string
	Offer   Offer
	// WhenIdle has the host take work only while the machine's own users leave it idle.
	WhenIdle bool
	// LeaveAfter, if positive, stops the host once it has had no work for that long.
	LeaveAfter time.Duration
	// Runtime, if not nil, gives visiting tasks its functions. A host refuses a
	// task that needs one that it lacks.
	Runtime *host.Runtime
	// Owner makes the host serve only one run: see HostCommand in cluster.RunOptions.
	Owner string
	// Notice, if not nil, is told "listening on ADDRESS" once the host is ready,
	// and then what comes and goes. It is called from many goroutines.
	Notice func(string)
}

type server struct {
	cluster   *rpc.Cluster
	options   Options
	mesh      *rpc.Mesh
	shares    *files.Shares
	cores     *worker.Pool
	spool     store.Spool // Empty on a throwaway host.
	serving   context.Context
	host      *runner.Host
	detached  *custodyLoop
	executors executors
	leases    leases

	// Nothing is waited for while mu is held, so it may be taken under any other lock.
	mu       sync.Mutex
	spooled  map[string]store.SpoolItem // Those that were here when the host last stopped.
	programs []*engine.Program          // The most recently used is last.
	resigned []string                   // The IDs of the other hosts that have said that they are stopping.
	reasons  closedReasons
}

// Serve runs visiting tasks until ctx is cancelled, and then hands them over.
func Serve(ctx context.Context, c *rpc.Cluster, options Options) error {
	if err := rpc.CheckName(membership.Host, options.Name); err != nil {
		return err
	}
	if err := options.check(); err != nil {
		return err
	}
	if options.Notice == nil {
		options.Notice = func(string) {}
	}
	options.Offer.Cores = options.Offer.cores() // GOMAXPROCS may change.
	s := &server{cluster: c, options: options, cores: worker.NewPool(options.Offer.Cores)}
	if machine.Dedicated.Load() {
		s.cores.FitThreads()
	}
	var err error
	s.mesh, err = c.NewMesh(rpc.MeshOptions{
		Name: options.Name, Listen: options.Listen, Advertise: options.Advertise, Owner: options.Owner, Peers: options.Peers, Notice: options.Notice,
	})
	if err != nil {
		return err
	}
	defer s.mesh.Close()
	s.mesh.Dialer.Agent = s.newAgent()
	s.host = s.newHost()
	s.shares, err = s.openShares()
	if err != nil {
		return err
	}
	defer s.shares.Close()
	s.detached, err = openCustody(s)
	if err != nil {
		return err
	}
	defer s.detached.close()
	ctx, leave := context.WithCancel(ctx)
	defer leave()
	s.serving = ctx
	restoreDeputies := s.unspool()
	if options.WhenIdle {
		s.watchOwner(ctx)
	}
	startMetrics, stopMetrics, err := s.openMetrics()
	if err != nil {
		return err
	}
	defer stopMetrics()
	if err := s.mesh.Open(ctx, s.handler()); err != nil {
		return err
	}
	startMetrics()
	s.detached.start()
	go restoreDeputies()
	go c.Votes.Prune()
	go s.leaveWhenIdle(ctx, leave)
	<-ctx.Done()
	s.stop()
	s.resign()
	return nil
}

// handler returns what serves all requests but those about membership.
func (s *server) handler() rpc.Handler {
	routes := append(remote.GaugeRoutes(s.serving),
		rpc.Handle(s.answerDescribe), rpc.Handle(s.answerLoad), rpc.Handle(s.answerDrain), rpc.Handle(s.answerVisitors), rpc.HandleStream(s.visit),
		rpc.HandleStream(s.link), rpc.HandleStream(s.keepExecutor), rpc.HandleStream(s.runCommand),
		rpc.Handle(s.answerQuote), rpc.Handle(s.answerRelease),
	)
	routes = append(routes, s.successionRoutes()...)
	routes = append(routes, rpc.HandleStream(s.runBriefs))
	return func(call *rpc.Call) error {
		if routes.Has(call) {
			return routes.Serve(call)
		}
		return s.detached.serve(call)
	}
}

func (s *server) answerDescribe(*rpc.Call, rpc.Describe) (rpc.HostStatus, error) {
	return s.status(), nil
}

func (s *server) answerLoad(*rpc.Call, rpc.AskLoad) (rpc.Load, error) {
	return rpc.Load{Bulk: s.mesh.Dialer.Agent.News(s.options.Owner)}, nil
}

func (s *server) tell(text string) { s.mesh.Notice("%s", text) }

func (s *server) status() rpc.HostStatus {
	status, commands := s.describe(), s.executors.commands()
	status.State = s.whyClosed().state()
	status.MemoryFree = min(status.MemoryFree, s.mesh.Dialer.Agent.Self().Unclaimed)
	status.Tasks, status.Busy = s.detached.tasks()+commands, s.cores.Busy()+commands
	for _, v := range s.host.Visits() {
		status.Tasks += v.Tasks()
	}
	return status
}

// library returns the functions that this host gives its tasks.
func (s *server) library() *engine.Library { return (*engine.Library)(s.options.Runtime) }
