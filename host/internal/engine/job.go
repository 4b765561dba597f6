package engine

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"time"

	"github.com/godwit-vm/godwit/host/internal/files"
	"github.com/godwit-vm/godwit/internal/host/update"
	"github.com/godwit-vm/godwit/wire"
)

// ErrOtherJob says that a snapshot is of another program, or has other params.
var ErrOtherJob = errors.New("it is the checkpoint of another job")

// A Job is a run of a program that has yet to be set going: the facts that its
// tasks share, its main task, and the records of any others.
type Job struct {
	program *Program
	facts   wire.Job
	mode    Mode // As asked for: where it gives no limit, the one in facts holds.
	main    *Task
	ledger  *wire.Ledger // Of the snapshot that it came from, if that had one.
	format  int
	given   map[string]string // The params that it was started with.
	// seedGiven says that another seed would make it another job.
	seedGiven bool
	// snapshot is the digest of the one that it came from, if it may have a journal.
	snapshot string
	unsaved  []byte // See ResumeUpdated.
}

// Start makes a job that stands at the start of its program. With no seed, the system gives one.
func (p *Program) Start(params map[string]string, seed *uint64, mode Mode) (*Job, error) {
	j := &Job{program: p, mode: mode, main: p.newTask(mode), given: maps.Clone(params), seedGiven: seed != nil}
	options := j.main.options()
	options.Seed = *cmp.Or(seed, new(rand.Uint64()))
	j.facts.Seed = &options.Seed
	j.main.vm = p.loaded.NewTask(options)
	set, err := p.setParams(j.main, params)
	if err != nil {
		j.main.Close()
		return nil, err
	}
	j.facts.Params = set
	return j, nil
}

// Reseeded returns a job that has not run as it would be with another seed.
func (j *Job) Reseeded(seed uint64) (*Job, error) { return j.program.Start(j.given, &seed, j.mode) }

// Blank makes a job whose main task only holds the place of one that is elsewhere.
func (p *Program) Blank(mode Mode, elapsed time.Duration) *Job {
	j := &Job{program: p, mode: mode, main: p.newTask(mode)}
	j.main.vm, j.main.elapsedBefore = p.loaded.NewTask(j.main.options()), elapsed
	return j
}

// Resume makes a job from a snapshot.
func Resume(snapshot []byte, mode Mode) (*Job, error) { return (*Library)(nil).Resume(snapshot, mode) }

// Resume makes a job from a snapshot, and binds it to the library.
func (l *Library) Resume(snapshot []byte, mode Mode) (*Job, error) {
	s, err := wire.DecodeSnapshot(snapshot, nil)
	if err != nil {
		return nil, err
	}
	return l.resume(s, snapshot, nil, mode)
}

// Restored returns the job as a snapshot of the same params and source has it. Comments and layout may differ.
func (j *Job) Restored(snapshot []byte) (*Job, error) {
	s, err := wire.DecodeSnapshot(snapshot, j.program.file)
	if err != nil {
		return nil, err
	}
	if s.Program.Source != j.program.file.Source {
		relabelled, same := update.Relabel(s.Program, j.program.file, j.program.library.forUpdate())
		if !same {
			return nil, fmt.Errorf("%w: another program made it, or the source has changed since", ErrOtherJob)
		}
		s.Program = relabelled
	}
	if !slices.Equal(s.Job.Params, j.facts.Params) {
		return nil, fmt.Errorf("%w: it was made with %s, and this run has %s", ErrOtherJob, spell(s.Job.Params), spell(j.facts.Params))
	}
	if err := j.checkSeed(s); err != nil {
		return nil, err
	}
	restored, err := j.program.library.resume(s, snapshot, j.program, j.mode)
	if err == nil {
		restored.given, restored.seedGiven = j.given, j.seedGiven
	}
	return restored, err
}

func (j *Job) checkSeed(s *wire.Snapshot) error {
	if j.seedGiven && s.Job.Seed != nil && j.facts.Seed != nil && *s.Job.Seed != *j.facts.Seed {
		return fmt.Errorf("%w: it was made with the seed %d, and this run has %d", ErrOtherJob, int64(*s.Job.Seed), int64(*j.facts.Seed))
	}
	return nil
}

