package engine

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"github.com/godwit-vm/godwit/host/internal/files"
	"github.com/godwit-vm/godwit/internal/host/update"
	"github.com/godwit-vm/godwit/wire"
)

// An Update is other code or params for a job.
type Update struct {
	Program *wire.Program
	Params  map[string]string
	// KeepsParams has those that Params does not name keep the values that they were given.
	KeepsParams bool
	// OldSource is the job's own program compiled anew, for a snapshot that does not carry its source. It may be nil.
	OldSource *wire.Program
}

func (l *Library) forUpdate() update.Library {
	return update.Library{Source: l.Source(), Funcs: l.goFuncs()}
}

// AsUpdate returns what would give a saved job the code and params of this one.
func (j *Job) AsUpdate() Update { return Update{Program: j.program.file, Params: j.given} }

// Update returns a snapshot as it goes on under an update, and a report. The failed tasks stand before what
// has failed. The job gives the library and the limit of memory, and stays as it is.
func (j *Job) Update(s *wire.Snapshot, u Update, failed []string) (snapshot []byte, report string, err error) {
	if err := j.checkSeed(s); err != nil {
		return nil, "", err
	}
	library := j.program.library
	params, err := library.paramsOf(u, s.Job.Params)
	if err != nil {
		return nil, "", err
	}
	// The old state may be over the limit, and the update be its cure.
	memory := max(cmp.Or(j.Mode().MaxMemory, s.Job.MaxMemory), Mode{}.Memory())
	updated, told, err := update.Apply(s, u.Program, update.Options{
		Library: library.forUpdate(), Params: params, OldSource: u.OldSource, Failed: failed, Memory: memory,
	})
	if err != nil {
		return nil, "", err
	}
	return slices.Concat(updated.Parts()...), told.String(), nil
}

func (l *Library) paramsOf(u Update, old []wire.Param) ([]wire.Param, error) {
	program, err := l.Load(u.Program)
	if err != nil {
		return nil, fmt.Errorf("the new program %w", err)
	}
	given := map[string]string{}
	for _, param := range old {
		if u.KeepsParams && slices.ContainsFunc(program.Params(), func(p Param) bool { return p.Name == param.Name }) {
			given[param.Name] = param.Value
		}
	}
	maps.Copy(given, u.Params)
	started, err := program.Start(given, new(uint64(0)), Mode{})
	if err != nil {
		return nil, err
	}
	started.main.Close()
	return started.facts.Params, nil
}

// Resume returns the job in any snapshot, with this one's library and mode.
func (j *Job) Resume(snapshot []byte) (*Job, error) {
	return j.program.library.Resume(snapshot, j.mode)
}

// ResumeUpdated is Resume for a snapshot that Update has made of a former one, which is still the one on disk.
func (j *Job) ResumeUpdated(snapshot, former []byte) (*Job, error) {
	updated, err := j.Resume(snapshot)
	if err == nil {
		updated.snapshot, updated.unsaved = files.Digest(wire.Root(former)), snapshot
	}
	return updated, err
}

// TakeUnsaved returns the snapshot that must be on disk before the job runs, or nil. The job does not keep it.
func (j *Job) TakeUnsaved() []byte {
	unsaved := j.unsaved
	j.unsaved = nil
	return unsaved
}
