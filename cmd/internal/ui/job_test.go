package ui

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/godwit-vm/godwit/host/cluster"
)

func TestProgressFallsOnlyWithAReason(t *testing.T) {
	main := cluster.TaskStatus{ID: "sim", Steps: 1}
	part := func(steps uint64, done, total float64) []cluster.TaskStatus {
		return []cluster.TaskStatus{main, {ID: "sim/1", Steps: steps, Done: done, Total: total, Why: "its host was lost"}}
	}
	var m meter
	for _, c := range []struct {
		what    string
		tasks   []cluster.TaskStatus
		share   float64
		setback string
	}{
		{"at first", part(100, 5, 10), 0.5, ""},
		{"while its host is silent", part(100, 0, 0), 0.5, ""},
		{"while the job is between hosts", []cluster.TaskStatus{{ID: "sim"}}, 0.5, ""},
		{"from a checkpoint", part(40, 2, 10), 0.2, "repeating work, since its host was lost"},
		{"catching up", part(80, 4, 10), 0.4, "repeating work"},
		{"caught up", part(100, 5, 10), 0.5, ""},
		{"with a larger total", part(110, 5, 20), 0.25, "more work"},
		{"in a second pass", part(120, -3, 20), 0, "lower figure"},
		{"past its total", part(130, 30, 20), 1, ""},
		{"ended", []cluster.TaskStatus{main}, 1, ""},
	} {
		got := m.take(c.tasks)
		if got.share() != c.share || !strings.Contains(got.Setback, c.setback) || (got.Setback == "") != (c.setback == "") {
			t.Errorf("%s: %+v", c.what, got)
		}
	}
}

func TestThePastOutlastsAChangeOfHome(t *testing.T) {
	at := func(seconds int64) time.Time { return time.Unix(seconds, 0) }
	home := func(host string, since int64) cluster.History {
		return cluster.History{Since: at(since), Stays: []cluster.Stay{{Task: "sim", Host: host, From: at(since)}}}
	}
	var p past
	p.add(home("north", 10))
	p.add(home("north", 10))
	p.add(home("south", 20))
	p.add(home("slow clock", 15))
	want := []cluster.Stay{
		{Task: "sim", Host: "north", From: at(10), Until: at(20)},
		{Task: "sim", Host: "south", From: at(20), Until: at(20)},
		{Task: "sim", Host: "slow clock", From: at(15)},
	}
	if got := p.whole(); !slices.Equal(got.Stays, want) || !got.Since.Equal(at(10)) {
		t.Errorf("got %+v", got)
	}
}

func TestANameShowsItsRunningRunOrElseItsLatest(t *testing.T) {
	runAt := func(seconds int64, ended bool) run {
		return run{status: cluster.JobStatus{Name: "sim", Started: time.Unix(seconds, 0), Ended: ended}}
	}
	for _, c := range []struct{ first, second, want run }{
		{runAt(1, true), runAt(2, true), runAt(2, true)},
		{runAt(2, true), runAt(1, true), runAt(2, true)},
		{runAt(1, false), runAt(2, true), runAt(1, false)},
		{runAt(2, true), runAt(1, false), runAt(1, false)},
		{runAt(1, false), runAt(1, true), runAt(1, true)},
	} {
		runs := roll{}
		runs.offer(c.first)
		runs.offer(c.second)
		if runs["sim"] != c.want {
			t.Errorf("%+v: got %+v", c, runs["sim"])
		}
	}
}
