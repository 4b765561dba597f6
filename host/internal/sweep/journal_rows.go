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

// An index says where each point's latest row is. It takes 8 bytes for a point that has one.
type index map[int64]*[pageSize]entry

// An entry is an offset, which is negated if the point failed. It is 0 if there is no row.
type entry int64

func entryAt(offset int64, failed bool) entry {
	if failed {
		return entry(-offset)
	}
	return entry(offset)
}

func (e entry) ok() bool { return e > 0 }

func (e entry) offset() int64 { return int64(max(e, -e)) }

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

// Rows visits the rows in point order, while more may be added. If there are over
// most, it picks that many from all over. It stops at the first error.
func (j *Journal) Rows(most int64, visit func(Row) error) error {
	j.mu.Lock()
	pages, rows := slices.Sorted(maps.Keys(j.index)), j.ok+j.failed
	j.mu.Unlock()
	lines := j.log.Lines()
	var seen, picked int64
	for _, number := range pages {
		j.mu.Lock()
		page := *j.index[number]
		j.mu.Unlock()
		for _, e := range page {
			if e == 0 {
				continue
			}
			// One from each stretch, but not always its first: that could fall in step with a param.
			seen++
			if rows > most && (picked == most || seen <= picked*rows/most+int64(uint64(picked)*scatter>>33)%(rows/most)) {
				continue
			}
			picked++
			line, err := lines.At(e.offset())
			if err != nil {
				return cause(err)
			}
			r, sound := disk.ParseRecord[record](line)
			if !sound || r.Row == nil {
				return fmt.Errorf("the journal has been changed at byte %d while it was in use", e.offset())
			}
			if err := visit(*r.Row); err != nil {
				return err
			}
		}
	}
	return nil
}
