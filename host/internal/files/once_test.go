package files

import (
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/godwit-vm/godwit/host/internal/localfs"
)

// A home is a folder with a server that can be killed.
type home struct {
	*testing.T
	folder, journal string
	server          *Server
	trips           int
}

func newHome(t *testing.T, journaled bool) *home {
	h := &home{T: t, folder: t.TempDir()}
	if journaled {
		h.journal = filepath.Join(t.TempDir(), "job.files")
	}
	h.restart()
	t.Cleanup(h.letGo)
	return h
}

func (h *home) check(err error) {
	h.Helper()
	if err != nil {
		h.Fatal(err)
	}
}

func (h *home) letGo() {
	if h.server != nil {
		h.check(h.server.files.Flush(false))
		h.server.journal.rest()
	}
}

func (h *home) restart() {
	h.letGo()
	h.server = NewServer(localfs.New(localfs.Anywhere(h.folder)))
	if h.journal != "" {
		h.check(h.server.Remember(h.journal, "job", ""))
	}
}

func (h *home) client(task string, notes []byte, away bool) *Client {
	if !away {
		return NewClient(Place{Home: h.server}, task, notes, nil)
	}
	return NewClient(Place{Away: true}, task, notes, func(request []byte) ([]byte, error) {
		h.trips++
		return h.server.Serve(request), nil
	})
}

func (h *home) contents() map[string]string {
	h.check(h.server.files.Flush(false))
	entries, err := os.ReadDir(h.folder)
	h.check(err)
	contents := map[string]string{}
	for _, entry := range entries {
		data, err := os.ReadFile(filepath.Join(h.folder, entry.Name()))
		h.check(err)
		contents[entry.Name()] = string(data)
	}
	return contents
}

func (h *home) expect(name, want string) {
	h.Helper()
	if got := h.contents()[name]; got != want {
		h.Errorf("%s holds %q, not %q", name, got, want)
	}
}

func put(c *Client, name, text string) error {
	return errors.Join(c.Create(name), c.WriteAt(name, []byte(text), 0), c.Close(name))
}

func add(c *Client, name, text string) error {
	return errors.Join(c.Append(name, []byte(text)), c.Close(name))
}

// script returns the steps of a random program whose every step succeeds.
func script(random *rand.Rand) (steps []func(*Client) error) {
	sizes := map[string]int{}
	for i := range 40 {
		name, other := string(rune('a'+random.IntN(3))), string(rune('a'+random.IntN(3)))
		text := strings.Repeat(fmt.Sprint(i, ","), 1+random.IntN(3))
		size, exists := sizes[name]
		var step func(*Client) error
		switch kind := random.IntN(10); {
		case kind < 2 && exists:
			sizes[name], step = size+len(text), func(c *Client) error { return c.WriteAt(name, []byte(text), int64(size)) }
		case kind == 2 && exists:
			delete(sizes, name)
			step = func(c *Client) error { return c.Remove(name) }
		case kind == 3 && exists && other != name:
			sizes[other], step = size, func(c *Client) error { return c.Rename(name, other) }
			delete(sizes, name)
		case kind == 4:
			sizes[name], step = len(text), func(c *Client) error { return put(c, name, text) }
		case kind < 7:
			sizes[name], step = size+len(text), func(c *Client) error { return c.Append("./"+name, []byte(text)) }
		default:
			sizes[name], step = size+len(text), func(c *Client) error { return add(c, name, text) }
		}
		steps = append(steps, step)
	}
	return steps
}

func TestCrashesLeaveTheFilesOfAStraightRun(t *testing.T) {
	for seed := range uint64(120) {
		random := rand.New(rand.NewPCG(seed, 0))
		steps := script(random)
		straight := newHome(t, false)
		c := straight.client("", nil, false)
		for _, step := range steps {
			straight.check(step(c))
		}

		h := newHome(t, seed%10 == 0)
		c = h.client("", nil, true)
		var notes []byte
		for at, saved, crashes := 0, 0, 0; at < len(steps); {
			switch random.IntN(12) {
			case 0:
				h.check(c.Flush(false))
				notes, saved = c.Notes(), at
			case 1:
				if crashes++; crashes > 5 {
					continue
				}
				if h.journal != "" && random.IntN(2) == 0 {
					h.restart()
				}
				c, at = h.client("", notes, random.IntN(2) == 0), saved
			default:
				if err := steps[at](c); err != nil {
					t.Fatalf("seed %d, step %d: %v", seed, at, err)
				}
				at++
			}
		}
		h.check(c.Flush(false))
		if got, want := h.contents(), straight.contents(); !maps.Equal(got, want) {
			t.Fatalf("seed %d: got %v, want %v", seed, got, want)
		}
	}
}

