package files

import (
	"encoding/binary"
	"hash/fnv"
	"maps"
	"path"
	"slices"
)

// notes are what a task knows of its files beside the paths and offsets in its heap.
type notes struct {
	// tallies go by a hash of the path, so that a task that writes a million
	// files need not carry a million names.
	tallies map[uint64]*tally
	held    map[string]uint64 // How often each file is open, of those opened at home.

	lastPath string
	last     *tally
}

// key is the same for the plain spellings of one path.
func key(name string) string { return path.Clean(name) }

func sameFile(a, b string) bool { return a == b || key(a) == key(b) }

func (n *notes) tally(name string) *tally {
	if name == n.lastPath && n.last != nil {
		return n.last
	}
	hash := fnv.New64a()
	_, _ = hash.Write([]byte(key(name))) // It never fails.
	if n.lastPath, n.last = name, n.tallies[hash.Sum64()]; n.last == nil {
		n.last = new(tally)
		n.tallies[hash.Sum64()] = n.last
	}
	return n.last
}

// ofShare returns the tally that has a reset once the task has used a share. No file can have its name.
func (n *notes) ofShare(share string) *tally { return n.tally("\x00" + share) }

// hold reports whether it changed anything.
func (n *notes) hold(name string, open bool) bool {
	switch name = key(name); {
	case open:
		n.held[name]++
	case n.held[name] == 0:
		return false
	case n.held[name] == 1:
		delete(n.held, name)
	default:
		n.held[name]--
	}
	return true
}

// bytes gives the number of held files, the size, path and count of each, and
// then the hash, appends and resets of each tally. Numbers are uvarints.
func (n *notes) bytes() []byte {
	data := binary.AppendUvarint(nil, uint64(len(n.held)))
	for _, name := range slices.Sorted(maps.Keys(n.held)) {
		data = binary.AppendUvarint(append(binary.AppendUvarint(data, uint64(len(name))), name...), n.held[name])
	}
	for _, hash := range slices.Sorted(maps.Keys(n.tallies)) {
		if t := n.tallies[hash]; *t != (tally{}) {
			data = binary.AppendUvarint(binary.AppendUvarint(binary.AppendUvarint(data, hash), t.Appends), t.Resets)
		}
	}
	if len(data) == 1 {
		return nil
	}
	return data
}

// readNotes keeps what it can of notes that a stranger has spoiled.
func readNotes(data []byte) notes {
	n := notes{tallies: map[uint64]*tally{}, held: map[string]uint64{}}
	number := func() uint64 {
		value, size := binary.Uvarint(data)
		if size <= 0 {
			data = nil
			return 0
		}
		data = data[size:]
		return value
	}
	for left := number(); left > 0 && len(data) > 0; left-- {
		size := number()
		size = min(size, uint64(len(data)))
		name := string(data[:size])
		data = data[size:]
		n.held[name] = number()
	}
	for len(data) > 0 {
		hash, appends, resets := number(), number(), number()
		n.tallies[hash] = &tally{appends, resets}
	}
	return n
}
