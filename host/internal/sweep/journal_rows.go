package sweep

import (
	"fmt"
	"maps"
	"slices"

	"github.com/godwit-vm/godwit/internal/disk"
)

const (
	pageSize = 4096               // In points.
	scatter  = 0x9e3779b97f4a7c15 // 2^64 over the golden ratio.
)

// A standing is what a point's latest row says.
type standing int

const (
	absent standing = iota
	succeeded
	failed
	paused
	standings // How many there are.
)

func (r *Row) standing() standing {
	switch {
	case r.Failed:
		return failed
	case r.Paused:
		return paused
	}
	return succeeded
}

// An index says where each point's latest row is. It takes 8 bytes for a point that has one.
type index map[int64]*[pageSize]entry

// An entry holds the offset of a row and its standing. It is 0 if there is no row.
type entry int64

func entryAt(offset int64, s standing) entry { return entry(offset*int64(standings) + int64(s)) }

func (e entry) standing() standing { return standing(e % entry(standings)) }

func (e entry) offset() int64 { return int64(e / entry(standings)) }

func (x index) get(point int64) entry {
	if page := x[point/pageSize]; page != nil {
		return page[point%pageSize]
	}
	return 0
}

func (x index) set(point int64, e entry) (old entry) {
	if x[point/pageSize] == nil {
		x[point/pageSize] = new([pageSize]entry)
	}
	at := &x[point/pageSize][point%pageSize]
	old, *at = *at, e
	return old
}

// Rows visits the rows in point order, while more may be added. Of those that have not failed, if there are
// over most, it picks that many from all over. Of the failed ones it visits as many, or mostRowsSent if that is more.
// It stops at the first error.
func (j *Journal) Rows(most int64, visit func(Row) error) error {
	j.mu.Lock()
	pages, rows := slices.Sorted(maps.Keys(j.index)), j.counts[succeeded]+j.counts[paused]
	j.mu.Unlock()
	lines := j.log.Lines()
	var seen, picked, failures int64
	for _, number := range pages {
		j.mu.Lock()
		page := *j.index[number]
		j.mu.Unlock()
		for _, e := range page {
			if e == 0 {
				continue
			}
			if e.standing() == failed {
				failures++
				if failures > max(most, mostRowsSent) {
					continue
				}
			} else {
				// One from each stretch, but not always its first: that could fall in step with a param.
				seen++
				if rows > most && (picked == most || seen <= picked*rows/most+int64(uint64(picked)*scatter>>33)%(rows/most)) {
					continue
				}
				picked++
			}
			row, err := readRow(lines, e)
			if err == nil {
				err = visit(row)
			}
			if err != nil {
				return err
			}
		}
	}
	return nil
}

// Row returns that of a point which has one.
func (j *Journal) Row(number int64) (Row, error) {
	j.mu.Lock()
	e := j.index.get(number)
	j.mu.Unlock()
	return readRow(j.log.Lines(), e)
}

func readRow(lines *disk.LineReader, e entry) (Row, error) {
	line, err := lines.At(e.offset())
	if err != nil {
		return Row{}, cause(err)
	}
	r, sound := disk.ParseRecord[record](line)
	if !sound || r.Row == nil {
		return Row{}, fmt.Errorf("the journal has been changed at byte %d while it was in use", e.offset())
	}
	return *r.Row, nil
}
