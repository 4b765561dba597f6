//go:build linux && amd64 && !race

package ui

import (
	"io"
	"net"
	"net/url"
	"strings"
	"sync"
)

// A tunnel passes connections from one port of loopback to another, as ssh -L does.
type tunnel struct {
	net.Listener

	mu     sync.Mutex
	broken bool
	open   []net.Conn
}

func (b *browser) forward(target string) *tunnel {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	must(b.T, err)
	t := &tunnel{Listener: listener}
	b.Cleanup(func() {
		must(b.T, listener.Close())
		t.setBroken(true)
	})
	go func() {
		for near, err := listener.Accept(); err == nil; near, err = listener.Accept() {
			t.carry(near, target)
		}
	}()
	return t
}

func (t *tunnel) carry(near net.Conn, target string) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.broken {
		_ = near.Close()
		return
	}
	far, err := net.Dial("tcp", target)
	if err != nil {
		_ = near.Close()
		return
	}
	t.open = append(t.open, near, far)
	pass := func(to, from net.Conn) {
		_, _ = io.Copy(to, from) // Either end may hang up.
		_ = to.Close()
	}
	go pass(near, far)
	go pass(far, near)
}

func (t *tunnel) setBroken(broken bool) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.broken = broken
	for _, conn := range t.open {
		_ = conn.Close() // It may be closed already.
	}
	t.open = nil
}

func pageWorksThroughAForwardedPort(b *browser) {
	b.write("sim.gw", gate+"print(\"before\")\ngate(\"a\")\nprint(\"meanwhile\")\nsleep(3600)")
	run := b.start("run", "sim.gw", "--name", "sim")
	_, link := b.serve()
	address, err := url.Parse(link)
	must(b.T, err)
	tunnel := b.forward(address.Host)
	address.Host = tunnel.Addr().String()
	b.visit(address.String())
	b.reads("#output", "before\n")

	tunnel.setBroken(true)
	b.shows(".alerts", "The connection is lost")
	b.write("a", "")
	run.says("meanwhile")
	tunnel.setBroken(false)
	b.reads("#output", "before\nmeanwhile\n")
	b.click("#kill")
	b.click("#accept")
	run.exits(130)
	b.reads(badge, "stopped")
}

func homeIsAnotherMachine(b *browser) {
	b.host("desk")
	laptop := newMachine(b.T, b.godwit)
	ticket := b.start("invite").exits(0).says(`godwit1\w+`)
	laptop.startWith(strings.NewReader(ticket), b.godwit, "join", "--name", "laptop").exits(0)
	laptop.write("sim.gw", "fn part() { sleep(3600) }\nawait spawn part() with (on=\"desk\")")
	run := laptop.start("run", "sim.gw", "--name", "sim")
	b.open()
	b.shows(".heading", "home is on another machine")
	b.click(`.tasks a[href="#sim/1"]`)
	b.reads(".task header .tag", "desk")
	b.lacks("#kill, #migrate, #read", "")
	laptop.start("kill", "sim").exits(0)
	run.exits(130)
	b.reads(badge, "gone")
	b.shows(".heading", "Only its home knows")

	// A detached job's home is a host, and can be steered from any member.
	laptop.host("lap")
	laptop.write("fit.gw", sleeper)
	laptop.start("run", "fit.gw", "--detach", "--on", "lap", "--name", "fit").exits(0)
	b.click(`.jobs a[href="#fit"]`)
	b.reads("#output", "up\n")
	b.choose(".mover select", "desk")
	b.click("#migrate")
	b.lane("fit", "lap desk")
	b.click("#kill")
	b.click("#accept")
	b.reads(badge, "stopped")
	laptop.start("wait", "fit").exits(130)
}