func TestRepeatingCutsNothing(t *testing.T) {
	h := newHome(t, true)
	h.check(errors.Join(put(h.client("", nil, true), "log", "head\n"), add(h.client("/1", nil, true), "log", "child\n")))
	h.check(put(h.client("", nil, true), "own", "one two"))
	h.restart()
	again := h.client("", nil, true)
	h.check(errors.Join(put(again, "log", "head\n"), again.Create("own"), again.WriteAt("own", []byte("one"), 0), again.Close("own")))
	h.expect("log", "head\nchild\n")
	h.expect("own", "one two")
}

func TestWorkThatComesOutDifferentlyLeavesNoRemains(t *testing.T) {
	h := newHome(t, false)
	first := h.client("", nil, true)
	h.check(errors.Join(put(first, "took", "12.345 s"), put(first, "table", "head\n"), add(first, "table", "1\n")))
	// This time the clock differs, and the program sees that the table has its head.
	again := h.client("", nil, true)
	h.check(errors.Join(put(again, "took", "9 s"), add(again, "table", "1\n"), add(again, "table", "2\n")))
	h.expect("took", "9 s")
	h.expect("table", "head\n1\n2\n")
	h.check(put(again, "table", "end"))
	h.expect("table", "end")
}

func TestAKillAtAnyByteOfAnAppend(t *testing.T) {
	const whole = "zero\none\ntwo\n"
	program := func(c *Client) error {
		return errors.Join(add(c, "log", "zero\n"), c.Append("log", []byte("one\n")), add(c, "log", "two\n"))
	}
	for _, landed := range []int64{0, 5, 6, 9, 10, 13} {
		h := newHome(t, true)
		h.check(program(h.client("", nil, false)))
		h.check(os.Truncate(filepath.Join(h.folder, "log"), landed))
		h.restart()
		h.restart()
		h.check(program(h.client("", nil, false)))
		h.expect("log", whole)
	}
}

func TestAJournalIsDroppedWithItsJob(t *testing.T) {
	for name, c := range map[string]struct {
		job, want string
		remove    bool
	}{"the same": {"job", "x", false}, "another job": {"other", "xx", false}, "no checkpoint": {"job", "xx", true}} {
		t.Run(name, func(t *testing.T) {
			h, checkpoint := newHome(t, false), filepath.Join(t.TempDir(), "F")
			h.check(errors.Join(os.WriteFile(checkpoint, nil, 0o600), h.server.Remember(checkpoint+".files", "job", checkpoint)))
			h.check(add(h.client("", nil, false), "log", "x"))
			if h.restart(); c.remove {
				h.check(os.Remove(checkpoint))
			}
			h.check(h.server.Remember(checkpoint+".files", c.job, checkpoint))
			h.check(add(h.client("", nil, false), "log", "x"))
			h.expect("log", c.want)
		})
	}
}

func TestWritesToTwoFilesShareRoundTrips(t *testing.T) {
	h := newHome(t, false)
	c, line := h.client("", nil, true), []byte("a line of text\n")
	h.check(c.Create("out"))
	for i := range 10_000 {
		h.check(errors.Join(c.WriteAt("out", line, int64(i*len(line))), c.Append("log", line)))
	}
	h.check(c.Flush(false))
	if h.trips > 4 {
		t.Errorf("it took %d round trips", h.trips)
	}
	h.expect("out", strings.Repeat(string(line), 10_000))
	h.expect("log", strings.Repeat(string(line), 10_000))
}

func TestALateFailureIsReported(t *testing.T) {
	c := newHome(t, false).client("", nil, true)
	if err := errors.Join(c.WriteAt("absent", []byte("x"), 0), c.Close("absent")); !errors.Is(err, os.ErrNotExist) {
		t.Errorf("closing gave %v", err)
	}
	if err := errors.Join(c.WriteAt("absent", []byte("x"), 0), c.Flush(false)); !errors.Is(err, os.ErrNotExist) {
		t.Errorf("flushing gave %v", err)
	}
}

func TestMalformedInputIsRefused(t *testing.T) {
	h := newHome(t, false)
	good := request{Ops: []op{{Verb: verbAppend, Path: "x", Pieces: []int{2}, Tally: tally{Appends: 1}, data: []byte("ab")}}}.encode()
	for cut := range len(good) {
		if h.server.Serve(good[:cut]) != nil {
			t.Errorf("the first %d bytes were served", cut)
		}
	}
	c := h.client("", nil, false)
	c.Hold("open", true)
	h.check(add(c, "log", "x"))
	saved := c.Notes()
	for cut := range len(saved) {
		if n := readNotes(saved[:cut]); len(n.held) > 1 || len(n.tallies) > 1 {
			t.Errorf("the first %d bytes gave %+v", cut, n)
		}
	}
}

func BenchmarkWriteAtHome(b *testing.B) {
	c := NewClient(At(localfs.New(localfs.Anywhere(b.TempDir()))), "", nil, nil)
	line, at := []byte("a line of text\n"), 0
	err := c.Create("out")
	for b.Loop() && err == nil {
		err, at = c.WriteAt("out", line, int64(at)), (at+len(line))%(len(line)<<20)
	}
	if err := errors.Join(err, c.Flush(false)); err != nil {
		b.Fatal(err)
	}
}
