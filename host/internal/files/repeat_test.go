package files

import (
	"bytes"
	"errors"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/godwit-vm/godwit/host/internal/replay"
	"github.com/godwit-vm/godwit/stdlib"
)

func TestRepeatingCutsNothing(t *testing.T) {
	h := newHome(t, true)
	h.check(errors.Join(put(h.client("", nil, true), "log", "head\n"), add(h.client("1", nil, true), "log", "child\n")))
	h.check(h.restart())
	h.check(put(h.client("", nil, true), "log", "head\n"))
	h.expect("log", "head\nchild\n")
}

func TestARepeatedReadGetsItsFirstAnswerWhoeverHasChangedTheFile(t *testing.T) {
	h := newHome(t, true)
	h.write("in", "first")
	for _, stranger := range []func(){func() { h.write("in", "second") }, func() { h.check(os.Remove(h.path("in"))) }, nil} {
		c := h.goOn()
		text, err := get(c, "in")
		h.check(errors.Join(err, add(c, "out", text)))
		h.expect("out", "first")
		if stranger != nil {
			stranger()
		}
		h.check(h.restart())
	}
}

func TestAnAnswerThatLedToNoChangeIsAskedForAgain(t *testing.T) {
	h := newHome(t, true)
	c := h.goOn()
	h.check(add(c, "out", "x"))
	if _, err := get(c, "in"); !errors.Is(err, os.ErrNotExist) {
		t.Fatalf("got %v", err)
	}
	c.task.SendLog()
	h.write("in", "mended")
	h.check(h.restart())
	c = h.goOn()
	h.check(add(c, "out", "x"))
	if text, err := get(c, "in"); text != "mended" {
		t.Errorf("got %q, error %v", text, err)
	}
}

func TestWorkThatGoesAnotherWayIsStopped(t *testing.T) {
	for name, again := range map[string]func(*Client) error{
		"other bytes":  func(c *Client) error { return put(c, "took", "9 s") },
		"another file": func(c *Client) error { return put(c, "other", "12.345 s") },
		"less":         func(c *Client) error { return errors.Join(c.Create("took"), c.Finish(true)) },
	} {
		h := newHome(t, true)
		h.check(put(h.goOn(), "took", "12.345 s"))
		h.check(h.restart())
		if err := again(h.goOn()); err == nil || h.aborted == "" {
			t.Errorf("%s: it went on", name)
		}
		h.expect("took", "12.345 s")
	}
}

func TestAcceptingChangedFilesLeavesNothingOfTheLostRun(t *testing.T) {
	h := newHome(t, true)
	c := h.goOn()
	h.check(errors.Join(c.Create("out"), c.WriteAt("out", []byte("head "), 0), add(c, "log", "0\n")))
	h.save(c)
	h.check(errors.Join(c.WriteAt("out", []byte("a long tail"), 5), add(c, "log", "1\n")))
	h.lenient = true
	h.check(h.restart())
	c = h.goOn()
	h.check(errors.Join(c.WriteAt("out", []byte("end"), 5), add(c, "log", "one\n")))
	h.expect("out", "head end")
	h.expect("log", "0\none\n")
}

func TestALargeReadIsNotCopiedAndTheJobIsSavedBeforeItIsDestroyed(t *testing.T) {
	large := strings.Repeat("0123456789", 400_000)
	for name, destroy := range map[string]func(*Client) error{
		"remove":        func(c *Client) error { return c.Remove("box/in") },
		"rename":        func(c *Client) error { return c.Rename("box/in", "done") },
		"rename folder": func(c *Client) error { return c.Rename("box", "done") },
		"replace":       func(c *Client) error { return c.Rename("out", "box/in") },
		"empty":         func(c *Client) error { return c.Create("./box/in") },
		"overwrite":     func(c *Client) error { return c.WriteAt("box/in", []byte("x"), 1<<20) },
	} {
		h := newHome(t, true)
		h.check(os.Mkdir(h.path("box"), 0o700))
		h.write("box/in", large)
		reader, other := h.goOn(), h.client("1", nil, true)
		_, err := get(reader, "box/in")
		h.check(errors.Join(err, add(reader, "out", "x")))
		if info, err := os.Stat(h.journal); err != nil || info.Size() > 3*smallFile {
			t.Fatalf("the journal is %v, error %v", info, err)
		}
		if err := destroy(other); !errors.Is(err, stdlib.ErrLater) || !other.AwaitsSave() {
			t.Errorf("%s: got %v", name, err)
		}
		h.expect("box/in", large)
		other.Saved(0)
		h.check(destroy(other))
	}
}

func TestALargeReadThatAStrangerHasChangedStopsTheJob(t *testing.T) {
	h := newHome(t, true)
	h.write("in", strings.Repeat("a", 300_000))
	c := h.goOn()
	_, err := get(c, "in")
	h.check(errors.Join(err, add(c, "out", "x")))
	h.write("in", strings.Repeat("a", 299_999)+"b")
	h.check(h.restart())
	if _, err := get(h.goOn(), "in"); err == nil || !strings.HasPrefix(h.aborted, "in has changed") {
		t.Errorf("got %v, and %q", err, h.aborted)
	}
}

