package cluster

import (
	"bufio"
	"errors"
	"io"
	"os/exec"
	"slices"
	"strings"
	"time"

	"github.com/godwit-vm/godwit/host/internal/keeper"
	"github.com/godwit-vm/godwit/host/internal/membership"
	"github.com/godwit-vm/godwit/host/internal/rpc"
	"github.com/godwit-vm/godwit/internal/hint"
	"github.com/godwit-vm/godwit/internal/machine"
)

const (
	startTime = 30 * time.Second
	stopTime  = 2 * time.Second
)

// A localHost is a child process. It stops when its standard input ends, which
// happens however this process does.
type localHost struct {
	command *exec.Cmd
	stdin   io.Closer
	started chan error
	exited  chan struct{}
}

// startLocalHosts returns once all the run's throwaway hosts are ready.
func (c *Cluster) startLocalHosts(options RunOptions, owner string) (stop func(), err error) {
	var hosts []*localHost
	stop = func() { stopLocalHosts(hosts) }
	for i, name := range options.LocalHosts {
		if err := rpc.CheckName(membership.Host, name); err != nil {
			return nil, err
		}
		if slices.Contains(options.LocalHosts[:i], name) {
			return nil, hint.Errorf("the local host %q is named twice", name).Suggest("give each a name of its own")
		}
		if options.HostCommand == nil {
			return nil, errors.New("LocalHosts needs a HostCommand")
		}
	}
	failed := func(name string, err error) (func(), error) {
		stop()
		return nil, keeper.HostErrorf("cannot start the local host %q: %v", name, err)
	}
	for _, name := range options.LocalHosts {
		h, err := c.startLocalHost(options.HostCommand(name, owner))
		if err != nil {
			return failed(name, err)
		}
		hosts = append(hosts, h)
	}
	for i, h := range hosts {
		select {
		case err = <-h.started:
		case <-time.After(startTime):
			err = errors.New("it did not get ready in time")
		}
		if err != nil {
			return failed(options.LocalHosts[i], err)
		}
	}
	return stop, nil
}

func (c *Cluster) startLocalHost(command *exec.Cmd) (*localHost, error) {
	command.Env = append(command.Environ(), rpc.FolderVariable+"="+c.network.Folder)
	machine.Isolate(command) // It must outlive Ctrl-C, until the run has been saved.
	stdin, err := command.StdinPipe()
	if err != nil {
		return nil, err
	}
	notices, err := command.StderrPipe()
	if err != nil {
		return nil, err
	}
	if err := command.Start(); err != nil {
		return nil, err
	}
	h := &localHost{command, stdin, make(chan error, 1), make(chan struct{})}
	go func() {
		defer close(h.exited)
		h.started <- awaitReady(notices)
		_, _ = io.Copy(io.Discard, notices)
		_ = command.Wait() // The keeper reports the loss of a host that matters.
	}()
	return h, nil
}

func awaitReady(notices io.Reader) error {
	said := []string{"it stopped"}
	for lines := bufio.NewScanner(notices); lines.Scan(); {
		if strings.Contains(lines.Text(), rpc.Ready) {
			return nil
		}
		said = append(said, lines.Text())
	}
	return errors.New(strings.Join(said, "\n"))
}

func stopLocalHosts(hosts []*localHost) {
	for _, h := range hosts {
		_ = h.stdin.Close() // It may have died already.
	}
	for _, h := range hosts {
		select {
		case <-h.exited:
		case <-time.After(stopTime):
			_ = h.command.Process.Kill()
			<-h.exited
		}
	}
}
