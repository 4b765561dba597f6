//go:build !race

package sched

import (
	"slices"
	"strconv"
	"testing"
)

// strips is a heat flow dealt out in turn to hosts other than the home, which is closed.
func strips(tasks, hosts int) *Measured {
	j := &Measured{Hosts: slices.Repeat([]MeasuredHost{{Cores: 1, PerStep: 1e-9}}, hosts+1), Horizon: 60}
	j.link(func(int, int) float64 { return 1e-4 })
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

func (j *Measured) link(delay func(p, q int) float64) {
	j.Links = make([][]Link, len(j.Hosts))
	for p := range j.Hosts {
		j.Links[p] = make([]Link, len(j.Hosts))
		for q := range p {
			j.Links[p][q] = Link{delay(p, q), 1e-8}
			j.Links[q][p] = j.Links[p][q]
		}
	}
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

func TestTalkersStayOnCloseHostsFarFromHome(t *testing.T) {
	j := strips(4, 2)
	j.link(func(_, q int) float64 { return []float64{0.05, 1e-4}[q] })
	j.Tasks[0].Barred[0] = false
	if on := j.Plan(); on[0] != on[1] || on[2] != on[3] || on[0] == on[2] || slices.Contains(on, 0) {
		t.Errorf("the tasks go to %v", on)
	}
}

func TestTalkersGatherAtOneOfTwoSites(t *testing.T) {
	j := strips(12, 6)
	j.link(func(p, q int) float64 { return []float64{1e-4, 0.05}[(p+q)%2] })
	used := slices.Compact(slices.Sorted(slices.Values(j.Plan())))
	if !slices.Equal(used, []int{1, 3, 5}) && !slices.Equal(used, []int{2, 4, 6}) {
		t.Errorf("the tasks go to the hosts %v", used)
	}
}

func TestLinksThatWereNotTimedFollowFromTheLandmarks(t *testing.T) {
	var hosts []string
	fromHome := map[string]Link{}
	for i := range 40 { // The even ones are at one site, and the odd ones at another.
		hosts = append(hosts, strconv.Itoa(i))
		fromHome[hosts[i]] = Link{Delay: []float64{0.03, 0.08}[i%2] + float64(i)*1e-5}
	}
	timed := Timed{"home": fromHome}
	for _, landmark := range Landmarks(hosts, fromHome) {
		timed[landmark] = map[string]Link{}
		for i, host := range hosts {
			timed[landmark][host] = Link{Delay: []float64{1e-4, 0.1}[(i+slices.Index(hosts, landmark))%2] + float64(i)*1e-6}
		}
	}
	table := timed.Table(append(hosts, "silent"))
	for p := range hosts {
		for q := range p {
			if near := table[p][q].Delay < 1e-3; near != ((p+q)%2 == 0) || table[p][q] != table[q][p] {
				t.Fatalf("from %d to %d the link is %v, and back %v", p, q, table[p][q], table[q][p])
			}
		}
	}
	if len(timed) != 1+mostLandmarks || table[0][len(hosts)] != (Link{}) {
		t.Errorf("there are %d landmarks, and the link to a silent host is %v", len(timed), table[0][len(hosts)])
	}
}

func TestOnlyRealDifferencesCount(t *testing.T) {
	figures := []float64{12, 40, 10, 11}
	Level([]*float64{&figures[0], &figures[1], &figures[2], &figures[3]}, 1.3)
	if !slices.Equal(figures, []float64{10, 40, 10, 10}) {
		t.Errorf("they are %v", figures)
	}
}
