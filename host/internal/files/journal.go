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
	"time"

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
)

// A header is a journal's first line.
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

	file      *os.File // Nil while it rests.
	started   bool     // The file has this process's history.
	grown     int
	compactAt int

	began   time.Time
	syncing time.Duration // In all.
	later   *time.Timer
	laterAt time.Time

	// The keeper adds to waiting, and must not wait for the disk to do so.
	waitingMu   sync.Mutex
	waiting     []logPart
	sinceSave   int // Bytes of logs and records.
	withoutLogs bool
}

// bootID is empty on a system that does not say.
var bootID = sync.OnceValue(func() string {
	id, _ := os.ReadFile("/proc/sys/kernel/random/boot_id")
	return string(bytes.TrimSpace(id))
})

// takeLog adds to what is written with the next change.
func (j *journal) takeLog(part logPart) {
	j.waitingMu.Lock()
	defer j.waitingMu.Unlock()
	if j.withoutLogs {
		return
	}
	j.sinceSave += len(part.Data)
	if n := len(j.waiting); n > 0 && j.waiting[n-1].Task == part.Task && j.waiting[n-1].end() == part.At {
		j.waiting[n-1].Data = append(j.waiting[n-1].Data, part.Data...)
		return
	}
	part.Data = slices.Clone(part.Data)
	j.waiting = append(j.waiting, part)
	j.sinceSave += len(part.Task) + 64
}

// charge brings the next save nearer.
func (j *journal) charge(bytes int) {
	j.waitingMu.Lock()
	defer j.waitingMu.Unlock()
	j.sinceSave += bytes
}

// record writes the logs so far, and then some records.
func (j *journal) record(h *history, records ...record) error {
	if !j.started || j.grown > j.compactAt {
		if err := j.compact(h); err != nil {
			return j.failed(err)
		}
	}
	var lines []byte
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
	j.charge(128 * len(records))
	for i := range waiting {
		lines = appendLine(lines, record{Log: &waiting[i]})
	}
	j.logs = append(j.logs, waiting...)
	for _, r := range records {
		lines = appendLine(lines, r)
	}
	if err := j.write(lines); err != nil {
		return j.failed(err)
	}
	if j.syncing > syncAllowance+time.Since(j.began)/syncShare {
		j.syncLater()
		return nil
	}
	return j.failed(j.sync())
}

// add writes a record that nothing has to wait for. If that fails, the next record writes all anew.
func (j *journal) add(r record) { _ = j.failed(j.write(appendLine(nil, r))) }

func (j *journal) failed(err error) error {
	if err == nil {
		return nil
	}
	j.started = false
	return fmt.Errorf("cannot note it in %s: %v", filepath.Base(j.path), problemOf(err))
}

func appendLine[Line header | record](text []byte, line Line) []byte {
	encoded, _ := json.Marshal(line) // No field can fail to encode.
	return append(append(text, encoded...), '\n')
}

func (j *journal) write(lines []byte) (err error) {
	if j.file == nil {
		j.file, err = os.OpenFile(j.path, os.O_WRONLY|os.O_APPEND, 0)
		if err != nil {
			return err
		}
	}
	j.grown += len(lines)
	_, err = j.file.Write(lines)
	return err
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
	j.Format, j.Boot = JournalVersion, bootID()
	text := appendLine(nil, j.header)
	for _, task := range slices.Sorted(maps.Keys(h.tasks)) {
		text = appendLine(text, record{Task: h.tasks[task]})
	}
	for i := range h.changes {
		text = appendLine(text, record{Past: &h.changes[i]})
	}
	for _, path := range slices.Sorted(maps.Keys(h.surplus)) {
		text = appendLine(text, record{Surplus: new(h.surplus[path])})
	}
	if len(h.outdated) > 0 {
		text = appendLine(text, record{Outdated: slices.Collect(maps.Keys(h.outdated))})
	}
	for i := range j.logs {
		text = appendLine(text, record{Log: &j.logs[i]})
	}
	if j.input != nil {
		text = appendLine(text, record{Input: j.input})
	}
	err := disk.WritePrivate(j.path, text)
	j.started, j.grown, j.compactAt = err == nil, 0, max(leastCompacted, 4*len(text))
	return err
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
func readLines[Line any](path string, text []byte) (lines []Line, err error) {
	for line := range bytes.Lines(text) {
		var decoded Line
		switch {
		case json.Unmarshal(line, &decoded) == nil:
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
