//go:build unix

package main

import (
	"path/filepath"
	"testing"
)

// The release that saved this session let a task's change be lost, which is now refused.
func TestASessionOpensThoughAnEntryWouldNowBeRefused(t *testing.T) {
	s := newRig(t).session("repl", "testdata/lost_change.gws")
	s.gives("add(3); total", "3")
	s.gives("await spawn add(5)", "this change to `total` is lost")
	s.ends(0)
}

// An entry of this session is `let y = x -9223372036854775808`, with an x of 1.
func TestASessionOpensThatSubtractsANumberBeyondTheInts(t *testing.T) {
	s := newRig(t).session("repl", "testdata/least_int.gws")
	s.gives("(y, y == x -9223372036854775808, 5 - 9223372036854775808 + 1)", "(-9223372036854775807, true, -9223372036854775802)")
	s.ends(0)
}

// A session must open in every later release. Each format leaves one in testdata, made from
// entries.txt. The first came from a compiler that numbered its tables as no release does.
func TestSessionsOfEveryFormatGoOn(t *testing.T) {
	files, _ := filepath.Glob("testdata/sessions/*.gws")
	if len(files) == 0 {
		t.Fatal("there are none")
	}
	for _, file := range files {
		t.Run(filepath.Base(file), func(t *testing.T) {
			r := newRig(t)
			s := r.session("repl", file)
			s.gives("(first.sum(), second, report(), counter.next(), add(1))", `(3, Point(name="b"), "3 a", 2, 11)`)
			s.gives("seen.add(3); (len(seen), queue.pop(), out, ran, got)", "(3, 1, nil, nil, nil)")
			s.gives("first = second", "expected")
			s.gives("failed", "`failed`")
			s.gives("fn pick[T](xs: [T]) -> T { return xs.last() }\nlet step = 20\n:save " + r.path("again.gws"))
			s.ends(0)

			s = r.session("repl", r.path("again.gws"))
			s.gives("(report(), add(1), counter.count)", `("3 z", 21, 2)`)
			s.gives(`task.send(waiting, "x", second); (await waiting) as Point`, `Point(name="b")`)
			s.ends(0)
		})
	}
}
