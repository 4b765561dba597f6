package sweep

import (
	"bytes"
	"cmp"
	"errors"
	"io/fs"
	"maps"
	"os"
	"runtime"
	"slices"
	"sync"

	"github.com/godwit-vm/godwit/internal/disk"
	"github.com/godwit-vm/godwit/internal/hint"
)

// This file keeps what a sweep has finished and spent, in a file that only
// grows. A line that is torn or damaged costs its own point, and no other.

const startAfresh = "it has been kept: give another --out, or remove it to start afresh"

// The reasons why a journal is refused. It is then left as it was.
var (
	ErrOtherSweep = hint.Errorf("it is the journal of another sweep").Suggest(startAfresh)
	ErrNotJournal = hint.Errorf("it is not a sweep's journal, or its start is damaged").Suggest(startAfresh)
	ErrBusy       = hint.Errorf("another sweep is writing to it").Suggest("wait for that one to end, or give this one another --out; `godwit ps` lists it")
	ErrTooNew     = hint.Errorf("a later release of godwit wrote it").Suggest("use that release, or a later one")
)

// A Journal is an open one. Any goroutine may use it.
type Journal struct {
	log   *disk.Log
	lock  *disk.Lock
	sweep Definition
	// Fresh says that this process began it, and Damaged how many lines it had to pass over.
	Fresh   bool
	Damaged int

	mu         sync.Mutex
	index      index
	ok, failed int64
	spent      float64
	begun      map[int64]Use
	fields     map[string]place
}

// A place is where a field is first seen, in point order.
type place struct{ point, position int64 }

// OpenJournal takes up the sweep's journal at path, or begins one.
func OpenJournal(path string, sweep Definition) (_ *Journal, err error) {
	j := &Journal{sweep: sweep, index: index{}, begun: map[int64]Use{}, fields: map[string]place{}}
	j.log, err = disk.OpenLog(path, os.O_RDWR|os.O_CREATE, 0o666)
	if err != nil {
		return nil, cause(err)
	}
	if runtime.GOOS == "windows" {
		path += ".lock" // There a lock also keeps its holder's other handles out.
	}
	j.lock, err = disk.TakeLock(path, 0)
	if errors.Is(err, disk.ErrLocked) {
		err = ErrBusy
	}
	if err != nil {
		return nil, errors.Join(cause(err), j.log.Close())
	}
	if err := j.load(); err != nil {
		return nil, errors.Join(cause(err), j.log.Close(), j.lock.Close())
	}
	return j, nil
}

// cause leaves out the path, which the caller has.
func cause(err error) error {
	if failure, ok := errors.AsType[*fs.PathError](err); ok {
		return failure.Err
	}
	return err
}

// load takes in the sound records, and cuts off what follows the last.
func (j *Journal) load() error {
	lines := j.log.Lines()
	end, err := j.loadStart(lines)
	if err != nil || j.Fresh {
		return err
	}
	var costs float64
	for at, bad := end, 0; ; {
		line, err := lines.At(at)
		if err != nil {
			return err
		} else if len(line) == 0 {
			break
		}
		if r, sound := disk.ParseRecord[record](line); sound && (r.Row == nil || r.Row.Point >= 0 && r.Row.Point < j.sweep.Points) {
			if r.Row != nil && !r.Row.Failed && !j.index.get(r.Row.Point).ok() {
				costs += r.Row.Cost
			}
			j.note(r, at)
			end, j.Damaged, bad = at+int64(len(line)), j.Damaged+bad, 0
		} else {
			bad++
		}
		at += int64(len(line))
	}
	j.spent = max(j.spent, costs) // Rows may have outlived the record of what they cost.
	return j.log.Cut(end)
}

