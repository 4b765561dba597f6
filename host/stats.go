package host

import "github.com/godwit-vm/godwit/wire"

// Stats are a job's figures.
type Stats struct {
	Steps       uint64
	NativeSteps uint64 // Those of Steps that ran as native code.
	HeapBytes   uint64
	Moves       []wire.Move // Never nil, once there is a job.
	Profile     []Sample    // By file and line, if [Options.Profile] is set.
}

// A Sample is the steps spent on one line.
type Sample struct {
	Function string `json:"function"`
	File     string `json:"file"`
	Line     int    `json:"line"`
	Steps    uint64 `json:"steps"`
}

// Stats returns the job's figures so far. A job that is closed still gives them.
func (j *Job) Stats() Stats {
	figures := j.inner().StatsAnyTime()
	stats := Stats{Steps: figures.Steps, NativeSteps: figures.NativeSteps, HeapBytes: figures.HeapBytes, Moves: figures.Moves}
	for _, sample := range figures.Profile {
		stats.Profile = append(stats.Profile, Sample(sample))
	}
	return stats
}
