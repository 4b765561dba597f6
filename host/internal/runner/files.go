package runner

import (
	"crypto/rand"

	"github.com/godwit-vm/godwit/host/internal/files"
	"github.com/godwit-vm/godwit/wire"
)

// This file keeps a job's snapshots and its files in step.

// A Journal says where a job notes what it does to files between two saves. The zero value notes nothing.
type Journal struct {
	// Path is the journal's. If there is none yet, the job takes up the one at Earlier.
	Path, Earlier string
	// KeepPrevious is for a job that may go on from the save before its last.
	KeepPrevious bool
	// Replicated says that another host may go on from a copy of the journal.
	Replicated bool
	// Life, if not empty, names the job at the hosts whose shares it writes to.
	Life string
	// OwnFiles says that nobody but the job can reach its files, so they need no check.
	OwnFiles bool
}

// Files returns the server of the job's files, or nil if it was given none.
func (j *Job) Files() *files.Server { return j.surroundings.Files.Home }

// TakeUp checks that the files agree with the job, and reports whether it will
// repeat the work of a killed run. Call it before the job runs.
func (j *Job) TakeUp(journal Journal) (repeats bool, err error) {
	if program := j.source.Program(); !program.ChangesFiles() && (!journal.Replicated || !program.CallsOut()) {
		journal.Path, journal.Earlier = "", ""
	}
	if j.Files() == nil || journal.Path == "" && (j.takenUp || len(j.source.Facts().Files) == 0) {
		j.takenUp = true
		return false, nil
	}
	start := j.source.FilesStart()
	start.Journal, start.Earlier, start.KeepPrevious, start.Life = journal.Path, journal.Earlier, journal.KeepPrevious, journal.Life
	start.Input = j.surroundings.Input.Place
	if j.takenUp { // It has run since its snapshot, so no journal can follow it until it is saved.
		start.Snapshot = rand.Text()
	}
	if j.takenUp || journal.OwnFiles {
		start.Stamps = nil
	}
	past, err := j.Files().Resume(start)
	if err != nil {
		return false, err
	}
	j.takenUp, j.logs = true, past.Logs
	if past.Input != nil && past.Input.Lines >= j.source.Facts().Input.Lines {
		j.surroundings.Input.GoTo(*past.Input)
	}
	if past.Seed != nil && j.keeper == nil {
		return true, j.reseed(*past.Seed)
	}
	return len(past.Logs) > 0, nil
}

// reseed has a job that was killed before its first save draw the same random numbers again.
func (j *Job) reseed(seed uint64) error {
	again, err := j.source.Reseeded(seed)
	if err != nil {
		return err
	}
	j.source.Main().Close()
	j.source = again
	again.Main().Settle(j.surroundings)
	return nil
}

// A snapshot is a .gws file, and what its tasks know of files.
type snapshot struct {
	file  *wire.File
	tasks map[string]files.Saved
}

// snapshot looks at files, so it must not hold the lock.
func (j *Job) snapshot(facts wire.Job, ledger *wire.Ledger) (snapshot, error) {
	tasks := j.source.Program().SavedFiles(ledger)
	// Until the job has run, its files are still to be compared with the stamps that it came with.
	if j.Files() != nil && j.takenUp {
		facts.Files = j.Files().Stamps(tasks)
	}
	s := wire.Snapshot{Program: j.source.Program().File(), Job: facts}
	s.SetTasks(ledger)
	file, err := s.File()
	return snapshot{file, tasks}, err
}

// snapshotParts is snapshot for a file that is wanted in memory.
func (j *Job) snapshotParts(facts wire.Job, ledger *wire.Ledger) ([][]byte, error) {
	s, err := j.snapshot(facts, ledger)
	if err != nil {
		return nil, err
	}
	return s.file.Parts()
}

// handles finds those in the job's states and messages, for its keeper.
type handles struct{ *Job }

func (h handles) InState(saved *wire.Checkpoint) ([]string, error) {
	return h.source.Program().HandlesInState(saved, h.source.Mode())
}

func (h handles) InMessage(message []byte) ([]string, error) {
	return h.source.Program().HandlesInMessage(message, h.source.Mode())
}
