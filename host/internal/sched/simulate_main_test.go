package sched_test

import (
	"errors"
	"flag"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/dustin/go-humanize"
)

// The simulate files measure package sched in seeded clusters of 16, 64 and 1,024 hosts, and on the
// timings of real processes that page. With -parts, the test binary prints Markdown tables and runs
// no test. The benchmark does that as its section "placement".

// A cluster of more hosts than this is costly to simulate, and gets shorter runs.
const large = 64

// A study is one run with -parts.
type study struct {
	seed  uint64
	quick bool
	sizes []int
}

var parts = []struct {
	name string
	run  func(*study) error
}{
	{"spawning", (*study).spawning}, {"distance", (*study).distance}, {"balancing", (*study).balancing},
	{"resources", (*study).resources}, {"room", (*study).room}, {"paging", (*study).paging}, {"graphs", (*study).graphs},
}

func TestMain(m *testing.M) {
	s := &study{sizes: []int{16, 64, 1024}}
	flag.Uint64Var(&s.seed, "seed", 1, "the seed of all that is simulated")
	flag.BoolVar(&s.quick, "quick", false, "simulate only 16 hosts, in short runs")
	only := flag.String("parts", "", "measure some of spawning,distance,balancing,resources,room,paging,graphs")
	answering := flag.String("answer", "", "be the process that pages, with this `file`")
	hosts := flag.Int("hosts", 0, "simulate only this many hosts, from 8 up")
	flag.Parse()
	if *hosts >= 8 {
		s.sizes = []int{*hosts}
	} else if s.quick {
		s.sizes = s.sizes[:1]
	}
	var err error
	switch {
	case *answering != "":
		err = answer(*answering, flag.Arg(0))
	case *only != "":
		err = s.run(strings.Split(*only, ","))
	default:
		m.Run()
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, "simulate:", err)
		os.Exit(1)
	}
}

func (s *study) run(chosen []string) (err error) {
	for _, part := range parts {
		if slices.Contains(chosen, part.name) {
			chosen = slices.DeleteFunc(chosen, func(name string) bool { return name == part.name })
			err = errors.Join(err, part.run(s))
		}
	}
	if len(chosen) > 0 {
		return fmt.Errorf("there is no part %q: see -help", chosen[0])
	}
	return err
}

func table(title string, head ...string) {
	fmt.Printf("\n%s\n\n| %s |\n|%s\n", title, strings.Join(head, " | "), strings.Repeat(" ---: |", len(head)))
}

// span gives small clusters longer, since they have fewer tasks to average over.
func (s *study) span(hosts int, unit time.Duration) time.Duration {
	switch {
	case s.quick:
		return 2 * unit
	case hosts > large:
		return unit * 2 / 5
	}
	return unit * time.Duration(min(512/hosts+1, 16))
}

func (s *study) spawning() error {
	table("Simulated: time in the system at load 0.9, in mean service times of 1 s. Messages are those that a host sends in a second.",
		"hosts", "at random", "placed once", "and moved", "age of records", "gossip messages", "task messages", "records on a ping")
	for _, n := range s.sizes {
		load := exponential(s.span(n, 2*time.Minute))
		once, all := load.run(s.seed, n, placeOnce), load.run(s.seed, n, whole)
		// Queues that are fed at random take long to settle, and are cheap to simulate.
		random := exponential(s.span(n, 30*time.Minute)).run(s.seed, n, atRandom)
		fmt.Printf("| %d | %.1f | %.2f | %.2f | %.1f s | %.2f | %.2f | %s |\n", n, random.time, once.time, all.time, once.staleness,
			all.gossip, all.traffic, humanize.IBytes(uint64(all.bytesOnEachMessage)))
	}
	return nil
}

func (s *study) distance() error {
	const tasks = 6000
	table("Simulated: where 6,000 tasks of one host begin. Unevenness is the standard deviation of the hosts' counts over their mean.",
		"hosts", "unevenness, flat", "by drawing lots", "tasks on a host 1, 2, 3… levels away, flat", "on a tree")
	spell := func(counts []int) string {
		var words []string
		for _, mean := range byDistance(counts) {
			words = append(words, fmt.Sprintf("%.1f", mean))
		}
		return strings.Join(words, ", ")
	}
	for _, n := range s.sizes {
		level := scatter(s.seed, n, tasks, flat)
		measured, lots := unevenness(level)
		fmt.Printf("| %d | %.2f | %.2f | %s | %s |\n", n, measured, lots, spell(level), spell(scatter(s.seed, n, tasks, tree)))
	}
	return nil
}

