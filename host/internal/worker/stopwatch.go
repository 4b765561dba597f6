package worker

import "time"

// stopwatch reads the clock only while the keeper wants tasks timed: most turns are too short to afford it.
func (s *Worker) stopwatch() time.Duration {
	if !s.timing {
		return never
	}
	return s.config.Now()
}

func (s *Worker) clockUp(t *task, began time.Duration) {
	if began != never {
		t.rare().timed += s.config.Now() - began
	}
}
