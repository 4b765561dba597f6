//go:build !race

package keeper_test

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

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
	s.playAll(t, 2, "direct letters", "direct heaps", "broken links", "supplies", "moves", "recoveries", "two hosts lost", "deputies", "crashes at a write")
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
