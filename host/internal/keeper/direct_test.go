//go:build !race

package keeper_test

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/godwit-vm/godwit/host/internal/traffic"
)

// checkRing demands that the lines which tasks printed as they went are those of their results, and that none is ahead of its cause.
func checkRing(output string) error {
	lines := map[string][]string{}
	for line := range strings.Lines(output) {
		kind, rest, _ := strings.Cut(line, " ")
		lines[kind] = append(lines[kind], rest)
		if kind == "heard" && len(lines["said"]) != len(lines["heard"]) {
			return fmt.Errorf("the line %q is out of place", line)
		}
	}
	slices.Sort(lines["at"])
	slices.Sort(lines["was"])
	if !slices.Equal(lines["at"], lines["was"]) || !slices.Equal(lines["heard"], lines["had"]) || len(lines["end\n"]) != 1 {
		return errors.New("the tasks have printed other values than they return")
	}
	return nil
}

func newRing(t *testing.T) *simulation {
	s := newSimulation(t, "testdata/ring.gw")
	s.check, s.mildest, s.storm = checkRing, 12, 12_000
	return s
}

func TestTasksThatTalkDirectlyGiveAnUndisturbedResult(t *testing.T) {
	s := newRing(t)
	s.playAll(t, 2, "direct letters", "direct heaps", "broken links", "supplies", "values left out", "moves", "recoveries", "two hosts lost", "deputies", "crashes at a write")
}

func TestTalkersMayFailAndBeCancelled(t *testing.T) {
	s := newSimulation(t, "testdata/rough.gw")
	s.mildest, s.storm = 12, 8000
	s.check = func(output string) error {
		output, ticks, _ := strings.Cut(output, "tick\n")
		printed, heard := 1+strings.Count(ticks, "tick\n"), 0
		_, err := fmt.Sscanf(strings.ReplaceAll(ticks, "tick\n", ""), "heard %d\nend\n", &heard)
		if err != nil || printed < heard || printed > heard+1 {
			return fmt.Errorf("%d ticks were printed, and %d heard", printed, heard)
		}
		lines := slices.Sorted(strings.Lines(output))
		if strings.Join(lines, "") != "bred false\nbred true\ncancelled\noutlived\n" {
			return errors.New("a line is lost or doubled")
		}
		return nil
	}
	s.playAll(t, 2, "direct letters", "broken links", "moves", "recoveries", "deputies")
}

func TestNoLetterOfACancelledTaskFollowsTheNewsOfIt(t *testing.T) {
	s := newSimulation(t, "testdata/bystander.gw")
	s.mildest = 12
	s.check = func(output string) error {
		if output != "end\n" {
			return errors.New("it has printed something else")
		}
		return nil
	}
	s.playAll(t, 2, "direct letters", "moves", "recoveries")
}

func TestABrokenDirectProtocolIsFoundOut(t *testing.T) {
	newRing(t).findsOut(t, map[string]flaw{
		"a letter does not wait for the one before":   {direct: func(d *traffic.Direct) { d.Previous = 0 }},
		"a reader does not wait for its sender's log": {direct: func(d *traffic.Direct) { d.Needs = traffic.Dependency{} }},
		"letters that went directly are not sent again": {toWorker: func(_ *world, _ *place, m traffic.Message) {
			if start, ok := m.Body.(traffic.Start); ok && start.Since != nil {
				start.Since.Channels = nil
			}
		}},
		"the keeper asks for no letters in a cut": {toWorker: func(_ *world, _ *place, m traffic.Message) {
			if supply, ok := m.Body.(traffic.Supply); ok {
				clear(supply.Gaps)
			}
		}},
	})
}

// playCalmly runs a program with no faults and no periodic checkpoints.
func (s *simulation) playCalmly(t *testing.T, memory uint64, flaw flaw) {
	t.Helper()
	w := &world{Rand: rand.New(rand.NewPCG(1, 0)), program: s.program, counts: s.counts, calm: true, every: time.Hour, memory: memory, flaw: flaw}
	w.disk.snapshot = s.start
	err := w.boot()
	for err == nil && w.outcome == nil {
		err = w.step()
	}
	if err == nil {
		err = w.outcome.Err()
	}
	if err != nil {
		t.Fatal(err)
	}
}

