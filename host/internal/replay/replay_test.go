package replay

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"
)

type entry struct {
	kind   Kind
	answer string
}

// logOf returns what a first run logs.
func logOf(entries ...entry) []byte {
	l := New(nil, true)
	for _, e := range entries {
		l.Note(e.kind, []byte(e.answer))
	}
	return l.Take()
}

func recalls(t *testing.T, l *Log, want entry) {
	t.Helper()
	if got, ok := l.Recall(want.kind); !ok || string(got) != want.answer {
		t.Fatalf("got %.20q and %t, not %.20q", got, ok, want.answer)
	}
}

func always([]byte) bool { return true }

func never([]byte) bool { return false }

// Snapshots and journals hold these bytes.
func TestEntriesAreSpelledAsStored(t *testing.T) {
	got := logOf(entry{Plain, "p"}, entry{Plain, ""}, entry{File, "f"}, entry{Read, "r"}, entry{Sender, "s"}, entry{Reached, ""})
	const want = "\x01p" + "\x00" + "\x80\x00\x01\x01f" + "\x80\x00\x02\x01r" + "\x80\x00\x03\x01s" + "\x80\x00\x04\x00"
	if string(got) != want {
		t.Errorf("got %q", got)
	}
}

// Each copy of the task is lost at some point. The next has what the earlier ones logged, and a world that answers otherwise.
func TestAllCopiesOfATaskWriteOneLog(t *testing.T) {
	for seed := range uint64(100) {
		random := rand.New(rand.NewPCG(seed, 0))
		asks := make([]Kind, 30)
		for i := range asks {
			asks[i] = []Kind{Plain, File, Sender, Reached}[random.IntN(4)]
		}
		var kept []byte
		var first []entry
		for len(first) < len(asks) {
			l := New(kept, true)
			for i, kind := range asks[:random.IntN(len(asks)+1)] {
				if i < len(first) {
					recalls(t, &l, first[i])
					continue
				}
				if _, ok := l.Recall(kind); ok {
					t.Fatalf("seed %d: answer %d was never logged", seed, i)
				}
				// A size of 128 starts with the same byte as a kind does.
				answer := bytes.Repeat([]byte{byte(random.IntN(2) * 0x80)}, []int{0, 1, 127, 128, 16384}[random.IntN(5)])
				l.Note(kind, answer)
				first = append(first, entry{kind, string(answer)})
			}
			kept = slices.Concat(kept, l.Take())
			if l.Astray() || !bytes.Equal(kept, logOf(first...)) {
				t.Fatalf("seed %d: the logs differ after %d answers", seed, len(first))
			}
		}
	}
}

func TestNothingIsAddedWhileEntriesAreLeft(t *testing.T) {
	l := New(logOf(entry{Plain, "old"}), true)
	l.Note(File, []byte("early"))
	recalls(t, &l, entry{Plain, "old"})
	l.Note(File, []byte("new"))
	want := logOf(entry{File, "new"})
	if size, got := l.Fresh(), l.Take(); size != len(want) || !bytes.Equal(got, want) || l.Fresh() != 0 {
		t.Errorf("got %q, of size %d", got, size)
	}
}

func TestALogTakesAnswersOnlyOnceItIsOn(t *testing.T) {
	var l Log
	l.Note(Plain, []byte("before"))
	if l.On() || l.Unsent() {
		t.Error("the zero value logs")
	}
	l.TurnOn()
	l.Note(Plain, []byte("after"))
	if got := l.Take(); !bytes.Equal(got, logOf(entry{Plain, "after"})) {
		t.Errorf("got %q", got)
	}
}

func TestOnlyAnAnswerThatCouldDifferMustBeSent(t *testing.T) {
	l := New(nil, true)
	for i, step := range []struct {
		do     func()
		unsent bool
	}{
		{func() {}, true}, // The home may lack what an earlier copy logged.
		{l.Sent, false},
		{func() { l.NoteExpected(File, nil) }, false},
		{func() { l.Note(Plain, nil) }, true},
		{func() { l.Take() }, true}, // It is on its way, and may be lost.
		{l.Sent, false},
	} {
		step.do()
		if l.Unsent() != step.unsent {
			t.Errorf("after step %d, unsent is %t", i, l.Unsent())
		}
	}
}

