package main

import (
	"os"
	"os/exec"
	"regexp"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/godwit-vm/godwit/internal/host/netlab"
)

// This file builds a private network, since loopback hides what delay and partitions do.

// laptopDelay is the time that a packet takes over the laptop's link, each way.
const laptopDelay = 15 * time.Millisecond

// A network is a laptop far from some hosts that are close together.
type network struct {
	*rig
	laptop *node
	hosts  map[string]*node
	nodes  []*node // The address of each ends in its index plus one.
}

// A node is one machine, with its own address, host name and GODWIT_HOME.
type node struct {
	*rig
	*netlab.Machine
	name  string
	work  string   // The folder that commands run in.
	host  *process // Nil on the laptop.
	flags []string // The host's.
}

// settingUp keeps networks from being built all at once, which would starve the hosts of those that run.
var settingUp sync.Mutex

// newNetwork starts a host on each of the named machines. They allow commands, and have the network's folder as @out.
func newNetwork(t *testing.T, hosts ...string) *network {
	settingUp.Lock()
	defer settingUp.Unlock()
	n := &network{rig: &rig{T: t, folder: t.TempDir()}, hosts: map[string]*node{}}
	lab := new(netlab.Network)
	t.Cleanup(lab.Close)
	for _, name := range hosts {
		n.hosts[name] = n.addNode(lab, name, netlab.Link{})
		n.hosts[name].flags = []string{"--listen", "0.0.0.0:7700", "--allow", "exec", "--share", "out=" + n.folder + ":rw"}
	}
	n.laptop = n.addNode(lab, "laptop", netlab.Link{Delay: laptopDelay})
	lab.Start()

	founder := n.nodes[0]
	founder.startHost()
	for _, m := range n.nodes[1:] {
		ticket := regexp.MustCompile(`godwit1\w+`).FindString(founder.start("invite").exits(0).output())
		join := m.prepare("join", "--name", m.name)
		join.command.Stdin = strings.NewReader(ticket + "\n")
		join.start().exits(0)
		if m != n.laptop {
			m.startHost()
		}
	}
	for _, m := range n.nodes {
		n.until(m.name+" to see all hosts", func() bool {
			return strings.Count(m.start("hosts").exits(0).output(), " ready ") == len(hosts)
		})
	}
	return n
}

func (n *network) addNode(lab *netlab.Network, name string, link netlab.Link) *node {
	machine, err := lab.Add(name, link)
	if err != nil {
		lacking(n.T, err.Error())
	}
	m := &node{rig: n.machine(), Machine: machine, name: name, work: n.TempDir()}
	n.nodes = append(n.nodes, m)
	return m
}

func (m *node) cut()  { m.CutOff.Store(true) }
func (m *node) heal() { m.CutOff.Store(false) }

func (m *node) prepare(args ...string) *process {
	p := m.rig.prepare(m.Enter, append([]string{"godwit"}, args...)...)
	p.command.Dir = m.work
	return p
}

// start shows what the command said if the test fails.
func (m *node) start(args ...string) *process {
	p := m.prepare(args...)
	m.Cleanup(func() {
		if m.Failed() && args[0] != "hosts" && args[0] != "invite" {
			m.Logf("%s$ godwit %s\n%s", m.name, strings.Join(args, " "), p.tail())
		}
	})
	return p.start()
}

func (m *node) startHost() {
	m.host = m.start(append([]string{"host", "--name", m.name}, m.flags...)...).says("listening on")
}

// onNetworks runs tests that wait out real timeouts. They hardly compute, so all run at once, whatever -parallel says.
func onNetworks(t *testing.T, tests map[string]func(*testing.T)) {
	onlyWhenSlow(t)
	_, noIP := exec.LookPath("ip")
	_, noNsenter := exec.LookPath("nsenter")
	if os.Geteuid() != 0 || noIP != nil || noNsenter != nil {
		lacking(t, "this needs root, ip and nsenter")
	}
	t.Parallel()
	var running sync.WaitGroup
	for name, test := range tests {
		running.Go(func() { t.Run(name, test) })
	}
	running.Wait()
}
