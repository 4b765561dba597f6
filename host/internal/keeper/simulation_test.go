//go:build !race

package keeper_test

import (
	"cmp"
	"errors"
	"flag"
	"fmt"
	"math/rand/v2"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/godwit-vm/godwit/host"
	"github.com/godwit-vm/godwit/host/internal/engine"
	"github.com/godwit-vm/godwit/host/internal/keeper"
	"github.com/godwit-vm/godwit/host/internal/traffic"
	"github.com/godwit-vm/godwit/wire"
)

// A simulation is a program, and a snapshot of it at its start.
type simulation struct {
	program *engine.Program
	start   []byte
	counts  map[string]int
	check   func(output string) error
	mildest int
	storm   int // The most steps with faults.
}

func newSimulation(t testing.TB, path string) *simulation { return compileSimulation(t, path, nil) }

func compileSimulation(t testing.TB, path string, read func(string) ([]byte, error)) *simulation {
	program, err := host.Compile(path, read)
	if err != nil {
		t.Fatal(err)
	}
	job, err := program.Start(host.Options{Seed: new(int64(1))})
	if err != nil {
		t.Fatal(err)
	}
	defer job.Close()
	start, err := job.Save()
	if err != nil {
		t.Fatal(err)
	}
	return &simulation{(*engine.Program)(program), start, map[string]int{}, checkOutput, 0, 4000}
}

// run plays one schedule, and returns the output with what is wrong, if anything.
func (s *simulation) run(seed uint64, flaw flaw) (string, error) {
	const patience = 40_000
	w := &world{Rand: rand.New(rand.NewPCG(seed, 0)), program: s.program, flaw: flaw, counts: s.counts}
	w.disk.snapshot, w.mild = s.start, w.IntN(1+s.mildest)
	err := w.boot()
	for steps, stormy := 0, w.IntN(s.storm); err == nil && w.outcome == nil; steps++ {
		w.calm, err = steps > stormy, w.step()
		if steps > stormy+patience {
			err = errors.New("the job does not end")
		}
	}
	if err == nil {
		err = w.outcome.Err()
	}
	if failure, ok := errors.AsType[*engine.Failure](err); ok {
		err = fmt.Errorf("%w\n%s", err, failure.Trace)
	} else if err == nil {
		err = s.check(string(w.output))
	}
	return string(w.output), err
}

// checkOutput demands each line once and in its order, and one history in them all.
func checkOutput(output string) error {
	const senders, count = 3, 6
	stamps := map[string]*[senders][]int{"sent": {}, "got": {}}
	total, waits := 0, 0
	lines := strings.Split(strings.TrimSuffix(output, "\n"), "\n")
	for _, line := range lines[:len(lines)-1] {
		var what string
		var id, i, stamp int
		_, _ = fmt.Sscan(line, &what, &id, &i, &stamp) // A line that is cut short fails below.
		switch {
		case what == "waited" && id == waits+1:
			waits++
		case stamps[what] == nil || id >= senders || i != len(stamps[what][id]):
			return fmt.Errorf("the line %q is out of place", line)
		default:
			stamps[what][id] = append(stamps[what][id], stamp)
		}
	}
	for id, sent := range stamps["sent"] {
		if len(sent) != count || !slices.Equal(sent, stamps["got"][id]) {
			return fmt.Errorf("task %d sent %v, and %v came", id, sent, stamps["got"][id])
		}
		for _, stamp := range sent {
			total += stamp
		}
	}
	if want := fmt.Sprintf("end %d %[1]d %d 42", total, waits); lines[len(lines)-1] != want {
		return fmt.Errorf("the last line should be %q", want)
	}
	return nil
}

var (
	firstSeed = flag.Uint64("first-seed", 0, "the seed of the first schedule")
	howMany   = flag.Uint64("schedules", 0, "how many schedules to play, in place of the usual number")
)

func TestEveryScheduleGivesAnUndisturbedResult(t *testing.T) {
	s := newSimulation(t, "testdata/busy.gw")
	s.playAll(t, 1, "moves", "live moves", "stranded moves", "recoveries", "false deaths", "crashes at a write", "deputies", "second copies", "hand-backs", "results let go")
}