func TestAskingForAnotherKindTakesNothing(t *testing.T) {
	for _, c := range []struct {
		logged, asked Kind
		astray        bool
	}{
		{File, Plain, true},
		{Sender, File, true},
		{Plain, File, false}, // A log of format 1 has no other kind.
	} {
		past := logOf(entry{Read, "r"}, entry{c.logged, "x"})
		l := New(past, true)
		if _, ok := l.Recall(c.asked); ok || l.Astray() != c.astray || l.Left() != len(past) || len(l.Reads(never)) > 0 {
			t.Errorf("%+v gave %t, and left %+v", c, ok, l)
		}
		recalls(t, &l, entry{c.logged, "x"})
	}
}

func TestPeekLeavesItsAnswer(t *testing.T) {
	l := New(logOf(entry{Read, "r"}, entry{Sender, "s"}), true)
	for range 2 {
		if got, ok := l.Peek(Sender); !ok || string(got) != "s" {
			t.Fatalf("got %q and %t", got, ok)
		}
	}
	recalls(t, &l, entry{Sender, "s"})
	if got := fmt.Sprintf("%s", l.Reads(never)); got != "[r]" {
		t.Errorf("the reads are %s", got)
	}
}

func TestReadsComeWhenTheyAreDueOrPassedOver(t *testing.T) {
	l := New(logOf(entry{Read, "1"}, entry{Read, "2"}, entry{File, "f"}, entry{Read, "3"}, entry{Read, "4"}), true)
	expect := func(reads [][]byte, want string) {
		t.Helper()
		if got := fmt.Sprintf("%s, later %s", reads, slices.Collect(l.Later)); got != want {
			t.Errorf("got %s, not %s", got, want)
		}
	}
	expect(l.Reads(func(read []byte) bool { return read[0] <= '1' }), "[1], later [2 3 4]")
	if !l.Unasked() || !l.Has(File) || l.Has(Sender) {
		t.Errorf("it has %+v", l)
	}
	recalls(t, &l, entry{File, "f"})
	expect(l.Reads(never), "[2], later [3 4]")
	if l.Unasked() {
		t.Error("a task need not read as far ahead as it did")
	}
	// Asking past the end passes over the last reads, so that the new answer is logged.
	if _, ok := l.Recall(Plain); ok || l.Astray() || l.Left() > 0 || l.Drained() {
		t.Errorf("got %t, and it has %+v", ok, l)
	}
	expect(l.Reads(never), "[3 4], later []")
	if !l.Drained() {
		t.Errorf("it still has %+v", l)
	}
}

func TestReadsStopAtAnAnswerOfAnotherKind(t *testing.T) {
	l := New(logOf(entry{Read, "1"}, entry{Plain, "p"}, entry{Read, "2"}), true)
	if got := fmt.Sprintf("%s", l.Reads(always)); got != "[1]" {
		t.Errorf("got %s", got)
	}
	recalls(t, &l, entry{Plain, "p"})
}

// A log may come from a stranger. Whatever it holds, a task that asks for each kind in turn gets to its end.
func FuzzALogEndsWhereItIsMalformed(f *testing.F) {
	sound := logOf(entry{Plain, "p"}, entry{Read, "r"}, entry{File, "file"})
	for size := range len(sound) + 1 {
		f.Add(sound[:size])
	}
	f.Add(bytes.Repeat([]byte{0xff}, 11))
	f.Fuzz(func(t *testing.T, past []byte) {
		l := New(past, true)
		for l.Left() > 0 {
			left := l.Left()
			for kind := range 256 {
				l.Recall(Kind(kind))
			}
			if l.Left() >= left {
				t.Fatalf("it is stuck with %d bytes left", left)
			}
		}
		l.Note(Plain, nil)
		if l.Fresh() == 0 {
			t.Error("it takes no new answer")
		}
	})
}
