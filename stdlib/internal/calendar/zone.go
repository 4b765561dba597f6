package calendar

import (
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/godwit-vm/godwit/stdlib/internal/text"
)

// abbreviations gives the hours ahead of UTC for the names that mail and `date` write, and that stand for one offset.
var abbreviations = map[string]float64{
	"Z": 0, "UT": 0, "UTC": 0, "GMT": 0, "WET": 0, "WEST": 1, "BST": 1, "CET": 1, "CEST": 2, "EET": 2, "EEST": 3, "SAST": 2,
	"HKT": 8, "SGT": 8, "AWST": 8, "JST": 9, "KST": 9, "ACST": 9.5, "ACDT": 10.5, "AEST": 10, "AEDT": 11, "NZST": 12, "NZDT": 13,
	"EST": -5, "EDT": -4, "CDT": -5, "MST": -7, "MDT": -6, "PST": -8, "PDT": -7, "AKST": -9, "AKDT": -8, "HST": -10,
}

var offsetForm = lazyRegexp(`^([-+])(\d\d?)(?::?([0-5]\d)(?::?([0-5]\d))?)?$`)

// fixedZone reads an offset such as +02:00, +0200 or +02. It returns nil for anything else.
func fixedZone(offset string) *time.Location {
	parts := offsetForm().FindStringSubmatch(offset)
	if parts == nil || atoi(parts[2]) > 24 {
		return nil
	}
	seconds := 3600*atoi(parts[2]) + 60*atoi(parts[3]) + atoi(parts[4])
	if parts[1] == "-" {
		seconds = -seconds
	}
	return time.FixedZone(time.Unix(0, 0).In(time.FixedZone("", seconds)).Format("-07:00"), seconds)
}

// atoi reads digits that a pattern has matched, or gives 0 for a group that took no part.
func atoi(digits string) int {
	n, _ := strconv.Atoi(digits)
	return n
}

// zoneNamed reads the zone that a program gives.
func zoneNamed(name string) (*time.Location, error) {
	if name == "UTC" || name == "Z" {
		return time.UTC, nil
	}
	if zone := fixedZone(name); zone != nil {
		return zone, nil
	}
	return nil, fmt.Errorf(`there is no zone %s: give "UTC", or an offset such as "+02:00"`, text.Quote(name))
}

// zoneInText reads the zone that a text names. The offset that the program gives settles a name with no one meaning.
func zoneInText(name string, given *time.Location) (*time.Location, error) {
	if hours, known := abbreviations[strings.ToUpper(name)]; known {
		return time.FixedZone(name, int(hours*3600)), nil
	}
	if zone := fixedZone(name); zone != nil {
		return zone, nil
	}
	if given != time.UTC {
		return given, nil
	}
	return nil, fmt.Errorf(`has the zone %s, which stands for no one offset; give its offset, such as zone="+05:30"`, text.Quote(name))
}
