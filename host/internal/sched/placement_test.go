package sched

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"reflect"
	"testing"
	"time"

	"github.com/godwit-vm/godwit/wire"
)

const (
	gib = 1 << 30
	now = time.Minute
)

var oneLicence = Claim{Needs: []wire.Need{{Name: "licence", Count: 1}}}

func host(name string, cores, busy uint64, change ...func(*Record)) Record {
	r := Record{Key: Key{Host: name}, Cores: cores, Busy: busy, Memory: 8 * gib, Unclaimed: 8 * gib, Free: 8 * gib}
	for _, change := range change {
		change(&r)
	}
	return r
}

func licensed(r *Record) { r.Resources = []Resource{{"licence", 1, 1}} }

func viewOf(others ...Record) *View {
	v := NewView(Key{Host: "self"}, rand.New(rand.NewPCG(1, 2)))
	for _, r := range others {
		v.Hear(now, Report{Record: &r})
	}
	return v
}

func TestChoose(t *testing.T) {
	for name, c := range map[string]struct {
		busy    uint64
		request Request
		others  []Record
		prepare func(*View)
		want    string
	}{
		"a free core keeps it":            {busy: 1, others: []Record{host("idle", 8, 0)}, want: "self"},
		"its parent is taken to wait":     {busy: 2, request: Request{Spawned: true}, others: []Record{host("idle", 8, 0)}, want: "self"},
		"a crowd sends it away":           {busy: 4, others: []Record{host("busy", 2, 4), host("idle", 1, 0)}, want: "idle"},
		"a brief task stays":              {busy: 40, request: Request{Work: LeastWork}, others: []Record{host("idle", 8, 0)}, want: "self"},
		"a large task stays":              {busy: 4, request: Request{Size: gib}, others: []Record{host("idle", 8, 0)}, want: "self"},
		"it keeps its permits":            {busy: 9, request: Request{Demand: Demand{Permits: wire.UsesNet}}, others: []Record{host("idle", 8, 0)}, want: "self"},
		"it keeps its shares":             {busy: 9, request: Request{Demand: Demand{Shares: []string{"data"}}}, others: []Record{host("idle", 8, 0)}, want: "self"},
		"a closed host gets none":         {busy: 9, others: []Record{host("idle", 8, 0, func(r *Record) { r.Closed = true })}, want: "self"},
		"another run's host gets none":    {busy: 9, others: []Record{host("idle", 8, 0, func(r *Record) { r.Owner = "other" })}, want: "self"},
		"a lost host gets none":           {busy: 9, others: []Record{host("idle", 8, 0)}, prepare: func(v *View) { v.Lose(now, "idle", "") }, want: "self"},
		"a licence draws it":              {request: Request{Demand: Demand{Claim: oneLicence}}, others: []Record{host("full", 1, 9, licensed)}, want: "full"},
		"a booked licence is not offered": {request: Request{Demand: Demand{Claim: oneLicence}}, others: []Record{host("a", 1, 0, licensed)}, prepare: func(v *View) { v.Send(now, "a", "", Ticket{}, oneLicence, 0) }},
		"a congested link is avoided": {busy: 9, others: []Record{host("slow", 8, 0), host("fair", 2, 2)}, want: "fair", prepare: func(v *View) {
			timeAnswers(v, "fair", time.Millisecond)
			timeAnswers(v, "slow", 3*time.Second)
		}},
		"memory= avoids a host that pages, whatever it says": {
			busy: 9, request: Request{Demand: Demand{Claim: Claim{Memory: gib}}}, others: []Record{host("pages", 8, 0), host("fair", 2, 3)}, want: "fair",
			prepare: func(v *View) { timeAnswers(v, "pages", 8*time.Millisecond) },
		},
		"memory= goes by what is really free": {
			busy: 9, request: Request{Demand: Demand{Claim: Claim{Memory: gib}}}, others: []Record{host("used", 8, 0, func(r *Record) { r.Free = 0 }), host("fair", 2, 3)}, want: "fair",
		},
	} {
		v, self := viewOf(c.others...), host("self", 2, c.busy)
		if c.prepare != nil {
			c.prepare(v)
		}
		if c.request.Origin = "self"; c.request.Work == 0 {
			c.request.Work = time.Second
		}
		if got, _, _ := v.Choose(now, &self, &c.request); got != c.want {
			t.Errorf("%s: it went to %q", name, got)
		}
	}
}

// timeAnswers has a host answer at once, and from then on take that long.
func timeAnswers(v *View, name string, took time.Duration) {
	v.Time(now-30*time.Second, Key{Host: name}, 200*time.Microsecond, 0)
	for i := range answersKept {
		v.Time(now-time.Duration(answersKept-i)*time.Second, Key{Host: name}, took, 0)
	}
}

func TestABusyHostIsNotTakenToPage(t *testing.T) {
	var sometimes, excused Timing
	for i := range time.Duration(answersKept) {
		sometimes.Add(i*time.Second, 200*time.Microsecond+i%2*10*time.Millisecond, 0)
		excused.Add(i*time.Second, 200*time.Microsecond+min(i, 1)*10*time.Millisecond, 20*time.Millisecond)
	}
	if at := answersKept * time.Second; sometimes.Paging(at) || excused.Paging(at) {
		t.Errorf("late at times: %v; late for a known cause: %v", sometimes.Paging(at), excused.Paging(at))
	}
}

