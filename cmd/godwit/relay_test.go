//go:build unix

package main

import (
	"bytes"
	"net"
	"net/netip"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"
)

// A wall stands before a host's port. Friends pass it, and the rest are dropped or delayed.
type wall struct {
	front *net.UDPConn
	// delay is that of the rest, who are dropped while it is negative.
	delay atomic.Int64
	// The bytes that each kind has brought in.
	ofFriends, ofOthers atomic.Int64

	mu      sync.Mutex
	target  *net.UDPAddr
	friends map[string]bool
	backs   map[netip.AddrPort]*net.UDPConn
}

// walledHost starts a host that others know only by the address of a wall.
func (r *rig) walledHost(name string, friends ...string) *wall {
	front, err := net.ListenUDP("udp", &net.UDPAddr{IP: net.IPv4(127, 0, 0, 1)})
	r.check(err)
	w := &wall{front: front, friends: map[string]bool{}, backs: map[netip.AddrPort]*net.UDPConn{}}
	w.delay.Store(-1)
	for _, address := range friends {
		w.friends[address] = true
	}
	r.Cleanup(func() {
		w.mu.Lock()
		defer w.mu.Unlock()
		_ = front.Close()
		for _, back := range w.backs {
			_ = back.Close()
		}
	})
	go each(front, w.admit)
	_, address := r.hostWith(name, "--advertise", front.LocalAddr().String())
	w.mu.Lock()
	defer w.mu.Unlock()
	w.target = net.UDPAddrFromAddrPort(netip.MustParseAddrPort(address))
	return w
}

func each(socket *net.UDPConn, take func(from netip.AddrPort, packet []byte)) {
	buffer := make([]byte, 64<<10)
	for n, from, err := socket.ReadFromUDPAddrPort(buffer); err == nil; n, from, err = socket.ReadFromUDPAddrPort(buffer) {
		take(from, bytes.Clone(buffer[:n]))
	}
}

func (w *wall) admit(from netip.AddrPort, packet []byte) {
	w.mu.Lock()
	defer w.mu.Unlock()
	friend, delay := w.friends[from.String()], time.Duration(w.delay.Load())
	if w.target == nil || !friend && delay < 0 {
		return
	}
	back := w.backs[from]
	if back == nil {
		if back, _ = net.DialUDP("udp", nil, w.target); back == nil {
			return
		}
		w.backs[from] = back
		go each(back, func(_ netip.AddrPort, packet []byte) {
			if friend || w.delay.Load() >= 0 {
				_, _ = w.front.WriteToUDPAddrPort(packet, from)
			}
		})
	}
	if friend {
		w.ofFriends.Add(int64(len(packet)))
	} else if w.ofOthers.Add(int64(len(packet))); delay > 0 {
		time.AfterFunc(delay, func() { _, _ = back.Write(packet) })
		return
	}
	_, _ = back.Write(packet)
}

const heavyTour = `
let noise = [random.int(0, math.max_int) for _ in 0..1_000_000 // 8]
fn check(values: [int]) -> int { return sum([n % 1_000_003 for n in values]) }
let before = check(noise)
for place in ["east", "west", "east", "home"] {
    migrate(place)
    print(host.name(), check(noise) == before)
}`

func TestAMoveGoesThroughAThirdWhereThereIsNoDirectPath(t *testing.T) {
	onlyWhenSlow(t)
	middle := newRig(t)
	_, address := middle.hostWith("middle")
	east, west, laptop := middle.newcomer("east"), middle.newcomer("west"), middle.newcomer("laptop")
	walls := []*wall{east.walledHost("east", address), west.walledHost("west", address)}
	laptop.seesHosts("east:ready middle:ready west:ready")

	// The home has no path to either host.
	const want = "east true\nwest true\neast true\nhome true\n"
	if got := laptop.start("run", laptop.write("tour.gw", heavyTour)).exits(0).output(); got != want {
		t.Errorf("it printed %q", got)
	}
	// The job's home is one host, which has no path to the other.
	east.start("run", east.write("tour.gw", heavyTour), "--detach", "--on", "east", "--name", "tour").exits(0)
	east.start("wait", "tour").exits(0)
	if got := east.start("logs", "tour").exits(0).output(); got != "east true\nwest true\neast true\neast true\n" {
		t.Errorf("detached, it printed %q", got)
	}
	for _, w := range walls {
		if w.ofFriends.Load() < 2_000_000 {
			t.Errorf("the third host brought only %d bytes", w.ofFriends.Load())
		}
	}
}

func TestTrafficLeavesACongestedLinkAndSurvivesTheThird(t *testing.T) {
	onlyWhenSlow(t)
	middle := newRig(t)
	third, address := middle.hostWith("middle")
	far, laptop := middle.newcomer("far"), middle.newcomer("laptop")
	w := far.walledHost("far", address)
	w.delay.Store(0)
	laptop.seesHosts("far:ready middle:ready")
	run := laptop.start("run", "--on", "far", "--name", "job", laptop.write("chat.gw", `
fn echo() { while true { task.send(task.parent(), "back", task.receive("there") as [int]) } }
let other = spawn echo() with (on="home")
for i in 0..1_000_000 {
    task.send(other, "there", [random.int(0, math.max_int) for _ in 0..2000])
    let _ = task.receive("back") as [int]
    print(i)
    sleep(0.005)
}`)).says("\n20\n")
	flows := func(what string, count *atomic.Int64) {
		before := count.Load()
		run.awaits(what, func() bool { return count.Load() > before+2_000_000 })
	}
	w.delay.Store(int64(400 * time.Millisecond))
	flows("traffic through the third", &w.ofFriends)
	w.delay.Store(0)
	third.signal(syscall.SIGKILL)
	flows("traffic on the direct path", &w.ofOthers)
	laptop.expectOn("job", "far")
	laptop.start("kill", "job").exits(0)
	run.wait()
	if laptop.expectCounted(run.printed()); bytes.Contains([]byte(run.output()), []byte("lost host")) {
		t.Errorf("the host was given up:\n%s", run.tail())
	}
}
