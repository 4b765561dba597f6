package rpc

import (
	"slices"
	"testing"
)

func TestRoomiest(t *testing.T) {
	hosts := []HostStatus{
		{Name: "leaving", State: HostDraining, Cores: 64},
		{Name: "busy", State: HostReady, Cores: 8, Busy: 7},
		{Name: "mine", State: HostReady, Cores: 4, Busy: 1, Load: 3},
		{Name: "loaded", State: HostReady, Cores: 4, Load: 2},
		{Name: "idle", State: HostReady, Cores: 4},
	}
	for _, c := range []struct {
		current string
		mayStay bool
		want    string
	}{{"home", true, "idle"}, {"mine", true, "idle"}, {"loaded", true, "loaded"}, {"mine", false, "idle"}, {"idle", false, "loaded"}, {"busy", true, "idle"}} {
		if got := Roomiest(slices.Clone(hosts), c.current, c.mayStay); got != c.want {
			t.Errorf("%+v: got %q", c, got)
		}
	}
	if got := Roomiest(hosts[:1], "home", true); got != "" {
		t.Errorf("a draining host was chosen: %q", got)
	}
}