func TestOpenFilesMustAgreeWithTheSave(t *testing.T) {
	const size = summedAlways + 8<<20
	change := func(offset int64) func(*os.File) error {
		return func(f *os.File) error {
			_, err := f.WriteAt([]byte("x"), offset)
			return err
		}
	}
	for name, c := range map[string]struct {
		change func(*os.File) error
		fine   bool
	}{
		"grown":         {change(size + 10), true},
		"a new date":    {func(f *os.File) error { return os.Chtimes(f.Name(), time.Time{}, time.Unix(1, 0)) }, true},
		"shortened":     {func(f *os.File) error { return f.Truncate(size - 1) }, false},
		"removed":       {func(f *os.File) error { return os.Remove(f.Name()) }, false},
		"at its start":  {change(12345), false},
		"where it read": {change(summedAlways + 12345), false},
		"at its end":    {change(size - 1), false},
	} {
		h := newHome(t, false)
		file, err := os.Create(h.path("in"))
		h.check(errors.Join(err, file.Truncate(size), os.Chtimes(file.Name(), time.Time{}, time.Unix(2, 0))))
		reader, block := h.goOn(), make([]byte, largestRead)
		reader.Hold("in", true)
		for at := int64(0); at <= summedAlways; at += largestRead {
			_, err := reader.ReadAt("in", block, at)
			h.check(err)
		}
		h.save(reader)
		h.check(errors.Join(c.change(file), file.Close()))
		err = h.restart()
		if changed, ok := errors.AsType[*ChangedError](err); c.fine && err != nil || !c.fine && (!ok || changed.Path != "in") {
			t.Errorf("%s: got %v", name, err)
		}
		h.lenient = true
		h.check(h.restart())
	}
}

func TestWhatAFileHasLostSinceTheSaveIsWrittenAgain(t *testing.T) {
	const whole = "zero\none\ntwo\n"
	program := func(c *Client) error {
		return errors.Join(c.Append("draft", []byte("one\n")), add(c, "draft", "two\n"), c.Rename("draft", "log"), add(c, "other", "x"))
	}
	for landed := range int64(len(whole) + 1) {
		h := newHome(t, true)
		c := h.goOn()
		h.check(add(c, "draft", "zero\n"))
		h.save(c)
		h.check(errors.Join(program(c), os.Truncate(h.path("log"), landed)))
		if err := h.restart(); landed < int64(len("zero\n")) {
			if _, refused := errors.AsType[*ChangedError](err); !refused {
				t.Errorf("with %d bytes left: got %v", landed, err)
			}
			continue
		}
		h.check(h.restart())
		h.check(program(h.goOn()))
		h.expect("log", whole)
		h.expect("other", "x")
	}
}

func TestAPowerCutMayLoseTheEndOfTheJournalOrOfAFile(t *testing.T) {
	lines := []string{"zero\n", "one\n", "two\n", "three\n", "four\n"}
	whole := strings.Join(lines, "")
	for lost := range 6 {
		for landed := len("zero\none\n"); landed <= len(whole); landed += 3 {
			h := newHome(t, true)
			c := h.goOn()
			finish := func(lines []string) {
				for _, line := range lines {
					h.check(add(c, "log", line))
				}
			}
			finish(lines[:2])
			h.save(c)
			finish(lines[2:])
			h.server.Close(true)

			text, err := os.ReadFile(h.journal)
			h.check(err)
			if bootID() != "" {
				text = bytes.Replace(text, []byte(bootID()), []byte("an earlier boot"), 1)
			}
			entries := bytes.SplitAfter(text, []byte("\n"))
			clear(text[len(text)-len(bytes.Join(entries[len(entries)-min(lost, 4)-1:], nil)):])
			h.check(errors.Join(os.WriteFile(h.journal, text, 0o600), os.Truncate(h.path("log"), int64(landed))))
			h.check(errors.Join(h.restart(), h.restart()))
			c = h.goOn()
			finish(lines[2:])
			h.expect("log", whole)
		}
	}
}

func TestWhatOthersAppendedIsNotTakenForTheJobs(t *testing.T) {
	h := newHome(t, true)
	h.check(add(h.goOn(), "log", "one\n"))
	h.write("log", "one\ntwice\n")
	h.check(h.restart())
	c := h.goOn()
	h.check(errors.Join(add(c, "log", "one\n"), add(c, "log", "two\n")))
	h.expect("log", "one\ntwice\ntwo\n")
}

