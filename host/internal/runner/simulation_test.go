//go:build !race

// The race detector's own runtime has crashed amid so many timers in a synctest bubble. The tests of host and of the command have it watch this code.

package runner_test

import (
	"cmp"
	"context"
	"errors"
	"flag"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/godwit-vm/godwit/host"
	"github.com/godwit-vm/godwit/host/internal/engine"
	"github.com/godwit-vm/godwit/host/internal/keeper"
	"github.com/godwit-vm/godwit/host/internal/replica"
	"github.com/godwit-vm/godwit/host/internal/runner"
	"github.com/godwit-vm/godwit/host/internal/sched"
	"github.com/godwit-vm/godwit/host/internal/traffic"
	"github.com/godwit-vm/godwit/host/internal/worker"
	"github.com/godwit-vm/godwit/internal/madeup"
	"github.com/godwit-vm/godwit/internal/waiting"
)

var (
	firstSeed = flag.Uint64("first-seed", 0, "the seed of the first schedule")
	schedules = flag.Uint64("schedules", 0, "how many schedules to play, in place of the usual number")
)

const (
	// mendTime lets a job get its second copy back before the next fault.
	mendTime = 6 * time.Second
	patience = 3 * time.Minute
)

// A schedule is a job, and the faults that it meets one after another. A seed
// gives the same program and faults each time, but Go orders what happens in one instant.
type schedule struct {
	*world
	*rand.Rand
	home *home
	// printed is what earlier homes have.
	printed  string
	attaches int
	faults   int
	// lost says that the job is rightly gone: it was killed, or its home died with the only copy.
	lost        bool
	mayBeKilled bool // A kill has said that it may not be final.
	counts      map[string]int
}

// A fault strikes, and has passed when it returns.
type fault func(*schedule) error

var allFaults = []fault{
	cutLaptop, cutLaptop, cutHost, killHost, drain, attach, attach, killAway,
	whileAway(cutHost), whileAway(killHost), whileAway(drain), attachAfter(cutHost), attachAfter(killHost), attachAfter(drain),
}

func (s *schedule) pause(most time.Duration) {
	select {
	case <-time.After(time.Duration(s.Int64N(int64(most)))):
	case <-s.home.ended:
	}
}

func (s *schedule) anyHost() string { return s.hosts[s.IntN(len(s.hosts))] }

func (s *schedule) outage(machine string) error {
	s.setCut(machine, true)
	s.pause([]time.Duration{3 * time.Second, 40 * time.Second}[s.IntN(2)])
	s.setCut(machine, false)
	return nil
}

func cutLaptop(s *schedule) error { return s.outage(laptop) }
func cutHost(s *schedule) error   { return s.outage(s.anyHost()) }

func killHost(s *schedule) error {
	name := s.anyHost()
	s.note("%s is killed", name)
	s.hostOf(name).kill()
	s.pause(30 * time.Second)
	s.note("%s is started", name)
	s.boot(name)
	return nil
}

// drain is `godwit drain`, but the host takes tasks again at once.
func drain(s *schedule) error {
	name := s.anyHost()
	s.note("%s is drained", name)
	l := links{process: s.hostOf(name)}
	for _, v := range l.host.Visits() {
		v.Drain()
		l.host.Promote(v)
	}
	ctx, cancel := context.WithTimeout(l.life, time.Minute)
	defer cancel()
	l.host.Relieve(ctx, false, func(string) string { return l.Roomiest(ctx, sched.Filter{Current: name}) }, func(to string, transfer runner.Transfer) error {
		packed := transfer.Pack()
		return l.call(ctx, to, func(p *process) error {
			transfer, err := runner.UnpackTransfer(transfer.Terms, packed, engine.Load)
			if err != nil {
				return err
			}
			return p.host.Entrust(transfer)
		})
	})
	return nil
}

// whileAway has a host's fault strike while the laptop is cut off.
func whileAway(second fault) fault {
	return func(s *schedule) error {
		s.mu.Lock()
		s.overlapped = true
		s.mu.Unlock()
		s.setCut(laptop, true)
		s.pause(8 * time.Second)
		healing := time.AfterFunc(time.Duration(s.Int64N(int64(30*time.Second))), func() { s.setCut(laptop, false) })
		defer healing.Stop()
		defer s.setCut(laptop, false)
		return second(s)
	}
}

// mainIsAway reports whether the main task has been on hosts for long enough to have a mirror.
func (s *schedule) mainIsAway() bool {
	stays := s.home.job.History().Stays
	return len(stays) > 0 && !slices.ContainsFunc(stays, func(stay traffic.Span) bool {
		recent := stay.Until.IsZero() || time.Since(stay.Until) < time.Second
		return stay.Task == traffic.Main && stay.Host == engine.Home && recent
	})
}

// killHome reports whether any host had a mirror, once all that the home had sent has arrived.
func (s *schedule) killHome() (mirrored bool) {
	s.note("the home is killed")
	s.home.kill()
	time.Sleep(100 * time.Millisecond)
	return slices.ContainsFunc(s.hosts, func(name string) bool {
		return slices.ContainsFunc(s.hostOf(name).host.Visits(), (*worker.Visit).Mirrors)
	})
}

