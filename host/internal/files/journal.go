package files

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/godwit-vm/godwit/host/internal/replay"
	"github.com/godwit-vm/godwit/internal/disk"
	"github.com/godwit-vm/godwit/internal/hint"
	"github.com/godwit-vm/godwit/wire"
)

// JournalVersion is the format of a journal. One that names none has format 1.
const JournalVersion = 2

const (
	// leastCompacted is the growth at which a journal is written anew, if no save does that.
	leastCompacted = 4 << 20
	// A record is synced before its change is made, for as long as that takes at most
	// syncAllowance and one part in syncShare of the time. Otherwise it is within syncDelay.
	syncAllowance = 5 * time.Millisecond
	syncShare     = 20
	syncDelay     = 50 * time.Millisecond
	// About how many bytes a record takes, and a part of a log beside its data.
	recordCost, partCost = 128, 64
)

// A header is a journal's first line. It is plain JSON, as every release expects. The rest is a [disk.Log].
type header struct {
	Format int    `json:"format"`
	Job    string `json:"job"`
	// Life is the same for all the runs that go on from one another through this journal.
	Life string  `json:"life"`
	Seed *uint64 `json:"seed,omitzero"`
	// Bases are the digests of the snapshots that it can follow. "" is the job's start.
	Bases []string `json:"bases"`
	// Boot tells whether the machine has been restarted since, and so may have lost the last lines.
	Boot string `json:"boot,omitzero"`
}

// A record is any later line. It has one field.
type record struct {
	// Change is about to be made. Unless it is a run of writes, Made follows.
	Change *change `json:"change,omitzero"`
	Made   *bool   `json:"made,omitzero"`
	// Refused has those of its runs that have landed nowhere.
	Refused *change  `json:"refused,omitzero"`
	Command *command `json:"command,omitzero"`
	// Base is a snapshot that is about to be written.
	Base  string      `json:"base,omitzero"`
	Log   *logPart    `json:"log,omitzero"`
	Input *wire.Input `json:"input,omitzero"`

	// These hold the history up to the last compaction.
	Task     *taskHistory `json:"task,omitzero"`
	Past     *change      `json:"past,omitzero"`
	Surplus  *stretch     `json:"surplus,omitzero"`
	Outdated []wire.Stamp `json:"outdated,omitzero"`
}

// A logPart is some of a task's log, from a position.
type logPart struct {
	Task string `json:"task,omitzero"`
	At   uint64 `json:"at"`
	Data []byte `json:"data"`
}

func (p *logPart) end() uint64 { return p.At + uint64(len(p.Data)) }

// A journal keeps a server's history, and the tasks' logs that led to it, for the
// process that follows a killed one. The server's lock guards it.
//
// Invariant: it has each change and command before the files do, and all the answers that any
// task had reported before that. Later answers have led to nothing, and are left out,
// so that a job which failed on one gets a fresh one next time.
type journal struct {
	header
	path  string
	logs  []logPart
	input *wire.Input
	// readInput may be nil.
	readInput func() wire.Input
	// settled are the bases that are known to be on disk.
	settled []string
	// previous is the save before the last, if the journal must be able to follow that too.
	keepsPrevious bool
	previous      map[string]Saved

	file      *disk.Log // Nil while it rests.
	started   bool      // The file has this process's history.
	grown     int
	compactAt int

	began   time.Time
	syncing time.Duration // In all.
	later   *time.Timer
	laterAt time.Time

	// The keeper adds to waiting, and must not wait for the disk to do so.
	waitingMu   sync.Mutex
	waiting     []logPart
	withoutLogs bool
	// sinceSave is about how many bytes of logs and records have come. It brings the next save nearer.
	sinceSave atomic.Int64
}

// bootID is empty on a system that does not say.
var bootID = sync.OnceValue(func() string {
	id, _ := os.ReadFile("/proc/sys/kernel/random/boot_id")
	return string(bytes.TrimSpace(id))
})

// takeLog adds to what is written with the next change.
func (j *journal) takeLogs(parts []replay.Part) {
	j.waitingMu.Lock()
	defer j.waitingMu.Unlock()
	for _, part := range parts {
		j.takeLog(logPart(part))
	}
}

func (j *journal) takeLog(part logPart) {
	if j.withoutLogs {
		return
	}
	j.sinceSave.Add(int64(len(part.Data)))
	if n := len(j.waiting); n > 0 && j.waiting[n-1].Task == part.Task && j.waiting[n-1].end() == part.At {
		j.waiting[n-1].Data = append(j.waiting[n-1].Data, part.Data...)
		return
	}
	part.Data = slices.Clone(part.Data)
	j.waiting = append(j.waiting, part)
	j.sinceSave.Add(int64(len(part.Task) + partCost))
}

