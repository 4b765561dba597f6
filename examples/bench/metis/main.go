// Command metis compares `godwit partition` with gpmetis, for the placement section.
package main

import (
	"encoding/json"
	"flag"
	"fmt"
	"math"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"

	"github.com/godwit-vm/godwit/host/partition"
)

// meshes is where Debian's libmetis-doc puts its graphs.
const meshes = "/usr/share/doc/libmetis-dev/examples/graphs"

// vertexWork is what --work would be.
const vertexWork = 10

type bench struct {
	godwit, temp string
	runs         int
	quick        bool
}

func main() {
	var b bench
	flag.StringVar(&b.godwit, "godwit", "godwit", "the godwit `binary`")
	flag.StringVar(&b.temp, "temp", ".", "a `folder` to work in")
	flag.IntVar(&b.runs, "runs", 3, "how often to time each case")
	flag.BoolVar(&b.quick, "quick", false, "use only the smallest mesh")
	flag.Parse()
	if err := b.partitioning(); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

func milliseconds(seconds float64) string { return fmt.Sprintf("%.0f ms", 1000*seconds) }

func printTable(head []string, rows [][]string) {
	fmt.Printf("\n| %s |\n| --- |%s\n", strings.Join(head, " | "), strings.Repeat(" ---: |", len(head)-1))
	for _, row := range rows {
		fmt.Printf("| %s |\n", strings.Join(row, " | "))
	}
}

// A machine is four clusters of processors.
type machine struct {
	name               string
	unequalS, unequalC bool
}

var machines = []machine{{"equal", false, false}, {"s = 1 to 4", true, false}, {"c = 1 or 10", false, true}, {"both", true, true}}

func (m machine) system(parts int) (slowness []float64, links [][]float64) {
	cluster := func(p int) int { return 4 * p / parts }
	for p := range parts {
		slowness, links = append(slowness, 1), append(links, make([]float64, parts))
		if m.unequalS {
			slowness[p] += float64(cluster(p))
		}
		for q := range parts {
			if links[p][q] = 1; m.unequalC && cluster(p) != cluster(q) {
				links[p][q] = 10
			}
		}
	}
	return slowness, links
}

// weightings gives the most that a vertex weighs. Unless that is 1, edges weigh from 1 to 5,
// so the second keeps work and traffic in the proportion that --work sets.
var weightings = []struct {
	name     string
	heaviest uint64
}{{"uniform", 1}, {"uneven", 5}, {"heavy", 10}}

func weigh(graph []byte, heaviest uint64) []byte {
	hash := func(a, b, n uint64) uint64 {
		return 1 + (a*0x9e3779b97f4a7c15^b*0xc2b2ae3d27d4eb4f)*0xd6e8feb86659fd93>>40%n
	}
	head, rest, _ := strings.Cut(string(graph), "\n")
	out, v := fmt.Appendf(nil, "%s 011\n", strings.TrimSpace(head)), uint64(0)
	for line := range strings.Lines(rest) {
		v++
		out = strconv.AppendUint(out, hash(v, 0, heaviest), 10)
		for word := range strings.FieldsSeq(line) {
			u, _ := strconv.ParseUint(word, 10, 64) // ReadGraph finds any that is not a number.
			out = fmt.Appendf(out, " %d %d", u, hash(min(u, v), max(u, v), 5))
		}
		out = append(out, '\n')
	}
	return out
}

// A contest is our figures over gpmetis's for one case.
type contest struct {
	cut, time, imbalance float64
	// floor is the time of the work alone, shared out perfectly.
	floor float64
	// cpu is of the whole commands, and splitting of the partitioning alone.
	cpu, splitting float64
}

func readParts(path string) (parts []int32, err error) {
	text, err := os.ReadFile(path)
	for word := range strings.FieldsSeq(string(text)) {
		p, err := strconv.ParseInt(word, 10, 32)
		if err != nil {
			return nil, err
		}
		parts = append(parts, int32(p))
	}
	return parts, err
}

// leastCPU runs a command some times, and returns its least CPU time and its outputs.
func (b *bench) leastCPU(argv ...string) (seconds float64, outputs []string, err error) {
	seconds = math.Inf(1)
	for range b.runs {
		cmd := exec.Command(argv[0], argv[1:]...)
		out, err := cmd.CombinedOutput()
		if err != nil {
			return 0, nil, fmt.Errorf("%s: %w\n%s", cmd, err, out)
		}
		seconds, outputs = min(seconds, (cmd.ProcessState.UserTime()+cmd.ProcessState.SystemTime()).Seconds()), append(outputs, string(out))
	}
	return seconds, outputs, nil
}

var metisTime = regexp.MustCompile(`Partitioning:\s*([\d.]+) sec`)

func (b *bench) contest(file string, graph *partition.Graph, m machine, count int) (c contest, row []string, err error) {
	slowness, links := m.system(count)
	described, _ := json.Marshal(map[string]any{"s": slowness, "c": links}) // Finite numbers cannot fail.
	system, err := partition.ReadSystem(described)
	if err != nil {
		return c, nil, err
	}
	speed, targets := 0.0, ""
	for _, s := range slowness {
		speed += 1 / s
	}
	for p, s := range slowness[:count-1] { // The last gets the rest.
		targets += fmt.Sprintf("%d = %.8f\n", p, 1/s/speed)
	}
	for suffix, content := range map[string][]byte{".system": described, ".targets": []byte(targets)} {
		if err := os.WriteFile(file+suffix, content, 0o600); err != nil {
			return c, nil, err
		}
	}
	metis := []string{"gpmetis", file, strconv.Itoa(count)}
	if m.unequalS {
		metis = append(metis, "-tpwgts="+file+".targets")
	}
	theirCPU, reports, err := b.leastCPU(metis...)
	if err != nil {
		return c, nil, err
	}
	ourCPU, _, err := b.leastCPU(b.godwit, "partition", file, "--system", file+".system", "--work", strconv.Itoa(vertexWork), "-o", file+".ours")
	if err != nil {
		return c, nil, err
	}
	var quality [2]partition.Quality
	for i, path := range []string{file + ".ours", fmt.Sprintf("%s.part.%d", file, count)} {
		parts, err := readParts(path)
		if err != nil {
			return c, nil, err
		}
		quality[i] = partition.Measure(graph, system, parts)
	}
	ourSplit, theirSplit := math.Inf(1), math.Inf(1)
	for _, report := range reports {
		found := metisTime.FindStringSubmatch(report)
		if found == nil {
			return c, nil, fmt.Errorf("gpmetis did not say how long it took:\n%s", report)
		}
		seconds, _ := strconv.ParseFloat(found[1], 64) // The pattern has checked it.
		began := cpuTime()
		partition.Split(graph, system)
		ourSplit, theirSplit = min(ourSplit, (cpuTime()-began).Seconds()), min(theirSplit, seconds)
	}
	ours, theirs := quality[0], quality[1]
	whole := partition.Measure(graph, system, make([]int32, graph.Len())).Time
	c = contest{ours.Cut / theirs.Cut, ours.Time / theirs.Time, ours.Imbalance, whole / speed / theirs.Time, ourCPU / theirCPU, ourSplit / theirSplit}
	return c, []string{
		fmt.Sprintf("%.3f", c.cut), fmt.Sprintf("%.3f", c.time), fmt.Sprintf("%.3f", c.imbalance),
		milliseconds(ourSplit), milliseconds(theirSplit), milliseconds(ourCPU), milliseconds(theirCPU),
	}, nil
}

func summary(name string, all []contest) []string {
	var mean, worst contest
	for _, c := range all {
		grow := func(mean *float64, x float64) { *mean += math.Log(x) / float64(len(all)) }
		grow(&mean.cut, c.cut)
		grow(&mean.time, c.time)
		grow(&mean.floor, c.floor)
		grow(&mean.cpu, c.cpu)
		grow(&mean.splitting, c.splitting)
		worst = contest{time: max(worst.time, c.time), imbalance: max(worst.imbalance, c.imbalance), cpu: max(worst.cpu, c.cpu), splitting: max(worst.splitting, c.splitting)}
	}
	return []string{
		name, fmt.Sprintf("%.3f", math.Exp(mean.cut)), fmt.Sprintf("%.3f", math.Exp(mean.time)), fmt.Sprintf("%.3f", worst.time), fmt.Sprintf("%.3f", math.Exp(mean.floor)),
		fmt.Sprintf("%.3f", worst.imbalance), fmt.Sprintf("%.1f (%.1f)", math.Exp(mean.splitting), worst.splitting), fmt.Sprintf("%.1f (%.1f)", math.Exp(mean.cpu), worst.cpu),
	}
}

// partitioning compares godwit partition with gpmetis. Both are judged by the same measure.
func (b *bench) partitioning() error {
	_, absent := exec.LookPath("gpmetis")
	if _, err := os.Stat(meshes); absent != nil || err != nil {
		fmt.Println("\nThe comparison of partitions needs Debian's metis and libmetis-doc.")
		return nil
	}
	names := []string{"4elt", "copter2", "mdual"}
	if b.quick {
		names = names[:1]
	}
	var rows [][]string
	groups := map[string][]contest{}
	for _, name := range names {
		mesh, err := os.ReadFile(filepath.Join(meshes, name+".graph"))
		if err != nil {
			return err
		}
		for _, weighting := range weightings {
			data, weights := mesh, weighting.name
			if fmt.Fprintln(os.Stderr, "partitioning", name, weights); weighting.heaviest > 1 {
				data = weigh(mesh, weighting.heaviest)
			}
			file := filepath.Join(b.temp, name+".graph")
			graph, err := partition.ReadGraph(data)
			if err == nil {
				err = os.WriteFile(file, data, 0o600)
			}
			if err != nil {
				return err
			}
			graph.ScaleWork(vertexWork)
			for _, m := range machines {
				for _, count := range []int{8, 32} {
					c, row, err := b.contest(file, graph, m, count)
					if err != nil {
						return err
					}
					rows = append(rows, append([]string{fmt.Sprintf("%s, %s, %s, %d", name, weights, m.name, count)}, row...))
					if groups[m.name+", "+weights] = append(groups[m.name+", "+weights], c); m.unequalS || m.unequalC {
						groups["all unequal, "+weights] = append(groups["all unequal, "+weights], c)
					}
				}
			}
		}
	}
	printTable([]string{"mesh, weights, system, parts", "cut ÷ gpmetis's", "time ÷ gpmetis's", "imbalance", "partitioning", "gpmetis's", "whole command", "gpmetis's"}, rows)
	rows = nil
	for _, m := range append(machines, machine{name: "all unequal"}) {
		for _, weighting := range weightings {
			name := m.name + ", " + weighting.name
			rows = append(rows, summary(name, groups[name]))
		}
	}
	printTable([]string{"÷ gpmetis's, by geometric mean", "cut", "time", "worst time", "work alone", "worst imbalance", "partitioning (worst)", "whole command (worst)"}, rows)
	return nil
}
