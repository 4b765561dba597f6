package ui

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/godwit-vm/godwit/host/cluster"
	"github.com/godwit-vm/godwit/internal/hint"
)

// A browser is sent a screenful, however large the job is.
const (
	mostLanes = 200
	mostStays = 300 // Of each task.
	mostMoves = 5
)

type timeline struct {
	// Lanes has the stays of one task in each.
	Lanes [][]cluster.Stay `json:"lanes"`
	// Hidden counts the tasks with no lane, and Forgotten the stays that are not known or not sent.
	Hidden    int    `json:"hidden"`
	Forgotten uint64 `json:"forgotten"`
	Moves     []move `json:"moves"` // The newest first.
	// Since is when the oldest account that is known began.
	Since   time.Time   `json:"since,omitzero"`
	Seen    time.Time   `json:"seen,omitzero"`
	Problem *hint.Error `json:"problem"`
}

type move struct {
	cluster.Stay
	Left string `json:"left"`
}

// timelineOf gives lanes to the chosen task, then to those that have moved, then to those that still run.
func timelineOf(history cluster.History, chosen string, most int) timeline {
	t := timeline{Forgotten: history.Forgotten, Since: history.Since}
	byTask := map[string]int{}
	for _, stay := range history.Stays {
		i, known := byTask[stay.Task]
		if !known {
			i = len(t.Lanes)
			byTask[stay.Task] = i
			t.Lanes = append(t.Lanes, nil)
		} else if left := t.Lanes[i][len(t.Lanes[i])-1].Host; left != stay.Host {
			t.Moves = append(t.Moves, move{stay, left})
		}
		t.Lanes[i] = append(t.Lanes[i], stay)
	}
	slices.Reverse(t.Moves)
	t.Moves = t.Moves[:min(len(t.Moves), mostMoves)]
	rank := func(lane []cluster.Stay) int {
		last := lane[len(lane)-1]
		return slices.Index([]bool{last.Task == chosen, len(lane) > 1, last.Until.IsZero(), true}, true)
	}
	slices.SortStableFunc(t.Lanes, func(a, b []cluster.Stay) int { return rank(a) - rank(b) })
	t.Hidden = max(len(t.Lanes)-most, 0)
	t.Lanes = t.Lanes[:len(t.Lanes)-t.Hidden]
	slices.SortFunc(t.Lanes, func(a, b []cluster.Stay) int { // Which puts sim/2 before sim/10.
		return slices.CompareFunc(strings.Split(a[0].Task, "/"), strings.Split(b[0].Task, "/"), func(a, b string) int {
			return cmp.Or(len(a)-len(b), strings.Compare(a, b))
		})
	})
	for i, lane := range t.Lanes {
		old := max(len(lane)-mostStays, 0)
		t.Lanes[i], t.Forgotten = lane[old:], t.Forgotten+uint64(old)
	}
	return t
}