// record writes the logs so far, and then some records.
func (j *journal) record(h *history, records ...record) error {
	if !j.started || j.grown > j.compactAt {
		if err := j.compact(h); err != nil {
			return j.failed(err)
		}
	}
	// The input comes first: the log of each line but a task's last is here before the next is asked for.
	if j.readInput != nil {
		if input := j.readInput(); input.Lines > 0 && (j.input == nil || input.Lines != j.input.Lines) {
			j.input = &input
			records = slices.Insert(records, 0, record{Input: j.input})
		}
	}
	j.waitingMu.Lock()
	waiting := j.waiting
	j.waiting = nil
	j.waitingMu.Unlock()
	j.sinceSave.Add(int64(recordCost * len(records)))
	j.logs = append(j.logs, waiting...)
	if err := j.write(append(logRecords(waiting), records...)...); err != nil {
		return j.failed(err)
	}
	if j.syncing > syncAllowance+time.Since(j.began)/syncShare {
		j.syncLater()
		return nil
	}
	return j.failed(j.sync())
}

// add writes a record that nothing has to wait for. If that fails, the next record writes all anew.
func (j *journal) add(r record) { _ = j.failed(j.write(r)) }

func (j *journal) failed(err error) error {
	if err == nil {
		return nil
	}
	j.started = false
	return fmt.Errorf("cannot note it in %s: %v", filepath.Base(j.path), problemOf(err))
}

func logRecords(parts []logPart) (records []record) {
	for i := range parts {
		records = append(records, record{Log: &parts[i]})
	}
	return records
}

func (j *journal) write(records ...record) (err error) {
	if j.file == nil {
		j.file, err = disk.OpenLog(j.path, os.O_WRONLY, 0)
		if err != nil {
			return err
		}
	}
	lines, _ := disk.AppendRecords(nil, records...) // No field can fail to encode.
	j.grown += len(lines)
	return j.file.Append(lines)
}

func (j *journal) sync() error {
	began := time.Now()
	err := j.file.Sync()
	j.syncing += time.Since(began)
	return err
}

func (j *journal) syncLater() {
	if time.Now().Before(j.laterAt) {
		return
	}
	path := j.path
	j.laterAt = time.Now().Add(syncDelay)
	j.later = time.AfterFunc(syncDelay, func() {
		if file, err := os.OpenFile(path, os.O_WRONLY, 0); err == nil {
			_, _ = file.Sync(), file.Close() // A save reports a disk that fails.
		}
	})
}

// rest closes the file until the next record.
func (j *journal) rest() {
	if j != nil && j.file != nil {
		_ = j.file.Close() // Each write has been checked.
		j.file = nil
	}
}

// compact writes all that is still needed in place of the journal.
func (j *journal) compact(h *history) error {
	j.rest()
	records := append(h.records(), logRecords(j.logs)...)
	if j.input != nil {
		records = append(records, record{Input: j.input})
	}
	j.Format, j.Boot = JournalVersion, bootID()
	text, _ := json.Marshal(j.header) // No field can fail to encode.
	text, _ = disk.AppendRecords(append(text, '\n'), records...)
	err := disk.WritePrivate(j.path, text)
	j.started, j.grown, j.compactAt = err == nil, 0, max(leastCompacted, 4*len(text))
	return err
}

// records returns those from which [Server.replay] builds the same history.
func (h *history) records() (records []record) {
	for _, task := range slices.Sorted(maps.Keys(h.tasks)) {
		records = append(records, record{Task: h.tasks[task]})
	}
	for i := range h.changes {
		records = append(records, record{Past: &h.changes[i]})
	}
	for _, path := range slices.Sorted(maps.Keys(h.surplus)) {
		records = append(records, record{Surplus: new(h.surplus[path])})
	}
	if len(h.outdated) > 0 {
		records = append(records, record{Outdated: slices.Collect(maps.Keys(h.outdated))})
	}
	return records
}

func (j *journal) remove() error {
	j.rest()
	j.started = false
	if j.later != nil {
		j.later.Stop()
	}
	err := os.Remove(j.path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	return err
}

// readLines decodes the lines that follow a journal's first.
func readLines[Line any](path string, text []byte, parse func([]byte) (Line, bool)) (lines []Line, err error) {
	for line := range bytes.Lines(text) {
		switch decoded, sound := parse(line); {
		case sound:
			lines = append(lines, decoded)
		case bytes.Contains(line, []byte{0}): // A power cut leaves zeros for what had not reached the disk.
			return lines, nil
		case bytes.HasSuffix(line, []byte("\n")): // The last may have been cut short by the kill.
			return nil, damaged(path, len(lines)+2)
		}
	}
	return lines, nil
}

func damaged(path string, line int) error {
	return hint.Errorf("%s is damaged at line %d", path, line).Suggest("remove it to go on; the changes to files since the last save are then made again")
}
