//go:build !race

package sched

import (
	"slices"
	"testing"
)

// strips is a heat flow dealt out in turn to hosts other than the home, which is closed.
func strips(tasks, hosts int) *Measured {
	j := &Measured{Hosts: slices.Repeat([]MeasuredHost{{Cores: 1, PerStep: 1e-9, Delay: 1e-4, PerByte: 1e-8}}, hosts+1), Horizon: 60}
	j.Hosts[0].Delay, j.Hosts[0].PerByte = 0, 0
	barred := make([]bool, hosts+1)
	barred[0] = true
	for i := range tasks {
		j.Tasks = append(j.Tasks, MeasuredTask{Host: 1 + i%hosts, Steps: 1e8, Size: 1e5, Barred: barred})
		if i > 0 {
			j.Flows = append(j.Flows, Flow{i, i - 1, 100, 5e5}, Flow{i - 1, i, 100, 5e5})
		}
	}
	return j
}

func TestNeighboursAreBroughtTogetherAndThenLeftAlone(t *testing.T) {
	for _, size := range [][2]int{{8, 2}, {64, 16}, {4096, 64}} {
		j := strips(size[0], size[1])
		on, borders := j.Plan(), 0
		for i := range on[1:] {
			if on[i] != on[i+1] {
				borders++
			}
		}
		before, after := j.Estimate(j.Current()), j.Estimate(on)
		if borders > 2*(size[1]-1) || after.Time > before.Time || after.Traffic > 0.7*before.Traffic {
			t.Errorf("%v: %d borders, %+v before and %+v after", size, borders, before, after)
		}
		for i := range on {
			j.Tasks[i].Host = on[i]
		}
		if !slices.Equal(j.Plan(), on) {
			t.Errorf("%v: a second plan moves tasks again", size)
		}
	}
}

func TestAMoveMustPay(t *testing.T) {
	j := strips(8, 2)
	for i := range j.Tasks {
		j.Tasks[i].Size = 1e10
	}
	if !slices.Equal(j.Plan(), j.Current()) {
		t.Error("tasks of 10 GB are moved to save 7 MB a second")
	}
}

func TestAFasterHostGetsMoreAndNoTaskGoesWhereItMayNot(t *testing.T) {
	j := strips(12, 3)
	j.Hosts[1].PerStep /= 4
	j.Tasks[4].Barred, j.Tasks[5].Barred = nil, []bool{true, true, true, false}
	on, counts := j.Plan(), make([]int, 4)
	for _, host := range on {
		counts[host]++
	}
	if counts[0] > 0 || counts[1] < 7 || on[4] != 2 || on[5] != 3 {
		t.Errorf("the tasks go to %v", on)
	}
}

func TestTalkersComeHomeFromBehindASlowLink(t *testing.T) {
	j := strips(4, 2)
	j.Hosts[1].Delay, j.Hosts[2].Delay, j.Tasks[0].Barred[0] = 0.05, 0.05, false
	if on := j.Plan(); slices.Max(on) != 0 {
		t.Errorf("the tasks go to %v", on)
	}
}

func TestOnlyRealDifferencesBetweenHostsCount(t *testing.T) {
	hosts := map[string]MeasuredHost{"home": {PerStep: 10}, "near": {PerStep: 11, Delay: 1}, "twin": {PerStep: 12, Delay: 2}, "far": {PerStep: 40, Delay: 50}}
	Level(hosts)
	if hosts["near"] != hosts["twin"] || hosts["home"] != (MeasuredHost{PerStep: 10}) || hosts["near"].Delay != 1 || hosts["far"] != (MeasuredHost{PerStep: 40, Delay: 50}) {
		t.Errorf("they are %v", hosts)
	}
}