func (s *study) balancing() error {
	table("Simulated: mean slowdown with heavy-tailed lifetimes at load 0.9, without and with moves of running tasks.",
		"hosts", "tasks start", "placed once", "and moved", "cut", "one pool of cores, in theory", "moves of a task, mean", "most", "gossip messages", "task messages")
	for _, n := range s.sizes {
		load := heavyTailed(s.span(n, 10*time.Minute))
		row := func(start string, without, with policy) {
			once, all := load.run(s.seed, n, without), load.run(s.seed, n, with)
			fmt.Printf("| %d | %s | %.2f | %.2f | %.0f%% | %.2f | %.2f | %d | %.2f | %.2f |\n", n, start, once.slowdown, all.slowdown, 100*(1-all.slowdown/once.slowdown),
				pooled(n), all.movesPerTask, all.mostMoves, all.gossip, all.traffic)
		}
		row("at random", whereBorn, moveOnly)
		row("by least resistance", placeOnce, whole)
	}
	return nil
}

func (s *study) resources() error {
	table("Simulated: mean makespans in seconds of batches of 40 tasks for each host. The gain is (unbalanced − ours) ÷ (unbalanced − lower bound).",
		"hosts", "resources", "batches", "unbalanced", "ours", "central", "blind", "lower bound", "gain", "ours ÷ central", "in the worst batch", "ours ÷ blind")
	for _, n := range s.sizes {
		batches := uint64(5)
		if s.quick || n > large {
			batches = 1
		}
		for resources := 1; resources <= 3; resources++ {
			var mean comparison
			worst, part := 0.0, 1/float64(batches)
			for i := range batches {
				c := compare(s.seed+i, n, resources)
				if c.oversubscribed {
					return fmt.Errorf("a host was oversubscribed, among %d with %d resources", n, resources)
				}
				mean.unbalanced, mean.ours = mean.unbalanced+part*c.unbalanced, mean.ours+part*c.ours
				mean.blind += part * c.blind
				mean.central, mean.bound, worst = mean.central+part*c.central, mean.bound+part*c.bound, max(worst, c.ours/c.central)
			}
			fmt.Printf("| %d | %d | %d | %.0f | %.0f | %.0f | %.0f | %.0f | %.3f | %.3f | %.3f | %.3f |\n", n, resources, batches,
				mean.unbalanced, mean.ours, mean.central, mean.blind, mean.bound, mean.gain(), mean.ours/mean.central, worst, mean.ours/mean.blind)
		}
	}
	return nil
}

func (s *study) room() error {
	table("Simulated: hosts rightly judged to have room or not, from the gossip alone.",
		"hosts", "a host's memory changes every", "have room", "rightly judged", "extra messages")
	for _, n := range append(slices.Clone(s.sizes), 50) {
		for _, lasting := range []time.Duration{16 * time.Minute, 8 * time.Minute, 80 * time.Second} {
			if n == 50 || lasting == 16*time.Minute {
				j := judgeRoom(s.seed, n, lasting, s.span(n, 5*time.Minute))
				fmt.Printf("| %d | %.0f s | %.0f%% | %.2f%% | %d |\n", n, lasting.Seconds()/8, 100*j.withRoom, 100*j.right, j.extraMessages)
			}
		}
	}
	return nil
}

// verdicts counts the phases without memory pressure, and then those with it.
type verdicts struct{ cases, right [2]int }

func (s *study) paging() error {
	runs := 40
	if s.quick {
		runs = 2
	}
	v, err := judgePaging(runs)
	if err != nil {
		fmt.Printf("\nPaging is not measured: %v.\n", err)
		return nil
	}
	table("Measured: real processes told as paging or not, from the times of their answers alone.", "not paging", "paging", "rightly told")
	fmt.Printf("| %d of %d | %d of %d | %.1f%% |\n", v.right[0], v.cases[0], v.right[1], v.cases[1], 100*float64(v.right[0]+v.right[1])/float64(v.cases[0]+v.cases[1]))
	return nil
}