// Given returns the values that params were given, as text.
func (j *Job) Given() []string {
	values := slices.Sorted(maps.Values(j.given))
	for _, p := range j.facts.Params {
		values = append(values, p.Value)
	}
	return values
}

// Identity is the same for two jobs of which one could go on from the other's checkpoint.
func (j *Job) Identity() string { return fmt.Sprintf("%x %q", j.program.file.Source, j.facts.Params) }

func spell(params []wire.Param) string {
	words := make([]string, len(params))
	for i, p := range params {
		words[i] = p.Name + "=" + p.Value
	}
	return cmp.Or(strings.Join(words, " "), "the default params")
}

// resume always goes on with the snapshot's own bytecode: its positions mean
// nothing in what another release makes of the same source.
func (l *Library) resume(s *wire.Snapshot, data []byte, known *Program, mode Mode) (*Job, error) {
	if len(s.Tasks) > 1 && s.Ledger == nil {
		return nil, fmt.Errorf("%w: it has several tasks and no ledger", wire.ErrDamaged)
	}
	j := &Job{program: known, facts: s.Job, mode: mode, ledger: s.Ledger, format: s.Format}
	var err error
	if known == nil || known.file != s.Program {
		j.program, err = l.Load(s.Program)
		if err != nil {
			return nil, err
		}
	}
	if j.program.mayJournal() {
		j.snapshot = files.Digest(wire.Root(data))
	}
	j.main, err = j.program.Load(s.State(0), j.Mode())
	if err != nil {
		return nil, err
	}
	return j, nil
}

// FilesStart returns what the files of a job that has not run must agree with.
func (j *Job) FilesStart() files.Start {
	start := files.Start{
		Job: j.Identity(), Snapshot: j.snapshot, Seed: j.facts.Seed, SeedGiven: j.seedGiven, Stamps: j.facts.Files,
		Tasks: map[string]files.Saved{"": {Notes: j.main.fileNotes}},
	}
	if j.ledger != nil {
		start.Tasks = j.program.SavedFiles(j.ledger)
	}
	return start
}

// SavedFiles returns what the tasks of a ledger know of files, by their ids.
func (p *Program) SavedFiles(ledger *wire.Ledger) map[string]files.Saved {
	if !p.opensFiles() && !p.mayJournal() {
		return nil
	}
	tasks := make(map[string]files.Saved, len(ledger.Live))
	for i := range ledger.Live {
		r := &ledger.Live[i]
		var facts wire.Task
		if !r.Saved.Raw {
			facts, _ = wire.PackedTask(r.Saved.State).Facts() // Whoever loads the task refuses it.
		}
		tasks[r.ID] = files.Saved{
			Notes: []byte(facts.Files), LogEnd: r.Saved.Marks.Log + uint64(len(r.Since.Log)), Children: r.Saved.Marks.Children,
			Repeats: len(r.Since.Log) > 0 || r.Since.Effects > r.Saved.Marks.Effects,
		}
	}
	return tasks
}

// TakeLedger returns what the job's snapshot said beside the main task's state,
// or nil. The job does not keep it.
func (j *Job) TakeLedger() *wire.Ledger {
	ledger := j.ledger
	j.ledger = nil
	return ledger
}

// Program returns what the job runs.
func (j *Job) Program() *Program { return j.program }

// Main returns the main task.
func (j *Job) Main() *Task { return j.main }

// Format returns that of the snapshot from which the job came, or 0.
func (j *Job) Format() int { return j.format }

// Mode returns how the job's tasks are run.
func (j *Job) Mode() Mode {
	mode := j.mode
	mode.MaxMemory, mode.MaxSteps = cmp.Or(mode.MaxMemory, j.facts.MaxMemory), cmp.Or(mode.MaxSteps, j.facts.MaxSteps)
	return mode
}

// HearReports has a job that has not run send its home each task.report.
func (j *Job) HearReports() { j.mode.Reports = true }

// Facts returns what a snapshot holds beside the program and the tasks.
func (j *Job) Facts() wire.Job {
	facts, mode := j.facts, j.Mode()
	facts.MaxMemory, facts.MaxSteps = mode.MaxMemory, mode.MaxSteps
	return facts
}
