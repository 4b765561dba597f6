package schedule

import (
	"reflect"
	"testing"
)

// runningOne returns a scheduler whose one point has begun on a host of four cores at a price of 2.
func runningOne(budget float64) (*Scheduler, Offer) {
	host := Offer{Name: "a", Cores: 4, Price: 2}
	s := New(Goal{Budget: budget, Slack: 0.1}, 1, func() (int64, bool) { return 0, false }, 0)
	s.SetHosts([]Offer{host})
	s.Orders()
	return s, host
}

func TestChildrenPayForNoMoreCoresThanThereAre(t *testing.T) {
	for tasks, want := range map[int]float64{0: 20, 1: 20, 3: 60, 100: 80} {
		s, host := runningOne(0)
		s.Uses(0, []Use{{host, tasks}})
		s.Advance(10)
		if got := s.Ended(0, Finished); got != want {
			t.Errorf("%d tasks cost %v, not %v", tasks, got, want)
		}
	}
}

func TestAHostIsPaidUntilItsLeaseEnds(t *testing.T) {
	s, _ := runningOne(1000)
	s.Leased("a", s.LeaseEnd(30), true)
	s.Advance(3600)
	if orders := s.Orders(); s.Spent() != 60 || !reflect.DeepEqual(orders, []Order{{Point: 0}}) {
		t.Errorf("after a suspension, %v is spent and the orders are %v", s.Spent(), orders)
	}
	s, _ = runningOne(1000)
	s.Leased("a", s.LeaseEnd(30), false)
	s.Advance(5)
	if cost := s.Ended(0, Stopped); cost != 60 {
		t.Errorf("a point that is given up on a silent host costs %v", cost)
	}
}

func TestTheFirstToReserveIsServedFirst(t *testing.T) {
	book := Book{}
	book.Reserve("first", []Hold{{10, 20, 3}}, 4)
	book.Reserve("second", []Hold{{0, 30, 2}}, 4)
	if want := []Hold{{0, 10, 2}, {10, 20, 1}, {20, 30, 2}}; !reflect.DeepEqual(book["second"], want) {
		t.Errorf("the second holds %v", book["second"])
	}
	rest := book.Rest("third", Offer{Cores: 4, Price: 1, Changes: []Change{{25, 4, 7}}}, 5)
	if want := (Offer{Cores: 2, Price: 1, Changes: []Change{{10, 0, 1}, {20, 2, 1}, {25, 2, 7}, {30, 4, 7}}}); !reflect.DeepEqual(rest, want) {
		t.Errorf("the third is offered %v", rest)
	}
}