// loadStart checks whose journal it is, and returns the offset of the records that follow.
func (j *Journal) loadStart(lines *disk.LineReader) (int64, error) {
	first, err := lines.At(0)
	switch {
	case err != nil:
		return 0, err
	case journalFormat.VersionOf(first) > JournalVersion:
		return 0, ErrTooNew
	case !bytes.HasPrefix(journalFormat.Line(), first):
		return 0, ErrNotJournal
	}
	second, err := lines.At(int64(len(first)))
	switch r, sound := disk.ParseRecord[record](second); {
	case err != nil:
		return 0, err
	case !bytes.HasSuffix(second, []byte("\n")): // Its writer died before it had begun.
		text, err := disk.AppendRecords(journalFormat.Line(), record{Sweep: &j.sweep})
		j.Fresh = true
		return 0, cmp.Or(err, j.log.Cut(0), j.log.Append(text))
	case !sound || r.Sweep == nil:
		return 0, ErrNotJournal
	case r.Sweep.ID != j.sweep.ID && r.Sweep.What == j.sweep.What:
		return 0, hint.Errorf("%w: the program or the table has changed since", ErrOtherSweep)
	case r.Sweep.ID != j.sweep.ID:
		return 0, hint.Errorf("%w: %s", ErrOtherSweep, r.Sweep.What)
	}
	return int64(len(first) + len(second)), nil
}

func (j *Journal) note(r record, offset int64) {
	switch {
	case r.Spent != nil:
		j.spent = *r.Spent
	case r.Begun != nil:
		j.begun[r.Begun.Point] = r.Begun.Use
	case r.Row != nil:
		if old := j.index.set(r.Row.Point, entryAt(offset, r.Row.Failed)); old.ok() {
			j.ok--
		} else if old != 0 {
			j.failed--
		}
		delete(j.begun, r.Row.Point)
		if r.Row.Failed {
			j.failed++
		} else {
			j.ok++
		}
		for i, field := range r.Row.Result {
			if seen, ok := j.fields[field.Name]; !ok || seen.point > r.Row.Point {
				j.fields[field.Name] = place{r.Row.Point, int64(i)}
			}
		}
	}
}

func (j *Journal) add(r record) error {
	line, err := disk.AppendRecords(nil, r)
	if err != nil {
		return err
	}
	j.mu.Lock()
	defer j.mu.Unlock()
	offset := j.log.Size()
	if err := j.log.Append(line); err != nil {
		return cause(err)
	}
	j.note(r, offset)
	return nil
}

// Finish adds a row. Like every record, it outlives the process at once, and the machine after Sync.
func (j *Journal) Finish(row Row) error { return j.add(record{Row: &row}) }

// Suspend notes what a point that will go on has taken so far.
func (j *Journal) Suspend(point int64, use Use) error {
	return j.add(record{Begun: &Begun{point, use}})
}

// Spend notes a sum that the sweep will not pass before it notes another.
func (j *Journal) Spend(total float64) error { return j.add(record{Spent: &total}) }

// Sync puts all that has been added on the disk.
func (j *Journal) Sync() error { return cause(j.log.Sync()) }

// Close syncs the journal, and lets another process have it.
func (j *Journal) Close() error { return errors.Join(j.Sync(), j.log.Close(), j.lock.Close()) }

// Totals returns how many points' latest rows are of each kind, and the latest sum spent.
func (j *Journal) Totals() (ok, failed int64, spent float64) {
	j.mu.Lock()
	defer j.mu.Unlock()
	return j.ok, j.failed, j.spent
}

// Standing says whether a point has succeeded and, if it was suspended, what it has taken.
func (j *Journal) Standing(point int64) (ok bool, sofar Use) {
	j.mu.Lock()
	defer j.mu.Unlock()
	return j.index.get(point).ok(), j.begun[point]
}

// Fields returns the names of all results' fields, in an order that does not
// depend on which point finished first.
func (j *Journal) Fields() []string {
	j.mu.Lock()
	defer j.mu.Unlock()
	return slices.SortedFunc(maps.Keys(j.fields), func(a, b string) int {
		return cmp.Or(cmp.Compare(j.fields[a].point, j.fields[b].point), cmp.Compare(j.fields[a].position, j.fields[b].position))
	})
}
