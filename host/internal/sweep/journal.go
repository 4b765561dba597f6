package sweep

import (
	"bytes"
	"cmp"
	"errors"
	"io/fs"
	"maps"
	"math/rand/v2"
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
	ErrNotJournal = hint.Errorf("it is not a sweep's journal, or its start is damaged").Suggest(startAfresh)
	ErrBusy       = hint.Errorf("another sweep is writing to it").Suggest("wait for that one to end, or give this one another --out; `godwit ps` lists it")
	ErrTooNew     = hint.Errorf("a later release of godwit wrote it").Suggest("use that release, or a later one")
)

// A Journal is an open one. Any goroutine may use it.
type Journal struct {
	log  *disk.Log
	lock *disk.Lock
	// Fresh says that this process began it, and Damaged how many lines it had to pass over.
	Fresh   bool
	Damaged int
	// numbers has those of the points that earlier processes have noted, but for clones.
	numbers map[key]int64

	mu     sync.Mutex
	sweep  Definition
	index  index
	counts [standings]int64
	spent  float64
	begun  map[int64]Begun // It includes those that are paused.
	unused int64           // No number below it is free.
	layout layout
}

// OpenJournal takes up the journal at path for a plan and its code, or begins one.
func OpenJournal(path string, plan *Plan, code Code) (_ *Journal, err error) {
	j := &Journal{numbers: map[key]int64{}, index: index{}, begun: map[int64]Begun{}, layout: newLayout(code.ID)}
	j.log, err = disk.OpenLog(path, os.O_RDWR|os.O_CREATE, 0o666)
	if err != nil {
		return nil, cause(err)
	}
	lockPath := path
	if runtime.GOOS == "windows" {
		lockPath += ".lock" // There a lock also keeps its holder's other handles out.
	}
	j.lock, err = disk.TakeLock(lockPath, 0)
	if errors.Is(err, disk.ErrLocked) {
		err = ErrBusy
	}
	if err != nil {
		return nil, errors.Join(cause(err), j.log.Close())
	}
	if first, _ := j.log.Lines().At(0); journalFormat.VersionOf(first) == 1 { // Load meets any error again.
		if err := errors.Join(migrateJournal(j.log, plan, code), j.lock.Close()); err != nil {
			return nil, err
		}
		return OpenJournal(path, plan, code)
	}
	if err := j.load(plan, Definition{What: plan.What, Code: code, Seed: rand.Int64N(1 << seedBits)}); err != nil {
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

// point returns the one that a record is about, or nil.
func (r record) point() *Point {
	switch {
	case r.Row != nil:
		return &r.Row.Point
	case r.Begun != nil:
		return &r.Begun.Point
	}
	return nil
}

// load takes in the sound records, and cuts off what follows the last.
func (j *Journal) load(plan *Plan, sweep Definition) error {
	lines := j.log.Lines()
	end, err := j.loadStart(lines, sweep)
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
		r, sound := disk.ParseRecord[record](line)
		point := r.point()
		if !sound || point != nil && (point.Number < 0 || len(point.Names) != len(point.Values)) {
			bad++
			at += int64(len(line))
			continue
		}
		if r.Row != nil && r.Row.standing() == succeeded && j.index.get(point.Number).standing() != succeeded {
			costs += r.Row.Cost
		}
		if point != nil && point.Clone == nil {
			j.numbers[plan.keyOf(j.asRun(*point, plan))] = point.Number
		}
		j.note(r, at)
		at += int64(len(line))
		end, j.Damaged, bad = at, j.Damaged+bad, 0
	}
	j.spent = max(j.spent, costs) // Rows may have outlived the record of what they cost.
	if err := j.mayAdopt(sweep.Code, plan.Update); err != nil {
		return err
	}
	return cmp.Or(j.log.Cut(end), j.adopt(sweep))
}

// loadStart returns the offset of the records that follow the first.
func (j *Journal) loadStart(lines *disk.LineReader, sweep Definition) (int64, error) {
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
	r, sound := disk.ParseRecord[record](second)
	switch {
	case err != nil:
		return 0, err
	case !bytes.HasSuffix(second, []byte("\n")): // Its writer died before it had begun.
		text, err := disk.AppendRecords(journalFormat.Line(), record{Sweep: &sweep})
		j.note(record{Sweep: &sweep}, 0)
		j.Fresh = true
		return 0, cmp.Or(err, j.log.Cut(0), j.log.Append(text))
	case !sound || r.Sweep == nil:
		return 0, ErrNotJournal
	}
	j.note(r, 0)
	return int64(len(first) + len(second)), nil
}

func (j *Journal) note(r record, offset int64) {
	switch {
	case r.Sweep != nil:
		j.sweep = *r.Sweep
		j.layout.defaults[j.sweep.Code.ID] = j.sweep.Code.Defaults
	case r.Spent != nil:
		j.spent = *r.Spent
	case r.Begun != nil:
		j.begun[r.Begun.Number] = *r.Begun
	case r.Row != nil:
		row := r.Row
		j.counts[j.index.set(row.Number, entryAt(offset, row.standing())).standing()]--
		j.counts[row.standing()]++
		j.layout.add(row)
		delete(j.begun, row.Number)
		if row.Paused {
			j.begun[row.Number] = Begun{Point: row.Point, Use: row.Use, Reports: row.Reports, Until: atRest}
		}
	}
}

// atRest is the Until of a point that has not run since its row said that it is paused.
const atRest = -1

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

// Begin notes a point that will go on, and what it has taken so far.
func (j *Journal) Begin(begun Begun) error { return j.add(record{Begun: &begun}) }

// Spend notes a sum that the sweep will not pass before it notes another.
func (j *Journal) Spend(total float64) error { return j.add(record{Spent: &total}) }

// Sync puts all that has been added on the disk.
func (j *Journal) Sync() error { return cause(j.log.Sync()) }

// Close syncs the journal, and lets another process have it.
func (j *Journal) Close() error { return errors.Join(j.Sync(), j.log.Close(), j.lock.Close()) }

// Totals returns how many points have a row, and the latest sum spent.
func (j *Journal) Totals() (rows int64, spent float64) {
	j.mu.Lock()
	defer j.mu.Unlock()
	return j.counts[succeeded] + j.counts[failed] + j.counts[paused], j.spent
}

// standingOf returns that of a point's row and, if it will go on, how far it has come.
func (j *Journal) standingOf(number int64) (standing, *Begun) {
	j.mu.Lock()
	defer j.mu.Unlock()
	if begun, ok := j.begun[number]; ok {
		return j.index.get(number).standing(), &begun
	}
	return j.index.get(number).standing(), nil
}

// Unfinished returns the points that will go on, or are paused.
func (j *Journal) Unfinished() []Begun {
	j.mu.Lock()
	defer j.mu.Unlock()
	return slices.SortedFunc(maps.Values(j.begun), func(a, b Begun) int { return cmp.Compare(a.Number, b.Number) })
}

// NewNumber returns the least that no point has.
func (j *Journal) NewNumber() int64 {
	j.mu.Lock()
	defer j.mu.Unlock()
	for {
		number := j.unused
		j.unused++
		if _, begun := j.begun[number]; !begun && j.index.get(number) == 0 {
			return number
		}
	}
}