// playAll plays fewer schedules the higher their cost is, and demands that they have met some events.
func (s *simulation) playAll(t *testing.T, cost uint64, events ...string) {
	schedules := uint64(400)
	if os.Getenv("GODWIT_SLOW") == "1" {
		schedules = 10_000
	} else if os.Getenv("CI") == "true" {
		schedules = 2000
	}
	schedules = cmp.Or(*howMany, schedules/cost)
	for seed := *firstSeed; seed < *firstSeed+schedules; seed++ {
		if output, err := s.run(seed, flaw{}); err != nil {
			t.Fatalf("seed %d: %v\n%s", seed, err, output)
		}
	}
	t.Logf("in %d schedules: %v", schedules, s.counts)
	for _, fault := range events {
		if s.counts[fault] < int(schedules)/20 {
			t.Errorf("there were only %d %s", s.counts[fault], fault)
		}
	}
}

func TestASeedGivesOneSchedule(t *testing.T) {
	s := newSimulation(t, "testdata/busy.gw")
	for seed := range uint64(20) {
		first, _ := s.run(seed, flaw{})
		if again, _ := s.run(seed, flaw{}); again != first {
			t.Fatalf("seed %d gave\n%s\nand then\n%s", seed, first, again)
		}
	}
}

func TestABrokenProtocolIsFoundOut(t *testing.T) {
	restart := func(change func(*wire.Since)) flaw {
		return flaw{toWorker: func(_ *world, _ *place, m traffic.Message) {
			if start, ok := m.Body.(traffic.Start); ok && start.Since != nil {
				change(start.Since)
			}
		}}
	}
	flaws := map[string]flaw{
		"effects are repeated":   restart(func(s *wire.Since) { s.Effects = 0 }),
		"output is repeated":     restart(func(s *wire.Since) { s.Printed = 0 }),
		"mail is not kept":       restart(func(s *wire.Since) { s.Mail = nil }),
		"answers are not logged": restart(func(s *wire.Since) { s.Log = nil }),
		"a worker that knows more than the mirror is taken over": {takesAnyWorker: true},
		"output does not wait for the mirror": {toWorker: func(w *world, p *place, m traffic.Message) {
			if _, ok := m.Body.(traffic.Copy); ok {
				w.later = append(w.later, func() { w.keeper.Handle(p.end, traffic.Message{Body: traffic.Copied{Position: w.keeper.Position()}}) })
			}
		}},
		"a mirror is given up without a vote": {needsNoVote: true},
		"frames count twice":                  {doubles: true},
		"a host that was given up is still heard": {toKeeper: func(w *world, p *place, m traffic.Message) {
			if output, ok := m.Body.(traffic.Output); ok && p.end.Gone() {
				w.Print(p.end, false, output.Text)
			}
		}},
	}
	newSimulation(t, "testdata/busy.gw").findsOut(t, flaws)
}

func (s *simulation) findsOut(t *testing.T, flaws map[string]flaw) {
	for name, flaw := range flaws {
		var err error
		for seed := uint64(0); err == nil && seed < 3000; seed++ {
			_, err = s.run(seed, flaw)
		}
		if err == nil {
			t.Errorf("no schedule shows that %s", name)
		}
	}
}

// Each worker's clock starts from a day of its own, and the time is the simulation's.
func TestASleeperThatIsMovedWakesOnTime(t *testing.T) {
	s := newSimulation(t, "testdata/sleeper.gw")
	w := &world{Rand: rand.New(rand.NewPCG(1, 0)), program: s.program, counts: s.counts, calm: true}
	w.disk.snapshot = s.start
	err := w.boot()
	for hosts := []string{"a", "b"}; err == nil && w.outcome == nil && w.now < time.Hour; err = w.step() {
		if len(hosts) > 0 && w.now > time.Minute/time.Duration(1+len(hosts)) {
			w.keeper.Move(traffic.Main, take(&hosts, 0), keeper.MoveOptions{}, func(wire.Move, error) {})
		}
	}
	if late := w.now - time.Minute; err != nil || string(w.output) != "b\n" || late < 0 || late > 2*time.Second {
		t.Errorf("error %v; it woke on %q, %v late", err, w.output, late)
	}
}
