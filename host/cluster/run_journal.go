package cluster

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/godwit-vm/godwit/host/internal/files"
	"github.com/godwit-vm/godwit/host/internal/remote"
	"github.com/godwit-vm/godwit/host/internal/runner"
	"github.com/godwit-vm/godwit/internal/disk"
	"github.com/godwit-vm/godwit/internal/hint"
)

// This file makes a job's files and input agree with it when it goes on.

// An InputKind says what happens to a job's standard input when the job goes on in another run.
type InputKind int

const (
	// InputGoesOn is for one that has only new lines, such as a terminal.
	InputGoesOn InputKind = iota
	// InputStartsAgain is for a regular file. The lines that the job has had are passed over.
	InputStartsAgain
	// InputUnknown is for a pipe, which may do either. The job says so, and takes what comes.
	InputUnknown
)

// A runJournal is the journal of a run, if it has one.
type runJournal struct {
	job *runner.Job
	// snapshot is the file that it follows, and earlier the one that it first came from.
	snapshot, earlier string
	unlock            func()
	repeats           bool
	succeeded         bool
}

// takeUp readies a job's files and input. The run's own checkpoint is locked already.
func (o *RunOptions) takeUp(ctx context.Context, job *runner.Job) (*runJournal, error) {
	j := &runJournal{job: job, snapshot: o.Checkpoint, earlier: beyondLinks(o.ResumedFrom), unlock: func() {}}
	var where runner.Journal
	if j.earlier != "" {
		where.Earlier = j.earlier + remote.JournalSuffix
	}
	if j.snapshot == "" && j.earlier != "" && job.Source().Program().ChangesFiles() {
		j.borrow()
	}
	if j.snapshot != "" {
		where.Path = j.snapshot + remote.JournalSuffix
	}
	var err error
	j.repeats, err = job.TakeUp(where)
	if err == nil {
		err = j.checkFailure(o.Notice)
	}
	if err == nil {
		err = o.placeInput(ctx, job)
	}
	if err != nil {
		job.Files().Close(true)
		j.unlock()
		return nil, err
	}
	if j.snapshot != "" {
		_ = os.Remove(j.snapshot + failureSuffix) // From now on the job itself may change its inputs.
	}
	if j.repeats && j.earlier == "" && !exists(j.snapshot) {
		o.Notice(hint.Join(fmt.Sprintf("a run of this job was killed before its first save, and this one goes on from %s", where.Path),
			"to start afresh, remove that file"))
	}
	return j, nil
}

// borrow keeps the journal beside the snapshot of a job that has no checkpoint, unless
// another run has that or nothing can be written there.
func (j *runJournal) borrow() {
	if info, err := os.Stat(j.earlier); err != nil || !info.Mode().IsRegular() {
		return
	}
	unlock, err := lockCheckpoint(j.earlier)
	if err != nil {
		return
	}
	if disk.Prepare(j.earlier+remote.JournalSuffix) != nil {
		unlock()
		return
	}
	j.snapshot, j.unlock = j.earlier, unlock
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

func (o *RunOptions) placeInput(ctx context.Context, job *runner.Job) error {
	input := job.Surroundings().Input
	lines := input.Place().Lines
	switch {
	case lines == 0 || o.Input == InputGoesOn:
		return nil
	case o.Input == InputUnknown:
		o.Notice(hint.Join(fmt.Sprintf("the job had read %d lines of standard input, which is not a file now, so its place cannot be kept: all that comes is taken as new lines", lines),
			fmt.Sprintf("give only the rest, as `tail -n +%d` does, or give the whole with `< FILE`", lines+1)))
		return nil
	}
	switch same := input.Skip(ctx); {
	case ctx.Err() != nil && o.Checkpoint != "": // The checkpoint is as it was.
		return ErrPaused
	case ctx.Err() != nil:
		return ctx.Err()
	case same || job.Files().Lenient():
		return nil
	}
	return &files.ChangedError{Path: "standard input", How: fmt.Sprintf("does not begin with the %d lines that the job had read", lines)}
}

// failureSuffix names the file, beside a checkpoint, which says that the job's last run failed, and has its inputs.
const failureSuffix = ".failed"

// checkFailure is for a job whose last run may have failed. Its owner may have mended the cause, and must not get the old answer unawares.
func (j *runJournal) checkFailure(notice func(string)) error {
	snapshot := j.snapshot
	if !exists(snapshot) {
		snapshot = j.earlier
	}
	if snapshot == "" || j.job.Files() == nil {
		return nil
	}
	inputs, failed, err := disk.ReadRecord[[]files.Input](snapshot+failureSuffix, noteFormat)
	if !failed || len(inputs) == 0 && !j.repeats {
		return err
	}
	if err := j.job.Files().CheckInputs(inputs, snapshot); err != nil {
		return err
	}
	advice := fmt.Sprintf("to start afresh, remove %s", snapshot)
	if j.repeats {
		advice += fmt.Sprintf("; to do the work since its last save anew, add --%s", files.AcceptFlag)
	}
	notice(hint.Join("the job's last run failed, and this one goes on with what that one had read", advice))
	return nil
}

// noteFailure leaves the job's inputs beside the file that it would go on from, which by default is the journal's snapshot.
func (j *runJournal) noteFailure(path string, result runner.Result) {
	path = cmp.Or(path, j.snapshot)
	if !exists(path) || j.job.Files() == nil {
		return
	}
	inputs := j.job.Files().Inputs()
	if failure := result.Outcome.Failure; result.Kept && failure != nil && failure.Kind == "io" {
		// The job stands before the call that missed a file, so nothing rests on its absence.
		inputs = slices.DeleteFunc(inputs, func(in files.Input) bool { return in.Size < 0 && strings.Contains(failure.Message, in.Path) })
	}
	_ = disk.WriteRecord(path+failureSuffix, noteFormat, inputs) // The job's saves tell of a disk that fails.
}

// close keeps the journal for as long as its snapshot needs it.
func (j *runJournal) close() {
	j.job.Files().Close(!j.succeeded && exists(j.snapshot))
	j.unlock()
}

// checkResumed is for a job that is to go on elsewhere, with no journal.
func checkResumed(ctx context.Context, job *runner.Job, snapshot string) error {
	journal, err := (&RunOptions{ResumedFrom: snapshot, Notice: func(string) {}}).takeUp(ctx, job)
	if err != nil {
		return err
	}
	journal.close()
	if journal.repeats {
		return hint.Errorf("the job has changed files since %s was saved, and must repeat that work here", snapshot).
			Suggest("resume it without --detach, and take it out with `godwit pause` once it has caught up")
	}
	return nil
}