func TestAHostPassesOnOnlyWhatWasSentInError(t *testing.T) {
	sender, self := viewOf(host("self2", 1, 3)), host("self", 1, 3)
	expected := sender.Send(now, "self2", "", Ticket{}, Claim{}, 0)
	for bar, want := range map[float64]string{expected: "", 1.002: "idle", sender.Send(now, "self2", "", Ticket{}, Claim{}, MostPasses): ""} {
		if got, _ := viewOf(host("idle", 1, 0)).PassOn(now, &self, Ticket{}, Request{Work: time.Second}, bar); got != want {
			t.Errorf("with a bar of %v it passed the task to %q", bar, got)
		}
	}
}

func TestPlan(t *testing.T) {
	tasks := func(n int, task Task) (list []Task) {
		for i := range n {
			task.Task = fmt.Sprint(i)
			list = append(list, task)
		}
		return list
	}
	old, idle := Task{Busy: true, Age: time.Minute}, []Record{host("a", 1, 0), host("b", 1, 0)}
	for name, c := range map[string]struct {
		self   Record
		short  uint64
		tasks  []Task
		others []Record
		want   map[string]int
	}{
		"six tasks spread evenly":       {self: host("self", 1, 6), tasks: tasks(6, old), others: idle, want: map[string]int{"a": 2, "b": 2}},
		"an odd one does not go round":  {self: host("self", 1, 3), tasks: tasks(3, old), others: []Record{host("a", 1, 2)}},
		"a young, large task stays":     {self: host("self", 1, 2), tasks: tasks(2, Task{Busy: true, Age: time.Second, Size: gib}), others: idle},
		"a talker stays by its keeper":  {self: host("self", 1, 4), tasks: tasks(4, Task{Busy: true, Age: time.Minute, Talk: 1e5}), others: idle},
		"only what is short is shed":    {self: host("self", 1, 0), short: gib, tasks: tasks(3, Task{Size: gib}), others: idle[:1], want: map[string]int{"a": 1}},
		"none is shed onto a full host": {self: host("self", 1, 0), short: gib, tasks: tasks(3, Task{Size: 5 * gib}), others: idle},
		"memory is traded for a licence": {
			self:   host("self", 2, 1, licensed, func(r *Record) { r.Unclaimed = 0 }),
			tasks:  tasks(1, Task{Busy: true, Age: time.Minute, Demand: Demand{Claim: Claim{Memory: 8 * gib}}}),
			others: []Record{host("a", 1, 0, func(r *Record) { r.Wants = Claim{gib, oneLicence.Needs} })}, want: map[string]int{"a": 1},
		},
	} {
		moves, _ := viewOf(c.others...).Plan(now, &c.self, c.short, c.tasks)
		got := map[string]int{}
		for _, move := range moves {
			got[move.To]++
		}
		if !maps.Equal(got, c.want) {
			t.Errorf("%s: it moves %v", name, got)
		}
	}
}

func TestAViewKeepsTheFreshestAndIsBounded(t *testing.T) {
	v := viewOf()
	for i := range 1000 {
		v.Hear(now, Report{new(host(fmt.Sprint(i), 1, 0)), time.Duration(1000-i) * time.Millisecond})
	}
	v.trim(now)
	v.Hear(now, Report{new(host("999", 1, 5)), time.Second})
	known, _ := v.Known(now, "999", "")
	if _, kept := v.Known(now, "0", ""); kept || known.Cores != 1 || known.Busy != 0 || len(v.Reports(now, "")) != MostKnown {
		t.Errorf("it has %d records, the oldest: %v, the newest: %+v", len(v.Reports(now, "")), kept, known)
	}
	if late := v.Reports(now+Lifetime, ""); len(late) > 0 {
		t.Errorf("%d records outlive their hosts' silence", len(late))
	}
}

func TestRecordsSurviveTheWireAndDamageIsRefused(t *testing.T) {
	reports := []Report{{new(host("a", 4, 9, licensed, func(r *Record) { r.Shares, r.Wants, r.Allows = []string{"data"}, oneLicence, wire.UsesEnv })), time.Second}}
	data := Encode(reports)
	if got, err := Decode(data); err != nil || !reflect.DeepEqual(got, reports) {
		t.Errorf("%+v, %v", got, err)
	}
	for n := 2; n < len(data); n++ {
		if _, err := Decode(data[:n]); err == nil {
			t.Errorf("the first %d bytes were taken for a record", n)
		}
	}
}

func TestSheddingBeginsBeforePaging(t *testing.T) {
	for m, want := range map[Memory]bool{
		{Offered: 100, Loose: 85}:                                false,
		{Offered: 100, Loose: 95}:                                true,
		{Offered: 100, Claimed: 100}:                             false,
		{Offered: 100, Claimed: 60, Loose: 39}:                   true,
		{Offered: 1000, Loose: 10, Total: 1000, Available: 50}:   true,
		{Offered: 1000, Loose: 500, Total: 1000, Available: 200}: false,
	} {
		if _, short := m.Gauge(); short > 0 != want {
			t.Errorf("%+v is short of %d", m, short)
		}
	}
}

func TestAnOwnerIsNotAPassingLoad(t *testing.T) {
	owner, got := NewOwner(0, 0), ""
	for second, load := range "010011100000010000000000" {
		if owner.Observe(time.Duration(second)*time.Second, float64(load-'0')) {
			got += fmt.Sprint(second, ":", owner.Back, " ")
		}
	}
	if want := "5:true 23:false "; got != want {
		t.Errorf("it changed at %s, not %s", got, want)
	}
}
