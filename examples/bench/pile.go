package main

import (
	"fmt"
	"os"
	"os/exec"
	"strings"
)

// pile measures many unread messages, each time on fresh hosts so that their peaks are its own.
func (b *bench) pile() error {
	for _, way := range []struct{ name, from string }{{"another host", "h1"}, {"the same host", "h0"}, {"home", "home"}} {
		if err := b.pileFrom(way.name, way.from); err != nil {
			return err
		}
	}
	return nil
}

func (b *bench) pileFrom(name, from string) error {
	var running servers
	defer running.stop()
	s, err := b.newSite("")
	if err == nil {
		err = s.open(&running, "127.0.0.1:0")
	}
	if err != nil {
		return err
	}
	n := b.size(3000)
	r, err := measure("unread messages from "+name, 1, s.laptop.timing(b.godwit, "run", "costs/programs/pile.gw", fmt.Sprint("n=", n), "here="+from, "there=h0"))
	if err != nil {
		return err
	}
	cost := fmt.Sprintf("%d MB of unread messages from %s", n/10, name)
	b.report(cost+" (wall clock)", milliseconds(r[0].seconds), "", "")
	b.report("… peak memory at home, on the reader's host and on the other", mebibytes(r[0].peak)+", "+mebibytes(peakSoFar(running[0]))+", "+mebibytes(peakSoFar(running[1])), "", "")
	return nil
}

// peakSoFar returns the most MiB that a running process has had resident, or 0 where the system does not say.
func peakSoFar(cmd *exec.Cmd) float64 {
	text, _ := os.ReadFile(fmt.Sprintf("/proc/%d/status", cmd.Process.Pid)) // Then there is no figure.
	_, rest, _ := strings.Cut(string(text), "\nVmHWM:")
	var kib float64
	_, _ = fmt.Sscan(rest, &kib)
	return kib / 1024
}
