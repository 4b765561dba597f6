//go:build !race

package vm_test

import (
	"math/rand/v2"
	"testing"

	"github.com/godwit-vm/godwit/vm"
)

func TestADamagedStateIsRefusedOrRunsSafely(t *testing.T) {
	program, random := load(t, varied), rand.New(rand.NewPCG(1, 2))
	states, accepted := savedStates(t, program), 0
	const tries = 20_000
	for try := range tries {
		state := damaged(random, states[random.IntN(len(states))])
		var ends []string
		for _, engine := range []vm.Engine{vm.EngineInterp, vm.EngineEager} {
			task, err := program.Restore(state, vm.Options{Engine: engine, Memory: 4 << 20})
			if err != nil {
				break
			}
			task.Collect()
			task.Stack()
			end := ""
			if task.Run(1000) == vm.Paused {
				end = task.StateHash()
			} else if task.Status() != vm.Failed || task.Err().Kind != vm.KindMemory {
				end = outcome(task)
			}
			ends = append(ends, end)
			task.Close()
		}
		if accepted += len(ends) / 2; len(ends) == 1 || len(ends) == 2 && ends[0] != ends[1] {
			t.Fatalf("try %d: the engines give %q", try, ends)
		}
	}
	if accepted < tries/50 || accepted > tries*9/10 {
		t.Errorf("%d of %d states were accepted, which tests little", accepted, tries)
	}
}