func attach(s *schedule) error { return attachAfter(nil)(s) }

// attachAfter kills the home, and has another fault strike before a new one is attached, unless that is nil.
func attachAfter(second fault) fault {
	return func(s *schedule) error {
		away := s.mainIsAway()
		s.lost = !s.killHome()
		if s.lost {
			<-s.home.ended
			if away && errors.Is(s.home.err, runner.ErrKilled) { // A job that had just ended needs none.
				return errors.New("no host had a mirror, though the main task had been away for a while")
			}
			return nil
		}
		time.Sleep(time.Duration(s.Int64N(int64(4 * time.Second))))
		if second == nil {
			return s.replaceHome()
		}
		time.Sleep(3 * time.Second) // Until it has a deputy, the job has one copy.
		s.mu.Lock()
		s.overlapped = true
		s.mu.Unlock()
		s.home.ended = nil // So that the fault lasts.
		err := second(s)
		time.Sleep(mendTime)
		return cmp.Or(err, s.replaceHome())
	}
}

func (s *schedule) replaceHome() error {
	next, err := s.attach()
	if err != nil {
		return fmt.Errorf("attach failed: %w", err)
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	// The old home may have printed what it had not yet confirmed.
	all := s.printed + s.home.output.String()
	if next.skipped > len(all) {
		return fmt.Errorf("the new home skips %d bytes, but %d were printed", next.skipped, len(all))
	}
	s.home, s.printed = next, all[:next.skipped]
	s.attaches++
	s.counts["attaches"]++
	return nil
}

// killAway is `godwit kill` on a host's machine while the laptop is cut off. If it succeeds, that is final.
func killAway(s *schedule) error {
	s.setCut(laptop, true)
	s.pause(6 * time.Second)
	command := links{process: s.newProcess(s.anyHost())}
	err := command.askHosts(s.ctx, func(p *process) error { return p.host.Kill(jobName) })
	killed := time.Now()
	s.note("kill says %v", err)
	s.pause(20 * time.Second)
	s.setCut(laptop, false)
	if err != nil {
		s.mayBeKilled = true
		return nil
	}
	s.lost = true
	s.counts["kills"]++
	waiting.Pause(s.ctx, time.Minute)
	s.mu.Lock()
	defer s.mu.Unlock()
	if late := s.lastCommand.Sub(killed); late > replica.Lease {
		return fmt.Errorf("a command ran %v after the job was killed", late)
	}
	if !waiting.IsClosed(s.home.ended) {
		return errors.New("the home of a killed job runs on")
	}
	return nil
}

func (s *schedule) play(faults []fault) error {
	for range 1 + s.IntN(3) {
		s.pause(4 * time.Second)
		if s.lost || waiting.IsClosed(s.home.ended) {
			break
		}
		s.faults++
		if err := faults[s.IntN(len(faults))](s); err != nil {
			return err
		}
		select {
		case <-time.After(mendTime + silenceTime + answerTime):
		case <-s.home.ended:
		}
	}
	if s.lost {
		return nil
	}
	select {
	case <-s.home.ended:
		return s.check()
	case <-time.After(patience):
		return errors.New("the job does not end")
	}
}

func (s *schedule) check() error {
	if _, never := errors.AsType[*keeper.StartError](s.home.err); never || s.mayBeKilled && errors.Is(s.home.err, runner.ErrDisowned) {
		return nil
	} else if s.home.err != nil {
		return s.home.err
	}
	output := s.printed + s.home.output.String()
	files, err := madeup.CheckTasks(output)
	if err != nil {
		return fmt.Errorf("%w\n%s", err, output)
	}
	if s.repeats > s.faults*len(s.furthest) && !s.overlapped {
		return fmt.Errorf("%d commands were repeated after %d faults", s.repeats, s.faults)
	}
	for name, want := range files {
		got, _ := os.ReadFile(filepath.Join(s.folder, name))
		if extra := strings.Count(string(got), "\n") - strings.Count(want, "\n"); extra > 0 && extra <= s.attaches {
			got, want = []byte(withoutRepeats(string(got))), withoutRepeats(want) // A write was in flight when its home died.
		}
		if string(got) != want {
			return fmt.Errorf("the file %s holds %q, not %q", name, got, want)
		}
	}
	s.counts["ends"]++
	return nil
}

func withoutRepeats(text string) string {
	return strings.Join(slices.Compact(slices.Collect(strings.Lines(text))), "")
}

// inBubble runs a test on the clock of synctest, which also demands that every goroutine ends.
// The compressors in package wire's pools belong to the bubble that made them, so the pools are emptied.
func inBubble(t *testing.T, test func(*testing.T)) {
	emptyPools := func() {
		runtime.GC()
		runtime.GC()
	}
	emptyPools()
	defer emptyPools()
	synctest.Test(t, test)
}

// A madeUpJob serves several seeds in a row, since compiling it costs more than a schedule does.
type madeUpJob struct {
	seed      uint64
	hosts     []string
	withFiles bool
	program   *engine.Program
}

var lastJob madeUpJob

func makeUp(t *testing.T, seed uint64) madeUpJob {
	const schedulesPerJob = 8
	seed /= schedulesPerJob
	if lastJob.program != nil && lastJob.seed == seed {
		return lastJob
	}
	random := rand.New(rand.NewPCG(seed, 1))
	hosts, withFiles := []string{"a", "b", "c"}[:1+random.IntN(3)], random.IntN(3) == 0
	source := madeup.Tasks(seed, append(slices.Clone(hosts), engine.Home), withFiles)
	program, err := host.Compile("job.gw", func(string) ([]byte, error) { return []byte(source), nil })
	if err != nil {
		t.Fatal(err)
	}
	lastJob = madeUpJob{seed, hosts, withFiles, (*engine.Program)(program)}
	return lastJob
}

// simulate plays one schedule, and says what went wrong with all that happened.
func simulate(t *testing.T, seed uint64, flaws flaws, counts map[string]int, faults ...fault) (err error) {
	random, job := rand.New(rand.NewPCG(seed, 0)), makeUp(t, seed)
	hosts := job.hosts
	w := &world{
		flaws: flaws, program: job.program, hosts: hosts, began: time.Now(),
		hostDelay: []time.Duration{100 * time.Microsecond, 100 * time.Microsecond, 25 * time.Millisecond}[random.IntN(3)],
		machines:  map[string]*machine{}, views: map[string]replica.View{}, furthest: map[string]int{},
	}
	if job.withFiles {
		w.folder = t.TempDir()
		defer os.RemoveAll(w.folder) //nolint:errcheck // The test removes what is left.
	}
	var end context.CancelFunc
	w.ctx, end = context.WithCancel(t.Context())
	for _, name := range append([]string{laptop}, hosts...) {
		w.machines[name] = &machine{name: name, votes: map[string]replica.Witness{}, spool: map[string]packedTransfer{}}
	}
	for _, name := range hosts {
		w.boot(name)
	}
	s := &schedule{world: w, Rand: random, counts: counts}
	s.home, err = w.launch([]string{"a", "a", ""}[random.IntN(3)])
	if err == nil {
		err = s.play(faults)
	}
	end()
	time.Sleep(time.Minute)
	for _, event := range []string{"has lost its home", "has a home again", "lost host", "the job waits here", "is linked to"} {
		counts[event] += strings.Count(w.story.String(), event)
	}
	if err = errors.Join(w.problem, err); err != nil {
		return fmt.Errorf("seed %d: %w\n%s", seed, err, &w.story)
	}
	return nil
}

func TestNoScheduleLosesAJobOrRepeatsItsCommands(t *testing.T) {
	count := uint64(300)
	if *schedules > 0 {
		count = *schedules
	} else if os.Getenv("GODWIT_SLOW") == "1" || os.Getenv("CI") == "true" {
		count = 2000
	}
	counts := map[string]int{}
	inBubble(t, func(t *testing.T) {
		for seed := range count {
			if err := simulate(t, *firstSeed+seed, flaws{}, counts, allFaults...); err != nil {
				t.Fatal(err)
			}
		}
	})
	t.Logf("in %d schedules: %v", count, counts)
	for _, event := range []string{"ends", "attaches", "kills", "has lost its home", "has a home again", "lost host", "the job waits here", "is linked to"} {
		if counts[event] < int(count)/100 {
			t.Errorf("there were only %d of %q", counts[event], event)
		}
	}
}

func TestRareSchedules(t *testing.T) {
	for name, seed := range map[string]uint64{
		"a deputy hands the job over while it is dialling a host": 158847,
		"a worker is cut off before it has heard of the mirror":   267143,
		"a task at home appends twice just before the home dies":  47478,
	} {
		inBubble(t, func(t *testing.T) {
			for range 20 {
				if err := simulate(t, seed, flaws{}, map[string]int{}, allFaults...); err != nil {
					t.Fatalf("%s: %v", name, err)
				}
			}
		})
	}
}

func TestABrokenProtocolIsFoundOut(t *testing.T) {
	for _, c := range []struct {
		flaws   flaws
		fault   fault
		symptom string
	}{
		{flaws{lateStamps: true}, attach, "was lost with its host"},
		{flaws{noVotes: true}, cutLaptop, "was run after command"},
		{flaws{noVotes: true}, killAway, "after the job was killed"},
	} {
		found := false
		inBubble(t, func(t *testing.T) {
			for seed := uint64(0); !found && seed < 2000; seed++ {
				err := simulate(t, seed, c.flaws, map[string]int{}, c.fault)
				found = err != nil && strings.Contains(err.Error(), c.symptom)
			}
		})
		if !found {
			t.Errorf("with %+v, no schedule shows that something %s", c.flaws, c.symptom)
		}
	}
}
