package main

import (
	"bytes"
	"cmp"
	"fmt"
	"os"
	"os/exec"
	"regexp"
	"runtime"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"golang.org/x/sys/unix"
)

// This file builds a private network, since loopback hides what delay and partitions do.

// laptopDelay is the time that a packet takes over the laptop's link, each way.
const laptopDelay = 15 * time.Millisecond

// A network is a laptop far from some hosts that are close together. This process is
// its router. Its namespaces have no names, so none outlives the test and its processes.
type network struct {
	*rig
	laptop *node
	hosts  map[string]*node
	nodes  []*node // The address of each ends in its index plus one.
}

// A node is one machine, with its own address, host name and GODWIT_HOME.
type node struct {
	*rig
	name   string
	work   string // The folder that commands run in.
	enter  binary // Runs a command on the machine.
	tunnel *os.File
	delay  time.Duration
	cutOff atomic.Bool
	bytes  atomic.Int64 // That it has sent and been sent.
	host   *process     // Nil on the laptop.
	flags  []string     // The host's.
}

// settingUp keeps networks from being built all at once, which would starve the hosts of those that run.
var settingUp sync.Mutex

// newNetwork starts a host on each of the named machines. They allow commands, and have the network's folder as @out.
func newNetwork(t *testing.T, hosts ...string) *network {
	settingUp.Lock()
	defer settingUp.Unlock()
	n := &network{rig: &rig{T: t, folder: t.TempDir()}, hosts: map[string]*node{}}
	for _, name := range hosts {
		n.hosts[name] = n.addNode(name)
		n.hosts[name].flags = []string{"--listen", "0.0.0.0:7700", "--allow", "exec", "--share", "out=" + n.folder + ":rw"}
	}
	n.laptop = n.addNode("laptop")
	n.laptop.delay = laptopDelay
	for _, from := range n.nodes {
		go n.route(from)
	}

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

func (n *network) addNode(name string) *node {
	m := &node{rig: n.machine(), name: name, work: n.TempDir()}
	n.nodes = append(n.nodes, m)
	made := make(chan error)
	go func() {
		runtime.LockOSThread() // Never unlocked, so the thread that has left this process's namespaces ends here.
		made <- m.unshare()
	}()
	err := <-made
	if err != nil {
		lacking(n.T, fmt.Sprintf("cannot make a network namespace with a tunnel: %v", err))
	}
	setUp := fmt.Sprintf("ip link set lo up && ip address add 10.77.0.%d/24 dev eth0 && ip link set eth0 up", len(n.nodes))
	m.rig.prepare(m.enter, "sh", "-c", setUp).start().exits(0)
	return m
}

// unshare gives the calling thread new namespaces, and makes them the node's.
func (m *node) unshare() error {
	err := unix.Unshare(unix.CLONE_NEWNET | unix.CLONE_NEWUTS)
	if err != nil {
		return err
	}
	m.enter = binary{"nsenter"}
	for _, kind := range []string{"net", "uts"} {
		space, err := os.Open("/proc/thread-self/ns/" + kind)
		if err != nil {
			return err
		}
		m.Cleanup(func() { _ = space.Close() })
		m.enter = append(m.enter, fmt.Sprintf("--%s=/proc/%d/fd/%d", kind, os.Getpid(), space.Fd()))
	}
	request, err := unix.NewIfreq("eth0")
	if err != nil {
		return err
	}
	request.SetUint16(unix.IFF_TUN | unix.IFF_NO_PI)
	fd, err := unix.Open("/dev/net/tun", unix.O_RDWR|unix.O_NONBLOCK|unix.O_CLOEXEC, 0)
	if err != nil {
		return err
	}
	// The tunnel can be polled only once it has its interface.
	err = unix.IoctlIfreq(fd, unix.TUNSETIFF, request)
	m.tunnel = os.NewFile(uintptr(fd), "tunnel")
	m.Cleanup(func() { _ = m.tunnel.Close() })
	return cmp.Or(err, unix.Sethostname([]byte(m.name)))
}

// route passes on what a node sends, until its tunnel is closed. A cut drops packets without a word.
func (n *network) route(from *node) {
	const version4, headerSize, lastOfDestination = 4, 20, 19
	var lines []delayLine
	for _, to := range n.nodes {
		line := newDelayLine(from.delay + to.delay)
		defer line.close()
		lines = append(lines, line)
	}
	buffer := make([]byte, 64<<10)
	for {
		size, err := from.tunnel.Read(buffer)
		if err != nil {
			return
		}
		index := int(buffer[lastOfDestination]) - 1
		if size < headerSize || buffer[0]>>4 != version4 || index < 0 || index >= len(n.nodes) {
			continue
		}
		to, packet := n.nodes[index], bytes.Clone(buffer[:size])
		if !from.cutOff.Load() && !to.cutOff.Load() {
			from.bytes.Add(int64(size))
			to.bytes.Add(int64(size))
			lines[index].put(func() { _, _ = to.tunnel.Write(packet) })
		}
	}
}

func (m *node) cut()  { m.cutOff.Store(true) }
func (m *node) heal() { m.cutOff.Store(false) }

func (m *node) prepare(args ...string) *process {
	p := m.rig.prepare(m.enter, append([]string{"godwit"}, args...)...)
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
