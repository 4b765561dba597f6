package keeper

import (
	"cmp"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/godwit-vm/godwit/host/internal/traffic"
	"github.com/godwit-vm/godwit/wire"
)

type ending struct {
	result  []byte
	failure *wire.Failure
	// unheeded says that the task has failed, and that no other has been told.
	unheeded bool
}

// endings holds how tasks ended. They are kept for as long as the job lasts, since
// any task may still have a handle, so siblings share a page and no id is stored.
type endings map[pageKey]*page

type pageKey struct {
	parent string
	number uint64
}

const pageSize = 64

type page struct {
	present uint64 // A bit for each.
	endings []ending
}

func endingsOf(ledger *wire.Ledger) endings {
	all := endings{}
	for _, e := range ledger.Ended {
		all.put(e.ID, ending{e.Result, e.Failure, e.Unheeded})
	}
	return all
}

// locate gives a number of 0 to whatever is not the id of a child.
func locate(id string) (key pageKey, index int) {
	count, _ := strconv.ParseUint(id[strings.LastIndexByte(id, '/')+1:], 10, 64)
	return pageKey{traffic.Parent(id), count / pageSize}, int(count % pageSize)
}

func (all endings) put(id string, e ending) {
	key, i := locate(id)
	p := all[key]
	if p == nil {
		p = new(page)
		all[key] = p
		if key.number > 0 {
			p.endings = make([]ending, pageSize)
		}
	}
	p.endings = append(p.endings, make([]ending, max(0, i+1-len(p.endings)))...)
	p.endings[i], p.present = e, p.present|1<<i
}

func (all endings) get(id string) (ending, bool) {
	key, i := locate(id)
	if p := all[key]; p != nil && p.present>>i&1 == 1 {
		return p.endings[i], true
	}
	return ending{}, false
}

// heed notes that some task knows of a failure, and reports whether none did before.
func (all endings) heed(id string) bool {
	e, ok := all.get(id)
	if !ok || !e.unheeded {
		return false
	}
	e.unheeded = false
	all.put(id, e)
	return true
}

// list returns them all, siblings in the order of their birth.
func (all endings) list() (list []wire.Ending) {
	keys := slices.SortedFunc(maps.Keys(all), func(a, b pageKey) int {
		return cmp.Or(traffic.CompareIDs(a.parent, b.parent), cmp.Compare(a.number, b.number))
	})
	for _, key := range keys {
		for i, e := range all[key].endings {
			if all[key].present>>i&1 == 1 {
				list = append(list, wire.Ending{ID: traffic.Child(key.parent, key.number*pageSize+uint64(i)), Result: e.result, Failure: e.failure, Unheeded: e.unheeded})
			}
		}
	}
	return list
}
