package cluster

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/godwit-vm/godwit/host/internal/remote"
	"github.com/godwit-vm/godwit/host/internal/store"
	"github.com/godwit-vm/godwit/internal/disk"
)

// This file holds the reports that runs leave of their ends, for those who were not watching.

const (
	reportFolder = "ended"
	// A report's name ends in one of these. Each kind has its own mostReports, so that successes push out no failure.
	successSuffix, otherSuffix = ".done", ".stopped"
	mostReports                = 20
	// reportAfter spares a brief success the cost of a file, unless it was given a name.
	reportAfter = time.Second
	// reportedOutput is how many bytes from the end of the output are kept.
	reportedOutput = 64 << 10
)

// A Report is what a run that was not detached has left of itself.
type Report struct {
	Name    string    `json:"name"`
	Started time.Time `json:"started"`
	Ending  Ending    `json:"ending"`
	History History   `json:"history"`
	// Output is the end of what it printed, and OutputCut says that there was more.
	Output    []Printed `json:"output"`
	OutputCut bool      `json:"output_cut"`
	// WayOn is nil unless the job was saved.
	WayOn *WayOn `json:"way_on,omitzero"`
}

// Printed is a stretch of one of a job's streams. It is bytes, since a character may be split between two.
type Printed struct {
	Bytes  []byte `json:"bytes"`
	Stderr bool   `json:"stderr"`
}

// A WayOn is where a job is saved, and how to go on from that. The Command is to be given in the Folder.
type WayOn struct {
	Path    string `json:"path"`
	Advice  string `json:"advice"`
	Command string `json:"command"`
	Folder  string `json:"folder"`
}

// An Adviser says how to go on from where a run with this error has left its job.
type Adviser func(left Left, err error) (advice, command string)

// LeaveReport has a run leave a [Report]. It is no field of the options, since those are promised to embedders for good.
func LeaveReport(options *RunOptions, advise Adviser) { options.advise = advise }

// Reports lists the ids of those that there are, in the order in which their runs ended. A report never changes.
func (c *Cluster) Reports() (ids []string, err error) {
	if c.Folder() == "" {
		return nil, nil
	}
	entries, err := os.ReadDir(c.reportPath(""))
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	for _, entry := range entries {
		if suffix := filepath.Ext(entry.Name()); suffix == successSuffix || suffix == otherSuffix {
			ids = append(ids, entry.Name())
		}
	}
	return ids, nil
}

// Report reads one. It reports false if that has gone, is damaged, or is of a later release.
func (c *Cluster) Report(id string) (Report, bool) {
	report, found, _ := disk.ReadRecord[Report](c.reportPath(id), noteFormat)
	return report, found
}

func (c *Cluster) reportPath(id string) string { return filepath.Join(c.Folder(), reportFolder, id) }

// leaveReport must come before the home is closed, so that a job is never both unlisted and unreported.
func (a *attached) leaveReport(ending Ending, isSaved bool, err error) {
	advise, entry := a.options.advise, a.home.Entry
	isTrifle := err == nil && a.options.Name == "" && time.Since(entry.Started) < reportAfter
	// A home that cannot be opened has no folder, or one of a later release.
	if advise == nil || isTrifle || a.home.Open() != nil {
		return
	}
	if err != nil && ending.Code == 0 { // The program succeeded, and what came after did not.
		ending.Code, ending.Problem = remote.CodeFailed, err.Error()
	}
	report := Report{Name: entry.Name, Started: entry.Started, Ending: ending, History: remote.HistoryOf(a.job, entry.Name)}
	report.Output, report.OutputCut = tailOf(a.home.Transcript)
	if isSaved {
		way := new(WayOn)
		way.Advice, way.Command = advise(a.left, err)
		way.Path, _ = filepath.Abs(a.left.Path) // Without a working folder, neither is shown.
		way.Folder, _ = os.Getwd()
		report.WayOn = way
	}
	suffix := otherSuffix
	if err == nil {
		suffix = successSuffix
	}
	id := fmt.Sprintf("%020d-%s%s", ending.At.UnixNano(), entry.ID, suffix)
	if a.cluster.writeReport(id, report) == nil { // The run has told its own terminal all this.
		a.cluster.trimReports(id)
	}
}

// writeReport does not wait for the disk, since the run's exit would. A record that a crash has torn fails its checksum.
func (c *Cluster) writeReport(id string, report Report) error {
	text, err := disk.AppendRecords(noteFormat.Line(), report)
	if err != nil {
		return err
	}
	if err := os.MkdirAll(c.reportPath(""), 0o700); err != nil {
		return err
	}
	return os.WriteFile(c.reportPath(id), text, 0o600)
}

// trimReports removes the oldest of the same kind as a new one, which stays even if the clock was set back.
func (c *Cluster) trimReports(newest string) {
	ids, _ := c.Reports() // The folder has just been written to.
	others := slices.DeleteFunc(ids, func(id string) bool { return id == newest || !strings.HasSuffix(id, filepath.Ext(newest)) })
	for _, id := range others[:max(len(others)+1-mostReports, 0)] {
		_ = os.Remove(c.reportPath(id)) // Another run may have been quicker.
	}
}

// tailOf returns the last bytes of a transcript that is in memory, and whether there were more.
func tailOf(t *store.Transcript) (tail []Printed, cut bool) {
	size := 0
	for at := int64(0); at < t.Size(); {
		chunk, err := t.Read(at)
		if err != nil {
			break
		}
		if len(tail) == 0 || tail[len(tail)-1].Stderr != chunk.Stderr {
			tail = append(tail, Printed{Stderr: chunk.Stderr})
		}
		last := &tail[len(tail)-1]
		last.Bytes = append(last.Bytes, chunk.Text...)
		size += len(chunk.Text)
		at = chunk.Next
	}
	cut = size > reportedOutput
	for size > reportedOutput {
		dropped := min(size-reportedOutput, len(tail[0].Bytes))
		size -= dropped
		tail[0].Bytes = tail[0].Bytes[dropped:]
		if len(tail[0].Bytes) == 0 {
			tail = tail[1:]
		}
	}
	return tail, cut
}
