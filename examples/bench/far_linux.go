package main

import (
	"errors"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"time"

	"github.com/godwit-vm/godwit/internal/host/netlab"
)

// far measures a laptop that is 30 ms and 20 Mbit/s from three close hosts.
// This process routes their packets, which adds to every trip, that of bare QUIC too.
func (b *bench) far() error {
	if os.Geteuid() != 0 {
		fmt.Println("\nThe far laptop needs root for its network, so it is left out.")
		return nil
	}
	if !installed("ip") || !installed("nsenter") {
		return nil
	}
	s, err := b.newSite("with a far laptop")
	if err != nil {
		return err
	}
	var lab netlab.Network
	defer lab.Close()
	if err := s.build(&lab); err != nil {
		return err
	}
	var running servers
	defer running.stop()
	if err := s.open(&running, "0.0.0.0:7700"); err != nil {
		return err
	}
	return errors.Join(b.roundTrips(s, &running), b.heat(s), b.move(s))
}

// build gives each member a machine.
func (s *site) build(lab *netlab.Network) error {
	for i := range s.hosts {
		machine, err := lab.Add(filepath.Base(s.hosts[i].home), netlab.Link{})
		if err != nil {
			return err
		}
		s.hosts[i].enter = machine.Enter
		if i == 1 {
			s.ofH1 = machine.Address
		}
	}
	laptop, err := lab.Add("laptop", netlab.Link{Delay: 15 * time.Millisecond, Rate: 20e6})
	if err != nil {
		return err
	}
	s.laptop.enter, s.crossed = laptop.Enter, laptop.Bytes.Load
	lab.Start()
	return nil
}

// heat times each way from the first command until the laptop has all the output, which must be that of a run on the laptop alone.
func (b *bench) heat(s *site) error {
	fmt.Fprintln(os.Stderr, "measuring heat.gw", s.name)
	run := func(more ...string) []string {
		return append([]string{"run", "../heat.gw", fmt.Sprint("steps=", b.size(2000))}, more...)
	}
	want, err := s.laptop.beside("alone").output(run()...)
	if err != nil {
		return err
	}
	least := [2]float64{math.Inf(1), math.Inf(1)}
	for round := range b.runs {
		const hosts = "hosts=h0,h1,h2"
		name := fmt.Sprint("heat", round)
		attached, detached := [][]string{run(hosts)}, [][]string{run(hosts, "--detach", "--name", name), {"logs", "-f", name}}
		for i, commands := range [][][]string{attached, detached} {
			began, got := time.Now(), ""
			for _, args := range commands {
				if got, err = s.laptop.output(args...); err != nil {
					return err
				}
			}
			least[i] = min(least[i], time.Since(began).Seconds())
			if got != want {
				return fmt.Errorf("%q printed %q, not %q", commands, got, want)
			}
		}
	}
	b.report(s.name+": `examples/heat.gw` with its strips on three hosts (wall clock)", milliseconds(least[0]), milliseconds(least[1])+" detached", ratio(least[0], least[1]))
	return nil
}
