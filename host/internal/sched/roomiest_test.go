package sched

import (
	"testing"

	"github.com/godwit-vm/godwit/host/internal/engine"
)

func TestRoomiest(t *testing.T) {
	hosts := []HostStatus{
		{Name: "leaving", State: "draining", Cores: 64},
		{Name: "busy", State: HostReady, Cores: 8, Busy: 7, Offer: Offer{Labels: []string{"gpu"}}},
		{Name: "mine", State: HostReady, Cores: 4, Busy: 1, Load: 3},
		{Name: "loaded", State: HostReady, Cores: 4, Load: 2},
		{Name: "idle", State: HostReady, Cores: 4},
	}
	for _, c := range []struct {
		current string
		mayStay bool
		want    string
	}{{"home", true, "idle"}, {"mine", true, "idle"}, {"loaded", true, "loaded"}, {"mine", false, "idle"}, {"idle", false, "loaded"}, {"busy", true, "idle"}} {
		if got := Roomiest(hosts, Filter{Current: c.current, MayStay: c.mayStay}); got != c.want {
			t.Errorf("%+v: got %q", c, got)
		}
	}
	if got := Roomiest(hosts[:1], Filter{}); got != "" {
		t.Errorf("a draining host was chosen: %q", got)
	}
	for label, want := range map[string]string{"gpu": "busy", "fpga": "", "": ""} {
		if got := Roomiest(hosts, Filter{Wanted: &engine.Wanted{Label: label}}); got != want {
			t.Errorf("the label %q: got %q", label, got)
		}
	}
}

func TestAFollowerOffersAsMuchAndIsElsewhere(t *testing.T) {
	exec := Offer{Allow: []string{"exec"}}
	hosts := []HostStatus{
		{Name: "bare", State: HostReady, Cores: 64},
		{Name: "near", State: HostReady, Cores: 8, Offer: exec},
		{Name: "far", State: HostReady, Cores: 1, Offer: exec},
	}
	for n, want := range []string{"", "bare", "near", "far"} {
		if got := Follower(hosts[:n], exec, func(h HostStatus) bool { return h.Name == "near" }); got != want {
			t.Errorf("of %d hosts: got %q, want %q", n, got, want)
		}
	}
}
