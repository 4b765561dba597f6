//go:build !race

package sched_test

import (
	"slices"
	"testing"
	"time"

	"github.com/godwit-vm/godwit/host/internal/sched"
)

// These are short runs of what the benchmark measures.
const seed, few = 7, 16

func TestLeastResistanceKeepsQueuesShort(t *testing.T) {
	load := exponential(10 * time.Minute)
	ours, random := load.run(seed, few, placeOnce), load.run(seed, few, atRandom)
	if ours.time > 3.5 || ours.staleness < 1 || random.time < 6 {
		t.Errorf("ours: %+v\nat random: %+v", ours, random)
	}
	if again := load.run(seed, few, placeOnce); again != ours {
		t.Errorf("one seed gave %+v, and then %+v", ours, again)
	}
}

func TestPlacementIsEvenWhenFlatAndFallsOnATree(t *testing.T) {
	if measured, lots := unevenness(scatter(seed, few, 3000, flat)); measured > 1.5*lots {
		t.Errorf("the unevenness is %.2f, and that of drawing lots %.2f", measured, lots)
	}
	means := byDistance(scatter(seed, 64, 1500, tree))
	if slices.Reverse(means); !slices.IsSorted(means) || means[2] < 1.5*means[0] {
		t.Errorf("from far to near, hosts got %.0f tasks", means)
	}
}

func TestOneSenderIsEvenAmongMoreHostsThanItKnows(t *testing.T) {
	// To keep to one view of hosts would give four times the unevenness of lots.
	if measured, lots := unevenness(scatter(seed, 3*sched.MostKnown, 1500, flat)); measured > 2*lots {
		t.Errorf("the unevenness is %.2f, and that of drawing lots %.2f", measured, lots)
	}
}

func TestMovingCutsSlowdown(t *testing.T) {
	load := heavyTailed(20 * time.Minute)
	if once, moved := load.run(seed, few, whereBorn), load.run(seed, few, moveOnly); moved.slowdown > 0.65*once.slowdown || moved.movesPerTask > 1 {
		t.Errorf("placed once: %+v\nmoved: %+v", once, moved)
	}
}

func TestSeveralResourcesAreWellUsed(t *testing.T) {
	mean := 0.0
	for resources := 1; resources <= 3; resources++ {
		c := compare(seed, few, resources)
		if mean += c.ours / c.central / 3; c.oversubscribed || c.gain() < 0.85 || min(c.ours, c.central) < c.bound {
			t.Errorf("with %d resources: %+v", resources, c)
		}
	}
	if mean > 1.15 {
		t.Errorf("the makespans are %.2f times those of a central scheduler", mean)
	}
}

func TestRoomIsJudgedFromGossip(t *testing.T) {
	if j := judgeRoom(seed, few, 16*time.Minute, 30*time.Minute); j.right < 0.99 || j.withRoom > 0.8 || j.extraMessages > 0 {
		t.Errorf("%+v", j)
	}
}