func TestAJournalFollowsOnlyItsOwnJobAndSave(t *testing.T) {
	for want, change := range map[string]func(*Start){
		"x":        func(*Start) {},
		"xx job":   func(s *Start) { s.Job = "another" },
		"xx save":  func(s *Start) { s.Snapshot = "another" },
		"xx seed":  func(s *Start) { s.Seed, s.SeedGiven = new(uint64(2)), true },
		"x reseed": func(s *Start) { s.Seed = new(uint64(2)) },
	} {
		h := newHome(t, true)
		h.saved.Seed = new(uint64(1))
		h.check(errors.Join(h.restart(), add(h.goOn(), "log", "x")))
		change(&h.saved)
		h.check(errors.Join(h.restart(), add(h.goOn(), "log", "x")))
		h.expect("log", strings.Fields(want)[0])
	}
}

func TestAShareIsChangedOnceAndReadAsAtFirst(t *testing.T) {
	h, share, journals := newHome(t, true), newHome(t, false), t.TempDir()
	share.write("count", "1")
	for range 3 {
		folder, err := Confine(share.folder, true, "")
		h.check(err)
		shares := NewShares("north", map[string]*Folder{"data": folder}, journals)
		c := h.clientAt(Place{Away: true, Shares: shares.For(h.server.Life(), "run", false)}, "", nil)
		count, err := get(c, "@data/count")
		h.check(errors.Join(err, put(c, "@data/count", count+"1"), add(c, "@data/log", count)))
		shares.Close()
		share.expect("count", "11")
		share.expect("log", "1")
		h.check(h.restart())
	}
}

func TestAJournalOfFormat1StillKeepsChangesFromLandingTwice(t *testing.T) {
	h := newHome(t, true)
	h.write("log", "one\ntwo\nth")
	h.write("done", "moved")
	h.check(os.WriteFile(h.journal, []byte(`{"format":1}
{"path":"log","tally":{"a":2},"end":8,"pieces":[4,4]}
{"path":"in","tally":{"r":1},"gone":true}
{"path":"done","tally":{"r":1},"renamed":true}
{"path":"in","tally":{"r":1},"renamed":true}
{"path":"log","tally":{"a":3},"end":14,"pieces":[6]}
`), 0o600))
	for steps := 1; steps <= 5; steps++ {
		h.check(h.restart())
		c := h.goOn()
		for _, step := range []func() error{
			func() error { return add(c, "log", "one\n") },
			func() error { return add(c, "log", "two\n") },
			func() error { return c.Rename("in", "done") },
			func() error { return add(c, "log", "three\n") },
			func() error { return add(c, "log", "four\n") },
		}[:steps] {
			h.check(step())
		}
	}
	h.expect("log", "one\ntwo\nthree\nfour\n")
	h.expect("done", "moved")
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

func TestALateFailureIsReportedAfterASaveToo(t *testing.T) {
	h := newHome(t, false)
	c := h.client("", nil, true)
	h.check(errors.Join(c.WriteAt("absent", []byte("x"), 0), c.Flush(true)))
	c = h.client("", c.Notes(), true)
	if err := c.Close("absent"); !errors.Is(err, os.ErrNotExist) {
		t.Errorf("closing gave %v", err)
	}
	if err := errors.Join(c.WriteAt("absent", []byte("x"), 0), c.Finish(true)); !errors.Is(err, os.ErrNotExist) {
		t.Errorf("ending gave %v", err)
	}
}

func TestMalformedInputIsRefused(t *testing.T) {
	h := newHome(t, false)
	r := request{to: mark{Count: 1}, writes: []write{{"x", atEnd, []byte("ab")}}, op: op{verb: verbWrite}}
	good := encode(r.code)
	for cut := range len(good) + 1 {
		if served := h.server.Serve(good[:cut]) != nil; served != (cut == len(good)) {
			t.Errorf("the first %d bytes: served is %v", cut, served)
		}
	}
	c := h.client("1", nil, false)
	c.Hold("open", true)
	h.check(add(c, "log", "x"))
	saved := c.Notes()
	for cut := range len(saved) {
		if n := readNotes(saved[:cut]); len(n.held) > 1 || len(n.progress) > 1 {
			t.Errorf("the first %d bytes gave %+v", cut, n)
		}
	}
}

func BenchmarkWriteAtHome(b *testing.B) {
	c := NewClient(At(NewLocal(Anywhere(b.TempDir())), false), &testTask{home: new(home), log: replay.New(nil, false)}, nil)
	line, at := []byte("a line of text\n"), 0
	err := c.Create("out")
	for b.Loop() && err == nil {
		err, at = c.WriteAt("out", line, int64(at)), (at+len(line))%(len(line)<<20)
	}
	if err := errors.Join(err, c.Flush(false)); err != nil {
		b.Fatal(err)
	}
}

// A server cleans the paths that it keeps, which takes away the "./" that makes this one a plain file.
func TestAPlainFileMayBeNamedLikeAShare(t *testing.T) {
	h := newHome(t, true)
	c := h.goOn()
	h.check(add(c, "./@log", "one\n"))
	h.save(c)
	h.check(add(c, "./@log", "two\n"))
	h.check(h.restart())
	c = h.goOn()
	h.check(errors.Join(add(c, "./@log", "two\n"), add(c, "./@log", "three\n")))
	h.expect("@log", "one\ntwo\nthree\n")
}
