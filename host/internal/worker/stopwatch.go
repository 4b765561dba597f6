package worker

import "time"

// stopwatch reads the clock only while the keeper wants tasks timed: most turns are too short to afford it.
func (w *Worker) stopwatch() time.Duration {
	if !w.timing {
		return never
	}
	return w.config.Now()
}

func (w *Worker) clockUp(t *task, began time.Duration) {
	if began != never {
		t.rare().timed += w.config.Now() - began
	}
}
