package main

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"
)

// graphs measures the placing of tasks by their dependencies, their data and their messages.
func (b *bench) graphs() error {
	quick := "-quick=" + strconv.FormatBool(b.quick)
	simulator, err := b.buildSimulator()
	if err != nil {
		return err
	}
	metis, err := b.buildIn(".", "metis", "./metis")
	if err != nil {
		return err
	}
	for _, argv := range [][]string{{simulator, quick, "-parts=graphs"}, {metis, quick, "-godwit", b.godwit, "-temp", b.temp, "-runs", strconv.Itoa(min(b.runs, 3))}} {
		cmd := exec.Command(argv[0], argv[1:]...)
		if cmd.Stdout, cmd.Stderr = os.Stdout, os.Stderr; cmd.Run() != nil {
			return fmt.Errorf("%s failed", cmd)
		}
	}
	var rows [][]string
	for i, show := range []func(*meteredCluster) ([][]string, error){b.goingToData, b.balancingAtHome, b.balancingAway} {
		c := &meteredCluster{godwit: b.godwit, folder: filepath.Join(b.temp, "metered"+strconv.Itoa(i))}
		more, err := show(c)
		if c.close(); err != nil {
			return err
		}
		rows = append(rows, more...)
	}
	printTable([]string{"live, in UDP bytes to and from hosts", "measured", "against", "ratio"}, rows)
	return nil
}

func (b *bench) goingToData(c *meteredCluster) ([][]string, error) {
	fmt.Fprintln(os.Stderr, "measuring a task that goes to its data")
	blocks, folder := 1024, filepath.Join(b.temp, "share")
	if b.quick {
		blocks = 16
	}
	if err := os.MkdirAll(folder, 0o700); err != nil {
		return nil, err
	}
	defer os.RemoveAll(folder) //nolint:errcheck // The whole temporary folder goes at the end.
	file, err := os.Create(filepath.Join(folder, "big.txt"))
	const lineSize, blockLines = 64, 1 << 14
	block := bytes.Repeat(fmt.Appendf(nil, "%*d\n", lineSize-1, 7), blockLines)
	for i := 0; i < blocks && err == nil; i++ {
		_, err = file.Write(block)
	}
	if err = errors.Join(err, file.Close()); err == nil {
		err = c.start(map[string][]string{"store": {"--share", "data=" + folder}})
	}
	if err != nil {
		return nil, err
	}
	out, err := c.output("run", "costs/programs/summary.gw")
	if want := fmt.Sprintln(blocks*blockLines, 7*blocks*blockLines, "store"); err != nil || out != want {
		return nil, errors.Join(err, fmt.Errorf("the summary is %q, not %q", out, want))
	}
	sent := float64(c.bytes.Load())
	return [][]string{{
		"a run at home that sums a file in a host's share", fmt.Sprintf("%.0f KiB", sent/1024), fmt.Sprintf("a file of %d MiB", blocks),
		fmt.Sprintf("%.4f%%", 100*sent/float64(blocks<<20)),
	}}, nil
}

func (b *bench) balancingAtHome(c *meteredCluster) ([][]string, error) { return b.balancing(c, "home") }

// balancingAway leaves the home out: it takes no tasks while the main one is away.
func (b *bench) balancingAway(c *meteredCluster) ([][]string, error) { return b.balancing(c, "north") }

// balancing deals the strips of a heat flow out in turn, so that no two neighbours share a host.
func (b *bench) balancing(c *meteredCluster, main string) ([][]string, error) {
	fmt.Fprintln(os.Stderr, "measuring godwit balance")
	if err := c.start(map[string][]string{"north": {"--cores", "1"}, "south": {"--cores", "1"}}); err != nil {
		return nil, err
	}
	err := c.background(c.command("home", "run", "../heat.gw", "--name", "heat", "--on", main, "size=400", "strips=8", "steps=100000000", "hosts=north,south"))
	if err != nil {
		return nil, err
	}
	steps := func() (total float64, places map[string]int, err error) {
		var tasks []struct {
			Host  string
			Steps float64
		}
		out, err := c.output("ps", "heat", "--json")
		err, places = errors.Join(err, json.Unmarshal([]byte(out), &tasks)), map[string]int{}
		for _, t := range tasks[min(1, len(tasks)):] {
			total += t.Steps
			places[t.Host]++
		}
		return total, places, err
	}
	type pace struct {
		bytesPerMillion, stepsPerSecond float64
		places                          map[string]int
	}
	watch := func() (pace, error) {
		time.Sleep(time.Second)
		first, _, err := steps()
		began, sent := time.Now(), c.bytes.Load()
		time.Sleep(3 * time.Second)
		last, places, lastErr := steps()
		return pace{1e6 * float64(c.bytes.Load()-sent) / (last - first), (last - first) / time.Since(began).Seconds(), places}, errors.Join(err, lastErr)
	}
	before, err := watch()
	if err == nil {
		_, err = c.output("balance", "heat")
	}
	after, afterErr := watch()
	var strips []string
	for _, host := range slices.Sorted(maps.Keys(after.places)) {
		strips = append(strips, fmt.Sprint(after.places[host], " at ", host))
	}
	return [][]string{
		{"heat flow with its main task at " + main + ", after `balance`, for a million steps", fmt.Sprintf("%.0f KiB, with %s", after.bytesPerMillion/1024, strings.Join(strips, " and ")), fmt.Sprintf("%.0f KiB before", before.bytesPerMillion/1024), ratio(after.bytesPerMillion, before.bytesPerMillion)},
		{"… and its million steps a second (wall clock)", fmt.Sprintf("%.0f", after.stepsPerSecond/1e6), fmt.Sprintf("%.0f before", before.stepsPerSecond/1e6), ratio(after.stepsPerSecond, before.stepsPerSecond)},
	}, errors.Join(err, afterErr)
}
