package main

import (
	"bufio"
	"errors"
	"fmt"
	"os"
	"strings"
)

// A site is a laptop and the hosts h0, h1 and h2, each with a GODWIT_HOME of its own.
type site struct {
	name   string
	laptop member
	hosts  []member
	ofH1   string // Its IP address.
	// crossed gives the bytes that have crossed the laptop's link, or is nil if nobody counts them.
	crossed func() int64
}

// open starts the hosts, and has the laptop join them.
func (s *site) open(running *servers, listen string) error {
	for i, m := range s.hosts {
		if i > 0 {
			if err := m.join(s.hosts[0]); err != nil {
				return err
			}
		}
		if _, err := running.start(m.command("host", "--name", fmt.Sprint("h", i), "--listen", listen)); err != nil {
			return err
		}
	}
	return s.laptop.join(s.hosts[0])
}

func (b *bench) newSite(name string) (*site, error) {
	laptop, err := b.newMember("laptop")
	return &site{name: name, laptop: laptop, hosts: []member{laptop.beside("m0"), laptop.beside("m1"), laptop.beside("m2")}, ofH1: "127.0.0.1"}, err
}

// talk measures messages and a move on loopback.
func (b *bench) talk() error {
	var running servers
	defer running.stop()
	s, err := b.newSite("on loopback")
	if err == nil {
		err = s.open(&running, "127.0.0.1:0")
	}
	if err != nil {
		return err
	}
	return errors.Join(b.roundTrips(s, &running), b.move(s))
}

func (b *bench) roundTrips(s *site, running *servers) error {
	quicping, err := b.buildIn(".", "quicping", "./costs/quicping")
	if err != nil {
		return err
	}
	address, err := running.start(s.hosts[1].program(quicping, "serve", s.ofH1+":0"))
	if err != nil {
		return err
	}
	rounds := fmt.Sprint(b.size(2000))
	tasks := func(there string) trial {
		return s.laptop.timing(b.godwit, "run", "costs/programs/pingpong.gw", "here=h0", "there="+there, "rounds="+rounds)
	}
	r, err := measure("round trips "+s.name, b.runs, tasks("h0"), tasks("h1"), s.hosts[0].timing(quicping, address, rounds))
	if err != nil {
		return err
	}
	microseconds := func(r result) string { return fmt.Sprintf("%.1f µs", 1e6*r.seconds) }
	b.report(fmt.Sprintf("%s: a round trip between two tasks on one host (mean of %s, wall clock)", s.name, rounds), microseconds(r[0]), "", "")
	b.report("… on two hosts", microseconds(r[1]), microseconds(r[2])+" for bare QUIC", ratio(r[1].seconds, r[2].seconds))
	return nil
}

// move reports the slowest of the runs, and the one with most traffic.
func (b *bench) move(s *site) error {
	fmt.Fprintln(os.Stderr, "measuring a move", s.name)
	size := b.size(100)
	var worst moved
	for range b.runs {
		m, err := s.moveOnce(size)
		if err != nil {
			return err
		}
		worst = moved{max(worst.pause, m.pause), max(worst.during, m.during), max(worst.inAll, m.inAll)}
	}
	b.report(fmt.Sprintf("%s: the pause of moving %d MiB between hosts (the longest, wall clock)", s.name, size), milliseconds(worst.pause), "", "")
	if s.crossed != nil {
		b.report("… what crosses the laptop's link meanwhile (the most)", fmt.Sprintf("%d KiB", worst.during>>10), fmt.Sprintf("%d KiB in the whole run", worst.inAll>>10), "")
	}
	return nil
}

type moved struct {
	pause         float64
	during, inAll int64 // Bytes on the laptop's link.
}

func (s *site) moveOnce(mebibytes int) (m moved, err error) {
	crossed := s.crossed
	if crossed == nil {
		crossed = func() int64 { return 0 }
	}
	var stderr strings.Builder
	cmd := s.laptop.command("run", "costs/programs/mover.gw", fmt.Sprint("mebibytes=", mebibytes), "--on", "h0")
	cmd.Stderr = &stderr
	out, err := cmd.StdoutPipe()
	atStart := crossed()
	if err == nil {
		err = cmd.Start()
	}
	if err != nil {
		return m, err
	}
	lines := bufio.NewReader(out)
	_, unfilled := lines.ReadString('\n')
	beforeMove := crossed()
	_, untimed := fmt.Fscan(lines, &m.pause)
	m.during = crossed() - beforeMove
	if err := errors.Join(cmd.Wait(), unfilled, untimed); err != nil {
		return m, fmt.Errorf("%s: %w\n%s", cmd, err, &stderr)
	}
	m.inAll = crossed() - atStart
	return m, nil
}
