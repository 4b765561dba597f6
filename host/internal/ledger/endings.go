package ledger

import (
	"cmp"
	"fmt"
	"iter"
	"slices"
	"strconv"
	"strings"

	"github.com/godwit-vm/godwit/host/internal/traffic"
	"github.com/godwit-vm/godwit/wire"
)

// An Ending is a task's result or its failure.
type Ending struct {
	Result  []byte
	Failure *wire.Failure
	// Unheeded says that no other task has been told of the failure. Invariant: there is one.
	Unheeded bool
}

// endingCost is about what an ending or a failure takes beside its contents.
const endingCost = 48

func (e Ending) size() uint64 {
	size := endingCost + len(e.Result)
	if f := e.Failure; f != nil {
		size += endingCost + len(f.Message) + len(f.Trace)
	}
	return uint64(size)
}

// Endings holds how tasks ended. Any task may still have a handle of one, and there may
// be millions, so siblings share a page and no id is stored. The zero value is empty.
type Endings struct {
	pages map[pageKey]*page
	size  uint64 // Invariant: that of all that are present.
}

type pageKey struct {
	parent string
	number uint64
}

const pageSize = 64

type page struct {
	present uint64 // A bit for each.
	endings []Ending
}

// all yields the endings that are present, each with its count among its siblings.
func (p *page) all(key pageKey) iter.Seq2[uint64, Ending] {
	return func(yield func(uint64, Ending) bool) {
		for i, e := range p.endings {
			if p.present>>i&1 == 1 && !yield(key.number*pageSize+uint64(i), e) {
				return
			}
		}
	}
}

// locate gives a number of 0 to whatever is not the id of a child.
func locate(id string) (key pageKey, index int) {
	count, _ := strconv.ParseUint(id[strings.LastIndexByte(id, '/')+1:], 10, 64)
	return pageKey{traffic.Parent(id), count / pageSize}, int(count % pageSize)
}

// Put adds an ending, or replaces it.
func (all *Endings) Put(id string, e Ending) {
	key, i := locate(id)
	p := all.pages[key]
	if p == nil {
		p = new(page)
		if key.number > 0 { // Most tasks have few children, but one that has filled a page will fill more.
			p.endings = make([]Ending, pageSize)
		}
		if all.pages == nil {
			all.pages = map[pageKey]*page{}
		}
		all.pages[key] = p
	}
	if p.present>>i&1 == 1 {
		all.size -= p.endings[i].size()
	}
	e.Unheeded = e.Unheeded && e.Failure != nil
	p.endings = append(p.endings, make([]Ending, max(0, i+1-len(p.endings)))...)
	p.endings[i], p.present, all.size = e, p.present|1<<i, all.size+e.size()
}

// Get returns a task's ending, if it is there.
func (all *Endings) Get(id string) (Ending, bool) {
	key, i := locate(id)
	if p := all.pages[key]; p != nil && p.present>>i&1 == 1 {
		return p.endings[i], true
	}
	return Ending{}, false
}

// Size returns about how many bytes they take.
func (all *Endings) Size() uint64 { return all.size }

// IDs returns the tasks whose endings are there, siblings in the order of their birth.
func (all *Endings) IDs() (ids []string) {
	for _, e := range all.list(func(Ending) bool { return true }) {
		ids = append(ids, e.ID)
	}
	return ids
}

// heed notes that some task knows of a failure, and reports whether none did before.
// It must not call Put, which keeps id: every entry's change would then escape to the heap.
func (all *Endings) heed(id string) bool {
	key, i := locate(id)
	p := all.pages[key]
	if p == nil || i >= len(p.endings) || !p.endings[i].Unheeded {
		return false
	}
	p.endings[i].Unheeded = false
	return true
}

func (all *Endings) only(ids []string) (kept Endings) {
	for _, id := range ids {
		if e, ok := all.Get(id); ok {
			kept.Put(id, e)
		}
	}
	return kept
}

// list returns those that suit, siblings in the order of their birth.
func (all *Endings) list(suits func(Ending) bool) (list []wire.Ending) {
	var keys []pageKey
	for key, p := range all.pages {
		if slices.ContainsFunc(p.endings, suits) {
			keys = append(keys, key)
		}
	}
	slices.SortFunc(keys, func(a, b pageKey) int {
		return cmp.Or(traffic.CompareIDs(a.parent, b.parent), cmp.Compare(a.number, b.number))
	})
	for _, key := range keys {
		for count, e := range all.pages[key].all(key) {
			if suits(e) {
				list = append(list, wire.Ending{ID: traffic.Child(key.parent, count), Result: e.Result, Failure: e.Failure, Unheeded: e.Unheeded})
			}
		}
	}
	return list
}

func (all *Endings) check() error {
	var size uint64
	for key, p := range all.pages {
		for _, e := range p.all(key) {
			size += e.size()
		}
	}
	if size != all.size {
		return fmt.Errorf("the endings take %d bytes, and are counted as %d", size, all.size)
	}
	return nil
}
