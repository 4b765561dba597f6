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

// Parse reads a time, which is in the zone unless it gives its own. With no pattern, it takes any form that has one meaning.
func Parse(s, pattern, zone string) (float64, error) {
	location, err := zoneNamed(zone)
	if err != nil {
		return 0, err
	}
	var t time.Time
	s = strings.Join(strings.Fields(text.Trim(s)), " ")
	if pattern == "" {
		t, err = parseAny(s, location)
	} else {
		t, err = parsePattern(s, pattern, location)
	}
	return float64(t.Unix()) + float64(t.Nanosecond())/1e9, err
}
