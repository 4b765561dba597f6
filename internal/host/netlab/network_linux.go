package netlab

import (
	"bytes"
	"cmp"
	"fmt"
	"os"
	"os/exec"
	"runtime"
	"sync/atomic"
	"time"

	"golang.org/x/sys/unix"
)

// A Network is some machines, of which this process is the router. Its namespaces have no names,
// so none outlives this process and those that it starts. It needs root, ip and nsenter.
type Network struct {
	machines []*Machine // The address of each ends in its index plus one.
}

// A Machine has its own address and host name.
type Machine struct {
	Address string
	// Enter goes before a command that is to run there.
	Enter []string
	// CutOff drops its packets without a word.
	CutOff atomic.Bool
	// Bytes counts what has crossed its link, both ways, with the IP headers.
	Bytes atomic.Int64

	link     Link
	up, down bottleneck
	tunnel   *os.File
	files    []*os.File
}

// Add makes a machine. All must be added before Start.
func (n *Network) Add(name string, link Link) (*Machine, error) {
	m := &Machine{Address: fmt.Sprint("10.77.0.", len(n.machines)+1), link: link}
	n.machines = append(n.machines, m)
	made := make(chan error)
	go func() {
		runtime.LockOSThread() // Never unlocked, so the thread that has left this process's namespaces ends here.
		made <- m.unshare(name)
	}()
	if err := <-made; err != nil {
		return nil, fmt.Errorf("cannot make a network namespace with a tunnel: %w", err)
	}
	setUp := fmt.Sprintf("ip link set lo up && ip address add %s/24 dev eth0 && ip link set eth0 up", m.Address)
	if said, err := exec.Command(m.Enter[0], m.Enter[1], m.Enter[2], "sh", "-c", setUp).CombinedOutput(); err != nil {
		return nil, fmt.Errorf("cannot give a network namespace its address: %w\n%s", err, said)
	}
	return m, nil
}

// unshare gives the calling thread new namespaces, and makes them the machine's.
func (m *Machine) unshare(name string) error {
	err := unix.Unshare(unix.CLONE_NEWNET | unix.CLONE_NEWUTS)
	if err != nil {
		return err
	}
	m.Enter = []string{"nsenter"}
	for _, kind := range []string{"net", "uts"} {
		space, err := os.Open("/proc/thread-self/ns/" + kind)
		if err != nil {
			return err
		}
		m.files = append(m.files, space)
		m.Enter = append(m.Enter, fmt.Sprintf("--%s=/proc/%d/fd/%d", kind, os.Getpid(), space.Fd()))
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
	m.files = append(m.files, m.tunnel)
	return cmp.Or(err, unix.Sethostname([]byte(name)))
}

// Start passes packets on until Close.
func (n *Network) Start() {
	for _, from := range n.machines {
		go n.route(from)
	}
}

// Close takes the network down.
func (n *Network) Close() {
	for _, m := range n.machines {
		for _, file := range m.files {
			_ = file.Close() // It holds no data.
		}
	}
}

func (n *Network) route(from *Machine) {
	const version4, headerSize, lastOfDestination = 4, 20, 19
	var lines []Line
	for _, to := range n.machines {
		line := NewLine(from.link.Delay + to.link.Delay)
		defer line.Close()
		lines = append(lines, line)
	}
	buffer := make([]byte, 64<<10)
	for {
		size, err := from.tunnel.Read(buffer)
		if err != nil {
			return
		}
		index := int(buffer[lastOfDestination]) - 1
		if size < headerSize || buffer[0]>>4 != version4 || index < 0 || index >= len(n.machines) {
			continue
		}
		to, packet := n.machines[index], bytes.Clone(buffer[:size])
		if start, ok := cross(from, to, size); ok {
			lines[index].putAt(start, func() { _, _ = to.tunnel.Write(packet) })
		}
	}
}

// cross returns when a packet has passed both machines' links, but for their delay, or false if it is lost.
func cross(from, to *Machine, size int) (time.Time, bool) {
	at, ok := from.up.pass(time.Now(), size, from.link.Rate)
	if !ok || from.CutOff.Load() || to.CutOff.Load() {
		return at, false
	}
	from.Bytes.Add(int64(size))
	at, ok = to.down.pass(at, size, to.link.Rate)
	if ok {
		to.Bytes.Add(int64(size))
	}
	return at, ok
}
