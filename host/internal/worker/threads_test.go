package worker

import (
	"runtime"
	"testing"
	"testing/synctest"
	"time"
)

type idleRunner struct{ int }

func (idleRunner) Turn() {}

func TestThreadsFollowTheTasksWhileThoseExchangeLetters(t *testing.T) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(8))
	synctest.Test(t, func(t *testing.T) {
		pool := NewPool(4)
		pool.FitThreads()
		for _, phase := range []struct{ tasks, exchanges, threads int }{
			{1, 0, 4}, {1, briskExchanges, 1}, {3, briskExchanges, 3}, {6, briskExchanges, 4}, {2, briskExchanges, 2}, {2, 1, 4},
		} {
			for range phase.exchanges {
				pool.Exchanged()
			}
			for i := range phase.tasks {
				pool.Put(idleRunner{i})
			}
			pool.Rouse()
			time.Sleep(fitEvery)
			synctest.Wait()
			if threads := runtime.GOMAXPROCS(0); threads != phase.threads {
				t.Errorf("there are %d threads in %+v", threads, phase)
			}
		}
	})
}