func TestUnreadLettersAreNotSavedAgainAtEachCut(t *testing.T) {
	const sent = 300 * 40_000
	saved := 0
	newSimulation(t, "testdata/pile.gw").playCalmly(t, 16<<20, flaw{toKeeper: func(_ *world, _ *place, m traffic.Message) {
		tentative, _ := m.Body.(traffic.Tentative)
		if checkpoint, ok := tentative.Point.(traffic.Checkpoint); ok {
			for _, letter := range checkpoint.Saved.Inbox {
				saved += len(letter.Value)
			}
		}
	}})
	if saved > 2*sent {
		t.Errorf("checkpoints had %d bytes of letters, and only %d were sent", saved, sent)
	}
}

func TestAReaderIsNotSentItsUnreadLettersAgain(t *testing.T) {
	const sent = 300 * 40_000
	mailed := 0
	newSimulation(t, "testdata/pile.gw").playCalmly(t, 16<<20, flaw{toWorker: func(_ *world, _ *place, m traffic.Message) {
		if mail, ok := m.Body.(traffic.Mail); ok {
			mailed += len(mail.Value)
		}
	}})
	if mailed > sent/8 {
		t.Errorf("the keeper sent on %d bytes of %d", mailed, sent)
	}
}

func TestASenderDoesNotOutrunItsLink(t *testing.T) {
	const mostUnsent, letter = 4 << 20, 100_100
	s := newSimulation(t, "testdata/flood.gw")
	most := 0
	s.playCalmly(t, 0, flaw{posted: func(p *place, to traffic.Address) { most = max(most, p.Unsent(to)) }})
	if most < mostUnsent || most > mostUnsent+letter {
		t.Errorf("the link had %d bytes to write", most)
	}
}

// After a loss those letters would come at once, since a sender that repeats its work does not sleep.
func TestAReaderHasRoomForAllLettersSinceItsCheckpoint(t *testing.T) {
	const room = 512 << 10
	since, most := 0, 0
	newSimulation(t, "testdata/paced.gw").playCalmly(t, 0, flaw{
		direct: func(d *traffic.Direct) {
			since += len(d.Value)
			most = max(most, since)
		},
		toKeeper: func(_ *world, _ *place, m traffic.Message) {
			tentative, _ := m.Body.(traffic.Tentative)
			if _, saved := tentative.Point.(traffic.Checkpoint); saved && m.Task == "1" {
				since = 0
			}
		},
	})
	if most == 0 || most > room {
		t.Errorf("it was sent %d bytes between checkpoints, and has room for %d", most, room)
	}
}

func TestASenderForgetsAReaderWhoseFailureIsCaught(t *testing.T) {
	const reader = "2/1"
	forgotten := false
	newSimulation(t, "testdata/rough.gw").playCalmly(t, 0, flaw{toWorker: func(_ *world, _ *place, m traffic.Message) {
		forgotten = forgotten || m.Body == traffic.Gone{Task: reader}
	}})
	if !forgotten {
		t.Error("its channel is left open")
	}
}

func TestTheKeeperHearsNothingOfLettersThatGoDirectly(t *testing.T) {
	s := newSimulation(t, "testdata/talkers.gw")
	heard := 0
	w := &world{Rand: rand.New(rand.NewPCG(1, 0)), program: s.program, counts: s.counts, calm: true, every: time.Hour}
	w.flaw.toKeeper = func(w *world, _ *place, m traffic.Message) {
		switch m.Body.(type) {
		case traffic.Send, traffic.Log, traffic.Seal, traffic.Supplied, traffic.Tentative:
			if string(w.output) == "begun\n" {
				heard++
			}
		}
	}
	w.disk.snapshot = s.start
	err := w.boot()
	for err == nil && w.outcome == nil {
		now := w.now
		err = w.step()
		if string(w.output) == "begun\n" { // What it hears for the passing of time is not in question.
			w.now = now
		}
	}
	letters := s.counts["direct letters"]
	if err != nil || w.outcome.Err() != nil || letters < 4000 || heard > 20 {
		t.Errorf("error %v; the keeper heard %d messages about %d letters", err, heard, letters)
	}
}
