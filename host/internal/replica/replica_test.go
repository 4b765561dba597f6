package replica

import (
	"fmt"
	"math/rand/v2"
	"reflect"
	"slices"
	"testing"
)

// A packet is a request or an answer in flight. It may be lost, doubled or overtaken.
type packet struct {
	round   int
	witness string
	request Request
	answer  *Witness
}

// contend has several processes fight for a job, and says what goes wrong. With
// forgetful, a witness answers before its disk has the change, and may lose that.
func contend(seed uint64, forgetful bool) (views int, err error) {
	random := rand.New(rand.NewPCG(seed, 0))
	members := []string{"a", "b", "c", "d", "e"}
	someWitnesses := func() []string {
		random.Shuffle(len(members), func(i, j int) { members[i], members[j] = members[j], members[i] })
		return ChooseWitnesses(members[:1+random.IntN(len(members))])
	}
	first := First("job", "first", someWitnesses())
	chosen, disks := map[uint64]View{1: first}, map[string]Witness{}
	var flight []packet
	var rounds []*Round
	var knownAtStart []uint64
	broadcast := func(i int) {
		for _, witness := range rounds[i].View().Witnesses {
			flight = append(flight, packet{round: i, witness: witness, request: rounds[i].Request()})
		}
	}
	for range 600 {
		if len(flight) == 0 || random.IntN(25) == 0 {
			name, witnesses := fmt.Sprint(len(rounds)), someWitnesses()
			proposals := []Proposal{nil, func(v View) (View, bool) {
				next := v.LedBy(name, "")
				next.Witnesses = witnesses
				return next, true
			}}
			rounds = append(rounds, NewRound(chosen[1+random.Uint64N(uint64(len(chosen)))], name, proposals[min(1, random.IntN(3))]))
			knownAtStart = append(knownAtStart, uint64(len(chosen)))
			broadcast(len(rounds) - 1)
		}
		i := random.IntN(len(flight))
		p := flight[i]
		if random.IntN(10) > 0 {
			flight = slices.Delete(flight, i, i+1)
		}
		round := rounds[p.round]
		switch {
		case random.IntN(10) == 0:
		case p.answer == nil:
			witness := disks[p.witness]
			if witness.Step(p.request) && (!forgetful || random.IntN(4) > 0) {
				disks[p.witness] = witness
			}
			p.answer = &witness
			flight = append(flight, p)
		case round != nil && reflect.DeepEqual(p.request, round.Request()):
			step := round.Hear(p.witness, *p.answer)
			view := round.View()
			if other, ok := chosen[view.Term]; ok && !reflect.DeepEqual(view, other) {
				return 0, fmt.Errorf("both %+v and %+v were chosen", view, other)
			}
			chosen[view.Term] = view
			if step == Done && view.Term < knownAtStart[p.round] {
				return 0, fmt.Errorf("term %d was taken for the latest after %d was chosen", view.Term, knownAtStart[p.round])
			}
			if step == Done {
				rounds[p.round] = nil
			} else if step != Wait {
				broadcast(p.round)
			}
		}
	}
	return len(chosen), nil
}

func TestEachTermHasOneViewAndNoReadIsStale(t *testing.T) {
	const schedules = 500
	total := 0
	for seed := range uint64(schedules) {
		views, err := contend(seed, false)
		if err != nil {
			t.Fatalf("seed %d: %v", seed, err)
		}
		total += views
	}
	if total < 3*schedules {
		t.Errorf("only %d views were chosen", total)
	}
}

func TestAWitnessThatForgetsIsFoundOut(t *testing.T) {
	for seed := range uint64(500) {
		if _, err := contend(seed, true); err != nil {
			return
		}
	}
	t.Error("no schedule shows it")
}

func TestWhoKeepsItsPart(t *testing.T) {
	first := First("job", "home", []string{"m"})
	fenced := first.WitnessedBy([]string{"n"}).Without("b")
	succeeded := fenced.LedBy("a", "home")
	for _, c := range []struct {
		view, base View
		name       string
		want       bool
	}{
		{fenced, first, "a", true},
		{fenced, first, "b", false},
		{succeeded, first, "a", true},
		{succeeded, first, "home", true},
		{succeeded, fenced, "c", false},
		{succeeded, succeeded, "c", true},
		{succeeded.LedBy("", ""), succeeded, "a", false},
	} {
		if got := c.view.Admits(c.name, c.base); got != c.want {
			t.Errorf("%+v admits %s of term %d: %t", c.view, c.name, c.base.Term, got)
		}
	}
}

func TestWitnessesAreOddInNumber(t *testing.T) {
	for members, want := range map[string]string{"b": "b", "ba": "b", "bba": "b", "cba": "abc", "dcba": "bcd", "gfedcba": "cdefg"} {
		var names []string
		for _, name := range members {
			names = append(names, string(name))
		}
		got := ""
		for _, name := range ChooseWitnesses(names) {
			got += name
		}
		if got != want {
			t.Errorf("of %s: %s, not %s", members, got, want)
		}
	}
}

func TestAResignationChangesTheWitnessesOnlyIfTooFewAreLeft(t *testing.T) {
	view := First("job", "leader", []string{"a", "b", "c"})
	for _, c := range []struct {
		leaver        string
		staying, want []string
	}{
		{"c", []string{"a", "b"}, nil},
		{"c", []string{"a"}, []string{"a"}},
		{"c", []string{"d", "a", "e"}, []string{"a", "d", "e"}},
		{"d", []string{"a"}, nil},
	} {
		next, wanted := Resignation(c.leaver, c.staying)(view)
		if wanted != (c.want != nil) || wanted && (!slices.Equal(next.Witnesses, c.want) || next.CompareLeadership(view) != 0) {
			t.Errorf("%s leaves and %v stay: %+v, %v", c.leaver, c.staying, next, wanted)
		}
	}
}
