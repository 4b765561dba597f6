package stdlib

import (
	"slices"
	"sync"
	"unsafe"

	"github.com/godwit-vm/godwit/vm"
)

// A draft is a str result under construction. Drafts are reused, so that a hot
// loop makes no garbage for Go. One that is not finished is simply dropped.
type draft struct{ text []byte }

var drafts = sync.Pool{New: func() any { return new(draft) }}

// A draft that has grown past this size is not worth holding on to.
const largeDraft = 1 << 16

// newDraft returns an empty draft with room for size bytes. It ends a task that
// could not hold so many, before Go is asked for them.
func newDraft(c *vm.Call, size int64) *draft {
	if size > largeDraft {
		c.Afford(size, 1)
	}
	d := drafts.Get().(*draft)
	d.text = slices.Grow(d.text[:0], int(size))
	return d
}

// finish gives the draft as the call's result.
func (d *draft) finish(c *vm.Call) {
	c.ReturnStr(unsafe.String(unsafe.SliceData(d.text), len(d.text)))
	if cap(d.text) <= largeDraft {
		drafts.Put(d)
	}
}

// bytesOf returns a view of s, for a function that only reads.
func bytesOf(s string) []byte { return unsafe.Slice(unsafe.StringData(s), len(s)) }
