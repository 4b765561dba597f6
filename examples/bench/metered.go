package main

import (
	"bufio"
	"fmt"
	"io"
	"net"
	"net/netip"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync/atomic"
)

// A meteredCluster has its hosts in one GODWIT_HOME and its runs in another, so that
// runs know each host only by the address of a forwarder that counts the bytes.
type meteredCluster struct {
	godwit, folder string
	bytes          atomic.Int64
	closers        []func()
}

func (c *meteredCluster) command(member string, args ...string) *exec.Cmd {
	cmd := exec.Command(c.godwit, args...)
	cmd.Env = append(os.Environ(), "GODWIT_HOME="+filepath.Join(c.folder, member))
	return cmd
}

func outputOf(cmd *exec.Cmd) (string, error) {
	var stderr strings.Builder
	cmd.Stderr = &stderr
	out, err := cmd.Output()
	if err != nil {
		err = fmt.Errorf("%s: %w\n%s", cmd, err, &stderr)
	}
	return string(out), err
}

func (c *meteredCluster) output(args ...string) (string, error) {
	return outputOf(c.command("home", args...))
}

func (c *meteredCluster) background(cmd *exec.Cmd) error {
	err := cmd.Start()
	if err == nil {
		c.closers = append(c.closers, func() { _, _ = cmd.Process.Kill(), cmd.Wait() }) // It is meant to fail.
	}
	return err
}

func (c *meteredCluster) close() {
	for _, closer := range c.closers {
		closer()
	}
}

// start takes each host's flags.
func (c *meteredCluster) start(hosts map[string][]string) error {
	for name, flags := range hosts {
		front, err := net.ListenUDP("udp", &net.UDPAddr{IP: net.IPv4(127, 0, 0, 1)})
		if err != nil {
			return err
		}
		c.closers = append(c.closers, func() { _ = front.Close() })
		cmd := c.command("hosts", append([]string{"host", "--name", name, "--advertise", front.LocalAddr().String()}, flags...)...)
		said, err := cmd.StderrPipe()
		if cmd.Stdout = cmd.Stderr; err == nil {
			err = c.background(cmd)
		}
		if err != nil {
			return err
		}
		line, _ := bufio.NewReader(said).ReadString('\n') // What it has said is the error.
		go io.Copy(io.Discard, said)                      //nolint:errcheck // It ends with the host.
		address, err := netip.ParseAddrPort(strings.TrimSpace(strings.TrimPrefix(line, "listening on ")))
		if err != nil {
			return fmt.Errorf("the host %s said %q", name, line)
		}
		go c.forward(front, net.UDPAddrFromAddrPort(address))
	}
	ticket, err := outputOf(c.command("hosts", "invite"))
	if err != nil {
		return err
	}
	join := c.command("home", "join")
	join.Stdin = strings.NewReader(ticket)
	_, err = outputOf(join)
	c.bytes.Store(0)
	return err
}

// forward loses what it cannot send, as any router does.
func (c *meteredCluster) forward(front *net.UDPConn, host *net.UDPAddr) {
	each := func(socket *net.UDPConn, take func(netip.AddrPort, []byte)) {
		_ = socket.SetReadBuffer(4 << 20)
		packet := make([]byte, 64<<10)
		for n, from, err := socket.ReadFromUDPAddrPort(packet); err == nil; n, from, err = socket.ReadFromUDPAddrPort(packet) {
			c.bytes.Add(int64(n))
			take(from, packet[:n])
		}
	}
	backs := map[netip.AddrPort]*net.UDPConn{}
	each(front, func(from netip.AddrPort, packet []byte) {
		back := backs[from]
		if back == nil {
			if back, _ = net.DialUDP("udp", nil, host); back == nil {
				return
			}
			backs[from] = back
			go each(back, func(_ netip.AddrPort, packet []byte) { _, _ = front.WriteToUDPAddrPort(packet, from) })
		}
		_, _ = back.Write(packet)
	})
	for _, back := range backs {
		_ = back.Close()
	}
}
