// Package calendar formats and parses times with strftime's directives. It
// knows only fixed offsets from UTC, so that every host gives the same result.
package calendar

import (
	"errors"
	"fmt"
	"math"
	"strings"
	"time"

	"github.com/itchyny/timefmt-go"

	"github.com/godwit-vm/godwit/stdlib/internal/text"
)

// The years 1 to 9999, in seconds since 1970.
const earliest, latest = -62135596800, 253402300800

func zoneNamed(name string) (*time.Location, error) {
	if name == "UTC" || name == "Z" {
		return time.UTC, nil
	}
	for _, layout := range []string{"-07:00", "-0700", "-07"} {
		if t, err := time.Parse(layout, name); err == nil {
			_, offset := t.Zone()
			return time.FixedZone(t.Format("-07:00"), offset), nil
		}
	}
	return nil, fmt.Errorf(`there is no zone %s: give "UTC", or an offset such as "+02:00"`, text.Quote(name))
}

// Format spells a time. With no pattern, it gives RFC 3339.
func Format(seconds float64, pattern, zone string) (string, error) {
	location, err := zoneNamed(zone)
	switch {
	case err != nil:
		return "", err
	case !(seconds >= earliest && seconds < latest):
		return "", fmt.Errorf("%g is not a time in the years 1 to 9999: give seconds since 1970, not milliseconds", seconds)
	case pattern != "" && !strings.Contains(pattern, "%"):
		return "", errNoDirective
	}
	whole := math.Floor(seconds)
	t := time.Unix(int64(whole), int64(math.RoundToEven((seconds-whole)*1e6))*1000).In(location)
	if pattern == "" {
		return t.Format(time.RFC3339), nil
	}
	return timefmt.Format(t, pattern), nil
}

var errNoDirective = errors.New(`the pattern has no directive: write it like "%Y-%m-%d %H:%M:%S"`)

// Parse reads a time, which is in the zone unless it gives its own. With no pattern, it takes ISO 8601.
func Parse(s, pattern, zone string) (float64, error) {
	location, err := zoneNamed(zone)
	if err != nil {
		return 0, err
	}
	var t time.Time
	if s = text.Trim(s); pattern == "" {
		t, err = parseISO(s, location)
	} else {
		t, err = parsePattern(s, pattern, location)
	}
	return float64(t.Unix()) + float64(t.Nanosecond())/1e9, err
}

func parsePattern(s, pattern string, location *time.Location) (time.Time, error) {
	if !strings.Contains(pattern, "%") {
		return time.Time{}, errNoDirective
	}
	t, err := timefmt.ParseInLocation(s, pattern, location)
	if err != nil {
		return t, fmt.Errorf("%s does not fit the pattern %s", text.Quote(s), text.Quote(pattern))
	}
	// The parser lets a day run over into the next month, as 30 February into March.
	if day := timefmt.Format(t, "%-d"); strings.Contains(pattern, "%d") || strings.Contains(pattern, "%F") {
		if t.Day() <= 3 && overflows(s, pattern, t, location) {
			return t, fmt.Errorf("%s is no date: it would run over to day %s of the next month", text.Quote(s), day)
		}
	}
	if name, offset := t.Zone(); strings.Contains(pattern, "%Z") && !strings.Contains(pattern, "%z") && (offset != 0 || name != "UTC" && name != "GMT") {
		return t, fmt.Errorf("the zone in %s is only a name; spell it out in the pattern, and give its offset as zone=", text.Quote(s))
	}
	return t, nil
}

// overflows reports whether s names a day past its month's end. If so, it no
// longer gives the same time once that day is lowered, which no other number can do by just one day.
func overflows(s, pattern string, t time.Time, location *time.Location) bool {
	last := t.AddDate(0, 0, -t.Day())
	written := fmt.Sprint(last.Day() + t.Day())
	for at := range len(s) {
		if strings.HasPrefix(s[at:], written) {
			lowered, err := timefmt.ParseInLocation(s[:at]+fmt.Sprint(last.Day())+s[at+len(written):], pattern, location)
			if err == nil && lowered.Equal(last) {
				return true
			}
		}
	}
	return false
}

func parseISO(s string, location *time.Location) (time.Time, error) {
	spelled := s
	if len(s) > 10 && s[10] == ' ' {
		spelled = s[:10] + "T" + s[11:]
	}
	for _, clock := range []string{"T15:04:05", "T15:04", ""} {
		for _, zone := range []string{"Z07:00", "", "Z0700", " Z07:00", " Z0700", "Z07"} {
			if t, err := time.ParseInLocation("2006-01-02"+clock+zone, spelled, location); err == nil {
				return t, nil
			}
		}
	}
	return time.Time{}, fmt.Errorf(`%s is not a date like 2031-04-09 or 2031-04-09T14:30:00Z; for another form give a pattern, such as "%%d/%%m/%%Y"`, text.Quote(s))
}
