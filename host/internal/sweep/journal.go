package sweep

import (
	"bufio"
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/godwit-vm/godwit/internal/disk"
)

// This file keeps what a sweep has finished and spent, in a file that only
// grows. A line that is torn or damaged costs its own point, and no other.

// The reasons why a journal is refused. It is then left as it was.
var (
	ErrOtherSweep = errors.New("it is the journal of another sweep")
	ErrBusy       = errors.New("another sweep is writing to it")
	ErrTooNew     = errors.New("a later release of godwit wrote it")
	ErrNotJournal = errors.New("it is not a sweep's journal, or its start is damaged")
)

// A Journal is an open one. Any goroutine may use it.
type Journal struct {
	file  *os.File
	lock  *disk.Lock
	sweep Definition
	// Fresh says that this process began it, and Damaged how many lines it had to pass over.
	Fresh   bool
	Damaged int

	mu         sync.Mutex
	size       int64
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
	j.file, err = os.OpenFile(path, os.O_RDWR|os.O_CREATE, 0o666)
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
		return nil, errors.Join(cause(err), j.file.Close())
	}
	if err := j.load(); err != nil {
		return nil, errors.Join(cause(err), j.file.Close(), j.lock.Close())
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

func (j *Journal) load() error {
	lines := bufio.NewReaderSize(j.file, 1<<16)
	if err := j.loadStart(lines); err != nil || j.Fresh {
		return err
	}
	var costs float64
	for at, bad := j.size, 0; ; {
		line, err := lines.ReadBytes('\n')
		if err != nil && !errors.Is(err, io.EOF) {
			return err
		} else if len(line) == 0 {
			// Rows may have outlived the record of what they cost.
			j.spent = max(j.spent, costs)
			return j.file.Truncate(j.size)
		}
		if r, sound := parseLine(line); sound && (r.Row == nil || r.Row.Point >= 0 && r.Row.Point < j.sweep.Points) {
			if r.Row != nil && !r.Row.Failed && !j.index.get(r.Row.Point).ok() {
				costs += r.Row.Cost
			}
			j.note(r, at)
			j.size, j.Damaged, bad = at+int64(len(line)), j.Damaged+bad, 0
		} else {
			bad++
		}
		at += int64(len(line))
	}
}

func (j *Journal) loadStart(lines *bufio.Reader) error {
	first, _ := lines.ReadSlice('\n') // An error leaves it without its line end.
	found := bytes.Clone(first)
	number, ours := strings.CutPrefix(strings.TrimSpace(string(found)), magic)
	if n, _ := strconv.Atoi(number); ours && n > JournalVersion {
		return ErrTooNew
	}
	head := fmt.Appendf(nil, "%s%d\n", magic, JournalVersion)
	if !bytes.HasPrefix(head, found) {
		return ErrNotJournal
	}
	second, err := lines.ReadBytes('\n')
	switch r, sound := parseLine(second); {
	case errors.Is(err, io.EOF): // Its writer died before it had begun.
		line, err := record{Sweep: &j.sweep}.line()
		j.Fresh = true
		return cmp.Or(err, j.file.Truncate(0), j.write(append(head, line...)))
	case err != nil:
		return err
	case !sound || r.Sweep == nil:
		return ErrNotJournal
	case r.Sweep.ID != j.sweep.ID && r.Sweep.What == j.sweep.What:
		return fmt.Errorf("%w: the program or the table has changed since", ErrOtherSweep)
	case r.Sweep.ID != j.sweep.ID:
		return fmt.Errorf("%w: %s", ErrOtherSweep, r.Sweep.What)
	}
	j.size = int64(len(found) + len(second))
	return nil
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

// write adds all of text, or nothing.
func (j *Journal) write(text []byte) error {
	if _, err := j.file.WriteAt(text, j.size); err != nil {
		_ = j.file.Truncate(j.size) // Or else the next to open it finds a torn end.
		return cause(err)
	}
	j.size += int64(len(text))
	return nil
}

func (j *Journal) add(r record) error {
	line, err := r.line()
	if err != nil {
		return err
	}
	j.mu.Lock()
	defer j.mu.Unlock()
	offset := j.size
	err = j.write(line)
	if err == nil {
		j.note(r, offset)
	}
	return err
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
func (j *Journal) Sync() error { return cause(j.file.Sync()) }

// Close syncs the journal, and lets another process have it.
func (j *Journal) Close() error { return errors.Join(j.Sync(), j.file.Close(), j.lock.Close()) }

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
