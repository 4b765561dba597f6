package main

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"time"
)

// An idleCluster is hosts on loopback that have nothing to do.
type idleCluster struct {
	hosts    int
	separate bool // Each has its own GODWIT_HOME.
	sleeper  bool // There is a detached job whose tasks all sleep.
}

// idle prints what share of a core such hosts use.
func (b *bench) idle() error {
	if runtime.GOOS != "linux" {
		fmt.Println("\nIdle CPU is read from /proc, so it is left out.")
		return nil
	}
	var rows [][]string
	for _, hosts := range b.hosts {
		row := []string{fmt.Sprint(hosts)}
		for _, c := range []idleCluster{{hosts: hosts}, {hosts: hosts, separate: true}, {hosts: hosts, separate: true, sleeper: true}} {
			shares, err := b.idleShares(c)
			if err != nil {
				return err
			}
			var total float64
			for _, share := range shares {
				total += share
			}
			row = append(row, fmt.Sprintf("%.2f%% (%.2f%%)", 100*total/float64(hosts), 100*slices.Max(shares)))
			fmt.Fprintln(os.Stderr, row[len(row)-1]) // The table is long in coming.
		}
		rows = append(rows, row)
	}
	printTable([]string{"idle hosts: a core's share for each (and the most)", "one `GODWIT_HOME`", "one each", "… with a detached job that sleeps"}, rows)
	return nil
}

// idleShares returns the share of a core that each host uses, once it has had the time to probe all the others.
func (b *bench) idleShares(c idleCluster) ([]float64, error) {
	const probeEvery = 2 * time.Second
	settling, window := 10*time.Second+time.Duration(c.hosts)*probeEvery, 30*time.Second
	if b.quick {
		settling, window = time.Second, time.Second
	}
	fmt.Fprintf(os.Stderr, "measuring idle hosts: %+v\n", c)
	var hosts servers
	defer hosts.stop()
	first, err := b.startHosts(&hosts, c.hosts, c.separate)
	if err == nil && c.sleeper {
		_, err = first.output("run", "costs/programs/sleepers.gw", "--detach")
	}
	if err != nil {
		return nil, err
	}
	time.Sleep(settling)

	shares, began := make([]float64, c.hosts), time.Now()
	for i, host := range hosts {
		shares[i] = -cpuSeconds(host)
	}
	time.Sleep(window)
	for i, host := range hosts {
		shares[i] = (shares[i] + cpuSeconds(host)) / time.Since(began).Seconds()
	}
	listed, err := first.output("hosts")
	if err == nil && strings.Count(listed, " ready ") != c.hosts {
		err = fmt.Errorf("not all of %d hosts are ready:\n%s", c.hosts, listed)
	}
	return shares, err
}

// startHosts starts h0, h1 and so on, and returns the member of the first.
func (b *bench) startHosts(hosts *servers, count int, separate bool) (first member, err error) {
	first, err = b.newMember("m0")
	for i := 0; i < count && err == nil; i++ {
		// Every host passes on the news of a new one, and here they all share a few cores.
		time.Sleep(time.Duration(i) * 60 * time.Millisecond)
		m := first
		if separate && i > 0 {
			m = first.beside(fmt.Sprint("m", i))
			err = m.join(first)
		}
		if err == nil {
			_, err = hosts.start(m.command("host", "--name", fmt.Sprint("h", i), "--listen", "127.0.0.1:0"))
		}
	}
	return first, err
}

// cpuSeconds adds up the time of a process's threads, which is in nanoseconds. Its own total is in ticks of 10 ms.
// Go hardly ever ends a thread, so none of the time is missed.
func cpuSeconds(cmd *exec.Cmd) (seconds float64) {
	threads, _ := filepath.Glob(fmt.Sprintf("/proc/%d/task/*/schedstat", cmd.Process.Pid)) // The pattern is sound.
	for _, thread := range threads {
		var nanoseconds float64
		text, _ := os.ReadFile(thread) // A host that has died is noticed later.
		_, _ = fmt.Sscan(string(text), &nanoseconds)
		seconds += nanoseconds / 1e9
	}
	return seconds
}
