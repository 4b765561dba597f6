//go:build unix

package main

import (
	"bytes"
	"math/rand/v2"
	"net"
	"net/netip"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/godwit-vm/godwit/internal/host/netlab"
)

// A badLink forwards UDP as a poor VPN does: late, not always, and only in small packets.
type badLink struct {
	front   *net.UDPConn
	carried atomic.Int64

	mu     sync.Mutex
	target *net.UDPAddr
	random *rand.Rand
	backs  map[netip.AddrPort]*net.UDPConn
}

const (
	linkPayload = 1232
	linkLoss    = 0.05
	linkDelay   = 100 * time.Millisecond
)

func (r *rig) badLink() *badLink {
	front, err := net.ListenUDP("udp", &net.UDPAddr{IP: net.IPv4(127, 0, 0, 1)})
	r.check(err)
	l := &badLink{front: front, random: rand.New(rand.NewPCG(1, 2)), backs: map[netip.AddrPort]*net.UDPConn{}}
	r.Cleanup(func() {
		l.mu.Lock()
		defer l.mu.Unlock()
		_ = front.Close()
		for _, back := range l.backs {
			_ = back.Close()
		}
	})
	go l.forward(front, func(from netip.AddrPort, packet []byte) {
		if back := l.backFor(from); back != nil {
			_, _ = back.Write(packet)
		}
	})
	return l
}

func (l *badLink) address() string { return l.front.LocalAddr().String() }

func (l *badLink) leadTo(address string) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.target = net.UDPAddrFromAddrPort(netip.MustParseAddrPort(address))
}

func (l *badLink) backFor(client netip.AddrPort) *net.UDPConn {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.backs[client] == nil && l.target != nil {
		if back, err := net.DialUDP("udp", nil, l.target); err == nil {
			l.backs[client] = back
			go l.forward(back, func(_ netip.AddrPort, packet []byte) { _, _ = l.front.WriteToUDPAddrPort(packet, client) })
		}
	}
	return l.backs[client]
}

// forward keeps the order of the packets that it does not drop.
func (l *badLink) forward(socket *net.UDPConn, deliver func(netip.AddrPort, []byte)) {
	line := netlab.NewLine(linkDelay)
	defer line.Close()
	buffer := make([]byte, 64<<10)
	for {
		n, from, err := socket.ReadFromUDPAddrPort(buffer)
		if err != nil {
			return
		}
		l.mu.Lock()
		lost := l.random.Float64() < linkLoss
		l.mu.Unlock()
		if n <= linkPayload && !lost {
			l.carried.Add(int64(n))
			packet := bytes.Clone(buffer[:n])
			line.Put(func() { deliver(from, packet) })
		}
	}
}

func TestHostsWorkThroughABadLink(t *testing.T) {
	onlyWhenSlow(t)
	far := newRig(t)
	link := far.badLink()
	_, address := far.hostWith("far", "--advertise", link.address())
	link.leadTo(address)
	near := far.newcomer("near")
	near.hostWith("near")
	near.seesHosts("far:ready near:ready")

	const noise = 60_000
	program := near.write("there.gw", `
let noise = [random.int(0, math.max_int) for _ in 0..60_000 // 8]
let before = sum([n % 1_000_003 for n in noise])
for place in ["far", "near", "far", "home"] {
    migrate(place)
    print(host.name(), sum([n % 1_000_003 for n in noise]) == before)
}`)
	if got := near.start("run", program).exits(0).output(); got != "far true\nnear true\nfar true\nhome true\n" {
		t.Errorf("it printed %q", got)
	}
	if carried := link.carried.Load(); carried < 2*noise {
		t.Errorf("only %d bytes went through the link", carried)
	}
	near.seesHosts("far:ready near:ready")
}
