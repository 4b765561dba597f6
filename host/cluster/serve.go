package cluster

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/godwit-vm/godwit/host/internal/directory"
	"github.com/godwit-vm/godwit/host/internal/engine"
	"github.com/godwit-vm/godwit/host/internal/protocol"
	"github.com/godwit-vm/godwit/host/internal/worker"
	"github.com/godwit-vm/godwit/wire"
	"github.com/godwit-vm/godwit/wire/link"
)

const (
	cachedPrograms = 32
	drainTime      = time.Minute
)

// ready begins the notice that a host gives once it can take tasks.
const ready = "listening on "

// The states of a host.
const (
	hostReady    = "ready"
	hostDraining = "draining"
	unreachable  = "unreachable"
)

// HostOptions describe a host.
type HostOptions struct {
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
	// Owner makes the host serve only one run: see [RunOptions.HostCommand].
	Owner string
	// Notice, if not nil, is told "listening on ADDRESS" once the host is ready,
	// and then what comes and goes. It is called from many goroutines.
	Notice func(string)
}

type server struct {
	cluster *Cluster
	options HostOptions
	mesh    *mesh
	working sync.WaitGroup

	mu       sync.Mutex
	workers  map[*worker.Worker]bool
	programs []*engine.Program // The most recently used is last.
	draining bool
}

// Serve runs visiting tasks until ctx is cancelled, and then hands them home.
func (c *Cluster) Serve(ctx context.Context, options HostOptions) error {
	if err := checkName(directory.Host, options.Name); err != nil {
		return err
	}
	if options.Notice == nil {
		options.Notice = func(string) {}
	}
	s := &server{cluster: c, options: options, workers: map[*worker.Worker]bool{}}
	var err error
	if s.mesh, err = c.newMesh(options, s.status); err != nil {
		return err
	}
	defer s.mesh.close()
	if err := s.mesh.open(ctx, s.handle); err != nil {
		return err
	}
	<-ctx.Done()
	return s.drain()
}

func (s *server) drain() error {
	s.mu.Lock()
	s.draining = true
	tasks := len(s.workers)
	for w := range s.workers {
		w.Evict()
	}
	s.mu.Unlock()
	if tasks > 0 {
		s.options.Notice(fmt.Sprintf("stopping: handing %d task(s) home", tasks))
	}
	drained := make(chan struct{})
	go func() {
		s.working.Wait()
		close(drained)
	}()
	select {
	case <-drained:
		return nil
	case <-time.After(drainTime):
		return &HostError{Reason: "some tasks were not taken back in time; their homes go on from the last state that they have"}
	}
}

func (s *server) handle(conn *link.Conn, c *channel, request protocol.Message) {
	switch {
	case request.Kind == protocol.Describe:
		c.Send(protocol.Message{Kind: protocol.Done, HostStatus: s.status()})
	case request.Kind == protocol.Visit && request.Terms != nil:
		if err := s.visit(conn, c, *request.Terms); err != nil {
			c.Send(refusal(err))
		}
	default:
		c.Send(refusal(fmt.Errorf("a host does not know the request %q", request.Kind)))
	}
}

func (s *server) status() *HostStatus {
	status := s.mesh.describe()
	s.mu.Lock()
	defer s.mu.Unlock()
	if status.Tasks = len(s.workers); s.draining {
		status.State = hostDraining
	}
	return status
}

// visit lasts for the whole of a task's stay.
func (s *server) visit(conn *link.Conn, c *channel, terms protocol.Terms) error {
	program, err := s.program(c, terms.Program)
	if err != nil {
		return err
	}
	log := func(event string) { s.options.Notice(fmt.Sprintf("%q %s", terms.Job, event)) }
	peers := func() []string {
		return slices.DeleteFunc(names(s.cluster.hostsFor(terms.Keeper)), func(name string) bool { return name == s.options.Name })
	}
	w := worker.New(c, program, terms, worker.Site{Name: s.options.Name, Peers: peers, Log: log})
	if err := s.admit(w, c); err != nil {
		return err
	}
	defer s.dismiss(w)
	over := make(chan struct{})
	defer close(over)
	go s.cluster.whenGone(terms.Keeper, over, conn.Close)
	if err := w.Run(); err != nil {
		log("was dropped: " + err.Error())
	}
	return nil
}

func (s *server) admit(w *worker.Worker, c *channel) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.draining {
		return errors.New("it is stopping")
	}
	s.workers[w] = true
	s.working.Add(1)
	// Under the lock, so that no eviction gets ahead of it.
	c.Send(protocol.Message{Kind: protocol.Done})
	return nil
}

func (s *server) dismiss(w *worker.Worker) {
	s.mu.Lock()
	defer s.mu.Unlock()
	delete(s.workers, w)
	s.working.Done()
}

// program returns a verified program, asking the visitor for it if need be.
func (s *server) program(c *channel, hash wire.Hash) (*engine.Program, error) {
	if program := s.cached(hash, nil); program != nil {
		return program, nil
	}
	answer, err := c.ask(protocol.Message{Kind: protocol.Lacking}, 0)
	if err != nil {
		return nil, err
	}
	file, err := wire.DecodeProgram(answer.Body)
	if err != nil {
		return nil, fmt.Errorf("the program is %w", err)
	}
	if file.Hash() != hash {
		return nil, errors.New("the program does not match its hash")
	}
	program, err := engine.Load(file)
	if err != nil {
		return nil, err
	}
	return s.cached(hash, program), nil
}

// cached returns the program with a hash, or else keeps and returns fresh,
// which may be nil.
func (s *server) cached(hash wire.Hash, fresh *engine.Program) *engine.Program {
	s.mu.Lock()
	defer s.mu.Unlock()
	if i := slices.IndexFunc(s.programs, func(p *engine.Program) bool { return p.File().Hash() == hash }); i >= 0 {
		fresh = s.programs[i]
		s.programs = slices.Delete(s.programs, i, i+1)
	}
	if fresh != nil {
		s.programs = append(s.programs, fresh)
		s.programs = slices.Delete(s.programs, 0, max(0, len(s.programs)-cachedPrograms))
	}
	return fresh
}
