package server

import (
	"slices"
	"testing"
	"time"
	_ "time/tzdata" // The machine may have no zones.

	"github.com/godwit-vm/godwit/host/internal/sweep/schedule"
)

func TestATariffFollowsTheClockOnTheWall(t *testing.T) {
	berlin, err := time.LoadLocation("Europe/Berlin")
	if err != nil {
		t.Fatal(err)
	}
	offer := Offer{Cores: 2, Price: 4, PricePeriods: []PricePeriod{{From: 20*time.Hour + 30*time.Minute, Until: 2*time.Hour + 30*time.Minute}}}
	// Each change is the hours from noon, and the price with a surcharge of 1. The last has the day's mean.
	for date, changes := range map[string][][2]float64{
		"2026-01-10": {{8.5, 1}, {14.5, 5}, {32.5, 4}},
		"2026-03-28": {{8.5, 1}, {14, 5}, {31.5, 4}},                       // There is no 02:30.
		"2026-10-24": {{8.5, 1}, {14.5, 5}, {15, 1}, {15.5, 5}, {33.5, 4}}, // There are two.
	} {
		noon, err := time.ParseInLocation(time.DateTime, date+" 12:00:00", berlin)
		if err != nil {
			t.Fatal(err)
		}
		var want []schedule.Change
		for _, c := range changes {
			want = append(want, schedule.Change{At: 3600 * c[0], Cores: 2, Price: c[1]})
		}
		if got := offer.tariff(noon, day, 1); got.Price != 5 || !slices.Equal(got.Changes, want) {
			t.Errorf("%s: got %+v, want %+v", date, got, want)
		}
	}
}
