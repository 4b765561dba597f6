package host

import (
	"math/rand/v2"
	"path/filepath"
	"strings"
	"testing"

	"github.com/godwit-vm/godwit/host/internal/engine"
	"github.com/godwit-vm/godwit/vm"
)

// travel runs a program twice in step. One job is only ever interpreted and
// never saved. The other is saved at each safe point, and restored on the other
// engine. It returns the lines on which they stopped.
//
// A long run is sampled: after everyStep stops, the gaps grow with the total.
func travel(t *testing.T, path string, params map[string]string, want string, everyStep uint64, collect bool) map[int]bool {
	program := check(Compile(path, nil))(t)
	var straightOut, travelledOut strings.Builder
	folders := map[*strings.Builder]string{&straightOut: t.TempDir(), &travelledOut: t.TempDir()}
	start := func(out *strings.Builder, engine vm.Engine) *Job {
		job := check(program.Start(Options{Params: params, Seed: new(int64(7)), Stdout: out, Engine: engine, Files: LocalFiles(folders[out])}))(t)
		t.Cleanup(job.Close)
		return job
	}
	straight := start(&straightOut, vm.EngineInterp)
	travellers := [2]*Job{start(&travelledOut, vm.EngineEager), start(&travelledOut, vm.EngineInterp)}
	state := func(j *Job) *vm.Task { return j.inner().Main().VM() }
	random, lines := rand.New(rand.NewPCG(1, 2)), map[int]bool{}
	for leg := 0; ; leg++ {
		here, there := travellers[leg%2], travellers[1-leg%2]
		gap := uint64(1)
		if steps := state(straight).Steps(); steps > everyStep {
			gap += random.Uint64N(1 + steps/2)
		}
		ended := check(straight.RunFor(t.Context(), gap))(t)
		if check(here.RunFor(t.Context(), gap))(t) != ended || state(here).Steps() != state(straight).Steps() {
			t.Fatalf("the travelling job is at step %d, and the straight one at %d", state(here).Steps(), state(straight).Steps())
		}
		if ended {
			break
		}
		if collect {
			state(here).Collect()
		}
		if err := there.Restore(check(here.Save())(t)); err != nil {
			t.Fatalf("step %d: %v", state(here).Steps(), err)
		}
		if collect {
			state(there).Collect()
		}
		hash := state(straight).StateHash()
		if state(here).StateHash() != hash || state(there).StateHash() != hash || travelledOut.Len() != straightOut.Len() {
			t.Fatalf("the states differ at step %d, %+v", state(here).Steps(), state(here).Position(0))
		}
		for up := range min(state(here).Depth(), 3) {
			if at := state(here).Position(up); !at.Library {
				lines[at.Line] = true
			}
		}
	}
	if straightOut.String() != want || travelledOut.String() != want {
		t.Errorf("straight:\n%s\ntravelled:\n%s\nwant:\n%s", &straightOut, &travelledOut, want)
	}
	return lines
}

// travelWhole saves and restores a job of several tasks after each of its steps.
func travelWhole(t *testing.T, path, want string) {
	var out strings.Builder
	job := check(check(Compile(path, nil))(t).Start(Options{Seed: new(int64(7)), Stdout: &out}))(t)
	defer job.Close()
	for !check(job.RunFor(t.Context(), 1+job.Stats().Steps/2000))(t) {
		if err := job.Restore(check(job.Save())(t)); err != nil {
			t.Fatal(err)
		}
	}
	if out.String() != want {
		t.Errorf("travelled:\n%s\nwant:\n%s", &out, want)
	}
}

func TestSaveAndRestoreAtEverySafePoint(t *testing.T) {
	forEach(t, "testdata/cases/*.gw", func(t *testing.T, path string) {
		if racesTasks(t, path) {
			travelWhole(t, path, expectedOutput(t, path))
			return
		}
		notUnderRaceDetector(t)
		for _, collect := range []bool{false, true} {
			travel(t, path, nil, expectedOutput(t, path), 2000, collect)
		}
	})
}

func TestBenchmarksTravel(t *testing.T) {
	notUnderRaceDetector(t)
	forEach(t, "../examples/bench/*/*.gw", func(t *testing.T, path string) {
		folder := filepath.Dir(path)
		params := map[string]string{"n": strings.TrimSpace(textOf(t, filepath.Join(folder, "small.n")))}
		travel(t, path, params, textOf(t, filepath.Join(folder, "small.txt")), 50, false)
	})
}

func TestPausesInAwkwardPlaces(t *testing.T) {
	const path = "testdata/pauses.gw"
	for _, collect := range []bool{false, true} {
		paused := travel(t, path, nil, expectedOutput(t, path), engine.Never, collect)
		for i, line := range strings.Split(textOf(t, path), "\n") {
			if _, place, marked := strings.Cut(line, "# pause: "); marked && !paused[i+1] {
				t.Errorf("it never paused %s", place)
			}
		}
	}
}
