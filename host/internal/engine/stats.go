package engine

import (
	"cmp"
	"maps"
	"math/rand/v2"
	"slices"

	"github.com/godwit-vm/godwit/vm"
	"github.com/godwit-vm/godwit/wire"
)

// Progress is how far a task has come, over its whole life.
type Progress struct {
	Steps       uint64 `json:"steps"`
	NativeSteps uint64 `json:"native_steps"`
	HeapBytes   uint64 `json:"heap_bytes"`
}

// Stats are a job's figures.
type Stats struct {
	Steps, NativeSteps uint64
	HeapBytes          uint64
	Moves              []wire.Move // Never nil, once there is a job.
	Profile            []Sample    // By file and line, if a profile was asked for.
}

// NewStats puts a job's figures together.
func NewStats(p Progress, moves []wire.Move, profile []Sample) Stats {
	return Stats{p.Steps, p.NativeSteps, p.HeapBytes, append([]wire.Move{}, moves...), profile}
}

// A Sample is the steps spent on one line.
type Sample struct {
	Function string `json:"function"`
	File     string `json:"file"`
	Line     int    `json:"line"`
	Steps    uint64 `json:"steps"`
}

// A Profile adds up samples. The zero value is empty.
type Profile struct {
	steps map[Sample]uint64
}

// Add counts samples.
func (p *Profile) Add(samples ...Sample) {
	for _, s := range samples {
		if p.steps == nil {
			p.steps = map[Sample]uint64{}
		}
		p.steps[Sample{Function: s.Function, File: s.File, Line: s.Line}] += s.Steps
	}
}

// Samples returns one sample for each line.
func (p *Profile) Samples() []Sample {
	samples := slices.SortedFunc(maps.Keys(p.steps), func(a, b Sample) int {
		return cmp.Or(cmp.Compare(a.File, b.File), cmp.Compare(a.Line, b.Line), cmp.Compare(a.Function, b.Function))
	})
	for i, s := range samples {
		samples[i].Steps = p.steps[s]
	}
	return samples
}

// The first exactSteps are counted one by one. From there the slices grow with
// the total, so that the number of samples grows only with its logarithm.
const exactSteps = 20_000

// A sampler charges each slice of steps to the place where it began.
type sampler struct {
	Profile
	total uint64
	place Sample
	// left is what remains of the slice. It outlasts a wait: beginning a slice
	// after each would favour the lines that follow one.
	left uint64
}

// run is Task.Run for at most one slice.
func (s *sampler) run(task *vm.Task, steps uint64) {
	if s.left == 0 {
		// Only a task that stands at a safe point shows where its next step goes.
		if task.Run(0) != vm.Paused {
			return
		}
		// The jitter keeps slices from falling in with the period of a loop.
		s.place, s.left = programsLine(task), 1+rand.Uint64N(s.total/exactSteps*2+1)
	}
	before := task.Steps()
	task.Run(min(steps, s.left))
	s.place.Steps = task.Steps() - before
	if s.place.Steps > 0 {
		s.Add(s.place)
		s.total, s.left = s.total+s.place.Steps, s.left-s.place.Steps
	}
}

// programsLine charges the prelude's work to the line that called it.
func programsLine(task *vm.Task) Sample {
	at := task.Position(0)
	for up := 1; at.Library && up < task.Depth(); up++ {
		at = task.Position(up)
	}
	return Sample{Function: at.Function, File: at.File, Line: at.Line}
}
